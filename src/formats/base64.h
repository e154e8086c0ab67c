/* Base64, as protobuf's JSON spells bytes. */
#ifndef FORMATS_BASE64_H
#define FORMATS_BASE64_H

#include "base/arena.h"
#include "base/text.h"
#include "tensor/dtype.h"

void base64_encode(struct string bytes, struct text *out);
/* The padding is optional. The result lives in `arena`. */
bool base64_decode(const char *digits, struct arena *arena, struct string *bytes);

#endif
