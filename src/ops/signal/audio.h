/* The definitions behind AudioSpectrogram and Mfcc, for their kernels and their lowerings. */
#ifndef OPS_SIGNAL_AUDIO_H
#define OPS_SIGNAL_AUDIO_H

#include "ir/graph.h"

#define MEL_FACTOR 1127.0
#define MEL_KNEE_HERTZ 700.0
/* Stands in for silence, whose logarithm would be infinite. */
#define MFCC_FLOOR 1e-12

/* Returns the periodic Hann window. */
struct tensor *hann_window(enum dtype dtype, int64_t size) NEVER_NULL;
int64_t spectrogram_fft_length(int64_t window);
double hertz_to_mel(double hertz);
/* The [bands, coefficients] matrix of an Mfcc node's cosine transform. */
struct tensor *mfcc_cosines(enum dtype dtype, const struct node *node) NEVER_NULL;

#endif
