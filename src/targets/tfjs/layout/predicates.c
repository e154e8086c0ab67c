/* What TF.js gets wrong of the ops that reshape, slice, join, pad, reorder or fill. */
#include <math.h>

#include "passes/value_facts.h"
#include "targets/tfjs/predicates.h"

enum { MASK_BITS = 32 };

/* TF.js adds up the steps of a sequence in float32. Past this many, the error can show. */
enum { MOST_STEPS = 1000 };

static void judge_shader_rank(int rank, struct verdict *verdict)
{
    static const char why[] = "its shader takes at most 4 axes";

    if (rank > SHADER_RANK) {
        throws_on(verdict, ON_WEBGL, why, NULL);
        erratic_on(verdict, ON_WEBGPU, why, NULL);
    }
}

static void judge_vector(const struct value *operand, struct verdict *verdict)
{
    if (rank_of(operand) == 0)
        throws_on(verdict, ON_ALL, "it takes no scalar in place of a shape", NULL);
}

void tfjs_transpose(const struct node *node, struct verdict *verdict)
{
    tfjs_not_string(node, verdict);
    if (dim_of(input(node, 0), 0) == 0 && element_of(input(node, 1), 0) == 0)
        throws_on(verdict, ON_WASM, "it takes no empty batch", NULL);
}

void tfjs_pack(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(output(node, 0)) == DT_COMPLEX64)
        throws_on(verdict, ON_WEBGL, "it takes no complex numbers", NULL);
}

bool may_leave_first_size_open(const struct node *split)
{
    const struct value *sizes = input(split, 1);

    if (element_of(sizes, 0) != UNKNOWN_INT)
        return element_of(sizes, 0) == -1;
    if (op_among(sizes->def->op, OP_Pack, OP_ConcatV2) &&
        shape_elements(shape_of(input(sizes->def, 0))) > 0)
        sizes = input(sizes->def, 0);
    return !is_never_negative(sizes);
}

void tfjs_split_v(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    if (element_of(input(node, 1), 0) == -1)
        throws_on(verdict, ON_ALL, "it cannot work out the first size", NULL);
    else if (may_leave_first_size_open(node))
        risky_on(verdict, ON_ALL, "it throws if the first size turns out to be -1", NULL);
}

static void judge_scalar(const struct node *node, struct verdict *verdict)
{
    if (rank_of(input(node, 0)) == 0)
        throws_on(verdict, ON_ALL, "it takes no scalars", NULL);
}

void tfjs_slice(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    judge_scalar(node, verdict);
}

/* Whether any stride may be other than 1. */
static bool has_strides(const struct node *node)
{
    uint64_t unused =
        (uint64_t)attr_int(node, "new_axis_mask") | (uint64_t)attr_int(node, "ellipsis_mask");
    int64_t count = shape_elements(shape_of(input(node, 3)));

    for (int i = 0; i < MIN(count, MASK_BITS); i++)
        if (!(unused >> i & 1) && element_of(input(node, 3), i) != 1)
            return true;
    return count == UNKNOWN;
}

void tfjs_strided_slice(const struct node *node, struct verdict *verdict)
{
    enum dtype dtype = dtype_of(input(node, 0));

    tfjs_not_complex(node, verdict);
    if (!has_strides(node)) {
        if (is_empty(output(node, 0)) && !is_empty(input(node, 0)))
            erratic_on(verdict, ON_ALL, "it mistakes a range that ends before it begins", NULL);
        return;
    }
    if (attr_int(node, "shrink_axis_mask") != 0)
        erratic_on(verdict, ON_ALL, "it cannot both index an axis and take strides", NULL);
    if (dtype == DT_INT32 || dtype == DT_BOOL)
        wrong_on(verdict, ON_WASM, "with strides it takes all data for float32", NULL);
    judge_strings(node, verdict, ON_WASM | ON_GPUS);
    judge_shader_rank(rank_of(input(node, 0)), verdict);
}

void tfjs_tile(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    judge_strings(node, verdict, ON_WASM);
}

