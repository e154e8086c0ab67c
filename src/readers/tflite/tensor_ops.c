/* TFLite's ops on tensors that differ a little from TensorFlow's. */
#include "readers/tflite/reader.h"

/* The graph holds real, dense numbers already, and a variable's value in place of its handle. */
struct value *tflite_forward(struct builder *b, struct imported_op *c)
{
    (void)b;
    return c->in[0];
}

/* Only floats are rounded. What is quantized already has come unrounded through the layers before.
 */
struct value *tflite_quantize(struct builder *b, struct imported_op *c)
{
    const struct tflite_tensor *result = call_of(c)->result;

    if (call_of(c)->has_quantized_operand || !result->is_quantized)
        return c->in[0];
    return emit_scaled(b, emit_steps(b, c->in[0], result), result->scale);
}

struct value *tflite_cast(struct builder *b, struct imported_op *c)
{
    enum dtype dtype = dtype_in_graph(call_of(c)->result);

    if (call_of(c)->has_quantized_operand)
        return refuse_op(c, "it casts a quantized tensor");
    return dtype_is_plain(dtype) ? emit_cast(b, c->in[0], dtype)
                                 : refuse_op(c, "it casts to a type that is not supported");
}

struct value *tflite_concatenate(struct builder *b, struct imported_op *c)
{
    return emit_fused_activation(
        b, c, emit_concat(b, (struct values){c->in, c->in_count}, (int)int_option(c, "axis")));
}

struct value *tflite_divide(struct builder *b, struct imported_op *c)
{
    return emit_fused_activation(b, c, emit_quotient(b, c->in[0], c->in[1]));
}

struct value *tflite_embedding(struct builder *b, struct imported_op *c)
{
    struct value *table = c->in[1], *scales = detach_scales(b, &table, 0),
                 *rows = emit_gather(b, table, c->in[0], 0);

    return scales ? emit_mul(b, rows,
                             emit_aligned_with(b, emit_gather(b, scales, c->in[0], 0), rows, 0))
                  : rows;
}

struct value *tflite_gather(struct builder *b, struct imported_op *c)
{
    return emit(b, OP_GatherV2, VALUES(c->in[0], c->in[1], emit_int(b, int_option(c, "axis"))),
                ATTRS(INT_ATTR("batch_dims", int_option(c, "batch_dims"))));
}

struct value *tflite_random(struct builder *b, struct imported_op *c)
{
    const char *type_attr = c->twin == OP_Multinomial ? "output_dtype" : "dtype";

    return emit(b, c->twin, (struct values){c->in, c->in_count},
                ATTRS(INT_ATTR("seed", int_option(c, "seed")),
                      INT_ATTR("seed2", int_option(c, "seed2")),
                      TYPE_ATTR(type_attr, dtype_in_graph(call_of(c)->result))));
}

struct value *tflite_gelu(struct builder *b, struct imported_op *c)
{
    return emit_gelu(b, c->in[0], int_option(c, "approximate"));
}

struct value *tflite_l2_normalize(struct builder *b, struct imported_op *c)
{
    struct value *length = emit1(
        b, OP_Sqrt, emit_reduce(b, OP_Sum, emit1(b, OP_Square, c->in[0]), emit_int(b, -1), true));

    return emit_fused_activation(
        b, c, emit_div(b, c->in[0], emit_with_scalar(b, OP_Maximum, length, 1e-6)));
}

struct value *tflite_mirror_pad(struct builder *b, struct imported_op *c)
{
    const char *mode = int_option(c, "mode") ? "SYMMETRIC" : "REFLECT";

    return emit(b, OP_MirrorPad, VALUES(c->in[0], c->in[1]), ATTRS(STRING_ATTR("mode", mode)));
}

/* The twin has the same lower end. */
struct value *tflite_unit_relu(struct builder *b, struct imported_op *c)
{
    return emit_bounded(b, c->in[0], c->twin == OP_Relu ? 0 : -1, 1);
}

/* The option serves unless the operand is a vector. In old files, its [0] means a scalar. */
struct value *tflite_reshape(struct builder *b, struct imported_op *c)
{
    struct flat_vector given = list_option(c, "new_shape");
    struct shape shape = SCALAR_SHAPE;

    if (operand_at(c, 1) && rank_of(c->in[1]) == 1)
        return emit2(b, OP_Reshape, c->in[0], c->in[1]);
    for (int i = 0; i < given.count && (given.count > 1 || flat_int_at(given, 0) != 0); i++)
        if (!shape_append(&shape, MAX(flat_int_at(given, i), UNKNOWN)))
            return refuse_op(c, "its result has more than %d axes", MAX_RANK);
    return emit_reshape(b, c->in[0], &shape);
}

struct value *tflite_softmax(struct builder *b, struct imported_op *c)
{
    double beta = float_option(c, "beta");

    return emit1(b, OP_Softmax, beta == 1 ? c->in[0] : emit_scaled(b, c->in[0], beta));
}
