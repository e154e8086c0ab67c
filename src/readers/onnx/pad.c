/* ONNX's Pad, whose negative amounts crop, and CenterCropPad. */
#include "readers/onnx/reader.h"

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

/* Emits TensorFlow's pair for each axis, from ONNX's starts and then ends. */
static struct value *emit_pairs(struct builder *b, struct value *amounts)
{
    return emit_matrix_transpose(b, emit_reshape(b, amounts, &SHAPE(2, UNKNOWN)), 2);
}

static struct value *emit_filled(struct builder *b, struct value *x, struct value *pairs,
                                 struct value *filler)
{
    if (!filler || is_uniformly(filler, 0))
        return emit2(b, OP_Pad, x, pairs);
    return emit3(b, OP_PadV2, x, pairs,
                 emit_reshape(b, emit_cast(b, filler, dtype_of(x)), &SCALAR_SHAPE));
}

/* Crops by the negative amounts, and makes them 0. Returns whether any is left. */
static bool crop(struct builder *b, struct value **x, struct ints *amounts)
{
    int rank = amounts->count / 2;
    bool pads = false;

    for (int axis = 0; axis < rank; axis++)
        *x = emit_slice(b, *x, axis, -MIN(amounts->at[axis], 0), MIN(amounts->at[rank + axis], 0),
                        1);
    for (int i = 0; i < amounts->count; i++) {
        amounts->at[i] = MAX(amounts->at[i], 0);
        pads = pads || amounts->at[i] > 0;
    }
    return pads;
}

struct value *emit_pad_or_crop(struct builder *b, struct value *x, const struct ints *amounts,
                               struct value *filler)
{
    struct ints left = *amounts;

    return crop(b, &x, &left)
               ? emit_filled(b, x, emit_pairs(b, emit_int_vector(b, left.at, left.count)), filler)
               : x;
}

static struct value *emit_gathered_border(struct builder *b, struct value *x, int axis,
                                          struct value *before, struct value *after,
                                          enum pad_mode mode)
{
    struct value *size = emit_dim(b, x, axis), *last = emit_add_int(b, size, -1);
    struct value *places =
        emit3(b, OP_Range, emit1(b, OP_Neg, before), emit_add(b, size, after), emit_int(b, 1));

    if (mode == PAD_EDGE)
        places = emit_clamp(b, places, emit_int(b, 0), last);
    else if (mode == PAD_WRAP)
        places = emit2(b, OP_FloorMod, places, size);
    else
        places = emit_sub(b, last,
                          emit1(b, OP_Abs,
                                emit_sub(b,
                                         emit2(b, OP_FloorMod, places,
                                               emit_at_least(b, emit_scaled(b, last, 2), 1)),
                                         last)));
    return emit_gather(b, x, places, axis);
}

/* `amounts` is an int32 vector, with none negative. */
static struct value *emit_gathered_borders(struct builder *b, struct value *x,
                                           struct value *amounts, enum pad_mode mode)
{
    int rank = rank_of(x);

    for (int axis = 0; axis < rank; axis++)
        if (element_of(amounts, axis) != 0 || element_of(amounts, rank + axis) != 0)
            x = emit_gathered_border(b, x, axis, emit_element(b, amounts, axis),
                                     emit_element(b, amounts, rank + axis), mode);
    return x;
}

/* MirrorPad reflects only once. */
static struct value *emit_border(struct builder *b, struct value *x, struct ints amounts,
                                 enum pad_mode mode)
{
    int rank = amounts.count / 2;
    bool is_mirror = crop(b, &x, &amounts) && mode == PAD_REFLECT;

    for (int i = 0; i < amounts.count; i++)
        is_mirror =
            is_mirror && (dim_of(x, i % rank) == UNKNOWN || amounts.at[i] < dim_of(x, i % rank));

    struct value *left = emit_int_vector(b, amounts.at, amounts.count);

    return is_mirror ? emit(b, OP_MirrorPad, VALUES(x, emit_pairs(b, left)),
                            ATTRS(STRING_ATTR("mode", "REFLECT")))
                     : emit_gathered_borders(b, x, left, mode);
}

/* Any amount that is computed may turn out to be negative. */
static struct value *emit_computed_pad(struct builder *b, struct value *x, struct value *pads,
                                       struct value *filler, enum pad_mode mode)
{
    struct value *amounts = emit_cast(b, pads, DT_INT32), *added = emit_at_least(b, amounts, 0);
    struct node *cut = emit_split(b, emit_at_least(b, emit1(b, OP_Neg, amounts), 0), 0, 2);

    x = emit3(b, OP_Slice, x, output(cut, 0),
              emit_sub(b, emit1(b, OP_Shape, x), emit_add(b, output(cut, 0), output(cut, 1))));
    return mode == PAD_CONSTANT ? emit_filled(b, x, emit_pairs(b, added), filler)
                                : emit_gathered_borders(b, x, added, mode);
}

struct value *onnx_pad(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *pads = setting_or_operand(b, c, "pads", 1),
                 *filler = setting_or_operand(b, c, "value", 2);
    enum pad_mode mode = choice_setting(c, "mode", "constant reflect edge wrap");
    int rank = rank_of(x);

    if (pads && !pads->type.value && !operand_at(c, 3))
        return emit_computed_pad(b, x, pads, filler, mode);

    struct ints given = constant_ints(c, pads, "pads"), amounts = {.count = 2 * rank};
    struct ints axes = valid_axes(c, constant_ints(c, operand_at(c, 3), "axes"), rank);
    int count = axes.count ? axes.count : rank;

    if (given.count != 2 * count)
        return refuse_op(c, "it needs two pads for each of %d axes", count);
    for (int i = 0; i < given.count; i++) {
        if (given.at[i] < -INT32_MAX || given.at[i] > INT32_MAX)
            return refuse_op(c, "its pads are too large");
        amounts.at[i / count * rank + (axes.count ? axes.at[i % count] : i % count)] = given.at[i];
    }
    return mode == PAD_CONSTANT ? emit_pad_or_crop(b, x, &amounts, filler)
                                : emit_border(b, x, amounts, mode);
}

struct value *onnx_center_crop_pad(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    int rank = rank_of(x);
    struct ints sizes = constant_ints(c, c->in[1], "shape"),
                axes = valid_axes(c, ints_setting(c, "axes"), rank);
    struct ints amounts = {.count = 2 * rank};

    if (sizes.count != (axes.count ? axes.count : rank))
        return refuse_op(c, "its shape needs a size for each axis");
    for (int i = 0; i < sizes.count; i++) {
        int axis = axes.count ? (int)axes.at[i] : i;

        if (sizes.at[i] < 1 || sizes.at[i] > INT32_MAX)
            return refuse_op(c, "its shape is out of range");

        int64_t growth = sizes.at[i] - fixed_size(c, x, axis);

        amounts.at[axis] = growth / 2;
        amounts.at[rank + axis] = growth - growth / 2;
    }
    return emit_pad_or_crop(b, x, &amounts, NULL);
}
