/* Lowerings of the ops that read or change a shape, or make a tensor from one. */
#include "passes/lower/data.h"

/* shape_n(x, y) => shape(x), shape(y) */
static struct value *separate_shapes(struct builder *b, struct node *node)
{
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), emit1(b, OP_Shape, input(node, i)));
    return emit1(b, OP_Shape, input(node, 0));
}

/* reshape(x, n) => reshape(x, [n]), and likewise for Fill */
static struct value *shape_as_vector(struct builder *b, struct node *node)
{
    int index = node->op == OP_Reshape;

    if (rank_of(input(node, index)) != 0)
        return NULL;
    return emit_with_input(b, node, index, emit_flatten(b, input(node, index)));
}

static struct value *product_without_zeros(struct builder *b, struct value *sizes)
{
    return emit_reduce(b, OP_Prod, emit_at_least(b, sizes, 1), emit_ints(b, 0), false);
}

/* Replaces a size of -1. Beside a size of 0, TensorFlow leaves the zeros of both shapes aside. */
struct value *work_out_open_size(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *sizes = input(node, 1);
    bool has_open_size = false, may_have_zero = false;

    for (int i = 0; i < rank_of(output(node, 0)); i++) {
        int64_t size = element_of(sizes, i);

        has_open_size = has_open_size || size == -1;
        may_have_zero = may_have_zero || size == 0 || size == UNKNOWN_INT;
    }
    if (!has_open_size || !may_have_zero || rank_of(x) == 0)
        return NULL;

    struct value *least = emit_reduce(b, OP_Min, emit1(b, OP_Abs, sizes), emit_ints(b, 0), false);
    struct value *total =
        emit_add(b, emit1(b, OP_Size, x),
                 emit_zero_unless(b, emit_with_scalar(b, OP_Equal, least, 0),
                                  product_without_zeros(b, emit1(b, OP_Shape, x))));
    struct value *missing = emit2(b, OP_FloorDiv, total, product_without_zeros(b, sizes));
    struct value *correction =
        emit_zero_unless(b, emit_is_negative(b, sizes), emit_add_int(b, missing, 1));

    return emit2(b, OP_Reshape, x, emit_add(b, sizes, correction));
}

/* fill(shape, k) => reshape(fill([size], k), shape) */
static struct value *fill_flat(struct builder *b, struct node *node)
{
    struct value *operand = input(node, 0);

    if (!has_too_many_axes(node))
        return NULL;
    if (node->op != OP_Fill)
        return emit2(b, OP_Reshape, emit1(b, node->op, emit_flatten(b, operand)),
                     emit1(b, OP_Shape, operand));

    struct value *size = emit_reduce(b, OP_Prod, operand, emit_ints(b, 0), true);

    return emit2(b, OP_Reshape, emit_with_input(b, node, 0, size), operand);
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

/* first + step * [0, 1, ... count - 1] */
static struct value *emit_sequence(struct builder *b, struct value *first, struct value *step,
                                   struct value *count)
{
    struct value *steps = emit_count_to(b, emit_reshape(b, count, &SCALAR_SHAPE));

    return emit_add(b, first, emit_mul(b, step, emit_cast(b, steps, DT_FLOAT)));
}

static struct value *range_from_integers(struct builder *b, struct node *node)
{
    struct value *start = input(node, 0), *delta = input(node, 2);
    struct value *length =
        emit1(b, OP_Ceil, emit2(b, OP_RealDiv, emit_sub(b, input(node, 1), start), delta));

    return emit_sequence(b, start, delta, emit_cast(b, length, DT_INT32));
}

static struct value *lin_space_from_integers(struct builder *b, struct node *node)
{
    struct value *start = input(node, 0), *count = input(node, 2);
    struct value *gaps = emit_cast(b, emit_add_int(b, count, -1), DT_FLOAT);

    return emit_sequence(b, start, emit2(b, OP_RealDiv, emit_sub(b, input(node, 1), start), gaps),
                         count);
}

static const struct rule rules[] = {
    RULE(ShapeN, separate_shapes),
    RULE(Reshape, shape_as_vector),
    RULE(Reshape, work_out_open_size),
    RULE(Fill, shape_as_vector),
    RULE(Fill, fill_flat),
    RULE(ZerosLike, fill_flat),
    RULE(OnesLike, fill_flat),
    RULE(BroadcastTo, broadcast_by_tiling),
    RULE(Range, range_from_integers),
    RULE(LinSpace, lin_space_from_integers),
    ANY_OP_RULE(make_empty_result),
    ANY_OP_RULE(move_bools_as_ints),
    ANY_OP_RULE(move_string_positions),
};

const struct rule_set lower_shape_rules = RULE_SET(rules);
