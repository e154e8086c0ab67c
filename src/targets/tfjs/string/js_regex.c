#include "targets/tfjs/string/js_regex.h"

#include <ctype.h>

struct translator {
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

/* Returns the members of \d, \w or \s, or NULL. JavaScript's own \s holds more than RE2's. */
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

/* Translates one character, escaped or not. Beyond U+00FF the two syntaxes share no escape. */
static bool translate_character(struct translator *t)
{
    struct text *out = &t->regex->pattern;
    const unsigned char *c = (const unsigned char *)t->at;

    if (c[0] == '\\' && c[1] == 'x' && isxdigit(c[2]) && isxdigit(c[3])) {
        text_addf(out, "\\x%c%c", tolower(c[2]), tolower(c[3]));
        t->at += 4;
    } else if (c[0] == '\\') {
        if (!c[1] || c[1] > '~' || (isalnum(c[1]) && !strchr("tnvfr", c[1])))
            return false;
        text_addf(out, "\\%c", c[1]);
        t->at += 2;
    } else if ((c[0] & 0xfe) == 0xc2 && (c[1] & 0xc0) == 0x80) {
        text_addf(out, "\\x%02x", (c[0] & 3U) << 6 | (c[1] & 0x3fU));
        t->at += 2;
    } else if (c[0] && c[0] < 0x80) {
        text_addf(out, isupper(c[0]) ? "\\x%02x" : "%c", c[0]);
        t->at++;
    }
    return t->at != (const char *)c;
}

static bool translate_member(struct translator *t)
{
    const char *members = posix_class(&t->at);

    if (!members && t->at[0] == '\\' && islower((unsigned char)t->at[1])) {
        members = escaped_class(t->at[1]);
        t->at += members ? 2 : 0;
    }
    if (!members)
        return !starts_with(t->at, "[:") && translate_character(t);
    text_add(&t->regex->pattern, members);
    /* After a class, a hyphen stands for itself. It must not make a range with the last member. */
    if (t->at[0] == '-' && t->at[1] != ']') {
        text_add(&t->regex->pattern, "\\-");
        t->at++;
    }
    return true;
}

static bool translate_set(struct translator *t)
{
    bool is_negated = t->at[1] == '^';

    text_add(&t->regex->pattern, is_negated ? "[^" : "[");
    t->at += 1 + is_negated;
    if (*t->at == ']') {
        text_add(&t->regex->pattern, "\\]");
        t->at++;
    }
    while (*t->at != ']')
        if (!translate_member(t))
            return false;
    return translate_character(t);
}

/* Translates a set, a class, a dot or a character. */
static bool translate_atom(struct translator *t)
{
    struct text *out = &t->regex->pattern;
    const char *members = t->at[0] == '\\' ? escaped_class(t->at[1]) : NULL;
    bool is_negated =
        *t->at == '.' || starts_with(t->at, "[^") || (members && isupper((unsigned char)t->at[1]));

    if (*t->at == '.') {
        text_add(out, "[^\\n]");
        t->at++;
    } else if (members) {
        text_addf(out, is_negated ? "[^%s]" : (t->at[1] == 's' ? "[%s]" : "%s"), members);
        t->at += 2;
    } else if (!(*t->at == '[' ? translate_set(t) : translate_character(t))) {
        return false;
    }
    if (is_negated && *t->at != '+' && *t->at != '*')
        t->regex->may_split_an_emoji = true;
    if (t->depth == 0 && *t->at != '*' && *t->at != '?' && !starts_with(t->at, "{0"))
        t->needs_text = true;
    return true;
}

/* Returns the length of the operator at `at`, which both syntaxes share, or 0 if there is none. */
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

static bool translate_next(struct translator *t)
{
    size_t length = operator_length(t->at);

    if (starts_with(t->at, "\\A") || starts_with(t->at, "\\z")) {
        text_add(&t->regex->pattern, t->at[1] == 'A' ? "^" : "$");
        t->at += 2;
        return true;
    }
    if (length == 0)
        return translate_atom(t);
    if (length == 1 && starts_with(t->at, "(?"))
        return false;
    t->depth += (*t->at == '(') - (*t->at == ')');
    t->has_options = t->has_options || *t->at == '*' || *t->at == '?' || starts_with(t->at, "{0");
    if (*t->at == '|' && t->depth == 0) {
        t->has_loose_arm = t->has_loose_arm || !t->needs_text;
        t->needs_text = false;
    }
    text_addf(&t->regex->pattern, "%.*s", (int)length, t->at);
    t->at += length;
    return true;
}

bool canonicalize_regex(struct string pattern, struct js_regex *regex)
{
    struct translator t = {.at = pattern.bytes, .regex = regex};

    *regex = (struct js_regex){0};
    while (*t.at)
        if (!translate_next(&t))
            return false;
    regex->may_match_nothing = t.has_options && (t.has_loose_arm || !t.needs_text);
    return t.at == pattern.bytes + pattern.size;
}
