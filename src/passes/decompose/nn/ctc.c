/* Decomposes greedy CTC decoding into a mask over the best class of each step. */
#include "passes/decompose/decompose.h"

static struct value *is_not_blank(struct builder *b, const struct node *node, struct value *best)
{
    int64_t blank = attr_int(node, "blank_index");
    struct value *base = blank < 0 ? emit_dim(b, input(node, 0), 2) : emit_int(b, 0);

    return emit2(b, OP_NotEqual, best, emit_add(b, base, emit_int(b, blank)));
}

/* Emits whether each element differs from the one before it in its row. */
static struct value *starts_a_run(struct builder *b, struct value *best)
{
    struct value *margins =
        emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(2, 2), (int64_t[]){0, 0, 1, 0}));
    struct value *padded = emit3(b, OP_PadV2, best, margins, emit_int(b, -1));

    return emit2(b, OP_NotEqual, best,
                 emit3(b, OP_Slice, padded, emit_ints(b, 0, 0), emit1(b, OP_Shape, best)));
}

/* Replaces the values and the shape of the sparse result, and returns its indices. */
static struct value *pack_labels(struct builder *b, struct node *node, struct value *best,
                                 struct value *is_kept)
{
    struct value *places =
        emit(b, OP_Where, VALUES(is_kept), ATTRS(TYPE_ATTR("out_type", DT_INT32)));
    struct value *counts = emit2(b, OP_Cumsum, emit_cast(b, is_kept, DT_INT32), emit_int(b, 1));
    struct value *rows = emit_gather(b, places, emit_int(b, 0), 1);
    struct value *columns = emit_add_int(b, emit2(b, OP_GatherNd, counts, places), -1);

    value_replace(output(node, 1), emit2(b, OP_GatherNd, best, places));
    value_replace(output(node, 2),
                  emit_vector(b, VALUES(emit_dim(b, best, 0), emit_largest(b, counts))));
    return emit(b, OP_Pack, VALUES(rows, columns), ATTRS(INT_ATTR("axis", 1)));
}

struct value *decode_by_masking(struct builder *b, struct node *node)
{
    struct value *scores = emit_transpose(b, input(node, 0), (int64_t[]){1, 0, 2}, 3);
    struct value *best = emit(b, OP_ArgMax, VALUES(scores, emit_int(b, 2)),
                              ATTRS(TYPE_ATTR("output_type", DT_INT32)));
    struct value *is_live = emit2(b, OP_Less, emit_count_to(b, emit_dim(b, scores, 1)),
                                  emit_expand(b, input(node, 1), 1));
    struct value *is_kept = emit_and(b, is_live, is_not_blank(b, node, best));
    struct value *tops = emit_reduce(b, OP_Max, scores, emit_ints(b, 2), false);
    struct value *total =
        emit_reduce(b, OP_Sum, emit_select(b, is_live, tops, emit_zero(b, dtype_of(tops))),
                    emit_ints(b, 1), true);

    if (attr_bool(node, "merge_repeated"))
        is_kept = emit_and(b, is_kept, starts_a_run(b, best));
    value_replace(output(node, 3), emit1(b, OP_Neg, total));
    return pack_labels(b, node, best, is_kept);
}
