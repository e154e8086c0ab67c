#include "base/report.h"

cJSON *put_item(cJSON *parent, const char *key, cJSON *item)
{
    struct text printable = {0};

    if (key && !is_utf8(key, strlen(key)))
        text_add_printable(&printable, key, strlen(key));
    if (key)
        cJSON_AddItemToObject(parent, printable.data ? printable.data : key, item);
    else
        cJSON_AddItemToArray(parent, item);
    text_free(&printable);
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

static unsigned code_point(const char *character, size_t length)
{
    unsigned code = (unsigned char)*character & (length > 1 ? 0x7fU >> length : 0xffU);

    for (size_t i = 1; i < length; i++)
        code = code << 6 | ((unsigned char)character[i] & 0x3fU);
    return code;
}

char *report_print(const cJSON *report)
{
    char *json = json_print(report, true);
    struct text out = {0};

    for (size_t at = 0, size = strlen(json), length; at < size; at += length) {
        length = printable_length(json + at, size - at);
        if (length > 0 || json[at] == '\n' || json[at] == '\t') {
            length = MAX(length, 1);
            text_add_bytes(&out, json + at, length);
        } else {
            length = MAX(utf8_length(json + at, size - at), 1);
            text_addf(&out, "\\u%04x", code_point(json + at, length));
        }
    }
    free(json);
    return text_take(&out);
}
