#include "passes/control/scan.h"

#include "passes/control/lists.h"
#include "passes/control/loops.h"

enum { STEP, STEPS };

struct value *scan_state(struct scan *scan, struct value *initial)
{
    struct value *arg =
        graph_add_arg(scan->body.graph, "arg", dtype_of(initial), shape_of(initial));
    struct type type = initial->type;

    type.value = type.partial = NULL;
    value_set_type(arg, &type);
    graph_add_result(scan->body.graph, "result", arg);
    vec_push(&scan->initial, initial);
    return arg;
}

void scan_update(struct scan *scan, const struct value *state, struct value *next)
{
    node_set_input(scan->body.graph->sink, graph_arg_index(scan->body.graph, state->def), next);
}

void scan_begin(struct scan *scan, struct builder *b, struct value *steps)
{
    *scan = (struct scan){.body = {graph_new(b->graph->module, "step"), b->scope}, .outer = b};
    scan->step = scan_state(scan, emit_int(b, 0));
    scan_state(scan, steps);
    scan_update(scan, scan->step, emit_add_int(&scan->body, scan->step, 1));
}

struct value *scan_capture(struct scan *scan, struct value *value)
{
    if (value->type.value)
        return emit_tensor(&scan->body, tensor_retain(value->type.value));
    if (constant_of(value))
        return emit_constant(&scan->body, constant_retain(constant_of(value)));
    return scan_state(scan, value);
}

struct value *scan_slice(struct scan *scan, struct value *value)
{
    return emit_gather(&scan->body, scan_capture(scan, value), scan->step, 0);
}

static struct graph *emit_condition(const struct scan *scan)
{
    struct builder b = {graph_new(scan->outer->graph->module, "has_steps"), scan->outer->scope};

    for (int i = 0; i < scan->initial.count; i++)
        graph_add_arg(b.graph, "arg", dtype_of(scan->initial.items[i]),
                      shape_of(scan->initial.items[i]));

    struct value *holds =
        emit2(&b, OP_Less, function_arg(b.graph, STEP), function_arg(b.graph, STEPS));

    if (scan->goes_on)
        holds =
            emit_and(&b, holds,
                     function_arg(b.graph, graph_arg_index(scan->body.graph, scan->goes_on->def)));
    graph_add_result(b.graph, "result", holds);
    return b.graph;
}

/* Adds a list that the value is pushed to, and returns the number of that variable. */
static int collect(struct scan *scan, struct value *item)
{
    struct builder *b = scan->outer;
    struct value *list = scan_state(scan, emit_empty_list(b, dtype_of(item)));
    int variable = scan->initial.count - 1;

    scan_update(scan, list, emit2(&scan->body, OP_TensorListPushBack, list, item));
    /* The body also returns the item, since a runtime may free what a function does not return. */
    scan_update(scan, scan_state(scan, emit_zero(b, dtype_of(item))), item);
    return variable;
}

void scan_end(struct scan *scan, struct value **collected, int count)
{
    struct builder *b = scan->outer;
    int *variables = xcalloc((size_t)count, sizeof *variables);
    int64_t steps;

    for (int i = 0; i < count; i++)
        variables[i] = collect(scan, collected[i]);
    scan->loop = emit_node(
        b, OP_While, VALUES_OF(scan->initial),
        ATTRS(FUNC_ATTR("cond", emit_condition(scan)), FUNC_ATTR("body", scan->body.graph)));
    if (scan->goes_on || !known_int(scan->initial.items[STEPS], &steps))
        steps = UNKNOWN;
    for (int i = 0; i < count; i++)
        collected[i] = emit(
            b, OP_TensorListStack,
            VALUES(output(scan->loop, variables[i]), emit_element_shape(b, shape_of(collected[i]))),
            ATTRS(TYPE_ATTR("element_dtype", dtype_of(collected[i])),
                  INT_ATTR("num_elements", steps)));
    free(variables);
    vec_free(&scan->initial);
}

void scan_abandon(struct scan *scan)
{
    vec_free(&scan->initial);
}

struct value *scan_final(const struct scan *scan, const struct value *state)
{
    return output(scan->loop, graph_arg_index(scan->body.graph, state->def));
}
