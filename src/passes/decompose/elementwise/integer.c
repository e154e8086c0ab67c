/* Decomposes truncating division, integer powers and bit operations into int32 arithmetic. */
#include <math.h>

#include "passes/decompose/decompose.h"
#include "passes/value_facts.h"

enum { VALUE_BITS = 31, EXPONENT_BITS = 14, HALF_RANGE = 1 << 16 };

static bool is_integer(const struct node *node)
{
    return dtype_of(output(node, 0)) == DT_INT32;
}

/* Emits 1 where rounding x / y down and rounding it toward 0 differ, else 0. */
static struct value *emit_rounds_apart(struct builder *b, struct value *x, struct value *y)
{
    struct value *inexact = emit_with_scalar(b, OP_NotEqual, emit2(b, OP_FloorMod, x, y), 0);
    struct value *negative = emit2(b, OP_NotEqual, emit_is_negative(b, x), emit_is_negative(b, y));

    return emit_cast(b, emit_and(b, inexact, negative), DT_INT32);
}

struct value *lower_truncating_div(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (is_integer(node)) {
        struct value *down = emit2(b, OP_FloorDiv, x, y);

        if (is_never_negative(x) && is_never_negative(y))
            return down;
        return emit_add(b, down, emit_rounds_apart(b, x, y));
    }
    if (node->op != OP_TruncateDiv)
        return NULL;

    struct value *quotient = emit_div(b, x, y);

    return emit3(b, OP_SelectV2, emit_is_negative(b, quotient), emit1(b, OP_Ceil, quotient),
                 emit1(b, OP_Floor, quotient));
}

struct value *lower_truncating_mod(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (is_never_negative(x) && is_never_negative(y))
        return emit2(b, OP_FloorMod, x, y);
    if (is_integer(node))
        return emit_sub(b, emit2(b, OP_FloorMod, x, y), emit_mul(b, y, emit_rounds_apart(b, x, y)));

    struct value *size = emit2(b, OP_FloorMod, emit1(b, OP_Abs, x), emit1(b, OP_Abs, y));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit1(b, OP_Neg, size), size);
}

/*
 * An int32 as the sum of two parts of 16 significant bits. Either's product with any int32 is exact
 * in a double, so it wraps rightly even where a runtime multiplies in doubles, as JavaScript does.
 */
struct halves {
    struct value *high, *low;
};

/* The low part is signed, so that a small negative number has no high part. */
static struct halves emit_halves(struct builder *b, struct value *x)
{
    struct value *raised =
        emit_with_scalar(b, OP_FloorMod, emit_add_int(b, x, HALF_RANGE / 2), HALF_RANGE);
    struct value *low = emit_add_int(b, raised, -HALF_RANGE / 2);

    return (struct halves){emit_sub(b, x, low), low};
}

static struct value *emit_wrapping_mul(struct builder *b, struct value *x, struct halves y)
{
    return emit_add(b, emit_mul(b, x, y.high), emit_mul(b, x, y.low));
}

/*
 * Emits u^n for n >= 1 and u = x^(2^14). Modulo 2^32, u is 0 if x is even. Otherwise d = u - 1 is
 * a multiple of 2^16, so d^2 = 0 and u^n = u (1 + d)^(n - 1) = u + u d (n - 1).
 */
static struct value *emit_high_power(struct builder *b, struct value *u, struct value *n)
{
    struct value *step = emit_mul(b, u, emit_add_int(b, u, -1));

    return emit_add(b, u, emit_mul(b, step, emit_add_int(b, n, -1)));
}

/* Emits is_skipped ? power : power * factor. A NULL power stands for 1. */
static struct value *emit_times_unless(struct builder *b, struct value *is_skipped,
                                       struct value *power, struct value *factor,
                                       struct halves halves)
{
    if (!power)
        return emit3(b, OP_SelectV2, is_skipped, emit_int(b, 1), factor);
    if (is_uniformly(is_skipped, true))
        return power;
    return emit_select(b, is_skipped, power, emit_wrapping_mul(b, power, halves));
}

/* x^y => the product of x^(2^i) over the bits of y. What overflows wraps, as in TensorFlow. */
struct value *lower_integer_pow(struct builder *b, struct node *node)
{
    struct value *square = input(node, 0), *y = input(node, 1), *power = NULL;
    int bit = 0;

