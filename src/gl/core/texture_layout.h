/*
 * Texture layout: where a tensor's elements lie in a texture. They keep their row-major order
 * whatever the shape, so reshaping is free. Packing puts four neighbours in a texel and starts each
 * row on a new one. The texels wrap at the texture's width, so no dimension is bound by the largest
 * side.
 */
#ifndef GL_CORE_TEXTURE_LAYOUT_H
#define GL_CORE_TEXTURE_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum { PACKED_LANES = 4 };

struct layout {
    int count; /* of elements */
    int lanes; /* 1 or PACKED_LANES */
    int row;   /* elements to a row; `count` if no row but the last needs padding */
    int texels;
    int width_log2, height;
};

/* The most elements that a tensor may have. */
int64_t layout_capacity(int texture_side);
/* `count` is positive, within the capacity, and a multiple of `row`. */
struct layout layout_new(int64_t count, int64_t row, int lanes, int texture_side);
bool layout_equal(const struct layout *a, const struct layout *b);
int layout_row_texels(const struct layout *layout);
/* Of the whole texture, padding included. */
int64_t layout_lane_count(const struct layout *layout);
/* Copy 32-bit elements to and from a texture's lanes. */
void layout_scatter(const struct layout *layout, const void *elements, void *lanes);
void layout_gather(const struct layout *layout, const void *lanes, void *elements);

#endif
