/*
 * Stockham's method. Before a step, `terms` holds, as [done, radix, rest], the transforms of length
 * `done` of every interleaved subsequence. `scratch` gets those of length `done * radix`.
 */
#include "ops/signal/fourier.h"

#include <math.h>

#include "base/alloc.h"

enum { LONGEST = 1 << 24 };

struct fourier fourier_new(int64_t length, bool inverse)
{
    size_t count = (size_t)length;
    struct fourier f = {length, xcalloc(count, sizeof *f.terms), xcalloc(count, sizeof *f.terms),
                        xcalloc(count, sizeof(double)), xcalloc(count, sizeof(double))};

    for (int64_t i = 0; i < length; i++) {
        double angle = FULL_TURN * (double)i / (double)length;

        f.cosines[i] = cos(angle);
        f.sines[i] = inverse ? sin(angle) : -sin(angle);
    }
    return f;
}

void fourier_free(struct fourier *fourier)
{
    free(fourier->terms);
    free(fourier->scratch);
    free(fourier->cosines);
    free(fourier->sines);
}

static int64_t smallest_factor(int64_t n)
{
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

bool fourier_is_feasible(int64_t length)
{
    int64_t largest = length;

    if (length > LONGEST)
        return false;
    while (smallest_factor(largest) < largest)
        largest /= smallest_factor(largest);
    return largest * length <= INT64_C(1) << 32;
}

static void add_turned(struct fourier_term *restrict sum, const struct fourier_term *restrict term,
                       double cosine, double sine)
{
#pragma omp simd
    for (int lane = 0; lane < FOURIER_LANES; lane++) {
        sum->re[lane] += term->re[lane] * cosine - term->im[lane] * sine;
        sum->im[lane] += term->re[lane] * sine + term->im[lane] * cosine;
    }
}

static void merge_any(struct fourier *f, int64_t done, int64_t radix)
{
    int64_t rest = f->length / done / radix;

    for (int64_t k = 0; k < done * radix; k++) {
        const struct fourier_term *from = f->terms + k % done * radix * rest;
        struct fourier_term *to = f->scratch + k * rest;

        for (int64_t i = 0; i < rest; i++)
            to[i] = from[i];
        for (int64_t j = 1, turn = k * rest; j < radix; j++, turn = (turn + k * rest) % f->length)
            for (int64_t i = 0; i < rest; i++)
                add_turned(&to[i], &from[j * rest + i], f->cosines[turn], f->sines[turn]);
    }
}

static void merge_pairs(struct fourier *f, int64_t done)
{
    int64_t rest = f->length / done / 2;

    for (int64_t k = 0; k < done; k++) {
        const struct fourier_term *even = f->terms + 2 * k * rest, *odd = even + rest;
        struct fourier_term *low = f->scratch + k * rest, *high = low + done * rest;
        double cosine = f->cosines[k * rest], sine = f->sines[k * rest];

        for (int64_t i = 0; i < rest; i++) {
#pragma omp simd
            for (int lane = 0; lane < FOURIER_LANES; lane++) {
                double re = even[i].re[lane], im = even[i].im[lane];
                double turned_re = odd[i].re[lane] * cosine - odd[i].im[lane] * sine;
                double turned_im = odd[i].re[lane] * sine + odd[i].im[lane] * cosine;

                low[i].re[lane] = re + turned_re;
                low[i].im[lane] = im + turned_im;
                high[i].re[lane] = re - turned_re;
                high[i].im[lane] = im - turned_im;
            }
        }
    }
}

void fourier_run(struct fourier *fourier)
{
    for (int64_t done = 1, radix; done < fourier->length; done *= radix) {
        struct fourier_term *merged = fourier->scratch;

        radix = smallest_factor(fourier->length / done);
        if (radix == 2)
            merge_pairs(fourier, done);
        else
            merge_any(fourier, done, radix);
        fourier->scratch = fourier->terms;
        fourier->terms = merged;
    }
}
