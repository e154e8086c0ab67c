/* Reports where a converted model's time is likely to go, for `inspect`. */
#include "driver/report.h"
#include "ir/calls.h"
#include "ops/core/work.h"
#include "passes/control/loops.h"

enum { LAYERS_SHOWN = 5 };

struct costed_node {
    const struct node *node;
    double cost;
};

static int costliest_first(const void *a, const void *b)
{
    const struct costed_node *x = a, *y = b;

    return x->cost != y->cost ? (x->cost > y->cost ? -1 : 1) : strcmp(x->node->name, y->node->name);
}

/* Returns the first back end that the user favours, else the first that any choice would. */
static int judged_backend(const struct pass *pass)
{
    unsigned favoured = pass->options->favoured_backends;

    return __builtin_ctz(favoured ? favoured : pass->target->favoured_backends[0]);
}

/* Counts how often each graph runs. A loop of unknown length counts once, as does each branch. */
static void count_runs(const struct graph *graph, double runs, double *by_graph)
{
    by_graph[graph->index] += runs;
    for_each_node (node, graph) {
        graph_vec functions = {0};
        int64_t trips = node_is_while(node) ? loop_trips(node) : UNKNOWN;

        node_list_functions(node, &functions);
        for (int i = 0; i < functions.count; i++)
            if (by_graph[functions.items[i]->index] == 0)
                count_runs(functions.items[i], runs * (double)MAX(trips, 1), by_graph);
        vec_free(&functions);
    }
}

void report_costs(tf2js_job *job, const struct pass *pass)
{
    VEC(struct costed_node) nodes = {0};
    double *runs = xcalloc((size_t)pass->module->graphs.count, sizeof *runs), flops = 0, total = 0;
    int backend = judged_backend(pass);

    count_runs(pass->module->main, 1, runs);
    for_each_module_node (node, pass->module) {
        if (node->output_count == 0 || op_has(node->op, CONTROL) || is_constant(output(node, 0)))
            continue;
        vec_push(&nodes, (struct costed_node){node, runs[node->graph->index] *
                                                        pass->target->cost(node).on[backend]});
        flops += runs[node->graph->index] * likely_flops(node);
        total += vec_last(&nodes).cost;
    }
    if (nodes.count > 0)
        qsort(nodes.items, (size_t)nodes.count, sizeof *nodes.items, costliest_first);
    put_number(job->report, "flops", flops);
    put_text(job->report, "costed_on", pass->target->backend_names[backend]);

    cJSON *list = put_array(job->report, "costliest");

    for (int i = 0; i < MIN(nodes.count, LAYERS_SHOWN); i++) {
        const struct node *node = nodes.items[i].node;
        cJSON *object = put_object(list, NULL);

        put_text(object, "name", node->name);
        put_text(object, "op", node->op_name);
        put_number(object, "flops", runs[node->graph->index] * likely_flops(node));
        put_number(object, "share", nodes.items[i].cost / MAX(total, 1));
    }
    vec_free(&nodes);
    free(runs);
}
