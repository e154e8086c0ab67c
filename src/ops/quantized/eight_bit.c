/*
 * TensorFlow 1's 8-bit ops. Each dequantizes its operands, runs its float twin, and quantizes the
 * result to the range that TensorFlow would choose. They also take 32-bit codes, which TensorFlow's
 * do not; the range is then fitted to the result.
 */
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/quantized/quantized.h"

/* The range of a sum is this many times that of its operands. */
enum { ADD_HEADROOM = 1 << 14, BIAS_HEADROOM = 1 << 17 };

/* Means of codes often fall exactly on a boundary, which floats can miss by this much. */
static const double TIE_MARGIN = 1e-3;

enum op float_twin(enum op op)
{
    static const enum op twins[OP_COUNT] = {
        [OP_Requantize] = OP_Identity,      [OP_QuantizeDownAndShrinkRange] = OP_Identity,
        [OP_QuantizedAdd] = OP_AddV2,       [OP_QuantizedMul] = OP_Mul,
        [OP_QuantizedBiasAdd] = OP_BiasAdd, [OP_QuantizedConv2D] = OP_Conv2D,
        [OP_QuantizedMatMul] = OP_MatMul,   [OP_QuantizedMaxPool] = OP_MaxPool,
        [OP_QuantizedAvgPool] = OP_AvgPool, [OP_QuantizedRelu] = OP_Relu,
        [OP_QuantizedRelu6] = OP_Relu6,     [OP_QuantizedReshape] = OP_Reshape,
        [OP_QuantizedConcat] = OP_Concat,   [OP_QuantizedResizeBilinear] = OP_ResizeBilinear,
    };

    return twins[op];
}

int twin_input_count(const struct node *node)
{
    if (node->op == OP_QuantizedConcat)
        return 1 + node->input_count / 3;
    return op_takes(float_twin(node->op), 2) ? 2 : 1;
}

bool find_range_inputs(const struct node *node, int index, int *min, int *max)
{
    int count = twin_input_count(node);

    if (node->op == OP_QuantizedConcat) {
        *min = index + count - 1;
        *max = *min + count - 1;
        return index > 0;
    }
    *min = count + 2 * index;
    *max = *min + 1;
    return *max < node->input_count;
}

static enum dtype result_dtype(const struct shape_call *call)
{
    if (attr_find(call->node, "Toutput"))
        return attr_dtype(call->node, "Toutput");
    if (attr_find(call->node, "out_type"))
        return attr_dtype(call->node, "out_type");

    enum dtype widest = call->in[call->node->op == OP_QuantizedConcat].dtype;

    for (int i = 2; i < twin_input_count(call->node); i++)
        widest = call->in[i].dtype == DT_QINT32 ? DT_QINT32 : widest;
    return widest;
}

static struct node twin_of(const struct node *node)
{
    struct node twin = *node;

    twin.op = float_twin(node->op);
    return twin;
}

static bool is_quantized_or_float(enum dtype dtype)
{
    return dtype_is_quantized(dtype) || dtype == DT_FLOAT;
}

static bool check_ranges_are_scalars(struct shape_call *call, int first)
{
    for (int i = first; i < call->in_count; i++)
        if (call->in[i].dtype != DT_FLOAT || !require_count(call, i, 1))
            return bad_input(call->err, "input %d must be one float32, the end of a range", i);
    return true;
}

static bool run_twin_rule(struct shape_call *call)
{
    struct node twin = twin_of(call->node);
    int count = twin_input_count(call->node), min, max;
    struct type *in = xcalloc((size_t)count, sizeof *in), out;
    bool ok = true;

    for (int i = 0; i < count; i++) {
        in[i] = call->in[i];
        if (!find_range_inputs(call->node, i, &min, &max))
            continue;
        ok = ok && (is_quantized_or_float(in[i].dtype) ||
                    bad_input(call->err, "input %d is not quantized", i));
        in[i] = (struct type){.dtype = DT_FLOAT, .shape = in[i].shape};
    }
    ok = ok && shape_rule_run(&(struct shape_call){&twin, count, 1, in, &out, call->err});
    if (ok)
        call->out[0].shape = out.shape;
    free(in);
    return ok;
}

