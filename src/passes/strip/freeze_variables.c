/*
 * Removes the variables that are written, by passing their values along instead, as in SSA form.
 * Nodes are visited in an order in which they could run. A read takes the variable's latest value,
 * an assignment replaces it, and If and While carry it through their functions.
 *
 *     AssignVariableOp(v, x), then y = f(ReadVariableOp(v))   =>   y = f(x)
 */
#include "ir/calls.h"
#include "ir/frames.h"
#include "passes/control/flow.h"
#include "passes/control/switches.h"
#include "passes/passes.h"
#include "passes/prepare.h"
#include "passes/variables.h"

/* What one variable holds in the graph being visited. */
struct variable_state {
    struct value *latest;
    struct value *lent; /* the first value that went into a TF1 branch or loop */
};

struct freezer {
    struct pass *pass;
    struct variables variables;
    struct variable_state *states; /* these two by variable */
    struct value **initial;
    bool has_refused;
};

/* A variable that an If or a While takes. */
struct passed {
    struct variable *variable;
    int input;
    struct variable_state outside;
    bool changes;
};

typedef VEC(struct passed) passed_vec;

static bool visit_graph(struct freezer *f, struct graph *graph, bool is_live);

/* Reports only the first problem, since an optimizer has a node for every variable. */
static void refuse(struct freezer *f, const struct node *node, const struct variable *variable,
                   const char *problem)
{
    if (f->has_refused)
        return;
    f->has_refused = true;
    add_error(f->pass->diagnostics, CAUSE_UNSUPPORTED, node->name,
              "%s %s the variable %s, which %s cannot do", node->op_name, problem,
              variable->node->name, f->pass->target->name);
    diagnose_remedy(f->pass->diagnostics,
                    "Export a signature that does not write variables, or that takes its state as "
                    "inputs and returns it as outputs.");
}

static struct variable_state *state_of(const struct freezer *f, const struct variable *variable)
{
    return &f->states[variable->index];
}

/* Follows a value back through the nodes that return their inputs unchanged. */
static struct value *behind_forwards(struct value *value)
{
    while (op_has(value->def->op, FORWARDS))
        value = input(value->def, value->index);
    return value;
}

/* Writing back what the variable holds, as JAX exports do with all their state, changes nothing. */
static void write_variable(struct freezer *f, const struct node *node,
                           const struct variable *variable, struct value *value, int depth)
{
    if (depth > 0)
        refuse(f, node, variable, "inside a TF1 branch or loop writes");
    else if (behind_forwards(value) != behind_forwards(state_of(f, variable)->latest))
        state_of(f, variable)->latest = value;
}

/* Gives the node the variable's value in place of a handle. */
static void pass_value(struct freezer *f, struct node *node, int index,
                       const struct variable *variable, const int *depths)
{
    struct variable_state *state = state_of(f, variable);
    const struct node *source = input(node, index)->def;

    if (source->op == OP_NextIteration)
        return;
    /* Inside a TF1 branch or loop the value arrives along the handle's path, and may be stale. */
    if (depths[source->id] > 0 && state->lent != state->latest)
        refuse(f, node, variable, "inside a TF1 branch or loop follows a write to");
    if (depths[source->id] > 0)
        return;
    node_set_input(node, index, state->latest);
    if (depths[node->id] > 0 && !state->lent)
        state->lent = state->latest;
}

/* `first` is the node's input that the function takes as its first argument. */
static bool visit_function(struct freezer *f, struct graph *function, int first, passed_vec *passed,
                           bool is_live, struct value **finals)
{
    /* Backwards, so that of two handles of one variable the first carries it. */
    for (int i = passed->count - 1; i >= 0; i--) {
        struct value *arg = output(function->args.items[passed->items[i].input - first], 0);

        retype_handle(arg, passed->items[i].variable);
        *state_of(f, passed->items[i].variable) = (struct variable_state){.latest = arg};
    }
    for (int i = 0; i < passed->count; i++)
        finals[i] = state_of(f, passed->items[i].variable)->latest;
    if (!visit_graph(f, function, is_live))
        return false;
    for (int i = 0; i < passed->count; i++) {
        struct value *latest = state_of(f, passed->items[i].variable)->latest;

        passed->items[i].changes |= latest != finals[i];
        finals[i] = latest;
    }
    for (int i = 0; i < passed->count; i++)
        *state_of(f, passed->items[i].variable) = passed->items[i].outside;
    return true;
}

