/* Decomposes conversions between RGB and HSV, and adjustments of hue, saturation and contrast. */
#include "passes/decompose/decompose.h"

/* Colours as tensors whose last axis has size 1. */
struct hsv {
    struct value *hue, *value;
    struct value *range; /* how far the weakest colour lies below the value */
};

static struct value *emit_colours(struct builder *b, float red, float green, float blue)
{
    return emit_tensor(b, tensor_from(DT_FLOAT, &SHAPE(3), (float[]){red, green, blue}));
}

static struct value *clip_unit(struct builder *b, struct value *x)
{
    return emit3(b, OP_ClipByValue, x, emit_float(b, 0), emit_float(b, 1));
}

static struct value *fraction(struct builder *b, struct value *x)
{
    return emit_sub(b, x, emit1(b, OP_Floor, x));
}

/* The hue is a sixth of a turn for each step round the hexagon of colours. */
static struct hsv emit_hsv(struct builder *b, struct value *x)
{
    const struct node *rgb = emit_split(b, x, -1, 3);
    struct hsv hsv = {.value = emit_reduce(b, OP_Max, x, emit_ints(b, -1), true)};
    struct value *steps = NULL;

    hsv.range = emit_sub(b, hsv.value, emit_reduce(b, OP_Min, x, emit_ints(b, -1), true));
    for (int i = 2; i >= 0; i--) {
        struct value *lean = emit_sub(b, output(rgb, (i + 1) % 3), output(rgb, (i + 2) % 3));
        struct value *own = emit_add_int(b, emit2(b, OP_DivNoNan, lean, hsv.range), 2 * i);

        steps =
            steps ? emit_select(b, emit2(b, OP_Equal, output(rgb, i), hsv.value), own, steps) : own;
    }
    hsv.hue = fraction(b, emit_with_scalar(b, OP_RealDiv, steps, 6));
    return hsv;
}

static struct value *emit_saturation(struct builder *b, struct hsv hsv)
{
    return emit2(b, OP_DivNoNan, hsv.range, emit_at_least(b, hsv.value, 0));
}

static struct value *emit_rgb(struct builder *b, struct hsv hsv)
{
    struct value *distances =
        emit1(b, OP_Abs, emit_sub(b, emit_scaled(b, hsv.hue, 6), emit_colours(b, 3, 2, 4)));
    struct value *shares =
        clip_unit(b, emit_add(b, emit_mul(b, distances, emit_colours(b, 1, -1, -1)),
                              emit_colours(b, -1, 2, 2)));

    return emit_add(b, emit_sub(b, hsv.value, hsv.range), emit_mul(b, hsv.range, shares));
}

struct value *expand_rgb_to_hsv(struct builder *b, struct node *node)
{
    struct hsv hsv = emit_hsv(b, input(node, 0));

    return emit_concat(b, VALUES(hsv.hue, emit_saturation(b, hsv), hsv.value), -1);
}

struct value *expand_hsv_to_rgb(struct builder *b, struct node *node)
{
    const struct node *parts = emit_split(b, input(node, 0), -1, 3);

    return emit_rgb(b, (struct hsv){output(parts, 0), output(parts, 2),
                                    emit_mul(b, output(parts, 1), output(parts, 2))});
}

struct value *expand_colour_adjustment(struct builder *b, struct node *node)
{
    struct hsv hsv = emit_hsv(b, input(node, 0));

    if (node->op == OP_AdjustHue)
        hsv.hue = fraction(b, emit_add(b, hsv.hue, input(node, 1)));
    else
        hsv.range = emit_mul(b, clip_unit(b, emit_mul(b, emit_saturation(b, hsv), input(node, 1))),
                             hsv.value);
    return emit_rgb(b, hsv);
}

/* adjust_contrast(x, k) => (x - mean) * k + mean */
struct value *expand_contrast(struct builder *b, struct node *node)
{
    struct value *mean = emit_reduce(b, OP_Mean, input(node, 0), emit_ints(b, -3, -2), true);

    return emit_add(b, emit_mul(b, emit_sub(b, input(node, 0), mean), input(node, 1)), mean);
}
