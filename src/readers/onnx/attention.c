/* ONNX's Attention and RotaryEmbedding. Within, a tensor is [batch, heads, positions, features]. */
#include <math.h>

#include "readers/onnx/reader.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, VALID_LENGTHS };
enum { SHOW_PRODUCT, SHOW_CAPPED, SHOW_MASKED, SHOW_SOFTMAX, SHOWN_STAGES };

static struct value *emit_heads(struct builder *b, struct imported_op *c, struct value *x,
                                const char *setting)
{
    if (rank_of(x) == 4)
        return x;
    if (rank_of(x) != 3)
        return refuse_op(c, "its operands need 3 or 4 axes");

    int heads = count_setting(c, setting, 0, 1);

    return emit_move_axis(
        b,
        emit_reshape_to(
            b, x, VALUES(emit_sizes(b, x, 0, 2), emit_ints(b, heads, fixed_size(c, x, 2) / heads))),
        2, 1);
}

static struct value *emit_heads_as(struct builder *b, struct value *y, const struct value *like)
{
    return rank_of(like) == 4 ? y : emit_merge_axes(b, emit_move_axis(b, y, 1, 2), 2, 4);
}

/* A mask that is too short hides the remaining keys. */
static struct value *emit_full_mask(struct builder *b, struct value *mask, struct value *scores)
{
    enum dtype dtype = dtype_of(scores);
    struct value *hidden = emit_scalar(b, dtype, -INFINITY);
    struct value *missing = emit_sub(b, emit_dim(b, scores, 3), emit_dim(b, mask, -1));

    mask = dtype_of(mask) == DT_BOOL ? emit_select(b, mask, emit_zero(b, dtype), hidden)
                                     : emit_cast(b, mask, dtype);
    if (is_uniformly(missing, 0) || rank_of(mask) < 1)
        return mask;

    struct value *pairs = emit_vector(
        b, VALUES(emit_zeros(b, DT_INT32, VALUES(emit_int(b, 2 * rank_of(mask) - 1))), missing));

    return emit3(b, OP_PadV2, mask, emit_reshape(b, pairs, &SHAPE(UNKNOWN, 2)), hidden);
}

static struct value *emit_masked_scores(struct builder *b, struct imported_op *c,
                                        struct value *scores)
{
    struct value *keys = emit_count_to(b, emit_dim(b, scores, 3)),
                 *zero = emit_zero(b, dtype_of(scores));

    if (operand_at(c, MASK))
        scores = emit_add(b, scores, emit_full_mask(b, c->in[MASK], scores));
    if (int_setting(c, "is_causal", 0)) {
        struct value *past =
            operand_at(c, PAST_KEY) ? emit_dim(b, c->in[PAST_KEY], 2) : emit_int(b, 0);
        struct value *queries =
            emit_expand(b, emit_add(b, emit_count_to(b, emit_dim(b, scores, 2)), past), 1);

        scores = emit_add(
            b, scores, emit_scalar_where(b, emit2(b, OP_Greater, keys, queries), -INFINITY, zero));
    }
    if (operand_at(c, VALID_LENGTHS)) {
        struct value *lengths =
            emit_with_unit_axes(b, emit_cast(b, c->in[VALID_LENGTHS], DT_INT32), 3);

        scores = emit_add(
            b, scores,
            emit_scalar_where(b, emit2(b, OP_GreaterEqual, keys, lengths), -INFINITY, zero));
    }
    return scores;
}

/* Emits the keys or the values with their past, which is also an output, and a copy for each
 * query's head. */
static struct value *emit_cached(struct builder *b, struct imported_op *c, int which, int64_t heads)
{
    struct value *x = emit_heads(b, c, c->in[which], "kv_num_heads"),
                 *past = operand_at(c, which - KEY + PAST_KEY);

    if (!x)
        return NULL;
    x = past ? emit_concat(b, VALUES(past, x), 2) : x;
    if (which < c->out_count)
        c->out[which] = x;
    return emit_repeat(b, x, 1, MAX(heads / fixed_size(c, x, 1), 1));
}

/* softmax_precision is left out, since TF.js has only float32. */
struct value *onnx_attention(struct builder *b, struct imported_op *c)
{
    struct value *query = emit_heads(b, c, c->in[QUERY], "q_num_heads"), *stages[SHOWN_STAGES];
    int64_t heads = query ? fixed_size(c, query, 1) : 1;
    struct value *key = emit_cached(b, c, KEY, heads), *value = emit_cached(b, c, VALUE, heads);
    int shown = valid_axis(c, count_setting(c, "qk_matmul_output_mode", 0, 0), SHOWN_STAGES);
    double cap = float_setting(c, "softcap", 0);

    if (c->refusal || !query || !key || !value)
        return NULL;
    query = emit_scaled(b, query,
                        find_setting(c, "scale") ? float_setting(c, "scale", 1)
                                                 : 1 / sqrt((double)fixed_size(c, query, 3)));
    stages[SHOW_PRODUCT] =
        emit(b, OP_BatchMatMulV2, VALUES(query, key), ATTRS(BOOL_ATTR("adj_y", true)));
    stages[SHOW_CAPPED] =
        cap > 0
            ? emit_scaled(b, emit1(b, OP_Tanh, emit_scaled(b, stages[SHOW_PRODUCT], 1 / cap)), cap)
            : stages[SHOW_PRODUCT];
    stages[SHOW_MASKED] = emit_masked_scores(b, c, stages[SHOW_CAPPED]);
    stages[SHOW_SOFTMAX] = emit1(b, OP_Softmax, stages[SHOW_MASKED]);
    if (c->out_count > 3)
        c->out[3] = stages[shown];
    return emit_heads_as(b, emit2(b, OP_BatchMatMulV2, stages[SHOW_SOFTMAX], value), c->in[QUERY]);
}

struct value *onnx_rotary_embedding(struct builder *b, struct imported_op *c)
{
    struct value *x = emit_heads(b, c, c->in[0], "num_heads"), *turns[2];
    int64_t features = x ? fixed_size(c, x, 3) : 1,
            given = count_setting(c, "rotary_embedding_dim", 0, 0),
            turned = given ? given : features;
    bool is_interleaved = int_setting(c, "interleaved", 0);

    if (!x || turned % 2 != 0 || turned > features)
        return refuse_op(c, "it must turn an even number of its features");
    for (int i = 0; i < 2; i++)
        turns[i] = emit_expand(
            b, operand_at(c, 3) ? emit_gather(b, c->in[1 + i], c->in[3], 0) : c->in[1 + i], 1);

    struct value *first =
        emit_slice(b, x, 3, 0, is_interleaved ? turned : turned / 2, 1 + is_interleaved);
    struct value *second =
        emit_slice(b, x, 3, is_interleaved ? 1 : turned / 2, turned, 1 + is_interleaved);
    struct value *real = emit_sub(b, emit_mul(b, turns[0], first), emit_mul(b, turns[1], second));
    struct value *imaginary =
        emit_add(b, emit_mul(b, turns[1], first), emit_mul(b, turns[0], second));
    struct value *y =
        is_interleaved
            ? emit_merge_axes(
                  b, emit(b, OP_Pack, VALUES(real, imaginary), ATTRS(INT_ATTR("axis", 4))), 3, 5)
            : emit_concat(b, VALUES(real, imaginary), 3);

    return emit_heads_as(
        b, turned == features ? y : emit_concat(b, VALUES(y, emit_slice(b, x, 3, turned, 0, 1)), 3),
        c->in[0]);
}
