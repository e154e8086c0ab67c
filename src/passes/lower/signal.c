/* Lowers the ops of signal.def, and every other op that computes with complex numbers. */
#include "passes/lower/math.h"

/* conjugate_transpose(x) => transpose(conj(x)) */
static struct value *lower_conjugate_transpose(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit2(b, OP_Transpose, dtype_of(x) == DT_COMPLEX64 ? emit1(b, OP_Conj, x) : x,
                 input(node, 1));
}

static const struct rule rules[] = {
    RULE(FFT, lower_fourier),
    RULE(IFFT, lower_fourier),
    RULE(RFFT, lower_fourier),
    RULE(IRFFT, lower_fourier),
    RULE(FFT2D, lower_fourier_2d),
    RULE(IFFT2D, lower_fourier_2d),
    RULE(RFFT2D, lower_fourier_2d),
    RULE(IRFFT2D, lower_fourier_2d),
    RULE(AudioSpectrogram, lower_spectrogram),
    RULE(Mfcc, lower_mfcc),
    RULE(ConjugateTranspose, lower_conjugate_transpose),
    ANY_OP_RULE(lower_complex),
};

const struct rule_set lower_signal_rules = RULE_SET(rules);
