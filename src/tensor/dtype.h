/* Element types, numbered as TensorFlow numbers them. */
#ifndef TENSOR_DTYPE_H
#define TENSOR_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Weights are copied from file to file as they are, which needs a little-endian machine."
#endif

enum dtype {
    DT_UNKNOWN = 0,
    DT_FLOAT = 1,
    DT_DOUBLE = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 5,
    DT_INT8 = 6,
    DT_STRING = 7,
    DT_COMPLEX64 = 8,
    DT_INT64 = 9,
    DT_BOOL = 10,
    DT_QINT8 = 11,
    DT_QUINT8 = 12,
    DT_QINT32 = 13,
    DT_BFLOAT16 = 14,
    DT_QINT16 = 15,
    DT_QUINT16 = 16,
    DT_UINT16 = 17,
    DT_COMPLEX128 = 18,
    DT_HALF = 19,
    DT_RESOURCE = 20,
    DT_VARIANT = 21,
    DT_UINT32 = 22,
    DT_UINT64 = 23,
    DTYPE_COUNT,
};

/* An element of a string tensor: any bytes, followed by a NUL that `size` does not count. */
struct string {
    const char *bytes;
    size_t size;
};

static inline bool string_equal(struct string a, struct string b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

/* A reference type becomes its base type, and a number that is no dtype becomes DT_UNKNOWN. */
enum dtype dtype_from_number(int64_t number);
/* As in Python: "float32". */
const char *dtype_name(enum dtype dtype);
/* As in a GraphDef: "DT_FLOAT". */
const char *dtype_enum_name(enum dtype dtype);
/* Takes either spelling. */
enum dtype dtype_from_name(const char *name);
/* Bytes per element in memory; 0 for handles and DT_UNKNOWN. */
size_t dtype_size(enum dtype dtype);

bool dtype_is_float(enum dtype dtype);
bool dtype_is_integer(enum dtype dtype);       /* not bool, and not quantized */
bool dtype_is_small_integer(enum dtype dtype); /* of 8 or 16 bits */
bool dtype_is_quantized(enum dtype dtype);
bool dtype_is_complex(enum dtype dtype);
bool dtype_is_handle(enum dtype dtype); /* resource or variant */
bool dtype_is_unsigned(enum dtype dtype);
/* Whether the elements are plain bytes that can be copied and stored: not strings or handles. */
bool dtype_is_plain(enum dtype dtype);

/* Narrowing rounds to nearest, ties to even. */
float half_to_float(uint16_t half);
uint16_t float_to_half(float value);
float bfloat16_to_float(uint16_t bfloat);
uint16_t float_to_bfloat16(float value);

#endif
