/* The operands of the gradients of pools and batch normalization. */
#ifndef OPS_NN_GRADIENT_H
#define OPS_NN_GRADIENT_H

enum { NORM_GRADIENT, NORM_X, NORM_SCALE, NORM_MEAN, NORM_VARIANCE };

/* MaxPoolGrad favours a window's first maximum, but MaxPool3DGrad all that are this close to it. */
#define TIE_TOLERANCE 1e-5F

#endif
