/* Keeps the wrapping of 8- and 16-bit integers, and the rounding of 16-bit floats, in 32 bits. */
#include <math.h>

#include "ops/elementwise/arithmetic.h"
#include "targets/tfjs/narrow/narrow.h"

static int bits_of(enum dtype dtype)
{
    return 8 * (int)dtype_size(dtype);
}

static bool holds_all_of(enum dtype to, enum dtype from)
{
    if (from == to || from == DT_BOOL)
        return true;
    if (dtype_is_float(to))
        return bits_of(from) == 8;
    if (narrow_dtype(from) != DT_INT32)
        return false;
    if (dtype_is_unsigned(from) == dtype_is_unsigned(to))
        return bits_of(from) <= bits_of(to);
    return dtype_is_unsigned(from) && bits_of(from) < bits_of(to);
}

/* Whether the result may be a number that the dtype of the operands cannot hold. */
static bool makes_new_numbers(enum op op, enum dtype dtype)
{
    if (op_among(op, OP_Maximum, OP_Minimum, OP_ClipByValue, OP_SelectV2, OP_Relu, OP_Relu6,
                 OP_Sign, OP_Floor, OP_Ceil, OP_Round, OP_Rint, OP_TruncateMod, OP_Mod,
                 OP_BitwiseAnd, OP_BitwiseOr, OP_BitwiseXor))
        return false;
    if (dtype_is_float(dtype) ? op == OP_Neg || op == OP_Abs : op == OP_FloorMod || op == OP_Mean)
        return false;
    if (dtype_is_unsigned(dtype) && op_among(op, OP_Div, OP_RealDiv, OP_FloorDiv, OP_TruncateDiv))
        return false;
    return op_has(op, ELEMENTWISE) ||
           op_among(op, OP_BiasAdd, OP_BiasAddV1, OP_Sum, OP_Mean, OP_Prod, OP_Cumsum, OP_Cumprod,
                    OP_Softmax, OP_LogSoftmax, OP_L2Loss, OP_EuclideanNorm, OP_SegmentSum,
                    OP_UnsortedSegmentSum, OP_ScatterNd, OP_TensorScatterAdd, OP_MatMul,
                    OP_BatchMatMul, OP_BatchMatMulV2, OP_BatchMatMulV3);
}

bool needs_emulation(const struct node *node)
{
    enum dtype dtype = node->output_count == 1 ? dtype_of(output(node, 0)) : DT_UNKNOWN;

    if (node->flaw || narrow_dtype(dtype) == dtype || bits_of(dtype) > 16)
        return false;
    if (node->op == OP_Cast)
        return !holds_all_of(dtype, dtype_of(input(node, 0)));
    return makes_new_numbers(node->op, dtype);
}

static struct value *emit_wrap(struct builder *b, struct value *x, enum dtype dtype)
{
    double span = ldexp(1, bits_of(dtype));

    if (dtype_is_unsigned(dtype))
        return emit_with_scalar(b, OP_FloorMod, x, span);
    x = emit_with_scalar(b, OP_FloorMod, emit_shifted(b, x, span / 2), span);
    return emit_with_scalar(b, OP_Sub, x, span / 2);
}

/* Veltkamp's splitting: with c = x * (2^n + 1), c - (c - x) is x rounded to n bits fewer. */
static struct value *emit_dropping_bits(struct builder *b, struct value *x, int bits)
{
    struct value *c = emit_scaled(b, x, ldexp(1, bits) + 1);

    return emit_sub(b, c, emit_sub(b, c, x));
}

/* A factor that keeps the splitting of large numbers from overflowing. */
static struct value *emit_safe_scale(struct builder *b, struct value *x)
{
    return emit_select(b, emit_with_scalar(b, OP_Less, emit1(b, OP_Abs, x), 0x1p100),
                       emit_float(b, 1), emit_float(b, 0x1p-24));
}

/* Rounds toward 0 to a 16-bit float's fraction: where the nearest is larger, the one before. */
static struct value *emit_truncation(struct builder *b, struct value *x, enum dtype dtype)
{
    int kept = fraction_bits(dtype), dropped = fraction_bits(DT_FLOAT) - kept;
    struct value *scale = emit_safe_scale(b, x);
    struct value *scaled = emit_mul(b, x, scale), *nearest = emit_dropping_bits(b, scaled, dropped);
    struct value *before =
        emit_dropping_bits(b, emit_scaled(b, nearest, 1 - ldexp(1, -kept - 1)), dropped);
    struct value *is_larger =
        emit2(b, OP_Greater, emit1(b, OP_Abs, nearest), emit1(b, OP_Abs, scaled));

    return emit_select(b, emit1(b, OP_IsFinite, x),
                       emit_div(b, emit_select(b, is_larger, before, nearest), scale), x);
}

static struct value *emit_rounding(struct builder *b, struct value *x, enum dtype dtype)
{
    if (dtype == DT_BFLOAT16) {
        struct value *scale = emit_safe_scale(b, x);
        struct value *rounded =
            emit_div(b, emit_dropping_bits(b, emit_mul(b, x, scale), 16), scale);

        return emit_select(b, emit1(b, OP_IsFinite, x), rounded, x);
    }

    struct value *size = emit1(b, OP_Abs, x);
    struct value *steps = emit1(b, OP_Round, emit_scaled(b, x, 0x1p24));
    struct value *subnormal = emit_scaled(b, steps, 0x1p-24);
    struct value *normal = emit_dropping_bits(b, x, 13);
    struct value *finite =
        emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, size, 0x1p-14), subnormal, normal);
    struct value *infinite = emit_scaled(b, x, INFINITY);

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, size, 65520), finite, infinite);
}

static struct value *emit_unwrapped(struct builder *b, const struct node *node, enum dtype original)
{
    struct value *x = input(node, 0);

    if (node->op == OP_Cast && attr_bool(node, "Truncate") && dtype_is_float(original) &&
        dtype_of(x) == DT_FLOAT)
        return emit_truncation(b, x, original);
    if (node->op == OP_Cast)
        return emit_cast(b, x, narrow_dtype(original));
    if (node->op == OP_LeftShift || node->op == OP_RightShift) /* never by the whole width */
        return emit_with_input(
            b, node, 1, emit_with_scalar(b, OP_Minimum, input(node, 1), bits_of(original) - 1));
    return emit_with_input(b, node, 0, x);
}

void emulate_dtype(struct node *node, enum dtype original)
{
    struct builder b = {node->graph, node->name};
    struct value *x = emit_unwrapped(&b, node, original);

    x = dtype_is_float(original) ? emit_rounding(&b, x, original) : emit_wrap(&b, x, original);
    node_set_name(x->def, node->name);
    value_replace(output(node, 0), x);
    node_remove(node);
}
