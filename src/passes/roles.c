#include "passes/roles.h"

#include <strings.h>

/* `op_words` are sought in the names of ops that the table lacks, and `scopes` in node names. */
static const struct {
    const char *label, *op_words, *scopes;
} roles[ROLE_COUNT] = {
    [ROLE_OTHER] = {"other nodes that the outputs do not need", "", ""},
    [ROLE_GRADIENT] = {"gradient nodes", "backpropfilter", "gradients gradient_tape"},
    [ROLE_OPTIMIZER] =
        {"optimizer nodes", "apply assignadd assignsub",
         "Adam Adagrad Adadelta Momentum RMSProp GradientDescent Ftrl AssignMovingAvg"},
    [ROLE_SAVER] = {"saver nodes", "save restore shardedfile mergev2checkpoints", "save"},
    [ROLE_SUMMARY] = {"summary nodes", "summary", ""},
    [ROLE_LOSS] = {"loss and metric nodes", "crossentropy ctcloss", ""},
    [ROLE_INITIALIZER] = {"initializer nodes", "assign",
                          "Initializer report_uninitialized_variables"},
    [ROLE_DATA] = {"input pipeline nodes",
                   "dataset makeiterator enqueue queueclose queuesize iteratortostring", ""},
};

bool name_mentions(const char *name, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");

        for (const char *at = name; *at; at++)
            if ((*at | 0x20) == (*words | 0x20) && strncasecmp(at, words, length) == 0)
                return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

/* Ignores the number that TensorFlow appends to a scope that is used again, as in "save_1". */
static bool is_in_scope(const char *name, const char *scopes)
{
    for (const char *part = name, *slash; *scopes && (slash = strchr(part, '/'));
         part = slash + 1) {
        char scope[48];
        size_t length = (size_t)(slash - part);

        while (length > 0 && strchr("_0123456789", part[length - 1]))
            length--;
        if (length >= sizeof scope)
            continue;
        memcpy(scope, part, length);
        scope[length] = '\0';
        if (is_one_of(scope, scopes))
            return true;
    }
    return false;
}

enum role role_of(const struct node *node)
{
    for (enum role role = ROLE_GRADIENT; role < ROLE_COUNT; role++)
        if (is_in_scope(node->name, roles[role].scopes))
            return role;
    if (op_among(node->op, OP_AssignAdd, OP_AssignSub, OP_AssignAddVariableOp,
                 OP_AssignSubVariableOp))
        return ROLE_OPTIMIZER;
    if (op_among(node->op, OP_SoftmaxCrossEntropyWithLogits, OP_SparseSoftmaxCrossEntropyWithLogits,
                 OP_L2Loss, OP_InTopK, OP_InTopKV2))
        return ROLE_LOSS;
    if (op_among(node->op, OP_Assign, OP_AssignVariableOp, OP_IsVariableInitialized,
                 OP_VarIsInitializedOp))
        return ROLE_INITIALIZER;
    if (node->op != OP_Unknown)
        return op_has(node->op, GRADIENT_OP) ? ROLE_GRADIENT : ROLE_OTHER;
    if (node->op == OP_Unknown && strstr(node->op_name, "Grad") && !strstr(node->op_name, "Apply"))
        return ROLE_GRADIENT;
    for (enum role role = ROLE_GRADIENT; role < ROLE_COUNT; role++)
        if (name_mentions(node->op_name, roles[role].op_words))
            return role;
    return ROLE_OTHER;
}

const char *role_label(enum role role)
{
    return roles[role].label;
}

bool is_layer(const struct node *node)
{
    if (node->op == OP_Unknown)
        return name_mentions(node->op_name, "conv matmul einsum lstm");
    return op_has(node->op, DEPTHWISE_CONV | TRANSPOSED_CONV) ||
           op_among(node->op, OP_Conv, OP_Conv1D, OP_Conv2D, OP_Conv3D, OP__FusedConv2D,
                    OP_FusedPadConv2D, OP_FusedResizeAndPadConv2D, OP_QuantizedConv2D, OP_MatMul,
                    OP_BatchMatMul, OP_BatchMatMulV2, OP_BatchMatMulV3, OP__FusedMatMul,
                    OP_QuantizedMatMul, OP_SparseMatMul, OP_SparseTensorDenseMatMul, OP_Einsum,
                    OP_BlockLSTM, OP_BlockLSTMV2, OP_LSTMBlockCell, OP_CudnnRNN, OP_CudnnRNNV2,
                    OP_CudnnRNNV3);
}

bool is_example_parser(enum op op)
{
    return op_among(op, OP_ParseExample, OP_ParseExampleV2, OP_ParseSingleExample);
}

bool is_media_decoder(enum op op)
{
    return op_has(op, DECODES) && !is_example_parser(op);
}
