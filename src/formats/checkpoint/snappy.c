#include "formats/checkpoint/snappy.h"

enum {
    LITERAL,
    NEAR_COPY,
    COPY,
    FAR_COPY,
    LONGEST_SHORT_LITERAL = 60,
    BEST_RATIO = 22, /* three bytes can stand for 64 */
};

struct output {
    uint8_t *data;
    size_t size, capacity;
};

static bool add_literal(struct span *rest, unsigned tag, struct output *out)
{
    uint64_t length = tag >> 2;
    struct span bytes;

    if (length >= LONGEST_SHORT_LITERAL &&
        !wire_take_fixed(rest, length - LONGEST_SHORT_LITERAL + 1, &length))
        return false;
    if (!span_take(rest, length + 1, &bytes) || bytes.size > out->capacity - out->size)
        return false;
    memcpy(out->data + out->size, bytes.data, bytes.size);
    out->size += bytes.size;
    return true;
}

static bool add_copy(struct span *rest, unsigned tag, struct output *out)
{
    unsigned kind = tag & 3;
    size_t length = kind == NEAR_COPY ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1;
    uint64_t distance;

    if (!wire_take_fixed(rest, kind == FAR_COPY ? 4 : kind, &distance))
        return false;
    if (kind == NEAR_COPY)
        distance |= tag >> 5 << 8;
    if (distance == 0 || distance > out->size || length > out->capacity - out->size)
        return false;
    /* A byte at a time, because a copy may overlap itself. */
    for (; length > 0; length--, out->size++)
        out->data[out->size] = out->data[out->size - distance];
    return true;
}

bool snappy_expand(struct span packed, struct arena *arena, struct span *expanded)
{
    uint64_t size, tag;

    if (!wire_take_varint(&packed, &size) || size / BEST_RATIO > packed.size)
        return false;

    struct output out = {.data = arena_alloc(arena, size, 1), .capacity = size};

    while (wire_take_fixed(&packed, 1, &tag))
        if (!((tag & 3) == LITERAL ? add_literal : add_copy)(&packed, (unsigned)tag, &out))
            return false;
    *expanded = (struct span){out.data, out.size};
    return out.size == size;
}
