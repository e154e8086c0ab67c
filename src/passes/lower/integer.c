/* Lowers division, powers and bit operations, which TF.js lacks or computes through floats. */
#include <math.h>

#include "passes/lower/array.h"
#include "passes/lower/math.h"
#include "targets/tfjs/value_facts.h"

enum { VALUE_BITS = 31, EXPONENT_BITS = 5 };

static bool is_integer(const struct node *node)
{
    return dtype_of(output(node, 0)) == DT_INT32;
}

static struct value *emit_nearest_quotient(struct builder *b, struct value *x, struct value *y)
{
    struct value *quotient =
        emit2(b, OP_RealDiv, emit_cast(b, x, DT_FLOAT), emit_cast(b, y, DT_FLOAT));

    return emit_cast(b, emit1(b, OP_Round, quotient), DT_INT32);
}

/* Divides in float32, then again what that missed of the exact multiple of y, which may wrap. */
static struct value *emit_exact_floor_div(struct builder *b, struct value *x, struct value *y)
{
    struct value *multiple = emit2(b, OP_Sub, x, emit2(b, OP_FloorMod, x, y));
    struct value *estimate = emit_nearest_quotient(b, x, y);
    struct value *missed = emit2(b, OP_Sub, multiple, emit2(b, OP_Mul, estimate, y));

    return emit2(b, OP_AddV2, estimate, emit_nearest_quotient(b, missed, y));
}

struct value *lower_floor_div(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (!is_integer(node))
        return emit1(b, OP_Floor, emit2(b, OP_RealDiv, x, y));
    return is_size_like(x) ? NULL : emit_exact_floor_div(b, x, y);
}

/* 1 where rounding x / y down and rounding it toward 0 differ, else 0. */
static struct value *emit_rounds_apart(struct builder *b, struct value *x, struct value *y)
{
    struct value *inexact = emit_with_scalar(b, OP_NotEqual, emit2(b, OP_FloorMod, x, y), 0);
    struct value *negative = emit2(b, OP_NotEqual, emit_is_negative(b, x), emit_is_negative(b, y));

    return emit_cast(b, emit2(b, OP_LogicalAnd, inexact, negative), DT_INT32);
}

struct value *lower_truncating_div(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (is_integer(node)) {
        struct value *down = emit2(b, OP_FloorDiv, x, y);

        if (is_never_negative(x) && is_never_negative(y))
            return down;
        return emit2(b, OP_AddV2, down, emit_rounds_apart(b, x, y));
    }
    if (node->op != OP_TruncateDiv)
        return NULL;

    struct value *quotient = emit2(b, OP_RealDiv, x, y);

    return emit3(b, OP_SelectV2, emit_is_negative(b, quotient), emit1(b, OP_Ceil, quotient),
                 emit1(b, OP_Floor, quotient));
}

struct value *lower_truncating_mod(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (is_never_negative(x) && is_never_negative(y))
        return emit2(b, OP_FloorMod, x, y);
    if (is_integer(node))
        return emit2(b, OP_Sub, emit2(b, OP_FloorMod, x, y),
                     emit2(b, OP_Mul, y, emit_rounds_apart(b, x, y)));

    struct value *size = emit2(b, OP_FloorMod, emit1(b, OP_Abs, x), emit1(b, OP_Abs, y));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit1(b, OP_Neg, size), size);
}

/* From 32 on, only the powers of 0, 1 and -1 fit int32, and those depend on parity alone. */
static struct value *emit_short_exponent(struct builder *b, struct value *y)
{
    struct value *same_parity =
        emit_with_scalar(b, OP_AddV2, emit_with_scalar(b, OP_FloorMod, y, 2), 30);

    return emit2(b, OP_Minimum, y, same_parity);
}

/* x^y => the product of x^(2^i) over the bits of y */
struct value *lower_integer_pow(struct builder *b, struct node *node)
{
    if (!is_integer(node))
        return NULL;

    struct value *square = input(node, 0), *y = emit_short_exponent(b, input(node, 1)),
                 *power = NULL;

    for (int bit = 0; bit < EXPONENT_BITS; bit++, square = emit1(b, OP_Square, square)) {
        struct value *is_clear =
            emit_with_scalar(b, OP_Less, emit_with_scalar(b, OP_FloorMod, y, 2 << bit), 1 << bit);

        if (power && is_uniformly(is_clear, true))
            continue;

        struct value *factor = emit_scalar_where(b, is_clear, 1, square);

        power = power ? emit2(b, OP_Mul, power, factor) : factor;
    }
    return power;
}

/* 1, 2, 4 and so on. The 32nd wraps to the lowest int32. */
static struct value *emit_powers_of_two(struct builder *b, int count)
{
    int64_t powers[VALUE_BITS + 1];

    for (int i = 0; i < count; i++)
        powers[i] = INT64_C(1) << i;
    return emit_int_vector(b, powers, count);
}

/* Along a new last axis. */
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
 * With the sign bit s, a number is the sum of 2^i (bit i - s), less s. Unlike the usual sum, that
 * has only small terms for small negative numbers, which webgl needs.
 */
static struct value *emit_and(struct builder *b, struct value *x, struct value *y)
{
    double span;

    if (is_low_mask(y, &span))
        return emit_with_scalar(b, OP_FloorMod, x, span);
    if (is_low_mask(x, &span))
        return emit_with_scalar(b, OP_FloorMod, y, span);

    struct value *powers = emit_powers_of_two(b, VALUE_BITS);
    struct value *sign = emit_cast(b, emit_is_negative(b, emit2(b, OP_Maximum, x, y)), DT_INT32);
    struct value *bits = emit2(b, OP_Minimum, emit_bits(b, x, powers), emit_bits(b, y, powers));
    struct value *terms =
        emit2(b, OP_Mul, emit2(b, OP_Sub, bits, emit_expand(b, sign, -1)), powers);

    return emit2(b, OP_Sub, emit_reduce(b, OP_Sum, terms, emit_ints(b, -1), false), sign);
}

/* x | y => x - (x & y) + y, and x ^ y => (x | y) - (x & y) */
struct value *lower_bitwise(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1), *both = emit_and(b, x, y);

    if (node->op == OP_BitwiseAnd)
        return both;

    struct value *any = emit2(b, OP_AddV2, emit2(b, OP_Sub, x, both), y);

    return node->op == OP_BitwiseOr ? any : emit2(b, OP_Sub, any, both);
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
        return emit2(b, OP_Mul, x, emit_two_to(b, y, VALUE_BITS));
    x = emit2(b, OP_FloorDiv, x, emit_two_to(b, y, VALUE_BITS - 1));

    struct value *rest = emit_two_to(
        b, emit_with_scalar(b, OP_Sub, emit_with_scalar(b, OP_Maximum, y, 0), VALUE_BITS - 1), 1);

    return is_uniformly(rest, 1) ? x : emit2(b, OP_FloorDiv, x, rest);
}
