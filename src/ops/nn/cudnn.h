/*
 * The recurrent layers that TensorFlow writes on a machine with a GPU.
 *
 * All weights are in one vector. For each layer, and within it each direction, it holds the input
 * matrix [gates * units, inputs] and then the recurrent one [gates * units, units]. After all of
 * those come, in the same order, an input bias and a recurrent bias of gates * units each. An
 * LSTM's gates are input, forget, cell and output; a GRU's are reset, update and candidate.
 */
#ifndef OPS_NN_CUDNN_H
#define OPS_NN_CUDNN_H

#include "ir/graph.h"

enum { CUDNN_X, CUDNN_H, CUDNN_C, CUDNN_PARAMS, CUDNN_LENGTHS };
enum { CUDNN_FIRST_WEIGHT = 3 }; /* among the inputs of CudnnRNNCanonicalToParams */

enum cudnn_mode { CUDNN_RELU, CUDNN_TANH, CUDNN_GRU, CUDNN_LSTM };

struct cudnn_rnn {
    enum cudnn_mode mode;
    int gates, directions;
    bool is_time_major;
    int64_t steps, batch, inputs, units; /* each may be UNKNOWN */
    int64_t cells;                       /* layers * directions; may be UNKNOWN */
};

/* Where the parts of one direction of one layer start among the parameters. */
struct cudnn_cell {
    int64_t inputs;
    int64_t input_weights, recurrent_weights, input_bias, recurrent_bias;
};

/* Reads the attributes, and the shapes of the input and the state. */
MUST_CHECK bool cudnn_resolve(const struct node *node, const struct shape *x, const struct shape *h,
                              struct cudnn_rnn *rnn, struct diagnostic *err);
/* These need the numbers of inputs, units and cells. */
bool cudnn_is_sized(const struct cudnn_rnn *rnn);
struct cudnn_cell cudnn_cell_at(const struct cudnn_rnn *rnn, int64_t index);

#endif
