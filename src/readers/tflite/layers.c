/* TFLite's convolutions, pools and dense layers. A filter has its output channels first. */
#include "readers/tflite/reader.h"

enum { TFLITE_SAME, TFLITE_VALID };

static const char *padding_of(struct imported_op *c)
{
    int64_t padding = int_option(c, "padding");

    if (padding != TFLITE_SAME && padding != TFLITE_VALID)
        refuse_op(c, "its padding is not understood");
    return padding == TFLITE_SAME ? "SAME" : "VALID";
}

/* `scales` and `bias` may be NULL. */
static struct value *emit_finished(struct builder *b, struct imported_op *c, struct value *y,
                                   struct value *scales, struct value *bias)
{
    y = scales ? emit_mul(b, y, scales) : y;
    return emit_fused_activation(b, c, bias ? emit2(b, OP_BiasAdd, y, emit_flatten(b, bias)) : y);
}

#define STRIDES_2D(c)                                                                              \
    INTS_ATTR("strides", 1, count_option(c, "stride_h"), count_option(c, "stride_w"), 1)

/* A depthwise filter is [1, height, width, channels]. */
struct value *tflite_conv(struct builder *b, struct imported_op *c)
{
    struct value *filter = c->in[1],
                 *scales = detach_scales(b, &filter, c->twin == OP_Conv2D ? 0 : 3);
    const char *padding = padding_of(c);

    if (c->twin == OP_Conv2D)
        filter = emit_move_axis(b, filter, 0, 3);
    else
        filter = emit_reshape(b, filter,
                              &SHAPE(fixed_size(c, filter, 1), fixed_size(c, filter, 2),
                                     dim_of(c->in[0], 3) > 0
                                         ? dim_of(c->in[0], 3)
                                         : fixed_size(c, filter, 3) / count_option(c, "multiplier"),
                                     UNKNOWN));

    struct value *y = emit(b, c->twin, VALUES(c->in[0], filter),
                           ATTRS(STRIDES_2D(c),
                                 INTS_ATTR("dilations", 1, count_option(c, "dilation_h"),
                                           count_option(c, "dilation_w"), 1),
                                 STRING_ATTR("padding", padding)));

    return emit_finished(b, c, y, scales, operand_at(c, 2));
}

struct value *tflite_conv_3d(struct builder *b, struct imported_op *c)
{
    int count = c->twin == OP_Conv3D ? 2 : 3;
    const char *padding = padding_of(c);
    struct value *y =
        emit(b, c->twin, (struct values){c->in, count},
             ATTRS(INTS_ATTR("strides", 1, count_option(c, "stride_d"), count_option(c, "stride_h"),
                             count_option(c, "stride_w"), 1),
                   INTS_ATTR("dilations", 1, count_option(c, "dilation_d"),
                             count_option(c, "dilation_h"), count_option(c, "dilation_w"), 1),
                   STRING_ATTR("padding", padding)));

    return emit_finished(b, c, y, NULL, operand_at(c, count));
}

struct value *emit_tflite_transposed(struct builder *b, struct value *shape, struct value *filter,
                                     struct value *x, const int64_t strides[2], bool is_same)
{
    const char *padding = is_same ? "SAME" : "VALID";

    return emit(
        b, OP_Conv2DBackpropInput, VALUES(shape, emit_move_axis(b, filter, 0, 2), x),
        ATTRS(INTS_ATTR("strides", 1, strides[0], strides[1], 1), STRING_ATTR("padding", padding)));
}

struct value *tflite_transpose_conv(struct builder *b, struct imported_op *c)
{
    struct value *filter = c->in[1], *scales = detach_scales(b, &filter, 0);
    int64_t strides[] = {count_option(c, "stride_h"), count_option(c, "stride_w")};

    return emit_finished(b, c,
                         emit_tflite_transposed(b, c->in[0], filter, c->in[2], strides,
                                                streq(padding_of(c), "SAME")),
                         scales, operand_at(c, 3));
}

struct value *tflite_pool(struct builder *b, struct imported_op *c)
{
    const char *padding = padding_of(c);

    return emit_fused_activation(
        b, c,
        emit(b, c->twin, VALUES(c->in[0]),
             ATTRS(INTS_ATTR("ksize", 1, count_option(c, "size_h"), count_option(c, "size_w"), 1),
                   STRIDES_2D(c), STRING_ATTR("padding", padding))));
}

struct value *tflite_fully_connected(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *weights = c->in[1], *scales = detach_scales(b, &weights, 0);
    int64_t features = fixed_size(c, weights, 1);

    if (int_option(c, "weights_format") != 0)
        return refuse_op(c, "its weights are shuffled");
    if (!int_option(c, "keeps_rank") && (rank_of(x) != 2 || dim_of(x, 1) != features))
        x = emit_reshape(b, x, &SHAPE(UNKNOWN, features));
    return emit_finished(b, c, emit_times_matrix(b, x, emit_matrix_transpose(b, weights, 2)),
                         scales, operand_at(c, 2));
}
