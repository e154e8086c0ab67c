/* Decomposes the LSTM and GRU block ops. */
#include "ops/nn/recurrent.h"
#include "passes/control/scan.h"
#include "passes/decompose/decompose.h"

static struct value *emit_dense(struct builder *b, struct value *x, struct value *state,
                                struct value *weights, struct value *bias)
{
    return emit_add(b, emit2(b, OP_MatMul, emit_concat(b, VALUES(x, state), 1), weights), bias);
}

static struct value *emit_gate(struct builder *b, const struct node *node, struct value *sum,
                               struct value *state, struct value *peephole)
{
    if (attr_bool(node, "use_peephole"))
        sum = emit_add(b, sum, emit_mul(b, state, peephole));
    return emit1(b, OP_Sigmoid, sum);
}

/* Emits one LSTM step. The gates come as i, c, f, o, but in BlockLSTMV2 as i, f, c, o. */
static void emit_lstm_step(struct builder *b, const struct node *node,
                           struct value *const in[LSTM_INPUTS], struct value *out[LSTM_OUTPUTS])
{
    bool is_v2 = node->op == OP_BlockLSTMV2;
    float clip = attr_float(node, "cell_clip");
    struct node *gates = emit_split(
        b, emit_dense(b, in[LSTM_X], in[LSTM_H_PREV], in[LSTM_W], in[LSTM_B]), 1, LSTM_GATES);
    struct value *forget = output(gates, is_v2 ? 1 : 2);

    if (!is_v2 && attr_float(node, "forget_bias") != 0)
        forget = emit_shifted(b, forget, attr_float(node, "forget_bias"));
    out[LSTM_I] = emit_gate(b, node, output(gates, 0), in[LSTM_CS_PREV], in[LSTM_WCI]);
    out[LSTM_F] = emit_gate(b, node, forget, in[LSTM_CS_PREV], in[LSTM_WCF]);
    out[LSTM_CI] = emit1(b, OP_Tanh, output(gates, is_v2 ? 2 : 1));
    out[LSTM_CS] = emit_add(b, emit_mul(b, out[LSTM_I], out[LSTM_CI]),
                            emit_mul(b, out[LSTM_F], in[LSTM_CS_PREV]));
    if (clip > 0)
        out[LSTM_CS] =
            emit3(b, OP_ClipByValue, out[LSTM_CS], emit_float(b, -clip), emit_float(b, clip));
    out[LSTM_O] = emit_gate(b, node, output(gates, 3), out[LSTM_CS], in[LSTM_WCO]);
    out[LSTM_CO] = emit1(b, OP_Tanh, out[LSTM_CS]);
    out[LSTM_H] = emit_mul(b, out[LSTM_O], out[LSTM_CO]);
}

struct value *expand_lstm_cell(struct builder *b, struct node *node)
{
    struct value *in[LSTM_INPUTS], *out[LSTM_OUTPUTS];

    for (int i = 0; i < LSTM_INPUTS; i++)
        in[i] = input(node, i);
    emit_lstm_step(b, node, in, out);
    return replace_outputs(node, out);
}

/* Zeros the steps from the sequence length on. */
static struct value *mask_steps(struct builder *b, const struct node *node, struct value *stack)
{
    struct value *steps = emit_dim(b, input(node, 1 + LSTM_X), 0);
    int64_t length;

    if (known_int(input(node, 0), &length) && length == element_of(steps, 0))
        return stack;

    struct value *is_live = emit2(b, OP_Less, emit_count_to(b, steps), input(node, 0));

    return emit_select(b, emit_reshape(b, is_live, &SHAPE(UNKNOWN, 1, 1)), stack, emit_float(b, 0));
}

/* block_lstm => a While loop over time, which stacks only the outputs in use */
struct value *expand_lstm_sequence(struct builder *b, struct node *node)
{
    struct value *in[LSTM_INPUTS], *out[LSTM_OUTPUTS], *used[LSTM_OUTPUTS];
    struct scan scan;
    int count = 0;

    scan_begin(&scan, b, emit_dim(b, input(node, 1 + LSTM_X), 0));
    in[LSTM_X] = scan_slice(&scan, input(node, 1 + LSTM_X));
    for (int i = LSTM_CS_PREV; i < LSTM_INPUTS; i++)
        in[i] = (i <= LSTM_H_PREV ? scan_state : scan_capture)(&scan, input(node, 1 + i));
    emit_lstm_step(&scan.body, node, in, out);
    scan_update(&scan, in[LSTM_CS_PREV], out[LSTM_CS]);
    scan_update(&scan, in[LSTM_H_PREV], out[LSTM_H]);
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        if (output(node, i)->uses)
            used[count++] = out[i];
    scan_end(&scan, used, count);
    for (int i = LSTM_OUTPUTS - 1; i >= 0; i--)
        out[i] = output(node, i)->uses ? mask_steps(b, node, used[--count]) : emit_float(b, 0);
    return replace_outputs(node, out);
}

struct value *expand_gru_cell(struct builder *b, struct node *node)
{
    struct value *x = input(node, GRU_X), *previous = input(node, GRU_H_PREV), *out[GRU_OUTPUTS];
    struct value *sums = emit_dense(b, x, previous, input(node, GRU_W_RU), input(node, GRU_B_RU));
    struct node *gates = emit_split(b, emit1(b, OP_Sigmoid, sums), 1, 2);

    out[GRU_R] = output(gates, 0);
    out[GRU_U] = output(gates, 1);
    out[GRU_C] = emit1(b, OP_Tanh,
                       emit_dense(b, x, emit_mul(b, out[GRU_R], previous), input(node, GRU_W_C),
                                  input(node, GRU_B_C)));
    out[GRU_H] =
        emit_add(b, emit_mul(b, out[GRU_U], emit_sub(b, previous, out[GRU_C])), out[GRU_C]);
    return replace_outputs(node, out);
}
