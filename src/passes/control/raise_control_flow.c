/*
 * Turns TF1's branches and loops into If and While, the innermost first. Each function is a copy of
 * what its results need from their region; the originals are pruned afterwards.
 *
 *     Merge(f(Switch(x, p):0), g(Switch(x, p):1))   =>   If(p, x; then g, else f)
 */
#include "passes/control/loops.h"
#include "passes/control/switches.h"
#include "passes/passes.h"
#include "passes/prepare.h"
#include "passes/prepare/inline.h"

struct node_state {
    struct node *copy; /* the latest, in whichever function */
    int group;         /* one more than the first join that needs the node */
};

struct raiser {
    struct graph *graph;
    struct regions regions;
    VEC(struct node_state) states; /* by node id */
    int *leaders;                  /* by join: another join of its If, or itself */
    struct diagnostic *err;
};

/* The two functions of one If or While, which take the same arguments. */
struct outline {
    struct raiser *raiser;
    const struct flow_region *region;
    struct graph *functions[2];
    value_vec operands;
    struct strmap captures; /* from values outside to their indices among the operands */
    struct arena arena;
};

static struct node_state *state_of(struct raiser *r, const struct node *node)
{
    while (r->states.count <= node->id)
        vec_push(&r->states, (struct node_state){0});
    return &r->states.items[node->id];
}

static void outline_begin(struct outline *o, struct raiser *r, const struct flow_region *region,
                          const char *first, const char *second)
{
    *o = (struct outline){.raiser = r, .region = region};
    o->functions[0] = graph_new(r->graph->module, first);
    o->functions[1] = graph_new(r->graph->module, second);
}

/* Returns the index of the argument that stands for `value`. A new one is passed `operand`. */
static int capture(struct outline *o, const struct value *value, struct value *operand)
{
    int *found = value_map_get(&o->captures, value);

    if (!found) {
        found = arena_copy(&o->arena, &o->operands.count, 1, sizeof *found);
        value_map_put(&o->captures, value, found);
        vec_push(&o->operands, operand);
        for (int i = 0; i < 2; i++)
            graph_add_arg(o->functions[i], "arg", dtype_of(operand), &UNKNOWN_SHAPE);
    }
    return *found;
}

static struct node *outline_end(struct outline *o, enum op op, const char *scope,
                                struct attrs attrs)
{
    struct raiser *r = o->raiser;
    char *name = xformat("%s" GENERATED_MARK "%s", scope, op_name(op));
    struct node *node = node_new(r->graph, op, name, VALUES_OF(o->operands), attrs);

    while (r->regions.of.count <= node->id)
        vec_push(&r->regions.of, o->region->key.parent);
    vec_free(&o->operands);
    strmap_free(&o->captures);
    arena_free(&o->arena);
    free(name);
    return node;
}

/* Returns the value behind the Switches and Enters that lead it into the region. */
static struct value *source_of(struct raiser *r, const struct flow_region *region,
                               struct value *value)
{
    while ((value->def->op == OP_Switch || value->def->op == OP_Enter) &&
           live_region(&r->regions, value)->depth == region->depth)
        value = input(value->def, 0);
    return value;
}

static bool lies_in(struct raiser *r, const struct flow_region *region, const struct value *value)
{
    return live_region(&r->regions, value)->depth >= region->depth;
}

/* Returns the value's copy within the function, or NULL if its node has yet to be copied. */
static struct value *counterpart(struct outline *o, struct graph *function, struct value *value)
{
    value = source_of(o->raiser, o->region, value);
    if (value->def->op == OP_Merge || !lies_in(o->raiser, o->region, value))
        return function_arg(function, capture(o, value, value));

    struct node *copy = state_of(o->raiser, value->def)->copy;

    return copy && copy->graph == function ? output(copy, value->index) : NULL;
}

static void copy_node(struct outline *o, struct graph *function, const struct node *node)
{
    bool is_second_copy = state_of(o->raiser, node)->copy != NULL;
    value_vec inputs = {0};

    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, counterpart(o, function, input(node, i)));

    struct node *copy = node_copy(function, node, node->name, VALUES_OF(inputs));

    if (is_second_copy && op_has(node->op, CONTROL))
        node_copy_functions(copy);
    state_of(o->raiser, node)->copy = copy;
    vec_free(&inputs);
}

