/* Discrete Fourier transforms of any length, in double precision. */
#ifndef OPS_FOURIER_H
#define OPS_FOURIER_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

#define FULL_TURN 6.283185307179586476925

struct fourier {
    int64_t length;
    double complex *values; /* fill these before each run, and read them after it */
    double complex *scratch, *roots;
};

/* The length is positive. An inverse transform is not divided by it. */
struct fourier fourier_new(int64_t length, bool inverse);
void fourier_run(struct fourier *fourier);
void fourier_free(struct fourier *fourier);

#endif
