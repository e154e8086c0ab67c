#include "passes/value_facts.h"

#include "ops/layout/geometry.h"
#include "passes/roles.h"
#include <math.h>

enum { MOST_VISITS = 96 };

/* A property holds of a value if it holds of the inputs [first, end) of the node that makes it. */
struct grounds {
    int first, end;
};

static const struct grounds HOLDS = {0, 0}, FAILS = {UNKNOWN, UNKNOWN};

enum answer { YES, NO, TOO_FAR };

static enum answer trace(const struct value *value,
                         struct grounds (*grounds_of)(const struct value *))
{
    const struct value *queue[MOST_VISITS] = {value};

    for (int next = 0, count = 1; next < count; next++) {
        struct grounds grounds = grounds_of(queue[next]);

        if (grounds.first == UNKNOWN)
            return NO;
        if (grounds.end - grounds.first > MOST_VISITS - count)
            return TOO_FAR;
        for (int i = grounds.first; i < grounds.end; i++)
            queue[count++] = input(queue[next]->def, i);
    }
    return YES;
}

static bool is_size_or_index(const struct value *value)
{
    enum op op = value->def->op;

    return dtype_of(value) == DT_BOOL || op_has(op, MEASURES) ||
           op_among(op, OP_ArgMax, OP_ArgMin, OP_Where) ||
           (op == OP_StringToHashBucketFast &&
            attr_int(value->def, "num_buckets") <= EXACT_INTEGERS) ||
           (value->index == 1 && op_among(op, OP_TopKV2, OP_Unique, OP_MaxPoolWithArgmax));
}

/* Returns the grounds for the ops that preserve both non-negativity and being size-like. */
static struct grounds passed_on(const struct node *node)
{
    if (node->op == OP_FloorMod || node->op == OP_Split)
        return (struct grounds){1, 2};
    if (op_has(node->op, RESHAPES | SLICES) ||
        op_among(node->op, OP_Identity, OP_GatherV2, OP_GatherNd, OP_Tile, OP_Transpose, OP_Sum,
                 OP_Prod, OP_Max, OP_Min))
        return (struct grounds){0, 1};
    if (op_among(node->op, OP_Add, OP_AddV2, OP_Mul, OP_Div, OP_RealDiv, OP_FloorDiv, OP_Maximum,
                 OP_Minimum, OP_Pack, OP_ConcatV2, OP_Range))
        return (struct grounds){0, node->input_count};
    if (node->op == OP_Cast && !dtype_is_float(dtype_of(input(node, 0))))
        return (struct grounds){0, 1};
    return FAILS;
}

static bool has_element_outside(const struct value *value, double lowest, double highest)
{
    const struct tensor *tensor = value->type.value;

    for (int64_t i = 0; tensor && dtype_is_plain(tensor->dtype) && i < tensor->count; i++)
        if (tensor_get(tensor, i) < lowest || tensor_get(tensor, i) > highest)
            return true;
    return false;
}

bool holds_number_beyond(const struct value *value, double bound)
{
    return has_element_outside(value, -bound, bound);
}

static struct grounds grounds_for_sign(const struct value *value)
{
    if (value->type.value)
        return has_element_outside(value, 0, INFINITY) ? FAILS : HOLDS;
    if (value->def->op == OP_Maximum && input(value->def, 1)->type.value &&
        !has_element_outside(input(value->def, 1), 0, INFINITY))
        return HOLDS;
    if (is_size_or_index(value) ||
        op_among(value->def->op, OP_Abs, OP_Relu, OP_Relu6, OP_Exp, OP_Sigmoid))
        return HOLDS;
    return passed_on(value->def);
}

bool is_never_negative(const struct value *value)
{
    return trace(value, grounds_for_sign) == YES;
}

static struct grounds grounds_for_size(const struct value *value)
{
    if (value->type.value)
        return holds_number_beyond(value, EXACT_INTEGERS) ? FAILS : HOLDS;
    if (is_size_or_index(value))
        return HOLDS;
    if (op_among(value->def->op, OP_Sub, OP_Neg, OP_Abs))
        return (struct grounds){0, value->def->input_count};
    return passed_on(value->def);
}

bool is_size_like(const struct value *value)
{
    return trace(value, grounds_for_size) == YES;
}

static struct grounds grounds_for_product(const struct value *value)
{
    return op_among(value->def->op, OP_Mul, OP_Square) ? HOLDS : passed_on(value->def);
}

