/*
 * Finds what would not survive narrowing. Integers that the model is fed fit, since TF.js has no
 * wider ones. Constants are checked exactly; for arithmetic we ask how far modest inputs can reach.
 */
#include <float.h>
#include <math.h>

#include "base/mention.h"
#include "targets/tfjs/narrow/narrow.h"

/* An overflow is refused if inputs this small cause it, and warned of if these ordinary ones do. */
enum { SMALL_INPUT = 1 << 8, ORDINARY_INPUT = 1 << 15 };

struct extent {
    double lowest, highest;
    bool underflows; /* a nonzero element would become 0 */
};

static bool is_wide(enum dtype dtype)
{
    return dtype_size(dtype) > dtype_size(narrow_dtype(dtype)) || dtype == DT_UINT32;
}

static bool is_wide_integer(enum dtype dtype)
{
    return is_wide(dtype) && dtype_is_integer(dtype);
}

static struct extent extent_of(const struct tensor *tensor)
{
    struct extent extent = {0};
    bool has_pairs = tensor->dtype == DT_COMPLEX128;

    for (int64_t i = 0; i < tensor->count * (1 + has_pairs); i++) {
        double value = has_pairs ? tensor->f64[i] : tensor_get(tensor, i);

        if (!isfinite(value))
            continue;
        extent.lowest = MIN(extent.lowest, value);
        extent.highest = MAX(extent.highest, value);
        extent.underflows |= value != 0 && fabs(value) < FLT_TRUE_MIN;
    }
    return extent;
}

static int input_index(const struct use *use)
{
    return (int)(use - use->user->inputs);
}

static bool is_slice_bound(const struct use *use)
{
    return use->user->op == OP_StridedSlice && (input_index(use) == 1 || input_index(use) == 2);
}

static bool only_bounds_slices(const struct value *value)
{
    for_each_use (use, value)
        if (!is_slice_bound(use))
            return false;
    return true;
}

/* Whether this use gives the same result for any constant beyond all that the model computes. */
static bool may_saturate(const struct use *use, bool too_low, bool too_high)
{
    switch (use->user->op) {
    case OP_Minimum:
        return !too_low;
    case OP_Maximum:
        return !too_high;
    case OP_ClipByValue:
        return input_index(use) == 1 ? !too_high : input_index(use) == 2 && !too_low;
    case OP_Less:
    case OP_LessEqual:
    case OP_Greater:
    case OP_GreaterEqual:
    case OP_Equal:
    case OP_NotEqual:
        return true;
    case OP_LeftShift:
    case OP_RightShift:
        return input_index(use) == 1;
    case OP_Pack:
    case OP_ConcatV2:
        return only_bounds_slices(output(use->user, 0));
    default:
        return is_slice_bound(use);
    }
}

static bool is_only_a_bound(const struct node *node, bool too_low, bool too_high)
{
    if (node->op != OP_Const)
        return false;
    for_each_use (use, output(node, 0))
        if (!may_saturate(use, too_low, too_high))
            return false;
    return true;
}

static void judge_extent(struct pass *pass, const struct node *node, enum dtype dtype,
                         struct extent extent)
{
    bool is_integer = dtype_is_integer(dtype);
    bool too_low = extent.lowest < (is_integer ? (double)INT32_MIN : -FLT_MAX);
    bool too_high = extent.highest > (is_integer ? (double)INT32_MAX : FLT_MAX);

    if ((too_low || too_high) && !is_only_a_bound(node, too_low, too_high)) {
        add_error(pass->diagnostics, CAUSE_UNSUPPORTED, node->name,
                  "the %s constant %.17g does not fit %s, the widest that TF.js has",
                  dtype_name(dtype), too_high ? extent.highest : extent.lowest,
                  dtype_name(narrow_dtype(dtype)));
        diagnose_remedy(pass->diagnostics,
                        "Use a smaller number in the model, or cut that part off "
                        "with " OPTION("inputs") " and compute it in JavaScript.");
    } else if (extent.underflows) {
        add_warning(pass->diagnostics, node->name,
                    "a %s constant is too close to 0 for float32, and becomes 0",
                    dtype_name(dtype));
    }
}

static bool check_constants(struct pass *pass, const struct node *node)
{
    for (int i = 0; i < node->attrs.count; i++) {
        const struct attr *attr = &node->attrs.items[i];

        if (attr->kind != ATTR_TENSOR || attr->count != 1 || !is_wide(attr->constants[0]->dtype))
            continue;

        struct tensor *tensor = tensor_retain(constant_repeated_element(attr->constants[0]));

        if (!tensor && !(tensor = constant_load(attr->constants[0], pass->err)))
            return with_context(pass->err, "%s", node->name);
        judge_extent(pass, node, tensor->dtype, extent_of(tensor));
        tensor_release(tensor);
    }
    return true;
}