void tfjs_reverse(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    judge_bools(node, verdict, ON_WASM);
    if (node->op == OP_ReverseV2 && rank_of(input(node, 0)) == 1 && is_empty(input(node, 1)))
        wrong_on(verdict, ON_WEBGL, "it reverses a vector even when given no axes", NULL);
    judge_shader_rank(rank_of(input(node, 0)), verdict);
}

void tfjs_pad(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    judge_scalar(node, verdict);
    judge_shader_rank(rank_of(output(node, 0)), verdict);
}

void tfjs_mirror_pad(const struct node *node, struct verdict *verdict)
{
    tfjs_pad(node, verdict);
    if (is_empty(input(node, 0)) && attr_is(node, "mode", "REFLECT"))
        throws_on(verdict, ON_ALL, "it cannot reflect an empty tensor", NULL);
}

/* TF.js transposes a tensor that has one more axis for each of the block's. */
void tfjs_batch_blocks(const struct node *node, struct verdict *verdict)
{
    int rank = rank_of(input(node, 0));

    tfjs_real(node, verdict);
    judge_shader_rank(rank, verdict);
    if (rank + dim_of(input(node, 1), 0) > HIGHEST_RANK)
        throws_on(verdict, ON_GPUS, "the blocks have too many axes", NULL);
}

void tfjs_depth_to_space(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(input(node, 0)) != DT_FLOAT)
        throws_on(verdict, ON_ALL, "it takes only float32", NULL);
    if (!attr_is(node, "data_format", "NHWC"))
        throws_on(verdict, attr_is(node, "data_format", "NCHW") ? ON_CPU : ON_ALL,
                  "it takes only NHWC", NULL);
}

void tfjs_shape_n(const struct node *node, struct verdict *verdict)
{
    (void)node;
    wrong_on(verdict, ON_ALL, "it returns float32", NULL);
}

void tfjs_reshape(const struct node *node, struct verdict *verdict)
{
    bool has_open_size = false, has_zero = false;

    judge_vector(input(node, 1), verdict);
    for (int i = 0; i < rank_of(output(node, 0)); i++) {
        has_open_size = has_open_size || element_of(input(node, 1), i) == -1;
        has_zero = has_zero || element_of(input(node, 1), i) == 0;
    }
    if (has_open_size && has_zero)
        throws_on(verdict, ON_ALL, "it cannot work out a size of -1 beside one of 0", NULL);
}

void tfjs_broadcast_to(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    if (is_empty(output(node, 0)) && !is_empty(input(node, 0)))
        wrong_on(verdict, ON_ALL, "it does not shrink an axis from 1 to 0", NULL);
}

void tfjs_fill(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    judge_strings(node, verdict, ON_WASM);
    judge_vector(input(node, 0), verdict);
}

/* Returns a scalar's value, or NaN if it is unknown. */
static double real_of(const struct value *value)
{
    return value->type.value ? tensor_get(value->type.value, 0) : NAN;
}

void tfjs_range(const struct node *node, struct verdict *verdict)
{
    double delta = real_of(input(node, 2));
    double length = ceil((real_of(input(node, 1)) - real_of(input(node, 0))) / delta);

    if (dtype_of(output(node, 0)) == DT_FLOAT && delta != floor(delta) &&
        (length != (double)dim_of(output(node, 0), 0) || length > MOST_STEPS))
        wrong_on(verdict, ON_ALL, "with fractional steps its length and values can differ", NULL);
}

void tfjs_lin_space(const struct node *node, struct verdict *verdict)
{
    if (dim_of(output(node, 0), 0) > MOST_STEPS || dim_of(output(node, 0), 0) == UNKNOWN)
        wrong_on(verdict, ON_ALL, "rounding errors add up over many steps", NULL);
    if (dim_of(output(node, 0), 0) == 1)
        wrong_on(verdict, ON_WEBGPU, "a single value comes out as NaN", NULL);
    if (isinf(real_of(input(node, 0))))
        wrong_on(verdict, ON_ALL, "from an infinite start it never reaches its stop", NULL);
}
