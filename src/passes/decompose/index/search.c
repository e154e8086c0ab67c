/* Decomposes the ops that sort, rank or count. */
#include "passes/decompose/decompose.h"

struct value *invert_by_sorting(struct builder *b, struct node *node)
{
    return emit_argsort(b, emit_flatten(b, input(node, 0)));
}

struct value *top_k_as_v2(struct builder *b, struct node *node)
{
    struct value *k = emit_int(b, attr_int(node, "k"));

    return replace_outputs(
        node, emit_like(b, OP_TopKV2, node, VALUES(input(node, 0), k), NO_ATTRS)->def->outputs);
}

/* nth_element(x, n) => top_k(x, n + 1)[n], counting from the top */
struct value *nth_from_top_k(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *n = emit_element(b, input(node, 1), 0);

    if (!attr_bool(node, "reverse"))
        n = emit_sub(b, emit_add_int(b, emit_size(b, x, -1, ALL_AXES), -1), n);
    return emit_gather(b, emit2(b, OP_TopKV2, x, emit_add_int(b, n, 1)), n, -1);
}

/* coordinate = position / stride % size */
struct value *unravel_by_dividing(struct builder *b, struct node *node)
{
    struct value *positions = input(node, 0), *sizes = input(node, 1);
    struct value *coordinates =
        emit_matrix_transpose(b, emit_coordinates(b, emit_flatten(b, positions), sizes), 2);

    return emit_reshape_to(b, coordinates,
                           VALUES(emit1(b, OP_Size, sizes), emit1(b, OP_Shape, positions)));
}

/* in_top_k => fewer than k classes score higher, the target is a class, and all are finite */
struct value *count_higher_scores(struct builder *b, struct node *node)
{
    struct value *scores = input(node, 0), *targets = input(node, 1), *across = emit_ints(b, 1);
    struct value *k = node->op == OP_InTopK ? emit_int(b, attr_int(node, "k")) : input(node, 2);
    struct value *classes = emit2(b, OP_Minimum, emit_at_least(b, targets, 0),
                                  emit_add_int(b, emit_dim(b, scores, 1), -1));
    struct value *own =
        emit(b, OP_GatherV2, VALUES(scores, emit_expand(b, classes, 1), emit_int(b, 1)),
             ATTRS(INT_ATTR("batch_dims", 1)));
    struct value *higher = emit_reduce(
        b, OP_Sum, emit_cast(b, emit2(b, OP_Greater, scores, own), DT_INT32), across, false);
    struct value *is_valid =
        emit_and(b, emit2(b, OP_Equal, classes, targets),
                 emit_reduce(b, OP_All, emit1(b, OP_IsFinite, scores), across, false));

    return emit_and(b, is_valid, emit2(b, OP_Less, higher, k));
}

struct value *count_unique(struct builder *b, struct node *node)
{
    struct value *values = emit_like(b, OP_Unique, node, VALUES(input(node, 0)), NO_ATTRS);
    struct value *indices = output(values->def, 1);

    value_replace(output(node, 1), indices);
    value_replace(output(node, 2), emit_bincount(b, indices, emit1(b, OP_Size, values)));
    return values;
}
