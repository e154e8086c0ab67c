/* Protobuf's text format. It is turned into the wire format, so one reader serves both. */
#ifndef FORMATS_PROTOBUF_TEXT_FORMAT_H
#define FORMATS_PROTOBUF_TEXT_FORMAT_H

#include "formats/protobuf/message.h"

/* `type` is one of proto/. An error's message starts with the line and the column. */
MUST_CHECK struct buffer *text_format_parse(const ProtobufCMessageDescriptor *type,
                                            struct span text, struct diagnostic *err);
/* The name of the first field, or whatever else the text starts with. */
struct label text_format_first_word(struct span text);

#endif
