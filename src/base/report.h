/*
 * Building a JSON report as a cJSON tree. Each put_ adds a member to an object or, with a NULL
 * key, an item to an array. cJSON's failed allocations end in out_of_memory.
 */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include <cJSON.h>

#include "base/text.h"

/* Takes over `item`, and returns it. `parent` may be NULL, for the root. */
cJSON *put_item(cJSON *parent, const char *key, cJSON *item) NEVER_NULL;
#define put_object(parent, key) put_item(parent, key, cJSON_CreateObject())
#define put_array(parent, key) put_item(parent, key, cJSON_CreateArray())
#define put_bool(parent, key, value) put_item(parent, key, cJSON_CreateBool(value))
/* NaN and the infinities print as null. */
#define put_number(parent, key, value) put_item(parent, key, cJSON_CreateNumber((double)(value)))
/* Adds nothing for NULL. Text that is not UTF-8 is spelled out as by text_add_printable. */
void put_text(cJSON *parent, const char *key, const char *text);
/* Returns indented text, which cJSON_free releases. */
char *report_print(const cJSON *report) NEVER_NULL;

#endif
