/* A browser has no input pipeline, so what the model took from one becomes its inputs. */
#include "passes/control/flow_depth.h"
#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare/data_sources.h"

static bool is_parser(const struct node *node)
{
    return node->op == OP_ParseExample || node->op == OP_ParseExampleV2 ||
           node->op == OP_ParseSingleExample;
}

static bool is_reader(const struct node *node)
{
    return node->op != OP_Unknown && (starts_with(node->op_name, "IteratorGetNext") ||
                                      starts_with(node->op_name, "QueueDequeue"));
}

static void cut_reader(struct node *reader)
{
    for (int i = 0; i < reader->output_count; i++) {
        struct value *value = output(reader, i);

        if (value->uses && !dtype_is_handle(dtype_of(value)))
            cut_value(value, node_new(reader->graph, OP_Placeholder, value_name(value), NO_VALUES,
                                      ATTRS(TYPE_ATTR("dtype", dtype_of(value)),
                                            SHAPE_ATTR("shape", *shape_of(value)))));
    }
}

/* A source inside a loop gives something new on each round, which one input cannot. */
static void list_sources(struct graph *graph, node_vec *sources)
{
    int *depths = flow_depths(graph);

    for_each_node (node, graph)
        if ((is_parser(node) || is_reader(node)) && depths[node->id] == 0 && !node->flaw)
            vec_push(sources, node);
    free(depths);
}

static void list_inputs(struct graph *graph, struct strmap *inputs)
{
    for (int i = 0; i < graph->args.count; i++)
        strmap_put(inputs, graph->arg_names.items[i], graph->args.items[i]);
    for_each_node (node, graph)
        if (node->op == OP_Placeholder)
            strmap_put(inputs, node->name, node);
}

bool cut_data_sources(struct pass *pass)
{
    struct graph *graph = pass->module->main;
    struct strmap inputs = {0};
    node_vec sources = {0};

    if (!graph_sort(graph, pass->err))
        return false;
    list_sources(graph, &sources);
    list_inputs(graph, &inputs);
    for (int i = 0; i < sources.count; i++) {
        if (is_parser(sources.items[i]))
            cut_parser(sources.items[i], &inputs);
        else
            cut_reader(sources.items[i]);
        node_move_waiters(sources.items[i], NULL);
    }
    strmap_free(&inputs);
    vec_free(&sources);
    graph_prune(graph);
    module_drop_unused_graphs(pass->module);
    if (!graph_sort(graph, pass->err))
        return false;
    report_decoders(pass);
    return true;
}