/* Adds `result` to the function, with all that it needs. */
static void add_result(struct outline *o, struct graph *function, struct value *result)
{
    value_vec pending = {0};

    vec_push(&pending, result);
    while (pending.count > 0) {
        struct value *value = source_of(o->raiser, o->region, vec_last(&pending));
        int waiting = pending.count;

        if (counterpart(o, function, value)) {
            pending.count--;
            continue;
        }
        for (int i = 0; i < value->def->input_count; i++)
            if (!counterpart(o, function, input(value->def, i)))
                vec_push(&pending, input(value->def, i));
        if (pending.count == waiting)
            copy_node(o, function, value->def);
    }
    graph_add_result(function, "result", counterpart(o, function, result));
    vec_free(&pending);
}

static void add_join(struct outline *o, const struct node *merge)
{
    for (int i = 0; i < 2; i++) {
        struct graph *branch =
            o->functions[live_region(&o->raiser->regions, input(merge, i))->key.side];

        add_result(o, branch, input(merge, i));
        if (output(merge, 1)->uses)
            graph_add_result(branch, "result", emit_int(&(struct builder){branch, merge->name}, i));
    }
}

static void raise_branches(struct raiser *r, const node_vec *joins)
{
    const struct flow_region *region = r->regions.of.items[joins->items[0]->id];
    struct outline o;
    value_vec operands = {0};
    int next = 0;

    outline_begin(&o, r, region, "else", "then");
    for (int i = 0; i < joins->count; i++)
        add_join(&o, joins->items[i]);
    vec_push(&operands, input(region->opener, 1));
    for (int i = 0; i < o.operands.count; i++)
        vec_push(&operands, o.operands.items[i]);
    vec_free(&o.operands);
    o.operands = operands;

    struct node *node = outline_end(
        &o, OP_If, joins->items[0]->name,
        ATTRS(FUNC_ATTR("then_branch", o.functions[1]), FUNC_ATTR("else_branch", o.functions[0])));

    for (int i = 0; i < joins->count; i++) {
        value_replace(output(joins->items[i], 0), output(node, next++));
        if (output(joins->items[i], 1)->uses)
            value_replace(output(joins->items[i], 1), output(node, next++));
    }
}

static int leader_of(struct raiser *r, int join)
{
    while (r->leaders[join] != join)
        join = r->leaders[join] = r->leaders[r->leaders[join]];
    return join;
}

/* Joins that need the same computed nodes become one If. Others stay apart even if they have the
 * same predicate, since one may need the other. */
static void group_join(struct raiser *r, int join)
{
    const struct node *merge = r->regions.joins.items[join];
    const struct flow_region *region = r->regions.of.items[merge->id];
    value_vec pending = {0};

    node_list_inputs(merge, &pending);
    while (pending.count > 0) {
        struct value *value = source_of(r, region, vec_pop(&pending));
        struct node_state *state = state_of(r, value->def);

        if (!lies_in(r, region, value) || value->def->op == OP_Const)
            continue;
        if (state->group > 0) {
            r->leaders[leader_of(r, join)] = leader_of(r, state->group - 1);
        } else {
            state->group = join + 1;
            node_list_inputs(value->def, &pending);
        }
    }
    vec_free(&pending);
}

static void raise_joins(struct raiser *r, int depth)
{
    const node_vec *joins = &r->regions.joins;
    node_vec *groups = xcalloc((size_t)joins->count, sizeof *groups);

    for (int i = 0; i < joins->count; i++)
        if (r->regions.of.items[joins->items[i]->id]->depth == depth)
            group_join(r, i);
    for (int i = 0; i < joins->count; i++) {
        node_vec *group = &groups[leader_of(r, i)];

        if (r->regions.of.items[joins->items[i]->id]->depth == depth)
            vec_push(group, joins->items[i]);
    }
    for (int i = 0; i < joins->count; i++) {
        if (groups[i].count > 0)
            raise_branches(r, &groups[i]);
        vec_free(&groups[i]);
    }
    free(groups);
}

/* Returns the loop's Merge, or the value from outside, that an Exit gives; or NULL. */
static struct value *exit_source(struct raiser *r, const struct flow_region *loop,
                                 const struct node *exit)
{
    struct value *value = input(exit, 0);

    while (value->def->op == OP_Identity)
        value = input(value->def, 0);
    if (!is_loop_switch(value->def) || value->index != 0)
        return NULL;
    for (value = source_of(r, loop, value);
         value->def->op == OP_Identity && lies_in(r, loop, value);)
        value = source_of(r, loop, input(value->def, 0));
    return value->def->op == OP_Merge || !lies_in(r, loop, value) ? value : NULL;
}

