/* Rewrites non-maximum suppression into the forms that TF.js gets right. */
#include <float.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/image/suppression.h"
#include "targets/tfjs/lowering.h"

/*
 * TF.js drops a box whose overlap reaches the threshold, and TensorFlow one that passes it. At 0
 * the threshold moves up a hair. At 1 nothing may go, so the boxes lose their area.
 */
static void fix_extreme_threshold(struct builder *b, struct value **in)
{
    float threshold;

    if (!known_float(in[NMS_IOU], &threshold) || (threshold != 0 && threshold != 1))
        return;
    if (threshold == 1)
        in[NMS_BOXES] = emit1(b, OP_ZerosLike, in[NMS_BOXES]);
    in[NMS_IOU] = emit_float(b, FLT_MIN);
}

/* Appends zeros to a vector, up to `size`. Pad would fail on an empty one. */
static struct value *pad_vector(struct builder *b, struct value *x, struct value *size)
{
    struct value *sizes = emit_flatten(b, size);
    struct value *zeros = emit2(b, OP_Fill, sizes, emit_scalar(b, dtype_of(x), 0));

    return emit3(b, OP_Slice, emit_concat(b, VALUES(x, zeros), 0), emit_ints(b, 0), sizes);
}

/* Fills `in` with the inputs of version 5. Returns false if soft mode cannot be made right. */
static bool read_suppression(struct builder *b, const struct node *node, struct value **in)
{
    float sigma;

    for (int i = 0; i < node->input_count; i++)
        in[i] = input(node, i);
    if (node->input_count <= NMS_IOU)
        in[NMS_IOU] = emit_float(b, attr_float(node, "iou_threshold"));
    if (node->input_count <= NMS_LEAST_SCORE)
        in[NMS_LEAST_SCORE] = emit_float(b, -FLT_MAX);
    if (suppresses_hard(node)) {
        fix_extreme_threshold(b, in);
        return true;
    }
    if (!is_uniformly(in[NMS_IOU], 1))
        in[NMS_IOU] = emit_float(b, 1);
    return known_float(in[NMS_SIGMA], &sigma) && sigma > 0 && sigma <= 1;
}

/* Any version => version 3, or 5 for the scores, with the count and the padding done afterwards */
struct value *plain_suppression(struct builder *b, struct node *node)
{
    bool has_scores = node->op == OP_NonMaxSuppressionV5;
    bool pads = has_flag(node, "pad_to_max_output_size");
    struct value *in[NMS_SIGMA + 1];

    if (!read_suppression(b, node, in) ||
        (has_scores && !pads && !output(node, 2)->uses && in[NMS_IOU] == input(node, NMS_IOU)))
        return NULL;

    struct node *plain = emit_node(b, has_scores ? node->op : OP_NonMaxSuppressionV3,
                                   (struct values){in, NMS_SIGMA + has_scores}, NO_ATTRS);

    if (node->output_count > 1)
        value_replace(output(node, node->output_count - 1), emit1(b, OP_Size, output(plain, 0)));
    if (has_scores)
        value_replace(output(node, 1),
                      pads ? pad_vector(b, output(plain, 1), in[NMS_MOST]) : output(plain, 1));
    return pads ? pad_vector(b, output(plain, 0), in[NMS_MOST]) : output(plain, 0);
}

/* Whether a threshold has at most three decimals. A tie with any other is too unlikely. */
static bool is_round(float threshold)
{
    return threshold > 0 && threshold < 1 && (float)(round(threshold * 1000.0) / 1000) == threshold;
}

/* Raises the threshold by one ulp, so that TF.js too keeps boxes that overlap by exactly it. */
static struct value *step_past_ties(struct builder *b, struct node *node)
{
    float threshold;

    if (!known_float(input(node, NMS_IOU), &threshold) || !is_round(threshold))
        return NULL;
    return replace_outputs(
        node,
        emit_with_input(b, node, NMS_IOU, emit_float(b, nextafterf(threshold, 1)))->def->outputs);
}

static const struct rule rules[] = {
    RULE(NonMaxSuppressionV2, step_past_ties),
    RULE(NonMaxSuppressionV3, step_past_ties),
    RULE(NonMaxSuppressionV4, step_past_ties),
    RULE(NonMaxSuppressionV5, step_past_ties),
};

const struct rule_set overlap_tie_rules = RULE_SET(rules);
