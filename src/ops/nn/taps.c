#include "ops/nn/taps.h"

struct tap_walk tap_walk_start(const struct window *window, int64_t out_pixel)
{
    struct tap_walk walk = {.count = 1, .window = window};

    for (int i = window->rank - 1; i >= 0; i--) {
        walk.ranges[i] = taps_inside(&window->axes[i], out_pixel % window->axes[i].out);
        walk.count = dim_mul(walk.count, walk.ranges[i].count);
        out_pixel /= window->axes[i].out;
    }
    walk.image = out_pixel;
    walk.left = walk.count;
    return walk;
}

bool tap_walk_next(struct tap_walk *walk)
{
    const struct window *window = walk->window;
    uint64_t tap = 0; /* unsigned, since a pool's huge window may overflow it */

    if (walk->left == 0)
        return false;
    walk->left--;
    walk->pixel = walk->image;
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];

        tap = tap * (uint64_t)axis->size + (uint64_t)(walk->ranges[i].first + walk->at[i]);
        walk->pixel =
            walk->pixel * axis->in + walk->ranges[i].position + walk->at[i] * axis->dilation;
    }
    walk->tap = (int64_t)tap;
    for (int i = window->rank - 1; i >= 0 && ++walk->at[i] == walk->ranges[i].count; i--)
        walk->at[i] = 0;
    return true;
}

int64_t window_out_pixels(const struct window *window)
{
    return window->batch * window->axes[0].out * window->axes[1].out * window->axes[2].out;
}

struct region region_channels_last(const struct window *window, const struct shape *shape)
{
    struct region whole = region_of(shape), region = {0};

    if (!window->channels_first)
        return whole;
    for (int i = 0; i < whole.rank; i++)
        if (i != 1)
            region_append(&region, whole.sizes[i], whole.steps[i]);
    region_append(&region, whole.sizes[1], whole.steps[1]);
    return region;
}

static struct tensor *new_channels_last(const struct tensor *like)
{
    struct shape shape = like->shape;

    shape_remove(&shape, 1);
    shape_append(&shape, like->shape.dims[1]);
    return tensor_new(like->dtype, &shape);
}

struct tensor *read_channels_last(struct pool *pool, const struct window *window,
                                  const struct tensor *tensor)
{
    if (!window->channels_first)
        return tensor_retain(tensor);

    struct tensor *copy = new_channels_last(tensor);
    struct region region = region_channels_last(window, &tensor->shape);

    region_read(pool, copy, tensor, &region);
    return copy;
}

struct tensor *result_start(const struct window *window, struct tensor *out)
{
    return window->channels_first ? new_channels_last(out) : tensor_retain(out);
}

void result_finish(struct pool *pool, const struct window *window, struct tensor *result,
                   struct tensor *out)
{
    if (window->channels_first) {
        struct region region = region_channels_last(window, &out->shape);

        region_write(pool, out, &region, result);
    }
    tensor_release(result);
}
