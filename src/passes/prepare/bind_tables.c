/*
 * Moves each lookup table's contents onto its node, so that no initializer need run.
 *
 *     t = HashTableV2; LookupTableImportV2(t, k, v)   =>   t = HashTableV2{keys: k, values: v}
 */
#include "ops/graph/table.h"
#include "passes/passes.h"

/* One table, which several nodes may name. */
struct binding {
    node_vec nodes, fillers;
};

struct binder {
    struct module *module;
    VEC(struct binding *) all;
    struct strmap by_name, by_handle;
    bool has_stray_filler; /* one fills a table that is known only at run time */
    struct arena arena;
};

static void add_table(struct binder *binder, struct node *node)
{
    const char *name = attr_string(node, "shared_name");

    if (!*name && attr_bool(node, "use_node_name_sharing"))
        name = node->name;

    struct binding *binding = *name ? strmap_get(&binder->by_name, name) : NULL;

    if (!binding) {
        binding = arena_alloc(&binder->arena, 1, sizeof *binding);
        vec_push(&binder->all, binding);
        strmap_put(&binder->by_name, name, binding);
    }
    vec_push(&binding->nodes, node);
    value_map_put(&binder->by_handle, output(node, 0), binding);
}

static void add_filler(struct binder *binder, struct node *filler)
{
    const struct value *handle = input(filler, 0);

    for (int i = 0; i < filler->graph->node_count &&
                    (handle->def->op == OP_Identity || handle->def->op == OP_IdentityN);
         i++)
        handle = input(handle->def, handle->index);

    struct binding *binding = value_map_get(&binder->by_handle, handle);

    if (binding)
        vec_push(&binding->fillers, filler);
    else if (handle->def->op != OP_Unknown)
        binder->has_stray_filler = true;
}

/* What the main graph computes from constants and saved variables alone. */
struct known_outputs {
    struct tensor ***outputs; /* by node id; NULL where that cannot be had */
    node_vec order;
    struct arena arena;
};

static void mark_needed(const struct binder *binder, const node_vec *order, bool *needed)
{
    for (int i = 0; i < binder->all.count; i++) {
        const node_vec *fillers = &binder->all.items[i]->fillers;

        for (int k = 0; k < fillers->count; k++)
            if (fillers->items[k]->graph == binder->module->main)
                needed[fillers->items[k]->id] = true;
    }
    for (int i = order->count - 1; i >= 0; i--) {
        const struct node *node = order->items[i];

        for (int k = op_fills_table(node->op); needed[node->id] && k < node->input_count; k++)
            needed[input(node, k)->def->id] = true;
    }
}

/* Returns borrowed tensors for the inputs from `first` on, or NULL if some are missing. */
static struct tensor **operands_of(struct known_outputs *e, const struct node *node, int first)
{
    struct tensor **in =
        arena_alloc(&e->arena, (size_t)node->input_count + 1, sizeof(struct tensor *));

    for (int i = first; i < node->input_count; i++) {
        struct tensor **outputs = e->outputs[input(node, i)->def->id];

        if (!outputs)
            return NULL;
        in[i - first] = outputs[input(node, i)->index];
    }
    return in;
}

static void evaluate(struct known_outputs *e, const struct node *node)
{
    bool is_repeatable =
        !op_has(node->op, STATEFUL) || node->op == OP_VarHandleOp || node->op == OP_ReadVariableOp;
    struct tensor **in = is_repeatable ? operands_of(e, node, 0) : NULL;
    struct tensor **out =
        arena_alloc(&e->arena, (size_t)node->output_count + 1, sizeof(struct tensor *));

    /* A second reference keeps a kernel from working in place. */
    for (int i = 0; in && i < node->input_count; i++)
        tensor_retain(in[i]);
    if (in && evaluate_node(node, in, out, NULL)) /* on failure, the table stays unbound */
        e->outputs[node->id] = out;
    if (in)
        tensors_release(in, node->input_count);
}

