/* Decomposes CudnnRNN into a While loop for each direction of each layer. */
#include "ops/nn/cudnn.h"
#include "passes/control/scan.h"
#include "passes/decompose/decompose.h"

struct cudnn_expansion {
    const struct node *node;
    struct cudnn_rnn rnn;
    struct value *is_live; /* [steps, batch, 1]; NULL if every sequence has all the steps */
    value_vec finals[2];   /* each cell's last h and c */
};

struct value *join_cudnn_params(struct builder *b, struct node *node)
{
    value_vec parts = {0};

    for (int i = CUDNN_FIRST_WEIGHT; i < node->input_count; i++)
        vec_push(&parts, emit_flatten(b, input(node, i)));

    struct value *joined = emit_concat(b, VALUES_OF(parts), 0);

    vec_free(&parts);
    return joined;
}

static struct value *emit_params(struct builder *b, const struct cudnn_expansion *e, int64_t first,
                                 int64_t columns)
{
    return emit3(b, OP_Slice, input(e->node, CUDNN_PARAMS), emit_ints(b, first),
                 emit_ints(b, e->rnn.gates * e->rnn.units * columns));
}

/* Emits a matrix of the parameters as [inputs, gates * units]. */
static struct value *emit_kernel(struct builder *b, const struct cudnn_expansion *e, int64_t first,
                                 int64_t inputs)
{
    return emit_matrix_transpose(
        b, emit_reshape(b, emit_params(b, e, first, inputs), &SHAPE(UNKNOWN, inputs)), 2);
}

/* Sets next[0] to the next h, and for an LSTM next[1] to the next c. */
static void emit_step(struct builder *b, enum cudnn_mode mode, struct value *from_x,
                      struct value *from_h, struct value *const state[2], struct value *next[2])
{
    if (mode == CUDNN_LSTM) {
        struct node *gates = emit_split(b, emit_add(b, from_x, from_h), 1, 4);

        next[1] = emit_add(b, emit_mul(b, emit1(b, OP_Sigmoid, output(gates, 1)), state[1]),
                           emit_mul(b, emit1(b, OP_Sigmoid, output(gates, 0)),
                                    emit1(b, OP_Tanh, output(gates, 2))));
        next[0] = emit_mul(b, emit1(b, OP_Sigmoid, output(gates, 3)), emit1(b, OP_Tanh, next[1]));
    } else if (mode == CUDNN_GRU) {
        struct node *x = emit_split(b, from_x, 1, 3), *h = emit_split(b, from_h, 1, 3);
        struct value *reset = emit1(b, OP_Sigmoid, emit_add(b, output(x, 0), output(h, 0)));
        struct value *update = emit1(b, OP_Sigmoid, emit_add(b, output(x, 1), output(h, 1)));
        struct value *candidate =
            emit1(b, OP_Tanh, emit_add(b, output(x, 2), emit_mul(b, reset, output(h, 2))));

        next[0] = emit_add(b, emit_mul(b, update, emit_sub(b, state[0], candidate)), candidate);
    } else {
        next[0] = emit1(b, mode == CUDNN_RELU ? OP_Relu : OP_Tanh, emit_add(b, from_x, from_h));
    }
}

static struct value *emit_in_order(struct builder *b, struct value *x, bool is_backward)
{
    return is_backward ? emit2(b, OP_ReverseV2, x, emit_ints(b, 0)) : x;
}

/* Multiplies all steps of x by the cell's input weights at once. */
static struct value *emit_projected(struct builder *b, const struct cudnn_expansion *e,
                                    struct cudnn_cell cell, struct value *x)
{
    struct value *rows = emit2(b, OP_MatMul, emit_reshape(b, x, &SHAPE(UNKNOWN, cell.inputs)),
                               emit_kernel(b, e, cell.input_weights, cell.inputs));

    return emit_unmerge_axes(b, emit2(b, OP_BiasAdd, rows, emit_params(b, e, cell.input_bias, 1)),
                             x, 2);
}

/* Runs one cell over time-major x. Returns all its steps, or NULL unless `stacks`. */
static struct value *emit_cell(struct builder *b, struct cudnn_expansion *e, int64_t index,
                               struct value *x, bool stacks)
{
    const struct cudnn_rnn *rnn = &e->rnn;
    struct cudnn_cell cell = cudnn_cell_at(rnn, index);
    bool is_backward = index % rnn->directions == 1;
    int states = rnn->mode == CUDNN_LSTM ? 2 : 1;
    struct value *state[2] = {0}, *next[2] = {0};
    struct scan scan;

