/*
 * Decomposes Fourier transforms into MatMuls. A length n = n1 * n2 takes two stages, after Cooley
 * and Tukey: with j = n2 j1 + j2 and k = k1 + n1 k2, the first sums over j1 and the second over j2.
 * That needs about n^1.5 weights and multiplications where one matrix would need n^2.
 */
#include <math.h>

#include "ops/signal/fourier.h"
#include "passes/decompose/decompose.h"

/* Lengths that would need more weights than this, such as large primes, keep a complex FFT op. */
enum { MOST_WEIGHTS = 1 << 23 };

struct fft_plan {
    int64_t n, n1, n2;
    int64_t wanted;          /* the results from 0 up to here */
    int in_parts, out_parts; /* 1 for real numbers, 2 for complex ones */
    bool inverse;
};

static int64_t wanted_k2(const struct fft_plan *plan)
{
    return (plan->wanted + plan->n1 - 1) / plan->n1;
}

static bool factorize(struct fft_plan *plan)
{
    if (plan->n < 1 || plan->n > MOST_WEIGHTS)
        return false;
    for (plan->n2 = MAX((int64_t)sqrt((double)plan->n / 2), 1); plan->n % plan->n2 != 0;)
        plan->n2--;
    plan->n1 = plan->n / plan->n2;
    return 4 * (plan->n1 * plan->n1 + plan->n * plan->n2) <= MOST_WEIGHTS;
}

/* Returns what part `from` of a number adds to part `to` in a rotation by steps / n of a turn. */
static double rotation(const struct fft_plan *plan, int64_t steps, int64_t from, int64_t to)
{
    double angle =
        FULL_TURN * (double)(steps % plan->n) / (double)plan->n * (plan->inverse ? 1 : -1);
    double weight = from == to ? cos(angle) : from < to ? sin(angle) : -sin(angle);

    return fabs(weight) < 1e-12 ? 0 : weight;
}

/* Returns the first stage's matrix: [part, j1] by [k1, part]. */
static struct tensor *first_weights(const struct fft_plan *plan)
{
    struct tensor *weights = tensor_new(DT_FLOAT, &SHAPE(plan->in_parts * plan->n1, plan->n1 * 2));

    for (int64_t i = 0; i < weights->count; i++) {
        int64_t row = i / (plan->n1 * 2), column = i % (plan->n1 * 2);

        weights->f32[i] = (float)rotation(plan, row % plan->n1 * (column / 2) * plan->n2,
                                          row / plan->n1, column % 2);
    }
    return weights;
}

/* Returns the second stage's matrices: for each k1, [j2, part] by [part, k2]. */
static struct tensor *second_weights(const struct fft_plan *plan)
{
    int64_t rows = plan->n2 * 2, kept = wanted_k2(plan), columns = plan->out_parts * kept;
    struct tensor *weights = tensor_new(DT_FLOAT, &SHAPE(plan->n1, rows, columns));
    double scale = plan->inverse ? 1 / (double)plan->n : 1;

    for (int64_t i = 0; i < weights->count; i++) {
        int64_t k1 = i / (rows * columns), row = i / columns % rows, column = i % columns;
        int64_t k = k1 + plan->n1 * (column % kept);

        weights->f32[i] = (float)(scale * rotation(plan, row / 2 * k, row % 2, column / kept));
    }
    return weights;
}

static struct value *emit_rearranged(struct builder *b, struct value *x, struct shape from,
                                     const int64_t *order, struct shape to)
{
    return emit_reshape(b, emit_transpose(b, emit_reshape(b, x, &from), order, from.rank), &to);
}

/* Transforms rows of length n. The result's rows have at least the wanted length. */
static struct pair emit_stages(struct builder *b, const struct fft_plan *plan, struct pair z)
{
    int64_t n1 = plan->n1, n2 = plan->n2, kept = wanted_k2(plan);
    struct value *x = z.im ? emit_concat(b, VALUES(z.re, z.im), 1) : z.re;

    x = emit_rearranged(b, x, SHAPE(UNKNOWN, plan->in_parts * n1, n2), (int64_t[]){0, 2, 1},
                        SHAPE(UNKNOWN, plan->in_parts * n1));
    x = emit2(b, OP_MatMul, x, emit_tensor(b, first_weights(plan)));
    x = emit_rearranged(b, x, SHAPE(UNKNOWN, n1, 2), (int64_t[]){1, 0, 2},
                        SHAPE(n1, UNKNOWN, n2 * 2));
    x = emit2(b, OP_BatchMatMulV2, x, emit_tensor(b, second_weights(plan)));
    x = emit_rearranged(b, x, SHAPE(n1, UNKNOWN, plan->out_parts * kept), (int64_t[]){1, 2, 0},
                        SHAPE(UNKNOWN, plan->out_parts * kept * n1));
    if (plan->out_parts == 1)
        return (struct pair){x, NULL};

    struct value *size = emit_ints(b, -1, plan->wanted);

    return (struct pair){emit3(b, OP_Slice, x, emit_ints(b, 0, 0), size),
                         emit3(b, OP_Slice, x, emit_ints(b, 0, kept * n1), size)};
}

/* Cuts each row to `length`, an int32 scalar, or fills it up with zeros. */
static struct value *emit_fitted(struct builder *b, struct value *rows, struct value *length)
{
    struct value *zero = emit_int(b, 0), *excess = emit_sub(b, emit_dim(b, rows, 1), length);
    int64_t known = 0;
    bool is_known = known_int(excess, &known);

