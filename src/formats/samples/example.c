#include "formats/samples/example.h"

/* Example.features, Features.feature and each list's values are all field 1. */
enum { CONTENT = 1, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { BYTES_LIST = 1, FLOAT_LIST = 2, INT64_LIST = 3 };

static bool is_bytes(const struct wire_field *field, uint32_t number)
{
    return field->number == number && field->type == WIRE_BYTES;
}

static bool parse_kind(struct span message, struct feature *feature)
{
    static const enum dtype dtypes[] = {
        [BYTES_LIST] = DT_STRING, [FLOAT_LIST] = DT_FLOAT, [INT64_LIST] = DT_INT64};
    struct wire_field field;

    while (wire_next(&message, &field) == WIRE_FIELD) {
        if (field.type == WIRE_BYTES && field.number >= BYTES_LIST && field.number <= INT64_LIST) {
            feature->dtype = dtypes[field.number];
            feature->list = field.bytes;
        }
    }
    return message.size == 0;
}

static bool parse_entry(struct span entry, feature_vec *features)
{
    struct feature feature = {.name = {entry.data, 0}, .dtype = DT_FLOAT};
    struct wire_field field;

    while (wire_next(&entry, &field) == WIRE_FIELD) {
        if (is_bytes(&field, ENTRY_KEY))
            feature.name = field.bytes;
        if (is_bytes(&field, ENTRY_VALUE) && !parse_kind(field.bytes, &feature))
            return false;
    }
    vec_push(features, feature);
    return entry.size == 0;
}

static bool parse_entries(struct span entries, feature_vec *features)
{
    struct wire_field field;

    while (wire_next(&entries, &field) == WIRE_FIELD)
        if (!is_bytes(&field, CONTENT) || !parse_entry(field.bytes, features))
            return false;
    return entries.size == 0;
}

bool example_parse(struct span message, feature_vec *features, struct diagnostic *err)
{
    struct wire_field field;
    bool ok = true;

    while (ok && wire_next(&message, &field) == WIRE_FIELD)
        ok = field.type == WIRE_BYTES &&
             (field.number != CONTENT || parse_entries(field.bytes, features));
    return (ok && message.size == 0) || bad_input(err, "it is no tf.Example");
}

const struct feature *example_find(const feature_vec *features, const char *name)
{
    /* As in any protobuf map, the last of a key wins. */
    for (int i = features->count - 1; i >= 0; i--)
        if (features->items[i].name.size == strlen(name) &&
            memcmp(features->items[i].name.data, name, strlen(name)) == 0)
            return &features->items[i];
    return NULL;
}

/* Counts the values, and stores them unless `to` is NULL. */
struct collector {
    enum dtype dtype;
    struct tensor *to;
    int64_t count;
};

static void collect_number(struct collector *collector, uint64_t bits)
{
    size_t size = dtype_size(collector->dtype);

    if (collector->to)
        memcpy(collector->to->u8 + (size_t)collector->count * size, &bits, size);
    collector->count++;
}

static bool collect_field(struct collector *collector, struct wire_field field)
{
    uint64_t bits;

    if (collector->dtype == DT_STRING) {
        if (collector->to)
            tensor_set_string(collector->to, collector->count, (const char *)field.bytes.data,
                              field.bytes.size);
        collector->count++;
        return field.type == WIRE_BYTES;
    }
    if (field.type != WIRE_BYTES) {
        collect_number(collector, field.integer);
        return field.type == (collector->dtype == DT_FLOAT ? WIRE_FIXED32 : WIRE_VARINT);
    }
    while (collector->dtype == DT_FLOAT ? wire_take_fixed(&field.bytes, sizeof(float), &bits)
                                        : wire_take_varint(&field.bytes, &bits))
        collect_number(collector, bits);
    return field.bytes.size == 0;
}

static bool collect(struct collector *collector, struct span list)
{
    struct wire_field field;

    collector->count = 0;
    while (wire_next(&list, &field) == WIRE_FIELD)
        if (field.number == CONTENT && !collect_field(collector, field))
            return false;
    return list.size == 0;
}

struct tensor *feature_values(const struct feature *feature, struct diagnostic *err)
{
    struct collector collector = {.dtype = feature->dtype};

    if (!collect(&collector, feature->list)) {
        error_set(err, CAUSE_INPUT, "its list of values is malformed");
        return NULL;
    }
    collector.to = tensor_new(feature->dtype, &SHAPE(collector.count));
    collect(&collector, feature->list);
    return collector.to;
}
