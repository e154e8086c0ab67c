/* From other encodings of text to UTF-8. */
#ifndef FORMATS_UNICODE_H
#define FORMATS_UNICODE_H

#include "formats/protobuf/wire.h"

void put_utf8(struct text *out, uint32_t code_point);

/* By its byte order mark. Windows' editors and PowerShell save text like this. */
bool is_utf16(struct span text);
struct buffer *utf8_from_utf16(struct span text) NEVER_NULL;

#endif
