/* Seeded random numbers (SplitMix64) that are the same on every machine. */
#ifndef BASE_RNG_H
#define BASE_RNG_H

#include <stdint.h>

struct rng {
    uint64_t state; /* any seed */
};

static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In [0, 1). With 23 bits, as in TensorFlow, floor(1 + it) is always 1: dropout counts on that. */
static inline float rng_unit(struct rng *rng)
{
    return (float)(rng_next(rng) >> 41) * 0x1p-23F;
}

/* In [0, bound), for a positive bound. */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
    return rng_next(rng) % bound;
}

#endif
