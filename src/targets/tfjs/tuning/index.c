/* Other ways of moving data, of which the cost model picks those that are faster. */
#include "passes/value_facts.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/passes.h"

/* Emits x, which must have elements, with positions picked along an axis. GatherNd copies rows. */
static struct value *emit_picked_rows(struct builder *b, struct value *x, struct value *positions,
                                      int axis)
{
    int count = rank_of(positions), rank = rank_of(x) - 1 + count;
    struct value *rows = emit2(b, OP_GatherNd, emit_move_axis(b, x, axis, 0),
                               emit_as_constant(b, emit_expand(b, positions, count)));
    int64_t order[MAX_RANK];

    for (int i = 0; i < rank; i++)
        order[i] = i < axis ? count + i : i < axis + count ? i - axis : i;
    return emit_transpose(b, rows, order, rank);
}

/*
 * gather(x, ids) => gather_nd(x, gather(0 ... n - 1, ids)). The small gather still throws for an id
 * that is out of range, where wasm's GatherNd would read whatever lies there.
 */
static struct value *gather_whole_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *ids = input(node, 1);
    int axis = known_axis(input(node, 2), rank_of(x));

    if (dtype_of(x) != DT_FLOAT || axis == UNKNOWN || attr_int(node, "batch_dims") != 0 ||
        rank_of(ids) == UNKNOWN || rank_of(ids) >= SHADER_RANK ||
        rank_of(output(node, 0)) > HIGHEST_RANK || (axis > 0 && is_constant(x)))
        return NULL;
    /* A result of known size has taken its elements from somewhere. */
    if (shape_elements(shape_of(output(node, 0))) <= 0 && !is_never_empty(x))
        return NULL;

    struct value *checked = emit_gather(b, emit_count_to(b, emit_dim(b, x, axis)), ids, 0);

    return emit_picked_rows(b, x, checked, axis);
}

/* reverse(x, axis) => gather_nd(x, n - 1 ... 0) */
static struct value *reverse_whole_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int axis = known_axis(input(node, 1), rank_of(x));

    if (dtype_of(x) != DT_FLOAT || shape_elements(shape_of(input(node, 1))) != 1 ||
        axis == UNKNOWN || dim_of(x, axis) <= 0 || !is_never_empty(x))
        return NULL;

    struct value *backwards =
        emit3(b, OP_Range, emit_int(b, dim_of(x, axis) - 1), emit_int(b, -1), emit_int(b, -1));

    return emit_picked_rows(b, x, backwards, axis);
}

static const struct rule rules[] = {
    COSTED_RULE(GatherV2, gather_whole_rows),
    COSTED_RULE(ReverseV2, reverse_whole_rows),
    COSTED_RULE(DepthToSpace, transpose_depth_blocks),
};

const struct rule_set tune_index_rules = RULE_SET(rules);
