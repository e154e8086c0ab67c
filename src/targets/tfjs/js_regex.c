#include "targets/tfjs/js_regex.h"

#include <ctype.h>

struct speller {
    const char *at;
    struct js_regex *regex;
    int depth;          /* of groups */
    bool needs_text;    /* the alternative being read cannot match nothing */
    bool has_options;   /* something may be left out */
    bool has_loose_arm; /* some alternative lacks needs_text */
};

static const char *posix_class(const char **at)
{
    static const char *const classes[][2] = {{"[:alnum:]", "0-9\\x41-\\x5aa-z"},
                                             {"[:alpha:]", "\\x41-\\x5aa-z"},
                                             {"[:blank:]", "\\t "},
                                             {"[:digit:]", "0-9"},
                                             {"[:lower:]", "a-z"},
                                             {"[:punct:]", "!-/:-@\\[-`{-~"},
                                             {"[:space:]", "\\t-\\r "},
                                             {"[:upper:]", "\\x41-\\x5a"},
                                             {"[:word:]", "\\w"}};

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (starts_with(*at, classes[i][0])) {
            *at += strlen(classes[i][0]);
            return classes[i][1];
        }
    }
    return NULL;
}

/* JavaScript's own \s holds more. */
static const char *escaped_class(char letter)
{
    switch (tolower((unsigned char)letter)) {
    case 'd':
        return "\\d";
    case 'w':
        return "\\w";
    case 's':
        return "\\t\\n\\f\\r ";
    default:
        return NULL;
    }
}

/* One character, escaped or not. Beyond U+00FF the two share no escape. */
static bool spell_character(struct speller *s)
{
    struct text *out = &s->regex->pattern;
    const unsigned char *c = (const unsigned char *)s->at;

    if (c[0] == '\\' && c[1] == 'x' && isxdigit(c[2]) && isxdigit(c[3])) {
        text_addf(out, "\\x%c%c", tolower(c[2]), tolower(c[3]));
        s->at += 4;
    } else if (c[0] == '\\') {
        if (!c[1] || c[1] > '~' || (isalnum(c[1]) && !strchr("tnfr", c[1])))
            return false;
        text_addf(out, "\\%c", c[1]);
        s->at += 2;
    } else if ((c[0] & 0xfe) == 0xc2 && (c[1] & 0xc0) == 0x80) {
        text_addf(out, "\\x%02x", (c[0] & 3U) << 6 | (c[1] & 0x3fU));
        s->at += 2;
    } else if (c[0] && c[0] < 0x80) {
        text_addf(out, isupper(c[0]) ? "\\x%02x" : "%c", c[0]);
        s->at++;
    }
    return s->at != (const char *)c;
}

static bool spell_member(struct speller *s)
{
    const char *members = posix_class(&s->at);

    if (!members && s->at[0] == '\\' && islower((unsigned char)s->at[1])) {
        members = escaped_class(s->at[1]);
        s->at += members ? 2 : 0;
    }
    if (!members)
        return !starts_with(s->at, "[:") && spell_character(s);
    text_add(&s->regex->pattern, members);
    return true;
}

static bool spell_set(struct speller *s)
{
    bool is_negated = s->at[1] == '^';

    text_add(&s->regex->pattern, is_negated ? "[^" : "[");
    s->at += 1 + is_negated;
    if (*s->at == ']') {
        text_add(&s->regex->pattern, "\\]");
        s->at++;
    }
    while (*s->at != ']')
        if (!spell_member(s))
            return false;
    return spell_character(s);
}

/* Something that matches one character. */
static bool spell_atom(struct speller *s)
{
    struct text *out = &s->regex->pattern;
    const char *members = s->at[0] == '\\' ? escaped_class(s->at[1]) : NULL;
    bool is_negated =
        *s->at == '.' || starts_with(s->at, "[^") || (members && isupper((unsigned char)s->at[1]));

    if (*s->at == '.') {
        text_add(out, "[^\\n]");
        s->at++;
    } else if (members) {
        text_addf(out, is_negated ? "[^%s]" : (s->at[1] == 's' ? "[%s]" : "%s"), members);
        s->at += 2;
    } else if (!(*s->at == '[' ? spell_set(s) : spell_character(s))) {
        return false;
    }
    if (is_negated && *s->at != '+' && *s->at != '*')
        s->regex->may_split_an_emoji = true;
    if (s->depth == 0 && *s->at != '*' && *s->at != '?' && !starts_with(s->at, "{0"))
        s->needs_text = true;
    return true;
}

/* The length of the operator at `at`, which both read alike; 0 if there is none. */
static size_t operator_length(const char *at)
{
    size_t digits = *at == '{' ? strspn(at + 1, "0123456789,") : 0;

    if (digits > 0 && at[digits + 1] == '}')
        return digits + 2;
    if (starts_with(at, "(?:"))
        return 3;
    if (starts_with(at, "\\b"))
        return 2;
    return strchr("()|*+?^$", *at) != NULL;
}

static bool spell_next(struct speller *s)
{
    size_t length = operator_length(s->at);

    if (starts_with(s->at, "\\A") || starts_with(s->at, "\\z")) {
        text_add(&s->regex->pattern, s->at[1] == 'A' ? "^" : "$");
        s->at += 2;
        return true;
    }
    if (length == 0)
        return spell_atom(s);
    if (length == 1 && starts_with(s->at, "(?"))
        return false;
    s->depth += (*s->at == '(') - (*s->at == ')');
    s->has_options = s->has_options || *s->at == '*' || *s->at == '?' || starts_with(s->at, "{0");
    if (*s->at == '|' && s->depth == 0) {
        s->has_loose_arm = s->has_loose_arm || !s->needs_text;
        s->needs_text = false;
    }
    text_addf(&s->regex->pattern, "%.*s", (int)length, s->at);
    s->at += length;
    return true;
}

bool respell_regex(struct string pattern, struct js_regex *regex)
{
    struct speller s = {.at = pattern.bytes, .regex = regex};

    *regex = (struct js_regex){0};
    while (*s.at)
        if (!spell_next(&s))
            return false;
    regex->may_match_nothing = s.has_options && (s.has_loose_arm || !s.needs_text);
    return s.at == pattern.bytes + pattern.size;
}
