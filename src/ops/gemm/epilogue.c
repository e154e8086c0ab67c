#include "ops/gemm/epilogue.h"

#include "ops/core/broadcast.h"
#include "ops/elementwise/float_loops.h"
#include "ops/elementwise/float_math.h"

struct step_job {
    const struct float_loops *loops;
    enum op op;
    float alpha;
    float *result;
    const float *operand;
};

static struct shape operand_shape(const struct shape *shape, bool channels_first)
{
    return channels_first && shape->rank == 1 ? SHAPE(shape->dims[0], 1, 1) : *shape;
}

static bool fits_result(const struct shape *operand, const struct shape *result)
{
    if (result->rank == UNKNOWN)
        return true;
    for (int i = 1; i <= operand->rank; i++) {
        int64_t dim = shape_dim(result, -i);

        if (i > result->rank ||
            (shape_dim(operand, -i) != 1 && !dim_merge(&dim, shape_dim(operand, -i))))
            return false;
    }
    return true;
}

bool check_fused_steps(struct shape_call *call, bool channels_first)
{
    struct fusion fusion;

    if (!fusion_read(call->node, call->in_count, &fusion, call->err))
        return false;
    for (int i = FIRST_FUSED_OPERAND; i < call->in_count; i++) {
        struct shape shape = operand_shape(&call->in[i].shape, channels_first);

        if (!fits_result(&shape, &call->out[0].shape))
            return bad_input(call->err, "input %d has the shape %s, which does not suit %s", i,
                             shape_label(&call->in[i].shape).text,
                             shape_label(&call->out[0].shape).text);
    }
    return true;
}

static bool is_next(const struct fusion *fusion, enum op op)
{
    return fusion->count > 0 && fusion->steps[0].op == op;
}

static void drop_step(struct fusion *fusion)
{
    memmove(fusion->steps, fusion->steps + 1, (size_t)--fusion->count * sizeof *fusion->steps);
}

struct epilogue take_epilogue(const struct kernel_call *call, int64_t channels,
                              struct fusion *fusion)
{
    struct epilogue epilogue = NO_EPILOGUE;

    if (is_next(fusion, OP_BiasAdd) &&
        shape_equal(&call->in[FIRST_FUSED_OPERAND]->shape, &SHAPE(channels))) {
        epilogue.bias = call->in[FIRST_FUSED_OPERAND]->f32;
        drop_step(fusion);
    }
    if (is_next(fusion, OP_Relu) || is_next(fusion, OP_Relu6)) {
        epilogue.lowest = 0;
        epilogue.highest = is_next(fusion, OP_Relu6) ? 6 : INFINITY;
        drop_step(fusion);
    } else if (is_next(fusion, OP_Prelu) &&
               shape_equal(&call->in[fusion->steps[0].operand]->shape, &SHAPE(channels))) {
        epilogue.slopes = call->in[fusion->steps[0].operand]->f32;
        drop_step(fusion);
    }
    return epilogue;
}

static void combine_stretch(void *context, const struct broadcast_stretch *stretch)
{
    const struct step_job *job = context;
    float *result = job->result + stretch->out;

    job->loops->combine(job->op, result, (struct float_operand){result, false},
                        (struct float_operand){job->operand + stretch->in[1], !stretch->step[1]},
                        stretch->count);
}

static void combine_with(const struct kernel_call *call, enum op op, const struct tensor *operand,
                         bool channels_first)
{
    struct tensor *result = call->out[0];
    struct step_job job = {float_loops(call->runtime->fast_simd), op, 0, result->f32, operand->f32};
    struct shape shapes[] = {result->shape, operand_shape(&operand->shape, channels_first)};

    for_each_stretch(call->runtime->pool, &result->shape, shapes, 2, combine_stretch, &job);
}

/* The operands are scale, offset, mean and variance. */
static void normalize(const struct kernel_call *call, struct tensor *const *operands,
                      bool channels_first)
{
    struct tensor *deviation = tensor_new(DT_FLOAT, &operands[3]->shape);

    for (int64_t i = 0; i < deviation->count; i++)
        deviation->f32[i] = sqrtf(operands[3]->f32[i] + attr_float(call->node, "epsilon"));
    combine_with(call, OP_Sub, operands[2], channels_first);
    combine_with(call, OP_RealDiv, deviation, channels_first);
    combine_with(call, OP_Mul, operands[0], channels_first);
    combine_with(call, OP_AddV2, operands[1], channels_first);
    tensor_release(deviation);
}

static float gelu(enum op op, float x)
{
    float cubic = (float)(M_2_SQRTPI * M_SQRT1_2) * (x + GELU_CUBE_WEIGHT * x * x * x);

    return 0.5F * x * (1 + (op == OP_Erf ? float_erf(x * (float)M_SQRT1_2) : float_tanh(cubic)));
}

static void activate_range(void *context, int64_t begin, int64_t end)
{
    const struct step_job *job = context;

    if (job->op != OP_Erf && job->op != OP_Pow) {
        job->loops->map(job->op, job->alpha, job->result + begin, job->result + begin, end - begin);
        return;
    }
    for (int64_t i = begin; i < end; i++)
        job->result[i] = gelu(job->op, job->result[i]);
}

static void activate(const struct kernel_call *call, enum op op)
{
    struct step_job job = {float_loops(call->runtime->fast_simd), op,
                           attr_float(call->node, "leakyrelu_alpha"), call->out[0]->f32, NULL};

    parallel_for(call->runtime->pool, call->out[0]->count, ELEMENTWISE_GRAIN, activate_range, &job);
}

void apply_fused_steps(const struct kernel_call *call, const struct fusion *fusion,
                       bool channels_first)
{
    for (int i = 0; i < fusion->count; i++) {
        enum op op = fusion->steps[i].op;
        struct tensor *const *operands = call->in + fusion->steps[i].operand;

        if (op == OP_BiasAdd || op == OP_AddV2 || op == OP_Prelu)
            combine_with(call, op == OP_Prelu ? op : OP_AddV2, operands[0], channels_first);
        else if (op == OP_FusedBatchNorm)
            normalize(call, operands, channels_first);
        else
            activate(call, op);
    }
}
