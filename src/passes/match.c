#include "passes/match.h"
#include "ops/graph/table.h"

enum { MOST_STEPS_BACK = 32 };

struct node *made_by(const struct value *value, enum op op)
{
    return value->def->op == op && value->index == 0 && !value->def->flaw ? value->def : NULL;
}

const struct node *bound_table(const struct value *handle)
{
    const struct node *table = made_by(handle, OP_HashTableV2);

    return table && table_is_bound(table) ? table : NULL;
}

struct node *made_only_by(const struct value *value, enum op op)
{
    struct node *node = has_one_use(value) ? made_by(value, op) : NULL;

    for (int i = 1; node && i < node->output_count; i++)
        if (output(node, i)->uses)
            return NULL;
    return node;
}

bool is_constant(const struct value *value)
{
    return value->type.value || made_by(value, OP_Const);
}

struct tensor *load_constant(const struct value *value)
{
    if (value->type.value)
        return tensor_retain(value->type.value);
    /* The writer will meet the same read error, and report it. */
    return is_constant(value) ? constant_load(constant_of(value), NULL) : NULL;
}

bool is_uniform(const struct value *value, double *number)
{
    const struct tensor *tensor = value->type.value;

    if (!tensor && is_constant(value))
        tensor = constant_repeated_element(constant_of(value));
    if (!tensor || tensor->count == 0 || !dtype_is_plain(tensor->dtype) ||
        dtype_is_complex(tensor->dtype))
        return false;
    *number = tensor_get(tensor, 0);
    for (int64_t i = 1; i < tensor->count; i++)
        if (tensor_get(tensor, i) != *number)
            return false;
    return true;
}

bool is_uniformly(const struct value *value, double number)
{
    double found;

    return is_uniform(value, &found) && found == number;
}

bool known_int(const struct value *value, int64_t *number)
{
    return type_int(&value->type, number);
}

bool known_ints(const struct value *value, struct ints *ints)
{
    return type_ints(&value->type, ints);
}

bool broadcasts_into(const struct value *other, const struct value *value)
{
    if (rank_of(other) == UNKNOWN || (rank_of(other) > 0 && rank_of(other) > rank_of(value)))
        return false;
    for (int axis = -rank_of(other); axis < 0; axis++)
        if (dim_of(other, axis) != 1 &&
            (dim_of(other, axis) == UNKNOWN || dim_of(other, axis) != dim_of(value, axis)))
            return false;
    return true;
}

/* Returns the tensor whose shape the node copies, for ops that are not element-wise; or NULL. */
static const struct value *shape_model(const struct node *node)
{
    if (op_among(node->op, OP_ZerosLike, OP_OnesLike) || op_has(node->op, FUSED_BATCH_NORM))
        return node->input_count > 0 ? input(node, 0) : NULL;
    if (node->op == OP_RandomUniform || node->op == OP_RandomStandardNormal || node->op == OP_Fill)
        return made_by(input(node, 0), OP_Shape) ? input(input(node, 0)->def, 0) : NULL;
    return NULL;
}

/* Returns the earliest value that is sure to have this shape. `steps` bounds the search. */
static const struct value *shape_origin(const struct value *value, int *steps)
{
    const struct node *node = value->def;
    const struct value *origin = NULL;

    if (value->index != 0 || --*steps < 0)
        return value;
    if (shape_model(node))
        return shape_origin(shape_model(node), steps);
    for (int i = 0; op_has(node->op, ELEMENTWISE) && i < node->input_count; i++) {
        const struct value *operand = input(node, i),
                           *other = input(node, (i + 1) % node->input_count);

        if (shape_is_known(shape_of(operand)) && broadcasts_into(operand, other) &&
            !broadcasts_into(other, operand))
            continue;
        operand = shape_origin(operand, steps);
        if (origin && origin != operand)
            return value;
        origin = operand;
    }
    return origin ? origin : value;
}

bool has_shape_of(const struct value *a, const struct value *b)
{
    if (shape_is_known(shape_of(a)) && shape_equal(shape_of(a), shape_of(b)))
        return true;
    return shape_origin(a, &(int){MOST_STEPS_BACK}) == shape_origin(b, &(int){MOST_STEPS_BACK});
}

bool is_reshape_target(const struct shape *shape)
{
    int unknown = 0;

    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0 || shape->dims[axis] > INT32_MAX)
            return false;
        unknown += shape->dims[axis] == UNKNOWN;
    }
    return shape->rank != UNKNOWN && unknown <= 1;
}
