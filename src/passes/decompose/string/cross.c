/*
 * Decomposes SparseCross. Its hash needs 64-bit arithmetic, which is done here on words: int32
 * matrices [n, 64] of bits, the lowest first. No number on the way reaches 2^24, so the result is
 * exact even where integers are kept as floats.
 */
#include "ops/string/fingerprint.h"
#include "passes/decompose/decompose.h"
#include "passes/value_facts.h"

enum { WORD_BITS = 64, LIMB_BITS = 16, LIMBS = 4, DIGIT_BITS = 12, DIGITS = 6 };

static struct value *emit_pack(struct builder *b, struct values columns)
{
    return emit(b, OP_Pack, columns, ATTRS(INT_ATTR("axis", 1)));
}

/* Turns a matrix of numbers into their lowest `count` bits, side by side. */
static struct value *emit_bits(struct builder *b, struct value *numbers, int count)
{
    int64_t powers[LIMB_BITS];

    for (int i = 0; i < count; i++)
        powers[i] = 1 << i;

    struct value *shifted =
        emit2(b, OP_FloorDiv, emit_expand(b, numbers, 2), emit_int_vector(b, powers, count));

    return emit_reshape(b, emit_with_scalar(b, OP_FloorMod, shifted, 2),
                        &SHAPE(UNKNOWN, dim_of(numbers, 1) * count));
}

/* Makes words from [n, LIMBS] digits in base 2^16, which may be negative or too large. */
static struct value *word_from_sums(struct builder *b, struct value *sums)
{
    struct value *limbs[LIMBS], *carry = emit_int(b, 0);

    for (int i = 0; i < LIMBS; i++) {
        struct value *sum = emit_add(b, emit_gather(b, sums, emit_int(b, i), 1), carry);

        limbs[i] = emit_with_scalar(b, OP_FloorMod, sum, 1 << LIMB_BITS);
        carry = emit_high_bits(b, sum, LIMB_BITS);
    }
    return emit_bits(b, emit_pack(b, (struct values){limbs, LIMBS}), LIMB_BITS);
}

/* Emits the sum of numbers[i] * factors[i] modulo 2^64, for numbers of `width` bits each. */
static struct value *emit_dot(struct builder *b, struct value *bits, const uint64_t *factors,
                              int count, int width)
{
    struct tensor *weights = tensor_new(DT_INT32, &SHAPE(count * width, LIMBS));

    for (int i = 0; i < count * width; i++)
        for (int limb = 0; limb < LIMBS; limb++)
            weights->i32[i * LIMBS + limb] =
                (uint16_t)(factors[i / width] << i % width >> limb * LIMB_BITS);

    struct value *terms = emit_mul(b, emit_expand(b, bits, 2), emit_tensor(b, weights));

    return word_from_sums(b, emit_reduce(b, OP_Sum, terms, emit_ints(b, 1), false));
}

static struct value *emit_word(struct builder *b, uint64_t number)
{
    int64_t bits[WORD_BITS];

    for (int i = 0; i < WORD_BITS; i++)
        bits[i] = (int64_t)(number >> i & 1);
    return emit_int_vector(b, bits, WORD_BITS);
}

static struct value *emit_xor(struct builder *b, struct value *x, struct value *y)
{
    return emit_with_scalar(b, OP_FloorMod, emit_add(b, x, y), 2);
}

static struct value *emit_product(struct builder *b, struct value *word)
{
    return emit_dot(b, word, (uint64_t[]){COMBINING_FACTOR}, 1, WORD_BITS);
}

/* Emits word ^ word >> FOLDED_BITS. */
static struct value *emit_folded(struct builder *b, struct value *word)
{
    struct value *margins = emit_reshape(b, emit_ints(b, 0, 0, 0, FOLDED_BITS), &SHAPE(2, 2));

    return emit_xor(b, word, emit2(b, OP_Pad, emit_slice(b, word, 1, FOLDED_BITS, 0, 1), margins));
}

static struct value *emit_scrambled(struct builder *b, struct value *word)
{
    return emit_product(b, emit_folded(b, emit_product(b, word)));
}

static int64_t inverse_modulo(int64_t number, int64_t modulus)
{
    int64_t inverse = modulus - 1;

    while (inverse > 0 && inverse * number % modulus != 1)
        inverse--;
    return inverse;
}

/* Recovers whole fingerprints from their remainders by six primes, with Garner's algorithm. */
static struct value *emit_fingerprints(struct builder *b, struct value *strings)
{
    static const int64_t primes[DIGITS] = {4093, 4091, 4079, 4073, 4057, 4051};
    struct value *digits[DIGITS];
    uint64_t places[DIGITS];

    for (int i = 0; i < DIGITS; i++) {
        places[i] = i == 0 ? 1 : places[i - 1] * (uint64_t)primes[i - 1];
        digits[i] =
            emit(b, OP_StringToHashBucketFast, VALUES(strings),
                 ATTRS(INT_ATTR("num_buckets", primes[i]), TYPE_ATTR("out_type", DT_INT32)));
        for (int k = 0; k < i; k++) {
            struct value *scaled = emit_scaled(b, emit_sub(b, digits[i], digits[k]),
                                               (double)inverse_modulo(primes[k], primes[i]));

            digits[i] = emit2(b, OP_FloorMod, scaled, emit_int(b, primes[i]));
        }
    }
    return emit_dot(b, emit_bits(b, emit_pack(b, (struct values){digits, DIGITS}), DIGIT_BITS),
                    places, DIGITS, DIGIT_BITS);
}

