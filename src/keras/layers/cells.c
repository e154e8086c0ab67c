/* What SimpleRNN, GRU and LSTM cells compute. */
#include "keras/layers/builders.h"

/* Transposes each gate's matrix from cuDNN's layout. Input kernels are saved in Keras's shape. */
static struct value *from_cudnn(struct cell *cell, struct value *kernel, bool is_recurrent)
{
    struct builder *b = &cell->call.b;
    const struct node *gates = emit_split(b, kernel, 1, cell->gates);
    struct value *parts[4];

    for (int i = 0; i < gates->output_count; i++) {
        parts[i] = output(gates, i);
        if (!is_recurrent)
            parts[i] = emit_reshape(b, parts[i], &SHAPE(cell->units, dim_of(kernel, 0)));
        parts[i] = emit_move_axis(b, parts[i], 0, 1);
    }
    return emit_concat(b, (struct values){parts, gates->output_count}, 1);
}

static struct value *cell_kernel(struct cell *cell, const char *name, int64_t depth)
{
    struct shape shape = kernel_shape(&cell->window, depth, cell->units * cell->gates);
    struct value *kernel = call_weight(&cell->call, name, &shape);

    return cell->is_cudnn ? from_cudnn(cell, kernel, streq(name, "recurrent_kernel")) : kernel;
}

/* Returns the bias for the input's kernel or for the recurrent one, or NULL if there is none. */
static struct value *cell_bias(struct cell *cell, bool is_recurrent)
{
    struct builder *b = &cell->call.b;
    int64_t width = cell->units * cell->gates;
    struct shape shape = cell->is_cudnn      ? SHAPE(2 * width)
                         : cell->reset_after ? SHAPE(2, width)
                                             : SHAPE(width);
    struct value *bias =
        is_recurrent && !cell->reset_after ? NULL : call_weight(&cell->call, "bias", &shape);

    if (!bias || (!cell->is_cudnn && !cell->reset_after))
        return bias;
    bias = emit_reshape(b, bias, &SHAPE(2, width));
    if (!cell->reset_after)
        return emit_reduce(b, OP_Sum, bias, emit_ints(b, 0), false);
    return emit_squeeze(b, emit_slice(b, bias, 0, is_recurrent, is_recurrent + 1, 1), 0);
}

struct value *cell_project(struct cell *cell, struct value *x)
{
    struct builder *b = &cell->call.b;
    struct value *kernel = cell_kernel(cell, "kernel", dim_of(x, -1)),
                 *bias = cell_bias(cell, false);

    if (cell->window.rank == 0)
        return apply_dense(b, x, kernel, bias);
    return emit_unmerge_axes(
        b, apply_window(b, OP_Conv2D, &cell->window, emit_merge_axes(b, x, 0, 2), kernel, bias), x,
        2);
}

static struct value *recur(struct cell *cell, struct value *state)
{
    struct layer_window window = {cell->window.rank, {0}, {1, 1, 1}, {1, 1, 1}, "same", false};
    struct value *kernel = cell_kernel(cell, "recurrent_kernel", cell->units);

    if (window.rank == 0)
        return apply_dense(&cell->call.b, state, kernel, cell_bias(cell, true));
    return apply_window(&cell->call.b, OP_Conv2D, &window, state, kernel, NULL);
}

/* The gates are input, forget, candidate and output. */
static void step_lstm(struct cell *cell, struct value *projected, struct value **states)
{
    struct builder *b = &cell->call.b;
    const struct node *sums = emit_split(b, emit_add(b, projected, recur(cell, states[0])), -1, 4);
    struct value *gates[4];

    for (int i = 0; i < 4; i++)
        gates[i] =
            activate(b, i == 2 ? &cell->activation : &cell->gate_activation, output(sums, i));

    struct value *kept = emit_mul(b, gates[1], states[1]);

    states[1] = emit_add(b, kept, emit_mul(b, gates[0], gates[2]));
    states[0] = emit_mul(b, gates[3], activate(b, &cell->activation, states[1]));
}

/* The gates are update, reset and candidate. reset_after applies the reset after the MatMul. */
static struct value *step_gru(struct cell *cell, struct value *projected, struct value *state)
{
    struct builder *b = &cell->call.b;
    const struct node *inputs = emit_split(b, projected, 1, 3), *products;
    struct value *kernel = NULL, *gates[2], *past;

    if (cell->reset_after) {
        products = emit_split(b, recur(cell, state), 1, 3);
    } else {
        kernel = cell_kernel(cell, "recurrent_kernel", cell->units);
        products = emit_split(
            b, emit2(b, OP_MatMul, state, emit_slice(b, kernel, 1, 0, 2 * cell->units, 1)), 1, 2);
    }
    for (int i = 0; i < 2; i++)
        gates[i] = activate(b, &cell->gate_activation,
                            emit_add(b, output(inputs, i), output(products, i)));
    past = emit_mul(b, gates[1], kernel ? state : output(products, 2));
    if (kernel)
        past = emit2(b, OP_MatMul, past, emit_slice(b, kernel, 1, 2 * cell->units, 0, 1));

    struct value *candidate = activate(b, &cell->activation, emit_add(b, output(inputs, 2), past));

    /* update * state + (1 - update) * candidate */
    return emit_add(b, candidate, emit_mul(b, gates[0], emit_sub(b, state, candidate)));
}

void cell_step(struct cell *cell, struct value *projected, struct value **states)
{
    struct builder *b = &cell->call.b;

    if (cell->gates == CELL_LSTM)
        step_lstm(cell, projected, states);
    else if (cell->gates == CELL_GRU)
        states[0] = step_gru(cell, projected, states[0]);
    else
        states[0] = activate(b, &cell->activation, emit_add(b, projected, recur(cell, states[0])));
}

bool keras_lone_cell(struct layer_call *call)
{
    return call_refuse(call, "outside an RNN layer");
}
