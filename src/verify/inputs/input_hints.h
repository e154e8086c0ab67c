/* What the nodes behind an input suggest about it. */
#ifndef VERIFY_INPUTS_INPUT_HINTS_H
#define VERIFY_INPUTS_INPUT_HINTS_H

#include "ir/graph.h"

/* Each may be UNKNOWN or NULL. */
struct input_hints {
    int rank;
    int64_t channels;        /* as the first layer wants them */
    int axes_after_channels; /* more than 0 where the channels come first */
    struct shape reshaped;   /* what a Reshape straight after the input makes of it */
    int64_t id_bound;        /* its values index a table of this many rows */
    int added_axes;          /* by ExpandDims, on the way to that layer */
    bool lacks_batch;
    bool is_mask;   /* it is meant to hold only 0 and 1 */
    bool is_padded; /* ids among which 0 stands for padding */
    bool is_split;
    bool is_signal; /* it is cut into frames, so a short one gives no result */
    /* The keys of a table that it is looked up in. The caller releases it. */
    struct tensor *vocabulary;
};

struct input_hints find_input_hints(const struct value *input_value);

#endif
