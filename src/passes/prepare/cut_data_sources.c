/*
 * A converted model has no input pipeline, so what it took from iterators, queues and tf.Example
 * parsers becomes its inputs.
 *
 *     y = f(IteratorGetNext(it):0)   =>   y = f(Placeholder)
 */
#include "passes/control/flow.h"
#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare/data_sources.h"
#include "passes/roles.h"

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

/* Skips a source inside a loop: it gives new data on each iteration, which one input cannot. */
static void list_sources(struct graph *graph, node_vec *sources)
{
    int *depths = flow_depths(graph);

    for_each_node (node, graph)
        if ((is_example_parser(node->op) || op_has(node->op, READS_DATASET)) &&
            depths[node->id] == 0 && !node->flaw)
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
        if (is_example_parser(sources.items[i]->op))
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
