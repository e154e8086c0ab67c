/* Lowers string ops onto the three that TF.js has: splitting, n-grams and replacing. */
#include "targets/tfjs/lowering.h"
#include "ops/string/strings.h"
#include "targets/tfjs/string/js_regex.h"
#include "targets/tfjs/string/text.h"

#define BYTES_ATTR(name, value) ONE_ATTR(name, ATTR_STRING, struct string, value)

/* split_v2 => split. They agree on white space and on one byte, but only V2 finds a token in "". */
static struct value *split_as_v1(struct builder *b, struct node *node)
{
    const struct tensor *separator = input(node, 1)->type.value;
    struct value *x = input(node, 0);

    if (!separator || separator->strings[0].size > 1 || attr_int(node, "maxsplit") > 0)
        return NULL;
    if (separator->strings[0].size == 0)
        return replace_outputs(
            node, emit_string_split(b, x, emit_string(b, ASCII_SPACES), true)->outputs);

    struct node *split =
        emit_string_split(b, x, emit_reshape(b, input(node, 1), &SCALAR_SHAPE), false);
    struct value *least = emit_with_scalar(b, OP_Minimum, emit1(b, OP_Size, x), 1);
    struct value *sizes = emit2(b, OP_Maximum, output(split, 2), least);
    struct value *indices =
        emit(b, OP_SparseFillEmptyRows,
             VALUES(output(split, 0), output(split, 1), sizes, emit_string(b, "")), NO_ATTRS);

    value_replace(output(node, 1), output(indices->def, 1));
    value_replace(output(node, 2), sizes);
    return indices;
}

/* length(x) => the number of tokens from splitting at "", which gives one for each byte */
static struct value *count_bytes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (!attr_is(node, "unit", "BYTE"))
        return NULL;

    struct node *split = emit_byte_split(b, x);
    struct value *rows = emit_gather(b, output(split, 0), emit_int(b, 0), 1);

    return emit2(b, OP_Reshape, emit_bincount(b, rows, emit1(b, OP_Size, x)),
                 emit1(b, OP_Shape, x));
}

static struct value *replace_all(struct builder *b, struct value *x, const char *pattern,
                                 const char *rewrite)
{
    return emit(b, OP_StaticRegexReplace, VALUES(x),
                ATTRS(STRING_ATTR("pattern", pattern), STRING_ATTR("rewrite", rewrite)));
}

static struct value *respell_pattern(struct builder *b, struct node *node)
{
    struct js_regex regex;
    struct value *result = NULL;
    bool is_portable = canonicalize_regex(attr_bytes(node, "pattern"), &regex);
    const char *pattern = text_string(&regex.pattern);

    if (is_portable && !attr_is(node, "pattern", pattern))
        result = emit_like(b, node->op, node, VALUES(input(node, 0)),
                           ATTRS(STRING_ATTR("pattern", pattern)));
    text_free(&regex.pattern);
    return result;
}

static struct value *make_pattern_static(struct builder *b, struct node *node)
{
    const struct tensor *pattern = input(node, 1)->type.value,
                        *rewrite = input(node, 2)->type.value;

    if (!pattern || !rewrite)
        return NULL;
    return emit_like(b, OP_StaticRegexReplace, node, VALUES(input(node, 0)),
                     ATTRS(BYTES_ATTR("pattern", pattern->strings[0]),
                           BYTES_ATTR("rewrite", rewrite->strings[0])));
}

static struct value *lower_case_by_letter(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (!attr_is(node, "encoding", ""))
        return NULL;
    for (int letter = 'A'; letter <= 'Z'; letter++)
        x = replace_all(b, x, (char[]){(char)letter, 0}, (char[]){(char)(letter - 'A' + 'a'), 0});
    return x;
}

static struct value *strip_by_replacing(struct builder *b, struct node *node)
{
    return replace_all(b, input(node, 0), "^[[:space:]]+|[[:space:]]+$", "");
}

