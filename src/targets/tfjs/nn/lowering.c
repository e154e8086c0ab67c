/* Lowers convolutions, pools, normalizations, recurrent cells and losses for TF.js. */
#include "targets/tfjs/lowering.h"
#include "ir/build/window.h"

/* op(ints) => int(op(float(ints))), which is exact up to 2^24 */
static struct value *window_in_float(struct builder *b, struct node *node)
{
    int first = op_has(node->op, TRANSPOSED_CONV) ? 1 : 0;
    struct value *inputs[3];

    if (dtype_of(output(node, 0)) != DT_INT32)
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i < first ? input(node, i) : emit_cast(b, input(node, i), DT_FLOAT);
    return emit_cast(
        b, emit_like(b, node->op, node, (struct values){inputs, node->input_count}, NO_ATTRS),
        DT_INT32);
}

/* conv(x, SAME) => conv(pad(x), VALID) */
static struct value *write_out_padding(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.channels_first || !may_pad_negatively(&window) ||
        window_taps(&window) == UNKNOWN)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, 0);

    return emit_window_op(b, node->op, node, VALUES(x, input(node, 1)), &window);
}

#define WINDOW_RULES(op) RULE(op, empty_to_zeros), RULE(op, channels_to_last)
#define BATCH_NORM_RULES(op) RULE(op, expand_batch_statistics), RULE(op, plain_batch_norm)

static const struct rule rules[] = {
    RULE(Conv1D, conv_1d_as_2d),
    WINDOW_RULES(Conv2D),
    RULE(Conv2D, window_in_float),
    RULE(Conv2D, groups_to_depthwise),
    RULE(Conv2D, separate_stride_from_dilation),
    RULE(Conv2D, write_out_padding),
    RULE(Conv2D, split_groups),
    WINDOW_RULES(DepthwiseConv2d),
    RULE(DepthwiseConv2d, separate_stride_from_dilation),
    RULE(DepthwiseConv2d, write_out_padding),
    WINDOW_RULES(DepthwiseConv2dNative),
    RULE(DepthwiseConv2dNative, separate_stride_from_dilation),
    RULE(DepthwiseConv2dNative, write_out_padding),
    WINDOW_RULES(Conv3D),
    RULE(Conv3D, separate_stride_from_dilation),
    RULE(Conv3D, write_out_padding),
    RULE(Conv3D, split_groups),
    WINDOW_RULES(Conv2DBackpropInput),
    RULE(Conv2DBackpropInput, window_in_float),
    RULE(Conv2DBackpropInput, complete_input_sizes),
    RULE(Conv2DBackpropInput, split_groups),
    RULE(Conv2DBackpropInput, transpose_by_spreading),
    WINDOW_RULES(DepthwiseConv2dNativeBackpropInput),
    RULE(DepthwiseConv2dNativeBackpropInput, complete_input_sizes),
    RULE(DepthwiseConv2dNativeBackpropInput, transpose_by_spreading),
    WINDOW_RULES(Conv3DBackpropInputV2),
    RULE(Conv3DBackpropInputV2, complete_input_sizes),
    RULE(Conv3DBackpropInputV2, split_groups),
    RULE(Conv3DBackpropInputV2, transpose_3d_by_planes),
    RULE(_FusedConv2D, unfuse),
    RULE(FusedDepthwiseConv2dNative, unfuse),
    RULE(FusedPadConv2D, expand_mirrored_conv),
    RULE(FusedResizeAndPadConv2D, expand_mirrored_conv),
    RULE(Dilation2D, empty_to_zeros),
    RULE(Dilation2D, window_in_float),
    RULE(Dilation2D, dilation_by_taps),
    RULE(ExtractImagePatches, patches_by_slicing),
    RULE(ExtractVolumePatches, patches_by_slicing),
    RULE(MaxPoolV2, pool_operands_to_attributes),
    WINDOW_RULES(MaxPool),
    RULE(MaxPool, pool_channels_by_reducing),
    RULE(MaxPool, window_in_float),
    RULE(MaxPool, write_out_pool_padding),
    WINDOW_RULES(AvgPool),
    WINDOW_RULES(MaxPool3D),
    RULE(MaxPool3D, pool_3d_by_planes),
    WINDOW_RULES(AvgPool3D),
    RULE(AvgPool3D, pool_3d_by_planes),
    RULE(MaxPoolWithArgmax, expand_argmax_pool),
    BATCH_NORM_RULES(FusedBatchNorm),
    BATCH_NORM_RULES(FusedBatchNormV2),
    BATCH_NORM_RULES(FusedBatchNormV3),
    RULE(BatchNormWithGlobalNormalization, global_norm_to_batch_norm),
    RULE(LSTMBlockCell, expand_lstm_cell),
    RULE(BlockLSTM, expand_lstm_sequence),
    RULE(BlockLSTMV2, expand_lstm_sequence),
    RULE(GRUBlockCell, expand_gru_cell),
    RULE(CTCGreedyDecoder, decode_by_masking),
    RULE(L2Loss, lower_l2_loss),
    RULE(SoftmaxCrossEntropyWithLogits, lower_cross_entropy),
    RULE(SparseSoftmaxCrossEntropyWithLogits, lower_cross_entropy),
    RULE(Conv, merge_batch_axes),
    RULE(Conv, conv_of_fixed_rank),
    RULE(CudnnRNN, expand_cudnn_rnn),
    RULE(CudnnRNNV2, expand_cudnn_rnn),
    RULE(CudnnRNNV3, expand_cudnn_rnn),
    RULE(CudnnRNNCanonicalToParams, join_cudnn_params),
    RULE(CudnnRNNCanonicalToParamsV2, join_cudnn_params),
    RULE(MaxPoolGrad, route_gradient_to_maxima),
    RULE(MaxPool3DGrad, route_gradient_to_ties),
    RULE(AvgPoolGrad, spread_average_gradient),
    RULE(AvgPool3DGrad, spread_average_gradient),
    RULE(FusedBatchNormGrad, expand_batch_norm_gradient),
    RULE(FusedBatchNormGradV2, expand_batch_norm_gradient),
    RULE(FusedBatchNormGradV3, expand_batch_norm_gradient),
};

const struct rule_set lower_nn_rules = RULE_SET(rules);
