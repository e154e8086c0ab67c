#include "formats/protobuf/wire.h"

enum {
    LONGEST_VARINT = 10,
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
    /* wire_open pads a length to the most bytes that protobuf-c accepts. They hold 32 GiB. */
    PADDED_LENGTH = 5,
};

bool span_take(struct span *rest, uint64_t size, struct span *taken)
{
    if (size > rest->size)
        return false;
    *taken = (struct span){rest->data, (size_t)size};
    if (size > 0)
        *rest = (struct span){rest->data + size, rest->size - (size_t)size};
    return true;
}

bool wire_take_fixed(struct span *rest, size_t size, uint64_t *value)
{
    struct span bytes;

    if (!span_take(rest, size, &bytes))
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++)
        *value |= (uint64_t)bytes.data[i] << (8 * i);
    return true;
}

bool wire_take_varint(struct span *rest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < rest->size && i < LONGEST_VARINT; i++) {
        *value |= (uint64_t)(rest->data[i] & 0x7f) << (7 * i);
        if (rest->data[i] < 0x80) {
            *rest = (struct span){rest->data + i + 1, rest->size - i - 1};
            return true;
        }
    }
    return false;
}

static enum wire_status take_varint(struct span *rest, uint64_t *value)
{
    if (wire_take_varint(rest, value))
        return WIRE_FIELD;
    return rest->size < LONGEST_VARINT ? WIRE_CUT_SHORT : WIRE_MALFORMED;
}

static size_t fixed_size(enum wire_type type)
{
    return type == WIRE_FIXED32 ? 4 : 8;
}

static enum wire_status take_value(struct span *rest, struct wire_field *field)
{
    if (field->type == WIRE_FIXED32 || field->type == WIRE_FIXED64)
        return wire_take_fixed(rest, fixed_size(field->type), &field->integer) ? WIRE_FIELD
                                                                               : WIRE_CUT_SHORT;
    if (field->type != WIRE_VARINT && field->type != WIRE_BYTES)
        return WIRE_MALFORMED;

    enum wire_status status = take_varint(rest, &field->integer);

    if (status != WIRE_FIELD || field->type == WIRE_VARINT ||
        span_take(rest, field->integer, &field->bytes))
        return status;
    field->bytes = *rest;
    return WIRE_CUT_SHORT;
}

enum wire_status wire_next(struct span *rest, struct wire_field *field)
{
    struct span after = *rest;
    uint64_t tag;

    *field = (struct wire_field){0};
    if (rest->size == 0)
        return WIRE_END;

    enum wire_status status = take_varint(&after, &tag);

    if (status != WIRE_FIELD)
        return status;
    if (tag >> 3 == 0 || tag >> 3 > LARGEST_FIELD_NUMBER)
        return WIRE_MALFORMED;
    field->number = (uint32_t)(tag >> 3);
    field->type = (enum wire_type)(tag & 7);
    status = take_value(&after, field);
    if (status == WIRE_FIELD)
        *rest = after;
    return status;
}

void wire_put_varint(struct text *out, uint64_t value)
{
    uint8_t bytes[LONGEST_VARINT];
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    text_add_bytes(out, bytes, size);
}

void wire_put_field(struct text *out, const struct wire_field *field)
{
    wire_put_varint(out, (uint64_t)field->number << 3 | field->type);
    if (field->type == WIRE_VARINT) {
        wire_put_varint(out, field->integer);
    } else if (field->type == WIRE_BYTES) {
        wire_put_varint(out, field->bytes.size);
        text_add_bytes(out, field->bytes.data, field->bytes.size);
    } else {
        text_add_bytes(out, &field->integer, fixed_size(field->type));
    }
}

size_t wire_open(struct text *out, uint32_t number)
{
    wire_put_varint(out, (uint64_t)number << 3 | WIRE_BYTES);
    text_add_bytes(out, (char[PADDED_LENGTH]){0}, PADDED_LENGTH);
    return out->size;
}

void wire_close(struct text *out, size_t opened)
{
    uint64_t length = out->size - opened;
    uint8_t *bytes = (uint8_t *)out->data + opened - PADDED_LENGTH;

    for (int i = 0; i < PADDED_LENGTH; i++, length >>= 7)
        bytes[i] = (uint8_t)((length & 0x7f) | (i + 1 < PADDED_LENGTH ? 0x80 : 0));
}
