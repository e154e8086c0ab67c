/*
 * Half floats: a node computes in 32 bits and its results are stored in 16. Until the first fault
 * is found, each result is read back and examined before it is rounded.
 */
#include <math.h>

#include "gl/core/kernels.h"
#include "ops/gemm/fusion.h"

static void measure(struct half_loss *loss, const struct tensor *values)
{
    *loss = (struct half_loss){
        .is_known = true, .is_finite = true, .is_uniform = true, .node = loss->node};
    for (int64_t i = 0; i < values->count; i++) {
        float value = values->f32[i], rounded = half_to_float(float_to_half(value));

        if (!isfinite(value))
            loss->is_finite = false;
        else if (isinf(rounded) && fabsf(value) > fabsf(loss->overflowed))
            loss->overflowed = value;
        else if (rounded == 0 && fabsf(value) > fabsf(loss->flushed))
            loss->flushed = value;
        loss->is_uniform = loss->is_uniform && value == values->f32[0];
        loss->has_survivor = loss->has_survivor || rounded != 0;
    }
}

static bool is_watching(const struct gl_call *call)
{
    return !call->failed && call->engine->report.half_fault.kind == HALF_FITS;
}

static void blame(struct gl_call *call, const struct half_loss *loss, float value)
{
    const struct node *node = loss->node ? loss->node : call->node;

    if (is_watching(call))
        call->engine->report.half_fault = (struct gl_half_fault){
            fabsf(value) > 1 ? HALF_OVERFLOWS : HALF_FLUSHES_TO_ZERO,
            arena_strdup(&call->engine->arena, node->name), op_name(node->op), value};
}

static bool vanishes(const struct half_loss *loss)
{
    return loss->flushed != 0 && !loss->has_survivor;
}

/* NULL for an input that is not stored in half floats. */
static struct half_loss *loss_of_input(const struct gl_call *call, int index)
{
    struct resident *resident = resident_of(call, call->in[index]);

    if (!resident || resident->texture.kind != TEXEL_HALF || resident->layout.count == 0)
        return NULL;
    if (!resident->loss.is_known)
        measure(&resident->loss, resident->host);
    return &resident->loss;
}

/*
 * Reports an uploaded value that float16 ruins. A huge bound may become infinite, and tiny learned
 * addends may vanish. One tiny value throughout is an epsilon, and may not.
 */
static void examine_upload(struct gl_call *call, int index, const struct half_loss *loss)
{
    bool is_bound = op_among(call->node->op, OP_Minimum, OP_Maximum, OP_ClipByValue, OP_Less,
                             OP_LessEqual, OP_Greater, OP_GreaterEqual);
    bool is_addend =
        op_among(call->node->op, OP_Add, OP_AddV2, OP_AddN, OP_Sub, OP_BiasAdd, OP_BiasAddV1) ||
        index >= 2;

    if (loss->overflowed != 0 && !is_bound)
        blame(call, loss, loss->overflowed);
    if (vanishes(loss) && (loss->is_uniform || !is_addend))
        blame(call, loss, loss->flushed);
}

/* Blames an input's earlier overflow or underflow, now that the node has made infinity or NaN. */
static void examine_consequence(struct gl_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        if (loss_of_input(call, i) && !loss_of_input(call, i)->is_finite)
            return;
    for (int i = 0; i < call->in_count; i++) {
        const struct half_loss *loss = loss_of_input(call, i);

        if (loss && (loss->overflowed != 0 || loss->flushed != 0))
            blame(call, loss, loss->overflowed != 0 ? loss->overflowed : loss->flushed);
    }
}

/* Whether the node ends in an activation whose tiny results may safely become zero. */
static bool may_saturate(const struct gl_call *call)
{
    struct fusion fusion;

    if (fusion_of_node(call->node, &fusion) && fusion.count > 0)
        return fusion.steps[fusion.count - 1].op == OP_Sigmoid;
    return op_among(call->node->op, OP_Sigmoid, OP_Softplus, OP_Exp, OP_Erfc);
}

static void examine_result(struct gl_call *call, struct tensor *result, struct half_loss *loss)
{
    if (!store_download(result, call->err)) {
        call->failed = true;
        return;
    }
    loss->node = call->node;
    measure(loss, result);
    if (!loss->is_finite)
        examine_consequence(call);
    if (loss->overflowed != 0)
        blame(call, loss, loss->overflowed);
    if (vanishes(loss) && !may_saturate(call))
        blame(call, loss, loss->flushed);
    /* A sum of squares is the usual way from flushed values to a division by zero. */
    if (loss->flushed == 0 && op_among(call->node->op, OP_Sum, OP_Mean, OP_Sqrt) &&
        loss_of_input(call, 0)) {
        loss->flushed = loss->has_survivor ? loss_of_input(call, 0)->flushed : 0;
        loss->node = loss_of_input(call, 0)->node;
    }
}

static struct tensor *round_to_half(struct gl_call *call, struct tensor *x)
{
    const struct layout *layout = &resident_of(call, x)->layout;
    struct shader shader = shader_begin(
        call, DT_FLOAT, &SHAPE(layout->count / layout->row, layout->row), layout->lanes > 1);

    shader.kind = TEXEL_HALF;
    shader_broadcast_input(&shader, "x", gl_reshape(call, x, &shader.shape));
    shader_formula(&shader, "rounded", "to_half(a)", &shader.dtype, 1);
    shader_code(&shader, "result = rounded(x());");
    return shader_run(&shader);
}

void half_finish_call(struct gl_call *call)
{
    for (int i = 0; i < call->in_count && is_watching(call); i++) {
        const struct half_loss *loss = loss_of_input(call, i);

        if (loss && (!loss->node || loss->node->op == OP_Const))
            examine_upload(call, i, loss);
    }
    for (int i = 0; i < call->out_count; i++) {
        struct tensor *result = call->out[i];
        const struct resident *resident = result ? resident_of(call, result) : NULL;

        if (!resident || resident->texture.kind != TEXEL_FLOAT || resident->layout.count == 0)
            continue;
        call->out[i] = round_to_half(call, result);
        if (is_watching(call))
            examine_result(call, result, &resident_of(call, call->out[i])->loss);
    }
}
