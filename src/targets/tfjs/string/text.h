/* What the workarounds and predicates for strings share. */
#ifndef TARGETS_TFJS_STRING_TEXT_H
#define TARGETS_TFJS_STRING_TEXT_H

#include "targets/tfjs/lowering.h"

/*
 * TF.js keeps strings as bytes, but most of its kernels decode them first. That turns whatever is
 * not UTF-8 into U+FFFD, and drops a byte order mark at the start.
 */
enum text_state {
    TEXT_WHOLE,
    TEXT_CUT,     /* a split may have cut through characters */
    TEXT_DAMAGED, /* and the pieces have since been through a kernel that decodes */
};

enum text_state text_state_of(const struct value *strings);
/* Whether decoding may make another string of this one, or this one of another. */
bool is_fragile_text(struct string string);
/* Whether a lookup may confuse keys, since TF.js compares them after decoding. */
bool confuses_keys(const struct node *find);

struct node *emit_string_split(struct builder *b, struct value *x, struct value *delimiters,
                               bool skips_empty);
/* Splits strings of any shape into single bytes. */
struct node *emit_byte_split(struct builder *b, struct value *x);
/* Joins the strings between each two splits. An empty row gives no string. */
struct value *emit_joined_rows(struct builder *b, struct value *strings, struct value *splits,
                               struct string separator);
struct value *emit_hash(struct builder *b, struct value *strings, int64_t buckets);

/* unicode.c */
rule_function decode_by_bytes, join_character_bytes, count_characters;

#endif
