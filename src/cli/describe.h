/* Lines and JSON keys that several commands' reports share. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "cli/source.h"

/* Without constants, as a measure of the work that a model does. */
int64_t count_op_nodes(const struct module *module);
cJSON *shape_json(const struct shape *shape);

/* The format and size of what was read. */
void describe_source(struct cli *cli, const struct source *source);
/* Inputs and outputs, with their types. */
void describe_interface(struct cli *cli, const struct module *module);
/* What preparing and then `pass` removed or pinned. */
void describe_stripping(struct cli *cli, const struct source *source, const struct pass *pass);
/* The back ends, as ON_ bits, and how to call the model. */
void describe_runtime(struct cli *cli, const struct module *module, unsigned backends);

#endif
