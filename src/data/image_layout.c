#include "data/image_layout.h"

#include <math.h>

static bool counts_channels(int64_t size)
{
    return size == 1 || size == 3 || size == 4;
}

bool image_lacks_batch(const struct shape *input)
{
    return input->rank == 3 && counts_channels(input->dims[2]);
}

static bool is_flat_square(int64_t size, int channels, struct image_layout *layout)
{
    int64_t side = size > 0 ? llround(sqrt((double)size / channels)) : 0;

    *layout = (struct image_layout){side, side, channels, false};
    return side > 1 && side * side * channels == size;
}

bool image_layout_of(const struct shape *shape, struct image_layout *layout)
{
    const int64_t *dims = shape->dims;

    *layout = (struct image_layout){UNKNOWN, UNKNOWN, 3, false};
    if (shape->rank == 1)
        return is_flat_square(dims[0], 1, layout) || is_flat_square(dims[0], 3, layout);
    if (shape->rank == 2)
        *layout = (struct image_layout){dims[0], dims[1], 1, false};
    else if (shape->rank == 3 && !counts_channels(dims[2]) && counts_channels(dims[0]))
        *layout = (struct image_layout){dims[1], dims[2], (int)dims[0], true};
    else if (shape->rank == 3 && (counts_channels(dims[2]) || dims[2] == UNKNOWN))
        *layout =
            (struct image_layout){dims[0], dims[1], dims[2] == UNKNOWN ? 3 : (int)dims[2], false};
    else
        return shape->rank == UNKNOWN;
    return layout->height != 0 && layout->width != 0;
}

struct shape image_shape(const struct image_layout *layout, int rank)
{
    if (rank == 1)
        return SHAPE(layout->height * layout->width * layout->channels);
    if (rank == 2)
        return SHAPE(layout->height, layout->width);
    if (layout->channels_first)
        return SHAPE(layout->channels, layout->height, layout->width);
    return SHAPE(layout->height, layout->width, layout->channels);
}
