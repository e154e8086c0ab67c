/*
 * Some TF.js kernels fail only on a tensor that turns out to be empty, as when a detector finds
 * nothing. Such a node is right on ordinary inputs, so no predicate rejects it. These rules rewrite
 * the nodes whose unknown sizes allow it to happen.
 */
#include <math.h>

#include "ops/layout/geometry.h"
#include "passes/value_facts.h"
#include "targets/tfjs/lowering.h"

/* From an empty tensor, wasm returns a shape of four axes whatever the right one is. */
static struct value *restate_gathered_shape(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *indices = input(node, 1), *result = output(node, 0);
    int axis = known_axis(input(node, 2), rank_of(x));

    if (shape_is_known(shape_of(x)) || axis == UNKNOWN || attr_int(node, "batch_dims") != 0 ||
        (has_one_use(result) && result->uses->user->op == OP_Reshape))
        return NULL;
    return emit_reshape_to(b, emit_gather(b, x, indices, axis),
                           VALUES(emit_sizes(b, x, 0, axis), emit1(b, OP_Shape, indices),
                                  emit_sizes(b, x, axis + 1, ALL_AXES)));
}

/* GatherNd throws on an empty tensor, which only an empty list of indices can suit. */
static struct value *avoid_gather_nd(struct builder *b, struct node *node)
{
    if (shape_is_known(shape_of(input(node, 0))) || shape_is_known(shape_of(input(node, 1))))
        return NULL;
    return gather_nd_by_rows(b, node);
}

static bool has_filler_row(const struct value *x)
{
    const struct node *concat = made_by(x, OP_ConcatV2);

    return concat && dim_of(input(concat, 0), 0) == 1;
}

/* On a GPU, ScatterNd fails if there are no updates. Adding a zero changes nothing. */
static struct value *add_an_update(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0);

    if (shape_is_known(shape_of(indices)) || dim_of(indices, -1) < 1 || rank_of(indices) < 2 ||
        !dtype_is_plain(dtype_of(input(node, 1))) || has_filler_row(indices))
        return NULL;

    struct value *rows = emit_reshape(b, indices, &SHAPE(UNKNOWN, dim_of(indices, -1)));
    struct value *updates =
        emit_reshape_to(b, input(node, 1),
                        VALUES(emit_dim(b, rows, 0),
                               emit_sizes(b, input(node, 1), rank_of(indices) - 1, ALL_AXES)));

    return emit3(b, OP_ScatterNd, emit_prepend_row(b, rows, emit_int(b, 0)),
                 emit_prepend_row(b, updates, emit_scalar(b, dtype_of(updates), 0)),
                 input(node, 2));
}

/* webgpu cannot bind an empty buffer, and drops the work around it too. A spare id counts nowhere.
 */
static struct value *count_a_spare_id(struct builder *b, struct node *node)
{
    struct value *ids = input(node, 0), *weights = input(node, 2);

    if (rank_of(ids) != 1 || dim_of(ids, 0) > 0 || has_filler_row(ids) ||
        !(is_empty(weights) || (rank_of(weights) == 1 && is_filtered(weights))))
        return NULL;
    if (!is_empty(weights))
        weights = emit_prepend_row(b, weights, emit_zero(b, dtype_of(weights)));
    ids = emit_prepend_row(b, ids, emit_element(b, input(node, 1), 0));
    return emit3(b, OP_Bincount, ids, input(node, 1), weights);
}

/* On wasm, TopK divides by the length of a row. An extra last element loses every tie. */
static struct value *lengthen_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int rank = rank_of(x);
    int64_t margins[2 * MAX_RANK] = {0};

    if (rank < 1 || dim_of(x, -1) > 0 || element_of(input(node, 1), 0) > 0 ||
        made_by(x, OP_PadV2) || is_constant(x) || rank > SHADER_RANK)
        return NULL;
    margins[2 * rank - 1] = 1;

    struct value *paddings = emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(rank, 2), margins));
    struct value *lowest =
        emit_scalar(b, dtype_of(x), dtype_of(x) == DT_FLOAT ? -INFINITY : (double)INT32_MIN);

    return replace_outputs(
        node, emit_with_input(b, node, 0, emit3(b, OP_PadV2, x, paddings, lowest))->def->outputs);
}

