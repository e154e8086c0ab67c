/* Elements as pairs of a real and an imaginary part, whether the tensor is complex or real. */
#ifndef OPS_CORE_PAIRS_H
#define OPS_CORE_PAIRS_H

#include <complex.h>

#include "tensor/tensor.h"

static inline enum dtype complex_dtype(enum dtype real)
{
    return real == DT_DOUBLE ? DT_COMPLEX128 : DT_COMPLEX64;
}

static inline enum dtype real_dtype(enum dtype pair)
{
    return pair == DT_COMPLEX128 ? DT_DOUBLE : DT_FLOAT;
}

static inline double complex load_pair(const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_COMPLEX64)
        return ((const float complex *)tensor->data)[index];
    if (tensor->dtype == DT_COMPLEX128)
        return ((const double complex *)tensor->data)[index];
    return tensor->dtype == DT_FLOAT ? tensor->f32[index] : tensor_get(tensor, index);
}

/* A real tensor gets the real part. */
static inline void store_parts(struct tensor *tensor, int64_t index, double re, double im)
{
    if (tensor->dtype == DT_COMPLEX64) {
        tensor->f32[2 * index] = (float)re;
        tensor->f32[2 * index + 1] = (float)im;
    } else if (tensor->dtype == DT_COMPLEX128) {
        tensor->f64[2 * index] = re;
        tensor->f64[2 * index + 1] = im;
    } else if (tensor->dtype == DT_FLOAT) {
        tensor->f32[index] = (float)re;
    } else {
        tensor->f64[index] = re;
    }
}

#endif
