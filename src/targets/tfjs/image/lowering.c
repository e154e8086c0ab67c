/* Lowers resizes, crops and the other image ops for TF.js. */
#include "targets/tfjs/lowering.h"
#include "ops/image/resize.h"

/* op(ints) => int(op(float(ints))) */
static struct value *image_in_float(struct builder *b, struct node *node)
{
    if (dtype_of(input(node, 0)) != DT_INT32)
        return NULL;
    return emit_cast(b, emit_with_input(b, node, 0, emit_cast(b, input(node, 0), DT_FLOAT)),
                     DT_INT32);
}

/* resize_nearest(x) => the rows and columns that TensorFlow picks */
static struct value *resize_nearest_by_gathering(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (!picks_other_pixels(node))
        return NULL;
    for (int axis = 1; axis <= 2; axis++) {
        int64_t in = dim_of(input(node, 0), axis), out = dim_of(output(node, 0), axis);

        if (in == UNKNOWN || out == UNKNOWN || out > LARGEST_CHECKED_SIZE)
            return NULL;

        struct tensor *sources = tensor_new(DT_INT32, &SHAPE(out));

        for (int64_t i = 0; i < out; i++)
            sources->i32[i] = (int32_t)nearest_source(node, in, out, i);
        x = emit_gather(b, x, emit_tensor(b, sources), axis);
    }
    return x;
}

/* Emits whether each row of each crop lies in its image, as [boxes, rows, 1, 1]. */
static struct value *rows_inside(struct builder *b, const struct node *node, struct value *last)
{
    struct value *count = emit_element(b, input(node, 3), 0);
    struct value *top = emit_gather(b, input(node, 1), emit_ints(b, 0), 1);
    struct value *bottom = emit_gather(b, input(node, 1), emit_ints(b, 2), 1);
    struct value *step = emit2(b, OP_DivNoNan, emit_mul(b, emit_sub(b, bottom, top), last),
                               emit_cast(b, emit_add_int(b, count, -1), DT_FLOAT));
    struct value *spaced =
        emit_add(b, emit_mul(b, top, last), emit_mul(b, emit_float_count_to(b, count), step));
    struct value *middle = emit_mul(b, emit_scaled(b, emit_add(b, top, bottom), 0.5), last);
    struct value *y = emit_select(b, emit_with_scalar(b, OP_Greater, count, 1), spaced, middle);
    struct value *is_inside = emit2(b, OP_Equal, emit_clamp(b, y, emit_float(b, 0), last), y);

    return emit_expand(b, emit_expand(b, is_inside, 2), 3);
}

/*
 * webgl ignores box_ind, so this stacks the images into one tall image, with a spare row at each
 * end, and moves the boxes with them.
 */
static struct value *crop_from_one_image(struct builder *b, struct node *node)
{
    struct value *images = input(node, 0), *rows = emit_size(b, images, 0, 2);

    if (dim_of(images, 0) == 1)
        return NULL;

    struct value *tall =
        emit_reshape_to(b, images, VALUES(emit_int(b, 1), rows, emit_sizes(b, images, 2, 4)));
    struct value *margins = emit_reshape(b, emit_ints(b, 0, 0, 1, 1, 0, 0, 0, 0), &SHAPE(4, 2));
    struct value *height = emit_dim(b, images, 1);
    struct value *last = emit_cast(b, emit_add_int(b, height, -1), DT_FLOAT);
    struct value *firsts =
        emit_cast(b, emit_add_int(b, emit_mul(b, input(node, 2), height), 1), DT_FLOAT);
    struct value *moved =
        emit_div(b, emit_add(b, emit_mul(b, input(node, 1), last), emit_expand(b, firsts, 1)),
                 emit_cast(b, emit_add_int(b, rows, 1), DT_FLOAT));
    struct value *is_vertical = emit_cast(b, emit_ints(b, 1, 0, 1, 0), DT_BOOL);
    struct value *crops = emit_like(b, node->op, node,
                                    VALUES(emit2(b, OP_Pad, tall, margins),
                                           emit_select(b, is_vertical, moved, input(node, 1)),
                                           emit1(b, OP_ZerosLike, input(node, 2)), input(node, 3)),
                                    NO_ATTRS);

    if (dim_of(input(crops->def, 0), 0) != 1)
        return NULL;
    return emit_select(b, rows_inside(b, node, last), crops,
                       emit_float(b, attr_float(node, "extrapolation_value")));
}

static const struct rule rules[] = {
    RULE(ResizeNearestNeighbor, resize_nearest_by_gathering),
    RULE(ResizeNearestNeighbor, image_in_float),
    RULE(ResizeBicubic, resize_by_taps),
    RULE(ResizeArea, resize_by_taps),
    RULE(ScaleAndTranslate, resize_by_taps),
    RULE(CropAndResize, crop_from_one_image),
    RULE(ImageProjectiveTransformV2, add_fill_value),
    RULE(ImageProjectiveTransformV3, image_in_float),
    RULE(ImageProjectiveTransformV3, transform_by_gathering),
    RULE(RGBToHSV, expand_rgb_to_hsv),
    RULE(HSVToRGB, expand_hsv_to_rgb),
    RULE(AdjustHue, expand_colour_adjustment),
    RULE(AdjustSaturation, expand_colour_adjustment),
    RULE(AdjustContrastv2, expand_contrast),
    RULE(NonMaxSuppression, plain_suppression),
    RULE(NonMaxSuppressionV2, plain_suppression),
    RULE(NonMaxSuppressionV3, plain_suppression),
    RULE(NonMaxSuppressionV4, plain_suppression),
    RULE(NonMaxSuppressionV5, plain_suppression),
    RULE(CombinedNonMaxSuppression, combined_suppression_by_loop),
    RULE(ResizeBilinearGrad, multiply_by_resize_matrices),
    RULE(ResizeBicubicGrad, multiply_by_resize_matrices),
    RULE(ResizeNearestNeighborGrad, multiply_by_resize_matrices),
};

const struct rule_set lower_image_rules = RULE_SET(rules);
