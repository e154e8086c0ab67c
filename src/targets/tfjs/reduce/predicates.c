/* What TF.js gets wrong of reductions and scans. */
#include "targets/tfjs/predicates.h"
#include "ops/core/work.h"
#include "passes/value_facts.h"

enum {
    LONG_SUM = 1 << 15,
    PIXEL_LEVELS = 256,
};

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
        count = dim_mul(count, dim_of(x, axis) == UNKNOWN ? LIKELY_SIZE : dim_of(x, axis));
        last = MAX(last, axis);
        long_axes++;
    }
    return long_axes > 1 && count >= LONG_SUM ? last : UNKNOWN;
}

/* Whether it adds up so many integers that pixels, or their products, could pass 2^24. */
static bool is_long_integer_sum(const struct node *node)
{
    const struct value *x = input(node, 0), *terms = x;
    const struct tensor *axes = input(node, 1)->type.value;

    /* Integers are transposed as floats for webgpu's sake. */
    while (op_among(terms->def->op, OP_Cast, OP_Transpose) && dtype_of(terms) != DT_BOOL)
        terms = input(terms->def, 0);
    if (node->op != OP_Sum || dtype_of(x) != DT_INT32 || is_size_like(terms))
        return false;

    int64_t total = is_product(x) ? PIXEL_LEVELS * PIXEL_LEVELS : PIXEL_LEVELS;

    for (int64_t i = 0; axes && i < axes->count; i++) {
        int64_t size = dim_of(x, (int)tensor_get_int(axes, i));

        total = dim_mul(total, size == UNKNOWN ? LIKELY_SIZE : size);
    }
    return total >= EXACT_INTEGERS;
}

static bool reduces_nothing(const struct node *node)
{
    const struct value *x = input(node, 0);
    const struct tensor *axes = input(node, 1)->type.value;

    for (int64_t i = 0; axes && i < axes->count; i++)
        if (dim_of(x, (int)tensor_get_int(axes, i)) == 0)
            return true;
    return false;
}

static bool reduces_unknown_size(const struct node *node)
{
    const struct tensor *axes = input(node, 1)->type.value;

    for (int64_t i = 0; axes && i < axes->count; i++)
        if (dim_of(input(node, 0), (int)tensor_get_int(axes, i)) == UNKNOWN)
            return true;
    return !axes;
}

void tfjs_reduce(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (last_axis_of_long_sum(node) != UNKNOWN)
        risky_on(verdict, ON_WASM, "long sums lose their precision there", NULL);
    if (is_long_integer_sum(node))
        risky_on(verdict, ON_GPUS, "a sum above 2^24 is rounded to float32 there",
                 "For an exact sum, use cpu or wasm.");
    if (reduces_nothing(node)) {
        wrong_on(verdict, ON_CPU | ON_WASM, "it cannot reduce an empty axis", NULL);
        throws_on(verdict, ON_GPUS, "it cannot reduce an empty axis", NULL);
    } else if (reduces_unknown_size(node) && is_filtered(input(node, 0))) {
        risky_on(verdict, ON_ALL, "it fails when no element passes the filter before it", NULL);
    }
}

void tfjs_mean(const struct node *node, struct verdict *verdict)
{
    tfjs_reduce(node, verdict);
    if (dtype_of(input(node, 0)) == DT_INT32)
        wrong_on(verdict, ON_ALL, "the mean of integers is a float there", NULL);
}

void tfjs_euclidean_norm(const struct node *node, struct verdict *verdict)
{
    int64_t axis_count = shape_elements(shape_of(input(node, 1)));

    tfjs_reduce(node, verdict);
    if (dtype_of(input(node, 0)) == DT_INT32 || axis_count < 1 || axis_count > 2)
        throws_on(verdict, ON_ALL, "it takes floats, and one axis or two", NULL);
}

void tfjs_scan(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (!is_never_negative(input(node, 1))) {
        wrong_on(verdict, ON_CPU, "it takes no negative axis", NULL);
        erratic_on(verdict, ON_WASM, "it takes no negative axis", NULL);
        throws_on(verdict, ON_GPUS, "it takes no negative axis", NULL);
    }
    if (rank_of(input(node, 0)) > SHADER_RANK)
        throws_on(verdict, ON_GPUS, "it takes ranks up to 4", NULL);
}
