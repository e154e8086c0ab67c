/* Float constants that are read from fewer bits when they are wanted, and are written in as few. */
#include <math.h>

#include "readers/import/import.h"

struct scaled_source {
    struct constant *stored;
    double zero, scale;
};

static struct tensor *load_scaled(const struct constant *self, struct diagnostic *err)
{
    const struct scaled_source *source = self->state;
    struct tensor *stored = constant_load(source->stored, err);
    struct tensor *floats = stored ? tensor_new(DT_FLOAT, &self->shape) : NULL;

    if (floats)
        tensor_convert(floats, stored);
    for (int64_t i = 0; floats && i < floats->count; i++)
        floats->f32[i] = (float)((floats->f32[i] - source->zero) * source->scale);
    tensor_release(stored);
    return floats;
}

static void destroy_scaled(void *state)
{
    constant_release(((struct scaled_source *)state)->stored);
    free(state);
}

static struct quant_params precision_of(enum dtype dtype, double zero, double scale)
{
    double lowest = dtype == DT_INT8 ? INT8_MIN : dtype == DT_INT16 ? INT16_MIN : 0;

    if (dtype == DT_HALF)
        return (struct quant_params){.kind = PRECISION_FLOAT16};
    if (!dtype_is_small_integer(dtype) || !(scale > 0) || !isfinite(scale))
        return (struct quant_params){.kind = PRECISION_FULL};
    return (struct quant_params){dtype_size(dtype) == 1 ? PRECISION_UINT8 : PRECISION_UINT16,
                                 (lowest - zero) * scale, scale};
}

static struct value *emit_scaled_constant(struct builder *b, struct constant *stored, double zero,
                                          double scale)
{
    static const struct constant_source kind = {NULL, load_scaled, destroy_scaled};
    struct scaled_source *source = xmalloc(sizeof *source);
    struct constant *constant = constant_new(DT_FLOAT, &stored->shape, &kind, source);

    *source = (struct scaled_source){constant_retain(stored), zero, scale};
    constant->stored_as = precision_of(stored->dtype, zero, scale);
    return emit_constant(b, constant);
}

struct value *emit_widened(struct builder *b, struct constant *halves)
{
    return emit_scaled_constant(b, halves, 0, 1);
}

static double largest_of(const struct tensor *tensor)
{
    double largest = 0;

    for (int64_t i = 0; i < tensor->count; i++)
        largest = MAX(largest, tensor_get(tensor, i));
    return largest;
}

struct value *emit_dequantized(struct builder *b, struct value *x, struct value *scale,
                               struct value *zero)
{
    struct tensor *scales = constant_of(x) ? load_constant(scale) : NULL;
    double largest = scales ? largest_of(scales) : 0, offset = 0;
    bool is_one_scale = scales && scales->count == 1;

    tensor_release(scales);
    scale = emit_cast(b, scale, DT_FLOAT);
    /* What is stored is scaled by the largest, so that its values stay those of a weight. */
    if (largest > 0 && (!zero || is_uniform(zero, &offset))) {
        x = emit_scaled_constant(b, constant_of(x), offset, largest);
        return is_one_scale ? x : emit_mul(b, x, emit_with_scalar(b, OP_RealDiv, scale, largest));
    }
    x = emit_cast(b, x, DT_FLOAT);
    return emit_mul(b, zero ? emit_sub(b, x, emit_cast(b, zero, DT_FLOAT)) : x, scale);
}

struct value *detach_scales(struct builder *b, struct value **weights, int axis)
{
    const struct node *product = made_by(*weights, OP_Mul);
    const struct constant *stored = product ? constant_of(input(product, 0)) : NULL;
    int rank = rank_of(*weights);

    if (!stored || stored->stored_as.kind == PRECISION_FULL ||
        !shape_equal(&stored->shape, shape_of(*weights)))
        return NULL;

    struct value *scales = input(product, 1);
    int64_t count = shape_elements(shape_of(scales));

    if (count != dim_of(*weights, axis) || dim_of(scales, axis - rank) != count)
        return NULL;
    *weights = input(product, 0);
    return emit_flatten(b, scales);
}