/* Puts the separator between the strings along the last axis of x, as strings of their own. */
static struct value *interleave(struct builder *b, struct value *x, struct string separator)
{
    struct tensor *between = tensor_new(DT_STRING, &SHAPE(1));
    struct value *width = emit_dim(b, x, -1), *rows = emit_size(b, x, 0, -1);
    struct value *slots = emit_count_to(b, emit_add_int(b, emit_scaled(b, width, 2), -1));
    struct value *starts = emit_expand(b, emit_mul(b, emit_count_to(b, rows), width), 1);
    struct value *own = emit_add(b, starts, emit_with_scalar(b, OP_FloorDiv, slots, 2));
    struct value *is_own = emit_is_zero(b, emit_with_scalar(b, OP_FloorMod, slots, 2));

    tensor_set_string(between, 0, separator.bytes, separator.size);
    return emit_gather(b, emit_vector(b, VALUES(emit_tensor(b, between), x)),
                       emit_zero_unless(b, is_own, emit_add_int(b, own, 1)), 0);
}

/* Joins along the last axis. */
static struct value *join_last_axis(struct builder *b, const struct node *node, struct value *x)
{
    struct string separator = attr_bytes(node, "separator");
    bool is_attribute = survives_loading(node, "separator");
    struct value *pieces = is_attribute ? x : interleave(b, x, separator);
    struct value *rows = emit_size(b, x, 0, -1);
    struct value *splits =
        emit_mul(b, emit_count_to(b, emit_add_int(b, rows, 1)), emit_size(b, pieces, -1, ALL_AXES));
    struct value *joined = emit_joined_rows(b, emit_flatten(b, pieces), splits,
                                            is_attribute ? separator : (struct string){"", 0});

    return emit_reshape_to(b, joined, VALUES(emit_sizes(b, x, 0, -1)));
}

static struct value *join_as_ngrams(struct builder *b, struct node *node)
{
    struct value *widest = input(node, 0);
    value_vec parts = {0};

    for (int i = 0; i < node->input_count; i++)
        widest = rank_of(input(node, i)) == 0 ? widest : input(node, i);
    for (int i = 0; i < node->input_count; i++)
        vec_push(&parts,
                 rank_of(input(node, i)) > 0 || input(node, i) == widest
                     ? input(node, i)
                     : emit2(b, OP_BroadcastTo, input(node, i), emit1(b, OP_Shape, widest)));

    struct value *packed = emit(b, OP_Pack, VALUES_OF(parts), ATTRS(INT_ATTR("axis", -1)));

    vec_free(&parts);
    return join_last_axis(b, node, packed);
}

/* Joins the axes one after another, in the order given. */
static struct value *reduce_as_ngrams(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int rank = rank_of(x);
    struct shape dropped = SCALAR_SHAPE;
    struct ints axes;

    if (rank < 1 || is_empty(x) || !known_ints(input(node, 1), &axes))
        return NULL;
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)(axes.at[i] + rank) % rank;
        int64_t order[MAX_RANK];

        order_moving(axis, rank - 1, rank, order);
        x = emit_expand(b, join_last_axis(b, node, emit_transpose(b, x, order, rank)), axis);
        shape_append(&dropped, axis);
    }
    if (attr_bool(node, "keep_dims") || axes.count == 0)
        return x;
    return emit(b, OP_Squeeze, VALUES(x),
                ATTRS(LIST_ATTR("squeeze_dims", ATTR_INT, dropped.rank, dropped.dims)));
}

enum { BASE = 10, MOST_DIGITS = 10 };

/* as_string(int32) => a join of a sign and ten digits, of which the leading zeros are empty */
static struct value *print_by_digits(struct builder *b, struct node *node)
{
    static const char symbols[] = "0123456789-";
    enum { MINUS = BASE, NOTHING };
    struct value *x = input(node, 0);
    int64_t powers[MOST_DIGITS];

    if (dtype_of(x) != DT_INT32 || attr_int(node, "width") > 1 || !attr_is(node, "fill", "") ||
        attr_int(node, "precision") >= 0)
        return NULL;

    struct tensor *alphabet = tensor_new(DT_STRING, &SHAPE(NOTHING + 1));

    for (int i = 0; i <= NOTHING; i++)
        tensor_set_string(alphabet, i, symbols + i, i != NOTHING);
    for (int i = MOST_DIGITS - 1; i >= 0; i--)
        powers[i] = i == MOST_DIGITS - 1 ? 1 : BASE * powers[i + 1];

