#include "formats/tfjs/manifest.h"

#include <math.h>

#include "base/mention.h"
#include "base/path.h"

static bool read_dtype(const char *name, enum dtype *dtype, struct diagnostic *err)
{
    if (!name || !is_one_of(name, MANIFEST_DTYPES))
        return bad_input(err, "TF.js cannot load the dtype %s", name ? name : "(none)");
    *dtype = dtype_from_name(name);
    return true;
}

static bool read_shape(const cJSON *list, struct shape *shape, struct diagnostic *err)
{
    if (!cJSON_IsArray(list))
        return bad_input(err, "its shape is missing");
    *shape = SCALAR_SHAPE;
    json_for_each_item (item, list) {
        int64_t dim;

        if (!cJSON_IsNumber(item) || !json_to_int(item, &dim) || dim < 0 || dim > MAX_ELEMENTS)
            return bad_input(err, "its shape holds something that is not a size");
        if (!shape_append(shape, dim))
            return bad_input(err, "its rank is above %d", MAX_RANK);
    }
    return shape_elements(shape) <= MAX_ELEMENTS || bad_input(err, "its shape is too large");
}

static bool read_finite(const cJSON *quantization, const char *name, double *value,
                        struct diagnostic *err)
{
    *value = cJSON_GetNumberValue(json_member(quantization, name));
    return isfinite(*value) ||
           bad_input(err, "its quantization's %s is not one finite number", name);
}

static bool read_encoding(const cJSON *entry, struct manifest_weight *weight,
                          struct diagnostic *err)
{
    const cJSON *quantization = cJSON_GetObjectItemCaseSensitive(entry, "quantization");
    const char *name = json_string(quantization, "dtype");
    struct encoding *encoding = &weight->encoding;

    if (!quantization)
        return true;
    encoding->kind = name ? encoding_from_name(name) : ENCODING_NONE;
    if (encoding->kind == ENCODING_NONE)
        return bad_input(err, "its quantization names none of uint8, uint16 and float16");
    if (weight->dtype != DT_FLOAT &&
        (weight->dtype != DT_INT32 || encoding->kind == ENCODING_FLOAT16))
        return bad_input(err, "TF.js has no %s quantization of %s", name,
                         dtype_name(weight->dtype));
    return encoding->kind == ENCODING_FLOAT16 ||
           (read_finite(quantization, "min", &encoding->min, err) &&
            read_finite(quantization, "scale", &encoding->scale, err));
}

static bool read_weight(const cJSON *entry, struct manifest_weight *weight, struct diagnostic *err)
{
    const char *role = json_string(entry, "group");

    weight->is_optimizer_state = role && streq(role, "optimizer");
    weight->name = json_string(entry, "name");
    if (!weight->name)
        return bad_input(err, "a weight has no name");
    return (read_dtype(json_string(entry, "dtype"), &weight->dtype, err) &&
            read_shape(json_member(entry, "shape"), &weight->shape, err) &&
            read_encoding(entry, weight, err)) ||
           with_context(err, "weight %s", weight->name);
}

static bool check_shard_path(const char *name, const char *file, struct diagnostics *found)
{
    if (!name) {
        add_error(found, CAUSE_INPUT, file, "a shard's path is not a string");
        return false;
    }
    if (!path_stays_inside(name)) {
        add_error(found, CAUSE_INPUT, file, "the shard path '%s' leaves the model's folder", name);
        diagnose_remedy(found, "Put the shard beside model.json and list it by its name.");
        return false;
    }

    char *folder = path_folder(file), *path = path_join(folder, name);
    bool leaves = path_links_outside(path, file);

    if (leaves) {
        add_error(found, CAUSE_INPUT, file,
                  "the shard '%s' is a link that leaves the model's folder", name);
        diagnose_remedy(found, LINK_REMEDY);
    }
    free(path);
    free(folder);
    return !leaves;
}

static void read_group(struct manifest *manifest, const cJSON *group, const char *file,
                       struct diagnostics *found)
{
    const cJSON *paths = json_member(group, "paths"), *weights = json_member(group, "weights");
    int index = manifest->group_count++;
    struct diagnostic err;

    if (!cJSON_IsArray(paths) || !cJSON_IsArray(weights))
        add_error(found, CAUSE_INPUT, file,
                  "group %d of weightsManifest lacks its list of paths or of weights", index + 1);
    json_for_each_item (path, paths) {
        if (check_shard_path(cJSON_GetStringValue(path), file, found))
            vec_push(&manifest->shards,
                     (struct manifest_shard){.path = path->valuestring, .group = index});
    }
    json_for_each_item (entry, weights) {
        struct manifest_weight weight = {.group = index};

        if (read_weight(entry, &weight, &err)) {
            vec_push(&manifest->weights, weight);
        } else {
            add_error(found, CAUSE_INPUT, file, "%s", error_line(&err).text);
            diagnose_remedy(found, "Convert the model again.");
        }
    }
}

bool manifest_read(struct manifest *manifest, const cJSON *root, const char *file,
                   struct diagnostics *found)
{
    const cJSON *groups = json_member(root, "weightsManifest");
    int before = found->count;

