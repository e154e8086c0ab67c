/* The ways in which TF.js can store a float32 or int32 weight in fewer bytes. */
#ifndef FORMATS_TFJS_QUANTIZATION_H
#define FORMATS_TFJS_QUANTIZATION_H

#include "tensor/dtype.h"
#include "tensor/precision.h"

/* As in a manifest: "float16", "uint16" or "uint8". NULL for PRECISION_FULL. */
const char *precision_name(enum precision kind);
/* PRECISION_FULL for any other name. */
enum precision precision_from_name(const char *name);
/* Bytes per stored element of a plain dtype. */
size_t quantized_size(enum precision kind, enum dtype dtype);

/* Rounds to the nearest value that can be stored. `to` may be `from`. */
void quantize_floats(const struct quant_params *quant, const float *from, size_t count, void *to);
/* Gives the very values that TF.js would, as DT_FLOAT or DT_INT32. `to` may be `from`. */
void dequantize_elements(const struct quant_params *quant, enum dtype dtype, const void *from,
                         size_t count, void *to);

#endif
