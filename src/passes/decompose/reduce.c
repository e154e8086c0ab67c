/* Decomposes reductions into sums. */
#include "passes/decompose/decompose.h"

/* mean(x) => sum(x) / count */
struct value *mean_from_sum(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct value *sum = emit_like(b, OP_Sum, node, VALUES(x, input(node, 1)), NO_ATTRS);
    struct value *results = emit_at_least(b, emit1(b, OP_Size, sum), 1);
    struct value *count = emit2(b, OP_FloorDiv, emit1(b, OP_Size, x), results);

    if (dtype_of(x) == DT_INT32)
        return emit2(b, OP_TruncateDiv, sum, emit_at_least(b, count, 1));
    return emit_div(b, sum, emit_cast(b, count, dtype_of(x)));
}

/* norm(x) => sqrt(sum(|x|^2)) */
struct value *lower_euclidean_norm(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct value *sizes = dtype_of(x) == DT_COMPLEX64 ? emit1(b, OP_ComplexAbs, x) : x;
    struct value *sum =
        emit_like(b, OP_Sum, node, VALUES(emit1(b, OP_Square, sizes), input(node, 1)), NO_ATTRS);

    return emit_cast(b, emit1(b, OP_Sqrt, emit_cast(b, sum, DT_FLOAT)), dtype_of(x));
}
