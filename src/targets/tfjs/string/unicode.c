/*
 * Decodes UTF-8 with integer ops. The strings are split into bytes, whose hashes tell their values.
 * Every byte is then decoded as if a character began there, and those where one does are picked.
 */
#include "ops/string/unicode.h"
#include "ops/string/fingerprint.h"
#include "targets/tfjs/string/text.h"

/* No two bytes fall into the same one of these buckets. */
enum { BYTES = 256, BUCKETS = 1 << 20 };

/* Vectors with an element for each byte, and one for a final space that keeps them from emptiness.
 */
struct decoding {
    struct node *split;
    struct value *columns;    /* the byte's place in its string */
    struct value *codes;      /* of the character that would begin here */
    struct value *is_valid;   /* whether that is well formed */
    struct value *is_covered; /* whether an earlier character takes this byte */
};

static int64_t bucket_of(int byte)
{
    return (int64_t)(fingerprint((struct string){(char[]){(char)byte, 0}, 1}) % BUCKETS);
}

static int compare_ints(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static struct value *emit_search(struct builder *b, struct value *sorted, struct value *x)
{
    return emit_flatten(b,
                        emit2(b, OP_LowerBound, emit_expand(b, sorted, 0), emit_expand(b, x, 0)));
}

/* Emits the values of strings of one byte, followed by a space and room for its followers. */
static struct value *emit_byte_values(struct builder *b, struct value *strings)
{
    int64_t buckets[BYTES], bytes[BYTES], space = bucket_of(' ');

    for (int i = 0; i < BYTES; i++)
        buckets[i] = bucket_of(i) * BYTES + i;
    qsort(buckets, BYTES, sizeof *buckets, compare_ints);
    for (int i = 0; i < BYTES; i++) {
        bytes[i] = buckets[i] % BYTES;
        buckets[i] /= BYTES;
    }

    struct value *hashes = emit_concat(
        b, VALUES(emit_hash(b, strings, BUCKETS), emit_ints(b, space, space, space, space)), 0);

    return emit_gather(b, emit_int_vector(b, bytes, BYTES),
                       emit_search(b, emit_int_vector(b, buckets, BYTES), hashes), 0);
}

/* Emits each byte's struct utf8_lead, as the four outputs of a node. */
static struct node *emit_leads(struct builder *b, struct value *bytes)
{
    struct tensor *table = tensor_new(DT_INT32, &SHAPE(BYTES, 4));

    for (int i = 0; i < BYTES; i++) {
        struct utf8_lead lead = utf8_lead(i);

        memcpy(table->i32 + 4 * i,
               (int32_t[]){lead.payload, lead.followers, lead.lowest, lead.highest},
               4 * sizeof(int32_t));
    }
    return emit_node(b, OP_Unpack, VALUES(emit_gather(b, emit_tensor(b, table), bytes, 0)),
                     ATTRS(INT_ATTR("num", 4), INT_ATTR("axis", 1)));
}

/* Looks `distance` ahead in a vector that has MOST_FOLLOWERS spare elements. */
static struct value *emit_ahead(struct builder *b, struct value *x, int distance)
{
    return emit_slice(b, x, 0, distance, distance - MOST_FOLLOWERS, 1);
}

static struct value *emit_delayed(struct builder *b, struct value *x, int distance)
{
    struct value *margins = emit_reshape(b, emit_ints(b, distance, 0), &SHAPE(1, 2));

    return emit_slice(b, emit2(b, OP_Pad, x, margins), 0, 0, -distance, 1);
}

static struct value *emit_between(struct builder *b, struct value *x, struct value *lowest,
                                  struct value *highest)
{
    return emit_and(b, emit2(b, OP_GreaterEqual, x, lowest), emit2(b, OP_LessEqual, x, highest));
}

static struct decoding emit_decoding(struct builder *b, struct value *strings)
{
    struct node *split = emit_byte_split(b, strings);
    struct value *bytes = emit_byte_values(b, output(split, 1));
    struct value *columns = emit_concat(
        b, VALUES(emit_gather(b, output(split, 0), emit_int(b, 1), 1), emit_ints(b, 0, 0, 0, 0)),
        0);
    /* A string's first byte follows nothing. */
    struct value *followers = emit_mul(b, bytes, emit_with_scalar(b, OP_Minimum, columns, 1));
    struct node *leads = emit_leads(b, emit_ahead(b, bytes, 0));
    struct value *codes = output(leads, 0), *missing = output(leads, 1), *covers = emit_int(b, 0);
    struct value *goes_on = NULL;

    for (int i = 1; i <= MOST_FOLLOWERS; i++) {
        struct value *next = emit_ahead(b, followers, i);
        struct value *longer = emit_add(b, emit_scaled(b, codes, 1 << FOLLOWER_BITS),
                                        emit_add_int(b, next, -FIRST_FOLLOWER));

        goes_on =
            i == 1 ? emit_between(b, next, output(leads, 2), output(leads, 3))
                   : emit_and(b, emit_and(b, goes_on, emit_with_scalar(b, OP_Greater, missing, 0)),
                              emit_between(b, next, emit_int(b, FIRST_FOLLOWER),
                                           emit_int(b, LAST_FOLLOWER)));

        struct value *taken = emit_cast(b, goes_on, DT_INT32);

        codes = emit_select(b, goes_on, longer, codes);
        missing = emit_sub(b, missing, taken);
        covers = emit_add(b, covers, emit_delayed(b, taken, i));
    }
    return (struct decoding){split, emit_ahead(b, columns, 0), codes, emit_is_zero(b, missing),
                             emit_with_scalar(b, OP_Greater, covers, 0)};
}

/* Picks the elements at `starts`, without the final space. */
static struct value *emit_picked(struct builder *b, struct value *x, struct value *starts)
{
    return emit_slice_rows(b, emit_gather(b, x, starts, 0), emit_int(b, 0),
                           emit_add_int(b, emit_dim(b, starts, 0), -1));
}

/* Returns the node that decoded these code points, looking through reshapes, or NULL. */
static const struct node *decoder_of(const struct value *codes)
{
    while (op_has(codes->def->op, RESHAPES))
        codes = input(codes->def, 0);
    return codes->index == 1 && !codes->def->flaw &&
                   op_among(codes->def->op, OP_UnicodeDecode, OP_UnicodeDecodeWithOffsets)
               ? codes->def
               : NULL;
}

/* Whether the node encodes each of the characters of well-formed strings on its own. */
static bool splits_characters(const struct node *node)
{
    if (node->op != OP_UnicodeEncode || node->flaw)
        return false;

    const struct node *decoder = decoder_of(input(node, 0));
    const struct node *splits = made_by(input(node, 1), OP_Range);

    return decoder && splits && is_uniformly(input(splits, 0), 0) &&
           is_uniformly(input(splits, 2), 1) && !attr_bool(decoder, "replace_control_characters") &&
           text_state_of(input(decoder, 0)) == TEXT_WHOLE;
}

static bool is_split_into_characters(const struct value *codes, int depth)
{
    for_each_use (use, codes)
        if (splits_characters(use->user) ||
            (depth > 0 && op_has(use->user->op, RESHAPES) &&
             is_split_into_characters(output(use->user, 0), depth - 1)))
            return true;
    return false;
}

/* encode(decode(x), [0, 1, 2, ...]) => the bytes of each character of x, joined */
struct value *join_character_bytes(struct builder *b, struct node *node)
{
    if (!splits_characters(node))
        return NULL;

    struct decoding decoding = emit_decoding(b, input(decoder_of(input(node, 0)), 0));
    struct value *starts = emit_true_positions(b, emit1(b, OP_LogicalNot, decoding.is_covered));

    return emit_joined_rows(b, output(decoding.split, 1), starts, (struct string){"", 0});
}

/* Malformed text is replaced even where errors is "strict", since TF.js cannot raise an error. */
struct value *decode_by_bytes(struct builder *b, struct node *node)
{
    /* join_character_bytes has to see this node first. */
    if (is_split_into_characters(output(node, 1), MAX_RANK))
        return NULL;

    struct decoding decoding = emit_decoding(b, input(node, 0));
    struct value *is_good = decoding.is_valid, *count = emit1(b, OP_Size, input(node, 0));
    struct value *is_kept = emit1(b, OP_LogicalNot, decoding.is_covered);

    if (attr_bool(node, "replace_control_characters"))
        is_good =
            emit_and(b, is_good, emit_with_scalar(b, OP_Greater, decoding.codes, LAST_CONTROL));
    if (attr_is(node, "errors", "ignore"))
        is_kept = emit_and(b, is_kept, is_good);

    struct value *starts = emit_true_positions(b, is_kept);
    struct value *codes =
        emit_select(b, is_good, decoding.codes, emit_int(b, attr_int(node, "replacement_char")));
    struct value *rows =
        emit_vector(b, VALUES(emit_gather(b, output(decoding.split, 0), emit_int(b, 0), 1), count));
    struct value *splits = emit_search(b, emit_gather(b, rows, starts, 0),
                                       emit_count_to(b, emit_add_int(b, count, 1)));

    return replace_outputs(node, (struct value *[]){splits, emit_picked(b, codes, starts),
                                                    emit_picked(b, decoding.columns, starts)});
}

/* length(x, UTF8_CHAR) => the number of bytes that are not followers */
struct value *count_characters(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *count = emit1(b, OP_Size, x);

    if (!attr_is(node, "unit", "UTF8_CHAR"))
        return NULL;

    struct node *split = emit_byte_split(b, x);
    struct value *bytes = emit_ahead(b, emit_byte_values(b, output(split, 1)), 0);
    struct value *rows =
        emit_vector(b, VALUES(emit_gather(b, output(split, 0), emit_int(b, 0), 1), count));
    struct value *is_follower =
        emit_between(b, bytes, emit_int(b, FIRST_FOLLOWER), emit_int(b, LAST_FOLLOWER));

    /* Bincount leaves out the row `count`. */
    return emit2(b, OP_Reshape, emit_bincount(b, emit_select(b, is_follower, count, rows), count),
                 emit1(b, OP_Shape, x));
}
