/* Convolution, for the kernels that have more to do around it. */
#ifndef OPS_NN_CONV_H
#define OPS_NN_CONV_H

#include "ops/gemm/gemm.h"
#include "ops/nn/window.h"

/* All of the window is known, and `out` is not empty. */
struct convolution {
    const struct window *window;
    const struct tensor *image, *filter;
    struct tensor *out;
    struct epilogue epilogue;
    struct tensor **packed; /* for the filter; may be NULL */
};

MUST_CHECK bool convolve(const struct runtime *runtime, const struct convolution *conv,
                         struct diagnostic *err);

/* For `convolve` (winograd.c). */
bool suits_winograd(const struct convolution *conv);
void convolve_by_winograd(const struct runtime *runtime, const struct convolution *conv);

#endif
