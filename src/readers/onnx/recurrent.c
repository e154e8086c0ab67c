/* ONNX's RNN, GRU and LSTM: a loop over time for each direction. The input is projected before it.
 */
#include <strings.h>

#include "passes/control/scan.h"
#include "readers/onnx/reader.h"

enum { INPUT, KERNEL, RECURRENT_KERNEL, BIASES, LENGTHS, INITIAL_STATES, PEEPHOLES = 7 };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

struct onnx_cell;

/* Replaces the states by those after a step. */
typedef void cell_step(struct builder *b, const struct onnx_cell *cell, struct value *projected,
                       struct value **states);

struct cell_type {
    int gates, states, functions;
    enum op defaults[3];
    cell_step *step;
};

/* One direction. Its values lie in the loop's body. */
struct onnx_cell {
    struct imported_op *c;
    int64_t units;
    enum op functions[3];
    struct value *recurrent, *late_bias, *peepholes; /* the last two may be NULL */
};

/* Applies one of the cell's functions, after any clipping. */
static struct value *emit_activated(struct builder *b, const struct onnx_cell *cell, int function,
                                    struct value *x)
{
    double clip = float_setting(cell->c, "clip", 0);

    return emit1(b, cell->functions[function],
                 find_setting(cell->c, "clip") ? emit_bounded(b, x, -clip, clip) : x);
}

static void step_rnn(struct builder *b, const struct onnx_cell *cell, struct value *projected,
                     struct value **states)
{
    states[0] = emit_activated(
        b, cell, 0, emit_add(b, projected, emit2(b, OP_MatMul, states[0], cell->recurrent)));
}

/* The gates are update, reset and candidate. */
static void step_gru(struct builder *b, const struct onnx_cell *cell, struct value *projected,
                     struct value **states)
{
    struct value *h = states[0],
                 *gate_kernel = emit_slice(b, cell->recurrent, 1, 0, 2 * cell->units, 1);
    struct value *kernel = emit_slice(b, cell->recurrent, 1, 2 * cell->units, 0, 1), *recalled;
    struct value *sums = emit_add(b, emit_slice(b, projected, 1, 0, 2 * cell->units, 1),
                                  emit2(b, OP_MatMul, h, gate_kernel));
    struct node *gates = emit_split(b, emit_activated(b, cell, 0, sums), 1, 2);

    if (int_setting(cell->c, "linear_before_reset", 0)) {
        recalled = emit2(b, OP_MatMul, h, kernel);
        recalled = emit_mul(b, output(gates, 1),
                            cell->late_bias ? emit_add(b, recalled, cell->late_bias) : recalled);
    } else {
        recalled = emit2(b, OP_MatMul, emit_mul(b, output(gates, 1), h), kernel);
    }

    struct value *candidate = emit_activated(
        b, cell, 1, emit_add(b, emit_slice(b, projected, 1, 2 * cell->units, 0, 1), recalled));

    states[0] = emit_add(b, candidate, emit_mul(b, output(gates, 0), emit_sub(b, h, candidate)));
}

/* The gates are input, output, forget and candidate, and the first three may have peepholes. */
static struct value *emit_gate(struct builder *b, const struct onnx_cell *cell, struct node *sums,
                               int gate, struct value *memory)
{
    struct value *sum = output(sums, gate);

    if (cell->peepholes)
        sum = emit_add(b, sum,
                       emit_mul(b, memory,
                                emit_slice(b, cell->peepholes, 0, gate * cell->units,
                                           (gate + 1) * cell->units, 1)));
    return emit_activated(b, cell, 0, sum);
}

static void step_lstm(struct builder *b, const struct onnx_cell *cell, struct value *projected,
                      struct value **states)
{
    struct node *sums = emit_split(
        b, emit_add(b, projected, emit2(b, OP_MatMul, states[0], cell->recurrent)), 1, 4);
    struct value *admitted = emit_gate(b, cell, sums, 0, states[1]);
    struct value *kept = int_setting(cell->c, "input_forget", 0)
                             ? emit_from_scalar(b, OP_Sub, 1, admitted)
                             : emit_gate(b, cell, sums, 2, states[1]);

    states[1] = emit_add(b, emit_mul(b, kept, states[1]),
                         emit_mul(b, admitted, emit_activated(b, cell, 1, output(sums, 3))));
    states[0] = emit_mul(b, emit_gate(b, cell, sums, 1, states[1]),
                         emit1(b, cell->functions[2], states[1]));
}

