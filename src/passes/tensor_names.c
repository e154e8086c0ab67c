#include "passes/tensor_names.h"

#include "base/spelling.h"

void name_index_build(struct name_index *index, struct graph *graph)
{
    strmap_free(&index->nodes);
    index->graph = graph;
    for (struct node *node = graph->last; node; node = node->prev)
        strmap_put(&index->nodes, node->name, node);
}

void name_index_free(struct name_index *index)
{
    strmap_free(&index->nodes);
}

static struct value *find_public(const struct graph *graph, const char *name, enum name_side side)
{
    int arg = find_tensor_name(&graph->arg_names, name);
    int result = find_tensor_name(&graph->result_names, name);

    if (result != UNKNOWN && (side == PREFER_OUTPUTS || arg == UNKNOWN))
        return graph_result(graph, result);
    return arg != UNKNOWN ? output(graph->args.items[arg], 0) : NULL;
}

static void report_unknown(const struct graph *graph, const char *name, struct diagnostic *err)
{
    struct suggestions best = {.typed = name};
    struct text advice = {0};

    for (int i = 0; i < graph->arg_names.count; i++)
        suggestions_offer(&best, graph->arg_names.items[i]);
    for (int i = 0; i < graph->result_names.count; i++)
        suggestions_offer(&best, graph->result_names.items[i]);
    for_each_node (node, graph)
        if (find_tensor_name(&graph->arg_names, node->name) == UNKNOWN &&
            find_tensor_name(&graph->result_names, node->name) == UNKNOWN)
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
    struct value *value = find_public(index->graph, name, side);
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
        report_unknown(index->graph, name, err);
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
