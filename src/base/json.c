#include "base/json.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

/* cJSON's parser and printer write to globals: the last error, and localeconv()'s result. */
static pthread_mutex_t cjson_lock = PTHREAD_MUTEX_INITIALIZER;

static void report_syntax(const char *text, size_t size, size_t at, struct diagnostic *err)
{
    size_t line = 1, line_start = 0;

    for (size_t i = 0; i < at; i++) {
        if (text[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }

    struct text near = {0};

    text_add_printable(&near, text + at, MIN(size - at, 24));
    error_set(err, CAUSE_INPUT, "invalid JSON at line %zu, column %zu, near '%s'", line,
              at - line_start + 1, text_string(&near));
    text_free(&near);
}

cJSON *json_parse(const char *text, size_t size, struct diagnostic *err)
{
    const char *end = text;

    pthread_mutex_lock(&cjson_lock);
    errno = 0;

    cJSON *root = cJSON_ParseWithLengthOpts(text, size, &end, false);
    bool lacks_memory = !root && errno == ENOMEM; /* cJSON itself reports that as bad syntax */

    pthread_mutex_unlock(&cjson_lock);
    if (lacks_memory)
        out_of_memory(size);

    size_t at = MIN((size_t)(end - text), size);

    while (root && at < size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    if (root && at == size)
        return root;
    cJSON_Delete(root);
    report_syntax(text, size, at, err);
    return NULL;
}

char *json_print(const cJSON *item, bool is_indented)
{
    pthread_mutex_lock(&cjson_lock);

    char *printed = is_indented ? cJSON_Print(item) : cJSON_PrintUnformatted(item);

    pthread_mutex_unlock(&cjson_lock);
    if (!printed)
        out_of_memory(sizeof *item);

    char *text = xstrdup(printed); /* the host may have given cJSON another allocator */

    cJSON_free(printed);
    return text;
}

const cJSON *json_member(const cJSON *object, const char *name)
{
    const cJSON *found = NULL;

    /* Of two members with one name, JavaScript keeps the last. */
    json_for_each_member (member, object)
        if (streq(member->string, name))
            found = member;
    return cJSON_IsNull(found) ? NULL : found;
}

const char *json_string(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_member(object, name));
}

bool json_to_int(const cJSON *item, int64_t *value)
{
    if (cJSON_IsString(item)) {
        char *end;

        errno = 0;
        *value = strtoll(item->valuestring, &end, 10);
        return errno == 0 && end != item->valuestring && !*end;
    }
    if (!cJSON_IsNumber(item) || !(fabs(item->valuedouble) < 0x1p63))
        return false;
    *value = (int64_t)item->valuedouble;
    return (double)*value == item->valuedouble;
}

const cJSON *json_first(const cJSON *container, int type)
{
    return container && (container->type & type) ? container->child : NULL;
}

void json_separate(struct text *out)
{
    if (out->size > 0 && !strchr("[{:", out->data[out->size - 1]))
        text_add(out, ",");
}

void json_add_raw(struct text *out, const char *json)
{
    json_separate(out);
    text_add(out, json);
}

static bool needs_no_escape(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

void json_add_string(struct text *out, const char *string)
{
    const char *end = string + strlen(string);

    json_add_raw(out, "\"");
    for (size_t length; string < end; string += MAX(length, 1)) {
        for (length = 0; needs_no_escape(string[length]);)
            length++;
        if (length == 0 && (unsigned char)*string >= 0x80)
            length = utf8_length(string, (size_t)(end - string));
        if (length > 0)
            text_add_bytes(out, string, length);
        else if (*string == '"' || *string == '\\')
            text_addf(out, "\\%c", *string);
        else
            text_addf(out, "\\u%04x", (unsigned char)*string < 0x80 ? *string : 0xfffd);
    }
    text_add(out, "\"");
}

void json_add_key(struct text *out, const char *name)
{
    json_add_string(out, name);
    text_add(out, ":");
}

void json_add_member(struct text *out, const char *name, const char *string)
{
    json_add_key(out, name);
    json_add_string(out, string);
}

void json_add_int(struct text *out, int64_t value)
{
    json_separate(out);
    text_addf(out, "%" PRId64, value);
}

static void add_number(struct text *out, double value, bool is_float)
{
    char digits[40];

    if (!isfinite(value)) {
        json_add_raw(out, isnan(value) ? "\"NaN\"" : value < 0 ? "-1e999" : "1e999");
        return;
    }
    for (int precision = is_float ? FLT_DIG : DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, value);

        double back = strtod(digits, NULL);

        if ((is_float ? (float)back : back) == value)
            break;
    }
    json_add_raw(out, digits);
}

void json_add_float(struct text *out, float value)
{
    add_number(out, value, true);
}

void json_add_double(struct text *out, double value)
{
    add_number(out, value, false);
}