bool shape_eight_bit(struct shape_call *call)
{
    call->out[1] = call->out[2] = (struct type){.dtype = DT_FLOAT, .shape = SCALAR_SHAPE};
    if (call->node->op == OP_QuantizedConcat && (call->in_count < 4 || call->in_count % 3 != 1))
        return bad_input(call->err, "it needs an axis, and a minimum and maximum for each tensor");
    call->out[0].dtype = result_dtype(call);
    if (!is_quantized_or_float(call->out[0].dtype))
        return bad_input(call->err, "%s cannot give %s", call->node->op_name,
                         dtype_name(call->out[0].dtype));
    return check_ranges_are_scalars(call, twin_input_count(call->node)) && run_twin_rule(call);
}

static struct range range_at(const struct kernel_call *call, int min, int max)
{
    return (struct range){call->in[min]->f32[0], call->in[max]->f32[0]};
}

/* Returns the range of the elements, extended down to 0 if they are all positive. */
static struct range used_range(const struct tensor *reals)
{
    struct range range = {0, reals->count > 0 ? reals->f32[0] : 0};

    for (int64_t i = 0; i < reals->count; i++)
        range = (struct range){MIN(range.min, reals->f32[i]), MAX(range.max, reals->f32[i])};
    return range;
}

/* Here alone TensorFlow keeps the step as a double, which moves 32-bit codes by half a step. */
static struct range measured_range(const struct kernel_call *call, const struct tensor *reals)
{
    struct range given = range_at(call, 1, 2), used = used_range(reals);
    struct codes codes = codes_of_dtype(call->in[0]->dtype);
    struct grid grid = grid_of(call->in[0]->dtype, given);
    double exact_step = (given.max - given.min) / (codes.highest - codes.lowest);
    float shift = (float)((exact_step - grid.step) * (grid.zero - codes.lowest));

    return (struct range){used.min < 0 ? MIN(used.min + shift, 0) : 0, used.max + shift};
}

static struct range range_of_all_operands(const struct kernel_call *call)
{
    struct range all = {0, -INFINITY};

    for (int i = 0, min, max; i < twin_input_count(call->node); i++)
        if (find_range_inputs(call->node, i, &min, &max))
            all = (struct range){MIN(all.min, call->in[min]->f32[0]),
                                 MAX(all.max, call->in[max]->f32[0])};
    return all;
}

static struct range symmetric_range(struct range range, float headroom)
{
    float most = MAX(range.max, -range.min) * headroom;

    return (struct range){-most, most};
}

static struct tensor *dequantize(const struct tensor *codes, struct grid grid, double base)
{
    if (codes->dtype == DT_FLOAT)
        return tensor_retain(codes);

    struct tensor *reals = tensor_new(DT_FLOAT, &codes->shape);

    for (int64_t i = 0; i < codes->count; i++)
        reals->f32[i] = (float)((tensor_get(codes, i) - grid.zero) * grid.step + base);
    return reals;
}

static bool has_wide_operand(const struct kernel_call *call)
{
    return call->in[0]->dtype == DT_QINT32 || call->in[1]->dtype == DT_QINT32;
}

/* QuantizedAdd first rounds the codes 0 and 1 of each operand to steps of the sum. */
static struct tensor *dequantize_operand(const struct kernel_call *call, int index,
                                         struct range range)
{
    const struct tensor *codes = call->in[index];
    struct grid grid = grid_of(codes->dtype, range);

    if (grid.step == 0)
        return dequantize(codes, grid, range.min);
    if (call->node->op != OP_QuantizedAdd || has_wide_operand(call))
        return dequantize(codes, grid, 0);

    double unit =
        grid_of(DT_QINT32, symmetric_range(range_of_all_operands(call), ADD_HEADROOM)).step;
    double first = round(-grid.zero * grid.step / unit),
           second = round((1 - grid.zero) * grid.step / unit);

    return dequantize(codes, (struct grid){(second - first) * unit, 0}, first * unit);
}

