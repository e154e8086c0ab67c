/* The tensors and samples that options name, and the report on a pass over samples. */
#ifndef CLI_DATA_H
#define CLI_DATA_H

#include "cli/cli.h"
#include "verify/score.h"

/* A zeroed struct is no data. */
struct data {
    struct data_options options;
    struct samples samples; /* all of them */
};

/* Reads each NAME=FILE of --feed or --expect. */
MUST_CHECK bool read_tensor_option(struct cli *cli, enum option option, named_tensors *tensors);
/* Reads --image-range. The default is 0 to 1. */
MUST_CHECK bool take_image_range(struct cli *cli, struct image_range *range);
/* Opens --data, if it was given, for the inputs of `module` that are used and not among `feeds`. */
MUST_CHECK bool data_open(struct cli *cli, struct data *data, const struct module *module,
                          const named_tensors *feeds);
void data_close(struct data *data);

/* Mean error, top-1 agreement, and accuracy where there are labels. */
void describe_score(struct cli *cli, const struct score *score);
/* `key` names it in the JSON. */
void describe_accuracy(struct cli *cli, const char *title, const char *key,
                       const struct accuracy *accuracy);
/* Says whether data or computing was the bottleneck. */
void describe_times(struct cli *cli, const struct pass_times *times);

#endif
