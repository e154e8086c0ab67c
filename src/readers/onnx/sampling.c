/* ONNX's GridSample and AffineGrid. A grid's last axis has x first, and runs from -1 to 1. */
#include "readers/onnx/reader.h"

enum sample_mode { SAMPLE_LINEAR, SAMPLE_NEAREST, SAMPLE_CUBIC };
enum sample_padding { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION };

/* The pixels that are blended along one axis. Each value is [batch, points]. */
struct sample_taps {
    int count;
    struct value *index[4], *weight[4];
};

struct sampler {
    enum sample_mode mode;
    enum sample_padding padding;
    bool aligns_corners;
};

/* Folds places back at the edges, which are the outer pixels' centres if the corners are aligned.
 */
static struct value *emit_reflected(struct builder *b, struct value *place, struct value *size,
                                    bool aligns_corners)
{
    double margin = aligns_corners ? 0 : 0.5;
    struct value *span =
        emit_with_scalar(b, OP_Maximum, emit_shifted(b, size, 2 * margin - 1), 1e-6);
    struct value *phase =
        emit2(b, OP_FloorMod, emit_shifted(b, place, margin), emit_scaled(b, span, 2));

    return emit_shifted(b, emit_sub(b, span, emit1(b, OP_Abs, emit_sub(b, phase, span))), -margin);
}

struct value *emit_cubic_weight(struct builder *b, struct value *distance, double a, bool is_outer)
{
    const double inner[] = {1, 0, -(a + 3), a + 2}, outer[] = {-4 * a, 8 * a, -5 * a, a};

    return emit_polynomial(b, distance, is_outer ? outer : inner, 4);
}

static struct value *emit_tap_weight(struct builder *b, enum sample_mode mode,
                                     struct value *distance, bool is_outer)
{
    if (mode == SAMPLE_CUBIC)
        return emit_cubic_weight(b, distance, -0.75, is_outer);
    return mode == SAMPLE_LINEAR ? emit_from_scalar(b, OP_Sub, 1, distance)
                                 : emit1(b, OP_OnesLike, distance);
}

static struct sample_taps emit_taps(struct builder *b, struct sampler how, struct value *coordinate,
                                    struct value *pixels)
{
    struct sample_taps taps = {.count = how.mode == SAMPLE_CUBIC    ? 4
                                        : how.mode == SAMPLE_LINEAR ? 2
                                                                    : 1};
    struct value *size = emit_cast(b, pixels, dtype_of(coordinate)),
                 *last = emit_shifted(b, size, -1), *share = emit_shifted(b, coordinate, 1);
    struct value *place =
        emit_scaled(b,
                    how.aligns_corners ? emit_mul(b, share, last)
                                       : emit_shifted(b, emit_mul(b, share, size), -1),
                    0.5);

    if (how.padding == OUTSIDE_REFLECTION)
        place = emit_reflected(b, place, size, how.aligns_corners);

    struct value *base = emit1(b, how.mode == SAMPLE_NEAREST ? OP_Rint : OP_Floor, place);

    for (int i = 0; i < taps.count; i++) {
        struct value *tap = emit_shifted(b, base, i - (taps.count == 4));
        struct value *inside =
            how.padding == OUTSIDE_REFLECTION
                ? emit1(b, OP_Rint, emit_reflected(b, tap, size, how.aligns_corners))
                : tap;

        inside = emit_clamp(b, inside, emit_zero(b, dtype_of(tap)), last);
        taps.index[i] = emit_cast(b, inside, DT_INT32);
        taps.weight[i] =
            emit_tap_weight(b, how.mode, emit1(b, OP_Abs, emit_sub(b, place, tap)), i % 3 == 0);
        if (how.padding == OUTSIDE_ZEROS)
            taps.weight[i] = emit_mul(b, taps.weight[i],
                                      emit_cast(b, emit2(b, OP_Equal, inside, tap), dtype_of(tap)));
    }
    return taps;
}

