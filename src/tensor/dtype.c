#include "tensor/dtype.h"

#include <math.h>

#include "base/text.h"

enum { REFERENCE_OFFSET = 100 };
enum trait { FLOAT = 1, INTEGER = 2, QUANTIZED = 4, COMPLEX = 8, HANDLE = 16, UNSIGNED = 32 };

#define DTYPE(id, name, size, traits) [id] = {#id, name, size, traits}

static const struct {
    const char *enum_name, *name;
    size_t size;
    unsigned traits;
} dtypes[DTYPE_COUNT] = {
    [DT_UNKNOWN] = {"DT_INVALID", "unknown", 0, 0},
    DTYPE(DT_FLOAT, "float32", 4, FLOAT),
    DTYPE(DT_DOUBLE, "float64", 8, FLOAT),
    DTYPE(DT_HALF, "float16", 2, FLOAT),
    DTYPE(DT_BFLOAT16, "bfloat16", 2, FLOAT),
    DTYPE(DT_INT8, "int8", 1, INTEGER),
    DTYPE(DT_INT16, "int16", 2, INTEGER),
    DTYPE(DT_INT32, "int32", 4, INTEGER),
    DTYPE(DT_INT64, "int64", 8, INTEGER),
    DTYPE(DT_UINT8, "uint8", 1, INTEGER | UNSIGNED),
    DTYPE(DT_UINT16, "uint16", 2, INTEGER | UNSIGNED),
    DTYPE(DT_UINT32, "uint32", 4, INTEGER | UNSIGNED),
    DTYPE(DT_UINT64, "uint64", 8, INTEGER | UNSIGNED),
    DTYPE(DT_QINT8, "qint8", 1, QUANTIZED),
    DTYPE(DT_QINT16, "qint16", 2, QUANTIZED),
    DTYPE(DT_QINT32, "qint32", 4, QUANTIZED),
    DTYPE(DT_QUINT8, "quint8", 1, QUANTIZED | UNSIGNED),
    DTYPE(DT_QUINT16, "quint16", 2, QUANTIZED | UNSIGNED),
    DTYPE(DT_COMPLEX64, "complex64", 8, COMPLEX),
    DTYPE(DT_COMPLEX128, "complex128", 16, COMPLEX),
    DTYPE(DT_BOOL, "bool", 1, 0),
    DTYPE(DT_STRING, "string", sizeof(struct string), 0),
    DTYPE(DT_RESOURCE, "resource", 0, HANDLE),
    DTYPE(DT_VARIANT, "variant", 0, HANDLE),
};

enum dtype dtype_from_number(int64_t number)
{
    if (number > REFERENCE_OFFSET)
        number -= REFERENCE_OFFSET;
    return number > 0 && number < DTYPE_COUNT ? (enum dtype)number : DT_UNKNOWN;
}

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

const char *dtype_enum_name(enum dtype dtype)
{
    return dtypes[dtype].enum_name;
}

enum dtype dtype_from_name(const char *name)
{
    for (enum dtype dtype = DT_FLOAT; dtype < DTYPE_COUNT; dtype++)
        if (streq(name, dtypes[dtype].name) || streq(name, dtypes[dtype].enum_name))
            return dtype;
    return DT_UNKNOWN;
}

size_t dtype_size(enum dtype dtype)
{
    return dtypes[dtype].size;
}

bool dtype_is_float(enum dtype dtype)
{
    return dtypes[dtype].traits & FLOAT;
}

bool dtype_is_integer(enum dtype dtype)
{
    return dtypes[dtype].traits & INTEGER;
}

bool dtype_is_quantized(enum dtype dtype)
{
    return dtypes[dtype].traits & QUANTIZED;
}

bool dtype_is_complex(enum dtype dtype)
{
    return dtypes[dtype].traits & COMPLEX;
}

bool dtype_is_handle(enum dtype dtype)
{
    return dtypes[dtype].traits & HANDLE;
}

bool dtype_is_small_integer(enum dtype dtype)
{
    return dtype_is_integer(dtype) && dtype_size(dtype) < sizeof(int32_t);
}

bool dtype_is_unsigned(enum dtype dtype)
{
    return dtypes[dtype].traits & UNSIGNED;
}

bool dtype_is_plain(enum dtype dtype)
{
    return dtypes[dtype].size > 0 && dtype != DT_STRING;
}

union float_bits {
    float value;
    uint32_t bits;
};

float half_to_float(uint16_t half)
{
    uint32_t exponent = (half >> 10) & 0x1fU, fraction = half & 0x3ffU;
    union float_bits magnitude;

    if (exponent == 0)
        magnitude.value = (float)fraction * 0x1p-24F;
    else
        magnitude.bits = (exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13;
    magnitude.bits |= (half & 0x8000U) << 16;
    return magnitude.value;
}

uint16_t float_to_half(float value)
{
    uint32_t sign = signbit(value) ? 0x8000 : 0;
    union float_bits magnitude = {fabsf(value)};

    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (magnitude.value >= 65520)
        return (uint16_t)(sign | 0x7c00);
    if (magnitude.value < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(magnitude.value * 0x1p24F));

    uint32_t rounded = magnitude.bits + 0xfff + ((magnitude.bits >> 13) & 1);

    return (uint16_t)(sign | ((rounded >> 13) - (112 << 10)));
}

float bfloat16_to_float(uint16_t bfloat)
{
    return (union float_bits){.bits = (uint32_t)bfloat << 16}.value;
}

uint16_t float_to_bfloat16(float value)
{
    uint32_t bits = (union float_bits){value}.bits;

    return isnan(value) ? 0x7fc0 : (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}
