/* Shapes and tensors as TensorFlow's messages encode them. */
#ifndef FORMATS_PROTOBUF_TENSOR_PROTO_H
#define FORMATS_PROTOBUF_TENSOR_PROTO_H

#include "formats/protobuf/message.h"
#include "tensor/constant.h"

/* A NULL message gives the shape of a scalar. */
MUST_CHECK bool shape_from_message(const Tf__Shape *message, struct shape *shape,
                                   struct diagnostic *err);
/* `file` holds the bytes that the message was unpacked from. Large contents stay there. */
MUST_CHECK struct constant *constant_from_message(const Tf__Tensor *message, struct buffer *file,
                                                  const struct limits *limits,
                                                  struct diagnostic *err);
/* Reads a varint length for each element, skips `gap` bytes, and reads the elements' bytes. */
MUST_CHECK struct tensor *strings_from_bytes(struct span bytes, size_t gap,
                                             const struct shape *shape, struct diagnostic *err);

#endif
