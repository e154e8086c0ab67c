/* Reshapes the operands of element-wise ops that have more axes than wasm and webgl take. */
#include "targets/tfjs/lowering.h"

static struct value *emit_result_shape(struct builder *b, const struct node *node)
{
    struct value *shape = emit1(b, OP_Shape, input(node, 0));

    if (shape_is_known(shape_of(output(node, 0))))
        return emit_target_shape(b, output(node, 0));
    for (int i = 1; i < node->input_count; i++)
        if (rank_of(input(node, i)) != 0)
            shape = emit2(b, OP_BroadcastArgs, shape, emit1(b, OP_Shape, input(node, i)));
    return shape;
}

static bool exceeds_rank_limit(const struct node *node)
{
    int highest = node->op == OP_SelectV2 ? SHADER_RANK : HIGHEST_RANK;

    return op_has(node->op, ELEMENTWISE) && rank_of(output(node, 0)) > highest;
}

static bool is_broadcast_along(const struct value *operand, int axis)
{
    return axis < -rank_of(operand) || dim_of(operand, axis) == 1;
}

/* Whether each operand broadcasts along both this negative axis and the one before, or neither. */
static bool joins_previous_axis(const struct node *node, int axis)
{
    for (int i = 0; i < node->input_count; i++)
        if (is_broadcast_along(input(node, i), axis) !=
            is_broadcast_along(input(node, i), axis - 1))
            return false;
    return dim_of(output(node, 0), axis) != UNKNOWN && dim_of(output(node, 0), axis - 1) > 0;
}

/* Merges neighbouring axes that broadcast alike. Returns NULL if Reshape could not infer sizes. */
static struct value *emit_joined_axes(struct builder *b, const struct node *node, struct value *x)
{
    struct shape joined = SCALAR_SHAPE;
    int open_axes = 0;

    for (int axis = -rank_of(output(node, 0)); axis < 0; axis++) {
        int64_t dim = is_broadcast_along(x, axis) ? 1 : dim_of(x, axis);

        if (joined.rank > 0 && joins_previous_axis(node, axis))
            joined.dims[joined.rank - 1] = dim_mul(joined.dims[joined.rank - 1], dim);
        else
            shape_append(&joined, dim);
        open_axes += dim < 1;
    }
    return open_axes > 1 || joined.rank > HIGHEST_RANK ? NULL : emit_reshape(b, x, &joined);
}

/* Applies the op to reshaped operands, and gives the result its shape back. */
static struct value *apply_reshaped(struct builder *b, struct node *node,
                                    struct value *(*reshape)(struct builder *, const struct node *,
                                                             struct value *))
{
    value_vec operands = {0};
    struct value *result = NULL;
    bool ok = exceeds_rank_limit(node);

    for (int i = 0; ok && i < node->input_count; i++) {
        struct value *x = input(node, i);

        vec_push(&operands, rank_of(x) == 0 ? x : reshape(b, node, x));
        ok = vec_last(&operands) != NULL;
    }
    if (ok)
        result = emit(b, node->op, VALUES_OF(operands), node->attrs);
    vec_free(&operands);
    if (!result || exceeds_rank_limit(result->def))
        return NULL;
    return emit2(b, OP_Reshape, result, emit_result_shape(b, node));
}

struct value *join_axes(struct builder *b, struct node *node)
{
    return apply_reshaped(b, node, emit_joined_axes);
}

static struct value *emit_spread_vector(struct builder *b, const struct node *node, struct value *x)
{
    if (node->input_count > 1)
        x = emit2(b, OP_BroadcastTo, x, emit_result_shape(b, node));
    return emit_flatten(b, x);
}

/* Flattens every operand. This is the last resort, since each grows to the size of the result. */
struct value *flatten_operands(struct builder *b, struct node *node)
{
    return apply_reshaped(b, node, emit_spread_vector);
}
