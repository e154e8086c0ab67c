/* What TF.js gets wrong of element-wise ops. */
#include "targets/tfjs/predicates.h"
#include "base/mention.h"
#include "passes/match.h"
#include "passes/value_facts.h"

static const char *const THROUGH_FLOAT = "integers above 2^24 are rounded to float32 there";
static const char *const KEEP_SMALL = "Keep the integers below 2^24, or use another back end.";

static bool is_int32(const struct node *node)
{
    return dtype_of(input(node, 0)) == DT_INT32;
}

static bool is_complex(const struct node *node)
{
    return dtype_of(input(node, node->input_count - 1)) == DT_COMPLEX64;
}

void tfjs_large_constants(const struct node *node, struct verdict *verdict)
{
    for (int i = 0; is_int32(node) && i < node->input_count; i++)
        if (holds_number_beyond(input(node, i), EXACT_INTEGERS))
            risky_on(verdict, ON_GPUS, THROUGH_FLOAT, KEEP_SMALL);
}

void tfjs_real_only(const struct node *node, struct verdict *verdict)
{
    if (is_complex(node))
        throws_on(verdict, ON_ALL, "TF.js does not apply it to complex numbers",
                  "Compute it from the real and imaginary parts in the model.");
}

void tfjs_abs(const struct node *node, struct verdict *verdict)
{
    if (is_int32(node) && !is_size_like(input(node, 0)))
        risky_on(verdict, ON_ALL, THROUGH_FLOAT, NULL);
}

void tfjs_neg(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (is_int32(node) && !is_size_like(input(node, 0)))
        risky_on(verdict, ON_WASM, THROUGH_FLOAT, NULL);
}

void tfjs_sign(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (!is_int32(node))
        risky_on(verdict, ON_WASM, "numbers within 1e-7 of 0 count as 0", NULL);
}

void tfjs_log1p(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    risky_on(verdict, ON_WASM | ON_GPUS, "it adds 1 first, which loses small numbers", NULL);
}

void tfjs_expm1(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    risky_on(verdict, ON_GPUS, "it subtracts 1 afterwards, which loses small numbers", NULL);
}

void tfjs_asinh(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (!is_never_negative(input(node, 0)))
        risky_on(verdict, ON_GPUS, "large negative numbers lose their precision", NULL);
}

void tfjs_cast(const struct node *node, struct verdict *verdict)
{
    enum dtype from = dtype_of(input(node, 0));

    if (dtype_of(output(node, 0)) != DT_BOOL || from == DT_BOOL)
        return;
    if (from == DT_INT32)
        risky_on(verdict, ON_WASM, "a cast to bool is right only for 0 and 1", NULL);
    else
        wrong_on(verdict, ON_WASM, "a cast to bool turns fractions into false", NULL);
}

void tfjs_add(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(input(node, 0)) == DT_STRING)
        throws_on(verdict, ON_ALL, "TF.js cannot join strings",
                  "Join them in JavaScript, and cut the graph there with " OPTION("inputs") ".");
    tfjs_large_constants(node, verdict);
}

void tfjs_add_n(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (dtype_is_handle(dtype_of(input(node, 0))))
        throws_on(verdict, ON_ALL, "TF.js cannot add lists", NULL);
}

/* Whether a constant has over 22 significant bits, so that cpu's doubles may round its products. */
static bool holds_long_factor(const struct value *value)
{
    const struct tensor *tensor = value->type.value;

    for (int64_t i = 0; tensor && i < tensor->count; i++) {
        int64_t size = llabs(tensor->i32[i]);

        if (size != 0 && size / (size & -size) > 1 << 22)
            return true;
    }
    return false;
}

void tfjs_mul(const struct node *node, struct verdict *verdict)
{
    if (is_int32(node) && (holds_long_factor(input(node, 0)) || holds_long_factor(input(node, 1))))
        risky_on(verdict, ON_CPU | ON_GPUS, "products that overflow do not wrap exactly",
                 "If the model counts on wrapping, as hashes do, use the wasm back end.");
    tfjs_large_constants(node, verdict);
}

static bool may_mix_signs(const struct node *node)
{
    return !is_never_negative(input(node, 0)) || !is_never_negative(input(node, 1));
}

static void check_integer_quotient(const struct node *node, struct verdict *verdict)
{
    if (!is_size_like(input(node, 0)))
        risky_on(verdict, ON_WASM, THROUGH_FLOAT, NULL);
    tfjs_large_constants(node, verdict);
}

void tfjs_div(const struct node *node, struct verdict *verdict)
{
    if (is_complex(node))
        wrong_on(verdict, ON_ALL, "TF.js does not divide complex numbers", NULL);
    if (is_int32(node) && may_mix_signs(node))
        wrong_on(verdict, ON_ALL, "it rounds integers down, and TensorFlow toward 0", NULL);
    if (is_int32(node))
        check_integer_quotient(node, verdict);
}

void tfjs_floor_div(const struct node *node, struct verdict *verdict)
{
    if (is_int32(node))
        check_integer_quotient(node, verdict);
    else
        wrong_on(verdict, ON_CPU | ON_GPUS, "it treats floats as integers", NULL);
}

