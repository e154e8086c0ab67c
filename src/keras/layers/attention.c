/* Attention layers. Scores have the shape [batch, ..., queries, keys]. */
#include <math.h>

#include "keras/bias.h"
#include "keras/layers/builders.h"

/* Queries, values and keys, in the order in which Keras takes them. */
enum { QUERY, VALUE, KEY, OPERAND_COUNT };

struct attention {
    struct value *operands[OPERAND_COUNT];
    struct value *masks[OPERAND_COUNT]; /* each may be NULL */
};

static struct value *and_mask(struct builder *b, struct value *mask, struct value *other)
{
    other = emit_cast(b, other, DT_BOOL);
    return mask ? emit2(b, OP_LogicalAnd, mask, other) : other;
}

static struct value *positions(struct builder *b, struct value *x)
{
    struct value *start = emit_int(b, 0), *limit = emit_dim(b, x, 1);

    return emit3(b, OP_Range, start, limit, emit_int(b, 1));
}

/* Emits the mask that lets a query see the keys up to its own position. */
static struct value *causal_mask(struct builder *b, const struct attention *attention)
{
    struct value *queries = emit_expand(b, positions(b, attention->operands[QUERY]), 1);

    return emit_expand(
        b, emit2(b, OP_GreaterEqual, queries, positions(b, attention->operands[VALUE])), 0);
}

/* Emits the mask that lets a query see the keys less than `width` positions from its own. */
static struct value *window_mask(struct builder *b, const struct attention *attention,
                                 int64_t width)
{
    struct value *queries = emit_expand(b, positions(b, attention->operands[QUERY]), 1);
    struct value *offsets = emit_sub(b, queries, positions(b, attention->operands[VALUE]));

    return emit_expand(b, emit_with_scalar(b, OP_Less, emit1(b, OP_Abs, offsets), (double)width),
                       0);
}

/* Keras 2 and Keras 3 both lower the masked scores, rather than replace them. */
static struct value *penalized_softmax(struct builder *b, struct value *scores, struct value *mask)
{
    return emit1(b, OP_Softmax, mask ? penalize_masked(b, scores, mask) : scores);
}

static struct value *times_transposed(struct builder *b, struct value *x, struct value *y)
{
    return emit(b, OP_BatchMatMulV2, VALUES(x, y), ATTRS(BOOL_ATTR("adj_y", true)));
}

static bool return_with_scores(struct layer_call *call, struct value *y, struct value *scores)
{
    warn_of_dropout(call, "dropout");
    call_return(call, y);
    call->output_mask = NO_MASK;
    return !config_is_true(call_argument(call, "return_attention_scores"))
               ? call_is_sound(call)
               : call_return(call, scores);
}

/* Attention and AdditiveAttention. */

static struct value *plain_scores(struct layer_call *call, struct value *query, struct value *key)
{
    struct builder *b = &call->b;
    struct value *scale = call_weight(call, "scale", &UNKNOWN_SHAPE);
    struct value *outer = call_weight(call, "concat_score_weight", &SCALAR_SHAPE);
    struct value *scores;

    if (call_is(call, LAYER_Attention) && !outer) {
        scores = times_transposed(b, query, key);
        return scale ? emit_mul(b, scores, scale) : scores;
    }
    query = emit_expand(b, query, -2);
    scores = emit_add(b, query, emit_expand(b, key, -3));
    scores = emit1(b, OP_Tanh, scale && outer ? emit_mul(b, scores, scale) : scores);
    scores = scale && !outer ? emit_mul(b, scores, scale) : scores;
    scores = emit_reduce(b, OP_Sum, scores, emit_ints(b, -1), false);
    return outer ? emit_mul(b, scores, outer) : scores;
}