static bool check_loop(struct raiser *r, const struct flow_region *loop)
{
    if (!loop->frame->loop_cond)
        return bad_input(r->err, "%s: the loop has no LoopCond", loop->frame->name);
    for (int i = 0; i < loop->exits.count; i++)
        if (!exit_source(r, loop, loop->exits.items[i]))
            return unsupported(r->err, "%s: this gives something other than a variable of its loop",
                               loop->exits.items[i]->name);
    return true;
}

static void raise_loop(struct raiser *r, const struct flow_region *loop)
{
    const node_vec *merges = &loop->variables;
    int *exits = xcalloc((size_t)loop->exits.count, sizeof *exits);
    struct outline o;

    outline_begin(&o, r, loop, "cond", "body");

    struct graph *cond = o.functions[0], *body = o.functions[1];

    for (int i = 0; i < merges->count; i++)
        capture(&o, output(merges->items[i], 0),
                input(input(merges->items[i], !back_edge_of(merges->items[i]))->def, 0));
    add_result(&o, cond, input(loop->frame->loop_cond, 0));
    for (int i = 0; i < merges->count; i++)
        add_result(&o, body,
                   input(input(merges->items[i], back_edge_of(merges->items[i]))->def, 0));
    for (int i = 0; i < loop->exits.count; i++) {
        struct value *source = exit_source(r, loop, loop->exits.items[i]);

        exits[i] = capture(&o, source, source);
    }
    for (int i = merges->count; i < body->args.count; i++)
        graph_add_result(body, "result", function_arg(body, i));

    struct node *node = outline_end(&o, OP_While, loop->frame->name,
                                    ATTRS(FUNC_ATTR("cond", cond), FUNC_ATTR("body", body)));

    for (int i = 0; i < loop->exits.count; i++)
        value_replace(output(loop->exits.items[i], 0), output(node, exits[i]));
    free(exits);
}

static bool raise_level(struct raiser *r, int depth)
{
    const struct module *module = r->graph->module;

    raise_joins(r, depth);
    for (int i = 1; i < r->regions.frames.all.count; i++) {
        const struct flow_region *loop = &r->regions.loops[i];

        if (loop->depth != depth || loop->exits.count == 0)
            continue;
        if (!check_loop(r, loop))
            return false;
        raise_loop(r, loop);
    }
    return limit_check(module->limits, LIMIT_NODES, (uint64_t)module->node_count, r->err);
}

static bool is_ordinary(const struct regions *regions, const struct node *node)
{
    return regions->of.items[node->id] == regions->root && node->op != OP_Switch &&
           node->op != OP_Enter;
}

static void drop_inner_controls(const struct regions *regions, struct node *node)
{
    for (int i = node->control_count - 1; i >= 0; i--)
        if (!is_ordinary(regions, node) || !is_ordinary(regions, control_input(node, i)))
            node_remove_control(node, i);
}

/* Control edges into and out of regions have served their purpose once those are known. */
static bool drop_region_controls(struct raiser *r)
{
    for_each_node (node, r->graph) {
        if (!is_ordinary(&r->regions, node) && may_change_state(node))
            return unsupported(r->err,
                               "%s: %s may change a variable, and tf2js does not know the op",
                               node->name, node->op_name);
        drop_inner_controls(&r->regions, node);
    }
    drop_inner_controls(&r->regions, r->graph->sink);
    return true;
}

static bool raise_graph(struct graph *graph, struct diagnostic *err)
{
    struct raiser r = {.graph = graph, .err = err};

    expand_wide_merges(graph);

    bool ok = regions_find(&r.regions, graph, err) && drop_region_controls(&r);

    r.leaders = xcalloc((size_t)r.regions.joins.count, sizeof *r.leaders);
    for (int i = 0; i < r.regions.joins.count; i++)
        r.leaders[i] = i;
    for (int depth = MAX_NESTING; ok && depth > 0; depth--)
        ok = raise_level(&r, depth);
    regions_free(&r.regions);
    vec_free(&r.states);
    free(r.leaders);
    return ok;
}

bool raise_control_flow(struct pass *pass)
{
    struct module *module = pass->module;
    int count = module->graphs.count;

    /* Inner functions come later, and must be done before an outer one may be copied. */
    for (int i = count - 1; i >= 0; i--) {
        struct graph *graph = module->graphs.items[i];

        if (!resolve_constant_switches(graph, pass->err) || !arrays_to_lists(graph, pass->err) ||
            (graph_has_flat_control_flow(graph) && !raise_graph(graph, pass->err)))
            return false;
    }
    /* The originals go first, or the functions that they share with their copies count twice. */
    for_each_graph (graph, module)
        graph_prune(graph);
    return check_expansion(pass);
}
