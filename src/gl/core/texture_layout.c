#include "gl/core/texture_layout.h"

#include <string.h>

#include "base/alloc.h"

/* Shaders number lanes with 32-bit integers, and padding can nearly double their count. */
#define MOST_ELEMENTS (INT64_C(1) << 29)

static int floor_log2(int number)
{
    return 31 - __builtin_clz((unsigned)number);
}

int64_t layout_capacity(int texture_side)
{
    return MIN((int64_t)texture_side << floor_log2(texture_side), MOST_ELEMENTS);
}

int layout_row_texels(const struct layout *layout)
{
    return (layout->row + layout->lanes - 1) / layout->lanes;
}

/*
 * The width is a power of two, so that shaders wrap with a shift and a mask. It is about four
 * times the height: renderers shade in blocks, and share wide strips better among their threads.
 */
struct layout layout_new(int64_t count, int64_t row, int lanes, int texture_side)
{
    bool is_dense = row % lanes == 0 || row == 1;
    struct layout layout = {(int)count, lanes, (int)(is_dense ? count : row), 0, 0, 0};

    layout.texels = layout.count / layout.row * layout_row_texels(&layout);
    layout.width_log2 = MIN((floor_log2(layout.texels) + 3) / 2, floor_log2(texture_side));
    layout.height = ((layout.texels - 1) >> layout.width_log2) + 1;
    return layout;
}

bool layout_equal(const struct layout *a, const struct layout *b)
{
    return a->count == b->count && a->lanes == b->lanes && a->row == b->row;
}

int64_t layout_lane_count(const struct layout *layout)
{
    return ((int64_t)layout->height << layout->width_log2) * layout->lanes;
}

static void copy_rows(const struct layout *layout, uint32_t *to, int64_t to_step,
                      const uint32_t *from, int64_t from_step)
{
    for (int64_t i = 0; i < layout->count / layout->row; i++)
        memcpy(to + i * to_step, from + i * from_step, (size_t)layout->row * sizeof *to);
}

void layout_scatter(const struct layout *layout, const void *elements, void *lanes)
{
    copy_rows(layout, lanes, layout_row_texels(layout) * layout->lanes, elements, layout->row);
}

void layout_gather(const struct layout *layout, const void *lanes, void *elements)
{
    copy_rows(layout, elements, layout->row, lanes, layout_row_texels(layout) * layout->lanes);
}
