#include "formats/tfjs/manifest.h"

#include <math.h>

#include "base/mention.h"
#include "base/path.h"

/*
 * The "tf2js" member of model.json, with the size and digest of each shard. Every visitor downloads
 * it, so it repeats neither a size nor a digest that is a shard's name already.
 */
enum { RECORD_VERSION = 1, ORDER_DIGITS = 16 };

/* Hashes the shards' base names in order, so that they may be moved to a subfolder. */
static struct digest order_digest(const struct manifest *manifest)
{
    SHA256_CTX hash;

    SHA256_Init(&hash);
    for (int i = 0; i < manifest->shards.count; i++) {
        const char *name = path_base(manifest->shards.items[i].path);

        SHA256_Update(&hash, name, strlen(name));
        SHA256_Update(&hash, "\n", 1);
    }

    struct digest digest = sha256_finish(&hash);

    digest.text[ORDER_DIGITS] = '\0';
    return digest;
}

static bool read_sizes(struct manifest *manifest, const cJSON *runs)
{
    int next = 0;

    json_for_each_item (run, runs) {
        const cJSON *first = json_first(run, cJSON_Array);
        int64_t size, count;

        if (!json_to_int(first, &size) || !json_to_int(first->next, &count) || size < 0 ||
            count > manifest->shards.count - next)
            return false;
        for (; count > 0; count--)
            manifest->shards.items[next++].size = (uint64_t)size;
    }
    return next == manifest->shards.count;
}

static bool read_digests(struct manifest *manifest, const cJSON *list)
{
    const cJSON *item = json_first(list, cJSON_Array);

    for (int i = 0; i < manifest->shards.count; i++, item = item ? item->next : NULL) {
        struct manifest_shard *shard = &manifest->shards.items[i];
        const char *text = list ? cJSON_GetStringValue(item) : path_base(shard->path);

        if (!text || !starts_with_digest(text))
            return false;
        memcpy(shard->digest.text, text, DIGEST_DIGITS);
    }
    return true;
}

static void shard_record_read(struct manifest *manifest, const cJSON *record, const char *file,
                              struct diagnostics *found)
{
    const char *order = json_string(record, "order");
    int64_t version;

    if (!json_to_int(json_member(record, "version"), &version) || version != RECORD_VERSION) {
        add_warning(found, file, "its \"tf2js\" record is not of version %d, and is ignored",
                    RECORD_VERSION);
        diagnose_remedy(found, "A newer tf2js may read it.");
        return;
    }
    manifest->has_gzip = cJSON_IsTrue(json_member(record, "gzip"));
    manifest->has_record = order && streq(order, order_digest(manifest).text) &&
                           read_sizes(manifest, json_member(record, "sizes")) &&
                           read_digests(manifest, json_member(record, "sha256"));
    if (manifest->has_record)
        return;
    add_error(found, CAUSE_INPUT, file,
              "weightsManifest does not list the shards that were written, in their order");
    diagnose_remedy(found, "model.json was edited. Undo that, or convert the model again. If the "
                           "edit is right, remove its \"tf2js\" member.");
}

static void write_sizes(const struct manifest *manifest, struct text *out)
{
    const struct manifest_shard *shards = manifest->shards.items;

    json_add_raw(out, "\"sizes\":[");
    for (int first = 0, end = 0; first < manifest->shards.count; first = end) {
        while (end < manifest->shards.count && shards[end].size == shards[first].size)
            end++;
        json_add_raw(out, "[");
        json_add_int(out, (int64_t)shards[first].size);
        json_add_int(out, end - first);
        text_add(out, "]");
    }
    text_add(out, "]");
}

static bool is_named_by_content(const struct manifest *manifest)
{
    for (int i = 0; i < manifest->shards.count; i++)
        if (!starts_with(manifest->shards.items[i].path, manifest->shards.items[i].digest.text))
            return false;
    return true;
}

static void shard_record_write(const struct manifest *manifest, struct text *out)
{
    json_add_raw(out, "\"tf2js\":{\"version\":");
    json_add_int(out, RECORD_VERSION);
    json_add_member(out, "order", order_digest(manifest).text);
    write_sizes(manifest, out);
    if (!is_named_by_content(manifest)) {
        json_add_raw(out, "\"sha256\":[");
        for (int i = 0; i < manifest->shards.count; i++)
            json_add_string(out, manifest->shards.items[i].digest.text);
        text_add(out, "]");
    }
    if (manifest->has_gzip)
        json_add_raw(out, "\"gzip\":true");
    text_add(out, "}");
}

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

static bool read_finite(const cJSON *object, const char *name, double *value,
                        struct diagnostic *err)
{
    *value = cJSON_GetNumberValue(json_member(object, name));
    return isfinite(*value) ||
           bad_input(err, "its quantization's %s is not one finite number", name);
}

static bool read_quantization(const cJSON *entry, struct manifest_weight *weight,
                              struct diagnostic *err)
{
    const cJSON *object = cJSON_GetObjectItemCaseSensitive(entry, "quantization");
    const char *name = json_string(object, "dtype");
    struct quant_params *quant = &weight->quant;

    if (!object)
        return true;
    quant->kind = name ? precision_from_name(name) : PRECISION_FULL;
    if (quant->kind == PRECISION_FULL)
        return bad_input(err, "its quantization names none of uint8, uint16 and float16");
    if (weight->dtype != DT_FLOAT &&
        (weight->dtype != DT_INT32 || quant->kind == PRECISION_FLOAT16))
        return bad_input(err, "TF.js has no %s quantization of %s", name,
                         dtype_name(weight->dtype));
    return quant->kind == PRECISION_FLOAT16 || (read_finite(object, "min", &quant->min, err) &&
                                                read_finite(object, "scale", &quant->scale, err));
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
            read_quantization(entry, weight, err)) ||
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
    const struct quant_params *quant = &weight->quant;

    json_add_raw(out, "{");
    json_add_member(out, "name", weight->name);
    json_add_raw(out, "\"shape\":[");
    for (int i = 0; i < weight->shape.rank; i++)
        json_add_int(out, weight->shape.dims[i]);
    text_add(out, "]");
    json_add_member(out, "dtype", dtype_name(weight->dtype));
    if (quant->kind != PRECISION_FULL) {
        json_add_raw(out, "\"quantization\":{");
        json_add_member(out, "dtype", precision_name(quant->kind));
        if (quant->kind != PRECISION_FLOAT16) {
            json_add_key(out, "min");
            json_add_double(out, quant->min);
            json_add_key(out, "scale");
            json_add_double(out, quant->scale);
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
                                             : quantized_size(weight->quant.kind, weight->dtype);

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
