/* What Bidirectional needs of the recurrent layers. */
#ifndef READERS_KERAS_RECURRENT_H
#define READERS_KERAS_RECURRENT_H

#include "readers/keras/call.h"

struct recurrence {
    struct value *x;
    struct value *mask;    /* may be NULL */
    struct values initial; /* none for zeros */
    bool backwards;
    bool zero_if_masked; /* else a masked step repeats the output before it */
};

/* Reads the call's input, mask and initial states, into `states`, which the caller frees. */
struct recurrence recurrence_read(struct layer_call *call, value_vec *states);
/* Runs the call's layer. Returns its output, and appends its last states to `states`. */
struct value *recurrence_run(struct layer_call *call, const struct recurrence *recurrence,
                             value_vec *states);
/* Returns the states too, without masks, if the settings of `layer` ask for that. */
bool return_states(struct layer_call *call, const struct layer *layer, const value_vec *states);

#endif
