/* QuantizeV2, Dequantize, and the ops that imitate quantization in floats. */
#include <float.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/quantized/quantized.h"

static struct codes codes_of_bits(int64_t bits, bool is_signed)
{
    double count = ldexp(1, (int)bits), lowest = is_signed ? -count / 2 : 0;

    return (struct codes){lowest, lowest + count - 1};
}

struct codes codes_of_dtype(enum dtype dtype)
{
    return codes_of_bits(8 * (int64_t)dtype_size(dtype), !dtype_is_unsigned(dtype));
}

struct codes codes_of_fake_quant(const struct node *node)
{
    struct codes codes = codes_of_bits(attr_int(node, "num_bits"), false);

    codes.lowest += attr_bool(node, "narrow_range");
    return codes;
}

struct codes codes_of_round_trip(const struct node *node, int64_t bits)
{
    struct codes codes = codes_of_bits(bits, attr_bool(node, "signed_input"));

    codes.lowest += codes.lowest < 0 && attr_bool(node, "narrow_range");
    return codes;
}

struct grid grid_of(enum dtype dtype, struct range range)
{
    struct codes codes = codes_of_dtype(dtype);
    float step = (float)((range.max - range.min) / (codes.highest - codes.lowest));

    return (struct grid){step, codes.lowest - (step == 0 ? 0 : roundf(range.min / step))};
}

/* Element i belongs to the range `i / inner % count`. */
struct range_axis {
    int64_t count, inner;
};

static int64_t channel_of(struct range_axis channels, int64_t index)
{
    return channels.count == 1 ? 0 : index / channels.inner % channels.count;
}

/* UNKNOWN if one range serves the whole tensor. */
static int64_t channel_axis(const struct node *node, int rank)
{
    if (node->op == OP_FakeQuantWithMinMaxVarsPerChannel)
        return MAX(rank - 1, 0);
    return attr_find(node, "axis") ? attr_int(node, "axis") : UNKNOWN;
}

static struct range_axis channels_of(const struct kernel_call *call)
{
    const struct shape *shape = &call->in[0]->shape;
    int axis = (int)channel_axis(call->node, shape->rank);

    if (axis == UNKNOWN)
        return (struct range_axis){1, 1};
    return (struct range_axis){shape->dims[axis], shape_product(shape, axis + 1, shape->rank)};
}

static struct range given_range(const struct kernel_call *call, int64_t channel)
{
    if (call->in_count == 1)
        return (struct range){attr_float(call->node, "min"), attr_float(call->node, "max")};
    return (struct range){(float)tensor_get(call->in[1], channel),
                          (float)tensor_get(call->in[2], channel)};
}

/* Shapes output 0, and any further ones as ranges. */
static bool shape_with_ranges(struct shape_call *call, bool reads_ranges)
{
    const struct shape *shape = &call->in[0].shape;
    int64_t axis = channel_axis(call->node, shape->rank);

    if (axis < UNKNOWN || axis >= (shape->rank == UNKNOWN ? MAX_RANK : shape->rank))
        return bad_input(call->err, "%s has no axis for the ranges to lie along",
                         shape_label(shape).text);

    int64_t count = axis == UNKNOWN ? 1 : shape_dim(shape, (int)axis);

    for (int i = 1; reads_ranges && i <= 2; i++)
        if (count != UNKNOWN && !require_count(call, i, count))
            return false;
    for (int i = 1; i < call->out_count; i++)
        call->out[i].shape = axis == UNKNOWN ? SCALAR_SHAPE : SHAPE(count);
    return shape_same(call);
}

bool shape_fake_quant(struct shape_call *call)
{
    int64_t bits = attr_int(call->node, "num_bits");

    if (bits < 2 || bits > 16)
        return bad_input(call->err, "num_bits must lie in [2, 16]");
    if (call->in_count == 1 && !(attr_float(call->node, "min") < attr_float(call->node, "max")))
        return bad_input(call->err, "min must be below max");
    return shape_with_ranges(call, call->in_count > 1);
}

/* A range shifted so that 0 is one of its steps. All is float32, in TensorFlow's order. */
struct nudged {
    float min, max, step, steps_per_unit, zero;
};

static struct nudged nudge(struct range range, struct codes codes)
{
    float lowest = (float)codes.lowest, highest = (float)codes.highest;
    float step = (range.max - range.min) / (highest - lowest),
          per_unit = (highest - lowest) / (range.max - range.min);
    float zero = roundf(fminf(fmaxf(lowest - range.min / step, lowest), highest));

