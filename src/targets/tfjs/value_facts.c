#include "targets/tfjs/value_facts.h"

#include <math.h>

enum {
    MOST_VISITS = 96,
    LONG_SUM = 1 << 15,
    LIKELY_SIDE = 256, /* of an image whose size is left open */
};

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

static bool counts_or_points(const struct value *value)
{
    const char *name = op_name(value->def->op);

    return dtype_of(value) == DT_BOOL ||
           is_one_of(name, "Shape ShapeN Size Rank ArgMax ArgMin Where") ||
           (value->index == 1 && is_one_of(name, "TopKV2 Unique MaxPoolWithArgmax"));
}

/* What both properties survive. */
static struct grounds passed_on(const struct node *node)
{
    if (is_one_of(op_name(node->op),
                  "Identity Reshape ExpandDims Squeeze Slice StridedSlice Unpack "
                  "SplitV GatherV2 GatherNd Tile Transpose Sum Prod Max Min"))
        return (struct grounds){0, 1};
    if (is_one_of(op_name(node->op),
                  "Add AddV2 Mul Div RealDiv FloorDiv Maximum Minimum Pack ConcatV2 "
                  "Range"))
        return (struct grounds){0, node->input_count};
    if (node->op == OP_FloorMod || node->op == OP_Split)
        return (struct grounds){1, 2};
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
    if (counts_or_points(value) || is_one_of(op_name(value->def->op), "Abs Relu Relu6 Exp Sigmoid"))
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
    if (counts_or_points(value))
        return HOLDS;
    if (is_one_of(op_name(value->def->op), "Sub Neg Abs"))
        return (struct grounds){0, value->def->input_count};
    return passed_on(value->def);
}

bool is_size_like(const struct value *value)
{
    return trace(value, grounds_for_size) == YES;
}

/* Padding or joining can make sure of an element, as the lowerings that guard reductions do. */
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
    if (is_one_of(op_name(node->op), "Where ListDiff StringSplit StringNGrams") ||
        counts_frames(node) || starts_with(op_name(node->op), "NonMaxSuppression"))
        return FAILS;
    if (is_one_of(op_name(node->op), "GatherV2 GatherNd Split"))
        return (struct grounds){1, 2};
    if (op_has(node->op, ELEMENTWISE) || is_one_of(op_name(node->op), "Pack ConcatV2 MatMul"))
        return (struct grounds){0, node->input_count};
    if (is_one_of(op_name(node->op),
                  "Identity Reshape ExpandDims Squeeze Transpose Slice StridedSlice "
                  "Unpack SplitV Pad PadV2 Tile TopKV2 Unique Softmax Cumsum"))
        return (struct grounds){0, 1};
    return HOLDS;
}

bool is_filtered(const struct value *value)
{
    return trace(value, grounds_for_no_filter) == NO;
}

bool may_broadcast_to_empty(const struct value *operand, const struct value *result)
{
    for (int axis = -1; rank_of(operand) != UNKNOWN && axis >= -rank_of(result); axis--)
        if (dim_of(result, axis) == UNKNOWN &&
            (axis < -rank_of(operand) || dim_of(operand, axis) == 1))
            return is_filtered(result);
    return false;
}

int last_axis_of_long_sum(const struct node *node)
{
    const struct value *x = input(node, 0);
    const struct tensor *axes = input(node, 1)->type.value;
    int last = UNKNOWN, long_axes = 0;
    int64_t count = 1;

    if (dtype_of(x) != DT_FLOAT || rank_of(x) < 1 || (node->op != OP_Sum && node->op != OP_Mean))
        return UNKNOWN;
    for (int64_t i = 0; axes && i < axes->count; i++) {
        int axis = (int)((tensor_get_int(axes, i) + rank_of(x)) % rank_of(x));

        if (dim_of(x, axis) == 1)
            continue;
        count = dim_mul(count, dim_of(x, axis) == UNKNOWN ? LIKELY_SIDE : dim_of(x, axis));
        last = MAX(last, axis);
        long_axes++;
    }
    return long_axes > 1 && count >= LONG_SUM ? last : UNKNOWN;
}
