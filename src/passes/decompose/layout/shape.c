/* Decomposes the ops that read shapes or make a tensor from one. */
#include "passes/decompose/decompose.h"

/* shape_n(x, y) => shape(x), shape(y) */
struct value *separate_shapes(struct builder *b, struct node *node)
{
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), emit1(b, OP_Shape, input(node, i)));
    return emit1(b, OP_Shape, input(node, 0));
}

/* broadcast_to(x, shape) => tile(x, shape / shape(x)) */
struct value *broadcast_by_tiling(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int rank = rank_of(output(node, 0));

    if (rank_of(x) == UNKNOWN || rank < 1)
        return NULL;

    struct value *repeats[MAX_RANK];

    for (int i = 0; i < rank; i++) {
        struct value *size = emit_element(b, input(node, 1), i);
        struct value *own = i - rank < -rank_of(x) ? emit_int(b, 1) : emit_dim(b, x, i - rank);

        repeats[i] = emit_select(b, emit_with_scalar(b, OP_Equal, own, 1), size, emit_int(b, 1));
    }
    for (int i = rank_of(x); i < rank; i++)
        x = emit_expand(b, x, 0);
    return emit2(b, OP_Tile, x, emit(b, OP_Pack, (struct values){repeats, rank}, NO_ATTRS));
}

struct value *range_from_integers(struct builder *b, struct node *node)
{
    struct value *start = input(node, 0), *delta = input(node, 2);
    struct value *length =
        emit1(b, OP_Ceil, emit_div(b, emit_sub(b, input(node, 1), start), delta));
    struct value *count = emit_reshape(b, emit_cast(b, length, DT_INT32), &SCALAR_SHAPE);

    return emit_add(b, start, emit_mul(b, delta, emit_float_count_to(b, count)));
}

/* The ends are `start` and `stop` themselves, even where the step is infinite or there is none. */
struct value *lin_space_from_integers(struct builder *b, struct node *node)
{
    struct value *start = input(node, 0), *stop = input(node, 1);
    struct value *count = emit_element(b, input(node, 2), 0);
    struct value *gaps = emit_cast(b, emit_add_int(b, count, -1), DT_FLOAT);
    struct value *step = emit_div(b, emit_sub(b, stop, start), gaps);
    struct value *inner = emit_count_to(b, emit_at_least(b, emit_add_int(b, count, -2), 0));
    struct value *offsets = emit_mul(b, step, emit_cast(b, emit_add_int(b, inner, 1), DT_FLOAT));
    struct value *points = emit_vector(b, VALUES(start, emit_add(b, start, offsets), stop));

    return emit_slice_rows(b, points, emit_int(b, 0), count);
}
