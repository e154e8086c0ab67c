/* Cholesky factors, and solutions of triangular systems. Only one triangle of a matrix is read. */
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* Factors the matrix that starts at `first`. Returns false unless it is positive definite. */
static bool factor(const struct tensor *in, int64_t first, int64_t n, double *lower)
{
    for (int64_t row = 0; row < n; row++) {
        for (int64_t column = 0; column <= row; column++) {
            double rest = tensor_get(in, first + row * n + column);

            for (int64_t k = 0; k < column; k++)
                rest -= lower[row * n + k] * lower[column * n + k];
            if (column == row && !(rest > 0))
                return false;
            lower[row * n + column] = column == row ? sqrt(rest) : rest / lower[column * (n + 1)];
        }
    }
    return true;
}

/* As in TensorFlow, a matrix that has no factor gives a triangle of NaNs, and no error. */
bool cpu_cholesky(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    int64_t n = shape_dim(&out->shape, -1);
    double *lower = xcalloc((size_t)(n * n), sizeof *lower);

    for (int64_t first = 0; first < out->count; first += n * n) {
        bool has_factor = factor(call->in[0], first, n, lower);

        for (int64_t i = 0; i < n * n; i++)
            tensor_set(out, first + i, has_factor || i % n > i / n ? lower[i] : NAN);
    }
    free(lower);
    return true;
}

static struct shape batch_shape(struct shape matrices)
{
    matrices.rank -= 2;
    return matrices;
}

/* Unlike MatrixSolve, this broadcasts the batch axes. */
bool shape_triangular_solve(struct shape_call *call)
{
    const struct shape *matrix = &call->in[0].shape, *sides = &call->in[1].shape;
    int64_t n = shape_dim(matrix, -1);

    if (!require_rank_at_least(call, 0, 2) || !require_rank_at_least(call, 1, 2))
        return false;
    if (matrix->rank == UNKNOWN || sides->rank == UNKNOWN)
        return true;

    struct shape left = batch_shape(*matrix), right = batch_shape(*sides),
                 *out = &call->out[0].shape;

    if (!dim_merge(&n, shape_dim(matrix, -2)) || !dim_merge(&n, shape_dim(sides, -2)) ||
        !shape_broadcast(&left, &right, out))
        return bad_input(call->err, "the shapes %s and %s make no square system",
                         shape_label(matrix).text, shape_label(sides).text);
    shape_append(out, n);
    shape_append(out, shape_dim(sides, -1));
    return true;
}

/* Solves one system by substitution. The three numbers count matrices in their tensors. */
static void substitute(const struct kernel_call *call, int64_t matrix, int64_t sides,
                       int64_t result)
{
    struct tensor *out = call->out[0];
    int64_t n = shape_dim(&out->shape, -2), width = shape_dim(&out->shape, -1);
    bool transposes = attr_bool(call->node, "adjoint"),
         descends = attr_bool(call->node, "lower") != transposes;

    for (int64_t i = 0; i < n * width; i++) {
        int64_t done = i / width, row = descends ? done : n - 1 - done, column = i % width;
        double rest = tensor_get(call->in[1], (sides * n + row) * width + column);

        for (int64_t k = descends ? 0 : row + 1, end = k + done; k < end; k++)
            rest -=
                tensor_get(call->in[0], matrix * n * n + (transposes ? k * n + row : row * n + k)) *
                tensor_get(out, (result * n + k) * width + column);
        tensor_set(out, (result * n + row) * width + column,
                   rest / tensor_get(call->in[0], matrix * n * n + row * (n + 1)));
    }
}

static void solve_stretch(void *context, const struct broadcast_stretch *at)
{
    for (int64_t i = 0; i < at->count; i++)
        substitute(context, stretch_index(at, 0, i), stretch_index(at, 1, i), at->out + i);
}

bool cpu_triangular_solve(struct kernel_call *call)
{
    struct shape batches[] = {batch_shape(call->in[0]->shape), batch_shape(call->in[1]->shape)};
    struct shape all = batch_shape(call->out[0]->shape);

    for_each_stretch(call->runtime->pool, &all, batches, 2, solve_stretch, call);
    return true;
}
