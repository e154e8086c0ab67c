#include "formats/tfjs/quantization.h"

#include <math.h>

#include "base/text.h"

static const char *const names[] = {
    [PRECISION_FLOAT16] = "float16", [PRECISION_UINT16] = "uint16", [PRECISION_UINT8] = "uint8"};

const char *precision_name(enum precision kind)
{
    return names[kind];
}

enum precision precision_from_name(const char *name)
{
    for (enum precision kind = PRECISION_FLOAT16; kind <= PRECISION_UINT8; kind++)
        if (streq(name, names[kind]))
            return kind;
    return PRECISION_FULL;
}

size_t quantized_size(enum precision kind, enum dtype dtype)
{
    if (kind == PRECISION_FULL)
        return dtype_size(dtype);
    return kind == PRECISION_UINT8 ? 1 : 2;
}

static uint16_t nearest_level(const struct quant_params *quant, float value)
{
    double top = quant->kind == PRECISION_UINT8 ? UINT8_MAX : UINT16_MAX;
    double level = (value - quant->min) / quant->scale + 0.5;

    return level > 0 ? (uint16_t)MIN(level, top) : 0;
}

void quantize_floats(const struct quant_params *quant, const float *from, size_t count, void *to)
{
    uint8_t *bytes = to;

    if (quant->kind == PRECISION_FULL) {
        memmove(to, from, count * sizeof *from);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t stored = quant->kind == PRECISION_FLOAT16 ? float_to_half(from[i])
                                                           : nearest_level(quant, from[i]);

        if (quant->kind == PRECISION_UINT8)
            bytes[i] = (uint8_t)stored;
        else
            memcpy(bytes + 2 * i, &stored, sizeof stored);
    }
}

/* Math.round, and then the wrapping of a store into an Int32Array. */
static uint32_t round_as_javascript(double value)
{
    return isfinite(value) ? (uint32_t)(int64_t)fmod(floor(value + 0.5), 0x1p32) : 0;
}

void dequantize_elements(const struct quant_params *quant, enum dtype dtype, const void *from,
                         size_t count, void *to)
{
    const uint8_t *bytes = from;

    if (quant->kind == PRECISION_FULL) {
        memmove(to, from, count * dtype_size(dtype));
        return;
    }
    /* Backwards, so that the wider results overwrite only what has been decoded. */
    for (size_t i = count; i-- > 0;) {
        uint16_t stored = bytes[i];

        if (quant->kind != PRECISION_UINT8)
            memcpy(&stored, bytes + 2 * i, sizeof stored);
        if (quant->kind == PRECISION_FLOAT16)
            ((float *)to)[i] = half_to_float(stored);
        else if (dtype == DT_FLOAT)
            ((float *)to)[i] = (float)(stored * quant->scale + quant->min);
        else
            ((uint32_t *)to)[i] = round_as_javascript(stored * quant->scale + quant->min);
    }
}
