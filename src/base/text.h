/* Building and examining strings. A zeroed struct text is empty. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

struct text {
    char *data; /* NUL-terminated once anything has been added */
    size_t size, capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const void *bytes, size_t size);
void text_addf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
/* Adds to a comma-separated list. */
void text_add_item(struct text *list, const char *item);
/* How many bytes at the start are valid UTF-8 that moves no cursor and reorders no text. */
size_t printable_length(const char *bytes, size_t size);
/* Spells control characters and invalid UTF-8 as \xNN, so that a terminal shows them as text. */
void text_add_printable(struct text *text, const char *bytes, size_t size);
/* Valid until the next change. */
const char *text_string(const struct text *text) NEVER_NULL;
/* Hands the string to the caller and leaves the text empty. */
char *text_take(struct text *text) NEVER_NULL;
void text_clear(struct text *text);
void text_free(struct text *text);

static inline bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
/* Whether `word` is one of the space-separated `words`. */
bool is_one_of(const char *word, const char *words);
/* The length of the UTF-8 character at `bytes`, or 0 if it is malformed. */
size_t utf8_length(const char *bytes, size_t size);
bool is_utf8(const char *bytes, size_t size);

/* Returns "" or "s". */
const char *plural(int64_t count);

/* A short string returned by value, for use as a printf argument: `size_label(n).text`. */
struct label {
    char text[224];
};

/* "812 B", "3.4 MiB" */
struct label size_label(uint64_t bytes);

#endif
