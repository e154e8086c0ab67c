/* NumPy's .npy files. */
#ifndef FORMATS_SAMPLES_NPY_H
#define FORMATS_SAMPLES_NPY_H

#include "tensor/constant.h"

bool is_npy(const struct buffer *file);
/*
 * Opens the array in a range of `file`, such as an entry of an .npz. It takes either byte order, C
 * or Fortran order, numbers or strings. Little-endian numbers in C order are left in the file.
 */
MUST_CHECK struct constant *npy_open(struct buffer *file, size_t offset, size_t size,
                                     const struct limits *limits, struct diagnostic *err);
/* Writes float16 and bfloat16 as float32, since few readers take them. */
MUST_CHECK bool npy_write(const char *path, const struct tensor *tensor, struct diagnostic *err);

#endif
