/* JSON: read through cJSON, and written straight to text, which is twenty times as fast. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <cJSON.h>

#include "base/text.h"

static inline cJSON *json_checked(cJSON *item)
{
    if (!item)
        out_of_memory(sizeof *item);
    return item;
}

static inline cJSON *json_copy(const cJSON *item, bool is_deep)
{
    return item ? json_checked(cJSON_Duplicate(item, is_deep)) : NULL;
}

/*
 * When memory runs out cJSON drops the item and goes on, and its allocator hooks belong to the
 * host. So its calls that allocate are wrapped, to end in out_of_memory(). Print with json_print.
 */
#define cJSON_CreateArray() json_checked(cJSON_CreateArray())
#define cJSON_CreateObject() json_checked(cJSON_CreateObject())
#define cJSON_CreateNull() json_checked(cJSON_CreateNull())
#define cJSON_CreateBool(...) json_checked(cJSON_CreateBool(__VA_ARGS__))
#define cJSON_CreateNumber(...) json_checked(cJSON_CreateNumber(__VA_ARGS__))
#define cJSON_CreateString(...) json_checked(cJSON_CreateString(__VA_ARGS__))
#define cJSON_AddArrayToObject(...) json_checked(cJSON_AddArrayToObject(__VA_ARGS__))
#define cJSON_AddObjectToObject(...) json_checked(cJSON_AddObjectToObject(__VA_ARGS__))
#define cJSON_AddBoolToObject(...) json_checked(cJSON_AddBoolToObject(__VA_ARGS__))
#define cJSON_AddTrueToObject(...) json_checked(cJSON_AddTrueToObject(__VA_ARGS__))
#define cJSON_AddFalseToObject(...) json_checked(cJSON_AddFalseToObject(__VA_ARGS__))
#define cJSON_AddNullToObject(...) json_checked(cJSON_AddNullToObject(__VA_ARGS__))
#define cJSON_AddNumberToObject(...) json_checked(cJSON_AddNumberToObject(__VA_ARGS__))
#define cJSON_AddStringToObject(...) json_checked(cJSON_AddStringToObject(__VA_ARGS__))
#define cJSON_AddItemToObject(...) (cJSON_AddItemToObject(__VA_ARGS__) ? (void)0 : out_of_memory(1))
#define cJSON_Duplicate json_copy

/* The caller releases the text with free(). */
char *json_print(const cJSON *item, bool is_indented) NEVER_NULL;
/* Accepts a byte order mark, but nothing after the value. An error gives line and column. */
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
