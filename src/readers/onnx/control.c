/* ONNX's If, Loop and Scan. Their graphs may read any value from outside, which becomes an
 * argument. */
#include <math.h>

#include "passes/control/scan.h"
#include "readers/onnx/reader.h"

enum { MOST_UNROLLED_STEPS = 256 };

/* A loop under construction. The body's inputs are its states, after any that `first_state` counts.
 */
struct onnx_iteration {
    struct imported_op *c;
    const Onnx__Graph *body;
    struct scan scan;
    value_vec initial, states, results;
    struct shape *shapes; /* of the states, wide enough for every step */
    int first_state;
};

static const Onnx__Graph *graph_setting(struct imported_op *c, const char *name)
{
    struct onnx_reader *reader = scope_of(c)->reader;
    const Onnx__Attribute *found = typed_setting(c, name, ONNX_GRAPH);
    const Onnx__Graph *graph =
        found ? message_unpack(&reader->messages, &onnx__graph__descriptor,
                               message_in_file(found->graph_in_file), reader->err)
              : NULL;

    reader->has_failed |= found && !graph;
    if (!graph)
        refuse_op(c, "it has no %s", name);
    return graph;
}

static struct onnx_scope inner_scope(struct imported_op *c, struct graph *graph)
{
    struct onnx_scope inner = *scope_of(c);

    inner.b.graph = graph;
    inner.values = (struct strmap){0};
    inner.outer = scope_of(c);
    inner.capture = NULL;
    return inner;
}

/* Frees the scope's names. */
static bool read_inner(struct imported_op *c, struct onnx_scope *inner, const Onnx__Graph *graph,
                       value_vec *results)
{
    bool ok = read_graph_body(inner, graph, results);

    inner->reader->has_failed |= !ok;
    strmap_free(&inner->values);
    if (!ok)
        refuse_op(c, "it is damaged");
    return ok;
}

static struct value *add_arg_like(struct graph *graph, const struct value *value)
{
    return graph_add_arg(graph, "captured", dtype_of(value), shape_of(value));
}

/* The context lists the If's operands, which both branches take in that order. */
static struct value *capture_in_branch(struct onnx_scope *self, struct value *value)
{
    value_vec *operands = self->context;

    if (value->type.value)
        return emit_tensor(&self->b, tensor_retain(value->type.value));
    if (constant_of(value))
        return emit_constant(&self->b, constant_retain(constant_of(value)));
    vec_push(operands, value);
    return add_arg_like(self->b.graph, value);
}

static void match_operands(struct graph *branch, const value_vec *operands)
{
    while (branch->args.count < operands->count - 1)
        add_arg_like(branch, operands->items[branch->args.count + 1]);
}

static struct graph *read_branch(struct imported_op *c, const char *name, value_vec *operands)
{
    const Onnx__Graph *graph = graph_setting(c, name);
    struct onnx_scope inner = inner_scope(c, graph_new(c->module, name));
    value_vec results = {0};

    inner.capture = capture_in_branch;
    inner.context = operands;
    match_operands(inner.b.graph, operands);
    if (graph && read_inner(c, &inner, graph, &results) &&
        (results.count < MAX(c->out_count, 1) || graph->n_input > 0))
        refuse_op(c, "its %s has the wrong inputs or outputs", name);
    for (int i = 0; i < MIN(results.count, MAX(c->out_count, 1)); i++)
        graph_add_result(inner.b.graph, "result", results.items[i]);
    vec_free(&results);
    return inner.b.graph;
}

/* Only the branch that is taken is read, since the other need not fit the shapes. */
static struct value *inline_branch(struct builder *b, struct imported_op *c, bool is_true)
{
    const Onnx__Graph *graph = graph_setting(c, is_true ? "then_branch" : "else_branch");
    struct onnx_scope inner = inner_scope(c, b->graph);
    value_vec results = {0};

