/* The state of `tf2js convert`, for the files that share its work. */
#ifndef CLI_CONVERSION_H
#define CLI_CONVERSION_H

#include "cli/checking.h"
#include "cli/quantizing.h"
#include "cli/write_options.h"

enum model_kind { TO_GRAPH, TO_LAYERS };

struct conversion {
    enum model_kind kind;
    bool verifies;
    uint64_t max_bytes;
    struct source source;
    struct pass pass;  /* its module becomes what is written */
    unsigned backends; /* ON_ bits: where the result runs */
    struct write_options writing;
    struct staging *staging;
    struct write_summary written;
    struct checking checking;
    struct quantizing quantizing;
    struct layers_model *layers; /* for --to layers, once it has been translated */
};

/* Fills the open staging area, in place of what it held. */
MUST_CHECK bool write_model(struct cli *cli, struct conversion *conversion);

/* Fills the open staging area for --to layers, and sets `backends` and `written`. */
MUST_CHECK bool write_as_layers(struct cli *cli, struct conversion *conversion);

/* Appends the weights that it writes. */
MUST_CHECK bool list_layers_weights(struct cli *cli, struct conversion *conversion,
                                    weight_vec *weights);

#endif
