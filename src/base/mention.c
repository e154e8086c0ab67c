#include "base/mention.h"

#include <stdio.h>

/* Within a mention, control characters are spelled \xNN, and so is a backslash. */
static void add_escaped(struct text *out, const char *value)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        text_addf(out, *at < ' ' || *at == '\\' ? "\\x%02x" : "%c", *at);
}

static void unescape(char *value)
{
    for (const char *at = value; (*value = *at++); value++) {
        if (*value == '\\' && *at == 'x' && strspn(at + 1, "0123456789abcdef") >= 2) {
            *value = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 3;
        }
    }
}

struct mention option_is(const char *name, const char *format, ...)
{
    struct mention mention;
    struct text escaped = {0};
    va_list args;

    va_start(args, format);
    char *value = xvformat(format, args);
    va_end(args);
    add_escaped(&escaped, value);
    /* A value that was cut short would mean something else. */
    if (snprintf(mention.text, sizeof mention.text, OPTION_IS("%s", "%s"), name,
                 text_string(&escaped)) >= (int)sizeof mention.text)
        snprintf(mention.text, sizeof mention.text, OPTION("%s"), name);
    text_free(&escaped);
    free(value);
    return mention;
}

/* Spells the mention whose inside is `size` bytes at `inside`. */
static bool add_mention(struct text *out, const char *inside, size_t size, option_speller *spell,
                        void *context)
{
    char *name = xstrndup(inside, size), *value = strchr(name, *MENTION_VALUE);

    if (value) {
        *value++ = '\0';
        unescape(value);
    }

    bool is_option = spell(context, name, value, out);

    free(name);
    return is_option;
}

void text_add_spelled(struct text *out, const char *text, option_speller *spell, void *context)
{
    for (const char *begin; (begin = strchr(text, *MENTION_BEGIN));) {
        size_t size = strcspn(begin + 1, MENTION_BEGIN MENTION_END);

        text_add_bytes(out, text, (size_t)(begin - text));
        text = begin + 1;
        if (text[size] == *MENTION_END && add_mention(out, text, size, spell, context))
            text += size + 1;
        else
            text_add(out, MENTION_BEGIN); /* it was part of a name */
    }
    text_add(out, text);
}
