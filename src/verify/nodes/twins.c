#include "verify/nodes/twins.h"

#include "ir/build/build.h"
#include "ir/calls.h"
#include "tensor/named.h"
#include "verify/compare.h"

enum taint { AFTER_RANDOM = 1, AFTER_HALVES = 2 };

/* What is known of one node. */
struct site {
    struct twin **twins; /* by output; NULL if none has one */
    int arg_plus_one;
    unsigned taints;
};

static enum side side_of(const struct twins *twins, const struct graph *graph)
{
    return graph->module == twins->modules[SIDE_SOURCE] ? SIDE_SOURCE : SIDE_CONVERTED;
}

int node_number(const struct twins *twins, const struct node *node)
{
    return twins->first_numbers[side_of(twins, node->graph)][node->graph->index] + node->id;
}

static struct site *site_of(const struct twins *twins, const struct node *node)
{
    return &twins->sites[node_number(twins, node)];
}

const struct node *sole_caller(const struct twins *twins, const struct graph *function)
{
    const struct node *caller = twins->callers[side_of(twins, function)][function->index];

    return caller == function->sink ? NULL : caller;
}

int arg_position(const struct twins *twins, const struct node *node)
{
    return site_of(twins, node)->arg_plus_one - 1;
}

struct twin *twin_of(const struct twins *twins, const struct value *value)
{
    struct twin **by_output = site_of(twins, value->def)->twins;

    return by_output ? by_output[value->index] : NULL;
}

const struct value *converted_result(const struct twins *twins, int position)
{
    int own = twins->result_positions[position];

    return own == UNKNOWN ? NULL : graph_result(twins->modules[SIDE_CONVERTED]->main, own);
}

const char *twin_name(const struct twin *twin)
{
    return twin->values[SIDE_CONVERTED]->def->name;
}

static bool is_loop_invariant(const struct node *loop, int position)
{
    const struct graph *body = attr_graph(loop, "body");
    const struct value *next = graph_result(body, position);

    while (op_has(next->def->op, FORWARDS))
        next = input(next->def, next->index);
    return next->def == body->args.items[position];
}

/* Returns the value that `value` only repeats, or NULL. */
static const struct value *step_back(const struct twins *twins, const struct value *value)
{
    const struct node *node = value->def, *caller = sole_caller(twins, node->graph);
    int position = arg_position(twins, node);

    if (op_has(node->op, FORWARDS))
        return input(node, value->index);
    if (op_has(node->op, DEBUGS) || op_among(node->op, OP_Switch, OP_EnsureShape) ||
        (node->op == OP_Enter && attr_bool(node, "is_constant")))
        return input(node, 0);
    if (!caller || position == UNKNOWN)
        return NULL;
    if (node_is_while(caller))
        return is_loop_invariant(caller, position) ? input(caller, position) : NULL;
    return input(caller, position + 1);
}

const struct value *origin_of(const struct twins *twins, const struct value *value)
{
    for (const struct value *earlier; (earlier = step_back(twins, value));)
        value = earlier;
    return value;
}

/* Numbers the nodes, and finds each function's caller. Its own sink stands for "several". */
static void survey(struct twins *twins, enum side side)
{
    const struct module *module = twins->modules[side];
    size_t count = (size_t)module->graphs.count;
    const struct node **callers = arena_alloc(&twins->arena, count, sizeof(struct node *));
    graph_vec functions = {0};

    twins->callers[side] = callers;
    twins->first_numbers[side] = arena_alloc(&twins->arena, count, sizeof(int));
    for_each_graph (graph, module) {
        twins->first_numbers[side][graph->index] = twins->number_limit;
        twins->number_limit += graph->id_limit;
        for_each_node (node, graph) {
            node_list_functions(node, &functions);
            while (functions.count > 0) {
                const struct graph *function = vec_pop(&functions);
                bool is_sound = !node_is_call(node) && node_check_functions(node, NULL);

                callers[function->index] =
                    callers[function->index] || !is_sound ? function->sink : node;
            }
        }
    }
    vec_free(&functions);
}

