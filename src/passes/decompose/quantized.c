/*
 * Decomposes the ops that quantize and dequantize. One bit of difference could move a result by a
 * whole step, so the float32 operations are TensorFlow's, in its order. Constant ranges fold away.
 */
#include <float.h>

#include "ops/quantized/quantized.h"
#include "passes/decompose/decompose.h"
#include "passes/value_facts.h"

struct bounds {
    struct value *min, *max;
};

static bool has_channels(const struct node *node)
{
    return attr_find(node, "axis") && attr_int(node, "axis") != UNKNOWN;
}

/* Shapes one end of the range, or one for each channel, to broadcast against input 0. */
static struct value *emit_bound(struct builder *b, const struct node *node, struct value *bound)
{
    if (has_channels(node))
        return emit_aligned_with(b, emit_flatten(b, bound), input(node, 0),
                                 (int)attr_int(node, "axis"));
    return node->op == OP_FakeQuantWithMinMaxVarsPerChannel ? bound
                                                            : emit_reshape(b, bound, &SCALAR_SHAPE);
}

static struct bounds emit_given_range(struct builder *b, const struct node *node)
{
    if (node->input_count == 1)
        return (struct bounds){emit_float(b, attr_float(node, "min")),
                               emit_float(b, attr_float(node, "max"))};
    return (struct bounds){emit_bound(b, node, input(node, 1)),
                           emit_bound(b, node, input(node, 2))};
}

static struct value *emit_within(struct builder *b, struct value *x, struct codes codes)
{
    /* The highest int32 is no float32, and would round up out of range. */
    double highest = MIN(codes.highest, 0x1p31 - 0x1p7);

    return emit_clamp(b, x, emit_scalar(b, dtype_of(x), codes.lowest),
                      emit_scalar(b, dtype_of(x), highest));
}

static struct value *emit_round_up(struct builder *b, struct value *x)
{
    return emit1(b, OP_Floor, emit_shifted(b, x, 0.5));
}

struct value *lower_fake_quant(struct builder *b, struct node *node)
{
    struct codes codes = codes_of_fake_quant(node);
    struct bounds range = emit_given_range(b, node);
    struct value *span = emit_sub(b, range.max, range.min), *is_empty = emit_is_zero(b, span);
    struct value *step = emit_with_scalar(b, OP_RealDiv, span, codes.highest - codes.lowest);
    struct value *divisor = emit_scalar_where(b, is_empty, 1, step);
    struct value *zero = emit_from_scalar(b, OP_Sub, codes.lowest, emit_div(b, range.min, divisor));

    zero = emit_round_away(b, emit_within(b, zero, codes));
    range = (struct bounds){emit_mul(b, emit_from_scalar(b, OP_Sub, codes.lowest, zero), step),
                            emit_mul(b, emit_from_scalar(b, OP_Sub, codes.highest, zero), step)};

    struct value *x = emit2(b, OP_Minimum, input(node, 0), range.max);

    if (!is_uniformly(range.min, 0) || !is_never_negative(input(node, 0)))
        x = emit_sub(b, emit2(b, OP_Maximum, x, range.min), range.min);
    if (node->op == OP_FakeQuantWithMinMaxVars)
        x = emit_div(b, x, divisor);
    else
        x = emit_mul(b, x,
                     emit_from_scalar(b, OP_RealDiv, codes.highest - codes.lowest,
                                      emit_scalar_where(b, is_empty, 1, span)));
    x = emit_sub(b, x, emit_with_scalar(b, OP_Sub, zero, codes.lowest));
    return emit_mul(b, emit_round_up(b, x), step);
}

static struct value *emit_steps_per_unit(struct builder *b, double code, struct value *bound)
{
    struct value *reaches = emit_with_scalar(b, OP_Greater, emit_scaled(b, bound, code), 0);

    return emit3(b, OP_SelectV2, reaches, emit_from_scalar(b, OP_RealDiv, code, bound),
                 emit_scalar(b, dtype_of(bound), FLT_MAX));
}

struct scaling {
    struct bounds range;
    struct value *step, *steps_per_unit;
};

/* Stretches the range on one side, so that 0 keeps the code 0. */
static struct scaling emit_scaling(struct builder *b, struct bounds range, struct codes codes)
{
    struct value *from_min = emit_steps_per_unit(b, codes.lowest, range.min),
                 *from_max = emit_steps_per_unit(b, codes.highest, range.max);
    struct value *step = emit3(b, OP_SelectV2, emit2(b, OP_Less, from_min, from_max),
                               emit_with_scalar(b, OP_RealDiv, range.min, codes.lowest),
                               emit_with_scalar(b, OP_RealDiv, range.max, codes.highest));

    return (struct scaling){
        {emit_scaled(b, step, codes.lowest), emit_scaled(b, step, codes.highest)},
        step,
        emit2(b, OP_Minimum, from_min, from_max)};
}

static struct bounds emit_measured_range(struct builder *b, const struct node *node)
{
    struct value *x = input(node, 0), *axes = emit_count_to(b, emit1(b, OP_Rank, x));

