#include "driver/report.h"

#include <stdio.h>

cJSON *put_tensor(cJSON *list, const char *name, enum dtype dtype, const struct shape *shape)
{
    cJSON *object = put_object(list, NULL);

    put_text(object, "name", name);
    put_text(object, "dtype", dtype_name(dtype));

    cJSON *dims = put_item(object, "shape",
                           shape->rank == UNKNOWN ? cJSON_CreateNull() : cJSON_CreateArray());

    for (int i = 0; i < shape->rank; i++)
        put_number(dims, NULL, shape->dims[i]);
    return object;
}

void put_backends(const tf2js_job *job, cJSON *object, unsigned backends)
{
    cJSON *list = put_array(object, "backends");

    for (int i = 0; i < job->target->backend_count; i++)
        if (backends & 1U << i)
            put_text(list, NULL, job->target->backend_names[i]);
}

void report_source(tf2js_job *job, const struct source *source)
{
    const struct model_info *info = &source->info;
    cJSON *object = put_object(job->report, "source");

    put_text(object, "format", model_format_name(info->format));
    put_number(object, "nodes", source->nodes_read);
    put_number(object, "bytes", info->file_bytes);
    put_text(object, "signature", info->signature);
    put_text(object, "tags", info->tags);
    put_text(object, "producer", info->producer);
}

static void put_value(cJSON *list, const char *name, const struct value *value)
{
    put_tensor(list, name, dtype_of(value), shape_of(value));
}

void report_interface(tf2js_job *job, const struct module *module)
{
    const struct graph *graph = module->main;
    cJSON *inputs = put_array(job->report, "inputs");
    cJSON *outputs = put_array(job->report, "outputs");

    for (int i = 0; i < graph->args.count; i++)
        put_value(inputs, graph->arg_names.items[i], output(graph->args.items[i], 0));
    for (int i = 0; i < graph_result_count(graph); i++)
        put_value(outputs, graph->result_names.items[i], graph_result(graph, i));
}

static void put_removals(cJSON *removed, const struct pass *pass)
{
    for (int i = 0; i < pass->removals.count; i++)
        put_number(removed, pass->removals.items[i].what, pass->removals.items[i].count);
}

static struct label setting_label(const struct constant *constant)
{
    const struct tensor *element =
        constant->tensor ? constant->tensor : constant_repeated_element(constant);
    double number = element && element->count > 0 ? tensor_get(element, 0) : 0;
    struct label label;

    if (constant->dtype == DT_BOOL)
        snprintf(label.text, sizeof label.text, "%s", number != 0 ? "true" : "false");
    else
        snprintf(label.text, sizeof label.text, "%g", number);
    return label;
}

void report_stripping(tf2js_job *job, const struct source *source, const struct pass *pass)
{
    cJSON *removed = put_object(job->report, "stripped");
    cJSON *pinned = put_object(job->report, "pinned");

    put_removals(removed, &source->preparation);
    put_removals(removed, pass);
    for (int i = 0; i < pass->pinned_inputs.count; i++) {
        const struct fixed_input *input = &pass->pinned_inputs.items[i];

        put_text(pinned, input->name, setting_label(input->value).text);
    }
}

void report_runtime(tf2js_job *job, struct module *module, unsigned backends)
{
    const struct node *async = first_async_node(job->target, module);

    put_backends(job, job->report, backends);
    put_text(job->report, "call", async ? "executeAsync" : "execute");
    put_text(job->report, "async_op", async ? async->op_name : NULL);

    cJSON *list = put_array(job->report, "kernels");
    name_vec kernels = {0};

    job->target->list_kernels(module, &kernels);
    for (int i = 0; i < kernels.count; i++)
        put_text(list, NULL, kernels.items[i]);
    vec_free(&kernels);
}
