/* The nests of lists and dicts that a Python function takes and returns. */
#ifndef READERS_TENSORFLOW_STRUCTURE_H
#define READERS_TENSORFLOW_STRUCTURE_H

#include "formats/protobuf/message.h"
#include "tensor/shape.h"

struct leaf {
    const char *key; /* NULL unless the tensor lies directly in an outermost dict */
    struct shape shape;
};

struct flat_structure {
    VEC(struct leaf) tensors; /* in the order of the traced function's arguments or results */
    bool has_true;            /* as in training=True */
};

/* Appends to `flat`. The keys live as long as `messages`. */
MUST_CHECK bool structure_flatten(struct messages *messages, ProtobufCBinaryData bytes,
                                  struct flat_structure *flat, struct diagnostic *err);

#endif