    struct value *column = emit_expand(b, emit_flatten(b, x), 1), *nothing = emit_int(b, NOTHING);
    struct value *places = emit_int_vector(b, powers, MOST_DIGITS);
    struct value *heads = emit2(b, OP_TruncateDiv, column, places);
    struct value *digits = emit1(b, OP_Abs, emit_with_scalar(b, OP_TruncateMod, heads, BASE));
    struct value *is_shown = emit_or(b, emit_with_scalar(b, OP_NotEqual, heads, 0),
                                     emit_with_scalar(b, OP_Equal, places, 1));
    struct value *codes =
        emit_concat(b,
                    VALUES(emit_select(b, emit_is_negative(b, column), emit_int(b, MINUS), nothing),
                           emit_select(b, is_shown, digits, nothing)),
                    1);
    struct value *pieces = emit_gather(b, emit_tensor(b, alphabet), codes, 0);

    return emit2(b, OP_Reshape, emit2(b, OP_ReduceJoin, pieces, emit_ints(b, 1)),
                 emit1(b, OP_Shape, x));
}

/* x == "" => length(x) == 0, which is how lookups and feature columns find missing values. */
static struct value *compare_length(struct builder *b, struct node *node)
{
    for (int i = 0; i < 2 && dtype_of(input(node, 0)) == DT_STRING; i++) {
        const struct tensor *other = input(node, 1 - i)->type.value;

        if (other && other->shape.rank == 0 && other->strings[0].size == 0)
            return emit_with_scalar(b, node->op, emit1(b, OP_StringLength, input(node, i)), 0);
    }
    return NULL;
}

/* Emits a table that maps each position in the flattened strings to the string there. */
static struct value *emit_numbered_table(struct builder *b, struct constant *strings)
{
    struct tensor *positions = tensor_new(DT_INT32, &SHAPE(strings->count));

    for (int64_t i = 0; i < strings->count; i++)
        positions->i32[i] = (int32_t)i;

    struct constant *keys = constant_from_tensor(positions);
    struct constant *values = constant_reshape(strings, &keys->shape);
    struct value *table = emit_bound_table(b, keys, values);

    constant_release(keys);
    constant_release(values);
    return table;
}

/*
 * pick(labels) => find(table of labels, pick(their positions)), since wasm moves only numbers.
 * A table needs executeAsync(), so this is left to models that need that anyway.
 */
static struct value *pick_through_table(struct builder *b, struct node *node)
{
    struct constant *labels = constant_of(input(node, 0));

    if (!labels || labels->dtype != DT_STRING || labels->count == 0 || is_in_function(node) ||
        !first_async_node(&tfjs_target, node->graph->module))
        return NULL;

    struct value *positions =
        emit_reshape(b, emit_count_to(b, emit_int(b, labels->count)), &labels->shape);
    struct value *picked = emit_with_input(b, node, 0, positions);
    /* The spare key keeps the lookup from throwing where nothing is picked. */
    struct value *keys = emit_concat(b, VALUES(emit_ints(b, 0), emit_flatten(b, picked)), 0);
    struct value *found =
        emit3(b, OP_LookupTableFindV2, emit_numbered_table(b, labels), keys, emit_string(b, ""));

    return emit2(b, OP_Reshape, emit_slice_rows(b, found, emit_int(b, 1), emit_int(b, -1)),
                 emit1(b, OP_Shape, picked));
}

static const struct rule rules[] = {
    RULE(StringSplitV2, split_as_v1),
    RULE(StringLength, count_bytes),
    RULE(StringLength, count_characters),
    RULE(UnicodeDecode, decode_by_bytes),
    RULE(UnicodeDecodeWithOffsets, decode_by_bytes),
    RULE(UnicodeEncode, join_character_bytes),
    RULE(SparseCross, hash_crosses_by_bits),
    RULE(StaticRegexReplace, respell_pattern),
    RULE(RegexReplace, make_pattern_static),
    RULE(StringLower, lower_case_by_letter),
    RULE(StringStrip, strip_by_replacing),
    RULE(StringJoin, join_as_ngrams),
    RULE(ReduceJoin, reduce_as_ngrams),
    RULE(GatherV2, pick_through_table),
    RULE(GatherNd, pick_through_table),
    RULE(Tile, pick_through_table),
    RULE(AsString, print_by_digits),
    RULE(Equal, compare_length),
    RULE(NotEqual, compare_length),
};

const struct rule_set lower_string_rules = RULE_SET(rules);
