/* The LSTM and GRU block ops. */
#include "ops/nn/recurrent.h"

#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/float_math.h"
#include "ops/gemm/gemm.h"

struct lstm {
    const struct kernel_call *call;
    struct tensor *const *in;
    int64_t batch, cells;
    int forget_gate, cell_gate; /* their places among the four */
    float forget_bias, clip;
    bool has_peephole;
    struct tensor *joined, *gates;
};

/* Checks x, a state, and the weights and bias that take them to `gates` values for each cell. */
static bool require_layer(struct shape_call *call, int x, int state, int weights, int bias,
                          int gates, struct shape *state_shape)
{
    const struct shape *x_shape = &call->in[x].shape;

    if (!shape_merge(state_shape, &call->in[state].shape) ||
        !dim_merge(&state_shape->dims[0], shape_dim(x_shape, -2)))
        return bad_input(call->err, "a state of the shape %s does not suit the other inputs",
                         shape_label(&call->in[state].shape).text);
    if (state_shape->dims[1] == UNKNOWN && shape_dim(&call->in[weights].shape, 1) != UNKNOWN)
        state_shape->dims[1] = shape_dim(&call->in[weights].shape, 1) / gates;

    int64_t cells = state_shape->dims[1], width = dim_mul(gates, cells);

    return require_shape(call, weights, &SHAPE(dim_add(shape_dim(x_shape, -1), cells), width)) &&
           require_shape(call, bias, &SHAPE(width));
}

bool shape_lstm(struct shape_call *call)
{
    int first = call->in_count - LSTM_INPUTS;
    struct shape shape = shape_of_rank(2);

    if (!require_rank(call, first + LSTM_X, 2 + first) || (first && !require_count(call, 0, 1)))
        return false;
    for (int state = LSTM_CS_PREV; state <= LSTM_H_PREV; state++)
        if (!require_layer(call, first + LSTM_X, first + state, first + LSTM_W, first + LSTM_B,
                           LSTM_GATES, &shape))
            return false;
    for (int i = LSTM_WCI; attr_bool(call->node, "use_peephole") && i <= LSTM_WCO; i++)
        if (!require_shape(call, first + i, &SHAPE(shape.dims[1])))
            return false;
    if (first)
        shape_insert(&shape, 0, shape_dim(&call->in[first + LSTM_X].shape, 0));
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = shape;
    return true;
}

bool shape_gru(struct shape_call *call)
{
    struct shape shape = shape_of_rank(2);

    if (!require_rank(call, GRU_X, 2) ||
        !require_layer(call, GRU_X, GRU_H_PREV, GRU_W_RU, GRU_B_RU, 2, &shape) ||
        !require_layer(call, GRU_X, GRU_H_PREV, GRU_W_C, GRU_B_C, 1, &shape))
        return false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = shape;
    return true;
}

/* Puts each row of x, then the same row of the state, into `joined`. */
static void join(struct tensor *joined, const float *x, const float *state, int64_t cells)
{
    int64_t width = joined->shape.dims[1], inputs = width - cells;

    for (int64_t row = 0; row < joined->shape.dims[0]; row++) {
        memcpy(joined->f32 + row * width, x + row * inputs, (size_t)inputs * sizeof *x);
        memcpy(joined->f32 + row * width + inputs, state + row * cells, (size_t)cells * sizeof *x);
    }
}

static void dense(const struct runtime *runtime, struct tensor *out, const struct tensor *joined,
                  const struct tensor *weights, const struct tensor *bias, struct tensor **packed)
{
    struct gemm gemm =
        plain_gemm(out, joined, weights, joined->shape.dims[0], joined->shape.dims[1], bias->count);

    gemm.epilogue.bias = bias->f32;
    gemm.packed = packed;
    gemm_run(runtime, &gemm);
}

static float peep(const struct lstm *lstm, int weights, int64_t cell, float state)
{
    return lstm->has_peephole ? state * lstm->in[weights]->f32[cell] : 0;
}

/* Computes element `index` of a time step, which starts at `first` in the outputs. */
static void lstm_cell(const struct lstm *lstm, int64_t first, int64_t index, float previous)
{
    int64_t cells = lstm->cells, cell = index % cells;
    const float *gates = lstm->gates->f32 + (index - cell) * LSTM_GATES + cell;
    float out[LSTM_OUTPUTS];

    out[LSTM_I] = float_sigmoid(gates[0] + peep(lstm, LSTM_WCI, cell, previous));
    out[LSTM_F] = float_sigmoid(gates[lstm->forget_gate * cells] + lstm->forget_bias +
                                peep(lstm, LSTM_WCF, cell, previous));
    out[LSTM_CI] = float_tanh(gates[lstm->cell_gate * cells]);
    out[LSTM_CS] = out[LSTM_I] * out[LSTM_CI] + out[LSTM_F] * previous;
    if (lstm->clip > 0)
        out[LSTM_CS] = float_max(float_min(out[LSTM_CS], lstm->clip), -lstm->clip);
    out[LSTM_O] = float_sigmoid(gates[3 * cells] + peep(lstm, LSTM_WCO, cell, out[LSTM_CS]));
    out[LSTM_CO] = float_tanh(out[LSTM_CS]);
    out[LSTM_H] = out[LSTM_O] * out[LSTM_CO];
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        lstm->call->out[i]->f32[first + index] = out[i];
}

