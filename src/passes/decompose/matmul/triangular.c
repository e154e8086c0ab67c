/* Unrolls Cholesky factorization and triangular solves, a column of the matrix at a time. */
#include <math.h>

#include "passes/decompose/decompose.h"

/* Emits one row (axis -2) or column (axis -1) of matrices, keeping the rank. */
static struct value *emit_line(struct builder *b, struct value *x, int axis, int64_t index)
{
    return emit_slice(b, x, rank_of(x) + axis, index, index + 1, 1);
}

/* Each column of the factor is a column of what is left, whose outer product is then taken off. */
struct value *unroll_cholesky(struct builder *b, struct node *node)
{
    struct value *rest = input(node, 0), *columns[LARGEST_TRIANGLE], *has_factor = NULL;
    int64_t n = dim_of(output(node, 0), -1);
    int rank = rank_of(rest);

    if (n < 1 || n > LARGEST_TRIANGLE)
        return NULL;

    struct value *rows = emit_expand(b, emit_count_to(b, emit_int(b, n)), 1);

    for (int i = 0; i < n; i++) {
        struct value *column = emit_line(b, rest, -1, i), *pivot = emit_line(b, column, -2, i);
        struct value *is_positive = emit_with_scalar(b, OP_Greater, pivot, 0);

        has_factor = has_factor ? emit_and(b, has_factor, is_positive) : is_positive;
        columns[i] = emit_scalar_where(b, emit_with_scalar(b, OP_Less, rows, i), 0,
                                       emit_div(b, column, emit1(b, OP_Sqrt, pivot)));
        rest =
            emit_sub(b, rest, emit_mul(b, columns[i], emit_matrix_transpose(b, columns[i], rank)));
    }

    struct value *is_above = emit2(b, OP_Less, rows, emit_flatten(b, rows));

    return emit_select(b, emit_or(b, has_factor, is_above),
                       emit_concat(b, (struct values){columns, (int)n}, rank - 1),
                       emit_float(b, NAN));
}

/* The unused triangle only spoils rows of the right-hand sides that are done with. */
struct value *unroll_substitution(struct builder *b, struct node *node)
{
    struct value *matrix = input(node, 0), *rest = input(node, 1), *rows[LARGEST_TRIANGLE];
    bool transposes = attr_bool(node, "adjoint"), descends = attr_bool(node, "lower") != transposes;
    int64_t n = dim_of(output(node, 0), -2);

    if (n < 1 || n > LARGEST_TRIANGLE)
        return NULL;
    if (transposes)
        matrix = emit_matrix_transpose(b, matrix, rank_of(matrix));
    for (int64_t done = 0; done < n; done++) {
        int64_t i = descends ? done : n - 1 - done;
        struct value *column = emit_line(b, matrix, -1, i);

        rows[i] = emit_div(b, emit_line(b, rest, -2, i), emit_line(b, column, -2, i));
        rest = emit_sub(b, rest, emit_mul(b, column, rows[i]));
    }
    return emit_concat(b, (struct values){rows, (int)n}, rank_of(output(node, 0)) - 2);
}
