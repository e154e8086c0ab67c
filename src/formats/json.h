/* JSON: read through cJSON, and written straight to text, which is twenty times as fast. */
#ifndef FORMATS_JSON_H
#define FORMATS_JSON_H

#include <cJSON.h>

#include "base/text.h"

/* Accepts a BOM, but nothing after the value. An error gives line and column. */
MUST_CHECK cJSON *json_parse(const char *text, size_t size, struct diagnostic *err);

/* Case-sensitive. NULL if it is absent or null, or if `object` is NULL or no object. */
const cJSON *json_member(const cJSON *object, const char *name);
/* NULL unless the member is a string. */
const char *json_string(const cJSON *object, const char *name);
/* Takes a whole number or its decimal string, as which protobuf writes 64 bits. */
bool json_to_int(const cJSON *item, int64_t *value);

/* These loops visit nothing if the container is NULL or of the other kind. */
#define json_for_each_item(it, array)                                                              \
    for (const cJSON *it = json_first(array, cJSON_Array); it; it = it->next)
#define json_for_each_member(it, object)                                                           \
    for (const cJSON *it = json_first(object, cJSON_Object); it; it = it->next)
const cJSON *json_first(const cJSON *container, int type);

/* Adds a comma, unless this is the start of an array, an object or a member's value. */
void json_separate(struct text *out);
/* Each of these separates first. */
void json_add_key(struct text *out, const char *name);
/* Malformed UTF-8 becomes U+FFFD. */
void json_add_string(struct text *out, const char *string);
void json_add_member(struct text *out, const char *name, const char *string);
void json_add_int(struct text *out, int64_t value);
/* Few digits that read back as the same value. Infinity is 1e999, and NaN the string "NaN". */
void json_add_float(struct text *out, float value);
void json_add_double(struct text *out, double value);
/* Text that is JSON already, or the start of some: "{". */
void json_add_raw(struct text *out, const char *json);

#endif
