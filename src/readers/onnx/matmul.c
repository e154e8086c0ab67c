/* ONNX's matrix products. */
#include "readers/onnx/reader.h"

enum { LONGEST_EQUATION = 256 };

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

/* Lists the letters of `pair` that occur in `rest`, after any ellipsis. */
static const char *letters_kept(struct arena *arena, const char *pair, const char *rest)
{
    struct text kept = {0};

    text_add(&kept, strchr(pair, '.') ? "..." : "");
    for (const char *letter = pair; *letter; letter++)
        text_add_bytes(&kept, letter,
                       !strchr(".,", *letter) && strchr(rest, *letter) &&
                           strchr(pair, *letter) == letter);

    const char *letters = arena_format(arena, "%s", text_string(&kept));

    text_free(&kept);
    return letters;
}

static struct value *emit_einsum(struct builder *b, struct values operands, const char *equation)
{
    return emit(b, OP_Einsum, operands, ATTRS(STRING_ATTR("equation", equation)));
}

/* The IR's Einsum takes one or two operands, as TensorFlow's does, so the first two are joined
 * until two are left. */
static struct value *emit_by_pairs(struct builder *b, struct imported_op *c, const char *equation)
{
    struct arena *arena = &scope_of(c)->reader->messages.arena;
    struct values operands = {c->in, c->in_count};
    struct value *first = c->in[0];

    for (int i = 1; i + 1 < c->in_count; i++) {
        const char *comma = strchr(equation, ','), *rest = comma ? strchr(comma + 1, ',') : NULL;

        if (!rest)
            return refuse_op(c, "its equation has too few operands");

        const char *pair = arena_strndup(arena, equation, (size_t)(rest - equation)),
                   *kept = letters_kept(arena, pair, rest);

        first = emit_einsum(b, VALUES(first, c->in[i]), arena_format(arena, "%s->%s", pair, kept));
        equation = arena_format(arena, "%s%s", kept, rest);
    }
    return emit_einsum(b, c->in_count > 2 ? VALUES(first, c->in[c->in_count - 1]) : operands,
                       equation);
}

struct value *onnx_einsum(struct builder *b, struct imported_op *c)
{
    struct text equation = {0};

    for (const char *letter = text_setting(c, "equation"); *letter; letter++)
        text_add_bytes(&equation, letter, *letter != ' ');
    if (!strstr(text_string(&equation), "->"))
        add_implied_result(&equation);

    struct value *result = strlen(text_string(&equation)) > LONGEST_EQUATION
                               ? refuse_op(c, "its equation is too long")
                               : emit_by_pairs(b, c, text_string(&equation));

    text_free(&equation);
    return result;
}
