#include "ir/build/build.h"
#include "readers/tfjs/reader.h"

/* A node that cannot work does no harm in TF.js unless the outputs need it. */
static void report_needed_flaws(struct tfjs_reader *reader, bool keep_all_nodes)
{
    struct module *module = reader->module;

    for_each_graph (graph, module)
        if (graph != module->main || !keep_all_nodes)
            graph_prune(graph);
    for_each_graph (graph, module) {
        struct diagnostic err;

        for_each_node (node, graph)
            if (node->flaw && !keep_all_nodes)
                add_fault(reader, node->name, "%s", node->flaw);
        if (!graph_sort(graph, &err))
            diagnostics_add(&reader->found->faults, &err);
    }
}

static void cast_result(struct tfjs_reader *reader, struct node *node, enum dtype dtype)
{
    struct value *result = output(node, 0);
    struct builder b = {node->graph, node->name};
    struct value *cast = emit_cast(&b, result, dtype);

    add_trap(reader, SEVERITY_ERROR, node->name,
             "TF.js makes its result %s, not %s, because of its type attribute", dtype_name(dtype),
             dtype_name(dtype_of(result)));
    value_replace(result, cast);
    node_set_input(cast->def, 0, result);
}

static void apply_declared_dtypes(struct tfjs_reader *reader)
{
    struct diagnostic err;

    if (!infer_graph(reader->module->main, &err)) {
        diagnostics_add(&reader->found->faults, &err);
        return;
    }
    for (int i = 0; i < reader->declared.count; i++) {
        struct declared_result declared = reader->declared.items[i];

        if (declared.node->removed)
            continue;

        enum dtype inferred = dtype_of(output(declared.node, 0));

        if (inferred != DT_UNKNOWN && inferred != declared.dtype)
            cast_result(reader, declared.node, declared.dtype);
    }
}

struct module *read_tfjs_topology(const struct model_json *json, const struct strmap *weights,
                                  const struct read_options *options,
                                  struct topology_findings *found)
{
    struct module *module = module_new(options->limits);
    struct tfjs_reader reader = {
        .json = json, .weights = weights, .module = module, .found = found};

    module->has_signature = true;
    for (int i = 0; i < json->manifest.weights.count; i++)
        strmap_put(&reader.entries, json->manifest.weights.items[i].name,
                   &json->manifest.weights.items[i]);
    index_functions(&reader, json_member(json->topology, "library"));
    read_main_graph(&reader);
    if (found->faults.count == 0)
        report_needed_flaws(&reader, options->keep_all_nodes);
    if (found->faults.count == 0 && weights && reader.declared.count > 0)
        apply_declared_dtypes(&reader);
    strmap_free(&reader.entries);
    strmap_free(&reader.functions);
    vec_free(&reader.declared);
    arena_free(&reader.arena);
    if (found->faults.count > 0) {
        module_free(module);
        return NULL;
    }
    module_drop_unused_graphs(module);
    return module;
}

struct module *read_tfjs_graph(const struct model_json *json, const struct read_options *options,
                               struct model_info *info, struct diagnostic *err)
{
    struct stored_weights weights;
    struct topology_findings found = {0};

    if (!model_json_check(json, err) || !stored_weights_open(&weights, json, options->limits, err))
        return NULL;

    struct module *module = read_tfjs_topology(json, &weights.by_name, options, &found);
    const char *producer = json_string(json->root, "convertedBy");

    *info =
        (struct model_info){.format = FORMAT_TFJS_GRAPH,
                            .producer = module && producer ? module_intern(module, producer) : NULL,
                            .file_bytes = json->size + weights.shard_bytes,
                            .misleads_tfjs = found.traps.totals[SEVERITY_ERROR] > 0};
    if (!module && err) {
        *err = found.faults.items[0];
        if (!*err->remedy)
            set_remedy(err, CHECK_REMEDY);
        error_add_context(err, "%s", json->path);
    }
    for (int i = 0; module && i < found.traps.count; i++)
        add_warning(options->diagnostics, found.traps.items[i].place, "%s",
                    found.traps.items[i].message);
    diagnostics_free(&found.faults);
    diagnostics_free(&found.traps);
    stored_weights_free(&weights);
    return module;
}
