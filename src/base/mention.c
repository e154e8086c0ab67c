#include "base/mention.h"

#include <stdio.h>

struct mention option_is(const char *name, const char *format, ...)
{
    struct mention mention;
    struct text printable = {0};
    va_list args;

    va_start(args, format);
    vsnprintf(mention.text, sizeof mention.text, format, args);
    va_end(args);
    text_add_printable(&printable, mention.text, strlen(mention.text));
    snprintf(mention.text, sizeof mention.text, OPTION_IS("%.32s", "%.2000s"), name,
             text_string(&printable));
    text_free(&printable);
    return mention;
}

/* Spells the mention whose inside is `size` bytes at `inside`. */
static bool add_mention(struct text *out, const char *inside, size_t size, option_speller *spell,
                        void *context)
{
    char *name = xstrndup(inside, size), *value = strchr(name, *MENTION_VALUE);

    if (value)
        *value++ = '\0';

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
