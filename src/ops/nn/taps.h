/* What the kernels that slide a window share. They all compute with the channels last. */
#ifndef OPS_NN_TAPS_H
#define OPS_NN_TAPS_H

#include "ops/core/kernel.h"
#include "ops/core/region.h"
#include "ops/nn/window.h"

/* The taps of one output position that fall inside the input. */
struct tap_range {
    int64_t first, count;
    int64_t position; /* of the first, in the input */
};

static inline struct tap_range taps_inside(const struct window_axis *axis, int64_t out)
{
    int64_t origin = out * axis->stride - axis->before, first = 0, end = axis->size;

    if (origin < 0)
        first = (axis->dilation - 1 - origin) / axis->dilation;
    if (origin + (end - 1) * axis->dilation >= axis->in)
        end = (axis->in - origin + axis->dilation - 1) / axis->dilation;
    return (struct tap_range){first, MAX(end - first, 0), origin + first * axis->dilation};
}

/* Visits those taps over all axes, in row-major order. Pixels are counted across the batch. */
struct tap_walk {
    int64_t count;      /* of the taps */
    int64_t tap, pixel; /* the current one's place in the window and in the input */

    /* Private. */
    const struct window *window;
    struct tap_range ranges[MAX_SPATIAL];
    int64_t image, left, at[MAX_SPATIAL];
};

/* Returns a walk that stands before the first tap, so call tap_walk_next first. */
struct tap_walk tap_walk_start(const struct window *window, int64_t out_pixel);
bool tap_walk_next(struct tap_walk *walk);

int64_t window_out_pixels(const struct window *window);
/* All of a tensor in the window's layout, with its axes in the order that has the channels last. */
struct region region_channels_last(const struct window *window, const struct shape *shape);
/* A new reference to the elements in that order. */
struct tensor *read_channels_last(struct pool *pool, const struct window *window,
                                  const struct tensor *tensor) NEVER_NULL;
/* Where to compute `out` in that order: itself if it is so already. Hand it to result_finish. */
struct tensor *result_start(const struct window *window, struct tensor *out) NEVER_NULL;
void result_finish(struct pool *pool, const struct window *window, struct tensor *result,
                   struct tensor *out);

#endif
