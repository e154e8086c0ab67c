#include "formats/protobuf/message.h"

#include <limits.h>

static bool damaged(const ProtobufCMessageDescriptor *type, const char *problem,
                    struct diagnostic *err)
{
    error_set(err, CAUSE_INPUT, "the file is damaged: a %s message %s", type->short_name, problem);
    return with_remedy(err, "Download or copy it again, in binary mode.");
}

static bool cut_short(const struct wire_field *field, struct diagnostic *err)
{
    if (field->integer > field->bytes.size && field->type == WIRE_BYTES)
        error_set(err, CAUSE_INPUT, "the file is truncated: at least %s is missing at its end",
                  size_label(field->integer - field->bytes.size).text);
    else
        error_set(err, CAUSE_INPUT, "the file is truncated");
    return with_remedy(err, "Download or copy it again.");
}

static bool is_left_out(const ProtobufCMessageDescriptor *type)
{
    return type == &tf__ignored__descriptor || type == &tf__graph__descriptor ||
           type == &tf__function__descriptor || type == &tf__node__descriptor;
}

static bool stays_in_file(const ProtobufCMessageDescriptor *type,
                          const ProtobufCFieldDescriptor *schema)
{
    return schema->type == PROTOBUF_C_TYPE_BYTES &&
           (ends_with(schema->name, "_in_file") ||
            (type == &tf__tensor__descriptor &&
             schema->offset == offsetof(Tf__Tensor, tensor_content)));
}

/* protobuf-c would cut a name short at a NUL. */
static bool is_name(struct span bytes)
{
    return bytes.size == 0 ||
           (!memchr(bytes.data, 0, bytes.size) && is_utf8((const char *)bytes.data, bytes.size));
}

/*
 * Validates a message and copies it to `out` without what message.h says is left in the file. No
 * schema contains itself, so the schemas bound this recursion.
 */
static bool slim_down(const ProtobufCMessageDescriptor *type, struct span rest, bool is_outermost,
                      struct text *out, struct diagnostic *err)
{
    struct wire_field field;
    enum wire_status status;

    while ((status = wire_next(&rest, &field)) == WIRE_FIELD) {
        const ProtobufCFieldDescriptor *schema =
            protobuf_c_message_descriptor_get_field(type, field.number);
        struct span content = field.bytes;

        if (!schema)
            continue;
        if (schema->type == PROTOBUF_C_TYPE_STRING && !is_name(content))
            return damaged(type, "holds a name that is not text", err);
        if (stays_in_file(type, schema))
            field.bytes = (struct span){(const uint8_t *)&content, sizeof content};
        if (schema->type != PROTOBUF_C_TYPE_MESSAGE) {
            wire_put_field(out, &field);
        } else if (field.type != WIRE_BYTES) {
            return damaged(type, "holds a field of the wrong type", err);
        } else if (!is_left_out(schema->descriptor)) {
            size_t opened = wire_open(out, field.number);

            if (!slim_down(schema->descriptor, content, false, out, err))
                return false;
            wire_close(out, opened);
        }
    }
    if (status == WIRE_CUT_SHORT && is_outermost)
        return cut_short(&field, err);
    return status == WIRE_END || damaged(type, "cannot be parsed", err);
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size, 1);
}

static void free_with_the_arena(void *arena, void *block)
{
    (void)arena;
    (void)block;
}

void *message_unpack(struct messages *messages, const ProtobufCMessageDescriptor *type,
                     struct span bytes, struct diagnostic *err)
{
    ProtobufCAllocator allocator = {allocate, free_with_the_arena, &messages->arena};
    struct text *slim = &messages->scratch;
    void *message = NULL;

    text_clear(slim);
    if (!slim_down(type, bytes, true, slim, err))
        return NULL;
    if (slim->size <= INT_MAX)
        message = protobuf_c_message_unpack(type, &allocator, slim->size,
                                            (const uint8_t *)text_string(slim));
    if (!message)
        damaged(type, "holds a field of the wrong type or size", err);
    return message;
}

void message_find(const ProtobufCMessageDescriptor *type, struct span bytes, const char *field,
                  span_vec *found)
{
    uint32_t number = protobuf_c_message_descriptor_get_field_by_name(type, field)->id;
    struct wire_field next;

    while (wire_next(&bytes, &next) == WIRE_FIELD)
        if (next.number == number && next.type == WIRE_BYTES)
            vec_push(found, next.bytes);
}

struct span message_in_file(ProtobufCBinaryData field)
{
    struct span content = {0};

    if (field.len == sizeof content)
        memcpy(&content, field.data, sizeof content);
    return content;
}

void messages_free(struct messages *messages)
{
    arena_free(&messages->arena);
    text_free(&messages->scratch);
}