/* A Bitcast that was not decomposed would mean something else between the narrower dtypes. */
static void check_bitcast(struct pass *pass, const struct node *node)
{
    enum dtype from = dtype_of(input(node, 0)), to = dtype_of(output(node, 0));

    if (from == to || (narrow_dtype(from) == from && narrow_dtype(to) == to))
        return;
    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, node->name,
              "TF.js cannot reinterpret the bits of %s as %s", dtype_name(from), dtype_name(to));
    diagnose_remedy(pass->diagnostics, "Cut the graph after it, with %s.",
                    option_is("inputs", "%s", node->name).text);
}

static double reach_of_input(const struct node *node, int index, const double *reach)
{
    const struct value *value = input(node, index);

    if (!value->type.value || !dtype_is_integer(dtype_of(value)))
        return reach[value->def->id];

    struct extent extent = extent_of(value->type.value);

    return MAX(-extent.lowest, extent.highest);
}

static double reach_of_arithmetic(const struct node *node, const double *reach)
{
    double x = reach_of_input(node, 0, reach),
           y = reach_of_input(node, node->input_count - 1, reach);
    double divisor;

    switch (node->op) {
    case OP_Mul:
    case OP_Square:
        return x * y;
    case OP_LeftShift:
        return input(node, 1)->type.value ? x * exp2(MIN(y, 63)) : x;
    case OP_Pow:
        return input(node, 1)->type.value ? pow(x, y) : x;
    case OP_RightShift:
        return is_uniform(input(node, 1), &divisor) ? x / exp2(MAX(divisor, 0)) : x;
    case OP_Div:
    case OP_FloorDiv:
    case OP_TruncateDiv:
        return is_uniform(input(node, 1), &divisor) ? x / MAX(fabs(divisor), 1) : x;
    case OP_Mod:
    case OP_FloorMod:
    case OP_TruncateMod:
    case OP_BitwiseAnd:
    case OP_Minimum:
        return MIN(x, y);
    case OP_Maximum:
        return input(node, 0)->type.value ? y : x;
    case OP_ClipByValue:
        return x;
    default:
        return MAX(x, y);
    }
}

/*
 * Bounds the magnitude of a node's result for inputs up to `fed`. Sizes and indices count as 1:
 * whatever is computed from them alone indexes a real tensor.
 */
static double reach_of(const struct node *node, const double *reach, double fed)
{
    if (node->output_count == 0 || node->flaw || !dtype_is_integer(dtype_of(output(node, 0))))
        return 1;
    if (node->op == OP_StringToHashBucketFast)
        return (double)attr_int(node, "num_buckets") - 1;
    if (node->op == OP_Placeholder)
        return MIN(fed, ldexp(1, 8 * (int)dtype_size(dtype_of(output(node, 0)))));
    if (node->op == OP_Cast && dtype_is_float(dtype_of(input(node, 0))))
        return fed;
    if (node->input_count == 0 || node->op == OP_Shape || node->op == OP_Size)
        return 1;
    return op_has(node->op, ELEMENTWISE) ? reach_of_arithmetic(node, reach)
                                         : reach_of_input(node, 0, reach);
}

static bool can_overflow(const struct node *node)
{
    return node->output_count > 0 && is_wide_integer(dtype_of(output(node, 0))) &&
           op_among(node->op, OP_Mul, OP_Square, OP_Pow, OP_LeftShift, OP_StringToHashBucketFast);
}

/* Whether the node is unsigned arithmetic that can wrap below 0, to numbers beyond int32. */
static bool wraps_below_zero(const struct node *node)
{
    enum dtype dtype = node->output_count == 1 ? dtype_of(output(node, 0)) : DT_UNKNOWN;

    return is_wide_integer(dtype) && dtype_is_unsigned(dtype) &&
           (node->op == OP_Sub || node->op == OP_Invert);
}

static void report_overflow(struct pass *pass, const struct node *node, bool is_sure)
{
    diagnose(pass->diagnostics, is_sure ? SEVERITY_ERROR : SEVERITY_WARNING, CAUSE_UNSUPPORTED,
             node->name, "this %s %s %s results beyond int32, the widest integer that TF.js has",
             dtype_name(dtype_of(output(node, 0))), node->op_name, is_sure ? "gives" : "may give");
    diagnose_remedy(
        pass->diagnostics,
        "%s the graph after it with " OPTION("inputs") ", and compute that part in JavaScript.",
        is_sure ? "Cut" : "If it does for your inputs, cut");
}

bool check_ranges(struct pass *pass, struct graph *graph)
{
    double *small = xcalloc(2 * (size_t)graph->id_limit, sizeof *small),
           *ordinary = small + graph->id_limit;
    bool ok = true;

    for_each_node (node, graph) {
        ok = ok && check_constants(pass, node);
        if (node->op == OP_Bitcast && !node->flaw)
            check_bitcast(pass, node);
        small[node->id] = reach_of(node, small, SMALL_INPUT);
        ordinary[node->id] = reach_of(node, ordinary, ORDINARY_INPUT);
        if (wraps_below_zero(node)) {
            report_overflow(pass, node, node->op == OP_Invert);
        } else if (ordinary[node->id] > INT32_MAX && can_overflow(node)) {
            report_overflow(pass, node, small[node->id] > INT32_MAX);
            small[node->id] = ordinary[node->id] = 1; /* its users need no report of their own */
        }
    }
    free(small);
    return ok;
}
