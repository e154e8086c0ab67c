/* Decomposes XLA's slices, whose starts are clamped so that the window fits. */
#include "passes/decompose/decompose.h"

static struct value *emit_fitting(struct builder *b, struct value *start, struct value *whole,
                                  struct value *size)
{
    return emit_clamp(b, start, emit_int(b, 0), emit_sub(b, whole, size));
}

struct value *clamp_slice_start(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *sizes = input(node, 2);

    return emit3(b, OP_Slice, x, emit_fitting(b, input(node, 1), emit1(b, OP_Shape, x), sizes),
                 sizes);
}

/* dynamic_update_slice(x, update, start) => in the window ? update[position - start] : x */
struct value *update_slice_by_select(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *update = input(node, 1), *mask = NULL;

    if (is_empty(update))
        return x;
    if (rank_of(x) == UNKNOWN)
        return NULL;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t known = dim_of(update, axis);

        if (known != UNKNOWN && known == dim_of(x, axis))
            continue;

        struct value *whole = emit_dim(b, x, axis), *size = emit_dim(b, input(node, 1), axis);
        struct value *start = emit_fitting(b, emit_element(b, input(node, 2), axis), whole, size);
        struct value *places = emit_sub(b, emit_count_to(b, whole), start);
        struct value *sources = emit_clamp(b, places, emit_int(b, 0), emit_add_int(b, size, -1));
        struct value *is_inside =
            emit_aligned_with(b, emit2(b, OP_Equal, places, sources), x, axis);

        if (known != 1)
            update = emit_gather(b, update, sources, axis);
        mask = mask ? emit_and(b, mask, is_inside) : is_inside;
    }
    return mask ? emit_select(b, mask, update, x) : update;
}
