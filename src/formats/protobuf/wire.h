/* Protobuf's wire format, a field at a time. Nothing is copied, and no schema is needed. */
#ifndef FORMATS_PROTOBUF_WIRE_H
#define FORMATS_PROTOBUF_WIRE_H

#include "base/buffer.h"
#include "base/text.h"
#include "base/vec.h"

/* A borrowed range of bytes. */
struct span {
    const uint8_t *data;
    size_t size;
};

typedef VEC(struct span) span_vec;

static inline struct span span_of_buffer(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

/* Takes over the bytes, and leaves the text empty. */
static inline struct buffer *buffer_from_text(struct text *text)
{
    size_t size = text->size;

    return buffer_wrap(text_take(text), size, free);
}

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum wire_status { WIRE_FIELD, WIRE_END, WIRE_CUT_SHORT, WIRE_MALFORMED };

struct wire_field {
    uint32_t number;
    enum wire_type type;
    uint64_t integer;  /* the value, or the declared length of WIRE_BYTES */
    struct span bytes; /* of WIRE_BYTES; with WIRE_CUT_SHORT, as many as there are */
};

/* These take from the front of `rest`, and leave it as it was if they fail. */
MUST_CHECK bool span_take(struct span *rest, uint64_t size, struct span *taken);
/* A little-endian integer of up to 8 bytes. */
MUST_CHECK bool wire_take_fixed(struct span *rest, size_t size, uint64_t *value);
MUST_CHECK bool wire_take_varint(struct span *rest, uint64_t *value);
enum wire_status wire_next(struct span *rest, struct wire_field *field);

void wire_put_varint(struct text *out, uint64_t value);
void wire_put_field(struct text *out, const struct wire_field *field);
/* Starts a WIRE_BYTES field of unknown length. What is added until wire_close is its content. */
size_t wire_open(struct text *out, uint32_t number);
void wire_close(struct text *out, size_t opened);

#endif
