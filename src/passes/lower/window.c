#include "passes/lower/window.h"

#include "ops/matmul/matmul.h"

/* A sum over nothing is 0, and an empty result has no values to get wrong. */
struct value *empty_to_zeros(struct builder *b, struct node *node)
{
    const struct value *result = output(node, 0);
    struct shape shape = *shape_of(result);
    struct value *sizes[MAX_RANK];

    if (!has_empty_operand(node) || node->output_count > 1 || shape.rank < 1 ||
        (attr_find(node, "ksize") && !is_empty(result)))
        return NULL;
    for (int i = 0; i < shape.rank; i++) {
        bool is_batch =
            i == 0 && rank_of(input(node, 0)) == shape.rank &&
            dim_of(input(node, 0), 0) == UNKNOWN &&
            !(shape.rank == 2 && strstr(node->op_name, "MatMul") && matmul_transposes(node, 0));

        if (shape.dims[i] == UNKNOWN && !is_batch)
            return NULL;
        sizes[i] =
            shape.dims[i] == UNKNOWN ? emit_dim(b, input(node, 0), 0) : emit_int(b, shape.dims[i]);
    }
    return emit2(b, OP_Fill, emit_vector(b, (struct values){sizes, shape.rank}),
                 emit_scalar(b, dtype_of(result), 0));
}

/* op(x) => transpose(op(transpose(x))). The optimizer cancels the transposes between layers. */
struct value *channels_to_last(struct builder *b, struct node *node)
{
    int image = is_transposed_convolution(node->op) ? 2 : 0;
    int64_t there[MAX_SPATIAL + 2] = {0}, back[MAX_SPATIAL + 2] = {0};
    struct value *inputs[3] = {input(node, 0)};
    struct window window;

    if (!window_of_node(node, &window) || !window.channels_first)
        return NULL;

    int rank = window.rank + 2;

    for (int i = 1; i < rank; i++) {
        there[i] = i % (rank - 1) + 1;
        back[there[i]] = i;
    }
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i == image ? emit_transpose(b, input(node, i), there, rank) : input(node, i);
    if (image > 0 && dim_of(inputs[0], 0) != window.rank) {
        struct value *sizes[MAX_SPATIAL + 2];

        for (int i = 0; i < rank; i++)
            sizes[i] = emit_element(b, inputs[0], (int)there[i]);
        inputs[0] = emit_vector(b, (struct values){sizes, rank});
    }
    return emit_transpose(
        b, emit_window_op(b, node->op, node, (struct values){inputs, node->input_count}, &window),
        back, rank);
}

/* op(ints) => int(op(float(ints))), which is exact up to 2^24 */
struct value *window_in_float(struct builder *b, struct node *node)
{
    int first = is_transposed_convolution(node->op) ? 1 : 0;
    struct value *inputs[3];

    if (dtype_of(output(node, 0)) != DT_INT32)
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i < first ? input(node, i) : emit_cast(b, input(node, i), DT_FLOAT);
    return emit_cast(
        b, emit_like(b, node->op, node, (struct values){inputs, node->input_count}, NO_ATTRS),
        DT_INT32);
}
