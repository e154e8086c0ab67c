/* Inverses, determinants and solutions of small linear systems, by Gauss-Jordan elimination. */
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* A matrix with the right-hand sides beside it. */
struct system {
    int64_t rows, width;
    double *cells;
};

bool shape_linear_system(struct shape_call *call)
{
    struct shape square = call->in[0].shape, *out = &call->out[0].shape;
    int rank = square.rank;

    if (!require_rank_at_least(call, 0, 2))
        return false;
    if (rank == UNKNOWN)
        return true;
    if (!dim_merge(&square.dims[rank - 2], square.dims[rank - 1]))
        return bad_input(call->err, "the matrices of %s are not square", shape_label(&square).text);
    *out = square;
    out->dims[rank - 1] =
        call->in_count == 2 ? shape_dim(&call->in[1].shape, -1) : square.dims[rank - 2];
    if (call->node->op == OP_MatrixDeterminant)
        out->rank -= 2;
    return call->in_count == 1 || require_shape(call, 1, out);
}

static void load_system(const struct kernel_call *call, int64_t index, struct system *s)
{
    int64_t n = s->rows, sides = s->width - n;
    bool transposes = sides > 0 && attr_bool(call->node, "adjoint");

    for (int64_t row = 0; row < n; row++) {
        double *cells = s->cells + row * s->width;

        for (int64_t i = 0; i < n; i++)
            cells[i] =
                tensor_get(call->in[0], index * n * n + (transposes ? i * n + row : row * n + i));
        for (int64_t i = 0; i < sides; i++)
            cells[n + i] = call->in_count == 2
                               ? tensor_get(call->in[1], (index * n + row) * sides + i)
                               : row == i;
    }
}

/* Swaps the largest candidate onto the diagonal. Returns what that does to the determinant. */
static double choose_pivot(struct system *s, int64_t column)
{
    double *own = s->cells + column * s->width, *best = own;

    for (double *row = own; row < s->cells + s->rows * s->width; row += s->width)
        if (fabs(row[column]) > fabs(best[column]))
            best = row;
    for (int64_t i = 0; i < s->width; i++) {
        double kept = own[i];

        own[i] = best[i];
        best[i] = kept;
    }
    return best == own ? 1 : -1;
}

/* Leaves the solutions in place of the right-hand sides. Fails on a singular matrix. */
static bool eliminate(struct system *s, double *determinant)
{
    *determinant = 1;
    for (int64_t column = 0; column < s->rows; column++) {
        double sign = choose_pivot(s, column), *own = s->cells + column * s->width,
               pivot = own[column];

        *determinant *= sign * pivot;
        if (pivot == 0)
            return false;
        for (int64_t i = column; i < s->width; i++)
            own[i] /= pivot;
        for (double *row = s->cells; row < s->cells + s->rows * s->width; row += s->width)
            for (int64_t i = s->width - 1; row != own && i >= column; i--)
                row[i] -= row[column] * own[i];
    }
    return true;
}

bool cpu_linear_system(struct kernel_call *call)
{
    const struct shape *shape = &call->in[0]->shape;
    struct tensor *out = call->out[0];
    int64_t n = shape_dim(shape, -1),
            sides = call->node->op == OP_MatrixDeterminant ? 0 : shape_dim(&out->shape, -1);
    struct system s = {n, n + sides, xcalloc((size_t)(n * (n + sides)), sizeof(double))};
    bool ok = true;

    for (int64_t index = 0; ok && index < shape_product(shape, 0, shape->rank - 2); index++) {
        double determinant;

        load_system(call, index, &s);
        ok = eliminate(&s, &determinant) || sides == 0;
        if (sides == 0)
            tensor_set(out, index, determinant);
        for (int64_t i = 0; i < n * sides; i++)
            tensor_set(out, index * n * sides + i, s.cells[i / sides * s.width + n + i % sides]);
    }
    free(s.cells);
    return ok || bad_input(call->err, "a matrix is not invertible");
}