    if (graph)
        read_inner(c, &inner, graph, &results);
    for (int i = 0; !c->refusal && i < MIN(c->out_count, results.count); i++)
        c->out[i] = results.items[i];
    vec_free(&results);
    return c->out_count > 0 ? c->out[0] : NULL;
}

struct value *onnx_if(struct builder *b, struct imported_op *c)
{
    value_vec operands = {0};
    struct node *node = NULL;

    if (c->in[0]->type.value)
        return inline_branch(b, c, constant_number(c, c->in[0], "condition") != 0);
    vec_push(&operands, emit_reshape(b, c->in[0], &SCALAR_SHAPE));

    struct graph *then = read_branch(c, "then_branch", &operands),
                 *otherwise = c->refusal ? NULL : read_branch(c, "else_branch", &operands);

    match_operands(then, &operands);
    if (!c->refusal)
        node =
            emit_node(b, OP_If, VALUES_OF(operands),
                      ATTRS(FUNC_ATTR("then_branch", then), FUNC_ATTR("else_branch", otherwise)));
    for (int i = 0; node && i < c->out_count; i++)
        c->out[i] = output(node, i);
    vec_free(&operands);
    return node ? output(node, 0) : NULL;
}

static struct value *capture_in_loop(struct onnx_scope *self, struct value *value)
{
    return scan_capture(self->context, value);
}

/* Defines the body's inputs that are no states: a Loop's counter, or this step's slice of each of
 * `scanned`. */
static void define_step_inputs(struct onnx_iteration *loop, struct onnx_scope *inner,
                               struct values scanned)
{
    Onnx__ValueInfo *const *inputs = loop->body->input;

    if (loop->first_state > 0)
        strmap_put(&inner->values, inputs[0]->name,
                   emit_cast(&loop->scan.body, loop->scan.step, DT_INT64));
    for (int i = 0; i < scanned.count; i++)
        strmap_put(&inner->values, inputs[loop->initial.count + i]->name,
                   scan_slice(&loop->scan, scanned.items[i]));
}

/* Returns whether the body was read, and no state changes its shape in a way that it did not
 * expect. */
static bool read_body(struct builder *b, struct onnx_iteration *loop, struct value *steps,
                      struct values scanned)
{
    bool is_steady = true;

    scan_begin(&loop->scan, b, steps);

    struct onnx_scope inner = inner_scope(loop->c, loop->scan.body.graph);

    inner.capture = capture_in_loop;
    inner.context = &loop->scan;
    loop->states.count = loop->results.count = 0;
    for (int i = 0; i < loop->initial.count; i++) {
        vec_push(&loop->states, scan_state(&loop->scan, loop->initial.items[i]));
        set_arg_shape(loop->states.items[i], &loop->shapes[i]);
        strmap_put(&inner.values, loop->body->input[loop->first_state + i]->name,
                   loop->states.items[i]);
    }
    define_step_inputs(loop, &inner, scanned);
    if (!read_inner(loop->c, &inner, loop->body, &loop->results))
        return false;
    if (loop->first_state > 0 && !is_stand_in_value(loop->results.items[0]))
        loop->results.items[0] =
            emit_reshape(&loop->scan.body, loop->results.items[0], &SCALAR_SHAPE);
    for (int i = 0; i < loop->initial.count; i++)
        if (!is_stand_in_value(loop->results.items[i]) &&
            widen_shape(&loop->shapes[i], loop->results.items[i]))
            is_steady = false;
    return is_steady;
}

static bool refuse_with_body(struct imported_op *c, const struct value *result)
{
    if (!is_stand_in_value(result) && dtype_of(result) != DT_VARIANT)
        return false;
    for_each_node (node, result->def->graph)
        if (node->op == OP_Unknown && node->flaw)
            refuse_op(c, "%.80s (%.60s): %s", node->name, node->op_name, node->flaw);
    refuse_op(c, "its body reads the result of a refused op");
    return true;
}

