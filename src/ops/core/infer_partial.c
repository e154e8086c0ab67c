/* Propagates small integer tensors that are partly known, such as shapes with an unknown batch. */
#include "ops/core/infer.h"

static bool is_few_ints(const struct value *value)
{
    int64_t count = shape_elements(shape_of(value));

    return dtype_is_integer(dtype_of(value)) && count != UNKNOWN && count <= MAX_INTS;
}

static struct tensor *partial_of(const struct value *value)
{
    struct ints ints;

    type_ints(&value->type, &ints);
    return tensor_from(DT_INT64, shape_of(value), ints.at);
}

static void set_partial(struct value *value, const int64_t *ints)
{
    struct type type = {.dtype = dtype_of(value), .shape = *shape_of(value)};
    int64_t count = shape_elements(&type.shape), known = 0;

    for (int64_t i = 0; i < count; i++)
        known += ints[i] != UNKNOWN_INT;
    if (known == count)
        type.value = tensor_from_ints(type.dtype, &type.shape, ints);
    else if (known > 0)
        type.partial = tensor_from(DT_INT64, &type.shape, ints);
    value_set_type(value, &type);
    tensor_release(type.value);
    tensor_release(type.partial);
}

static void measure(struct node *node, int index)
{
    const struct shape *shape = shape_of(input(node, index));
    struct shape sizes = *shape;

    if (node->op == OP_Size)
        sizes = SHAPE(shape_elements(shape));
    else if (node->op == OP_Rank)
        sizes = SHAPE(shape->rank);
    for (int i = 0; i < sizes.rank; i++)
        if (sizes.dims[i] == UNKNOWN)
            sizes.dims[i] = UNKNOWN_INT;
    if (sizes.rank != UNKNOWN && is_few_ints(output(node, index)))
        set_partial(output(node, index), sizes.dims);
}

/* For ops that only move elements, the real kernel moves the unknown marks along with the rest. */
static void move_elements(struct node *node, int first_data, int data_count)
{
    int count = node->input_count + node->output_count;
    struct tensor **in = xcalloc((size_t)count, sizeof(struct tensor *)),
                  **out = in + node->input_count;
    bool usable = true;

    for (int i = 0; usable && i < node->input_count; i++) {
        const struct value *value = input(node, i);

        if (i < first_data || i >= first_data + data_count)
            in[i] = tensor_retain(value->type.value);
        else if (is_few_ints(value))
            in[i] = partial_of(value);
        usable = in[i] != NULL;
    }
    if (usable && evaluate_node(node, in, out, NULL))
        for (int i = 0; i < node->output_count; i++)
            if (is_few_ints(output(node, i)))
                set_partial(output(node, i), out[i]->i64);
    tensors_release(in, count);
    free(in);
}

/* Runs the kernel with ones for the unknown elements, then marks what they touched. */
static void combine_elements(struct node *node)
{
    struct ints operands[2], result;
    struct tensor *in[2] = {0}, *out = NULL;
    int count = (int)shape_elements(shape_of(output(node, 0)));

    for (int k = 0; k < node->input_count; k++) {
        const struct value *value = input(node, k);

        type_ints(&value->type, &operands[k]);
        if (operands[k].count != 1 && operands[k].count != count)
            goto done;
        in[k] = tensor_new(dtype_of(value), shape_of(value));
        for (int i = 0; i < operands[k].count; i++)
            tensor_set_int(in[k], i, operands[k].at[i] == UNKNOWN_INT ? 1 : operands[k].at[i]);
    }
    if (!evaluate_node(node, in, &out, NULL))
        goto done;
    for (int i = 0; i < count; i++) {
        result.at[i] = tensor_get_int(out, i);
        for (int k = 0; k < node->input_count; k++)
            if (operands[k].at[i % operands[k].count] == UNKNOWN_INT)
                result.at[i] = UNKNOWN_INT;
    }
    set_partial(output(node, 0), result.at);
done:
    tensors_release(in, 2);
    tensor_release(out);
}

static bool has_partial_input(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (input(node, i)->type.partial)
            return true;
    return false;
}

void infer_partial_values(struct node *node)
{
    enum op op = node->op;

    if (!is_few_ints(output(node, 0)))
        return;
    if (op_has(op, MEASURES)) {
        for (int i = 0; i < node->input_count; i++)
            measure(node, i);
    } else if (op == OP_Split || op == OP_Concat) {
        move_elements(node, 1, node->input_count - 1);
    } else if (op_has(op, JOINS)) {
        move_elements(node, 0, node->input_count - (op == OP_ConcatV2));
    } else if (op_has(op, RESHAPES | SLICES) || op_among(op, OP_Identity, OP_Gather, OP_GatherV2,
                                                         OP_Transpose, OP_ReverseV2, OP_Tile)) {
        move_elements(node, 0, 1);
    } else if (op_has(op, ELEMENTWISE) && node->input_count <= 2 && has_partial_input(node)) {
        combine_elements(node);
    }
}
