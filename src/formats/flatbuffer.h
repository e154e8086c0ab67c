/*
 * Reads FlatBuffers in place, and checks every offset. Whatever lies outside the file reads as
 * absent and marks the file as damaged, so a caller reads on and asks once.
 */
#ifndef FORMATS_FLATBUFFER_H
#define FORMATS_FLATBUFFER_H

#include "formats/protobuf/wire.h"

struct flat_file {
    struct span bytes;
    bool is_damaged;
};

/* One that is absent has no fields. */
struct flat_table {
    struct flat_file *file;
    size_t at, slots_at;
    int slot_count;
};

struct flat_vector {
    struct flat_file *file;
    size_t at, item_size;
    int count;
};

enum { FLAT_OFFSET = 4 }; /* the item size of a vector of tables */

struct flat_table flat_root(struct flat_file *file);
bool flat_has(struct flat_table table, int slot);
/* Reads a signed field of `size` bytes. */
int64_t flat_int(struct flat_table table, int slot, size_t size, int64_t otherwise);
float flat_float(struct flat_table table, int slot);
struct flat_table flat_child(struct flat_table table, int slot);
struct flat_vector flat_list(struct flat_table table, int slot, size_t item_size);
struct span flat_bytes(struct flat_vector vector);
/* Returns a copy in the arena, which is "" if it is absent. */
const char *flat_string(struct flat_table table, int slot, struct arena *arena);

/* An index outside the vector is damage too. */
int64_t flat_int_at(struct flat_vector vector, int64_t index);
float flat_float_at(struct flat_vector vector, int64_t index);
struct flat_table flat_table_at(struct flat_vector vector, int64_t index);

/* FlexBuffers, of which only a map of numbers and booleans is read. */

struct flex_entry {
    const char *key;
    double value;
};

typedef VEC(struct flex_entry) flex_entry_vec;

/* Appends the entries, whose keys point into `bytes`. Returns false if it is anything else. */
MUST_CHECK bool flex_read_numbers(struct span bytes, flex_entry_vec *entries);

#endif
