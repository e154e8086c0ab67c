/* Decomposes projective transforms into arithmetic on coordinates and gathers. */
#include "passes/decompose/decompose.h"

/* transform_v2(...) => transform_v3(..., fill_value=0) */
struct value *add_fill_value(struct builder *b, struct node *node)
{
    return emit_like(b, OP_ImageProjectiveTransformV3, node,
                     VALUES(input(node, 0), input(node, 1), input(node, 2), emit_float(b, 0)),
                     NO_ATTRS);
}

struct warp {
    const struct node *node;
    struct value *pixels;     /* [batch * height * width, channels] */
    struct value *sizes[2];   /* height and width, as floats */
    struct value *is_visible; /* [batch, rows, columns]: false on the horizon */
};

/* Emits t[first] * column + t[first + 1] * row as [batch, rows, columns], for transforms t. */
static struct value *linear_part(struct builder *b, const struct node *node, int first)
{
    struct value *terms[2];

    for (int i = 0; i < 2; i++) {
        struct value *places = emit_count_to(b, emit_element(b, input(node, 2), 1 - i));
        struct value *factors = emit_gather(b, input(node, 1), emit_int(b, first + i), 1);

        places = emit_cast(b, i == 0 ? places : emit_expand(b, places, 1), DT_FLOAT);
        terms[i] = emit_mul(b, emit_reshape(b, factors, &SHAPE(UNKNOWN, 1, 1)), places);
    }
    return emit_add(b, terms[0], terms[1]);
}

static struct value *projected(struct builder *b, const struct node *node, int first,
                               struct value *depth)
{
    struct value *shifts = emit_gather(b, input(node, 1), emit_int(b, first + 2), 1);

    shifts = emit_reshape(b, shifts, &SHAPE(UNKNOWN, 1, 1));
    return emit2(b, OP_DivNoNan, emit_add(b, linear_part(b, node, first), shifts), depth);
}

static struct value *clamp_inside(struct builder *b, struct value *x, struct value *size)
{
    return emit_clamp(b, x, emit_float(b, 0), emit_add_int(b, size, -1));
}

static struct value *reflected(struct builder *b, struct value *x, struct value *size)
{
    struct value *period = emit_add(b, size, size);
    struct value *phase =
        emit_sub(b, x, emit_mul(b, period, emit1(b, OP_Floor, emit_div(b, x, period))));

    return emit_select(b, emit2(b, OP_Less, phase, size), phase,
                       emit_sub(b, emit_add_int(b, period, -1), phase));
}

/* Wraps a coordinate round the image. TensorFlow counts the turns in units of size - 1. */
static struct value *wrapped(struct builder *b, struct value *x, struct value *size)
{
    struct value *last = emit_add_int(b, size, -1);
    struct value *turns = emit1(b, OP_Floor, emit2(b, OP_DivNoNan, emit1(b, OP_Abs, x), last));
    struct value *ahead =
        emit_select(b, emit2(b, OP_Greater, x, last), emit_sub(b, x, emit_mul(b, size, turns)), x);

    return emit_select(b, emit_is_negative(b, x),
                       emit_add(b, x, emit_mul(b, size, emit_add_int(b, turns, 1))), ahead);
}

static struct value *fold_inside(struct builder *b, const struct node *node, struct value *x,
                                 struct value *size)
{
    if (attr_is(node, "fill_mode", "CONSTANT"))
        return x;
    if (attr_is(node, "fill_mode", "REFLECT"))
        x = reflected(b, x, size);
    else if (attr_is(node, "fill_mode", "WRAP"))
        x = wrapped(b, x, size);
    return clamp_inside(b, x, size);
}

/* Gathers the pixels at integer coordinates, and the fill value for those outside the image. */
static struct value *sample(struct builder *b, const struct warp *warp, struct value *y,
                            struct value *x)
{
    struct value *images = input(warp->node, 0), *is_inside = warp->is_visible, *at[] = {y, x};
    struct value *indices =
        emit_reshape(b, emit_count_to(b, emit_dim(b, images, 0)), &SHAPE(UNKNOWN, 1, 1));

    for (int i = 0; i < 2; i++) {
        struct value *nearest = clamp_inside(b, at[i], warp->sizes[i]);

        is_inside = emit_and(b, is_inside, emit2(b, OP_Equal, nearest, at[i]));
        indices = emit_add(b, emit_mul(b, indices, emit_dim(b, images, i + 1)),
                           emit_cast(b, nearest, DT_INT32));
    }
    return emit_select(b, emit_expand(b, is_inside, 3), emit_gather(b, warp->pixels, indices, 0),
                       input(warp->node, 3));
}

static struct value *blend(struct builder *b, struct value *from, struct value *to,
                           struct value *share)
{
    return emit_add(b, from, emit_mul(b, emit_sub(b, to, from), emit_expand(b, share, 3)));
}

/* transform(images) => arithmetic on coordinates, and a gather for each neighbour */
struct value *transform_by_gathering(struct builder *b, struct node *node)
{
    struct value *images = input(node, 0), *depth = emit_add_int(b, linear_part(b, node, 6), 1);
    struct warp warp = {
        node,
        emit_reshape_to(b, images, VALUES(emit_size(b, images, 0, 3), emit_dim(b, images, 3))),
        {emit_cast(b, emit_dim(b, images, 1), DT_FLOAT),
         emit_cast(b, emit_dim(b, images, 2), DT_FLOAT)},
        emit_with_scalar(b, OP_NotEqual, depth, 0)};
    struct value *y = fold_inside(b, node, projected(b, node, 3, depth), warp.sizes[0]);
    struct value *x = fold_inside(b, node, projected(b, node, 0, depth), warp.sizes[1]);

    if (attr_is(node, "interpolation", "NEAREST"))
        return sample(b, &warp, emit_round_away(b, y), emit_round_away(b, x));

    struct value *top = emit1(b, OP_Floor, y), *left = emit1(b, OP_Floor, x), *rows[2];

    for (int i = 0; i < 2; i++) {
        struct value *row = i == 0 ? top : emit_add_int(b, top, 1);

        rows[i] = blend(b, sample(b, &warp, row, left),
                        sample(b, &warp, row, emit_add_int(b, left, 1)), emit_sub(b, x, left));
    }
    return blend(b, rows[0], rows[1], emit_sub(b, y, top));
}