    if (!is_known || known < 0) {
        struct value *missing = emit2(b, OP_Maximum, emit_sub(b, zero, excess), zero);
        struct value *margins = emit(b, OP_Pack, VALUES(zero, zero, zero, missing), NO_ATTRS);

        rows = emit2(b, OP_Pad, rows, emit_reshape(b, margins, &SHAPE(2, 2)));
    }
    if (!is_known || known > 0)
        rows = emit3(b, OP_Slice, rows, emit_ints(b, 0, 0),
                     emit2(b, OP_Pack, emit_int(b, -1), length));
    return rows;
}

static struct value *emit_rows(struct builder *b, struct value *x, struct value *length)
{
    return emit_fitted(
        b, emit2(b, OP_Reshape, x, emit2(b, OP_Pack, emit_int(b, -1), emit_dim(b, x, -1))), length);
}

/* Gives the rows the leading axes of `model` back. */
static struct value *emit_unflattened(struct builder *b, struct value *rows, struct value *model)
{
    struct value *leading = emit(
        b, OP_StridedSlice,
        VALUES(emit_target_shape(b, model), emit_ints(b, 0), emit_ints(b, -1), emit_ints(b, 1)),
        NO_ATTRS);

    return emit2(b, OP_Reshape, rows,
                 emit_concat(b, VALUES(leading, emit_flatten(b, emit_dim(b, rows, 1))), 0));
}

/* Emits each bin's weight in an IRFFT: 2, as the spectrum is mirrored, but 1 for DC and Nyquist. */
static struct value *emit_bin_weights(struct builder *b, struct value *length)
{
    struct value *twice = emit_scaled(b, emit_count_to(b, length), 2);
    struct value *has_mirror =
        emit_and(b, emit_with_scalar(b, OP_Greater, twice, 0), emit2(b, OP_Less, twice, length));

    return emit_add(b, emit_cast(b, emit2(b, OP_LessEqual, twice, length), DT_FLOAT),
                    emit_cast(b, has_mirror, DT_FLOAT));
}

static struct pair emit_input_rows(struct builder *b, enum op op, struct pair z,
                                   struct value *length)
{
    z = (struct pair){emit_rows(b, z.re, length), z.im ? emit_rows(b, z.im, length) : NULL};
    if (op != OP_IRFFT)
        return z;

    struct value *weights = emit_bin_weights(b, length);

    return (struct pair){emit_mul(b, z.re, weights), emit_mul(b, z.im, weights)};
}

static struct pair emit_native(struct builder *b, enum op op, struct pair z, struct value *length)
{
    if (op == OP_IRFFT)
        return (struct pair){emit1(b, OP_Real, emit1(b, OP_IFFT, emit_pair(b, z))), NULL};

    struct value *bins = emit_shifted(b, emit_with_scalar(b, OP_FloorDiv, length, 2), 1);

    z = emit_parts(b, emit1(b, OP_FFT, emit_cast(b, z.re, DT_COMPLEX64)));
    return (struct pair){emit_fitted(b, z.re, bins), emit_fitted(b, z.im, bins)};
}

struct value *lower_fourier(struct builder *b, struct node *node)
{
    enum op op = node->op;
    struct pair z =
        op == OP_RFFT ? (struct pair){input(node, 0), NULL} : emit_parts(b, input(node, 0));
    bool has_length = node->input_count == 2;
    struct value *model = z.re, *length = has_length
                                              ? emit_reshape(b, input(node, 1), &SCALAR_SHAPE)
                                              : emit_dim(b, model, -1);
    struct fft_plan plan = {.in_parts = z.im ? 2 : 1,
                            .out_parts = op == OP_IRFFT ? 1 : 2,
                            .inverse = op == OP_IFFT || op == OP_IRFFT};
    bool is_planned = known_int(length, &plan.n) && factorize(&plan);

    if (!is_planned && !has_length)
        return NULL;
    plan.wanted = op == OP_RFFT ? plan.n / 2 + 1 : plan.n;
    z = emit_input_rows(b, op, z, length);
    z = is_planned ? emit_stages(b, &plan, z) : emit_native(b, op, z, length);
    z.re = emit_unflattened(b, z.re, model);
    return z.im ? emit2(b, OP_Complex, z.re, emit_unflattened(b, z.im, model)) : z.re;
}

static struct value *emit_fitted_complex(struct builder *b, struct value *z, struct value *length)
{
    struct pair parts = emit_parts(b, z);

    length = emit_reshape(b, length, &SCALAR_SHAPE);
    return emit2(b, OP_Complex, emit_unflattened(b, emit_rows(b, parts.re, length), parts.re),
                 emit_unflattened(b, emit_rows(b, parts.im, length), parts.im));
}

static struct value *emit_length_of_axis(struct builder *b, const struct node *node, int axis)
{
    return emit3(b, OP_Slice, input(node, 1), emit_ints(b, axis), emit_ints(b, 1));
}

/* Transforms the rows and the columns in turn. The real transform is the one along the rows. */
struct value *lower_fourier_2d(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    enum op op = node->op, complex_op = op == OP_FFT2D || op == OP_RFFT2D ? OP_FFT : OP_IFFT;
    int rank = rank_of(x);

    if (rank == UNKNOWN)
        return NULL;
    if (op == OP_RFFT2D)
        x = emit2(b, OP_RFFT, x, emit_length_of_axis(b, node, 1));
    x = emit_matrix_transpose(b, x, rank);
    if (node->input_count == 2)
        x = emit_fitted_complex(b, x, emit_length_of_axis(b, node, 0));
    x = emit_matrix_transpose(b, emit1(b, complex_op, x), rank);
    if (op == OP_IRFFT2D)
        return emit2(b, OP_IRFFT, x, emit_length_of_axis(b, node, 1));
    return op == OP_RFFT2D ? x : emit1(b, complex_op, x);
}
