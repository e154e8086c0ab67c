/*
 * ONNX's DFT and STFT, as products with a matrix of sines and cosines. A last axis of 1 holds real
 * numbers, and one of 2 complex ones.
 */
#include <math.h>

#include "readers/onnx/reader.h"

struct dft_plan {
    int64_t length;
    bool is_inverse, is_one_sided;
};

/* An inverse from one side counts each bin twice, unless it is its own mirror image. */
static double bin_weight(struct dft_plan plan, int64_t bin)
{
    if (!plan.is_inverse)
        return 1;
    if (plan.is_one_sided && 2 * bin > plan.length)
        return 0;
    return (plan.is_one_sided && bin > 0 && 2 * bin < plan.length ? 2 : 1) / (double)plan.length;
}

/* Transforms x, which is [..., values, parts]. Values beyond the length are dropped, and missing
 * ones are 0. */
static struct value *emit_fourier(struct builder *b, struct imported_op *c, struct value *x,
                                  struct dft_plan plan)
{
    int64_t values = fixed_size(c, x, -2), parts = fixed_size(c, x, -1),
            out_parts = plan.is_inverse && plan.is_one_sided ? 1 : 2;
    int64_t bins = plan.is_one_sided && !plan.is_inverse ? plan.length / 2 + 1 : plan.length;

    if (parts > 2 || plan.length < 1 || plan.length > INT32_MAX)
        return refuse_op(c, "it needs a length, and a last axis of 1 or 2");

    struct tensor *matrix = checked_tensor(c, DT_FLOAT, &SHAPE(values * parts, bins * out_parts));

    for (int64_t i = 0; matrix && i < matrix->count; i++) {
        int64_t row = i / (bins * out_parts), column = i % (bins * out_parts), from = row / parts,
                to = column / out_parts;
        double turns =
            (double)(from * to % plan.length) / (double)plan.length * (plan.is_inverse ? 1 : -1);

        /* An imaginary part is a quarter turn ahead going in, and behind coming out. */
        turns += (double)(row % parts - column % out_parts) / 4;
        matrix->f32[i] =
            from < plan.length ? (float)(bin_weight(plan, from) * cos(2 * M_PI * turns)) : 0;
    }
    if (!matrix)
        return NULL;

    int rank = rank_of(x);
    struct value *y = emit_times_matrix(b, emit_merge_axes(b, x, rank - 2, rank),
                                        emit_cast(b, emit_tensor(b, matrix), dtype_of(x)));

    return emit_reshape_to(b, y,
                           VALUES(emit_sizes(b, x, 0, rank - 2), emit_ints(b, bins, out_parts)));
}

static int64_t constant_count(struct imported_op *c, const struct value *value, const char *what)
{
    return (int64_t)fmax(fmin(constant_number(c, value, what), INT32_MAX), -INT32_MAX);
}

struct value *onnx_dft(struct builder *b, struct imported_op *c)
{
    struct value *given_axis = setting_or_operand(b, c, "axis", 2);
    int axis = valid_axis(c,
                          given_axis         ? constant_count(c, given_axis, "axis")
                          : opset_of(c) < 20 ? 1
                                             : -2,
                          rank_of(c->in[0]));
    struct dft_plan plan = {fixed_size(c, c->in[0], axis), int_setting(c, "inverse", 0),
                            int_setting(c, "onesided", 0)};

    if (operand_at(c, 1))
        plan.length = constant_count(c, c->in[1], "dft_length");
    else if (plan.is_inverse && plan.is_one_sided)
        plan.length = 2 * (plan.length - 1);
    if (axis >= rank_of(c->in[0]) - 1)
        return refuse_op(c, "its axis is that of the real and imaginary parts");

    struct value *y = emit_fourier(b, c, emit_move_axis(b, c->in[0], axis, -2), plan);

    return y ? emit_move_axis(b, y, -2, axis) : NULL;
}

struct value *onnx_stft(struct builder *b, struct imported_op *c)
{
    struct value *signal = rank_of(c->in[0]) == 2 ? emit_expand(b, c->in[0], 2) : c->in[0],
                 *window = operand_at(c, 2);
    int64_t step = constant_count(c, c->in[1], "frame_step");
    int64_t length = operand_at(c, 3) ? constant_count(c, c->in[3], "frame_length")
                     : window         ? fixed_size(c, window, 0)
                                      : 0;

    if (rank_of(signal) != 3 || step < 1 || length < 1)
        return refuse_op(
            c, "it needs a signal of 3 axes, a frame_step, and a window or a frame_length");

    struct value *starts =
        emit3(b, OP_Range, emit_int(b, 0), emit_add_int(b, emit_dim(b, signal, 1), 1 - length),
              emit_int(b, step));
    struct value *frames = emit_gather(
        b, signal, emit_add(b, emit_expand(b, starts, 1), emit_count_to(b, emit_int(b, length))),
        1);

    if (window)
        frames = emit_mul(b, frames, emit_expand(b, window, 1));
    return emit_fourier(b, c, frames,
                        (struct dft_plan){length, false, int_setting(c, "onesided", 1)});
}
