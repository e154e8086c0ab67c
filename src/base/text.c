#include "base/text.h"

#include <stdio.h>

static char *reserve(struct text *text, size_t extra)
{
    if (!text->data || text->size + extra >= text->capacity) {
        text->capacity = MAX((text->size + extra + 1) * 2, 64);
        text->data = xrealloc(text->data, text->capacity, 1);
    }
    return text->data + text->size;
}

void text_add_bytes(struct text *text, const void *bytes, size_t size)
{
    char *end = reserve(text, size);

    if (size > 0)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->size += size;
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_addf(struct text *text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *string = xvformat(format, args);
    va_end(args);
    text_add(text, string);
    free(string);
}

/* Besides C0 and C1: Unicode's line breaks, and its overrides of the direction of text. */
static bool is_control(const unsigned char *character, size_t length)
{
    if (length == 1)
        return character[0] < 0x20 || character[0] == 0x7f;
    if (length == 2)
        return character[0] == 0xc2 && character[1] < 0xa0;

    unsigned code =
        (character[0] & 0xfU) << 12 | (character[1] & 0x3fU) << 6 | (character[2] & 0x3fU);

    return length == 3 &&
           ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069));
}

void text_add_item(struct text *list, const char *item)
{
    text_addf(list, "%s%s", list->size > 0 ? ", " : "", item);
}

size_t printable_length(const char *bytes, size_t size)
{
    size_t at = 0, length;

    while ((length = utf8_length(bytes + at, size - at)) > 0 &&
           !is_control((const unsigned char *)bytes + at, length))
        at += length;
    return at;
}

void text_add_printable(struct text *text, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t length = printable_length(bytes + at, size - at);

        text_add_bytes(text, bytes + at, length);
        at += length;
        if (at < size)
            text_addf(text, "\\x%02x", (unsigned char)bytes[at]);
    }
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

char *text_take(struct text *text)
{
    char *string = text->data ? text->data : xstrdup("");

    *text = (struct text){0};
    return string;
}

void text_clear(struct text *text)
{
    text->size = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix)
{
    size_t size = strlen(string), suffix_size = strlen(suffix);

    return size >= suffix_size && streq(string + size - suffix_size, suffix);
}

bool is_one_of(const char *word, const char *words)
{
    size_t size = strlen(word);

    while (*words) {
        size_t length = strcspn(words, " ");

        if (length == size && memcmp(words, word, size) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

size_t utf8_length(const char *bytes, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes;

    if (size == 0 || at[0] < 0x80)
        return size > 0;

    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    uint32_t code = at[0] & (0x7fU >> length);

    if (at[0] < 0xc0 || at[0] > 0xf4 || length > size)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return length;
}

bool is_utf8(const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        length = utf8_length(bytes + at, size - at);
        if (length == 0)
            return false;
    }
    return true;
}

struct label size_label(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct label label;
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    snprintf(label.text, sizeof label.text, "%.*f %s", unit > 0, amount, units[unit]);
    return label;
}

const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