    if (has_channels(node)) {
        struct value *axis = emit_int(b, attr_int(node, "axis"));
        struct value *later =
            emit3(b, OP_Range, emit_shifted(b, axis, 1), emit1(b, OP_Rank, x), emit_int(b, 1));

        axes = emit_concat(b, VALUES(emit_count_to(b, axis), later), 0);
    }
    return (struct bounds){emit_reduce(b, OP_Min, x, axes, true),
                           emit_reduce(b, OP_Max, x, axes, true)};
}

struct value *lower_round_trip(struct builder *b, struct node *node)
{
    bool is_given = attr_bool(node, "range_given"), is_v3 = node->op == OP_QuantizeAndDequantizeV3;
    int64_t bits = is_v3 ? 0 : attr_int(node, "num_bits");

    if (is_v3 && !known_int(input(node, 3), &bits))
        return NULL;

    struct scaling s =
        emit_scaling(b, is_given ? emit_given_range(b, node) : emit_measured_range(b, node),
                     codes_of_round_trip(node, bits));
    struct value *x =
        is_given ? emit_clamp(b, input(node, 0), s.range.min, s.range.max) : input(node, 0);

    x = emit_mul(b, x, s.steps_per_unit);
    x = !is_v3 && attr_is(node, "round_mode", "HALF_UP") ? emit_round_up(b, x)
                                                         : emit1(b, OP_Round, x);
    return emit_mul(b, x, s.step);
}

/* Widens QuantizeV2's range so that it holds 0 and spans at least ensure_minimum_range. */
static struct bounds emit_widened_range(struct builder *b, const struct node *node)
{
    struct bounds given = emit_given_range(b, node);
    struct value *size =
        emit2(b, OP_Maximum, emit1(b, OP_Abs, given.min), emit1(b, OP_Abs, given.max));
    struct value *least =
        emit_scaled(b, emit_at_least(b, size, 1), attr_float(node, "ensure_minimum_range"));
    struct value *min = emit_with_scalar(b, OP_Minimum, given.min, 0);

    return (struct bounds){
        min, emit_at_least(b, emit2(b, OP_Maximum, given.max, emit_add(b, min, least)), 0)};
}

/* Emits the quantized values, before clamping. The mode SCALED also changes `range`. */
static struct value *emit_codes(struct builder *b, const struct node *node, struct codes codes,
                                struct bounds *range)
{
    struct value *x = input(node, 0);

    if (attr_is(node, "mode", "SCALED")) {
        codes.lowest += attr_bool(node, "narrow_range");

        struct scaling s = emit_scaling(b, *range, codes);

        *range = s.range;
        x = emit_mul(b, emit_clamp(b, x, range->min, range->max), s.steps_per_unit);
        return attr_is(node, "round_mode", "HALF_TO_EVEN") ? emit1(b, OP_Round, x)
                                                           : emit_round_away(b, x);
    }

    struct value *scale = emit_from_scalar(b, OP_DivNoNan, codes.highest - codes.lowest,
                                           emit_sub(b, range->max, range->min));

    if (attr_is(node, "mode", "MIN_FIRST")) {
        struct value *first = emit_round_away(b, emit_mul(b, range->min, scale));

        return emit_sub(b, emit_round_away(b, emit_mul(b, x, scale)),
                        emit_with_scalar(b, OP_Sub, first, codes.lowest));
    }
    x = emit_mul(b, emit_sub(b, emit_clamp(b, x, range->min, range->max), range->min), scale);
    return emit_round_away(b, emit_shifted(b, x, codes.lowest));
}

struct value *lower_quantize(struct builder *b, struct node *node)
{
    enum dtype dtype = attr_dtype(node, "T");
    struct bounds range = emit_widened_range(b, node);
    struct value *x = emit_codes(b, node, codes_of_dtype(dtype), &range);

    value_replace(output(node, 1), has_channels(node) ? emit_flatten(b, range.min) : range.min);
    value_replace(output(node, 2), has_channels(node) ? emit_flatten(b, range.max) : range.max);
    return emit_cast(b, emit_within(b, x, codes_of_dtype(dtype)), dtype);
}

static struct value *emit_reals(struct builder *b, const struct node *node, struct value *x)
{
    struct codes codes = codes_of_dtype(dtype_of(input(node, 0)));
    struct bounds range = emit_given_range(b, node);

    if (attr_is(node, "mode", "SCALED")) {
        struct value *step = emit_with_scalar(b, OP_RealDiv, range.max, codes.highest);

        if (codes.lowest < 0)
            step = emit2(b, OP_Maximum, step,
                         emit_with_scalar(b, OP_RealDiv, range.min,
                                          codes.lowest + attr_bool(node, "narrow_range")));
        return emit_mul(b, x, step);
    }

    struct value *step = emit_with_scalar(b, OP_RealDiv, emit_sub(b, range.max, range.min),
                                          codes.highest - codes.lowest);
    struct value *first = range.min;

    if (attr_is(node, "mode", "MIN_FIRST"))
        first = emit3(b, OP_SelectV2, emit_is_zero(b, step), first,
                      emit_mul(b, emit_round_away(b, emit_div(b, first, step)), step));
    return emit_add(b, emit_mul(b, x, step),
                    emit_sub(b, first, emit_scaled(b, step, codes.lowest)));
}

struct value *lower_dequantize(struct builder *b, struct node *node)
{
    return emit_cast(b, emit_reals(b, node, emit_cast(b, input(node, 0), DT_FLOAT)),
                     attr_dtype(node, "dtype"));
}
