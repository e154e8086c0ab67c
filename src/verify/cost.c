#include "verify/cost.h"

#include "verify/inputs/samples.h"
#include "verify/inputs/synthetic.h"

/* Counts an open first axis as the batch, and any other as 1. */
static double bytes_of(const struct value *value, int64_t batch)
{
    double bytes = value->def->op == OP_Const ? 0 : (double)dtype_size(dtype_of(value));

    for (int i = 0; i < rank_of(value); i++)
        bytes *= (double)(dim_of(value, i) != UNKNOWN ? dim_of(value, i) : i == 0 ? batch : 1);
    return bytes;
}

static double output_bytes(const struct node *node, int64_t batch)
{
    double bytes = 0;

    for (int i = 0; i < node->output_count; i++)
        bytes += bytes_of(output(node, i), batch);
    return bytes;
}

static int count_uses(const struct node *node)
{
    int count = 0;

    for (int i = 0; i < node->output_count; i++)
        for_each_use (use, output(node, i))
            count++;
    return count;
}

/* Views and ops that work in place need no room beside the input that they replace. */
static double peak_of_graph(const struct graph *graph, int64_t batch)
{
    int *uses_left = xcalloc((size_t)graph->id_limit, sizeof *uses_left);
    double live = 0, peak = 0;

    for_each_node (node, graph)
        uses_left[node->id] = count_uses(node);
    for_each_node (node, graph) {
        live += output_bytes(node, batch);
        if (!op_has(node->op, IN_PLACE | RESHAPES | FORWARDS))
            peak = MAX(peak, live);
        for (int i = 0; i < node->input_count; i++) {
            const struct node *source = input(node, i)->def;

            if (--uses_left[source->id] == 0 && source->op != OP_Placeholder)
                live -= output_bytes(source, batch);
        }
        peak = MAX(peak, live);
    }
    free(uses_left);
    return peak;
}

static bool has_open_size_besides_batch(const struct graph *graph)
{
    for (int i = 0; i < graph->args.count; i++) {
        const struct shape *shape = shape_of(output(graph->args.items[i], 0));

        if (!shape_is_known(shape) &&
            (shape->rank <= 1 || shape_product(shape, 1, shape->rank) == UNKNOWN))
            return true;
    }
    return false;
}

uint64_t estimate_peak_bytes(const struct module *module, const named_tensors *inputs)
{
    struct module *sized =
        has_open_size_besides_batch(module->main) ? infer_for_inputs(module, inputs, NULL) : NULL;
    const struct graph *main = (sized ? sized : module)->main;
    int64_t batch = batch_size_of(module, inputs);
    double in_functions = 0, bytes = peak_of_graph(main, batch);

    for (const struct graph *graph = graph_after(main); graph; graph = graph_after(graph))
        in_functions = MAX(in_functions, peak_of_graph(graph, batch));
    for (int i = 0; i < graph_result_count(main); i++)
        bytes += bytes_of(graph_result(main, i), batch);
    module_free(sized);
    return (uint64_t)MIN(bytes + in_functions, (double)MAX_ELEMENTS);
}