bool keras_attention(struct layer_call *call)
{
    struct builder *b = &call->b;
    const cJSON *given = call_argument(call, "mask");
    bool is_causal = config_is_true(call_argument(call, "use_causal_mask"));
    struct attention attention = {0};
    struct value *mask = NULL;

    if (call->inputs.count < 2 || call->inputs.count > OPERAND_COUNT)
        return call_fail(call, "it needs two or three inputs");
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const struct layer_tensor *tensor = call->inputs.items[MIN(i, call->inputs.count - 1)];

        attention.operands[i] = emit_cast(b, tensor->value, DT_FLOAT);
        attention.masks[i] =
            call_has_mask_argument(call)
                ? call_given_mask(call, cJSON_GetArrayItem(given, i), tensor->mask).value
                : tensor->mask.value;
    }
    if (attention.masks[VALUE] &&
        (call_dialect(call) == KERAS_2 || call_require_rank(call, attention.operands[VALUE], 3, 3)))
        mask = and_mask(b, NULL, emit_expand(b, attention.masks[VALUE], -2));
    if ((setting_bool(call, "causal", false) || is_causal) &&
        call_require_rank(call, attention.operands[QUERY], 3, 3))
        mask = and_mask(b, mask, causal_mask(b, &attention));

    struct value *scores = penalized_softmax(
        b, plain_scores(call, attention.operands[QUERY], attention.operands[KEY]), mask);
    struct value *y = emit2(b, OP_BatchMatMulV2, scores, attention.operands[VALUE]);

    if (attention.masks[QUERY] && call_dialect(call) == KERAS_2 &&
        dtype_of(attention.masks[QUERY]) != DT_BOOL)
        y = emit_mul(b, y, emit_expand(b, emit_cast(b, attention.masks[QUERY], DT_FLOAT), -1));
    else if (attention.masks[QUERY])
        y = emit_masked(b, attention.masks[QUERY], y, emit_float(b, 0));
    call->output_mask = call_passed_mask(call);
    return return_with_scores(call, y, scores);
}

/* MultiHeadAttention and GroupedQueryAttention. */

/* Whether the layer sees a cast copy of the tensor. In Keras 2 a query's copy has no mask. */
static bool is_autocast(const struct layer_call *call, const struct layer_tensor *tensor)
{
    return dtype_is_float(tensor->dtype) && tensor->dtype != call_compute_dtype(call);
}

static bool read_operands(struct layer_call *call, struct attention *attention)
{
    static const char *const names[] = {"query", "value", "key"};
    static const char *const mask_names[] = {"query_mask", "value_mask", "key_mask"};
    /* It ignores query_mask, and deletes the masks from its inputs, so later layers find none. */
    bool takes_masks_away =
        call_dialect(call) == KERAS_3 && call_is(call, LAYER_MultiHeadAttention);
    struct layer_tensor *tensor = call->inputs.count > 0 ? call->inputs.items[0] : NULL;
    struct layer_tensor *tensors[OPERAND_COUNT];

    for (int i = 0; i < OPERAND_COUNT; i++) {
        const cJSON *given = call_argument(call, names[i]);
        const cJSON *mask = call_argument(call, mask_names[i]);

        if (given)
            tensor = call_tensor(call, given);
        if (!tensor || (i == VALUE && !given))
            return call_fail(call, "it is given no %s", names[i]);
        tensors[i] = tensor;
        attention->operands[i] = emit_cast(&call->b, tensor->value, DT_FLOAT);
        if (mask && !(i == QUERY && takes_masks_away))
            attention->masks[i] = call_given_mask(call, mask, tensor->mask).value;
        else if (i == QUERY ? !(call_dialect(call) == KERAS_2 && is_autocast(call, tensor))
                            : given != NULL)
            attention->masks[i] = tensor->mask.value;
        call_require_rank(call, tensor->value, MAX(3, rank_of(attention->operands[QUERY])),
                          MIN(MAX_RANK - 2, rank_of(attention->operands[QUERY])));
    }
    call->output_mask = tensors[QUERY]->mask;
    for (int i = 0; takes_masks_away && i < OPERAND_COUNT; i++)
        if (!is_autocast(call, tensors[i]))
            set_mask(tensors[i], NO_MASK);
    return call_is_sound(call);
}

/* Emits a mask that broadcasts to [batch, 1, queries, keys], or returns NULL if there is none. */
static struct value *head_mask(struct layer_call *call, const struct attention *attention)
{
    struct builder *b = &call->b;
    const cJSON *given = call_argument(call, "attention_mask");
    struct value *mask = NULL;

