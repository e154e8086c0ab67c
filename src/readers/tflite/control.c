/* TFLite's IF and WHILE, and its LSTM, which is a loop too. */
#include "passes/control/scan.h"
#include "readers/tflite/reader.h"

/* The gates are input, forget, candidate and output. */
enum {
    LSTM_KERNELS = 1,
    LSTM_RECURRENT = 5,
    LSTM_PEEPHOLES = 9,
    LSTM_BIASES = 12,
    LSTM_PROJECTION = 16,
    LSTM_STATES = 18,
    LSTM_NORMS = 20,
    LSTM_OPERANDS = 24,
    LSTM_GATES = 4
};

/* Reads the subgraph that an option names as a function of arguments like `like`. `shapes` may be
 * NULL for their own. */
static struct graph *read_function(struct imported_op *c, const char *option, struct values like,
                                   const struct shape *shapes, int result_count)
{
    struct tflite_reader *reader = call_of(c)->reader;
    struct builder b = {graph_new(c->module, option), c->name};
    value_vec args = {0}, results = {0};

    for (int i = 0; i < like.count; i++)
        vec_push(&args, graph_add_arg(b.graph, "arg", dtype_of(like.items[i]),
                                      shapes ? &shapes[i] : shape_of(like.items[i])));
    reader->has_failed =
        reader->has_failed || !read_subgraph(reader, &b, subgraph_at(reader, int_option(c, option)),
                                             VALUES_OF(args), &results);
    if (reader->has_failed || results.count != result_count || result_count == 0)
        refuse_op(c, "its %s has the wrong number of outputs", option);
    for (int i = 0; !c->refusal && i < results.count; i++)
        graph_add_result(b.graph, "result",
                         streq(option, "cond") ? emit_reshape(&b, results.items[i], &SCALAR_SHAPE)
                                               : results.items[i]);
    for_each_node (node, b.graph)
        if (node->op == OP_Unknown && node->flaw)
            refuse_op(c, "%.80s (%.60s): %s", node->name, node->op_name, node->flaw);
    vec_free(&args);
    vec_free(&results);
    return b.graph;
}

static struct value *emit_with_outputs(struct builder *b, struct imported_op *c, enum op op,
                                       struct attrs functions)
{
    if (c->refusal)
        return NULL;

    struct node *node = emit_node(b, op, (struct values){c->in, c->in_count}, functions);

    for (int i = 0; i < c->out_count; i++)
        c->out[i] = output(node, i);
    return c->out[0];
}

struct value *tflite_if(struct builder *b, struct imported_op *c)
{
    struct values operands = {c->in + 1, c->in_count - 1};
    struct graph *then = read_function(c, "then", operands, NULL, c->out_count),
                 *otherwise = read_function(c, "else", operands, NULL, c->out_count);

    c->in[0] = emit_reshape(b, c->in[0], &SCALAR_SHAPE);
    return emit_with_outputs(
        b, c, OP_If, ATTRS(FUNC_ATTR("then_branch", then), FUNC_ATTR("else_branch", otherwise)));
}

/* A builder may use the sizes that it sees, so the body is read again if it changes any. */
struct value *tflite_while(struct builder *b, struct imported_op *c)
{
    struct values states = {c->in, c->in_count};
    struct shape *shapes =
        arena_alloc(&call_of(c)->reader->arena, (size_t)states.count, sizeof *shapes);
    struct graph *body = NULL;

    if (c->out_count != states.count)
        return refuse_op(c, "its inputs and outputs differ in number");
    for (int i = 0; i < states.count; i++)
        shapes[i] = *shape_of(states.items[i]);
    for (bool has_widened = true; has_widened;) {
        body = read_function(c, "body", states, shapes, states.count);
        has_widened = false;
        for (int i = 0; !c->refusal && i < states.count; i++)
            has_widened = widen_shape(&shapes[i], graph_result(body, i)) || has_widened;
    }

    struct graph *condition = read_function(c, "cond", states, shapes, 1);

    return emit_with_outputs(b, c, OP_While,
                             ATTRS(FUNC_ATTR("cond", condition), FUNC_ATTR("body", body)));
}

/* Keras's LSTM has all four gates, and nothing more. */
static bool is_plain_lstm(const struct imported_op *c)
{
    for (int i = 1; i < LSTM_OPERANDS; i++) {
        bool is_needed = i < LSTM_PEEPHOLES || (i >= LSTM_BIASES && i < LSTM_PROJECTION) ||
                         (i >= LSTM_STATES && i < LSTM_NORMS);

        if (is_needed != (operand_at(c, i) != NULL))
            return false;
    }
    return is_uniformly(c->in[LSTM_STATES], 0) && is_uniformly(c->in[LSTM_STATES + 1], 0);
}

/* Replaces the output and the memory by those after a step. The kernels stay apart, to keep their
 * precision. */
static void emit_lstm_step(struct scan *scan, struct imported_op *c, struct value *const *projected,
                           struct value *const *recurrent, struct value **states)
{
    struct builder *b = &scan->body;
    struct value *gates[LSTM_GATES];
    double clip = float_option(c, "cell_clip");

    for (int i = 0; i < LSTM_GATES; i++) {
        struct value *sum =
            emit_add(b, scan_slice(scan, projected[i]),
                     emit2(b, OP_MatMul, states[0], scan_capture(scan, recurrent[i])));

        gates[i] = i == 2 ? emit_fused_activation(b, c, sum) : emit1(b, OP_Sigmoid, sum);
    }
    states[1] = emit_add(b, emit_mul(b, gates[1], states[1]), emit_mul(b, gates[0], gates[2]));
    states[1] = clip > 0 ? emit_bounded(b, states[1], -clip, clip) : states[1];
    states[0] = emit_mul(b, gates[3], emit_fused_activation(b, c, states[1]));
    for_each_node (node, b->graph)
        if (node->flaw)
            refuse_op(c, "%s", node->flaw);
}

struct value *tflite_lstm(struct builder *b, struct imported_op *c)
{
    if (!is_plain_lstm(c))
        return refuse_op(
            c,
            "it has coupled gates, peepholes, a projection, layer normalization or a given state");

    bool is_time_major = int_option(c, "time_major");
    struct value *x = is_time_major ? c->in[0] : emit_move_axis(b, c->in[0], 0, 1),
                 *projected[LSTM_GATES], *recurrent[LSTM_GATES];
    struct value *zeros =
        emit_zeros(b, DT_FLOAT,
                   VALUES(emit_dim(b, x, 1), emit_int(b, fixed_size(c, c->in[LSTM_RECURRENT], 0))));
    struct scan scan;

    for (int i = 0; i < LSTM_GATES; i++) {
        projected[i] = emit_add(
            b, emit_times_matrix(b, x, emit_matrix_transpose(b, c->in[LSTM_KERNELS + i], 2)),
            c->in[LSTM_BIASES + i]);
        recurrent[i] = emit_matrix_transpose(b, c->in[LSTM_RECURRENT + i], 2);
    }
    scan_begin(&scan, b, emit_dim(b, x, 0));

    struct value *states[] = {scan_state(&scan, zeros), scan_state(&scan, zeros)},
                 *next[] = {states[0], states[1]};

    emit_lstm_step(&scan, c, projected, recurrent, next);
    for (size_t i = 0; i < COUNT_OF(states); i++)
        scan_update(&scan, states[i], next[i]);
    scan_end(&scan, next, 1);
    return is_time_major ? next[0] : emit_move_axis(b, next[0], 0, 1);
}