/* On wasm, Transpose divides by the size of a first axis that stays first. It gets a spare row. */
static struct value *transpose_spare_row(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (rank_of(x) < 3 || dim_of(x, 0) != UNKNOWN || element_of(input(node, 1), 0) != 0 ||
        has_filler_row(x) || !is_filtered(x))
        return NULL;

    struct value *longer =
        emit_with_input(b, node, 0, emit_prepend_row(b, x, emit_zero(b, dtype_of(x))));

    return emit_slice_rows(b, longer, emit_int(b, 1), emit_int(b, -1));
}

/* Reshape throws on a size of -1 beside one of 0. */
static struct value *avoid_open_size(struct builder *b, struct node *node)
{
    return is_filtered(input(node, 0)) ? work_out_open_size(b, node) : NULL;
}

/* BroadcastTo leaves an axis of size 1 as it is when it should have size 0, unless it tiles. */
static struct value *tile_to_open_size(struct builder *b, struct node *node)
{
    const struct value *x = input(node, 0), *result = output(node, 0);
    bool may_shrink = false;

    for (int axis = -rank_of(result); axis < 0; axis++) {
        bool is_single = axis < -rank_of(x) || dim_of(x, axis) == 1;

        if (is_single && dim_of(result, axis) > 1)
            return NULL;
        may_shrink = may_shrink || (is_single && dim_of(result, axis) == UNKNOWN);
    }
    return may_shrink ? broadcast_by_tiling(b, node) : NULL;
}

/* LookupTableFind throws if there are no keys, as when a text has no words. It gets a spare one. */
static struct value *look_up_spare_key(struct builder *b, struct node *node)
{
    struct value *keys = input(node, 1);

    if (rank_of(keys) != 1 || has_filler_row(keys) || !is_filtered(keys))
        return NULL;

    struct value *longer =
        emit_concat(b, VALUES(emit_flatten(b, emit_zero(b, dtype_of(keys))), keys), 0);

    return emit_slice_rows(b, emit_with_input(b, node, 1, longer), emit_int(b, 1), emit_int(b, -1));
}

static bool may_end_before_beginning(const struct node *node, const struct slice_axis *axis)
{
    if (axis->size != UNKNOWN || axis->entry == UNKNOWN || axis->stride != 1 ||
        ((uint64_t)(attr_int(node, "begin_mask") | attr_int(node, "end_mask")) >> axis->entry & 1))
        return false;

    int64_t begin = element_of(input(node, 1), axis->entry);
    int64_t end = element_of(input(node, 2), axis->entry);

    /* x[1:-1] of one element is taken for x[1:], which is empty too. */
    if (begin == 0 || (begin == 1 && end == -1))
        return false;
    return begin == UNKNOWN_INT || end == UNKNOWN_INT || (begin < 0) != (end < 0) || begin > end;
}

/* StridedSlice takes a length of -1 for "up to the end", and throws on other negative ones. */
static struct value *clamp_slice_length(struct builder *b, struct node *node)
{
    struct slice slice;

    if (!slice_of_node(node, &slice))
        return NULL;
    for (int i = 0; i < slice.rank; i++)
        if (may_end_before_beginning(node, &slice.axes[i]))
            return expand_strided_slice(b, node);
    return NULL;
}

static const struct rule rules[] = {
    RULE(GatherV2, restate_gathered_shape),
    RULE(GatherNd, avoid_gather_nd),
    RULE(ScatterNd, add_an_update),
    RULE(Bincount, count_a_spare_id),
    RULE(BroadcastTo, tile_to_open_size),
    RULE(Transpose, transpose_spare_row),
    RULE(Reshape, avoid_open_size),
    RULE(TopKV2, lengthen_rows),
    RULE(LookupTableFindV2, look_up_spare_key),
    RULE(StridedSlice, clamp_slice_length),
};

const struct rule_set empty_guard_rules = RULE_SET(rules);
