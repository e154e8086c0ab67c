#include "ops/fourier.h"

#include <math.h>

#include "base/alloc.h"

struct fourier fourier_new(int64_t length, bool inverse)
{
    struct fourier fourier = {length, xcalloc((size_t)length, sizeof(double complex)),
                              xcalloc((size_t)length, sizeof(double complex)),
                              xcalloc((size_t)length, sizeof(double complex))};

    for (int64_t i = 0; i < length; i++) {
        double angle = FULL_TURN * (double)i / (double)length;

        fourier.roots[i] = cos(angle) + I * (inverse ? sin(angle) : -sin(angle));
    }
    return fourier;
}

void fourier_free(struct fourier *fourier)
{
    free(fourier->values);
    free(fourier->scratch);
    free(fourier->roots);
}

static int64_t smallest_factor(int64_t n)
{
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

/*
 * One step of Stockham's method. `values` holds, as [done, rest * radix], the transforms of length
 * `done` of every interleaved subsequence; `scratch` gets those of length `done * radix`.
 */
static void merge_transforms(struct fourier *f, int64_t done, int64_t radix)
{
    int64_t rest = f->length / done / radix;

    for (int64_t k = 0; k < done * radix; k++) {
        const double complex *from = f->values + k % done * radix * rest;
        double complex *to = f->scratch + k * rest;

        for (int64_t i = 0; i < rest; i++)
            to[i] = from[i];
        for (int64_t j = 1, turn = k * rest; j < radix; j++, turn = (turn + k * rest) % f->length)
            for (int64_t i = 0; i < rest; i++)
                to[i] += from[j * rest + i] * f->roots[turn];
    }
}

void fourier_run(struct fourier *fourier)
{
    for (int64_t done = 1, radix; done < fourier->length; done *= radix) {
        double complex *merged = fourier->scratch;

        radix = smallest_factor(fourier->length / done);
        merge_transforms(fourier, done, radix);
        fourier->scratch = fourier->values;
        fourier->values = merged;
    }
}
