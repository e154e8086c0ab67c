#include "readers/tensorflow/structure.h"

#include "formats/protobuf/tensor_proto.h"
#include "object_graph.pb-c.h"

/* Each level copies the bytes below it, so this is well under MAX_NESTING. */
enum { DEEPEST = 16 };

struct flattener {
    struct messages *messages;
    struct flat_structure *flat;
    struct diagnostic *err;
};

static bool flatten(struct flattener *f, ProtobufCBinaryData bytes, const char *key, int depth);

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(Tf__Structure__Field *const *)a)->key,
                  (*(Tf__Structure__Field *const *)b)->key);
}

static bool flatten_fields(struct flattener *f, Tf__Structure__Field *const *fields, size_t count,
                           int depth)
{
    for (size_t i = 0; i < count; i++)
        if (!flatten(f, fields[i]->value, depth == 0 ? fields[i]->key : NULL, depth + 1))
            return false;
    return true;
}

static bool flatten(struct flattener *f, ProtobufCBinaryData bytes, const char *key, int depth)
{
    if (depth > DEEPEST)
        return unsupported(f->err, "its arguments or results nest more than %d deep", DEEPEST);

    Tf__Structure *value = message_unpack(f->messages, &tf__structure__descriptor,
                                          (struct span){bytes.data, bytes.len}, f->err);

    if (!value)
        return false;
    f->flat->has_true = f->flat->has_true || value->bool_value;
    if (value->tensor_spec_value) {
        vec_push(&f->flat->tensors, (struct leaf){.key = key});
        return shape_from_message(value->tensor_spec_value->shape,
                                  &vec_last(&f->flat->tensors).shape, f->err);
    }
    if (value->named_tuple_value)
        return flatten_fields(f, value->named_tuple_value->values,
                              value->named_tuple_value->n_values, depth);
    if (value->dict_value && value->dict_value->n_fields > 0) {
        Tf__Structure__Dict *dict = value->dict_value;

        qsort(dict->fields, dict->n_fields, sizeof(Tf__Structure__Field *), compare_keys);
        return flatten_fields(f, dict->fields, dict->n_fields, depth);
    }

    const Tf__Structure__Items *items = value->list_value ? value->list_value : value->tuple_value;

    for (size_t i = 0; items && i < items->n_values; i++)
        if (!flatten(f, items->values[i], NULL, depth + 1))
            return false;
    return true;
}

bool structure_flatten(struct messages *messages, ProtobufCBinaryData bytes,
                       struct flat_structure *flat, struct diagnostic *err)
{
    return flatten(&(struct flattener){messages, flat, err}, bytes, NULL, 0);
}
