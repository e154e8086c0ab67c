/* Reading and writing elements by value, whatever their dtype. */
#include "tensor/tensor.h"

static bool holds_fractions(enum dtype dtype)
{
    return dtype_is_float(dtype) || dtype_is_complex(dtype);
}

/* Out of range, C leaves the result undefined. x86, and so TensorFlow, gives the lowest value. */
static int64_t truncate_to(enum dtype dtype, double value)
{
    if (dtype == DT_UINT64 && value >= 0x1p63 && value < 0x1p64)
        return (int64_t)(uint64_t)value;
    if (dtype_size(dtype) == 8 || dtype == DT_UINT32)
        return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
    return value >= -0x1p31 && value < 0x1p31 ? (int64_t)value : INT32_MIN;
}

static int64_t load_integer(const struct tensor *tensor, int64_t index)
{
    bool is_unsigned = dtype_is_unsigned(tensor->dtype);

    if (tensor->dtype == DT_BOOL)
        return tensor->u8[index] != 0;
    switch (dtype_size(tensor->dtype)) {
    case 1:
        return is_unsigned ? (int64_t)tensor->u8[index] : (int64_t)(int8_t)tensor->u8[index];
    case 2:
        return is_unsigned ? (int64_t)tensor->u16[index] : (int64_t)(int16_t)tensor->u16[index];
    case 4:
        return is_unsigned ? (int64_t)(uint32_t)tensor->i32[index] : (int64_t)tensor->i32[index];
    default:
        return tensor->i64[index];
    }
}

static void store_integer(struct tensor *tensor, int64_t index, int64_t value)
{
    switch (dtype_size(tensor->dtype)) {
    case 1:
        tensor->u8[index] = tensor->dtype == DT_BOOL ? value != 0 : (uint8_t)value;
        break;
    case 2:
        tensor->u16[index] = (uint16_t)value;
        break;
    case 4:
        tensor->i32[index] = (int32_t)value;
        break;
    default:
        tensor->i64[index] = value;
    }
}

double tensor_get(const struct tensor *tensor, int64_t index)
{
    switch (tensor->dtype) {
    case DT_FLOAT:
        return tensor->f32[index];
    case DT_DOUBLE:
        return tensor->f64[index];
    case DT_HALF:
        return half_to_float(tensor->u16[index]);
    case DT_BFLOAT16:
        return bfloat16_to_float(tensor->u16[index]);
    case DT_COMPLEX64:
        return tensor->f32[2 * index];
    case DT_COMPLEX128:
        return tensor->f64[2 * index];
    case DT_UINT64:
        return (double)(uint64_t)tensor->i64[index];
    default:
        return (double)load_integer(tensor, index);
    }
}

int64_t tensor_get_int(const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_INT32)
        return tensor->i32[index];
    if (holds_fractions(tensor->dtype))
        return truncate_to(DT_INT64, tensor_get(tensor, index));
    return load_integer(tensor, index);
}

void tensor_set(struct tensor *tensor, int64_t index, double value)
{
    switch (tensor->dtype) {
    case DT_FLOAT:
        tensor->f32[index] = (float)value;
        break;
    case DT_DOUBLE:
        tensor->f64[index] = value;
        break;
    case DT_HALF:
        tensor->u16[index] = float_to_half((float)value);
        break;
    case DT_BFLOAT16:
        tensor->u16[index] = float_to_bfloat16((float)value);
        break;
    case DT_COMPLEX64:
        tensor->f32[2 * index] = (float)value;
        tensor->f32[2 * index + 1] = 0;
        break;
    case DT_COMPLEX128:
        tensor->f64[2 * index] = value;
        tensor->f64[2 * index + 1] = 0;
        break;
    case DT_BOOL:
        tensor->u8[index] = value != 0;
        break;
    default:
        store_integer(tensor, index, truncate_to(tensor->dtype, value));
    }
}

void tensor_set_int(struct tensor *tensor, int64_t index, int64_t value)
{
    if (holds_fractions(tensor->dtype))
        tensor_set(tensor, index, (double)value);
    else
        store_integer(tensor, index, value);
}

void tensor_convert(struct tensor *to, const struct tensor *from)
{
    if (to->dtype == from->dtype) {
        tensor_copy(to, 0, from, 0, to->count);
    } else if (to->dtype == DT_COMPLEX64 && from->dtype == DT_COMPLEX128) {
        for (int64_t i = 0; i < 2 * to->count; i++)
            to->f32[i] = (float)from->f64[i];
    } else if (to->dtype == DT_COMPLEX128 && from->dtype == DT_COMPLEX64) {
        for (int64_t i = 0; i < 2 * to->count; i++)
            to->f64[i] = from->f32[i];
    } else if (holds_fractions(to->dtype) || holds_fractions(from->dtype)) {
        for (int64_t i = 0; i < to->count; i++)
            tensor_set(to, i, tensor_get(from, i));
    } else {
        for (int64_t i = 0; i < to->count; i++)
            store_integer(to, i, load_integer(from, i));
    }
}

struct tensor *tensor_cast(const struct tensor *tensor, enum dtype dtype)
{
    if (tensor->dtype == dtype)
        return tensor_retain(tensor);

    struct tensor *converted = tensor_new(dtype, &tensor->shape);

    tensor_convert(converted, tensor);
    return converted;
}
