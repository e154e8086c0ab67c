/*
 * Mutations that keep a file's syntax, so that most inputs get past the parser. Each appends the
 * changed file to `out`, may borrow parts from `donor`, and returns false if it found nothing to
 * do.
 */
#ifndef FUZZ_MUTATE_H
#define FUZZ_MUTATE_H

#include "base/rng.h"
#include "bundle.h"

/* Protobuf's text format, or JSON. */
bool mutate_text(struct span file, struct span donor, struct rng *rng, struct text *out);
bool mutate_wire(struct span file, struct span donor, struct rng *rng, struct text *out);
/* libFuzzer's own mutations, which know no syntax. */
void mutate_bytes(struct span bytes, struct text *out);
/* A small number, or one at the edge of some type. */
int64_t awkward_integer(struct rng *rng);

#define ONE_IN(rng, count) (rng_below(rng, count) == 0)
#define ANY_OF(rng, array) ((array)[rng_below(rng, COUNT_OF(array))])

#endif
