/* What the string kernels share. */
#ifndef OPS_STRING_STRINGS_H
#define OPS_STRING_STRINGS_H

#include "ops/core/kernel.h"

/* What TensorFlow takes for white space. */
#define ASCII_SPACES " \t\n\v\f\r"

/* Writes strings one after another into a tensor, and holds them to the limit on its size. */
struct string_writer {
    struct kernel_call *call;
    struct tensor *out;
    struct text text; /* the one being built */
    int64_t count;
    uint64_t bytes;
    bool failed; /* then `call->err` says why, and nothing more is kept */
};

struct string attr_bytes(const struct node *node, const char *name);
void writer_add(struct string_writer *writer, struct string piece);
void writer_end_string(struct string_writer *writer);
/* Frees the writer, and returns whether all went well. */
MUST_CHECK bool writer_finish(struct string_writer *writer);

#endif