static void lstm_steps(const struct lstm *lstm, int64_t steps)
{
    struct tensor *const *in = lstm->in, *const *out = lstm->call->out, *packed = NULL;
    const float *cs = in[LSTM_CS_PREV]->f32, *h = in[LSTM_H_PREV]->f32;
    int64_t size = lstm->batch * lstm->cells;

    for (int64_t step = 0; step < steps; step++) {
        join(lstm->joined, in[LSTM_X]->f32 + step * (lstm->joined->count - size), h, lstm->cells);
        dense(lstm->call->runtime, lstm->gates, lstm->joined, in[LSTM_W], in[LSTM_B],
              steps > 1 ? &packed : NULL);
        for (int64_t i = 0; i < size; i++)
            lstm_cell(lstm, step * size, i, cs[i]);
        cs = out[LSTM_CS]->f32 + step * size;
        h = out[LSTM_H]->f32 + step * size;
    }
    tensor_release(packed);
}

bool cpu_lstm(struct kernel_call *call)
{
    const struct node *node = call->node;
    bool is_sequence = node->op != OP_LSTMBlockCell, is_v2 = node->op == OP_BlockLSTMV2;
    struct lstm lstm = {.call = call,
                        .in = call->in + is_sequence,
                        .batch = shape_dim(&call->out[0]->shape, -2),
                        .cells = shape_dim(&call->out[0]->shape, -1),
                        .forget_gate = is_v2 ? 1 : 2,
                        .cell_gate = is_v2 ? 2 : 1,
                        .forget_bias = is_v2 ? 0 : attr_float(node, "forget_bias"),
                        .clip = attr_float(node, "cell_clip"),
                        .has_peephole = attr_bool(node, "use_peephole")};
    int64_t steps = is_sequence ? tensor_get_int(call->in[0], 0) : 1;

    if (steps < 0 || (is_sequence && steps > call->out[0]->shape.dims[0]))
        return bad_input(call->err, "the input does not have %" PRId64 " time steps", steps);
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        tensor_clear(call->out[i]);
    lstm.joined = tensor_new(DT_FLOAT, &SHAPE(lstm.batch, lstm.in[LSTM_W]->shape.dims[0]));
    lstm.gates = tensor_new(DT_FLOAT, &SHAPE(lstm.batch, LSTM_GATES * lstm.cells));
    lstm_steps(&lstm, steps);
    tensor_release(lstm.joined);
    tensor_release(lstm.gates);
    return true;
}

bool cpu_gru(struct kernel_call *call)
{
    struct tensor *const *in = call->in, *const *out = call->out;
    int64_t batch = out[0]->shape.dims[0], cells = out[0]->shape.dims[1];
    struct tensor *joined = tensor_new(DT_FLOAT, &SHAPE(batch, in[GRU_W_C]->shape.dims[0]));
    struct tensor *gates = tensor_new(DT_FLOAT, &SHAPE(batch, 2 * cells));
    const float *previous = in[GRU_H_PREV]->f32;
    float *r = out[GRU_R]->f32, *u = out[GRU_U]->f32, *c = out[GRU_C]->f32, *h = out[GRU_H]->f32;

    join(joined, in[GRU_X]->f32, previous, cells);
    dense(call->runtime, gates, joined, in[GRU_W_RU], in[GRU_B_RU], NULL);
    for (int64_t i = 0; i < batch * cells; i++) {
        r[i] = float_sigmoid(gates->f32[i + i / cells * cells]);
        u[i] = float_sigmoid(gates->f32[i + i / cells * cells + cells]);
        h[i] = r[i] * previous[i];
    }
    join(joined, in[GRU_X]->f32, h, cells);
    dense(call->runtime, out[GRU_C], joined, in[GRU_W_C], in[GRU_B_C], NULL);
    for (int64_t i = 0; i < batch * cells; i++) {
        c[i] = float_tanh(c[i]);
        h[i] = u[i] * (previous[i] - c[i]) + c[i];
    }
    tensor_release(joined);
    tensor_release(gates);
    return true;
}
