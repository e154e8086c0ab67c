#include "keras/config.h"

#include <ctype.h>
#include <limits.h>

#include "base/limits.h"

/* cJSON uses the low ten bits of an item's type, and copies the others along with it. */
enum { WRITTEN_AS_FLOAT = 1 << 15, SAVED_DTYPE_SHIFT = 16 };

static bool is_at(const char *text, size_t size, size_t at, const char *word)
{
    return size - at >= strlen(word) && memcmp(text + at, word, strlen(word)) == 0;
}

/* Rewrites Infinity as 1e999 and NaN as "NaN", which are valid JSON. */
static struct text escape_special_floats(const char *text, size_t size)
{
    struct text plain = {0};
    size_t copied = 0;
    bool in_string = false;

    for (size_t at = 0; at < size; at++) {
        if (in_string) {
            in_string = text[at] != '"';
            at += text[at] == '\\';
        } else if (is_at(text, size, at, "Infinity") || is_at(text, size, at, "NaN")) {
            text_add_bytes(&plain, text + copied, at - copied);
            text_add(&plain, text[at] == 'I' ? "1e999" : "\"NaN\"");
            copied = at + strlen(text[at] == 'I' ? "Infinity" : "NaN");
            at = copied - 1;
        } else {
            in_string = text[at] == '"';
        }
    }
    text_add_bytes(&plain, text + copied, size - copied);
    return plain;
}

/* Returns where the next number starts, in valid JSON that has one. */
static const char *next_number(const char *at)
{
    for (bool in_string = false; in_string || !isdigit((unsigned char)*at); at++) {
        in_string ^= *at == '"';
        at += *at == '\\';
    }
    return at;
}

/* cJSON does not tell 128 from 128.0, so this walks the text beside the tree. */
static void mark_floats(cJSON *item, const char **text)
{
    if (cJSON_IsNumber(item)) {
        const char *number = next_number(*text);

        *text = number + strspn(number, "0123456789.eE+-");
        if (*text != number + strspn(number, "0123456789"))
            item->type |= WRITTEN_AS_FLOAT;
    }
    for (cJSON *child = item->child; child; child = child->next)
        mark_floats(child, text);
}

cJSON *config_parse(const char *text, size_t size, struct diagnostic *err)
{
    struct text plain = escape_special_floats(text, size);
    cJSON *root = json_parse(text_string(&plain), plain.size, err);
    const char *unmarked = text_string(&plain);

    if (root)
        mark_floats(root, &unmarked);
    text_free(&plain);
    if (!root || config_simplify(root, err))
        return root;
    cJSON_Delete(root);
    return NULL;
}

static const cJSON *wrapped_value(const cJSON *item)
{
    const char *kind = json_string(item, "class_name"), *old_kind = json_string(item, "type");
    const cJSON *config = json_member(item, "config");

    if (old_kind && streq(old_kind, "ndarray"))
        return json_member(item, "value");
    if (kind && streq(kind, "__keras_tensor__"))
        return json_member(config, "keras_history");
    if (kind && streq(kind, "__slice__"))
        return config;
    if (!kind || !is_one_of(kind, "__tuple__ __numpy__ __tensor__ TensorShape"))
        return NULL;
    if (!config)
        return json_member(item, "items");
    return cJSON_IsArray(config) ? config : json_member(config, "value");
}

/* Replaces the item's contents with those of its descendant `value`, keeping its key and place. */
static void unwrap(cJSON *item, const cJSON *value)
{
    cJSON *copy = cJSON_Duplicate(value, true), *wrapper = item->child;
    enum dtype saved = config_dtype(json_member(json_member(item, "config"), "dtype"));

    item->type = copy->type | (int)saved << SAVED_DTYPE_SHIFT;
    item->child = copy->child;
    item->valuestring = copy->valuestring;
    item->valuedouble = copy->valuedouble;
    item->valueint = copy->valueint;
    copy->child = wrapper;
    copy->valuestring = NULL;
    cJSON_Delete(copy);
}

static bool simplify_item(cJSON *item, int depth, struct diagnostic *err)
{
    if (depth > MAX_NESTING)
        return bad_input(err, "the model's description nests more than %d deep", MAX_NESTING);
    for (cJSON *child = item->child; child; child = child->next)
        if (!simplify_item(child, depth + 1, err))
            return false;

    const cJSON *value = wrapped_value(item);
    const cJSON *shape = json_member(json_member(item, "config"), "shape");

    /* A reference keeps its tensor's shape, after the place of Keras 2's keyword arguments. */
    if (shape && config_reference(value, NULL) && cJSON_GetArraySize(value) == 3) {
        cJSON_AddItemToArray((cJSON *)value, cJSON_CreateNull());
        cJSON_AddItemToArray((cJSON *)value, json_copy(shape, true));
    }
    if (value)
        unwrap(item, value);
    return true;
}

bool config_simplify(cJSON *root, struct diagnostic *err)
{
    return simplify_item(root, 0, err);
}

const cJSON *config_layers(const cJSON *config)
{
    return cJSON_IsArray(config) ? config : json_member(config, "layers");
}

static bool to_index(const cJSON *item, int *index)
{
    int64_t value;

    if (!cJSON_IsNumber(item) || !json_to_int(item, &value) || value < 0 || value > INT_MAX)
        return false;
    *index = (int)value;
    return true;
}

