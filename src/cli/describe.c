#include "cli/describe.h"

#include <inttypes.h>
#include <stdio.h>

int64_t count_op_nodes(const struct module *module)
{
    int64_t count = 0;

    for_each_graph (graph, module)
        for_each_node (node, graph)
            count += node->op != OP_Const;
    return count;
}

cJSON *shape_json(const struct shape *shape)
{
    cJSON *dims = shape->rank == UNKNOWN ? cJSON_CreateNull() : cJSON_CreateArray();

    for (int i = 0; i < shape->rank; i++)
        cJSON_AddItemToArray(dims, cJSON_CreateNumber((double)shape->dims[i]));
    return dims;
}

void describe_source(struct cli *cli, const struct source *source)
{
    const struct model_info *info = &source->info;
    cJSON *object = cJSON_AddObjectToObject(cli->json, "source");

    cJSON_AddStringToObject(object, "format", model_format_name(info->format));
    cJSON_AddNumberToObject(object, "nodes", (double)source->nodes_read);
    cJSON_AddNumberToObject(object, "bytes", (double)info->file_bytes);
    if (info->signature)
        cJSON_AddItemToObject(object, "signature", json_text(info->signature));
    say(cli, "Read      %s: %s%s%s, %" PRId64 " nodes, %s", source->path,
        model_format_name(info->format), info->signature ? ", signature " : "",
        info->signature ? info->signature : "", source->nodes_read,
        size_label(info->file_bytes).text);
}

static void describe_tensor(struct cli *cli, cJSON *list, const char *title, const char *name,
                            const struct value *value)
{
    cJSON *object = cJSON_CreateObject();

    say(cli, "%-9s %s  %s%s", list->child ? "" : title, name, dtype_name(dtype_of(value)),
        shape_label(shape_of(value)).text);
    cJSON_AddItemToObject(object, "name", json_text(name));
    cJSON_AddStringToObject(object, "dtype", dtype_name(dtype_of(value)));
    cJSON_AddItemToObject(object, "shape", shape_json(shape_of(value)));
    cJSON_AddItemToArray(list, object);
}

void describe_interface(struct cli *cli, const struct module *module)
{
    const struct graph *graph = module->main;
    cJSON *inputs = cJSON_AddArrayToObject(cli->json, "inputs");
    cJSON *outputs = cJSON_AddArrayToObject(cli->json, "outputs");

    for (int i = 0; i < graph->args.count; i++)
        describe_tensor(cli, inputs, "Inputs", graph->arg_names.items[i],
                        output(graph->args.items[i], 0));
    for (int i = 0; i < graph_result_count(graph); i++)
        describe_tensor(cli, outputs, "Outputs", graph->result_names.items[i],
                        graph_result(graph, i));
}

static void describe_removals(struct cli *cli, cJSON *removed, const struct pass *pass)
{
    for (int i = 0; i < pass->removals.count; i++) {
        const struct removal *removal = &pass->removals.items[i];

        say(cli, "%-9s %s: %d", removed->child ? "" : "Stripped", removal->what, removal->count);
        cJSON_AddNumberToObject(removed, removal->what, removal->count);
    }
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

void describe_stripping(struct cli *cli, const struct source *source, const struct pass *pass)
{
    cJSON *removed = cJSON_AddObjectToObject(cli->json, "stripped");
    cJSON *pinned = cJSON_AddObjectToObject(cli->json, "pinned");

    describe_removals(cli, removed, &source->preparation);
    describe_removals(cli, removed, pass);
    for (int i = 0; i < pass->pinned_inputs.count; i++) {
        const struct fixed_input *input = &pass->pinned_inputs.items[i];
        struct label setting = setting_label(input->value);

        say(cli, "%-9s %s = %s, since it only serves training", i ? "" : "Pinned", input->name,
            setting.text);
        cJSON_AddStringToObject(pinned, input->name, setting.text);
    }
}

void describe_runtime(struct cli *cli, const struct module *module, unsigned backends)
{
    const struct node *async = first_async_node(&tfjs_target, module);

    cJSON_AddItemToObject(cli->json, "backends", backends_json(backends));
    cJSON_AddStringToObject(cli->json, "call", async ? "executeAsync" : "execute");
    if (async)
        say(cli, "TF.js     runs on %s; call executeAsync(), because of %s",
            backends_label(backends).text, async->op_name);
    else
        say(cli, "TF.js     runs on %s; call execute()", backends_label(backends).text);
}
