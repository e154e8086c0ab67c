/* ONNX's matrix products. */
#include "readers/onnx/reader.h"

/* As in NumPy, a vector is a row on the left and a column on the right. */
struct value *emit_onnx_matmul(struct builder *b, struct value *x, struct value *y)
{
    if (rank_of(y) == 1)
        return emit_squeeze(b, emit_times_matrix(b, x, emit_expand(b, y, 1)), -1);
    if (rank_of(y) == 2) {
        struct value *scales = detach_scales(b, &y, 1), *product = emit_times_matrix(b, x, y);

        return scales ? emit_mul(b, product, scales) : product;
    }
    if (rank_of(x) == 1)
        return emit_squeeze(b, emit2(b, OP_BatchMatMulV2, emit_expand(b, x, 0), y), -2);
    return emit2(b, OP_BatchMatMulV2, x, y);
}

struct value *onnx_matmul(struct builder *b, struct imported_op *c)
{
    return emit_onnx_matmul(b, c->in[0], c->in[1]);
}

struct value *onnx_gemm(struct builder *b, struct imported_op *c)
{
    bool turns_x = int_setting(c, "transA", 0), turns_y = int_setting(c, "transB", 0);
    double alpha = float_setting(c, "alpha", 1), beta = float_setting(c, "beta", 1);
    struct value *y = c->in[1], *scales = detach_scales(b, &y, !turns_y),
                 *bias = beta == 0 ? NULL : operand_at(c, 2);
    struct value *product =
        emit2(b, OP_MatMul, turns_x ? emit_matrix_transpose(b, c->in[0], 2) : c->in[0],
              turns_y ? emit_matrix_transpose(b, y, 2) : y);

    product = scales ? emit_mul(b, product, scales) : product;
    product = alpha == 1 ? product : emit_scaled(b, product, alpha);
    return bias ? emit_add(b, product, beta == 1 ? bias : emit_scaled(b, bias, beta)) : product;
}

/* Without "->", the result has any ellipsis, and then the letters that occur once, in order. */
static void add_implied_result(struct text *equation)
{
    int counts[128] = {0};

    for (const char *letter = text_string(equation); *letter; letter++)
        counts[*letter & 127]++;
    text_add(equation, counts['.'] ? "->..." : "->");
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (counts[letter] == 1)
            text_addf(equation, "%c", letter);
}

/* The IR's Einsum takes one or two operands, as TensorFlow's does. */
struct value *onnx_einsum(struct builder *b, struct imported_op *c)
{
    struct text equation = {0};

    if (c->in_count > 2)
        return refuse_op(c, "it has more than two operands");
    for (const char *letter = text_setting(c, "equation"); *letter; letter++)
        text_add_bytes(&equation, letter, *letter != ' ');
    if (!strstr(text_string(&equation), "->"))
        add_implied_result(&equation);

    struct value *result = emit(b, OP_Einsum, (struct values){c->in, c->in_count},
                                ATTRS(STRING_ATTR("equation", text_string(&equation))));

    text_free(&equation);
    return result;
}
