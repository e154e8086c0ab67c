/* Conversion of text to UTF-8. */
#ifndef FORMATS_UNICODE_H
#define FORMATS_UNICODE_H

#include "formats/protobuf/wire.h"

void put_utf8(struct text *out, uint32_t code_point);

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"
struct span skip_byte_order_mark(struct span text);

/* Whether the text starts with UTF-16's byte order mark, as Windows and PowerShell save it. */
bool is_utf16(struct span text);
MUST_CHECK struct buffer *utf8_from_utf16(struct span text, struct diagnostic *err);

#endif
