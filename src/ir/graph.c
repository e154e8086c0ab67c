#include "ir/graph.h"

struct value *graph_add_arg(struct graph *graph, const char *name, enum dtype dtype,
                            const struct shape *shape)
{
    struct node *node = node_new(graph, OP_Placeholder, name, NO_VALUES,
                                 ATTRS(TYPE_ATTR("dtype", dtype), SHAPE_ATTR("shape", *shape)));

    value_set_type(output(node, 0), &(struct type){.dtype = dtype, .shape = *shape});
    graph_adopt_arg(graph, name, node);
    return output(node, 0);
}

void graph_adopt_arg(struct graph *graph, const char *name, struct node *placeholder)
{
    if (graph_arg_index(graph, placeholder) == UNKNOWN)
        placeholder->arg_position = graph->args.count;
    graph->pruning.is_current = false;
    vec_push(&graph->args, placeholder);
    vec_push(&graph->arg_names, arena_strdup(&graph->module->arena, name));
}

void graph_remove_arg(struct graph *graph, int index)
{
    for (int i = index + 1; i < graph->args.count; i++) {
        graph->args.items[i - 1] = graph->args.items[i];
        graph->arg_names.items[i - 1] = graph->arg_names.items[i];
    }
    graph->args.count--;
    graph->arg_names.count--;
    /* Backwards, so that a node with two names gets the first of its positions. */
    for (int i = graph->args.count; i-- > index;)
        if (graph->args.items[i]->arg_position >= index)
            graph->args.items[i]->arg_position = i;
}

int graph_arg_index(const struct graph *graph, const struct node *node)
{
    int at = node->arg_position;

    return node->op == OP_Placeholder && at < graph->args.count && graph->args.items[at] == node
               ? at
               : UNKNOWN;
}

void graph_add_result(struct graph *graph, const char *name, struct value *value)
{
    node_add_input(graph->sink, value);
    vec_push(&graph->result_names, arena_strdup(&graph->module->arena, name));
}

void graph_remove_result(struct graph *graph, int index)
{
    struct node *sink = graph->sink;

    for (int i = index + 1; i < sink->input_count; i++) {
        node_set_input(sink, i - 1, input(sink, i));
        graph->result_names.items[i - 1] = graph->result_names.items[i];
    }
    node_set_input(sink, sink->input_count - 1, NULL);
    sink->input_count--;
    graph->result_names.count--;
}

int graph_result_count(const struct graph *graph)
{
    return graph->sink->input_count;
}

struct value *graph_result(const struct graph *graph, int index)
{
    return input(graph->sink, index);
}

void graph_prune(struct graph *graph)
{
    if (graph->pruning.is_current && graph->pruning.arg_count == graph->args.count &&
        graph->pruning.setup == graph->module->setup)
        return;

    bool *needed = xcalloc((size_t)graph->id_limit, sizeof *needed);
    node_vec pending = {0};

    vec_push(&pending, graph->sink);
    for (int i = 0; i < graph->args.count; i++)
        vec_push(&pending, graph->args.items[i]);
    if (graph == graph->module->main && graph->module->setup)
        vec_push(&pending, graph->module->setup);
    while (pending.count > 0) {
        struct node *node = vec_pop(&pending);

        if (needed[node->id])
            continue;
        needed[node->id] = true;
        for (int i = 0; i < node_source_count(node); i++)
            vec_push(&pending, node_source(node, i));
    }
    for_each_node (node, graph)
        if (!needed[node->id])
            node_remove(node);
    graph->pruning.is_current = true;
    graph->pruning.arg_count = graph->args.count;
    graph->pruning.setup = graph->module->setup;
    vec_free(&pending);
    free(needed);
}

enum visit { UNSEEN, OPEN, CLOSED };

struct walk_step {
    struct node *node;
    int next; /* counts through the node's sources twice: computed ones, then constants */
};

struct order_walk {
    unsigned char *visits;
    VEC(struct walk_step) path;
    node_vec *order;
};

static struct node *next_source(struct walk_step *step)
{
    int count = node_source_count(step->node);

    while (step->next < 2 * count) {
        bool wants_constant = step->next >= count;
        struct node *source = node_source(step->node, step->next++ % count);

        if ((source->op == OP_Const) == wants_constant && source->op != OP_NextIteration)
            return source;
    }
    return NULL;
}

static void open_node(struct order_walk *walk, struct node *node)
{
    if (walk->visits[node->id] != UNSEEN)
        return;
    walk->visits[node->id] = OPEN;
    vec_push(&walk->path, (struct walk_step){node, 0});
}

static bool walk_from(struct order_walk *walk, struct node *root, struct diagnostic *err)
{
    open_node(walk, root);
    while (walk->path.count > 0) {
        struct node *node = vec_last(&walk->path).node,
                    *source = next_source(&vec_last(&walk->path));

        if (source && walk->visits[source->id] == OPEN)
            return bad_input(err, "%s: the graph has a cycle through this node and %s",
                             source->name, node->name);
        if (source) {
            open_node(walk, source);
            continue;
        }
        walk->visits[node->id] = CLOSED;
        walk->path.count--;
        if (node->op != OP_Results)
            vec_push(walk->order, node);
    }
    return true;
}

bool graph_order(const struct graph *graph, node_vec *order, struct diagnostic *err)
{
    struct order_walk walk = {.visits = xcalloc((size_t)graph->id_limit, 1), .order = order};
    bool ok = true;

    for (int i = 0; ok && i < graph->args.count; i++)
        ok = walk_from(&walk, graph->args.items[i], err);
    ok = ok && walk_from(&walk, graph->sink, err);
    for (struct node *node = graph->first; ok && node; node = node->next)
        ok = walk_from(&walk, node, err);
    vec_free(&walk.path);
    free(walk.visits);
    return ok;
}

bool graph_sort(struct graph *graph, struct diagnostic *err)
{
    if (graph->is_sorted)
        return true;

    node_vec order = {0};
    bool ok = graph_order(graph, &order, err);

    for (int i = 0; ok && i < order.count; i++) {
        order.items[i]->prev = i > 0 ? order.items[i - 1] : NULL;
        order.items[i]->next = i + 1 < order.count ? order.items[i + 1] : NULL;
    }
    if (ok && order.count > 0) {
        graph->first = order.items[0];
        graph->last = vec_last(&order);
    }
    graph->is_sorted = ok;
    vec_free(&order);
    return ok;
}