    scan_begin(&scan, b, emit_dim(b, x, 0));
    for (int i = 0; i < states; i++)
        state[i] = scan_state(&scan, emit_gather(b, input(e->node, CUDNN_H + i), emit_int(b, index),
                                                 !rnn->is_time_major));

    struct value *from_x =
        scan_slice(&scan, emit_projected(b, e, cell, emit_in_order(b, x, is_backward)));
    struct value *kernel =
        scan_capture(&scan, emit_kernel(b, e, cell.recurrent_weights, rnn->units));
    struct value *bias = scan_capture(&scan, emit_params(b, e, cell.recurrent_bias, 1));
    struct value *from_h =
        emit2(&scan.body, OP_BiasAdd, emit2(&scan.body, OP_MatMul, state[0], kernel), bias);
    struct value *is_live =
        e->is_live ? scan_slice(&scan, emit_in_order(b, e->is_live, is_backward)) : NULL;

    emit_step(&scan.body, rnn->mode, from_x, from_h, state, next);
    for (int i = 0; i < states; i++) {
        if (is_live)
            next[i] = emit_select(&scan.body, is_live, next[i], state[i]);
        scan_update(&scan, state[i], next[i]);
    }
    scan_end(&scan, next, stacks);
    for (int i = 0; i < states; i++)
        vec_push(&e->finals[i], scan_final(&scan, state[i]));
    return stacks ? emit_in_order(b, next[0], is_backward) : NULL;
}

/* Keras fills the lengths with the number of steps where it has no mask. */
static struct value *emit_live_steps(struct builder *b, const struct cudnn_expansion *e,
                                     struct value *x)
{
    if (e->node->input_count <= CUDNN_LENGTHS)
        return NULL;

    struct value *lengths = input(e->node, CUDNN_LENGTHS);
    const struct node *fill = made_by(lengths, OP_Fill);

    if (is_uniformly(fill ? input(fill, 1) : lengths, (double)e->rnn.steps))
        return NULL;
    return emit2(b, OP_Less, emit_with_unit_axes(b, emit_count_to(b, emit_dim(b, x, 0)), 2),
                 emit_expand(b, lengths, 1));
}

static struct value *emit_layers(struct builder *b, struct cudnn_expansion *e, struct value *x)
{
    int directions = e->rnn.directions;

    for (int64_t first = 0; first < e->rnn.cells; first += directions) {
        bool stacks = first + directions < e->rnn.cells || output(e->node, 0)->uses;
        struct value *sides[2];

        for (int i = 0; i < directions; i++)
            sides[i] = emit_cell(b, e, first + i, x, stacks);
        if (stacks)
            x = emit_concat(b, (struct values){sides, directions}, 2);
    }
    return e->is_live ? emit_select(b, e->is_live, x, emit_float(b, 0)) : x;
}

struct value *expand_cudnn_rnn(struct builder *b, struct node *node)
{
    struct cudnn_expansion e = {.node = node};

    if (!cudnn_resolve(node, shape_of(input(node, CUDNN_X)), shape_of(input(node, CUDNN_H)), &e.rnn,
                       NULL) ||
        !cudnn_is_sized(&e.rnn) || e.rnn.cells > MOST_PIECES || e.rnn.steps == 0)
        return NULL;

    int time = !e.rnn.is_time_major;
    const int64_t time_first[] = {time, !time, 2};
    struct value *x = emit_transpose(b, input(node, CUDNN_X), time_first, 3);
    struct value *results[] = {NULL, NULL, emit_float(b, 0),
                               emit_tensor(b, tensor_new(DT_FLOAT, &SHAPE(0))),
                               emit_tensor(b, tensor_new(DT_INT32, &SHAPE(0)))};

    e.is_live = emit_live_steps(b, &e, x);
    results[0] = emit_transpose(b, emit_layers(b, &e, x), time_first, 3);
    for (int i = 0; i < 2 && e.finals[i].count > 0; i++) {
        results[CUDNN_H + i] =
            emit(b, OP_Pack, VALUES_OF(e.finals[i]), ATTRS(INT_ATTR("axis", time)));
        vec_free(&e.finals[i]);
    }
    return replace_outputs(node, results);
}
