/* Colour spaces and colour adjustments. */
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

enum { HUE, SATURATION, VALUE, COLOURS };

bool shape_colour(struct shape_call *call)
{
    bool is_contrast = call->node->op == OP_AdjustContrastv2;
    int64_t channels = shape_dim(&call->in[0].shape, -1);

    call->out[0].shape = call->in[0].shape;
    if (!is_contrast && !dim_merge(&channels, COLOURS))
        return bad_input(call->err, "an image of the shape %s does not have three channels",
                         shape_label(&call->in[0].shape).text);
    return require_rank_at_least(call, 0, is_contrast ? 3 : 1) &&
           (call->in_count == 1 || require_count(call, 1, 1));
}

static void rgb_to_hsv(float pixel[COLOURS])
{
    float r = pixel[0], g = pixel[1], b = pixel[2];
    float value = fmaxf(r, fmaxf(g, b)), range = value - fminf(r, fminf(g, b));
    float sector = r == value   ? (g - b) / range
                   : g == value ? (b - r) / range + 2
                                : (r - g) / range + 4;

    pixel[HUE] = range > 0 ? sector / 6 + (sector < 0 ? 1.0F : 0) : 0;
    pixel[SATURATION] = value > 0 ? range / value : 0;
    pixel[VALUE] = value;
}

static float clip_unit(float x)
{
    return fminf(fmaxf(x, 0), 1);
}

/* `range` is how far the weakest colour lies below the value. */
static void hue_to_rgb(float pixel[COLOURS], float range)
{
    float sector = pixel[HUE] * 6, weakest = pixel[VALUE] - range;

    pixel[0] = weakest + range * clip_unit(fabsf(sector - 3) - 1);
    pixel[1] = weakest + range * clip_unit(2 - fabsf(sector - 2));
    pixel[2] = weakest + range * clip_unit(2 - fabsf(sector - 4));
}

static void recolour(enum op op, float pixel[COLOURS], float amount)
{
    float weakest = fminf(pixel[0], fminf(pixel[1], pixel[2]));

    if (op != OP_HSVToRGB)
        rgb_to_hsv(pixel);
    if (op == OP_AdjustHue) {
        pixel[HUE] += amount - floorf(pixel[HUE] + amount);
        hue_to_rgb(pixel, pixel[VALUE] - weakest);
    } else if (op == OP_AdjustSaturation) {
        hue_to_rgb(pixel, clip_unit(pixel[SATURATION] * amount) * pixel[VALUE]);
    } else if (op == OP_HSVToRGB) {
        hue_to_rgb(pixel, pixel[SATURATION] * pixel[VALUE]);
    }
}

bool cpu_colour(struct kernel_call *call)
{
    struct tensor *out = call->out[0];

    tensor_copy(out, 0, call->in[0], 0, out->count);
    for (int64_t i = 0; i < out->count; i += COLOURS)
        recolour(call->node->op, out->f32 + i, call->in_count > 1 ? call->in[1]->f32[0] : 0);
    return true;
}

/* Scales each channel's distance from its mean over the image. */
bool cpu_adjust_contrast(struct kernel_call *call)
{
    const struct tensor *x = call->in[0];
    int64_t channels = shape_dim(&x->shape, -1);
    int64_t pixels = shape_dim(&x->shape, -2) * shape_dim(&x->shape, -3), size = pixels * channels;

    for (int64_t plane = 0; plane < x->count / pixels; plane++) {
        int64_t first = plane / channels * size + plane % channels;
        double sum = 0;

        for (int64_t i = first; i < first + size; i += channels)
            sum += x->f32[i];

        float mean = (float)(sum / (double)pixels);

        for (int64_t i = first; i < first + size; i += channels)
            call->out[0]->f32[i] = (x->f32[i] - mean) * call->in[1]->f32[0] + mean;
    }
    return true;
}
