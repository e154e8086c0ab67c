/* ONNX's ops that make a tensor of their own: constants, ranges, random numbers and triangles. */
#include "readers/onnx/reader.h"

/* A damaged tensor ends the reading, and a stand-in refuses the op. */
static struct value *checked_value(struct imported_op *c, struct value *value)
{
    scope_of(c)->reader->has_failed |= !value;
    if (!value || is_stand_in_value(value))
        return refuse_op(c, "%s", value ? value->def->flaw : "it is damaged");
    return value;
}

static struct value *tensor_setting(struct builder *b, struct imported_op *c)
{
    const Onnx__Attribute *dense = typed_setting(c, "value", ONNX_TENSOR);

    if (!dense || !dense->t)
        return refuse_op(c, "it has no value");
    return checked_value(c, emit_onnx_tensor(scope_of(c)->reader, b, dense->t));
}

struct value *onnx_constant(struct builder *b, struct imported_op *c)
{
    static const char *const numbers[] = {"value_float", "value_floats", "value_int", "value_ints"};
    const Onnx__Attribute *sparse = typed_setting(c, "sparse_value", ONNX_SPARSE);

    if (sparse && sparse->sparse_tensor)
        return checked_value(c, emit_onnx_sparse(scope_of(c)->reader, b, sparse->sparse_tensor));
    if (find_setting(c, "value_string"))
        return emit_string(b, text_setting(c, "value_string"));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (find_setting(c, numbers[i])) {
            struct value *value = setting_or_operand(b, c, numbers[i], 0);

            return value ? value : emit_tensor(b, tensor_new(DT_INT64, &SHAPE(0)));
        }
    }
    return tensor_setting(b, c);
}

struct value *onnx_constant_of_shape(struct builder *b, struct imported_op *c)
{
    struct value *filler = find_setting(c, "value") ? tensor_setting(b, c) : emit_float(b, 0);

    return filler ? emit2(b, OP_Fill, c->in[0], emit_reshape(b, filler, &SCALAR_SHAPE)) : NULL;
}

/* Emits column - row for each place in the last two axes of x. */
static struct value *emit_diagonal_numbers(struct builder *b, struct imported_op *c,
                                           struct value *x)
{
    valid_axis(c, -2, rank_of(x));
    return emit_sub(b, emit_count_to(b, emit_dim(b, x, -1)),
                    emit_expand(b, emit_count_to(b, emit_dim(b, x, -2)), 1));
}

struct value *onnx_eye_like(struct builder *b, struct imported_op *c)
{
    struct value *k = emit_int(b, count_setting(c, "k", 0, -INT32_MAX));

    return emit_cast(b, emit2(b, OP_Equal, emit_diagonal_numbers(b, c, c->in[0]), k),
                     dtype_setting(c, "dtype", dtype_of(c->in[0])));
}

struct value *onnx_trilu(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *k = operand_at(c, 1) ? emit_reshape(b, c->in[1], &SCALAR_SHAPE)
                                                      : emit_scalar(b, DT_INT64, 0);
    struct value *numbers = emit_cast(b, emit_diagonal_numbers(b, c, x), dtype_of(k));

    return emit_select(
        b, emit2(b, int_setting(c, "upper", 1) ? OP_GreaterEqual : OP_LessEqual, numbers, k), x,
        emit_zero(b, dtype_of(x)));
}

/* TensorFlow's Range fails where ONNX's is empty, so the limit is kept from passing the start. */
struct value *onnx_range(struct builder *b, struct imported_op *c)
{
    struct value *parts[3];

    for (int i = 0; i < 3; i++)
        parts[i] = rank_of(c->in[i]) == 0 ? c->in[i] : emit_reshape(b, c->in[i], &SCALAR_SHAPE);

    struct value *limit =
        emit_select(b, emit_is_negative(b, parts[2]), emit2(b, OP_Minimum, parts[0], parts[1]),
                    emit2(b, OP_Maximum, parts[0], parts[1]));

    return emit3(b, OP_Range, parts[0], limit, parts[2]);
}

/* The seed is left out: no two runtimes draw the same numbers from one. */
struct value *onnx_random(struct builder *b, struct imported_op *c)
{
    struct value *like = operand_at(c, 0);
    struct ints dims = ints_setting(c, "shape");
    struct value *shape = like ? emit1(b, OP_Shape, like) : emit_int_vector(b, dims.at, dims.count);
    enum dtype dtype = dtype_setting(c, "dtype", like ? dtype_of(like) : DT_FLOAT);
    bool is_uniform = c->twin == OP_RandomUniform;
    double low = float_setting(c, is_uniform ? "low" : "mean", 0);
    double spread = is_uniform ? float_setting(c, "high", 1) - low : float_setting(c, "scale", 1);

    if (!dtype_is_float(dtype))
        return refuse_op(c, "it draws only floats");
    return emit_shifted(
        b,
        emit_scaled(b, emit(b, c->twin, VALUES(shape), ATTRS(TYPE_ATTR("dtype", dtype))), spread),
        low);
}
