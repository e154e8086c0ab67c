/* Building a report. Each put_ adds a member to an object or, with a NULL key, an array's item. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include "base/json.h"

/* Takes over `item`, and returns it. */
cJSON *put_item(cJSON *parent, const char *key, cJSON *item);
#define put_object(parent, key) put_item(parent, key, cJSON_CreateObject())
#define put_array(parent, key) put_item(parent, key, cJSON_CreateArray())
#define put_bool(parent, key, value) put_item(parent, key, cJSON_CreateBool(value))
/* NaN and the infinities print as null. */
#define put_number(parent, key, value) put_item(parent, key, cJSON_CreateNumber((double)(value)))
/* Adds nothing for NULL. Text that is not UTF-8 is spelled out as by text_add_printable. */
void put_text(cJSON *parent, const char *key, const char *text);
/* Returns indented JSON that is safe on a terminal: it escapes more than JSON needs to. */
char *report_print(const cJSON *report) NEVER_NULL;

#endif