static void hold_entries(const struct binding *binding, const struct entries *entries)
{
    struct constant *keys = constant_from_tensor(tensor_retain(entries->keys));
    struct constant *values = constant_from_tensor(tensor_retain(entries->values));

    for (int i = 0; i < binding->nodes.count; i++) {
        node_set_attr(binding->nodes.items[i], TENSOR_ATTR("keys", keys));
        node_set_attr(binding->nodes.items[i], TENSOR_ATTR("values", values));
    }
    for (int i = 0; i < binding->fillers.count; i++) {
        node_move_waiters(binding->fillers.items[i], NULL);
        node_remove(binding->fillers.items[i]);
    }
    constant_release(keys);
    constant_release(values);
}

/* Whether the filler's entries are known, and the same as any before. A table that cannot be
 * filled is no error yet, since the outputs may not need it. */
static bool agree_on_entries(struct known_outputs *e, const struct binding *binding,
                             const struct node *filler, struct entries *agreed)
{
    struct tensor **operands =
        filler->graph == filler->graph->module->main ? operands_of(e, filler, 1) : NULL;
    struct entries entries = {0};
    struct diagnostic err;
    bool ok = operands && table_entries(binding->nodes.items[0], filler, operands, &entries, &err);

    for (int i = 0; operands && !ok && i < binding->nodes.count; i++)
        node_set_attr(binding->nodes.items[i], STRING_ATTR("problem", error_line(&err).text));
    ok = ok && (!agreed->keys || (tensor_equal(entries.keys, agreed->keys) &&
                                  tensor_equal(entries.values, agreed->values)));
    entries_release(agreed);
    *agreed = entries;
    return ok;
}

static void bind_table(struct known_outputs *e, const struct binding *binding)
{
    struct node *first = binding->nodes.items[0];
    struct entries entries = {0};
    bool is_fixed = binding->fillers.count > 0;

    for (int i = 0; is_fixed && i < binding->fillers.count; i++)
        is_fixed = agree_on_entries(e, binding, binding->fillers.items[i], &entries);
    if (is_fixed)
        hold_entries(binding, &entries);
    entries_release(&entries);
    for (int i = 1; i < binding->nodes.count; i++)
        if (binding->nodes.items[i]->graph == first->graph)
            value_replace(output(binding->nodes.items[i], 0), output(first, 0));
}

static bool bind_all(struct binder *binder, struct diagnostic *err)
{
    struct graph *graph = binder->module->main;
    struct known_outputs e = {0};
    bool *needed = arena_alloc(&e.arena, (size_t)graph->id_limit, sizeof *needed);
    bool ok = graph_order(graph, &e.order, err);

    e.outputs = arena_alloc(&e.arena, (size_t)graph->id_limit, sizeof(struct tensor **));
    mark_needed(binder, &e.order, needed);
    for (int i = 0; ok && i < e.order.count; i++)
        if (needed[e.order.items[i]->id])
            evaluate(&e, e.order.items[i]);
    for (int i = 0; ok && i < binder->all.count; i++)
        bind_table(&e, binder->all.items[i]);
    for (int i = 0; i < e.order.count; i++)
        if (e.outputs[e.order.items[i]->id])
            tensors_release(e.outputs[e.order.items[i]->id], e.order.items[i]->output_count);
    vec_free(&e.order);
    arena_free(&e.arena);
    return ok;
}

bool bind_tables(struct pass *pass)
{
    struct binder binder = {.module = pass->module};

    for_each_graph (graph, pass->module) {
        for_each_node (node, graph)
            if (node->op == OP_HashTableV2)
                add_table(&binder, node);
        for_each_node (node, graph)
            if (op_fills_table(node->op))
                add_filler(&binder, node);
    }

    bool ok = binder.all.count == 0 || binder.has_stray_filler || bind_all(&binder, pass->err);

    pass->module->setup = NULL;
    for (int i = 0; i < binder.all.count; i++) {
        vec_free(&binder.all.items[i]->nodes);
        vec_free(&binder.all.items[i]->fillers);
    }
    vec_free(&binder.all);
    strmap_free(&binder.by_name);
    strmap_free(&binder.by_handle);
    arena_free(&binder.arena);
    return ok;
}