static struct value *emit_features(struct builder *b, struct value *values)
{
    if (dtype_of(values) == DT_STRING)
        return emit_fingerprints(b, values);
    return word_from_sums(b, emit_mul(b, emit_expand(b, values, 1), emit_ints(b, 1, 0, 0, 0)));
}

/* Adds up what each bit leaves over, as many at a time as stay exact. */
static struct value *emit_remainder(struct builder *b, struct value *word, int64_t modulus)
{
    int64_t remainders[WORD_BITS], group = WORD_BITS;

    for (int i = 0; i < WORD_BITS; i++)
        remainders[i] = (int64_t)((UINT64_C(1) << i) % (uint64_t)modulus);
    while (group * modulus > EXACT_INTEGERS)
        group /= 2;

    struct value *x = emit_mul(b, word, emit_int_vector(b, remainders, WORD_BITS));

    for (int64_t left = WORD_BITS; left > 1; left /= MIN(group, left)) {
        x = emit_reshape(b, x, &SHAPE(UNKNOWN, MIN(group, left)));
        x = emit2(b, OP_FloorMod, emit_reduce(b, OP_Sum, x, emit_ints(b, 1), false),
                  emit_int(b, modulus));
    }
    return x;
}

/* A column's values as a vector, and how many of them each row has. */
struct cross_operand {
    struct value *values, *counts;
};

/* For each cross, its row and its place in that row. */
struct crosses {
    struct value *rows, *places, *widest;
    struct value *counts; /* for each row; NULL if every column has one value in every row */
};

static struct cross_operand column_of(struct builder *b, const struct node *node, int index,
                                      struct value *rows)
{
    int sparse = (int)attr_int(node, "N");

    if (index < sparse)
        return (struct cross_operand){
            input(node, sparse + index),
            emit_bincount(b, emit_gather(b, input(node, index), emit_int(b, 0), 1), rows)};

    struct value *dense = input(node, 2 * sparse + index);

    return (struct cross_operand){emit_flatten(b, dense),
                                  emit2(b, OP_Fill, emit_flatten(b, rows), emit_dim(b, dense, 1))};
}

static bool has_one_cross_per_row(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (dim_of(input(node, i), 1) != 1)
            return false;
    return true;
}

static struct crosses list_crosses(struct builder *b, const struct node *node,
                                   const struct cross_operand *columns, int count,
                                   struct value *rows)
{
    struct value *counts = columns[0].counts, *one = emit_int(b, 1);

    if (has_one_cross_per_row(node))
        return (struct crosses){emit_count_to(b, rows), emit1(b, OP_ZerosLike, counts),
                                .widest = emit2(b, OP_Minimum, rows, one)};
    for (int i = 1; i < count; i++)
        counts = emit_mul(b, counts, columns[i].counts);

    struct node *ranges = emit_node(b, OP_RaggedRange, VALUES(emit_int(b, 0), counts, one),
                                    ATTRS(TYPE_ATTR("Tsplits", DT_INT32)));
    struct value *places = output(ranges, 1);

    return (struct crosses){emit_rows_of_splits(b, output(ranges, 0), emit1(b, OP_Size, places)),
                            places, emit_largest(b, counts), counts};
}

/* Emits the word that each cross takes from a column. Columns must come last to first. */
static struct value *pick_features(struct builder *b, struct cross_operand column,
                                   struct crosses *crosses)
{
    struct value *words = emit_features(b, column.values);

    if (!crosses->counts)
        return words;

    struct value *starts = emit(b, OP_Cumsum, VALUES(column.counts, emit_int(b, 0)),
                                ATTRS(BOOL_ATTR("exclusive", true)));
    struct value *counts = emit_gather(b, column.counts, crosses->rows, 0);
    struct value *picks = emit_add(b, emit_gather(b, starts, crosses->rows, 0),
                                   emit2(b, OP_FloorMod, crosses->places, counts));

    crosses->places = emit2(b, OP_FloorDiv, crosses->places, counts);
    return emit_gather(b, words, picks, 0);
}

struct value *hash_crosses_by_bits(struct builder *b, struct node *node)
{
    int sparse = (int)attr_int(node, "N"), count = node->input_count - 2 * sparse;
    int64_t buckets = attr_int(node, "num_buckets");

    if (buckets < 1 || buckets > MOST_CROSS_BUCKETS || count > MOST_PIECES)
        return NULL;

    struct value *last = input(node, node->input_count - 1);
    struct value *rows = count > sparse ? emit_dim(b, last, 0) : emit_element(b, last, 0);
    struct cross_operand *columns = xcalloc((size_t)count, sizeof *columns);

    for (int i = 0; i < count; i++)
        columns[i] = column_of(b, node, i, rows);

    struct crosses crosses = list_crosses(b, node, columns, count, rows);
    struct value *indices = emit_pack(b, VALUES(crosses.rows, crosses.places));
    struct value *hash = emit_word(b, (uint64_t)attr_int(node, "hash_key"));

    for (int i = count - 1; i >= 0; i--)
        columns[i].values = pick_features(b, columns[i], &crosses);
    for (int i = 0; i < count; i++) {
        hash = emit_xor(b, emit_xor(b, hash, emit_word(b, COMBINING_FACTOR)),
                        emit_scrambled(b, columns[i].values));
        hash = emit_folded(b, emit_scrambled(b, hash));
    }
    free(columns);
    return replace_outputs(node, (struct value *[]){indices, emit_remainder(b, hash, buckets),
                                                    emit_vector(b, VALUES(rows, crosses.widest))});
}
