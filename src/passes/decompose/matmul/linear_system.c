/*
 * Unrolls Gauss-Jordan elimination for small matrices, such as homographies. Rows are never
 * swapped: each column's pivot is marked by a 1 in a column vector, and the marks sort the result.
 */
#include "passes/decompose/decompose.h"

struct elimination {
    int rank;
    int64_t n;
    struct value *cells;   /* [..., n, n + sides] */
    struct value *rows;    /* [n, 1]: 0 to n - 1 */
    struct value *is_free; /* [..., n, 1]: 1 for the rows that have held no pivot */
    struct value *marks[LARGEST_SYSTEM], *determinant;
};

static struct value *emit_columns(struct builder *b, const struct elimination *e, int64_t first,
                                  int64_t count)
{
    int64_t begin[MAX_RANK] = {0}, size[MAX_RANK];

    for (int axis = 0; axis < e->rank; axis++)
        size[axis] = -1;
    begin[e->rank - 1] = first;
    size[e->rank - 1] = count;
    return emit3(b, OP_Slice, e->cells, emit_int_vector(b, begin, e->rank),
                 emit_int_vector(b, size, e->rank));
}

static struct value *emit_weighted_rows(struct builder *b, struct value *x, struct value *weights)
{
    return emit_reduce(b, OP_Sum, emit_mul(b, x, weights), emit_ints(b, -2), true);
}

/* Multiplies in the pivot. Choosing a row behind an odd number of free ones flips the sign. */
static void multiply_determinant(struct builder *b, struct elimination *e, struct value *pivot,
                                 struct value *chosen)
{
    struct value *is_before = emit_cast(b, emit2(b, OP_Less, e->rows, chosen), DT_FLOAT);
    struct value *is_odd =
        emit_with_scalar(b, OP_FloorMod, emit_weighted_rows(b, e->is_free, is_before), 2);
    struct value *sign = emit_from_scalar(b, OP_Sub, 1, emit_scaled(b, is_odd, 2));

    e->determinant = emit_mul(b, e->determinant, emit_mul(b, pivot, sign));
}

static void eliminate_column(struct builder *b, struct elimination *e, int index)
{
    struct value *column = emit_columns(b, e, index, 1);
    struct value *merits = emit_add(b, emit_mul(b, emit1(b, OP_Abs, column), e->is_free),
                                    emit_with_scalar(b, OP_Sub, e->is_free, 1));
    struct value *chosen = emit_expand(b,
                                       emit(b, OP_ArgMax, VALUES(merits, emit_int(b, e->rank - 2)),
                                            ATTRS(TYPE_ATTR("output_type", DT_INT32))),
                                       -1);
    struct value *mark = emit_cast(b, emit2(b, OP_Equal, e->rows, chosen), DT_FLOAT),
                 *unmarked = emit_from_scalar(b, OP_Sub, 1, mark);
    struct value *pivot = emit_weighted_rows(b, column, mark);
    struct value *row = emit2(b, OP_DivNoNan, emit_weighted_rows(b, e->cells, mark), pivot);
    struct value *others = emit_mul(b, emit_sub(b, e->cells, emit_mul(b, column, row)), unmarked);

    multiply_determinant(b, e, pivot, chosen);
    e->cells = emit_add(b, others, emit_mul(b, row, mark));
    e->is_free = emit_mul(b, e->is_free, unmarked);
    e->marks[index] = mark;
}

static struct value *emit_right_sides(struct builder *b, const struct node *node,
                                      const struct elimination *e)
{
    if (node->input_count == 2)
        return input(node, 1);

    struct value *identity =
        emit_cast(b, emit2(b, OP_Equal, e->rows, emit_flatten(b, e->rows)), DT_FLOAT);

    return emit2(b, OP_BroadcastTo, identity, emit1(b, OP_Shape, input(node, 0)));
}

struct value *lower_linear_system(struct builder *b, struct node *node)
{
    struct elimination e = {
        .rank = rank_of(input(node, 0)), .n = dim_of(input(node, 0), -1), .cells = input(node, 0)};
    bool solves = node->op != OP_MatrixDeterminant;

    if (e.n < 1 || e.n > LARGEST_SYSTEM)
        return NULL;
    e.rows = emit_expand(b, emit_count_to(b, emit_int(b, e.n)), -1);
    e.is_free = e.determinant = emit_float(b, 1);
    if (solves && attr_bool(node, "adjoint"))
        e.cells = emit_matrix_transpose(b, e.cells, e.rank);
    if (solves)
        e.cells = emit_concat(b, VALUES(e.cells, emit_right_sides(b, node, &e)), e.rank - 1);
    for (int i = 0; i < e.n; i++)
        eliminate_column(b, &e, i);
    if (!solves)
        return emit(b, OP_Squeeze, VALUES(e.determinant),
                    ATTRS(INTS_ATTR("squeeze_dims", e.rank - 2, e.rank - 1)));

    struct value *order = emit_concat(b, (struct values){e.marks, (int)e.n}, e.rank - 1);

    return emit(b, OP_BatchMatMulV2, VALUES(order, emit_columns(b, &e, e.n, -1)),
                ATTRS(BOOL_ATTR("adj_x", true)));
}
