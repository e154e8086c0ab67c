/* How a file may store a weight in fewer bytes. */
#ifndef TENSOR_PRECISION_H
#define TENSOR_PRECISION_H

enum precision { PRECISION_FULL, PRECISION_FLOAT16, PRECISION_UINT16, PRECISION_UINT8 };

struct quant_params {
    enum precision kind;
    double min, scale; /* a stored integer q stands for q * scale + min */
};

#endif