/* Only functions without parameters are read, so activation_alpha and activation_beta do not
 * matter. */
static void read_functions(struct imported_op *c, const struct cell_type *type, int direction,
                           struct onnx_cell *cell)
{
    static const enum op known[] = {OP_Sigmoid, OP_Tanh, OP_Relu, OP_Softsign, OP_Softplus};
    const Onnx__Attribute *given = typed_setting(c, "activations", ONNX_STRINGS);

    for (int i = 0; i < type->functions; i++) {
        size_t at = (size_t)direction * (size_t)type->functions + (size_t)i, found = 0;
        ProtobufCBinaryData name =
            given && at < given->n_strings ? given->strings[at] : (ProtobufCBinaryData){0};

        while (found < COUNT_OF(known) &&
               (name.len != strlen(op_name(known[found])) || !name.data ||
                strncasecmp((const char *)name.data, op_name(known[found]), name.len) != 0))
            found++;
        cell->functions[i] = found < COUNT_OF(known) ? known[found] : type->defaults[i];
        if (given && found == COUNT_OF(known))
            refuse_op(c, "its activations must be Sigmoid, Tanh, Relu, Softsign or Softplus");
    }
}

/* Returns NULL if the operand is left out. */
static struct value *emit_direction(struct builder *b, struct imported_op *c, int operand,
                                    int direction)
{
    bool is_batch_first =
        operand >= INITIAL_STATES && operand < PEEPHOLES && int_setting(c, "layout", 0);

    return operand_at(c, operand)
               ? emit_gather(b, c->in[operand], emit_int(b, direction), is_batch_first)
               : NULL;
}

static struct value *emit_reversed(struct builder *b, struct imported_op *c, struct value *x)
{
    if (!operand_at(c, LENGTHS))
        return emit2(b, OP_ReverseV2, x, emit_ints(b, 0));
    return emit(b, OP_ReverseSequence, VALUES(x, c->in[LENGTHS]),
                ATTRS(INT_ATTR("seq_dim", 0), INT_ATTR("batch_dim", 1)));
}

/* Both biases are added here, but for the part that a GRU's reset gate scales, which becomes
 * `late`. */
static struct value *emit_projection(struct builder *b, struct imported_op *c, struct value *x,
                                     int direction, int64_t units, struct value **late)
{
    struct value *projected = emit_times_matrix(
        b, x, emit_matrix_transpose(b, emit_direction(b, c, KERNEL, direction), 2));

    if (!operand_at(c, BIASES))
        return projected;

    struct node *halves = emit_split(b, emit_direction(b, c, BIASES, direction), 0, 2);
    struct value *second = output(halves, 1);

    if (int_setting(c, "linear_before_reset", 0)) {
        *late = emit_slice(b, second, 0, 2 * units, 0, 1);
        second = emit_concat(
            b, VALUES(emit_slice(b, second, 0, 0, 2 * units, 1), emit1(b, OP_ZerosLike, *late)), 0);
    }
    return emit_add(b, projected, emit_add(b, output(halves, 0), second));
}

/* Beyond a sequence's length the states stay, and the output is zero. Returns the output. */
static struct value *emit_step(struct scan *scan, const struct onnx_cell *cell,
                               const struct cell_type *type, struct value *projected,
                               struct value **states)
{
    struct builder *b = &scan->body;
    struct value *next[2] = {states[0], states[1]}, *lengths = operand_at(cell->c, LENGTHS),
                 *is_live = NULL;

    type->step(b, cell, scan_slice(scan, projected), next);
    if (lengths)
        is_live = emit_expand(
            b, emit2(b, OP_Less, scan->step, emit_cast(b, scan_capture(scan, lengths), DT_INT32)),
            1);
    for (int i = 0; i < type->states; i++)
        scan_update(scan, states[i],
                    is_live ? emit_select(b, is_live, next[i], states[i]) : next[i]);
    for_each_node (node, b->graph)
        if (node->flaw)
            refuse_op(cell->c, "%s", node->flaw);
    return is_live ? emit_select(b, is_live, next[0], emit_zero(b, dtype_of(projected))) : next[0];
}