void tfjs_mod(const struct node *node, struct verdict *verdict)
{
    if (may_mix_signs(node))
        wrong_on(verdict, ON_ALL, "the result takes the divisor's sign, not the dividend's", NULL);
    tfjs_large_constants(node, verdict);
}

void tfjs_pow(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    if (is_int32(node))
        wrong_on(verdict, ON_GPUS, "powers of integers can be off by one", NULL);
}

static void check_select_rank(const struct node *node, struct verdict *verdict)
{
    if (rank_of(output(node, 0)) > SHADER_RANK)
        throws_on(verdict, ON_GPUS, "it takes ranks up to 4", NULL);
}

void tfjs_div_no_nan(const struct node *node, struct verdict *verdict)
{
    tfjs_real_only(node, verdict);
    check_select_rank(node, verdict);
}

/* Whether the slopes match the last axes of x. wasm cycles through them, whatever their shape. */
static bool slopes_fill_last_axes(const struct value *x, const struct value *slopes)
{
    int64_t count = shape_elements(shape_of(slopes));

    if (count == UNKNOWN || rank_of(slopes) > MAX(rank_of(x), 0))
        return false;
    for (int axis = -1; count > 1; count /= dim_of(slopes, axis--))
        if (dim_of(slopes, axis) != dim_of(x, axis))
            return false;
    return true;
}

void tfjs_prelu(const struct node *node, struct verdict *verdict)
{
    if (!slopes_fill_last_axes(input(node, 0), input(node, 1)))
        wrong_on(verdict, ON_WASM, "the slopes must be shaped like the last axes", NULL);
}

void tfjs_bias_add(const struct node *node, struct verdict *verdict)
{
    if (attr_is(node, "data_format", "NCHW") && rank_of(input(node, 0)) != 2)
        wrong_on(verdict, ON_ALL, "it ignores NCHW", NULL);
}

/*
 * Python's == forgives unlike shapes wherever it is used, and then gives a scalar. Later ops are
 * built for the broadcast shape, so that counts only where the model returns it.
 */
static bool is_only_returned(const struct value *answer)
{
    for_each_use (use, answer)
        if (use->user != answer->def->graph->module->main->sink)
            return false;
    return answer->uses;
}

bool may_compare_unlike_shapes(const struct node *node)
{
    const struct value *x = input(node, 0), *y = input(node, 1);

    if (attr_bool(node, "incompatible_shape_error") || has_shape_of(x, y) ||
        !is_only_returned(output(node, 0)))
        return false;
    for (int axis = -MIN(rank_of(x), rank_of(y)); axis < 0; axis++)
        if (MIN(dim_of(x, axis), dim_of(y, axis)) == UNKNOWN && dim_of(x, axis) != 1 &&
            dim_of(y, axis) != 1)
            return true;
    return false;
}

void tfjs_equal(const struct node *node, struct verdict *verdict)
{
    struct shape both;

    tfjs_real_only(node, verdict);
    tfjs_large_constants(node, verdict);
    if (dtype_of(input(node, 0)) == DT_STRING)
        wrong_on(verdict, ON_WASM, "it cannot compare strings", NULL);
    if (!shape_broadcast(shape_of(input(node, 0)), shape_of(input(node, 1)), &both))
        throws_on(verdict, ON_ALL, "it ignores incompatible_shape_error", NULL);
    else if (may_compare_unlike_shapes(node))
        risky_on(verdict, ON_ALL, "it throws if the shapes turn out not to broadcast", NULL);
}

void tfjs_select_v2(const struct node *node, struct verdict *verdict)
{
    enum dtype dtype = dtype_of(output(node, 0));

    tfjs_real_only(node, verdict);
    check_select_rank(node, verdict);
    if (dtype == DT_STRING)
        throws_on(verdict, ON_ALL, "TF.js cannot choose between strings",
                  "Choose between numbers, and look the strings up in JavaScript.");
    if (may_broadcast_to_empty(input(node, 1), output(node, 0)))
        risky_on(verdict, ON_ALL,
                 "its result is not empty when no element passes the filter before it", NULL);
    if (dtype == DT_BOOL)
        wrong_on(verdict, ON_WASM, "it cannot choose between bools", NULL);
}

void tfjs_select(const struct node *node, struct verdict *verdict)
{
    int rank = rank_of(input(node, 0));

    if ((rank == 1 || rank == UNKNOWN) && rank_of(output(node, 0)) != 1)
        wrong_on(verdict, ON_ALL, "a vector condition picks columns instead of rows", NULL);
    tfjs_select_v2(node, verdict);
}

void tfjs_clip(const struct node *node, struct verdict *verdict)
{
    const struct tensor *low = input(node, 1)->type.value, *high = input(node, 2)->type.value;

    if (shape_elements(shape_of(input(node, 1))) != 1 ||
        shape_elements(shape_of(input(node, 2))) != 1)
        wrong_on(verdict, ON_ALL, "it reads only the first element of each bound", NULL);
    else if (!low || !high)
        risky_on(verdict, ON_ALL, "it throws if the bounds cross", NULL);
    else if (!(tensor_get(low, 0) <= tensor_get(high, 0)))
        throws_on(verdict, ON_ALL, "the bounds cross", NULL);
    if (is_int32(node))
        wrong_on(verdict, ON_WASM, "it takes integers for floats", NULL);
}
