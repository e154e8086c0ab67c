/* Decomposes arithmetic between a sparse tensor and a dense one, and sparse reductions. */
#include "passes/decompose/decompose.h"

enum { INDICES, ENTRIES, DENSE_SHAPE, OPERAND };

/* Emits each entry's place in a tensor that has, for each axis, the sparse one's size or 1. */
static struct value *emit_places(struct builder *b, const struct node *node,
                                 const struct sizes *sizes)
{
    struct value *places =
        emit2(b, OP_Fill, emit1(b, OP_Shape, input(node, ENTRIES)), emit_int(b, 0));

    for (int axis = 0; axis < sizes->count; axis++) {
        struct value *size = sizes->at[axis];
        struct value *indices = emit_gather(b, input(node, INDICES), emit_int(b, axis), 1);

        if (!is_uniformly(size, 1))
            places = emit_add(b, emit_mul(b, places, size),
                              emit2(b, OP_Minimum, indices, emit_add_int(b, size, -1)));
    }
    return places;
}

/* sparse op dense => values op gather(dense, indices) */
struct value *gather_dense_operand(struct builder *b, struct node *node)
{
    struct value *dense = input(node, OPERAND);
    int64_t rank = dim_of(input(node, DENSE_SHAPE), 0);
    enum op op = node->op == OP_SparseDenseCwiseMul   ? OP_Mul
                 : node->op == OP_SparseDenseCwiseDiv ? OP_Div
                                                      : OP_AddV2;
    struct sizes sizes = {0};

    if (rank == UNKNOWN || rank_of(dense) == UNKNOWN)
        return NULL;
    for (int axis = rank_of(dense); axis < rank; axis++)
        sizes_add(&sizes, emit_int(b, 1));
    sizes_add_axes(b, &sizes, dense, 0, rank_of(dense));
    return emit2(b, op, input(node, ENTRIES),
                 emit_gather(b, emit_flatten(b, dense), emit_places(b, node, &sizes), 0));
}

struct value *scatter_into_dense(struct builder *b, struct node *node)
{
    return emit3(b, OP_TensorScatterAdd, input(node, OPERAND), input(node, INDICES),
                 input(node, ENTRIES));
}

/* sparse_reduce => a reduction of the entries that share a place in the result */
struct value *reduce_entries_by_place(struct builder *b, struct node *node)
{
    int64_t rank = dim_of(input(node, DENSE_SHAPE), 0);
    struct value *count = emit_int(b, 1), *entries = input(node, ENTRIES);
    struct sizes kept = {0}, result = {0};
    bool is_reduced[MAX_RANK] = {0};
    struct ints axes;

    if (rank == UNKNOWN || !known_ints(input(node, OPERAND), &axes))
        return NULL;
    for (int i = 0; i < axes.count; i++)
        is_reduced[(axes.at[i] + rank) % rank] = true;
    for (int axis = 0; axis < rank; axis++) {
        struct value *size =
            is_reduced[axis] ? emit_int(b, 1) : emit_element(b, input(node, DENSE_SHAPE), axis);

        count = emit_mul(b, count, size);
        sizes_add(&kept, size);
        if (!is_reduced[axis] || attr_bool(node, "keep_dims"))
            sizes_add(&result, size);
    }

    struct value *places = emit_places(b, node, &kept);
    struct value *reduced =
        node->op == OP_SparseReduceSum
            ? emit3(b, OP_UnsortedSegmentSum, entries, places, count)
            : emit_reduce_by_id(b, OP_Max, entries, places, count, emit_zero(b, dtype_of(entries)));

    return result.count > 0 ? emit_reshape_sizes(b, reduced, &result)
                            : emit_reshape(b, reduced, &SCALAR_SHAPE);
}
