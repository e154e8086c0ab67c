/* Lowers signal ops for TF.js, and complex arithmetic, which wasm lacks altogether. */
#include "targets/tfjs/lowering.h"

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