bool computes_in_halves(const struct node *node)
{
    enum dtype dtype = node->output_count > 0 ? dtype_of(output(node, 0)) : DT_UNKNOWN;

    return (dtype == DT_HALF || dtype == DT_BFLOAT16) && node->input_count > 0 &&
           !op_has(node->op, OWN_OUTPUTS | CONTROL) && node->op != OP_Cast;
}

typedef VEC(const struct node *) node_stack;

static void add_taints(struct twins *twins, const struct node *node, unsigned taints,
                       node_stack *changed)
{
    struct site *site = site_of(twins, node);

    if (taints & ~site->taints) {
        site->taints |= taints;
        vec_push(changed, node);
    }
}

static void taint_callers(struct twins *twins, const struct graph *function, unsigned taints,
                          node_stack *changed)
{
    graph_vec called = {0};

    if (sole_caller(twins, function)) {
        add_taints(twins, sole_caller(twins, function), taints, changed);
        return;
    }
    for_each_graph (graph, function->module) {
        for_each_node (node, graph) {
            node_list_functions(node, &called);
            while (called.count > 0)
                if (vec_pop(&called) == function)
                    add_taints(twins, node, taints, changed);
        }
    }
    vec_free(&called);
}

/* A taint reaches a node's users, the functions that it runs, and what it writes to. */
static void spread_taints(struct twins *twins, const struct node *node, node_stack *changed)
{
    unsigned taints = site_of(twins, node)->taints;
    graph_vec functions = {0};

    for (int i = 0; i < node->output_count; i++)
        for_each_use (use, output(node, i))
            if (!op_has(use->user->op, MEASURES) || !shape_is_known(shape_of(use->value)))
                add_taints(twins, use->user, taints, changed);
    if (op_has(node->op, VARIABLE_OP) && node->input_count > 0)
        add_taints(twins, input(node, 0)->def, taints, changed);
    if (node == node->graph->sink && node->graph != node->graph->module->main)
        taint_callers(twins, node->graph, taints, changed);
    node_list_functions(node, &functions);
    for (int i = 0; i < functions.count; i++)
        for (int k = 0; k < functions.items[i]->args.count; k++)
            add_taints(twins, functions.items[i]->args.items[k], taints, changed);
    vec_free(&functions);
}

static void fill_sites(struct twins *twins, const struct module *module)
{
    node_stack changed = {0};

    for_each_graph (graph, module) {
        for (int i = 0; i < graph->args.count; i++)
            site_of(twins, graph->args.items[i])->arg_plus_one = i + 1;
        for_each_node (node, graph)
            add_taints(twins, node,
                       (op_has(node->op, RANDOM_OP) ? AFTER_RANDOM : 0) |
                           (computes_in_halves(node) ? AFTER_HALVES : 0),
                       &changed);
    }
    while (changed.count > 0) {
        const struct node *node = vec_pop(&changed);

        spread_taints(twins, node, &changed);
    }
    vec_free(&changed);
}

bool follows_random(const struct twins *twins, const struct value *value)
{
    return site_of(twins, value->def)->taints & AFTER_RANDOM;
}

bool twin_is_random(const struct twins *twins, const struct twin *twin)
{
    return follows_random(twins, twin->values[SIDE_SOURCE]) &&
           follows_random(twins, twin->values[SIDE_CONVERTED]);
}

bool follows_halves(const struct twins *twins, const struct value *value)
{
    return site_of(twins, value->def)->taints & AFTER_HALVES;
}

static bool can_pair(const struct twins *twins, const struct value *value)
{
    const struct graph *graph = value->def->graph;

    return !twin_of(twins, value) && value->def->op != OP_Const &&
           (dtype_is_plain(dtype_of(value)) || dtype_of(value) == DT_STRING) &&
           (graph == graph->module->main || sole_caller(twins, graph));
}

