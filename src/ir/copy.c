#include "ir/graph.h"

static struct node *copy_with_attrs(struct graph *to, const struct node *node, const char *name,
                                    struct values inputs, struct attrs attrs)
{
    struct node *copy = node_new(to, node->op, name, inputs, attrs);

    copy->op_name = node->op_name;
    copy->flaw = node->flaw;
    if (node->op == OP_Unknown)
        node_grow_outputs(copy, node->output_count);
    for (int i = 0; i < MIN(node->output_count, copy->output_count); i++)
        value_set_type(output(copy, i), &output(node, i)->type);
    return copy;
}

struct node *node_copy(struct graph *to, const struct node *node, const char *name,
                       struct values inputs)
{
    return copy_with_attrs(to, node, name, inputs, node->attrs);
}

/* Returns the node's attributes, with functions replaced by their copies in `module`. */
static struct attrs attrs_for(struct module *module, const struct node *node)
{
    if (module == node->graph->module || !(op_has(node->op, CONTROL) || node->op == OP_Unknown))
        return node->attrs;

    struct attr *attrs =
        arena_copy(&module->arena, node->attrs.items, (size_t)node->attrs.count, sizeof *attrs);

    for (int i = 0; i < node->attrs.count; i++) {
        if (attrs[i].kind != ATTR_FUNC)
            continue;

        struct graph **graphs =
            arena_alloc(&module->arena, (size_t)attrs[i].count, sizeof(struct graph *));

        for (int k = 0; k < attrs[i].count; k++)
            graphs[k] = module->graphs.items[attrs[i].graphs[k]->index];
        attrs[i].graphs = graphs;
    }
    return (struct attrs){attrs, node->attrs.count};
}

struct value *copied_value(struct node *const *copies, struct values args,
                           const struct value *value)
{
    const struct node *node = value->def;

    return copies[node->id] ? output(copies[node->id], value->index)
                            : args.items[graph_arg_index(node->graph, node)];
}

static void copy_edges(struct node *copy, const struct node *node, struct node *const *copies,
                       struct values args)
{
    for (int i = 0; i < node->input_count; i++)
        node_set_input(copy, i, copied_value(copies, args, input(node, i)));
    for (int i = 0; i < node->control_count; i++) {
        struct node *before = control_input(node, i);

        node_add_control(copy, copies[before->id]
                                   ? copies[before->id]
                                   : copied_value(copies, args, output(before, 0))->def);
    }
}

struct node **graph_copy_nodes(struct graph *to, const struct graph *from, const char *prefix,
                               struct values args)
{
    struct node **copies = xcalloc((size_t)from->id_limit, sizeof(struct node *));
    struct text name = {0};

    for_each_node (node, from) {
        if (args.count > 0 && graph_arg_index(from, node) != UNKNOWN)
            continue;
        text_clear(&name);
        text_add(&name, prefix);
        text_add(&name, node->name);
        copies[node->id] =
            copy_with_attrs(to, node, text_string(&name), (struct values){NULL, node->input_count},
                            attrs_for(to->module, node));
    }
    for_each_node (node, from)
        if (copies[node->id])
            copy_edges(copies[node->id], node, copies, args);
    text_free(&name);
    return copies;
}

static void declare_results(struct graph *to, const struct graph *from)
{
    for (int i = 0; i < graph_result_count(from); i++)
        graph_add_result(to, from->result_names.items[i], NULL);
}

static void copy_body(struct graph *to, const struct graph *from)
{
    struct node **copies = graph_copy_nodes(to, from, "", NO_VALUES);
    const struct module *original = from->module;

    for (int i = 0; i < from->args.count; i++)
        graph_adopt_arg(to, from->arg_names.items[i], copies[from->args.items[i]->id]);
    copy_edges(to->sink, from->sink, copies, NO_VALUES);
    if (to == to->module->main && original->setup)
        to->module->setup = copies[original->setup->id];
    free(copies);
}

struct graph *graph_clone(const struct graph *graph, const char *name)
{
    struct graph *copy = graph_new(graph->module, name);

    declare_results(copy, graph);
    copy_body(copy, graph);
    return copy;
}

struct module *module_clone(const struct module *module)
{
    struct module *copy = module_new(module->limits);

    copy->folder = module->folder;
    copy->has_signature = module->has_signature;
    for_each_graph (graph, module)
        declare_results(graph == module->main ? copy->main : graph_new(copy, graph->name), graph);
    for_each_graph (graph, module)
        copy_body(copy->graphs.items[graph->index], graph);
    return copy;
}
