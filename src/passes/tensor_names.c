#include "passes/tensor_names.h"

#include "base/spelling.h"

void name_index_build(struct name_index *index, struct graph *graph)
{
    name_index_free(index);
    index->graph = graph;
    positions_add_all(&index->arg_names, &graph->arg_names);
    positions_add_all(&index->result_names, &graph->result_names);
    for (int i = 0; i < graph->args.count; i++)
        vec_push(&index->args, output(graph->args.items[i], 0));
    for (int i = 0; i < graph_result_count(graph); i++)
        vec_push(&index->results, graph_result(graph, i));
    for (struct node *node = graph->last; node; node = node->prev)
        strmap_put(&index->nodes, node->name, node);
}

void name_index_free(struct name_index *index)
{
    strmap_free(&index->nodes);
    positions_free(&index->arg_names);
    positions_free(&index->result_names);
    vec_free(&index->args);
    vec_free(&index->results);
}

static struct value *find_public(const struct name_index *index, const char *name,
                                 enum name_side side)
{
    int arg = positions_find(&index->arg_names, name),
        result = positions_find(&index->result_names, name);

    if (result != UNKNOWN && (side == PREFER_OUTPUTS || arg == UNKNOWN))
        return index->results.items[result];
    return arg != UNKNOWN ? index->args.items[arg] : NULL;
}

static void report_unknown(const struct name_index *index, const char *name, struct diagnostic *err)
{
    const struct graph *graph = index->graph;
    struct suggestions best = {.typed = name};
    struct text advice = {0};

    for (int i = 0; i < graph->arg_names.count; i++)
        suggestions_offer(&best, graph->arg_names.items[i]);
    for (int i = 0; i < graph->result_names.count; i++)
        suggestions_offer(&best, graph->result_names.items[i]);
    for_each_node (node, graph)
        if (positions_find(&index->arg_names, node->name) == UNKNOWN &&
            positions_find(&index->result_names, node->name) == UNKNOWN)
            suggestions_offer(&best, node->name);
    if (suggestions_describe(&best, &advice))
        text_add(&advice, " ");
    error_set(err, CAUSE_USAGE, "%s: the model has no tensor of this name", name);
    set_remedy(err, "%stf2js inspect lists its inputs and outputs.", text_string(&advice));
    text_free(&advice);
}

struct value *find_tensor(const struct name_index *index, const char *name, enum name_side side,
                          struct diagnostic *err)
{
    struct value *value = find_public(index, name, side);
    struct node *node = strmap_get(&index->nodes, name);
    const char *colon = strrchr(name, ':');
    long port = 0;

    if (value)
        return value;
    if (!node && colon && colon[1] && strspn(colon + 1, "0123456789") == strlen(colon + 1)) {
        node = strmap_get_bytes(&index->nodes, name, (size_t)(colon - name));
        port = strtol(colon + 1, NULL, 10);
    }
    if (!node) {
        if (err)
            report_unknown(index, name, err);
        return NULL;
    }
    if (node->op == OP_Unknown && port < MAX_OUTPUTS)
        node_grow_outputs(node, (int)port + 1);
    if (port < node->output_count)
        return output(node, (int)port);
    error_set(err, CAUSE_USAGE, "%s: this %s node has %d output%s", name, node->op_name,
              node->output_count, node->output_count == 1 ? "" : "s");
    return NULL;
}