/* Blends along the axes from `axis` on. `row` is the position so far among `pixels`, a row for
 * each. */
static struct value *emit_blend(struct builder *b, struct value *x, struct value *pixels,
                                const struct sample_taps *taps, int axis, struct value *row)
{
    struct value *sum = NULL;

    if (axis >= rank_of(x))
        return emit_gather(b, pixels, row, 0);
    row = emit_mul(b, row, emit_dim(b, x, axis));
    for (int i = 0; i < taps->count; i++) {
        struct value *part = emit_mul(
            b, emit_blend(b, x, pixels, taps + 1, axis + 1, emit_add(b, row, taps->index[i])),
            emit_expand(b, taps->weight[i], 2));

        sum = sum ? emit_add(b, sum, part) : part;
    }
    return sum;
}

struct value *onnx_grid_sample(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *grid = c->in[1];
    int spatial = rank_of(x) - 2;
    struct sampler how = {
        choice_setting(c, "mode", "linear nearest cubic bilinear nearest bicubic") % 3,
        choice_setting(c, "padding_mode", "zeros border reflection"),
        int_setting(c, "align_corners", 0)};
    struct sample_taps taps[3];

    if (spatial < 1 || spatial > 3 || rank_of(grid) != rank_of(x) || dim_of(grid, -1) != spatial)
        return refuse_op(c, "its grid does not fit an operand with 1 to 3 spatial axes");
    if (how.mode == SAMPLE_CUBIC && how.padding == OUTSIDE_BORDER)
        return refuse_op(c, "runtimes disagree on cubic sampling with border padding");

    struct value *points = emit_merge_axes(b, grid, 1, spatial + 1),
                 *pixels = emit_merge_axes(b, emit_move_axis(b, x, 1, -1), 0, spatial + 1);

    for (int i = 0; i < spatial; i++)
        taps[i] = emit_taps(b, how, emit_gather(b, points, emit_int(b, spatial - 1 - i), 2),
                            emit_dim(b, x, 2 + i));

    struct value *y =
        emit_blend(b, x, pixels, taps, 2, emit_expand(b, emit_count_to(b, emit_dim(b, x, 0)), 1));

    return emit_move_axis(
        b, emit_reshape_to(b, y, VALUES(emit_sizes(b, grid, 0, spatial + 1), emit_dim(b, x, 1))),
        -1, 1);
}

struct value *onnx_affine_grid(struct builder *b, struct imported_op *c)
{
    struct value *theta = c->in[0], *sizes = c->in[1];
    int64_t spatial = dim_of(sizes, 0) - 2;
    double margin = int_setting(c, "align_corners", 0) ? 0 : 1;

    if ((spatial != 2 && spatial != 3) || rank_of(sizes) != 1 || dim_of(theta, 2) != spatial + 1)
        return refuse_op(c, "its theta does not fit a size of 2 or 3 spatial axes");

    struct value *grid = emit_gather(b, theta, emit_int(b, spatial), 2);

    for (int i = 0; i < spatial; i++) {
        struct value *size = emit_cast(b, emit_element(b, sizes, 2 + i), DT_INT32);
        struct value *steps = emit_shifted(
            b, emit_scaled(b, emit_cast(b, emit_count_to(b, size), dtype_of(theta)), 2), margin);
        struct value *places =
            emit_shifted(b,
                         emit2(b, OP_DivNoNan, steps,
                               emit_shifted(b, emit_cast(b, size, dtype_of(theta)), margin - 1)),
                         -1);
        struct value *column = emit_gather(b, theta, emit_int(b, spatial - 1 - i), 2);

        for (int axis = 0; axis <= i; axis++)
            column = emit_expand(b, column, 1);
        grid =
            emit_add(b, emit_expand(b, grid, -2), emit_mul(b, column, emit_expand(b, places, 1)));
    }
    return grid;
}
