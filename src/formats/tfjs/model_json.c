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

struct model_json *model_json_parse(const char *path, const char *text, size_t size,
                                    struct diagnostic *err)
{
    struct model_json *json = xcalloc(1, sizeof *json);

    json->path = xstrdup(path);
    json->folder = path_folder(path);
    json->size = size;
    json->root = json_parse(text, size, err);
    json->topology = json_member(json->root, "modelTopology");
    if (!cJSON_IsObject(json->topology)) {
        if (json->root)
            error_set(err, CAUSE_INPUT, "it has no modelTopology, so it is not a TF.js model");
        error_add_context(err, "%s", path);
        model_json_free(json);
        return NULL;
    }
    json->is_layers = describes_layers(json->root, json->topology);
    json->manifest_is_whole =
        manifest_read(&json->manifest, json->root, json->path, &json->problems);
    return json;
}

struct model_json *model_json_read(const char *path, const struct limits *limits,
                                   struct diagnostic *err)
{
    char *file_path = model_json_path(path);
    struct buffer *file = buffer_open(file_path, limits, err);
    struct model_json *json =
        file ? model_json_parse(file_path, (const char *)file->data, file->size, err) : NULL;

    buffer_release(file);
    free(file_path);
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
