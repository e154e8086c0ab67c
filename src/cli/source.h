/* Opening a model for a command: reading it, and settling its inputs and outputs. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli/cli.h"
#include "passes/pass.h"
#include "readers/readers.h"

/* A zeroed struct has no options. */
struct source {
    const char *path;
    struct read_options reading;
    struct pass_options options;
    struct model_info info;
    struct module *module;
    int64_t nodes_read;      /* with calls expanded */
    struct pass preparation; /* for its record of what was removed */
};

/* Takes --outputs, --inputs, --set, --signature and the like from the command line. */
MUST_CHECK bool source_take_options(struct cli *cli, struct source *source);
/* Reads the model and expands its calls. Error messages name the file. */
MUST_CHECK bool source_read(struct cli *cli, struct source *source, const char *path);
/* Goes on to choose its inputs and outputs, which leaves it ready to run or to convert. */
MUST_CHECK bool source_prepare(struct cli *cli, struct source *source);
/* Both steps. */
MUST_CHECK bool source_open(struct cli *cli, struct source *source, const char *path);
void source_close(struct source *source);

/* For converting `module`, which is the source's own or a copy of it. */
struct pass source_pass(struct cli *cli, const struct source *source, struct module *module);
/* Ends a step on the model: reports its diagnostics, and fails if it did or if any is an error. */
MUST_CHECK bool source_conclude(struct cli *cli, const struct source *source, bool ok);

#endif