/* Returns the name in [name, _, _, ...], which is a reference or a Keras 2 constant, or NULL. */
static const cJSON *leading_name(const cJSON *item)
{
    const cJSON *name = json_first(item, cJSON_Array);

    return name && cJSON_IsString(name) && name->next && name->next->next ? name : NULL;
}

bool config_reference(const cJSON *item, struct tensor_reference *reference)
{
    const cJSON *name = leading_name(item);
    struct tensor_reference found;

    if (!name || !to_index(name->next, &found.node) || !to_index(name->next->next, &found.output))
        return false;
    found.layer = name->valuestring;
    if (reference)
        *reference = found;
    return true;
}

const cJSON *config_literal(const cJSON *item)
{
    const cJSON *name = leading_name(item);

    return name && streq(name->valuestring, "_CONSTANT_VALUE") ? name->next->next : item;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static void flatten(const cJSON *item, bool keeps_all, json_vec *leaves)
{
    json_vec children = {0};

    if (config_reference(item, NULL) || (keeps_all && item && !item->child)) {
        vec_push(leaves, item);
        return;
    }
    if (!item || config_literal(item) != item)
        return;
    for (const cJSON *child = item->child; child; child = child->next)
        vec_push(&children, child);
    if (cJSON_IsObject(item) && children.count > 1)
        qsort((void *)children.items, (size_t)children.count, sizeof(cJSON *), compare_keys);
    for (int i = 0; i < children.count; i++)
        flatten(children.items[i], keeps_all, leaves);
    vec_free(&children);
}

void config_flatten(const cJSON *item, json_vec *references)
{
    flatten(item, false, references);
}

void config_flatten_all(const cJSON *item, json_vec *leaves)
{
    flatten(item, true, leaves);
}

void config_find_references(const cJSON *item, json_vec *references)
{
    if (config_reference(item, NULL))
        vec_push(references, item);
    for (const cJSON *child = item ? item->child : NULL; child; child = child->next)
        config_find_references(child, references);
}

const cJSON *node_first_argument(const cJSON *node)
{
    return json_member(node, "kwargs") ? json_first(json_member(node, "args"), cJSON_Array) : node;
}

const cJSON *node_keywords(const cJSON *node)
{
    if (json_member(node, "kwargs"))
        return json_member(node, "kwargs");
    /* Keras 2 repeats them after each tensor of the first argument. */
    while (node && !leading_name(node))
        node = node->child;
    return node ? leading_name(node)->next->next->next : NULL;
}

static const cJSON *skip_marks(const cJSON *item)
{
    while (item && item->string && streq(item->string, "shared_object_id"))
        item = item->next;
    return item;
}

bool config_equal(const cJSON *a, const cJSON *b)
{
    if (!a || !b)
        return a == b;
    if (!a->child || !b->child)
        return !a->child && !b->child && cJSON_Compare(a, b, true);
    for (a = skip_marks(a->child), b = skip_marks(b->child); a && b;
         a = skip_marks(a->next), b = skip_marks(b->next))
        if (!streq(a->string ? a->string : "", b->string ? b->string : "") || !config_equal(a, b))
            return false;
    return a == b;
}

enum dtype config_dtype(const cJSON *item)
{
    return cJSON_IsString(item) ? dtype_from_name(item->valuestring) : DT_UNKNOWN;
}

bool config_is_float(const cJSON *item)
{
    return (item && (item->type & WRITTEN_AS_FLOAT)) || config_is_nan(item);
}

enum dtype config_saved_dtype(const cJSON *item)
{
    return item ? dtype_from_number(item->type >> SAVED_DTYPE_SHIFT) : DT_UNKNOWN;
}

const cJSON *config_saved_shape(const cJSON *reference)
{
    return cJSON_GetArrayItem(reference, 4);
}

bool config_shape(const cJSON *sizes, struct shape *shape, struct diagnostic *err)
{
    int64_t dims[MAX_RANK + 1];
    int rank = 0;
    bool ok = cJSON_IsArray(sizes);

    for (const cJSON *size = json_first(sizes, cJSON_Array); ok && size && rank <= MAX_RANK;
         size = size->next, rank++) {
        dims[rank] = UNKNOWN;
        ok = cJSON_IsNull(size) || json_to_int(size, &dims[rank]);
    }
    return ok ? shape_from_dims(shape, dims, rank, err)
              : bad_input(err, "its shape is not a list of sizes");
}

bool config_is_nan(const cJSON *item)
{
    return cJSON_IsString(item) && streq(item->valuestring, "NaN");
}

bool config_is_true(const cJSON *item)
{
    if (!item)
        return false;
    if (cJSON_IsString(item))
        return item->valuestring[0] != '\0';
    return cJSON_IsTrue(item) || item->child || (cJSON_IsNumber(item) && item->valuedouble != 0);
}

char *snake_case(const char *name)
{
    struct text snake = {0};

    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool is_first = at == (const unsigned char *)name;

        if (!is_first && isupper(*at) && (islower(at[-1]) || islower(at[1])))
            text_add(&snake, "_");
        text_addf(&snake, "%c", tolower(*at));
    }
    return text_take(&snake);
}
