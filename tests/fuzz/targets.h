/* What the fuzzer does with an input. The unit tests replay the kept inputs through the same code.
 */
#ifndef FUZZ_TARGETS_H
#define FUZZ_TARGETS_H

#include "base/limits.h"
#include "bundle.h"

struct fuzz_target;

/* NULL if there is none. */
const struct fuzz_target *find_target(const char *name);
/*
 * Unpacks the bundle into `folder`, which it makes and removes again, and hands it to the target.
 * A refusal is a fine outcome. A finding ends the process, as does using too much CPU time.
 */
void run_target(const struct fuzz_target *target, struct span input, const char *folder);

/* Runs a command line in this process. */
bool run_words(const char *const *words, const struct limits *limits);
#define RUN_COMMAND(limits, ...) run_words((const char *[]){__VA_ARGS__, NULL}, limits)

#endif
