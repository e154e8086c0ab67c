/* Discrete Fourier transforms of any length, in double precision. */
#ifndef OPS_SIGNAL_FOURIER_H
#define OPS_SIGNAL_FOURIER_H

#include <stdbool.h>
#include <stdint.h>

#define FULL_TURN 6.283185307179586476925

/* This many signals are transformed at once, so that the loops vectorize. */
enum { FOURIER_LANES = 4 };

struct fourier_term {
    double re[FOURIER_LANES], im[FOURIER_LANES];
};

struct fourier {
    int64_t length;
    struct fourier_term *terms; /* fill these before each run, and read them after it */
    struct fourier_term *scratch;
    double *cosines, *sines;
};

/* Whether the length is neither huge nor has a huge prime factor, which takes quadratic time. */
bool fourier_is_feasible(int64_t length);
/* The length is positive. An inverse transform is not divided by it. */
struct fourier fourier_new(int64_t length, bool inverse);
void fourier_run(struct fourier *fourier);
void fourier_free(struct fourier *fourier);

#endif
