/* MediaPipe's custom ops. Their options are the interpreter's own C structs, as int32s. */
#include "readers/tflite/reader.h"

enum { RAW_PADDING, RAW_STRIDE_W, RAW_STRIDE_H, RAW_SIZE_W, RAW_SIZE_H, RAW_ACTIVATION, RAW_COUNT };
enum { RAW_SAME = 1, RAW_VALID = 2, LARGEST_STRIDE = 64 };

struct raw_options {
    int32_t at[RAW_COUNT];
};

static struct raw_options read_raw_options(struct imported_op *c, int count)
{
    struct span bytes = call_of(c)->custom_options;
    struct raw_options o = {{0}};

    if (bytes.size >= (size_t)count * sizeof *o.at)
        memcpy(o.at, bytes.data, (size_t)count * sizeof *o.at);
    if ((o.at[RAW_PADDING] != RAW_SAME && o.at[RAW_PADDING] != RAW_VALID) ||
        MIN(o.at[RAW_STRIDE_W], o.at[RAW_STRIDE_H]) < 1 ||
        MAX(o.at[RAW_STRIDE_W], o.at[RAW_STRIDE_H]) > LARGEST_STRIDE)
        refuse_op(c, "its options cannot be read");
    return o;
}

struct value *mediapipe_transposed(struct builder *b, struct imported_op *c)
{
    struct raw_options o = read_raw_options(c, RAW_SIZE_W);
    int64_t strides[] = {o.at[RAW_STRIDE_H], o.at[RAW_STRIDE_W]};
    bool is_same = o.at[RAW_PADDING] == RAW_SAME;
    struct value *x = c->in[0], *filter = c->in[1], *sizes[2];

    for (int i = 0; i < 2; i++) {
        int64_t overlap = fixed_size(c, filter, 1 + i) - strides[i], size = fixed_size(c, x, 1 + i);

        /* MediaPipe works SAME out from the input's size, where TensorFlow takes the result's. */
        if (c->refusal || (is_same && (overlap < 0 || size % strides[i] != 0) && overlap != 0))
            return refuse_op(
                c, "with SAME padding, its stride must divide its input, or equal its filter");
        sizes[i] = emit_int(b, size * strides[i] + (is_same ? 0 : overlap));
    }

    struct value *shape =
        emit_vector(b, VALUES(emit_dim(b, x, 0), sizes[0], sizes[1], emit_dim(b, filter, 0)));

    return emit2(b, OP_BiasAdd, emit_tflite_transposed(b, shape, filter, x, strides, is_same),
                 c->in[2]);
}

/* Returns the side of the windows, which must be squares that tile the picture. */
static int read_block(struct imported_op *c)
{
    struct raw_options o = read_raw_options(c, RAW_COUNT);
    int side = o.at[RAW_STRIDE_W];

    if (side < 2 || o.at[RAW_STRIDE_H] != side || o.at[RAW_SIZE_W] != side ||
        o.at[RAW_SIZE_H] != side || o.at[RAW_ACTIVATION] != 0)
        refuse_op(c, "its windows must be squares that do not overlap, with no activation");
    return c->refusal ? 2 : side;
}

/* The second output is the place of the maximum within its window, row by row. */
struct value *mediapipe_pool(struct builder *b, struct imported_op *c)
{
    int64_t side = read_block(c), channels = fixed_size(c, c->in[0], 3);
    struct value *blocks =
        emit(b, OP_SpaceToDepth, VALUES(c->in[0]), ATTRS(INT_ATTR("block_size", side)));
    struct value *largest =
        emit(b, OP_MaxPool, VALUES(c->in[0]),
             ATTRS(INTS_ATTR("ksize", 1, side, side, 1), INTS_ATTR("strides", 1, side, side, 1),
                   STRING_ATTR("padding", "VALID")));
    struct value *places =
        emit2(b, OP_ArgMax, emit_reshape(b, blocks, &SHAPE(UNKNOWN, side * side, channels)),
              emit_int(b, 1));

    if (c->out_count > 1)
        c->out[1] =
            emit2(b, OP_Reshape, emit_cast(b, places, DT_FLOAT), emit_target_shape(b, largest));
    return largest;
}

struct value *mediapipe_unpool(struct builder *b, struct imported_op *c)
{
    int side = read_block(c);
    struct value *places = emit1(b, OP_Floor, c->in[1]);
    value_vec parts = {0};

    for (int i = 0; i < side * side; i++)
        vec_push(&parts,
                 emit_scalar_where(b, emit_with_scalar(b, OP_NotEqual, places, i), 0, c->in[0]));

    struct value *y = emit(b, OP_DepthToSpace, VALUES(emit_concat(b, VALUES_OF(parts), 3)),
                           ATTRS(INT_ATTR("block_size", side)));

    vec_free(&parts);
    return y;
}
