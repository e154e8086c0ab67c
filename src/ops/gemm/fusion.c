#include "ops/gemm/fusion.h"

#include <strings.h>

static const struct fusable {
    const char *name;
    enum op op;
    int operands;
} fusables[] = {
    {"NoOp", OP_NoOp, 0},           {"BiasAdd", OP_BiasAdd, 1},
    {"Add", OP_AddV2, 1},           {"FusedBatchNorm", OP_FusedBatchNorm, 4},
    {"Prelu", OP_Prelu, 1},         {"Relu", OP_Relu, 0},
    {"Relu6", OP_Relu6, 0},         {"Elu", OP_Elu, 0},
    {"LeakyRelu", OP_LeakyRelu, 0}, {"Sigmoid", OP_Sigmoid, 0},
    {"Tanh", OP_Tanh, 0},           {"GeluExact", OP_Erf, 0},
    {"GeluApproximate", OP_Pow, 0},
};

/* Ignores case, since converted models hold these names in either. */
static const struct fusable *find_fusable(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fusables); i++)
        if (strcasecmp(name, fusables[i].name) == 0)
            return &fusables[i];
    return NULL;
}

bool fusion_read(const struct node *node, int input_count, struct fusion *fusion,
                 struct diagnostic *err)
{
    const struct attr *names = attr_find(node, "fused_ops");
    int operand = FIRST_FUSED_OPERAND;

    fusion->count = 0;
    if (!names)
        return true;
    if (names->count > MAX_FUSED_STEPS)
        return unsupported(err, "more than %d ops are fused", MAX_FUSED_STEPS);
    for (int i = 0; i < names->count; i++) {
        const struct fusable *fusable = find_fusable(names->strings[i].bytes);

        if (!fusable || (fusable->op == OP_FusedBatchNorm && !attr_find(node, "epsilon")))
            return unsupported(err, "%s cannot be fused into %s", names->strings[i].bytes,
                               node->op_name);
        if (fusable->op != OP_NoOp)
            fusion->steps[fusion->count++] = (struct fused_step){fusable->op, operand};
        operand += fusable->operands;
    }
    return operand == input_count ||
           bad_input(err, "the fused ops call for %d inputs, not %d", operand, input_count);
}

bool fusion_of_node(const struct node *node, struct fusion *fusion)
{
    return fusion_read(node, node->input_count, fusion, NULL);
}
