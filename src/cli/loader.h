/* convert --loader, --labels and --image-range. */
#ifndef CLI_LOADER_H
#define CLI_LOADER_H

#include "cli/conversion.h"

/* Finds wrong usage before the work starts. */
MUST_CHECK bool check_loader_options(struct cli *cli);
/* Publishes the staged model: with its loader if one is asked for, else without an older one. */
MUST_CHECK bool publish_with_loader(struct cli *cli, struct conversion *conversion);
void describe_loader(struct cli *cli);

#endif
