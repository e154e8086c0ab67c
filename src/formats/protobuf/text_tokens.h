/* The tokens of protobuf's text format. */
#ifndef FORMATS_PROTOBUF_TEXT_TOKENS_H
#define FORMATS_PROTOBUF_TEXT_TOKENS_H

#include "formats/protobuf/wire.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* a name or a number, without its sign */
    TOKEN_STRING, /* with its quotes, the second of which may be missing */
    TOKEN_MARK,   /* any other byte */
};

struct token {
    enum token_kind kind;
    const char *start, *end;
};

struct tokens {
    const char *start, *end; /* of the text, after any byte order mark */
    struct token next;
};

struct tokens tokens_open(struct span text);
/* Returns the token that was next. */
struct token tokens_take(struct tokens *tokens);
bool tokens_at(const struct tokens *tokens, char mark);
/* Takes the next token if it is that mark. */
bool tokens_accept(struct tokens *tokens, char mark);
/* Cut short if it is very long. */
struct label token_label(struct token token);
/* Takes adjacent strings, and appends the bytes that they spell. */
MUST_CHECK bool tokens_take_string(struct tokens *tokens, struct text *bytes,
                                   struct diagnostic *err);

/* "line 3, column 14" */
struct label tokens_place(const struct tokens *tokens, const char *at);
#define bad_text(tokens, at, err, ...)                                                             \
    (error_set(err, CAUSE_INPUT, __VA_ARGS__),                                                     \
     with_context(err, "%s", tokens_place(tokens, at).text))
/* Fails with "expected `wanted`, but found" the next token. */
bool tokens_expected(const struct tokens *tokens, const char *wanted, struct diagnostic *err);

#endif