static void pair(struct twins *twins, const struct value *source, const struct value *converted)
{
    const struct value *values[] = {origin_of(twins, source), origin_of(twins, converted)};

    if (!can_pair(twins, values[0]) || !can_pair(twins, values[1]) ||
        !same_dtype_kind(dtype_of(values[0]), dtype_of(values[1])) ||
        !shape_compatible(shape_of(values[0]), shape_of(values[1])))
        return;

    struct twin *twin = arena_alloc(&twins->arena, 1, sizeof *twin);

    twin->index = twins->all.count;
    vec_push(&twins->all, twin);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct node *node = values[side]->def;
        struct site *site = site_of(twins, node);

        if (!site->twins)
            site->twins =
                arena_alloc(&twins->arena, (size_t)node->output_count, sizeof(struct twin *));
        site->twins[values[side]->index] = twin;
        twin->values[side] = values[side];
    }
}

static void pair_ports(struct twins *twins, bool of_inputs)
{
    const struct graph *source = twins->modules[SIDE_SOURCE]->main,
                       *converted = twins->modules[SIDE_CONVERTED]->main;
    const name_vec *names = of_inputs ? &source->arg_names : &source->result_names;
    struct name_positions positions = {0};

    positions_add_all(&positions, of_inputs ? &converted->arg_names : &converted->result_names);
    for (int i = 0; i < names->count; i++) {
        int k = positions_find(&positions, names->items[i]);

        if (!of_inputs)
            twins->result_positions[i] = k;
        if (k != UNKNOWN && of_inputs)
            pair(twins, output(source->args.items[i], 0), output(converted->args.items[k], 0));
        else if (k != UNKNOWN)
            pair(twins, graph_result(source, i), graph_result(converted, k));
    }
    positions_free(&positions);
}

/* Maps each name to its node. A name that several nodes have maps to the main graph's sink. */
static struct strmap nodes_by_name(const struct module *module)
{
    struct strmap nodes = {0};

    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (node->op != OP_Placeholder && strmap_put(&nodes, node->name, node))
                strmap_put(&nodes, node->name, module->main->sink);
    return nodes;
}

static bool is_float_scalar(const struct node *node)
{
    return node->op == OP_Const && dtype_of(output(node, 0)) == DT_FLOAT &&
           rank_of(output(node, 0)) == 0;
}

/* Passes reorder the outputs of control flow, and reuse the names that they generate. */
static void pair_namesakes(struct twins *twins)
{
    struct strmap sources = nodes_by_name(twins->modules[SIDE_SOURCE]),
                  own = nodes_by_name(twins->modules[SIDE_CONVERTED]);

    for_each_graph (graph, twins->modules[SIDE_CONVERTED]) {
        for_each_node (node, graph) {
            const struct node *source = strmap_get(&sources, node->name);

            if (!source || strmap_get(&own, node->name) != node || op_has(node->op, CONTROL) ||
                strstr(node->name, GENERATED_MARK))
                continue;
            if (is_float_scalar(source) && is_float_scalar(node))
                vec_push(&twins->scalars, (struct twin_scalar){{source, node}});
            for (int i = 0; i < MIN(node->output_count, source->output_count); i++)
                if (output(node, i)->uses && (i == 0 || node->op == source->op))
                    pair(twins, output(source, i), output(node, i));
        }
    }
    strmap_free(&sources);
    strmap_free(&own);
}

void twins_find(struct twins *twins, const struct module *source, const struct module *converted,
                bool inner)
{
    *twins = (struct twins){.modules = {source, converted}};
    survey(twins, SIDE_SOURCE);
    survey(twins, SIDE_CONVERTED);
    twins->sites = xcalloc((size_t)twins->number_limit, sizeof *twins->sites);
    twins->result_positions =
        arena_alloc(&twins->arena, (size_t)graph_result_count(source->main), sizeof(int));
    fill_sites(twins, source);
    fill_sites(twins, converted);
    pair_ports(twins, true);
    if (inner)
        pair_namesakes(twins);
    pair_ports(twins, false);
}

void twins_drop(struct twins *twins, struct twin *twin)
{
    twin->is_dropped = true;
    for (int side = 0; side < SIDE_COUNT; side++)
        site_of(twins, twin->values[side]->def)->twins[twin->values[side]->index] = NULL;
}

void twins_free(struct twins *twins)
{
    free(twins->sites);
    vec_free(&twins->all);
    vec_free(&twins->scalars);
    arena_free(&twins->arena);
}
