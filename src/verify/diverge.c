#include "verify/diverge.h"

#include "verify/compare.h"

/* Keeps diagnosis of a large model from exhausting memory; later nodes then go uncompared. */
#define MOST_BYTES_KEPT (UINT64_C(1) << 30)

struct record {
    struct tensor *tensor;
    int visits; /* a node inside a TF1 loop runs many times, and cannot be matched */
};

struct tracer {
    struct observer observer;
    struct strmap by_name;
    VEC(struct record *) records;
    uint64_t bytes_kept;
    double tolerance;
    struct divergence *found;
};

static bool is_traced(const struct node *node, struct tensor *const *outputs)
{
    return node->graph == node->graph->module->main && node->output_count > 0 &&
           node->op != OP_Placeholder && node->op != OP_Const && outputs[0] && outputs[0]->data &&
           dtype_size(outputs[0]->dtype) > 0;
}

static void record_source(struct observer *self, const struct node *node,
                          struct tensor *const *outputs)
{
    struct tracer *tracer = (struct tracer *)self;
    struct record *record =
        is_traced(node, outputs) ? strmap_get(&tracer->by_name, node->name) : NULL;

    if (!record || ++record->visits > 1 || tracer->bytes_kept > MOST_BYTES_KEPT)
        return;
    record->tensor = tensor_retain(outputs[0]);
    tracer->bytes_kept += tensor_bytes(outputs[0]);
}

static void compare_converted(struct observer *self, const struct node *node,
                              struct tensor *const *outputs)
{
    struct tracer *tracer = (struct tracer *)self;
    const struct record *record =
        is_traced(node, outputs) ? strmap_get(&tracer->by_name, node->name) : NULL;

    if (!record || record->visits != 1 || !record->tensor || tracer->found->node)
        return;

    struct comparison comparison = compare_tensors(outputs[0], record->tensor, tracer->tolerance);

    tracer->found->nodes_compared++;
    if (!comparison_agrees(&comparison)) {
        tracer->found->node = node;
        tracer->found->difference = describe_difference(&comparison, outputs[0], record->tensor);
    } else if (outputs[0]->dtype == DT_FLOAT && !outputs[0]->device &&
               !op_has(node->op, OWN_OUTPUTS) && !op_has(node->op, CONTROL)) {
        /* Only a kernel's own fresh output is overwritten, never a view of something else. */
        tensor_convert(outputs[0], record->tensor);
    }
}

bool find_divergence(const struct module *source, const struct module *converted,
                     const named_tensors *inputs, const struct exec_options *options,
                     double tolerance, struct divergence *found, struct diagnostic *err)
{
    struct tracer tracer = {.observer = {record_source}, .tolerance = tolerance, .found = found};
    struct exec_options on_cpu = {.pool = options->pool, .observer = &tracer.observer},
                        watched = *options;
    named_tensors source_outputs = {0};

    for_each_node (node, converted->main) {
        vec_push(&tracer.records, xcalloc(1, sizeof(struct record)));
        strmap_put(&tracer.by_name, node->name, vec_last(&tracer.records));
    }

    bool ok = run_by_name(source, &on_cpu, inputs, &source_outputs, err);

    tracer.observer.see = compare_converted;
    watched.observer = &tracer.observer;
    ok = ok && run_by_name(converted, &watched, inputs, &found->outputs, err);
    for (int i = 0; i < tracer.records.count; i++) {
        tensor_release(tracer.records.items[i]->tensor);
        free(tracer.records.items[i]);
    }
    vec_free(&tracer.records);
    strmap_free(&tracer.by_name);
    named_free(&source_outputs);
    return ok;
}
