#include "base/report.h"

cJSON *put_item(cJSON *parent, const char *key, cJSON *item)
{
    if (key)
        cJSON_AddItemToObject(parent, key, item);
    else
        cJSON_AddItemToArray(parent, item);
    return item;
}

void put_text(cJSON *parent, const char *key, const char *text)
{
    struct text printable = {0};

    if (!text)
        return;
    if (!is_utf8(text, strlen(text)))
        text_add_printable(&printable, text, strlen(text));
    put_item(parent, key, cJSON_CreateString(printable.data ? printable.data : text));
    text_free(&printable);
}
