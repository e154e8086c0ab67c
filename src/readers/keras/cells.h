/* What a recurrent layer does in one time step. */
#ifndef READERS_KERAS_CELLS_H
#define READERS_KERAS_CELLS_H

#include "readers/keras/linear.h"

enum { MAX_CELL_STATES = 2 };

struct cell {
    struct layer_call call; /* for its settings and weights */
    enum cell_kind { CELL_SIMPLE, CELL_GRU, CELL_LSTM } kind;
    int state_count; /* the first state is also the output */
    int64_t units;
    bool is_cudnn, reset_after;
    struct activation activation, gate_activation;
    struct window window; /* of rank 0 unless the cell convolves */
};

/* The layers that hold the settings and weights of each cell, from the first to the last. */
const struct layer *cells_of(const struct layer *layer, int *count);
/* `layer` is a cell, or a recurrent layer that has its cell built in. */
struct cell cell_read(const struct layer_call *call, const struct layer *layer);
/* The part that needs no state, for all steps at once. The channels of `x` are last. */
struct value *cell_project(struct cell *cell, struct value *x);
/* Replaces the states, given one step of what cell_project made. */
void cell_step(struct cell *cell, struct value *projected, struct value **states);

#endif
