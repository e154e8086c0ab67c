/* The part of `convert` that --quantize and --max-error ask for. */
#ifndef CLI_QUANTIZING_H
#define CLI_QUANTIZING_H

#include "cli/cli.h"
#include "quantize/weights.h"

struct conversion;

struct quantize_rule {
    enum encoding_kind kind;
    const char *glob; /* NULL for every weight that no glob matches */
};

/* A zeroed struct quantizes nothing. */
struct quantizing {
    VEC(struct quantize_rule) rules;
    double budget; /* infinite without --max-error */
    bool searches;
    weight_vec weights;
};

MUST_CHECK bool quantizing_take_options(struct cli *cli, struct quantizing *quantizing);
bool quantizing_is_asked(const struct quantizing *quantizing);
bool quantizing_may_use_8_bits(const struct quantizing *quantizing);
/* Chooses encodings, writes the model again with them, and measures what that costs. */
MUST_CHECK bool quantize_conversion(struct cli *cli, struct conversion *conversion);
void quantizing_describe(struct cli *cli, const struct conversion *conversion);
void quantizing_free(struct quantizing *quantizing);

#endif
