#include "formats/protobuf/text_tokens.h"

#include <ctype.h>
#include <stdio.h>

#include "formats/unicode.h"

enum { LAST_CODE_POINT = 0x10ffff };

static const char *skip_blanks(const char *at, const char *end)
{
    for (bool in_comment = false; at < end; at++) {
        in_comment = *at == '#' || (in_comment && *at != '\n' && *at != '\r');
        if (!in_comment && !isspace((unsigned char)*at))
            break;
    }
    return at;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static const char *end_of_word(const char *start, const char *end)
{
    bool is_number = isdigit((unsigned char)*start) || *start == '.';
    const char *at = start + 1;

    while (at < end && (is_word_character(*at) ||
                        (is_number && (*at == '-' || *at == '+') && (at[-1] | 0x20) == 'e')))
        at++;
    return at;
}

static const char *end_of_string(const char *start, const char *end)
{
    const char *at = start + 1;

    while (at < end && *at != *start && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at + (at < end && *at == *start);
}

struct token tokens_take(struct tokens *tokens)
{
    struct token taken = tokens->next;
    const char *start = skip_blanks(taken.end, tokens->end);

    if (start == tokens->end)
        tokens->next = (struct token){TOKEN_END, start, start};
    else if (is_word_character(*start))
        tokens->next = (struct token){TOKEN_WORD, start, end_of_word(start, tokens->end)};
    else if (*start == '"' || *start == '\'')
        tokens->next = (struct token){TOKEN_STRING, start, end_of_string(start, tokens->end)};
    else
        tokens->next = (struct token){TOKEN_MARK, start, start + 1};
    return taken;
}

struct tokens tokens_open(struct span text)
{
    struct span body = skip_byte_order_mark(text);
    const char *start = (const char *)body.data;
    struct tokens tokens = {start, start + body.size, {TOKEN_END, start, start}};

    tokens_take(&tokens);
    return tokens;
}

bool tokens_at(const struct tokens *tokens, char mark)
{
    return tokens->next.kind == TOKEN_MARK && *tokens->next.start == mark;
}

bool tokens_accept(struct tokens *tokens, char mark)
{
    if (!tokens_at(tokens, mark))
        return false;
    tokens_take(tokens);
    return true;
}

struct label token_label(struct token token)
{
    struct label label;
    size_t size = MIN((size_t)(token.end - token.start), sizeof label.text - 1);

    memcpy(label.text, token.start, size);
    label.text[size] = '\0';
    return label;
}

struct label tokens_place(const struct tokens *tokens, const char *at)
{
    size_t line = 1, column = 1;
    struct label label;

    for (const char *c = tokens->start; c < at; c++) {
        bool ends_line = *c == '\n' || (*c == '\r' && (c + 1 == tokens->end || c[1] != '\n'));

        line += ends_line;
        column = ends_line ? 1 : column + ((*c & 0xc0) != 0x80);
    }
    snprintf(label.text, sizeof label.text, "line %zu, column %zu", line, column);
    return label;
}

bool tokens_expected(const struct tokens *tokens, const char *wanted, struct diagnostic *err)
{
    if (tokens->next.kind != TOKEN_END)
        return bad_text(tokens, tokens->next.start, err, "expected %s, but found %.40s", wanted,
                        token_label(tokens->next).text);
    return bad_text(tokens, tokens->next.start, err,
                    "expected %s, but the file ends here; it may be truncated", wanted);
}

/* Returns how many digits it took. */
static int take_digits(const char **at, const char *end, int most, uint32_t base, uint32_t *value)
{
    int count = 0;

    for (*value = 0; count < most && *at < end && isxdigit((unsigned char)**at); count++, ++*at) {
        uint32_t digit = (uint32_t)(**at <= '9' ? **at - '0' : (**at | 0x20) - 'a' + 10);

        if (digit >= base)
            break;
        *value = *value * base + digit;
    }
    return count;
}

/* `at` points after the backslash. */
static bool take_escape(const char **at, const char *end, struct text *bytes)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    uint32_t value;

    if (take_digits(at, end, 3, 8, &value) == 0) {
        int letter = *at < end ? (unsigned char)*(*at)++ : 0, digits = letter == 'u' ? 4 : 8;
        const char *known = memchr(letters, letter, sizeof letters - 1);

        if (letter == 'u' || letter == 'U') {
            if (take_digits(at, end, digits, 16, &value) != digits || value > LAST_CODE_POINT)
                return false;
            put_utf8(bytes, value);
            return true;
        }
        if (known)
            value = (uint32_t)meanings[known - letters];
        else if (tolower(letter) != 'x' || take_digits(at, end, 2, 16, &value) == 0)
            return false;
    }
    text_add_bytes(bytes, &(uint8_t){(uint8_t)value}, 1);
    return true;
}

static bool add_string(const struct tokens *tokens, struct token token, struct text *bytes,
                       struct diagnostic *err)
{
    for (const char *at = token.start + 1; at < token.end;) {
        const char *plain = at;

        while (at < token.end && *at != '\\' && *at != *token.start)
            at++;
        text_add_bytes(bytes, plain, (size_t)(at - plain));
        if (at == token.end)
            break;
        if (*at == *token.start)
            return true;

        const char *escape = at++;

        if (!take_escape(&at, token.end, bytes))
            return bad_text(tokens, escape, err, "this escape sequence has no meaning");
    }
    return bad_text(tokens, token.start, err, "this string has no closing quote");
}

bool tokens_take_string(struct tokens *tokens, struct text *bytes, struct diagnostic *err)
{
    if (tokens->next.kind != TOKEN_STRING)
        return tokens_expected(tokens, "a string in quotes", err);
    while (tokens->next.kind == TOKEN_STRING)
        if (!add_string(tokens, tokens_take(tokens), bytes, err))
            return false;
    return true;
}
