/*
 * Decomposes Bitcast into arithmetic. Each element becomes an int32 with its bits, sign-extended;
 * those are cut up or joined to the new width, and read as the new dtype. Every NaN gives the same
 * bits. Results that int32 or float32 could not hold, such as uint32 and float64, are left alone.
 */
#include <math.h>

#include "ops/elementwise/arithmetic.h"
#include "passes/decompose/decompose.h"

enum { WORD = 32 };

struct float_format {
    int fraction, exponent; /* their numbers of bits */
};

static int width_of(enum dtype dtype)
{
    return 8 * (int)dtype_size(dtype);
}

static struct float_format format_of(enum dtype dtype)
{
    return (struct float_format){fraction_bits(dtype), width_of(dtype) - 1 - fraction_bits(dtype)};
}

static struct value *emit_low_bits(struct builder *b, struct value *x, int count)
{
    return emit_with_scalar(b, OP_FloorMod, x, ldexp(1, count));
}

struct value *emit_high_bits(struct builder *b, struct value *x, int dropped)
{
    struct value *multiple = emit_cast(b, emit_sub(b, x, emit_low_bits(b, x, dropped)), DT_FLOAT);

    return emit_cast(b, emit_scaled(b, multiple, ldexp(1, -dropped)), DT_INT32);
}

/* Emits the power of two that each value of the exponent's bits stands for. The last is infinity.
 */
static struct value *emit_powers(struct builder *b, struct float_format format)
{
    int count = 1 << format.exponent;
    struct tensor *powers = tensor_new(DT_FLOAT, &SHAPE(count));

    for (int i = 0; i < count; i++)
        powers->f32[i] = i == count - 1 ? INFINITY : ldexpf(1, MAX(i, 1) - count / 2 + 1);
    return emit_tensor(b, powers);
}

/* Emits the leading 1 that is not stored, or 0 for a subnormal number. */
static struct value *emit_leading_bit(struct builder *b, struct value *exponent)
{
    return emit_cast(b, emit_with_scalar(b, OP_Minimum, exponent, 1), DT_FLOAT);
}

static struct value *bits_of_floats(struct builder *b, struct value *x, struct float_format format)
{
    struct value *powers = emit_powers(b, format), *size = emit1(b, OP_Abs, x);
    struct value *is_finite = emit1(b, OP_IsFinite, x), *is_nan = emit1(b, OP_IsNan, x);
    struct value *below =
        emit2(b, OP_UpperBound, emit_expand(b, emit_slice(b, powers, 0, 1, 0, 1), 0),
              emit_reshape(b, size, &SHAPE(1, UNKNOWN)));
    struct value *exponent =
        emit_select(b, is_finite, emit2(b, OP_Reshape, below, emit1(b, OP_Shape, x)),
                    emit_int(b, (1 << format.exponent) - 1));
    struct value *fraction =
        emit_select(b, is_finite,
                    emit_sub(b, emit_div(b, size, emit_gather(b, powers, exponent, 0)),
                             emit_leading_bit(b, exponent)),
                    emit_scaled(b, emit_cast(b, is_nan, DT_FLOAT), 0.5));
    /* The reciprocal shows the sign of a zero. */
    struct value *is_negative =
        emit_or(b, emit_is_negative(b, x), emit_is_negative(b, emit1(b, OP_Reciprocal, x)));
    struct value *head = emit_sub(
        b, exponent, emit_scaled(b, emit_cast(b, is_negative, DT_INT32), 1 << format.exponent));

    return emit_add(b, emit_scaled(b, head, 1 << format.fraction),
                    emit_cast(b, emit_scaled(b, fraction, 1 << format.fraction), DT_INT32));
}

static struct value *floats_of_bits(struct builder *b, struct value *bits,
                                    struct float_format format)
{
    struct value *head =
        emit_low_bits(b, emit_high_bits(b, bits, format.fraction), format.exponent + 1);
    struct value *exponent = emit_low_bits(b, head, format.exponent);
    struct value *fraction =
        emit_scaled(b, emit_cast(b, emit_low_bits(b, bits, format.fraction), DT_FLOAT),
                    ldexp(1, -format.fraction));
    struct value *size = emit_mul(b, emit_add(b, fraction, emit_leading_bit(b, exponent)),
                                  emit_gather(b, emit_powers(b, format), exponent, 0));
    struct value *is_nan =
        emit_and(b, emit_with_scalar(b, OP_Equal, exponent, (1 << format.exponent) - 1),
                 emit_with_scalar(b, OP_Greater, fraction, 0));
    struct value *sign =
        emit_select(b, emit2(b, OP_Equal, head, exponent), emit_float(b, 1), emit_float(b, -1));

    return emit_scalar_where(b, is_nan, NAN, emit_mul(b, size, sign));
}

/* The pieces keep their higher bits, which reading them as the new dtype drops. */
static struct value *cut_into_pieces(struct builder *b, struct value *bits, int count, int width)
{
    struct value *pieces[8] = {bits};

    for (int i = 1; i < count; i++)
        pieces[i] = width == WORD
                        ? emit_scaled(b, emit_cast(b, emit_is_negative(b, bits), DT_INT32), -1)
                        : emit_high_bits(b, pieces[i - 1], width);
    return emit(b, OP_Pack, (struct values){pieces, count}, ATTRS(INT_ATTR("axis", -1)));
}

static struct value *join_pieces(struct builder *b, struct value *bits, int count, int width)
{
    struct node *pieces = emit_node(b, OP_Unpack, VALUES(emit_low_bits(b, bits, width)),
                                    ATTRS(INT_ATTR("num", count), INT_ATTR("axis", -1)));
    int half = 1 << (width - 1);
    /* The highest piece carries the sign. */
    struct value *word = emit_add_int(
        b, emit_low_bits(b, emit_add_int(b, output(pieces, count - 1), half), width), -half);

    for (int i = count - 2; i >= 0; i--)
        word = emit_add(b, emit_scaled(b, word, 1 << width), output(pieces, i));
    return word;
}

static bool has_known_bits(enum dtype dtype)
{
    return dtype_is_integer(dtype) || dtype_is_quantized(dtype) ||
           (dtype_is_float(dtype) && dtype != DT_DOUBLE);
}

struct value *compute_bitcast(struct builder *b, struct node *node)
{
    enum dtype from = dtype_of(input(node, 0)), to = dtype_of(output(node, 0));
    int old = width_of(from), width = width_of(to);

    if (!has_known_bits(from) || !has_known_bits(to) || width > WORD || to == DT_UINT32 ||
        from == to)
        return NULL;

    struct value *bits =
        dtype_is_float(from)
            ? bits_of_floats(b, emit_cast(b, input(node, 0), DT_FLOAT), format_of(from))
            : emit_cast(b, input(node, 0), DT_INT32);

    if (old > width)
        bits = cut_into_pieces(b, bits, old / width, width);
    else if (old < width)
        bits = join_pieces(b, bits, width / old, old);
    return emit_cast(b, dtype_is_float(to) ? floats_of_bits(b, bits, format_of(to)) : bits, to);
}