    *manifest = (struct manifest){0};
    if (groups && !cJSON_IsArray(groups))
        add_error(found, CAUSE_INPUT, file, "weightsManifest is not a list");
    json_for_each_item (group, groups)
        read_group(manifest, group, file, found);

    bool is_whole = found->count == before;

    if (json_member(root, "tf2js"))
        shard_record_read(manifest, json_member(root, "tf2js"), file, found);
    return is_whole;
}

void manifest_free(struct manifest *manifest)
{
    vec_free(&manifest->weights);
    vec_free(&manifest->shards);
}

static void write_weight(const struct manifest_weight *weight, struct text *out)
{
    const struct encoding *encoding = &weight->encoding;

    json_add_raw(out, "{");
    json_add_member(out, "name", weight->name);
    json_add_raw(out, "\"shape\":[");
    for (int i = 0; i < weight->shape.rank; i++)
        json_add_int(out, weight->shape.dims[i]);
    text_add(out, "]");
    json_add_member(out, "dtype", dtype_name(weight->dtype));
    if (encoding->kind != ENCODING_NONE) {
        json_add_raw(out, "\"quantization\":{");
        json_add_member(out, "dtype", encoding_name(encoding->kind));
        if (encoding->kind != ENCODING_FLOAT16) {
            json_add_key(out, "min");
            json_add_double(out, encoding->min);
            json_add_key(out, "scale");
            json_add_double(out, encoding->scale);
        }
        json_add_member(out, "original_dtype", dtype_name(weight->dtype));
        text_add(out, "}");
    }
    text_add(out, "}");
}

void manifest_write(const struct manifest *manifest, struct text *out)
{
    int shard = 0, weight = 0;

    json_add_raw(out, "\"weightsManifest\":[");
    for (int group = 0; group < manifest->group_count; group++) {
        json_add_raw(out, "{\"paths\":[");
        while (shard < manifest->shards.count && manifest->shards.items[shard].group == group)
            json_add_string(out, manifest->shards.items[shard++].path);
        text_add(out, "],\"weights\":[");
        while (weight < manifest->weights.count && manifest->weights.items[weight].group == group)
            write_weight(&manifest->weights.items[weight++], out);
        text_add(out, "]}");
    }
    text_add(out, "]");
    shard_record_write(manifest, out);
}

uint64_t manifest_weight_bytes(const struct manifest_weight *weight)
{
    size_t each = weight->dtype == DT_STRING ? sizeof(uint32_t)
                                             : encoded_size(weight->encoding.kind, weight->dtype);

    return (uint64_t)shape_elements(&weight->shape) * each;
}

/* TF.js passes a group's entries as arguments, and engines take about 120,000 of those. */
static void review_groups(const struct manifest *manifest, const char *file,
                          struct diagnostics *found)
{
    enum { MOST_ARGUMENTS = 100000 };
    const struct manifest_weight *weights = manifest->weights.items;

    for (int i = MOST_ARGUMENTS; i < manifest->weights.count; i++) {
        if (weights[i].group == weights[i - MOST_ARGUMENTS].group) {
            add_warning(found, file,
                        "group %d has more than %d weights, which can overflow TF.js's stack",
                        weights[i].group + 1, MOST_ARGUMENTS);
            diagnose_remedy(found, "Convert the model with tf2js, which makes smaller groups.");
            return;
        }
    }
}

void manifest_review_sizes(const struct manifest *manifest, const char *file,
                           struct diagnostics *found)
{
    const uint64_t array_buffer_cap = INT32_MAX, wasm_heap = UINT32_MAX;
    const int64_t largest_texture = INT64_C(16384) * 16384;
    uint64_t total = 0;

    review_groups(manifest, file, found);
    for (int i = 0; i < manifest->weights.count; i++) {
        const struct manifest_weight *weight = &manifest->weights.items[i];
        int64_t count = shape_elements(&weight->shape);
        uint64_t decoded = (uint64_t)count * MIN(dtype_size(weight->dtype), 8);

        total = MIN(total + decoded, (uint64_t)INT64_MAX);
        if (decoded <= array_buffer_cap && count <= largest_texture)
            continue;
        add_warning(found, file, "weight %s takes %s, which is more than %s", weight->name,
                    size_label(decoded).text,
                    decoded > array_buffer_cap ? "many browsers allow one tensor"
                                               : "fits in a WebGL texture");
        diagnose_remedy(found, "Split it in the model. Quantization shrinks only the download.");
    }
    if (total > array_buffer_cap) {
        add_warning(found, file, "the weights take %s once loaded, too much for %s",
                    size_label(total).text,
                    total > wasm_heap ? "the wasm back end, for model.save and for many browsers"
                                      : "model.save and for some browsers");
        diagnose_remedy(found, "Load them with {streamWeights: true}, or convert the model in "
                               "parts with " OPTION("inputs") " and " OPTION("outputs") ".");
    }
}

bool shard_sizes_mislead_tfjs(const uint64_t *sizes, int count)
{
    for (int i = 1; i < count - 1; i++)
        if (sizes[i] != sizes[0])
            return false;
    return count > 1 && sizes[count - 1] > sizes[0];
}