/* In onnxruntime, a sequence of length 0 ends in zeros, and not in its initial state. */
static struct value *emit_zeros_if_empty(struct builder *b, struct imported_op *c,
                                         struct value *state, int initial)
{
    if (!operand_at(c, LENGTHS) || !operand_at(c, initial))
        return state;
    return emit_scalar_where(b, emit_expand(b, emit_is_zero(b, c->in[LENGTHS]), 1), 0, state);
}

/* Sets `results` to the outputs of all steps, and then the last states. */
static void emit_pass(struct builder *b, struct imported_op *c, const struct cell_type *type,
                      int direction, bool is_reversed, struct value **results)
{
    struct onnx_cell cell = {.c = c, .units = fixed_size(c, c->in[RECURRENT_KERNEL], 2)};
    struct value *x = int_setting(c, "layout", 0) ? emit_move_axis(b, c->in[INPUT], 0, 1)
                                                  : c->in[INPUT],
                 *late = NULL, *states[2] = {0};
    struct value *projected = emit_projection(b, c, is_reversed ? emit_reversed(b, c, x) : x,
                                              direction, cell.units, &late);
    struct value *peepholes = emit_direction(b, c, PEEPHOLES, direction);
    struct scan scan;

    read_functions(c, type, direction, &cell);
    scan_begin(&scan, b, emit_dim(b, x, 0));
    cell.recurrent = scan_capture(
        &scan, emit_matrix_transpose(b, emit_direction(b, c, RECURRENT_KERNEL, direction), 2));
    cell.late_bias = late ? scan_capture(&scan, late) : NULL;
    cell.peepholes = peepholes ? scan_capture(&scan, peepholes) : NULL;
    for (int i = 0; i < type->states; i++) {
        struct value *initial = emit_direction(b, c, INITIAL_STATES + i, direction);

        states[i] = scan_state(
            &scan, initial ? initial
                           : emit_zeros(b, dtype_of(x),
                                        VALUES(emit_dim(b, x, 1), emit_int(b, cell.units))));
    }
    results[0] = emit_step(&scan, &cell, type, projected, states);
    scan_end(&scan, results, 1);
    results[0] = is_reversed ? emit_reversed(b, c, results[0]) : results[0];
    for (int i = 0; i < type->states; i++)
        results[1 + i] =
            emit_zeros_if_empty(b, c, scan_final(&scan, states[i]), INITIAL_STATES + i);
}

static struct value *emit_recurrence(struct builder *b, struct imported_op *c,
                                     const struct cell_type *type)
{
    int way = choice_setting(c, "direction", "forward reverse bidirectional"),
        count = way == BIDIRECTIONAL ? 2 : 1;
    int64_t units = fixed_size(c, c->in[RECURRENT_KERNEL], 2);
    bool is_batch_first = int_setting(c, "layout", 0);
    struct value *passes[2][3], *first = NULL;

    if (int_setting(c, "hidden_size", units) != units || dim_of(c->in[KERNEL], 0) != count ||
        dim_of(c->in[KERNEL], 1) != type->gates * units ||
        dim_of(c->in[RECURRENT_KERNEL], 1) != type->gates * units)
        return refuse_op(c, "its weights do not fit its hidden_size and direction");
    for (int i = 0; i < count; i++)
        emit_pass(b, c, type, i, way == REVERSE || i == 1, passes[i]);
    for (int i = 0; i < MIN(c->out_count, 1 + type->states); i++) {
        struct value *both[] = {passes[0][i], passes[count - 1][i]};

        c->out[i] = emit(b, OP_Pack, (struct values){both, count}, ATTRS(INT_ATTR("axis", i == 0)));
        c->out[i] = is_batch_first ? emit_move_axis(b, c->out[i], -2, 0) : c->out[i];
        first = c->out[0];
    }
    return first;
}

struct value *onnx_rnn(struct builder *b, struct imported_op *c)
{
    return emit_recurrence(b, c, &(struct cell_type){1, 1, 1, {OP_Tanh}, step_rnn});
}

struct value *onnx_gru(struct builder *b, struct imported_op *c)
{
    return emit_recurrence(b, c, &(struct cell_type){3, 1, 2, {OP_Sigmoid, OP_Tanh}, step_gru});
}

struct value *onnx_lstm(struct builder *b, struct imported_op *c)
{
    return emit_recurrence(b, c,
                           &(struct cell_type){4, 2, 3, {OP_Sigmoid, OP_Tanh, OP_Tanh}, step_lstm});
}