static bool visit_while(struct freezer *f, struct node *loop, passed_vec *passed, bool is_live,
                        int depth)
{
    struct value **finals = xcalloc((size_t)passed->count, sizeof(struct value *));
    struct graph *body = attr_graph(loop, "body");
    bool ok = visit_function(f, attr_graph(loop, "cond"), 0, passed, is_live, finals);

    for (int i = 0; i < passed->count; i++)
        if (passed->items[i].changes)
            refuse(f, loop, passed->items[i].variable, "in its condition writes");
    ok = ok && visit_function(f, body, 0, passed, is_live, finals);
    for (int i = 0; ok && i < passed->count; i++) {
        const struct passed *item = &passed->items[i];

        node_set_input(body->sink, item->input, finals[i]);
        if (item->changes)
            write_variable(f, loop, item->variable, output(loop, item->input), depth);
    }
    free(finals);
    return ok;
}

static bool may_take(const struct node *node, int branch)
{
    const struct tensor *selector = input(node, 0)->type.value;
    int taken;

    return !selector || !node_choose_branch(node, selector, &taken, NULL) || taken == branch;
}

/* A variable that any branch changes becomes one more result of each. */
static bool visit_branches(struct freezer *f, struct node *node, passed_vec *passed, bool is_live,
                           int depth)
{
    size_t count = (size_t)passed->count;
    int branches = node_branch_count(node);
    struct value **finals = xcalloc(count * (size_t)branches, sizeof(struct value *));
    bool ok = true;

    for (int k = 0; ok && k < branches; k++)
        ok = visit_function(f, node_branch(node, k), 1, passed, is_live && may_take(node, k),
                            finals + count * (size_t)k);
    for (size_t i = 0; ok && i < count; i++) {
        const struct variable *variable = passed->items[i].variable;

        if (!passed->items[i].changes)
            continue;
        for (int k = 0; k < branches; k++)
            graph_add_result(node_branch(node, k), variable->node->name,
                             finals[count * (size_t)k + i]);
        node_grow_outputs(node, node->output_count + 1);
        write_variable(f, node, variable, output(node, node->output_count - 1), depth);
    }
    free(finals);
    return ok;
}

static void visit_assignment(struct freezer *f, struct node *assign, const passed_vec *passed,
                             bool is_live, int depth)
{
    if (passed->count == 0 || passed->items[0].input != 0) {
        if (is_live)
            add_error(f->pass->diagnostics, CAUSE_UNSUPPORTED, assign->name,
                      "it is not clear which variable this assignment writes");
        return;
    }
    if (is_live)
        write_variable(f, assign, passed->items[0].variable, input(assign, 1), depth);
    /* What waited for the assignment still has to wait for its branch. */
    replace_node(assign, OP_IdentityN, VALUES(input(assign, 0), input(assign, 1)), NO_ATTRS);
}

static void add_initial_value(struct freezer *f, const struct variable *variable)
{
    struct node *node = variable->node;

    f->initial[variable->index] = output(node_new(node->graph, OP_Const, node->name, NO_VALUES,
                                                  ATTRS(TENSOR_ATTR("value", variable->saved))),
                                         0);
    state_of(f, variable)->latest = f->initial[variable->index];
    node_move_waiters(node, NULL);
}

