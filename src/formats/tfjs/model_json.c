#include "formats/tfjs/model_json.h"

#include "base/path.h"

char *model_json_path(const char *path)
{
    return path_is_folder(path) ? path_join(path, MODEL_JSON_NAME) : xstrdup(path);
}

static bool describes_layers(const cJSON *root, const cJSON *topology)
{
    const char *format = json_string(root, "format");

    if (json_member(topology, "model_config") || json_member(topology, "class_name"))
        return true;
    return !json_member(topology, "node") && format && streq(format, "layers-model");
}

static bool parse_file(struct model_json *json, const struct limits *limits, struct diagnostic *err)
{
    struct buffer *file = buffer_open(json->path, limits, err);

    if (!file)
        return false;
    json->size = file->size;
    json->root = json_parse((const char *)file->data, file->size, err);
    buffer_release(file);
    json->topology = json_member(json->root, "modelTopology");
    if (json->root && !cJSON_IsObject(json->topology))
        error_set(err, CAUSE_INPUT, "it has no modelTopology, so it is not a TF.js model");
    return cJSON_IsObject(json->topology) || with_context(err, "%s", json->path);
}

struct model_json *model_json_read(const char *path, const struct limits *limits,
                                   struct diagnostic *err)
{
    struct model_json *json = xcalloc(1, sizeof *json);

    json->path = model_json_path(path);
    json->folder = path_folder(json->path);
    if (!parse_file(json, limits, err)) {
        model_json_free(json);
        return NULL;
    }
    json->is_layers = describes_layers(json->root, json->topology);
    json->manifest_is_whole =
        manifest_read(&json->manifest, json->root, json->path, &json->problems);
    return json;
}

void model_json_free(struct model_json *json)
{
    if (!json)
        return;
    manifest_free(&json->manifest);
    diagnostics_free(&json->problems);
    cJSON_Delete(json->root);
    free(json->folder);
    free(json->path);
    free(json);
}

bool model_json_check(const struct model_json *json, struct diagnostic *err)
{
    for (int i = 0; i < json->problems.count; i++) {
        const struct diagnostic *problem = &json->problems.items[i];

        if (problem->severity == SEVERITY_ERROR) {
            if (err)
                *err = *problem;
            return with_remedy(err, CHECK_REMEDY);
        }
    }
    return true;
}
