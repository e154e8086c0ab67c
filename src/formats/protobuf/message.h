/*
 * Unpacks the messages of proto/ with protobuf-c, but leaves what may be large in the file. A walk
 * over the wire format first checks the message, drops what the schema ignores, and sets aside
 * graphs, functions, nodes, tensor_content and fields named *_in_file.
 */
#ifndef FORMATS_PROTOBUF_MESSAGE_H
#define FORMATS_PROTOBUF_MESSAGE_H

#include "formats/protobuf/wire.h"
#include "graph.pb-c.h"

/* Holds unpacked messages. A zeroed struct is empty. */
struct messages {
    struct arena arena;
    struct text scratch;
};

MUST_CHECK void *message_unpack(struct messages *messages, const ProtobufCMessageDescriptor *type,
                                struct span bytes, struct diagnostic *err);
/* Appends the bytes of each occurrence of a field, such as one that unpacking leaves out. */
void message_find(const ProtobufCMessageDescriptor *type, struct span bytes, const char *field,
                  span_vec *found);
/* Returns the content of tensor_content or of a field named *_in_file, within the unpacked bytes.
 */
struct span message_in_file(ProtobufCBinaryData field);
void messages_free(struct messages *messages);

#endif