    for (int i = 0; i < OPERAND_COUNT; i++)
        if (attention->masks[i] && (i != KEY || attention->masks[KEY] != attention->masks[VALUE]))
            mask = and_mask(b, mask, emit_expand(b, attention->masks[i], i == QUERY ? -1 : -2));
    if (config_is_true(call_argument(call, "use_causal_mask")))
        mask = and_mask(b, mask, causal_mask(b, attention));
    if (setting(call, "sliding_window"))
        mask =
            and_mask(b, mask, window_mask(b, attention, setting_size(call, "sliding_window", 0)));
    if (given) {
        struct value *own = call_value(call, given, DT_UNKNOWN);
        /* Alone, it reaches the softmax as it is, which matters for floats. */
        bool stays =
            !mask && (call_dialect(call) == KERAS_2 || call_is(call, LAYER_GroupedQueryAttention));

        mask = stays ? own : and_mask(b, mask, own);
    }
    if (mask && rank_of(attention->operands[QUERY]) != 3)
        call_refuse(call, "with a mask and more than one attention axis");
    for (int rank = mask ? rank_of(mask) : 4; rank >= 2 && rank < 4; rank++)
        mask = emit_expand(b, mask, -3);
    return mask;
}

/* Where it can, Keras 3 uses its fused attention, in which a query that sees no key sees all. */
static struct value *head_softmax(struct layer_call *call, struct value *scores, struct value *mask)
{
    struct builder *b = &call->b;
    bool is_fused = call_dialect(call) == KERAS_3 &&
                    !config_is_true(call_argument(call, "return_attention_scores")) &&
                    setting_number(call, "dropout", 0) == 0;

    if (!mask || !is_fused)
        return masked_softmax(call, scores, axes_between(3, 4), mask);
    return emit1(b, OP_Softmax,
                 emit3(b, OP_SelectV2, emit_cast(b, mask, DT_BOOL), scores, emit_float(b, -1e9)));
}

/* Puts the axes that are not attended over first, with the batch, and keeps the features last. */
static void attention_order(const struct axes *attended, int rank, int64_t *order)
{
    struct axes others = axes_except(*attended, rank - 1);

    memcpy(order, others.at, (size_t)others.count * sizeof *order);
    memcpy(order + others.count, attended->at, (size_t)attended->count * sizeof *order);
    order[rank - 1] = rank - 1;
}

/* Projects [batch..., attended..., features] to [batch, heads, positions, depth]. */
static struct value *project_heads(struct layer_call *call, const char *folder, struct value *x,
                                   int batch_rank)
{
    struct builder *b = &call->b;
    struct arena *arena = &call->network->arena;
    struct value *kernel = call_weight(call, arena_format(arena, "%s/kernel", folder),
                                       &SHAPE(dim_of(x, -1), UNKNOWN, UNKNOWN));
    struct value *bias = call_weight(call, arena_format(arena, "%s/bias", folder),
                                     &SHAPE(dim_of(kernel, 1), dim_of(kernel, 2)));
    struct sizes sizes = {0};

    x = emit_merge_axes(b, emit_merge_axes(b, x, batch_rank, rank_of(x) - 1), 0, batch_rank);
    sizes_add_axes(b, &sizes, x, 0, 2);
    sizes_add_axes(b, &sizes, kernel, 1, 3);
    x = apply_dense(b, emit_merge_axes(b, x, 0, 2), emit_merge_axes(b, kernel, 1, 3),
                    bias ? emit_merge_axes(b, bias, 0, 2) : NULL);
    return emit_move_axis(b, emit_reshape_sizes(b, x, &sizes), 2, 1);
}

/* Projects [batch, heads, positions, depth] back to the query's axes, in their original order. */
static struct value *project_output(struct layer_call *call, struct value *heads,
                                    struct value *query, const int64_t *order)
{
    struct builder *b = &call->b;
    struct value *kernel = call_weight(call, "output_dense/kernel", &UNKNOWN_SHAPE);
    struct value *bias = call_weight(call, "output_dense/bias", &UNKNOWN_SHAPE);
    struct value *rows =
        emit_merge_axes(b, emit_merge_axes(b, emit_move_axis(b, heads, 1, 2), 2, 4), 0, 2);
    int rank = rank_of(query) - 1, added = rank_of(kernel) - 2;
    int64_t back[MAX_RANK];
    struct sizes sizes = {0};

    if (!call_require_rank(call, kernel, 3, MAX_RANK + 2 - rank))
        return rows;
    rows = apply_dense(b, rows, emit_merge_axes(b, emit_merge_axes(b, kernel, 2, 2 + added), 0, 2),
                       bias ? emit_merge_axes(b, bias, 0, added) : NULL);
    sizes_add_axes(b, &sizes, query, 0, rank);
    sizes_add_axes(b, &sizes, kernel, 2, 2 + added);
    for (int i = 0; i < rank + added; i++)
        back[i < rank ? order[i] : i] = i;
    return emit_transpose(b, emit_reshape_sizes(b, rows, &sizes), back, rank + added);
}

