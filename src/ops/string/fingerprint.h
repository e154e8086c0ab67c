/* The 64-bit hashes behind TensorFlow's hash buckets and feature crosses. */
#ifndef OPS_STRING_FINGERPRINT_H
#define OPS_STRING_FINGERPRINT_H

#include "tensor/dtype.h"

#define COMBINING_FACTOR UINT64_C(0xc6a4a7935bd1e995)

/* Mixing replaces x by x ^ x >> FOLDED_BITS. */
enum { FOLDED_BITS = 47 };

uint64_t fingerprint(struct string string);
/* Mixes one more feature into a hash, as TensorFlow's FingerprintCat64 does. */
uint64_t combine_fingerprints(uint64_t hash, uint64_t feature);

#endif
