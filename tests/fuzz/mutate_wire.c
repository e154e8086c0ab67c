#include "mutate.h"

typedef VEC(struct wire_field) field_vec;

int64_t awkward_integer(struct rng *rng)
{
    static const int powers[] = {4, 6, 7, 8, 12, 16, 24, 30, 31, 31, 32, 40, 55, 62, 63, 63};

    if (!ONE_IN(rng, 3))
        return ONE_IN(rng, 3) ? 0 : (int64_t)rng_below(rng, 12) - 3;

    uint64_t edge = UINT64_C(1) << ANY_OF(rng, powers);

    return (int64_t)(ONE_IN(rng, 4) ? 0 - edge : edge - rng_below(rng, 2));
}

/* With no schema, whatever parses as a message is taken for one. */
static bool list_fields(struct span message, field_vec *fields)
{
    struct wire_field field;

    while (wire_next(&message, &field) == WIRE_FIELD)
        vec_push(fields, field);
    return message.size == 0 && fields->count > 0;
}

/* Large fields are picked more often, so that a graph counts for more than its version. */
static int pick_field(const field_vec *fields, size_t size, struct rng *rng)
{
    size_t place = rng_below(rng, size);

    for (int i = 0; size > 200 && i < fields->count; i++) {
        if (place < fields->items[i].bytes.size)
            return i;
        place -= fields->items[i].bytes.size;
    }
    return (int)rng_below(rng, (uint64_t)fields->count);
}

/* One of the donor's fields with the same number, else the field itself. */
static struct wire_field counterpart(struct wire_field field, struct span donor, struct rng *rng)
{
    struct wire_field chosen = field, next;

    for (uint64_t seen = 0; wire_next(&donor, &next) == WIRE_FIELD;)
        if (next.number == field.number && ONE_IN(rng, ++seen))
            chosen = next;
    return chosen;
}

/* Bytes whose size is a multiple of four may be a tensor's content. */
static void mutate_leaf(struct span bytes, struct rng *rng, struct text *out)
{
    size_t width = bytes.size % 8 == 0 && ONE_IN(rng, 3) ? 8 : 4;
    int64_t number = awkward_integer(rng);

    if (bytes.size == 0 || bytes.size % 4 != 0 || ONE_IN(rng, 4)) {
        mutate_bytes(bytes, out);
        return;
    }
    text_add_bytes(out, bytes.data, bytes.size);
    memcpy(out->data + width * rng_below(rng, bytes.size / width), &number, width);
}

static void mutate_field(struct wire_field field, struct span donor, struct rng *rng,
                         struct text *out)
{
    struct wire_field other = counterpart(field, donor, rng);
    struct text content = {0};
    uint64_t choice = rng_below(rng, field.bytes.size > 200 ? 100 : 16);

    if (choice == 0)
        return;
    if (choice == 1)
        wire_put_field(out, &other);
    else if (choice < 4)
        field = other;
    else if (field.type != WIRE_BYTES)
        field.integer = (uint64_t)awkward_integer(rng);
    else if (mutate_wire(field.bytes, other.bytes, rng, &content))
        field.bytes = span_of_text(&content);
    else if (choice < 10)
        field = other;
    else {
        mutate_leaf(field.bytes, rng, &content);
        field.bytes = span_of_text(&content);
    }
    wire_put_field(out, &field);
    text_free(&content);
}

bool mutate_wire(struct span file, struct span donor, struct rng *rng, struct text *out)
{
    field_vec fields = {0};
    bool is_message = list_fields(file, &fields);
    int chosen = is_message ? pick_field(&fields, file.size, rng) : 0;

    for (int i = 0; is_message && i < fields.count; i++) {
        if (i == chosen)
            mutate_field(fields.items[i], donor, rng, out);
        else
            wire_put_field(out, &fields.items[i]);
    }
    vec_free(&fields);
    return is_message;
}