/* Reshapes scores to Keras's [batch..., heads, the query's attended axes, the key's]. */
static struct value *spread_scores(struct builder *b, struct value *scores,
                                   const struct attention *attention, int batch_rank)
{
    struct value *query = attention->operands[QUERY];
    struct sizes sizes = {0};

    if (rank_of(query) == 3)
        return scores;
    sizes_add_axes(b, &sizes, query, 0, batch_rank);
    sizes_add_axes(b, &sizes, scores, 1, 2);
    sizes_add_axes(b, &sizes, query, batch_rank, rank_of(query) - 1);
    sizes_add_axes(b, &sizes, attention->operands[KEY], batch_rank, rank_of(query) - 1);
    return emit_reshape_sizes(b, scores, &sizes);
}

static struct axes attended_axes(struct layer_call *call, int rank)
{
    if (!setting(call, "attention_axes"))
        return axes_between(1, rank - 1);

    struct axes axes = setting_axes(call, "attention_axes", rank);

    if (axes.count == 0 || axes.at[0] == 0 || axes.at[axes.count - 1] == rank - 1)
        call_reject_setting(call, "attention_axes");
    json_for_each_item (axis, setting(call, "attention_axes")) {
        /* Keras 2 counts them in the projections, which have an axis more. */
        if (axis->valuedouble < 0 && call_dialect(call) == KERAS_2)
            call_refuse(call, "with negative attention_axes");
        if (axis->next && read_axis(call, axis->next, rank) < read_axis(call, axis, rank) &&
            config_is_true(call_argument(call, "return_attention_scores")))
            call_refuse(call, "that returns its scores for attention_axes out of order");
    }
    return axes;
}

bool keras_multi_head_attention(struct layer_call *call)
{
    static const char *const folders[] = {"query_dense", "value_dense", "key_dense"};
    struct builder *b = &call->b;
    struct attention attention = {0};
    struct value *heads[OPERAND_COUNT];
    int64_t order[MAX_RANK];

    if (!read_operands(call, &attention))
        return false;

    int rank = rank_of(attention.operands[QUERY]);
    struct axes attended = attended_axes(call, rank);
    int batch_rank = rank - 1 - attended.count;
    struct value *mask = head_mask(call, &attention);

    if (!call_is_sound(call))
        return false;
    attention_order(&attended, rank, order);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        int64_t steps = dim_of(attention.operands[i], 1);

        attention.operands[i] = emit_transpose(b, attention.operands[i], order, rank);
        heads[i] = project_heads(call, folders[i], attention.operands[i], batch_rank);
        if (dim_of(heads[i], 3) == 1 && setting_bool(call, "use_bias", true) &&
            bias_axis(call, &SHAPE(UNKNOWN, steps, dim_of(heads[i], 1), 1), 2) != 2)
            call_refuse(call, "with as many steps as heads, which have a size of 1,");
        /* Grouped queries share their keys and values. */
        if (dim_of(heads[i], 1) > 0)
            heads[i] =
                emit_repeat(b, heads[i], 1, MAX(dim_of(heads[QUERY], 1) / dim_of(heads[i], 1), 1));
    }

    struct value *query =
        emit_with_scalar(b, OP_Mul, heads[QUERY], 1 / sqrt((double)dim_of(heads[QUERY], 3)));
    struct value *scores = head_softmax(call, times_transposed(b, query, heads[KEY]), mask);
    bool returns_scores = config_is_true(call_argument(call, "return_attention_scores"));
    struct value *y = emit2(b, OP_BatchMatMulV2, scores, heads[VALUE]);

    if (setting_bool(call, "use_gate", false)) {
        struct value *gate =
            project_heads(call, "gate_dense", attention.operands[QUERY], batch_rank);

        y = emit_mul(b, y, emit1(b, OP_Sigmoid, gate));
    }
    y = project_output(call, y, attention.operands[QUERY], order);
    return return_with_scores(
        call, y, returns_scores ? spread_scores(b, scores, &attention, batch_rank) : NULL);
}
