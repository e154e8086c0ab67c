/* The values of attributes, as TF.js reads them. */
#include <ctype.h>
#include <math.h>

#include "formats/base64.h"
#include "ir/attr_fields.h"
#include "readers/tfjs/reader.h"

enum dtype narrowed_dtype(enum dtype dtype)
{
    switch (dtype) {
    case DT_HALF:
    case DT_DOUBLE:
        return DT_FLOAT;
    case DT_INT64:
    case DT_INT8:
    case DT_UINT8:
        return DT_INT32;
    case DT_COMPLEX128:
        return DT_COMPLEX64;
    default:
        return dtype;
    }
}

enum dtype read_dtype(const cJSON *item)
{
    int64_t number;

    if (cJSON_IsString(item) && starts_with(item->valuestring, "DT_"))
        return narrowed_dtype(dtype_from_name(item->valuestring));
    return json_to_int(item, &number) ? narrowed_dtype(dtype_from_number(number)) : DT_UNKNOWN;
}

bool read_tensor_shape(const cJSON *item, struct shape *shape, struct diagnostic *err)
{
    int64_t dims[MAX_RANK + 1], rank = 0;

    *shape = UNKNOWN_SHAPE;
    if (!item || cJSON_IsTrue(json_member(item, "unknownRank")))
        return true;
    json_for_each_item (dim, json_member(item, "dim")) {
        const cJSON *size = json_member(dim, "size");
        int64_t *slot = &dims[MIN(rank, MAX_RANK)];

        /* Protobuf's JSON leaves out a zero. */
        *slot = 0;
        rank++;
        if (size && !json_to_int(size, slot))
            return bad_input(err, "a dimension is not a whole number");
    }
    return shape_from_dims(shape, dims, rank, err);
}

/* The oldest models list character codes. */
static bool read_string(struct arena *arena, const cJSON *item, struct string *string)
{
    if (!cJSON_IsArray(item))
        return cJSON_IsString(item) && base64_decode(item->valuestring, arena, string);

    char *bytes = arena_alloc(arena, (size_t)cJSON_GetArraySize(item) + 1, 1);

    *string = (struct string){bytes, 0};
    json_for_each_item (code, item)
        bytes[string->size++] = (char)code->valueint;
    return true;
}

/* Converts these attributes to upper case, since TF.js takes them in any case. */
static void spell_as_tensorflow(const char *name, const struct string *string)
{
    if (is_one_of(name, "padding data_format mode interpolation fill_mode"))
        for (char *c = (char *)string->bytes; *c; c++)
            *c = (char)toupper((unsigned char)*c);
}

/* TF.js passes a number in quotes through parseInt, which drops its fraction. */
static bool read_float(struct js_scope *scope, const char *node_name, const char *name,
                       const cJSON *item, float *value)
{
    if (!cJSON_IsString(item)) {
        *value = (float)cJSON_GetNumberValue(item);
        return cJSON_IsNumber(item);
    }

    char *end;
    float whole = (float)strtoll(item->valuestring, &end, 10),
          meant = strtof(item->valuestring, NULL);

    *value = end == item->valuestring ? NAN : whole;
    if (*value != meant && !isnan(meant))
        add_trap(scope->reader, SEVERITY_ERROR, node_name, "TF.js reads its %s, \"%s\", as %g",
                 name, item->valuestring, *value);
    return true;
}

static bool read_plain_item(struct js_scope *scope, const char *node_name, const cJSON *item,
                            const struct attr *attr, void *to)
{
    switch (attr->kind) {
    case ATTR_INT:
        return json_to_int(item, to);
    case ATTR_FLOAT:
        return read_float(scope, node_name, attr->name, item, to);
    case ATTR_BOOL:
        *(int64_t *)to = cJSON_IsTrue(item);
        return !item || cJSON_IsBool(item);
    case ATTR_STRING:
        if (!read_string(&scope->reader->arena, item, to))
            return false;
        spell_as_tensorflow(attr->name, to);
        return true;
    case ATTR_TYPE:
        *(int64_t *)to = read_dtype(item);
        return *(int64_t *)to != DT_UNKNOWN;
    default:
        return false;
    }
}

static bool read_item(struct js_scope *scope, const char *node_name, const cJSON *item,
                      const struct attr *attr, void *to, struct diagnostic *err)
{
    if (attr->kind == ATTR_SHAPE)
        return read_tensor_shape(item, to, err);
    if (attr->kind == ATTR_FUNC && json_string(item, "name")) {
        *(struct graph **)to = call_function(scope, json_string(item, "name"), err);
        return *(struct graph **)to != NULL;
    }
    return read_plain_item(scope, node_name, item, attr, to) ||
           bad_input(err, "it holds no valid %s", attr_kind_name(attr->kind, attr->is_list));
}

/* Returns the field for this kind. TF.js takes a number from either "i" or "f". */
static const cJSON *field_of(const cJSON *value, enum attr_kind kind)
{
    const cJSON *field = json_member(value, attr_field_name(kind));

    if (field || (kind != ATTR_INT && kind != ATTR_FLOAT))
        return field;
    return json_member(value, kind == ATTR_INT ? "f" : "i");
}

bool read_attr(struct js_scope *scope, const char *node_name, const cJSON *value, struct attr *attr,
               struct diagnostic *err)
{
    const cJSON *holder = attr->is_list ? json_member(value, "list") : value;
    const cJSON *field = field_of(holder, attr->kind);
    bool is_unset =
        !attr->is_list && !field && attr->kind != ATTR_BOOL && attr->kind != ATTR_STRING;

    if (!value || is_unset || attr->kind == ATTR_TENSOR)
        return true;
    if (attr->is_list && (!holder || (field && !cJSON_IsArray(field))))
        return bad_input(err, "the attribute %s: it holds no list", attr->name);

    size_t size = attr_item_size(attr->kind);

    attr->count = attr->is_list ? cJSON_GetArraySize(field) : 1;

    char *to = arena_alloc(&scope->reader->arena, (size_t)attr->count, size);
    const cJSON *item = attr->is_list ? json_first(field, cJSON_Array) : field;

    attr->items = to;
    for (int i = 0; i < attr->count; i++, item = item ? item->next : NULL)
        if (!read_item(scope, node_name, item, attr, to + (size_t)i * size, err))
            return with_context(err, "the attribute %s", attr->name);
    return true;
}
