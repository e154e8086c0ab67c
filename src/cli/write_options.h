/* The options of `convert` that say how files are written. */
#ifndef CLI_WRITE_OPTIONS_H
#define CLI_WRITE_OPTIONS_H

#include "cli/cli.h"
#include "writers/writers.h"

MUST_CHECK bool write_options_take(struct cli *cli, struct write_options *writing);
/* Adds what depends on the model: the keys for --named-results. */
void write_options_fit(struct cli *cli, struct write_options *writing, const struct module *module);
void write_options_free(struct write_options *writing);

#endif
