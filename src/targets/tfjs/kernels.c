/* The kernels that TF.js calls for each op, under the names that `tfjs-custom-module` takes. */
#include "targets/tfjs/tfjs.h"

/* Nearly every op may call these, to adjust its operands. */
static const char COMMON_KERNELS[] = "Cast Identity Reshape";

/* The ops that call anything but one kernel of their own name. */
static const char *const kernels_of[OP_COUNT] = {
    [OP_AddV2] = "Add",
    [OP_BatchMatMulV2] = "BatchMatMul",
    [OP_BiasAdd] = "Add",
    [OP_BroadcastTo] = "Tile",
    [OP_ClipByValue] = "ClipByValue Fill",
    [OP_ConcatV2] = "Concat",
    [OP_Conv1D] = "Conv2D",
    [OP_DepthwiseConv2d] = "DepthwiseConv2dNative",
    [OP_Div] = "FloorDiv RealDiv",
    [OP_DivNoNan] = "Equal RealDiv Select Tile ZerosLike",
    [OP_EuclideanNorm] = "Abs Pow Sqrt Square Sum",
    [OP_FakeQuantWithMinMaxVars] = "",
    [OP_FloorMod] = "Mod",
    [OP_FusedBatchNormV2] = "FusedBatchNorm",
    [OP_FusedBatchNormV3] = "FusedBatchNorm",
    [OP_FusedDepthwiseConv2dNative] = "FusedDepthwiseConv2D",
    [OP_Gather] = "GatherV2",
    [OP_IRFFT] = "Complex Concat IFFT Imag Multiply Real Reverse Slice",
    [OP_ImageProjectiveTransformV3] = "Transform",
    [OP_ListDiff] = "",
    [OP_LogSoftmax] = "Exp Log Max Sub Sum",
    [OP_LowerBound] = "SearchSorted",
    [OP_MatMul] = "BatchMatMul",
    [OP_MatrixBandPart] =
        "GreaterEqual Less LessEqual LogicalAnd Minimum Neg Pack Range Select Sub Tile Unpack",
    [OP_Mul] = "Multiply",
    [OP_Ones] = "",
    [OP_Pad] = "PadV2",
    [OP_PlaceholderWithDefault] = "",
    [OP_RFFT] = "Complex Concat FFT Imag Real Slice SplitV ZerosLike",
    [OP_ReverseV2] = "Reverse",
    [OP_Select] = "Select Tile",
    [OP_SelectV2] = "Select Tile",
    [OP_Split] = "SplitV",
    [OP_TopKV2] = "TopK",
    [OP_UniqueV2] = "Unique",
    [OP_UpperBound] = "SearchSorted",
    [OP_Where] = "",
    [OP_Zeros] = "",
    [OP__FusedConv2D] = "FusedConv2D",
};

static const char *kernels_for(const struct node *node)
{
    enum op op = node->op;

    if (kernels_of[op])
        return kernels_of[op];
    if (op_has(op, LIST_OP | ARRAY_OP | TABLE_OP))
        return "Concat Pack Slice Unpack";
    if (op == OP_Transpose && dtype_of(output(node, 0)) == DT_COMPLEX64)
        return "Complex Imag Real Transpose";
    if (op == OP_Const || op == OP_Unknown || op == OP_NoOp || op == OP_Squeeze ||
        op_has(op, CONTROL | FORWARDS | DEBUGS | MEASURES | SUPPRESSES_BOXES) ||
        (op_has(op, RANDOM_OP) && op != OP_Multinomial))
        return "";
    return node->op_name;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_kernels(struct module *module, const char *names, struct strmap *seen,
                        name_vec *kernels)
{
    for (size_t length; (length = strcspn(names, " ")) > 0;
         names += length + (names[length] == ' ')) {
        char *name = xstrndup(names, length);
        const char *kept = module_intern(module, name);

        if (!strmap_put(seen, kept, module))
            vec_push(kernels, kept);
        free(name);
    }
}

void tfjs_list_kernels(struct module *module, name_vec *kernels)
{
    struct strmap seen = {0};
    const char *done[OP_COUNT] = {0};

    add_kernels(module, COMMON_KERNELS, &seen, kernels);
    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            const char *names = kernels_for(node);

            if (names != done[node->op])
                add_kernels(module, names, &seen, kernels);
            done[node->op] = names;
        }
    }
    qsort(kernels->items, (size_t)kernels->count, sizeof *kernels->items, by_name);
    strmap_free(&seen);
}
