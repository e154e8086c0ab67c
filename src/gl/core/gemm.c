#include "gl/core/gemm.h"

#include <stdio.h>

#include "ops/gemm/fusion.h"

/* A multiple of four. Summing each chunk apart also keeps a long sum's rounding error small. */
enum { CHUNK = 2048 };

int64_t dot_chunks(int64_t depth)
{
    return (depth + CHUNK - 1) / CHUNK;
}

int64_t dot_cost(int64_t depth)
{
    return MIN(depth, CHUNK) + PACKED_LANES;
}

void write_dot(struct shader *shader, const struct dot *dot, const char *chunk)
{
    int in_fours = dot->four && shader->lanes > 1 ? dot->depth / PACKED_LANES * PACKED_LANES : 0;

    text_addf(&shader->globals, "#define WEIGHTS(k) %s\n", dot->weights);
    shader_code(shader, "V sum = V(0);\nint k = %s * %d, end = k + %d;\n",
                dot_chunks(dot->depth) > 1 ? chunk : "0", CHUNK, CHUNK);
    if (in_fours > 0)
        shader_code(shader,
                    "for (; k < min(end, %d); k += 4) {\n"
                    "    V four = %s;\n"
                    "    sum += four.x * WEIGHTS(k) + four.y * WEIGHTS(k + 1) +\n"
                    "           four.z * WEIGHTS(k + 2) + four.w * WEIGHTS(k + 3);\n"
                    "}\n",
                    in_fours, dot->four);
    if (in_fours < dot->depth)
        shader_code(shader, "for (; k < min(end, %d); k++) sum += %s * WEIGHTS(k);\n", dot->depth,
                    dot->one);
    shader_code(shader, "result += sum;\n");
}

struct tensor *permuted_weights(struct gl_call *call, const struct shape *shape, const int *order)
{
    if (call->packed && *call->packed)
        return *call->packed;

    struct tensor *weights = gl_permute(call, gl_reshape(call, call->in[1], shape), order);

    if (call->packed && !call->failed)
        *call->packed = tensor_retain(weights);
    return weights;
}

bool can_fuse(const struct gl_call *call, bool channels_first)
{
    if (!attr_find(call->node, "fused_ops"))
        return true;
    for (int i = FIRST_FUSED_OPERAND; channels_first && i < call->in_count; i++)
        if (call->in[i]->shape.rank > 1)
            return false;
    return call->in_count < MAX_SAMPLERS;
}

static const char *fused_formula(enum op op)
{
    switch (op) {
    case OP_BiasAdd:
        return "a + b";
    case OP_FusedBatchNorm:
        return "(a - d) * inverse_root(e + epsilon) * b + c";
    case OP_Erf:
        return "0.5 * a * erfc(-0.70710678 * a)";
    case OP_Pow:
        return "a / (1.0 + exponential(-1.59576912 * (a + 0.044715 * a * a * a)))";
    default:
        return gl_formula(op, DT_FLOAT);
    }
}

/* The step takes the node's inputs from its own first up to `end`. */
static void write_step(struct shader *shader, int index, const struct fused_step *step, int end)
{
    static const enum dtype floats[] = {DT_FLOAT, DT_FLOAT, DT_FLOAT, DT_FLOAT, DT_FLOAT};
    char name[32];

    snprintf(name, sizeof name, "fused%d", index);
    shader_formula(shader, name, fused_formula(step->op), floats, 1 + end - step->operand);
    shader_code(shader, "result = %s(result", name);
    for (int i = step->operand; i < end; i++) {
        snprintf(name, sizeof name, "operand%d", i);
        shader_broadcast_input(shader, name, shader->call->in[i]);
        shader_code(shader, ", %s()", name);
    }
    shader_code(shader, ");\n");
}

void write_fusion(struct shader *shader)
{
    const struct gl_call *call = shader->call;
    struct fusion fusion;

    if (!fusion_of_node(call->node, &fusion) || fusion.count == 0)
        return;
    shader_float(shader, "alpha", attr_float(call->node, "leakyrelu_alpha"));
    if (attr_find(call->node, "epsilon"))
        shader_float(shader, "epsilon", attr_float(call->node, "epsilon"));
    for (int i = 0; i < fusion.count; i++)
        write_step(shader, i, &fusion.steps[i],
                   i + 1 < fusion.count ? fusion.steps[i + 1].operand : call->in_count);
}