static struct tensor *run_twin(const struct kernel_call *call)
{
    struct node twin = twin_of(call->node);
    int count = twin_input_count(call->node), min, max;
    struct tensor **in = xcalloc((size_t)count, sizeof(struct tensor *)), *out = NULL;
    struct kernel_call inner = {.node = &twin,
                                .in_count = count,
                                .out_count = 1,
                                .in = in,
                                .out = &out,
                                .runtime = call->runtime,
                                .err = call->err};

    for (int i = 0; i < count; i++)
        in[i] = find_range_inputs(call->node, i, &min, &max)
                    ? dequantize_operand(call, i, range_at(call, min, max))
                    : tensor_retain(call->in[i]);

    bool ok = kernel_run(&inner);

    tensors_release(in, count);
    free(in);
    return ok ? out : NULL;
}

/* One step of a product is the product of its operands' steps. */
static struct range product_range(const struct kernel_call *call)
{
    struct codes codes = codes_of_dtype(call->out[0]->dtype);
    float step = (float)grid_of(call->in[0]->dtype, range_at(call, 2, 3)).step *
                 (float)grid_of(call->in[1]->dtype, range_at(call, 4, 5)).step;

    return (struct range){step * (float)codes.lowest, step * (float)codes.highest};
}

static struct range result_range(const struct kernel_call *call, const struct tensor *reals)
{
    int count = twin_input_count(call->node);

    if (call->node->op == OP_Requantize)
        return range_at(call, 3, 4);
    if (call->node->op == OP_QuantizeDownAndShrinkRange)
        return measured_range(call, reals);
    if (call->in_count == 6 && has_wide_operand(call))
        return used_range(reals);
    switch (call->node->op) {
    case OP_QuantizedAdd:
        return symmetric_range(range_of_all_operands(call), ADD_HEADROOM);
    case OP_QuantizedBiasAdd:
        return symmetric_range(range_of_all_operands(call), BIAS_HEADROOM);
    case OP_QuantizedConcat:
        return dtype_is_unsigned(call->out[0]->dtype)
                   ? range_of_all_operands(call)
                   : symmetric_range(range_of_all_operands(call), 1);
    default:
        return call->in_count == 6 ? product_range(call) : range_at(call, count, count + 1);
    }
}

/* Narrowing does not put 0 on a step, and averaging drops the fraction of a code. */
static void quantize(enum op op, struct tensor *out, const struct tensor *reals, struct range range)
{
    struct codes codes = codes_of_dtype(out->dtype);
    struct grid grid = grid_of(out->dtype, range);
    double rounding = op == OP_QuantizedAvgPool          ? TIE_MARGIN
                      : op == OP_QuantizedResizeBilinear ? 0.5 + TIE_MARGIN
                                                         : 0.5;

    if (float_twin(op) == OP_Identity && out->dtype == DT_QUINT8 && grid.step != 0)
        grid.zero = -range.min / grid.step;
    for (int64_t i = 0; i < out->count; i++) {
        double code =
            floor((grid.step == 0 ? 0 : reals->f32[i] / grid.step) + grid.zero + rounding);

        tensor_set(out, i,
                   out->dtype == DT_FLOAT ? reals->f32[i]
                                          : MAX(MIN(code, codes.highest), codes.lowest));
    }
}

bool cpu_eight_bit(struct kernel_call *call)
{
    struct tensor *reals = run_twin(call);

    if (!reals)
        return false;

    struct range range = result_range(call, reals);

    quantize(call->node->op, call->out[0], reals, range);
    call->out[1]->f32[0] = range.min;
    call->out[2]->f32[0] = range.max;
    tensor_release(reals);
    return true;
}

bool shape_requantization_range(struct shape_call *call)
{
    call->out[0] = call->out[1] = (struct type){.dtype = DT_FLOAT, .shape = SCALAR_SHAPE};
    return check_ranges_are_scalars(call, 1);
}

bool cpu_requantization_range(struct kernel_call *call)
{
    struct tensor *reals = dequantize_operand(call, 0, range_at(call, 1, 2));
    struct range range = measured_range(call, reals);

    call->out[0]->f32[0] = range.min;
    call->out[1]->f32[0] = range.max;
    tensor_release(reals);
    return true;
}
