#include "formats/literal.h"

#include <ctype.h>

enum { DEEPEST_LITERAL = 32 };

struct literal_parser {
    const char *start, *at;
    struct diagnostic *err;
};

const char *literal_skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\x1a");
        if (starts_with(text, "\xc2\xa0"))
            text += 2;
        else if (*text == '#' || starts_with(text, "//"))
            text += strcspn(text, "\r\n");
        else
            return text;
    }
}

static bool take(struct literal_parser *p, char wanted)
{
    p->at = literal_skip_blanks(p->at);
    if (*p->at != wanted)
        return false;
    p->at++;
    return true;
}

static cJSON *expected(const struct literal_parser *p, const char *what, cJSON *unfinished)
{
    int line = 1;

    for (const char *at = p->start; at < p->at; at++)
        line += *at == '\n';
    error_set(p->err, CAUSE_INPUT, "line %d: expected %s", line, what);
    cJSON_Delete(unfinished);
    return NULL;
}

/* Respells the string as JSON, whose escapes are Python's but for \'. */
static cJSON *parse_string(struct literal_parser *p)
{
    const char quote = *p->at, *at = p->at + 1;
    struct text json = {0};

    text_add(&json, "\"");
    for (; *at && *at != quote && *at != '\n'; at++) {
        if (*at == '"' || (*at == '\\' && at[1] != '\''))
            text_add(&json, "\\");
        at += *at == '\\' && at[1];
        text_add_bytes(&json, at, 1);
    }
    text_add(&json, "\"");

    cJSON *string = *at == quote ? json_parse(json.data, json.size, NULL) : NULL;

    text_free(&json);
    if (!string)
        return expected(p, "a closing quote, and only the escapes of JSON", NULL);
    p->at = at + 1;
    return string;
}

/* A key is always a string. A value's only words are numbers and constants. */
static cJSON *parse_word(struct literal_parser *p, bool is_key)
{
    size_t length = 0;
    char word[64] = "", *end;

    while (length < sizeof word - 1 && p->at[length] &&
           (isalnum((unsigned char)p->at[length]) || strchr("_.+-", p->at[length])))
        length++;
    memcpy(word, p->at, length);

    double number = strtod(word, &end);

    if (length == 0 || (!is_key && *end && !is_one_of(word, "true false null True False None")))
        return expected(p, "a name in straight quotes", NULL);
    p->at += length;
    return is_key ? cJSON_CreateString(word)
           : *end ? cJSON_CreateNull()
                  : cJSON_CreateNumber(number);
}

static cJSON *parse_scalar(struct literal_parser *p, bool is_key)
{
    p->at = literal_skip_blanks(p->at);
    return *p->at == '"' || *p->at == '\'' ? parse_string(p) : parse_word(p, is_key);
}

static cJSON *parse_value(struct literal_parser *p, int depth);

static cJSON *parse_list(struct literal_parser *p, char closer, int depth)
{
    cJSON *list = cJSON_CreateArray();
    bool is_separated = true;

    while (!take(p, closer)) {
        if (!is_separated)
            return expected(p, "a comma or the end of the list", list);

        cJSON *item = parse_value(p, depth);

        if (!item) {
            cJSON_Delete(list);
            return NULL;
        }
        cJSON_AddItemToArray(list, item);
        is_separated = take(p, ',');
    }
    return list;
}

static cJSON *parse_dictionary(struct literal_parser *p, int depth)
{
    cJSON *object = cJSON_CreateObject();

    while (!take(p, '}')) {
        cJSON *key = parse_scalar(p, true), *value = NULL;

        if (key)
            value = take(p, ':') || *p->at == '{' ? parse_value(p, depth)
                                                  : expected(p, "a colon", NULL);
        if (value)
            cJSON_AddItemToObject(object, key->valuestring, value);
        cJSON_Delete(key);
        if (!value) {
            cJSON_Delete(object);
            return NULL;
        }
        take(p, ',');
    }
    return object;
}

static cJSON *parse_value(struct literal_parser *p, int depth)
{
    if (depth > DEEPEST_LITERAL)
        return expected(p, "fewer brackets", NULL);
    if (take(p, '['))
        return parse_list(p, ']', depth + 1);
    if (take(p, '('))
        return parse_list(p, ')', depth + 1);
    return take(p, '{') ? parse_dictionary(p, depth + 1) : parse_scalar(p, false);
}

cJSON *literal_parse(const char *text, struct diagnostic *err)
{
    struct literal_parser p = {text, text, err};
    cJSON *value = parse_value(&p, 0);

    if (!value)
        return NULL;
    take(&p, ';');
    p.at = literal_skip_blanks(p.at);
    return *p.at ? expected(&p, "nothing after the closing bracket", value) : value;
}