bool is_product(const struct value *value)
{
    return trace(value, grounds_for_product) == YES;
}

/* Whether the node pads or concatenates so that its result is sure to have an element. */
static bool adds_elements(const struct node *node)
{
    for (int i = 0; node->op == OP_ConcatV2 && i < node->input_count - 1; i++)
        if (shape_elements(shape_of(input(node, i))) > 0)
            return true;

    const struct tensor *margins =
        node->op == OP_Pad || node->op == OP_PadV2 ? input(node, 1)->type.value : NULL;

    for (int64_t i = 0; margins && i < margins->count; i++)
        if (tensor_get_int(margins, i) > 0 && dim_of(input(node, 0), (int)(i / 2)) == UNKNOWN)
            return true;
    return false;
}

/* tf.signal.frame counts up to max(0, ...), which is 0 for a signal shorter than one frame. */
static bool counts_frames(const struct node *node)
{
    return node->op == OP_Range && input(node, 1)->def->op == OP_Maximum;
}

static struct grounds grounds_for_no_filter(const struct value *value)
{
    const struct node *node = value->def;

    if (shape_is_known(shape_of(value)) || adds_elements(node))
        return HOLDS;
    if (op_among(node->op, OP_Where, OP_ListDiff, OP_StringSplit, OP_StringNGrams) ||
        counts_frames(node) || op_has(node->op, SUPPRESSES_BOXES))
        return FAILS;
    if (op_among(node->op, OP_GatherV2, OP_GatherNd, OP_Split))
        return (struct grounds){1, 2};
    if (op_has(node->op, ELEMENTWISE) || op_among(node->op, OP_Pack, OP_ConcatV2, OP_MatMul))
        return (struct grounds){0, node->input_count};
    if (op_has(node->op, RESHAPES | SLICES) ||
        op_among(node->op, OP_Identity, OP_Transpose, OP_Pad, OP_PadV2, OP_Tile, OP_TopKV2,
                 OP_Unique, OP_Softmax, OP_Cumsum))
        return (struct grounds){0, 1};
    return HOLDS;
}

bool is_filtered(const struct value *value)
{
    return trace(value, grounds_for_no_filter) == NO;
}

static bool has_one_open_axis(const struct value *value)
{
    int open = 0;

    for (int axis = 0; axis < rank_of(value); axis++)
        open += dim_of(value, axis) == UNKNOWN;
    return open == 1 && !is_empty(value);
}

/* Returns the input that the value's one open size comes from, or NULL if that is not plain. */
static const struct value *source_of_open_size(const struct value *value)
{
    const struct node *node = value->def;
    bool keeps_batch = is_layer(node) || attr_find(node, "ksize") || op_has(node->op, SLICES);

    if (op_has(node->op, RESHAPES))
        return input(node, 0);
    if (node->op == OP_StridedSlice) {
        struct slice slice;

        keeps_batch = slice_of_node(node, &slice) && slice.rank > 0 && slice.axes[0].is_whole;
    } else if (node->op == OP_Slice) {
        keeps_batch = element_of(input(node, 1), 0) == 0 && element_of(input(node, 2), 0) == -1;
    }
    if (!(keeps_batch && dim_of(value, 0) == UNKNOWN) &&
        !op_has(node->op, ELEMENTWISE | GATHERS | JOINS | REDUCES) &&
        !op_among(node->op, OP_Transpose, OP_Softmax, OP_Pad, OP_Unpack, OP_BatchMatMulV2))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        if (!shape_is_known(shape_of(input(node, i))))
            return input(node, i);
    return NULL;
}

bool is_never_empty(const struct value *value)
{
    enum { LONGEST_TRACE = 4096 }; /* a deep transformer's batch comes a long way */

    if (shape_is_known(shape_of(value)))
        return !is_empty(value);
    for (int step = 0; value && has_one_open_axis(value) && step < LONGEST_TRACE; step++) {
        const struct graph *graph = value->def->graph;

        if (value->def->op == OP_Placeholder)
            return graph == graph->module->main && dim_of(value, 0) == UNKNOWN;
        value = source_of_open_size(value);
    }
    return false;
}

bool may_broadcast_to_empty(const struct value *operand, const struct value *result)
{
    for (int axis = -1; rank_of(operand) != UNKNOWN && axis >= -rank_of(result); axis--)
        if (dim_of(result, axis) == UNKNOWN &&
            (axis < -rank_of(operand) || dim_of(operand, axis) == 1))
            return is_filtered(result);
    return false;
}
