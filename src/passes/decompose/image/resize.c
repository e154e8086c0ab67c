/*
 * Decomposes a resize into a gather and a weighted sum along each axis. The graph computes the
 * taps itself, so the sizes need not be known; where they are, the taps become constants.
 */
#include <math.h>

#include "ops/image/resize.h"
#include "passes/decompose/decompose.h"

/* One axis of a resize. All values are float32. */
struct resized_axis {
    const struct node *node;
    int index;              /* 0 for the height, 1 for the width */
    struct value *in, *out; /* the sizes */
    struct value *places;   /* [out, 1]: 0, 1, ... */
};

/* What each output pixel reads, as [out, taps]. Indices beyond the edge are clamped later. */
struct taps {
    struct value *indices, *weights;
};

static struct value *float_range(struct builder *b, struct value *count)
{
    return emit_float_count_to(b, emit_cast(b, count, DT_INT32));
}

/* Emits 1 where x < limit, else 0. */
static struct value *below(struct builder *b, struct value *x, struct value *limit)
{
    return emit_cast(b, emit2(b, OP_Less, x, limit), DT_FLOAT);
}

/* Emits 1 where 0 <= x <= last, else 0. */
static struct value *within(struct builder *b, struct value *x, struct value *last)
{
    struct value *clamped = emit_clamp(b, x, emit_float(b, 0), last);

    return emit_cast(b, emit2(b, OP_Equal, clamped, x), DT_FLOAT);
}

static struct value *normalized(struct builder *b, struct value *weights)
{
    return emit2(b, OP_DivNoNan, weights, emit_reduce(b, OP_Sum, weights, emit_ints(b, 1), true));
}

/* Evaluates the cubic `near` for x below 1, and the cubic `far` from there up to 2. */
static struct value *emit_spline(struct builder *b, struct value *x, const double near[4],
                                 const double far[4])
{
    return emit_select(b, emit_with_scalar(b, OP_Less, x, 1), emit_polynomial(b, x, near, 4),
                       emit_mul(b, emit_polynomial(b, x, far, 4), below(b, x, emit_float(b, 2))));
}

static struct value *emit_keys_spline(struct builder *b, struct value *x, double a)
{
    return emit_spline(b, x, (double[]){1, 0, -a - 3, a + 2}, (double[]){-4 * a, 8 * a, -5 * a, a});
}

static struct value *input_pixels_per_output(struct builder *b, const struct resized_axis *axis)
{
    if (!attr_bool(axis->node, "align_corners"))
        return emit_div(b, axis->in, axis->out);

    struct value *corners = below(b, emit_float(b, 1), axis->out);

    return emit_div(b, emit_sub(b, axis->in, corners), emit_sub(b, axis->out, corners));
}

static struct taps bicubic_taps(struct builder *b, const struct resized_axis *axis)
{
    double centre = attr_bool(axis->node, "half_pixel_centers") ? 0.5 : 0;
    struct value *positions = emit_shifted(
        b, emit_mul(b, emit_shifted(b, axis->places, centre), input_pixels_per_output(b, axis)),
        -centre);
    struct value *whole = emit1(b, OP_Floor, positions);
    struct value *steps =
        emit1(b, OP_Round, emit_scaled(b, emit_sub(b, positions, whole), BICUBIC_STEPS));
    struct value *offsets = emit_cast(b, emit_ints(b, -1, 0, 1, 2), DT_FLOAT);
    struct value *distances =
        emit1(b, OP_Abs, emit_sub(b, offsets, emit_scaled(b, steps, 1.0 / BICUBIC_STEPS)));
    struct taps taps = {emit_add(b, whole, offsets),
                        emit_keys_spline(b, distances, centre > 0 ? -0.5 : -0.75)};

    if (centre > 0)
        taps.weights = normalized(
            b, emit_mul(b, taps.weights, within(b, taps.indices, emit_shifted(b, axis->in, -1))));
    return taps;
}

/* Each input pixel counts by how much of it the output pixel covers. */
static struct taps area_taps(struct builder *b, const struct resized_axis *axis)
{
    struct value *scale = input_pixels_per_output(b, axis);
    struct value *begins = emit_mul(b, axis->places, scale);
    struct value *ends = emit_mul(b, emit_shifted(b, axis->places, 1), scale);
    struct value *indices = emit_add(b, emit1(b, OP_Floor, begins),
                                     float_range(b, emit_shifted(b, emit1(b, OP_Ceil, scale), 1)));
    struct value *covered = emit_sub(b, emit2(b, OP_Minimum, emit_shifted(b, indices, 1), ends),
                                     emit2(b, OP_Maximum, indices, begins));

    return (struct taps){indices, emit2(b, OP_DivNoNan, emit_at_least(b, covered, 0), scale)};
}

static struct value *emit_lanczos(struct builder *b, struct value *x, double radius)
{
    struct value *turn = emit_scaled(b, emit_with_scalar(b, OP_Maximum, x, 1e-3), M_PI);
    struct value *waves =
        emit_mul(b, emit1(b, OP_Sin, turn), emit1(b, OP_Sin, emit_scaled(b, turn, 1 / radius)));

    return emit_select(b, emit_with_scalar(b, OP_LessEqual, x, 1e-3), emit_float(b, 1),
                       emit_div(b, emit_scaled(b, waves, radius), emit1(b, OP_Square, turn)));
}