    if (!is_integer(node))
        return NULL;
    /* The squares of a constant such as 2 or 10 soon wrap to 0, and stay there. */
    for (; bit < EXPONENT_BITS && !is_uniformly(square, 0); bit++) {
        struct value *is_clear =
            emit_with_scalar(b, OP_Less, emit_with_scalar(b, OP_FloorMod, y, 2 << bit), 1 << bit);
        struct halves halves = emit_halves(b, square);

        power = emit_times_unless(b, is_clear, power, square, halves);
        square = emit_wrapping_mul(b, square, halves);
    }

    struct value *rest = emit_with_scalar(b, OP_FloorDiv, y, 1 << bit);
    struct value *factor = emit_high_power(b, square, rest);

    return emit_times_unless(b, emit_is_zero(b, rest), power, factor, emit_halves(b, factor));
}

/* Emits the vector 1, 2, 4, ... The 32nd element wraps to the lowest int32. */
static struct value *emit_powers_of_two(struct builder *b, int count)
{
    int64_t powers[VALUE_BITS + 1];

    for (int i = 0; i < count; i++)
        powers[i] = INT64_C(1) << i;
    return emit_int_vector(b, powers, count);
}

/* Emits the bits of x along a new last axis. */
static struct value *emit_bits(struct builder *b, struct value *x, struct value *powers)
{
    return emit_with_scalar(b, OP_FloorMod, emit2(b, OP_FloorDiv, emit_expand(b, x, -1), powers),
                            2);
}

static bool is_low_mask(const struct value *mask, double *span)
{
    int exponent;

    if (!is_uniform(mask, span) || rank_of(mask) != 0)
        return false;
    *span += 1;
    return *span < INT32_MAX && frexp(*span, &exponent) == 0.5;
}

/*
 * Emits x & y. With the sign bit s, a number is the sum of 2^i (bit i - s), less s. That has only
 * small terms for small negative numbers, so it survives a runtime that keeps integers in floats.
 */
static struct value *emit_bitwise_and(struct builder *b, struct value *x, struct value *y)
{
    double span;

    if (is_low_mask(y, &span))
        return emit_with_scalar(b, OP_FloorMod, x, span);
    if (is_low_mask(x, &span))
        return emit_with_scalar(b, OP_FloorMod, y, span);

    struct value *powers = emit_powers_of_two(b, VALUE_BITS);
    struct value *sign = emit_cast(b, emit_is_negative(b, emit2(b, OP_Maximum, x, y)), DT_INT32);
    struct value *bits = emit2(b, OP_Minimum, emit_bits(b, x, powers), emit_bits(b, y, powers));
    struct value *terms = emit_mul(b, emit_sub(b, bits, emit_expand(b, sign, -1)), powers);

    return emit_sub(b, emit_reduce(b, OP_Sum, terms, emit_ints(b, -1), false), sign);
}

/* x | y => x - (x & y) + y, and x ^ y => (x | y) - (x & y) */
struct value *lower_bitwise(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1), *both = emit_bitwise_and(b, x, y);

    if (node->op == OP_BitwiseAnd)
        return both;

    struct value *any = emit_add(b, emit_sub(b, x, both), y);

    return node->op == OP_BitwiseOr ? any : emit_sub(b, any, both);
}

static struct value *emit_two_to(struct builder *b, struct value *exponent, int highest)
{
    struct value *index = emit_clamp(b, exponent, emit_int(b, 0), emit_int(b, highest));

    return emit3(b, OP_GatherV2, emit_powers_of_two(b, highest + 1), index, emit_int(b, 0));
}

/* x << y => x * 2^y, and x >> y => floor(x / 2^y), in two steps if 2^y is beyond int32 */
struct value *lower_shift(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (node->op == OP_LeftShift)
        return emit_mul(b, x, emit_two_to(b, y, VALUE_BITS));
    x = emit2(b, OP_FloorDiv, x, emit_two_to(b, y, VALUE_BITS - 1));

    struct value *rest =
        emit_two_to(b, emit_with_scalar(b, OP_Sub, emit_at_least(b, y, 0), VALUE_BITS - 1), 1);

    return is_uniformly(rest, 1) ? x : emit2(b, OP_FloorDiv, x, rest);
}
