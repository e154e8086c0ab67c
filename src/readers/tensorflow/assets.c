/* A SavedModel's assets: tensors that loading feeds with the paths of files in assets/. */
#include "base/path.h"
#include "ir/build/build.h"
#include "readers/tensorflow/meta_graph.h"

/* TensorFlow 2 keeps the path in a variable, which would hide it from whatever fills a table. */
static void bypass_variables(struct value *path)
{
    node_vec reads = {0};

    for_each_use (assignment, path) {
        if (assignment->user->op != OP_AssignVariableOp)
            continue;
        for_each_use (use, input(assignment->user, 0))
            if (use->user->op == OP_ReadVariableOp)
                vec_push(&reads, use->user);
    }
    for (int i = 0; i < reads.count; i++)
        value_replace(output(reads.items[i], 0), path);
    vec_free(&reads);
}

static bool bind_asset(struct meta_graph *meta, const Tf__Asset *asset)
{
    struct value *fed =
        asset->tensor_info ? graph_def_value(&meta->def, asset->tensor_info->name) : NULL;

    if (!path_stays_inside(asset->filename))
        return bad_input(meta->err, "the asset \"%s\" lies outside the model's folder",
                         asset->filename);
    if (!fed)
        return true;

    struct tensor *name = tensor_new(DT_STRING, &SCALAR_SHAPE);

    tensor_set_string(name, 0, asset->filename, strlen(asset->filename));

    struct value *path = emit_tensor(&(struct builder){fed->def->graph, fed->def->name}, name);

    value_replace(fed, path);
    bypass_variables(path);
    return true;
}

bool bind_assets(struct meta_graph *meta)
{
    const Tf__MetaGraph *graph = meta->message;
    const Tf__Collection *older = collection_named(graph, "saved_model_assets");

    for (size_t i = 0; i < graph->n_asset_file_def; i++)
        if (!bind_asset(meta, graph->asset_file_def[i]))
            return false;
    for (size_t i = 0; older && older->any_list && i < older->any_list->n_value; i++) {
        const Tf__Any *any = older->any_list->value[i];
        const Tf__Asset *asset =
            message_unpack(&meta->messages, &tf__asset__descriptor,
                           (struct span){any->value.data, any->value.len}, meta->err);

        if (!asset || !bind_asset(meta, asset))
            return false;
    }
    return true;
}