static bool visit_node(struct freezer *f, struct node *node, const int *depths, bool is_live)
{
    passed_vec passed = {0};
    bool ok = true;

    for (int i = 0; i < node->input_count; i++) {
        struct variable *variable = variable_of(&f->variables, input(node, i));

        if (!variable)
            continue;
        pass_value(f, node, i, variable, depths);
        vec_push(&passed, (struct passed){variable, i, *state_of(f, variable), false});
    }
    if (node->op == OP_VarHandleOp)
        add_initial_value(f, variable_of(&f->variables, output(node, 0)));
    else if (node->op == OP_ReadVariableOp && passed.count > 0)
        replace_node(node, OP_Identity, VALUES(input(node, 0)), NO_ATTRS);
    else if (node->op == OP_AssignVariableOp)
        visit_assignment(f, node, &passed, is_live, depths[node->id]);
    else if (node->op == OP_Unknown && passed.count > 0 && is_live)
        refuse(f, node, passed.items[0].variable, "updates");
    else if (node->op == OP_While)
        ok = visit_while(f, node, &passed, is_live, depths[node->id]);
    else if (node_branch_count(node) > 0)
        ok = visit_branches(f, node, &passed, is_live, depths[node->id]);
    vec_free(&passed);
    return ok;
}

/* Visits nodes in the executor's order, which finishes a TF1 loop before whatever follows it. */
static bool visit_graph(struct freezer *f, struct graph *graph, bool is_live)
{
    struct frames frames = {0};
    bool ok = graph_sort(graph, f->pass->err) && frames_find(&frames, graph, f->pass->err);
    int *depths = flow_depths(graph);

    for (int i = 0; ok && i < frames.schedule.count; i++) {
        const struct event *event = &frames.schedule.items[i];

        if (event->kind == EVENT_NODE && event->node != graph->sink)
            ok = visit_node(f, event->node, depths, is_live);
    }
    ok = ok && visit_node(f, graph->sink, depths, is_live);
    frames_free(&frames);
    free(depths);
    return ok;
}

/* Refuses what the visit cannot express. A variable without a value has been reported before. */
static bool can_thread(struct freezer *f)
{
    for (int i = 0; i < f->variables.all.count; i++) {
        const struct variable *variable = f->variables.all.items[i];
        const struct node *node = variable->node;

        if (!variable->saved)
            return false;
        if (variable->is_mixed)
            refuse(f, node, variable, "is swapped with another at run time, and something writes");
        else if (node->graph != f->pass->module->main)
            refuse(f, node, variable, "inside a function makes");
    }
    return !f->has_refused;
}

static bool thread_variables(struct pass *pass)
{
    struct freezer f = {.pass = pass};
    VEC(struct carried_state) changed = {0};

    variables_trace(&f.variables, pass->module);
    f.states = xcalloc((size_t)f.variables.all.count, sizeof *f.states);
    f.initial = xcalloc((size_t)f.variables.all.count, sizeof(struct value *));

    bool threads = can_thread(&f);
    bool ok = !threads || visit_graph(&f, pass->module->main, true);

    for (int i = 0; ok && threads && !f.has_refused && i < f.variables.all.count; i++)
        if (f.states[i].latest != f.initial[i])
            vec_push(&changed, (struct carried_state){f.variables.all.items[i], f.initial[i],
                                                      f.states[i].latest});
    if (changed.count > 0)
        settle_state(pass, changed.items, changed.count);
    vec_free(&changed);
    free(f.states);
    free(f.initial);
    variables_free(&f.variables);
    return ok;
}

static bool has_variables(const struct module *module)
{
    for_each_module_node (node, module)
        if (node->op == OP_VarHandleOp || node->op == OP_AssignVariableOp)
            return true;
    return false;
}

bool freeze_variables(struct pass *pass)
{
    if (!has_variables(pass->module))
        return true;
    /* Writes on a branch that is never taken, such as training's, do not count as state. */
    for_each_graph (graph, pass->module)
        if (!resolve_constant_switches(graph, pass->err))
            return false;
    return tidy_module(pass->module, pass->err) && thread_variables(pass);
}
