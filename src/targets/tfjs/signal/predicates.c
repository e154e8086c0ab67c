/* What TF.js gets wrong of complex numbers and Fourier transforms. */
#include "targets/tfjs/predicates.h"

static int64_t transform_length(const struct node *node)
{
    const struct tensor *length = input(node, 1)->type.value;

    return length && length->count == 1 ? tensor_get_int(length, 0) : UNKNOWN;
}

void tfjs_complex(const struct node *node, struct verdict *verdict)
{
    const struct shape *real = shape_of(input(node, 0)), *imaginary = shape_of(input(node, 1));

    if (real->rank != UNKNOWN && imaginary->rank != UNKNOWN && !shape_compatible(real, imaginary))
        throws_on(verdict, ON_ALL, "it does not broadcast", NULL);
}

void tfjs_rfft(const struct node *node, struct verdict *verdict)
{
    int64_t length = transform_length(node);

    if (length == UNKNOWN || length != dim_of(input(node, 0), -1))
        wrong_on(verdict, ON_ALL, "it ignores fft_length", NULL);
}

void tfjs_irfft(const struct node *node, struct verdict *verdict)
{
    const struct value *spectrum = input(node, 0);
    int64_t bins = dim_of(spectrum, -1);

    if (bins < 2 || transform_length(node) != 2 * (bins - 1))
        wrong_on(verdict, ON_ALL, "it ignores fft_length", NULL);
    if (rank_of(spectrum) != 2 && rank_of(spectrum) != 3)
        wrong_on(verdict, ON_ALL, "the result has the right shape only at rank 2 or 3", NULL);
}