static struct value *emit_kernel(struct builder *b, const struct sampling_kernel *kernel,
                                 struct value *x)
{
    struct value *is_near = below(b, x, emit_float(b, kernel->radius));

    switch (kernel->filter) {
    case FILTER_LANCZOS:
        return emit_mul(b, is_near, emit_lanczos(b, x, kernel->radius));
    case FILTER_GAUSSIAN:
        return emit_mul(b, is_near, emit1(b, OP_Exp, emit_scaled(b, emit1(b, OP_Square, x), -2)));
    case FILTER_BOX:
        return emit_shifted(b, emit_scaled(b, emit1(b, OP_Sign, emit_shifted(b, x, -0.5)), -0.5),
                            0.5);
    case FILTER_TRIANGLE:
        return emit_at_least(b, emit_sub(b, emit_float(b, 1), x), 0);
    case FILTER_KEYS:
        return emit_keys_spline(b, x, -0.5);
    default:
        return emit_spline(b, x, (double[]){8.0 / 9, 0, -2, 7.0 / 6},
                           (double[]){16.0 / 9, -10.0 / 3, 2, -7.0 / 18});
    }
}

static struct taps kernel_taps(struct builder *b, const struct resized_axis *axis)
{
    const struct node *node = axis->node;
    const struct sampling_kernel *kernel = sampling_kernel_of(node);
    struct value *one = emit_float(b, 1), *index = emit_int(b, axis->index);
    struct value *scale = emit_div(b, one, emit_gather(b, input(node, 2), index, 0));
    struct value *stretch = attr_bool(node, "antialias") ? emit_at_least(b, scale, 1) : one;
    struct value *reach = emit_scaled(b, stretch, kernel->radius);
    struct value *centres = emit_sub(b, emit_mul(b, emit_shifted(b, axis->places, 0.5), scale),
                                     emit_mul(b, scale, emit_gather(b, input(node, 3), index, 0)));
    struct value *firsts =
        emit_at_least(b, emit1(b, OP_Ceil, emit_shifted(b, emit_sub(b, centres, reach), -0.5)), 0);
    struct value *count = emit_shifted(b, emit_scaled(b, emit1(b, OP_Ceil, reach), 2), 1);
    struct value *indices =
        emit_add(b, firsts, float_range(b, emit2(b, OP_Minimum, count, axis->in)));
    struct value *distances = emit1(b, OP_Abs,
                                    emit_mul(b, emit_sub(b, emit_shifted(b, indices, 0.5), centres),
                                             emit_div(b, one, stretch)));
    struct value *is_inside =
        emit_mul(b, below(b, indices, axis->in), within(b, centres, axis->in));

    return (struct taps){indices,
                         normalized(b, emit_mul(b, emit_kernel(b, kernel, distances), is_inside))};
}

/* Makes a known value a Const. Constant folding would decline, since that grows the model. */
static struct value *as_constant(struct builder *b, struct value *value)
{
    return value->type.value ? emit_tensor(b, tensor_retain(value->type.value)) : value;
}

static struct value *resize_axis(struct builder *b, const struct node *node, struct value *x,
                                 int index)
{
    struct value *out = emit_element(b, input(node, 1), index);
    struct resized_axis axis = {
        node, index, emit_cast(b, emit_dim(b, input(node, 0), index + 1), DT_FLOAT),
        emit_cast(b, out, DT_FLOAT), emit_expand(b, float_range(b, out), 1)};
    struct taps taps = node->op == OP_ResizeBicubic ? bicubic_taps(b, &axis)
                       : node->op == OP_ResizeArea  ? area_taps(b, &axis)
                                                    : kernel_taps(b, &axis);
    struct value *indices =
        emit_clamp(b, taps.indices, emit_float(b, 0), emit_shifted(b, axis.in, -1));

    for (int later = index; later < 2; later++)
        taps.weights = emit_expand(b, taps.weights, -1);
    x = emit_gather(b, x, as_constant(b, emit_cast(b, indices, DT_INT32)), index + 1);
    return emit_reduce(b, OP_Sum, emit_mul(b, x, as_constant(b, taps.weights)),
                       emit_ints(b, index + 2), false);
}

struct value *resize_by_taps(struct builder *b, struct node *node)
{
    struct value *x = emit_cast(b, input(node, 0), DT_FLOAT);

    return resize_axis(b, node, resize_axis(b, node, x, 0), 1);
}

/* A resize multiplies each axis by a matrix, which resizing the identity reveals. */
struct value *multiply_by_resize_matrices(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *one = emit_int(b, 1);

    for (int axis = 1; axis <= 2; axis++) {
        struct value *in = node->op == OP_ResizeNearestNeighborGrad
                               ? emit_element(b, input(node, 1), axis - 1)
                               : emit_dim(b, input(node, 1), axis);
        struct value *out = emit_dim(b, x, axis), *all = emit_count_to(b, in);
        struct value *identity =
            emit_cast(b, emit2(b, OP_Equal, emit_expand(b, all, 1), all), DT_FLOAT);
        struct value *matrix =
            emit_like(b, differentiated_resize(node->op), node,
                      VALUES(emit_reshape_to(b, identity, VALUES(in, in, one, one)),
                             emit_vector(b, VALUES(out, one))),
                      NO_ATTRS);
        struct value *product =
            emit2(b, OP_BatchMatMulV2, emit_reshape_to(b, matrix, VALUES(one, in, out)),
                  emit_fold(b, x, axis));

        x = emit_unfold(b, product, x, axis, in);
    }
    return x;
}
