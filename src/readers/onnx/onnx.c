/* The model: its opset, its functions, and the inputs and outputs of its graph. */
#include "readers/onnx/onnx.h"

#include "readers/onnx/reader.h"

static bool add_input(struct onnx_scope *scope, const Onnx__ValueInfo *input)
{
    struct type type = {0};

    if (strmap_get(&scope->values, input->name))
        return bad_input(scope->reader->err, "two inputs are named %s", input->name);
    if (!declared_type(input, &type)) {
        strmap_put(&scope->values, input->name,
                   emit_refused(&scope->b, input->name,
                                "an input must be a tensor of a type that TensorFlow has"));
        return true;
    }
    given_shape(scope->reader->options, input->name, &type.shape);
    strmap_put(&scope->values, input->name,
               graph_add_arg(scope->b.graph, input->name, type.dtype, &type.shape));
    return true;
}

/* Older exporters list each weight as an input too, with its initializer as the default. */
static bool add_inputs(struct onnx_scope *scope, const Onnx__Graph *graph)
{
    struct strmap weights = {0};
    bool ok = true;

    for (size_t i = 0; i < graph->n_initializer; i++)
        strmap_put(&weights, graph->initializer[i]->name, graph->initializer[i]);
    for (size_t i = 0; ok && i < graph->n_input; i++)
        ok = strmap_get(&weights, graph->input[i]->name) || add_input(scope, graph->input[i]);
    strmap_free(&weights);
    return ok;
}

static bool add_results(struct onnx_scope *scope, const Onnx__Graph *graph,
                        const value_vec *results)
{
    struct strmap seen = {0};

    for (int i = 0; i < results->count; i++)
        if (!strmap_put(&seen, graph->output[i]->name, results->items[i]))
            graph_add_result(scope->b.graph, graph->output[i]->name, results->items[i]);
    strmap_free(&seen);
    return results->count > 0 || bad_input(scope->reader->err, "the graph has no outputs");
}

static bool read_main_graph(struct onnx_reader *reader, const Onnx__Model *model)
{
    const Onnx__Graph *graph = model->graph;
    struct onnx_scope scope = {.reader = reader,
                               .b = {reader->module->main, ""},
                               .prefix = "",
                               .opset = default_opset(model->opset_import, model->n_opset_import)};
    value_vec results = {0};

    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__Function *function = model->functions[i];

        strmap_put(&reader->functions,
                   function_key(reader, function->domain, function->name, function->overload),
                   model->functions[i]);
    }
    for (size_t i = 0; i < graph->n_value_info; i++)
        strmap_put(&reader->declared, graph->value_info[i]->name, graph->value_info[i]);

    bool ok = add_inputs(&scope, graph) && read_graph_body(&scope, graph, &results) &&
              add_results(&scope, graph, &results);

    strmap_free(&scope.values);
    vec_free(&results);
    return ok;
}

static bool check_versions(const Onnx__Model *model, struct diagnostic *err)
{
    int64_t opset = default_opset(model->opset_import, model->n_opset_import);

    if (!model->graph || model->n_opset_import == 0) {
        error_set(err, CAUSE_INPUT, "the ONNX file is truncated or damaged: it has no %s",
                  model->graph ? "opset" : "graph");
        return with_remedy(err, "Download or copy it again.");
    }
    if (opset == 0 || (opset >= OLDEST_OPSET && opset <= NEWEST_OPSET))
        return true;
    error_set(err, CAUSE_UNSUPPORTED, "it has opset %lld, and tf2js reads opsets %d to %d",
              (long long)opset, OLDEST_OPSET, NEWEST_OPSET);
    return with_remedy(err,
                       "Export it with one of those, or change it with onnx.version_converter.");
}

static void close_reader(struct onnx_reader *reader, struct model_info *info, path_vec *files)
{
    for (int i = 0; i < reader->external.count; i++) {
        vec_push(files, xstrdup(reader->external.items[i]->path));
        info->file_bytes += reader->external.items[i]->size;
        buffer_release(reader->external.items[i]);
    }
    vec_free(&reader->external);
    strmap_free(&reader->external_by_name);
    strmap_free(&reader->declared);
    strmap_free(&reader->functions);
    strmap_free(&reader->rows);
    messages_free(&reader->messages);
}

struct module *read_onnx(const char *path, struct buffer *file, const struct read_options *options,
                         struct model_info *info, path_vec *files, struct diagnostic *err)
{
    struct module *module = module_new(options->limits);
    struct onnx_reader reader = {
        .path = path, .file = file, .options = options, .module = module, .err = err};
    const Onnx__Model *model =
        message_unpack(&reader.messages, &onnx__model__descriptor, span_of_buffer(file), err);
    bool ok = model && check_versions(model, err) && read_main_graph(&reader, model);

    info->format = FORMAT_ONNX;
    if (ok && *model->producer_name)
        info->producer = arena_format(&module->arena, "%s%s%s", model->producer_name,
                                      *model->producer_version ? " " : "", model->producer_version);
    close_reader(&reader, info, files);
    if (!ok) {
        error_add_context(err, "%s", path);
        module_free(module);
        return NULL;
    }
    module->has_signature = true;
    module_drop_unused_graphs(module);
    return module;
}