/* Whether a Loop's condition always holds. Then it can be unrolled, and its outputs have a known
 * length. */
static bool only_counts(const struct onnx_iteration *loop)
{
    const struct value *next = loop->results.items[0];

    while (op_has(next->def->op, FORWARDS | RESHAPES))
        next = input(next->def, next->index);
    return is_uniformly(loop->initial.items[0], 1) &&
           (next == loop->states.items[0] || is_uniformly(next, 1));
}

/* Replaces the results by the last states, and then the stacked outputs. */
static bool emit_iteration(struct builder *b, struct onnx_iteration *loop, struct value *steps,
                           struct values scanned)
{
    int states = loop->initial.count;
    const Onnx__Graph *body = loop->body;
    int inputs = loop->first_state + states + scanned.count;
    int outputs = MAX(states, loop->first_state + loop->c->out_count);

    if (body->n_input != (size_t)inputs || body->n_output < (size_t)outputs)
        return refuse_op(loop->c, "its body has the wrong inputs or outputs");
    loop->shapes = arena_alloc(&loop->c->module->arena, (size_t)states, sizeof *loop->shapes);
    for (int i = 0; i < states; i++)
        loop->shapes[i] = *shape_of(loop->initial.items[i]);
    while (!read_body(b, loop, steps, scanned) && !loop->c->refusal)
        scan_abandon(&loop->scan);
    for (int i = 0; !loop->c->refusal && i < loop->results.count; i++)
        if (!refuse_with_body(loop->c, loop->results.items[i]) && i < states)
            scan_update(&loop->scan, loop->states.items[i], loop->results.items[i]);
    if (loop->c->refusal) {
        scan_abandon(&loop->scan);
        return false;
    }
    if (loop->first_state > 0 && !only_counts(loop))
        loop->scan.goes_on = loop->states.items[0];
    scan_end(&loop->scan, loop->results.items + states, loop->results.count - states);
    for (int i = 0; i < states; i++)
        loop->results.items[i] = scan_final(&loop->scan, loop->states.items[i]);
    return true;
}

static struct value *finish_iteration(struct onnx_iteration *loop)
{
    struct imported_op *c = loop->c;

    for (int i = 0; !c->refusal && i < c->out_count; i++)
        c->out[i] = loop->results.items[loop->first_state + i];
    vec_free(&loop->initial);
    vec_free(&loop->states);
    vec_free(&loop->results);
    return c->out_count > 0 ? c->out[0] : NULL;
}

/* Reads the body once, in the graph round it. `states` begins with the condition. */
static void inline_step(struct imported_op *c, const Onnx__Graph *body, int step, value_vec *states)
{
    struct onnx_scope inner = inner_scope(c, scope_of(c)->b.graph);

    strmap_put(&inner.values, body->input[0]->name, emit_scalar(&inner.b, DT_INT64, step));
    for (int i = 0; i < states->count; i++)
        strmap_put(&inner.values, body->input[1 + i]->name, states->items[i]);
    states->count = 0;
    if (read_inner(c, &inner, body, states))
        for (int i = 0; i < states->count; i++)
            if (is_stand_in_value(states->items[i]))
                refuse_with_body(c, states->items[i]);
}

/* A sequence exists only while the model is read, so a loop that carries one is unrolled. */
static struct value *unroll_loop(struct builder *b, struct imported_op *c)
{
    const Onnx__Graph *body = graph_setting(c, "body");
    double steps =
        operand_at(c, 0)
            ? constant_number(c, c->in[0], "number of steps, with a sequence as its state,")
            : INFINITY;
    value_vec states = {0};