    return (struct nudged){(lowest - zero) * step, (highest - zero) * step, step, per_unit,
                           zero - lowest};
}

static float clamp(float x, float low, float high)
{
    x = x > high ? high : x;
    return x < low ? low : x;
}

bool cpu_fake_quant(struct kernel_call *call)
{
    struct range_axis channels = channels_of(call);
    bool divides = call->node->op == OP_FakeQuantWithMinMaxVars;
    const float *in = call->in[0]->f32;

    for (int64_t channel = 0; channel < channels.count; channel++) {
        struct range range = given_range(call, channel);
        struct nudged n = nudge(range, codes_of_fake_quant(call->node));

        for (int64_t i = channel; i < call->out[0]->count; i += channels.count) {
            float shifted = clamp(in[i], n.min, n.max) - n.min;
            float steps = divides ? shifted / n.step : shifted * n.steps_per_unit;

            call->out[0]->f32[i] =
                range.min == 0 && range.max == 0 ? 0 : floorf(steps - n.zero + 0.5F) * n.step;
        }
    }
    return true;
}

/* A range stretched on one side, so that 0 keeps the code 0. */
struct stretched {
    struct range range;
    float step, steps_per_unit;
};

static struct stretched scale_to_fit(struct range range, struct codes codes)
{
    float lowest = (float)codes.lowest, highest = (float)codes.highest;
    float from_min = lowest * range.min > 0 ? lowest / range.min : FLT_MAX;
    float from_max = highest * range.max > 0 ? highest / range.max : FLT_MAX;
    float step = from_min < from_max ? range.min / lowest : range.max / highest;

    return (struct stretched){{lowest * step, highest * step}, step, MIN(from_min, from_max)};
}

bool shape_round_trip(struct shape_call *call)
{
    int64_t bits = 8;

    if (call->in_count == 3)
        bits = attr_int(call->node, "num_bits");
    else if (!type_int(&call->in[3], &bits) && !require_count(call, 3, 1))
        return false;
    if (bits < 1 || bits > 62)
        return bad_input(call->err, "num_bits must lie in [1, 62]");
    return shape_with_ranges(call, attr_bool(call->node, "range_given"));
}

static struct stretched *scale_channels(const struct kernel_call *call, struct range_axis channels)
{
    const struct tensor *in = call->in[0];
    struct stretched *scalings = xcalloc((size_t)channels.count, sizeof *scalings);
    bool is_given = attr_bool(call->node, "range_given");
    struct codes codes =
        codes_of_round_trip(call->node, call->in_count == 3 ? attr_int(call->node, "num_bits")
                                                            : tensor_get_int(call->in[3], 0));

    for (int64_t i = 0; i < channels.count; i++)
        scalings[i].range = is_given ? given_range(call, i) : (struct range){INFINITY, -INFINITY};
    for (int64_t i = 0; !is_given && i < in->count; i++) {
        struct range *range = &scalings[channel_of(channels, i)].range;

        *range = (struct range){MIN(range->min, in->f32[i]), MAX(range->max, in->f32[i])};
    }
    for (int64_t i = 0; i < channels.count; i++)
        scalings[i] = scale_to_fit(scalings[i].range, codes);
    return scalings;
}

bool cpu_round_trip(struct kernel_call *call)
{
    struct range_axis channels = channels_of(call);
    struct stretched *scalings = scale_channels(call, channels);
    bool clamps = attr_bool(call->node, "range_given");
    bool rounds_up = call->in_count == 3 && attr_is(call->node, "round_mode", "HALF_UP");

    for (int64_t i = 0; i < call->out[0]->count; i++) {
        struct stretched s = scalings[channel_of(channels, i)];
        float x = call->in[0]->f32[i];
        float steps = (clamps ? clamp(x, s.range.min, s.range.max) : x) * s.steps_per_unit;

        call->out[0]->f32[i] = (rounds_up ? floorf(steps + 0.5F) : rintf(steps)) * s.step;
    }
    free(scalings);
    return true;
}

enum quantize_mode { MODE_INVALID = UNKNOWN, MIN_COMBINED, MIN_FIRST, SCALED };

static enum quantize_mode mode_of(const struct node *node)
{
    static const char *const names[] = {"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL};

    return attr_choice(node, "mode", names);
}

static bool check_mode(struct shape_call *call)
{
    return mode_of(call->node) != MODE_INVALID ||
           bad_input(call->err, "mode must be MIN_COMBINED, MIN_FIRST or SCALED");
}

bool shape_quantize(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "T");
    call->out[1].dtype = call->out[2].dtype = DT_FLOAT;
    if (!dtype_is_quantized(call->out[0].dtype))
        return bad_input(call->err, "QuantizeV2 cannot give %s", dtype_name(call->out[0].dtype));
    return check_mode(call) && shape_with_ranges(call, true);
}

