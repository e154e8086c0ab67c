#include "targets/tfjs/string/text.h"

enum { FARTHEST_SOURCE = 32 };

static bool may_cut_characters(const struct node *split)
{
    const struct tensor *delimiters = input(split, 1)->type.value;

    if (split->flaw || !delimiters || delimiters->count != 1)
        return false;
    for (size_t i = 0; i < delimiters->strings[0].size; i++)
        if ((unsigned char)delimiters->strings[0].bytes[i] >= 0x80)
            return true;
    return delimiters->strings[0].size == 0;
}

/* Returns the strings that the node moves, unless they are all constants; else NULL. */
static const struct value *moved_strings(const struct node *node)
{
    if (node->op == OP_StringNGrams || op_has(node->op, TABLE_OP | CONTROL))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        if (dtype_of(input(node, i)) == DT_STRING && !is_constant(input(node, i)))
            return input(node, i);
    return NULL;
}

enum text_state text_state_of(const struct value *strings)
{
    enum text_state state = TEXT_CUT;

    for (int i = 0; strings && i < FARTHEST_SOURCE; i++, strings = moved_strings(strings->def)) {
        const struct node *node = strings->def;

        if (node->op == OP_StringSplit && may_cut_characters(node))
            return state;
        if (node->op != OP_StringSplit && !op_has(node->op, RESHAPES | FORWARDS))
            state = TEXT_DAMAGED;
    }
    return TEXT_WHOLE;
}

static bool is_altered(struct string string)
{
    return !is_utf8(string.bytes, string.size) || starts_with(string.bytes, "\ufeff");
}

bool is_fragile_text(struct string string)
{
    return is_altered(string) || strstr(string.bytes, "\ufffd");
}

bool confuses_keys(const struct node *find)
{
    const struct node *table = bound_table(input(find, 0));

    if (!table || attr_dtype(table, "key_dtype") != DT_STRING)
        return false;

    struct tensor *keys = constant_load(attr_constant(table, "keys"), NULL);
    bool is_whole = text_state_of(input(find, 1)) == TEXT_WHOLE, confuses = false;

    for (int64_t i = 0; keys && !confuses && i < keys->count; i++)
        confuses = is_whole ? is_altered(keys->strings[i]) : is_fragile_text(keys->strings[i]);
    tensor_release(keys);
    return confuses;
}

struct node *emit_string_split(struct builder *b, struct value *x, struct value *delimiters,
                               bool skips_empty)
{
    return emit_node(b, OP_StringSplit, VALUES(x, delimiters),
                     ATTRS(BOOL_ATTR("skip_empty", skips_empty), TYPE_ATTR("out_type", DT_INT32)));
}

struct node *emit_byte_split(struct builder *b, struct value *x)
{
    return emit_string_split(b, emit_flatten(b, x), emit_zero(b, DT_STRING), true);
}

/* Given no widths, StringNGrams keeps each row as one short n-gram. */
struct value *emit_joined_rows(struct builder *b, struct value *strings, struct value *splits,
                               struct string separator)
{
    return emit(b, OP_StringNGrams, VALUES(strings, splits),
                ATTRS(ONE_ATTR("separator", ATTR_STRING, struct string, separator),
                      LIST_ATTR("ngram_widths", ATTR_INT, 0, NULL), STRING_ATTR("left_pad", ""),
                      STRING_ATTR("right_pad", ""), INT_ATTR("pad_width", 0),
                      BOOL_ATTR("preserve_short_sequences", true)));
}

struct value *emit_hash(struct builder *b, struct value *strings, int64_t buckets)
{
    return emit(b, OP_StringToHashBucketFast, VALUES(strings),
                ATTRS(INT_ATTR("num_buckets", buckets), TYPE_ATTR("out_type", DT_INT32)));
}
