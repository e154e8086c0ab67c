/* What TF.js gets wrong of resizes, transforms and non-maximum suppression. */
#include <math.h>

#include "base/mention.h"
#include "ops/core/operands.h"
#include "ops/image/resize.h"
#include "ops/image/suppression.h"
#include "targets/tfjs/predicates.h"

static const char SUPPRESS_OUTSIDE[] =
    "End the model before it with " OPTION("outputs") ", and suppress the boxes in JavaScript.";

static bool axis_differs(const struct node *node, int64_t in, int64_t out)
{
    bool aligns = attr_bool(node, "align_corners");
    double centre = attr_bool(node, "half_pixel_centers") ? 0.5 : 0;
    int corners = aligns && out > 1;

    for (int64_t i = 0; in > 0 && i < out && out <= LARGEST_CHECKED_SIZE; i++) {
        double position = (double)(in - corners) / (double)(out - corners) * ((double)i + centre);

        if (MIN((int64_t)(aligns ? round(position) : position), in - 1) !=
            nearest_source(node, in, out, i))
            return true;
    }
    return false;
}

bool picks_other_pixels(const struct node *resize)
{
    for (int axis = 1; axis <= 2; axis++)
        if (axis_differs(resize, dim_of(input(resize, 0), axis), dim_of(output(resize, 0), axis)))
            return true;
    return false;
}

void tfjs_resize_nearest(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(input(node, 0)) != DT_FLOAT)
        wrong_on(verdict, ON_WASM, "it returns floats for integers", NULL);
    if (picks_other_pixels(node))
        wrong_on(verdict, ON_CPU, "at these sizes it rounds to other pixels than TensorFlow", NULL);
}

void tfjs_crop_and_resize(const struct node *node, struct verdict *verdict)
{
    if (dim_of(input(node, 0), 0) != 1)
        wrong_on(verdict, ON_WEBGL, "it crops box i from image i, whatever box_ind says", NULL);
}

void tfjs_projective_transform(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(input(node, 0)) != DT_FLOAT)
        throws_on(verdict, ON_ALL, "it takes only floats", NULL);
    if (dim_of(input(node, 0), 0) != 1)
        wrong_on(verdict, ON_CPU | ON_WEBGPU, "it mixes up the images of a batch", NULL);
    if (attr_is(node, "fill_mode", "REFLECT"))
        wrong_on(verdict, ON_WASM, "it wraps round where it should reflect at the top or left",
                 NULL);
}

bool known_float(const struct value *value, float *number)
{
    const struct tensor *known = value->type.value;

    if (!known || known->count != 1 || !dtype_is_float(known->dtype))
        return false;
    *number = (float)tensor_get(known, 0);
    return true;
}

bool suppresses_hard(const struct node *node)
{
    float sigma;

    return node->input_count <= NMS_SIGMA ||
           (known_float(input(node, NMS_SIGMA), &sigma) && sigma == 0);
}

static bool may_pad_beyond_boxes(const struct node *node)
{
    int64_t most = element_of(input(node, NMS_MOST), 0);

    return has_flag(node, "pad_to_max_output_size") &&
           (most == UNKNOWN_INT || most > dim_of(input(node, NMS_BOXES), 0));
}

/* TensorFlow's soft mode ignores the threshold, so TF.js agrees only at a threshold of 1. */
static void judge_soft_suppression(const struct node *node, struct verdict *verdict)
{
    float threshold, sigma;

    if (!known_float(input(node, NMS_IOU), &threshold) || threshold != 1)
        wrong_on(verdict, ON_ALL, "in soft mode it drops boxes that TensorFlow keeps",
                 "Make soft_nms_sigma a constant, with " OPTION("set") " if it is an input.");
    if (known_float(input(node, NMS_SIGMA), &sigma) && sigma > 1)
        throws_on(verdict, ON_ALL, "soft_nms_sigma cannot be above 1", SUPPRESS_OUTSIDE);
    risky_on(verdict, ON_ALL, "in soft mode it drops a box that equals a better one exactly", NULL);
}

void tfjs_nms(const struct node *node, struct verdict *verdict)
{
    float threshold;

    if (!suppresses_hard(node))
        judge_soft_suppression(node, verdict);
    else if (known_float(input(node, NMS_IOU), &threshold) && (threshold == 0 || threshold == 1))
        wrong_on(verdict, ON_ALL, "it also drops boxes whose overlap equals the threshold", NULL);
    if (node->op == OP_NonMaxSuppressionV5 && has_flag(node, "pad_to_max_output_size"))
        wrong_on(verdict, ON_ALL, "it does not pad", NULL);
    if (node->op == OP_NonMaxSuppressionV5 && output(node, 2)->uses)
        throws_on(verdict, ON_ALL, "it lacks the output valid_outputs", NULL);
    if (may_pad_beyond_boxes(node))
        wrong_on(verdict, ON_ALL, "it pads to no more than the number of boxes", NULL);
}