/* code = round(clamp(x - shift) * scale - bias) + offset, within the dtype's codes */
struct code_mapping {
    struct range range;
    float shift, scale, bias;
    double offset;
};

static struct code_mapping choose_quantizer(const struct node *node, struct range range,
                                            struct codes codes)
{
    float least =
        MAX(1, MAX(fabsf(range.min), fabsf(range.max))) * attr_float(node, "ensure_minimum_range");

    range.min = MIN(range.min, 0);
    range.max = MAX(MAX(range.max, range.min + least), 0);
    if (mode_of(node) == SCALED) {
        codes.lowest += attr_bool(node, "narrow_range");

        struct stretched s = scale_to_fit(range, codes);

        return (struct code_mapping){.range = s.range, .scale = s.steps_per_unit};
    }

    float scale = range.max == range.min
                      ? 0
                      : (float)((codes.highest - codes.lowest) / (range.max - range.min));

    if (mode_of(node) == MIN_FIRST)
        return (struct code_mapping){
            .range = range, .scale = scale, .offset = codes.lowest - roundf(range.min * scale)};
    return (struct code_mapping){
        .range = range, .shift = range.min, .scale = scale, .bias = (float)-codes.lowest};
}

bool cpu_quantize(struct kernel_call *call)
{
    struct range_axis channels = channels_of(call);
    struct codes codes = codes_of_dtype(call->out[0]->dtype);
    struct code_mapping *quantizers = xcalloc((size_t)channels.count, sizeof *quantizers);
    bool clamps = mode_of(call->node) != MIN_FIRST;
    bool rounds_to_even = attr_is(call->node, "round_mode", "HALF_TO_EVEN");

    for (int64_t i = 0; i < channels.count; i++) {
        quantizers[i] = choose_quantizer(call->node, given_range(call, i), codes);
        call->out[1]->f32[i] = quantizers[i].range.min;
        call->out[2]->f32[i] = quantizers[i].range.max;
    }
    for (int64_t i = 0; i < call->out[0]->count; i++) {
        const struct code_mapping *e = &quantizers[channel_of(channels, i)];
        float x = call->in[0]->f32[i];
        float steps =
            ((clamps ? clamp(x, e->range.min, e->range.max) : x) - e->shift) * e->scale - e->bias;
        double code = (rounds_to_even ? rintf(steps) : roundf(steps)) + e->offset;

        tensor_set(call->out[0], i, MAX(MIN(code, codes.highest), codes.lowest));
    }
    free(quantizers);
    return true;
}

bool shape_dequantize(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "dtype");
    if (!dtype_is_float(call->out[0].dtype))
        return bad_input(call->err, "Dequantize cannot give %s", dtype_name(call->out[0].dtype));
    return check_mode(call) && shape_with_ranges(call, true);
}

/* real = (code - zero) * step + base */
struct dequantizer {
    struct grid grid;
    double base;
};

static struct dequantizer choose_dequantizer(const struct node *node, enum dtype dtype,
                                             struct range range)
{
    struct codes codes = codes_of_dtype(dtype);
    struct grid grid = grid_of(dtype, range);

    if (mode_of(node) == SCALED) {
        double from_min = codes.lowest < 0
                              ? range.min / (codes.lowest + attr_bool(node, "narrow_range"))
                              : -INFINITY;

        return (struct dequantizer){{MAX(from_min, range.max / codes.highest), 0}, 0};
    }
    if (mode_of(node) == MIN_FIRST && grid.step != 0)
        return (struct dequantizer){grid, 0};
    return (struct dequantizer){{grid.step, codes.lowest}, range.min};
}

bool cpu_dequantize(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct range_axis channels = channels_of(call);
    struct dequantizer *dequantizers = xcalloc((size_t)channels.count, sizeof *dequantizers);

    for (int64_t i = 0; i < channels.count; i++)
        dequantizers[i] = choose_dequantizer(call->node, in->dtype, given_range(call, i));
    for (int64_t i = 0; i < in->count; i++) {
        const struct dequantizer *d = &dequantizers[channel_of(channels, i)];
        double code = in->dtype == DT_QUINT8 ? in->u8[i] : tensor_get(in, i);

        call->out[0]->f32[i] = (float)((code - d->grid.zero) * d->grid.step + d->base);
    }
    free(dequantizers);
    return true;
}