    if (!body || body->n_input != (size_t)c->in_count || body->n_output + 1 != body->n_input ||
        c->out_count > c->in_count - 2 || !(steps <= MOST_UNROLLED_STEPS))
        return refuse_op(
            c, "with a sequence as its state, it may give only its states, in up to %d steps",
            MOST_UNROLLED_STEPS);
    vec_push(&states, operand_at(c, 1) ? c->in[1] : emit_scalar(b, DT_BOOL, 1));
    for (int i = 2; i < c->in_count; i++)
        vec_push(&states, c->in[i]);
    for (int step = 0;
         step < steps && !c->refusal &&
         constant_number(c, states.items[0], "condition, with a sequence as its state,") != 0;
         step++)
        inline_step(c, body, step, &states);
    for (int i = 0; !c->refusal && i < c->out_count; i++)
        c->out[i] = states.items[1 + i];
    vec_free(&states);
    return c->out_count > 0 ? c->out[0] : NULL;
}

/* The first state is the condition. */
struct value *onnx_loop(struct builder *b, struct imported_op *c)
{
    for (int i = 2; i < c->in_count; i++)
        if (dtype_of(c->in[i]) == DT_VARIANT)
            return unroll_loop(b, c);

    struct onnx_iteration loop = {.c = c, .body = graph_setting(c, "body"), .first_state = 1};
    struct value *most = operand_at(c, 0), *condition = operand_at(c, 1);
    struct value *steps = emit_int(b, INT32_MAX);

    if (most)
        steps = emit_reshape(
            b,
            emit_cast(b, most->type.value ? emit_bounded(b, most, 0, INT32_MAX) : most, DT_INT32),
            &SCALAR_SHAPE);
    vec_push(&loop.initial,
             condition ? emit_reshape(b, condition, &SCALAR_SHAPE) : emit_scalar(b, DT_BOOL, 1));
    for (int i = 2; i < c->in_count; i++)
        vec_push(&loop.initial, c->in[i]);
    if (loop.body)
        emit_iteration(b, &loop, steps, NO_VALUES);
    return finish_iteration(&loop);
}

/* Moves a scanned axis to the front or from it, and reverses it there if its direction says so. */
static struct value *emit_scanned(struct builder *b, struct imported_op *c, struct value *x,
                                  int index, bool is_input)
{
    const Onnx__Attribute *axes =
        typed_setting(c, is_input ? "scan_input_axes" : "scan_output_axes", ONNX_INTS);
    const Onnx__Attribute *ways =
        typed_setting(c, is_input ? "scan_input_directions" : "scan_output_directions", ONNX_INTS);
    int axis =
        axes && (size_t)index < axes->n_ints ? valid_axis(c, axes->ints[index], rank_of(x)) : 0;

    x = is_input ? emit_move_axis(b, x, axis, 0) : x;
    x = ways && (size_t)index < ways->n_ints && ways->ints[index]
            ? emit2(b, OP_ReverseV2, x, emit_ints(b, 0))
            : x;
    return is_input ? x : emit_move_axis(b, x, 0, axis);
}

struct value *onnx_scan(struct builder *b, struct imported_op *c)
{
    struct onnx_iteration loop = {.c = c, .body = graph_setting(c, "body")};
    int count = count_setting(c, "num_scan_inputs", 0, 1), states = c->in_count - count;

    if (opset_of(c) < 9 || states < 0 || !loop.body)
        return refuse_op(c, "it needs opset 9 or later, and its num_scan_inputs");

    struct value **scanned = arena_alloc(&c->module->arena, (size_t)count, sizeof(struct value *));

    for (int i = 0; i < c->in_count; i++)
        if (i < states)
            vec_push(&loop.initial, c->in[i]);
        else
            scanned[i - states] = emit_scanned(b, c, c->in[i], i - states, true);
    if (emit_iteration(b, &loop, emit_dim(b, scanned[0], 0), (struct values){scanned, count}))
        for (int i = states; i < loop.results.count; i++)
            loop.results.items[i] = emit_scanned(b, c, loop.results.items[i], i - states, false);
    return finish_iteration(&loop);
}
