/*
 * Computes with real and imaginary parts in place of complex numbers. Each result is wrapped in a
 * Complex node that its users look through, so those remain only at the model's inputs and
 * outputs, in loops, and around FFTs of unknown length.
 */
#include "ops/core/operands.h"
#include "passes/decompose/decompose.h"

static bool is_complex(const struct value *value)
{
    return dtype_of(value) == DT_COMPLEX64;
}

/* Emits Real or Imag of z. A constant is split here: folding would leave a large one whole. */
static struct value *emit_part(struct builder *b, enum op op, struct value *z)
{
    struct value *part = emit1(b, op, z);
    struct tensor *whole = load_constant(z), *numbers = NULL;

    if (whole && evaluate_node(part->def, &whole, &numbers, NULL))
        part = emit_tensor(b, numbers);
    tensor_release(whole);
    return part;
}

static struct value *emit_spread_over(struct builder *b, struct value *x, struct value *other)
{
    if (shape_equal(shape_of(x), shape_of(other)) || broadcasts_into(other, x))
        return x;
    return emit_add(b, x, emit1(b, OP_ZerosLike, other));
}

struct pair emit_parts(struct builder *b, struct value *z)
{
    struct node *joined = made_by(z, OP_Complex);

    if (!joined)
        return (struct pair){emit_part(b, OP_Real, z), emit_part(b, OP_Imag, z)};

    struct value *re = input(joined, 0), *im = input(joined, 1);

    return (struct pair){emit_spread_over(b, re, im), emit_spread_over(b, im, re)};
}

struct value *emit_pair(struct builder *b, struct pair z)
{
    return emit2(b, OP_Complex, z.re, z.im);
}

static struct pair emit_conjugate(struct builder *b, struct pair z)
{
    return (struct pair){z.re, emit1(b, OP_Neg, z.im)};
}

static struct pair emit_by_real(struct builder *b, enum op op, struct pair z, struct value *factor)
{
    return (struct pair){emit2(b, op, z.re, factor), emit2(b, op, z.im, factor)};
}

static struct value *emit_squared_size(struct builder *b, struct pair z)
{
    return emit_add(b, emit1(b, OP_Square, z.re), emit1(b, OP_Square, z.im));
}

static struct value *emit_magnitude(struct builder *b, struct pair z)
{
    return emit1(b, OP_Sqrt, emit_squared_size(b, z));
}

/* Emits the argument of z. GPUs leave atan2(0, 0) undefined, and silent audio is full of it. */
static struct value *emit_angle(struct builder *b, struct pair z)
{
    struct value *is_zero = emit_and(b, emit_is_zero(b, z.re), emit_is_zero(b, z.im));

    return emit_scalar_where(b, is_zero, 0, emit2(b, OP_Atan2, z.im, z.re));
}

static struct pair emit_polar(struct builder *b, struct value *size, struct value *angle)
{
    return emit_by_real(b, OP_Mul, (struct pair){emit1(b, OP_Cos, angle), emit1(b, OP_Sin, angle)},
                        size);
}

static struct pair emit_exp(struct builder *b, struct pair z)
{
    return emit_polar(b, emit1(b, OP_Exp, z.re), z.im);
}

static struct pair emit_log(struct builder *b, struct pair z)
{
    return (struct pair){emit1(b, OP_Log, emit_magnitude(b, z)), emit_angle(b, z)};
}

static bool is_real(struct pair z)
{
    return made_by(z.im, OP_ZerosLike) || is_uniformly(z.im, 0);
}

/* Multiplies with `op`, a Mul or a MatMul like `model`. A real factor saves half the work. */
static struct pair emit_product(struct builder *b, enum op op, const struct node *model,
                                struct pair x, struct pair y)
{
    struct value *real = emit_like(b, op, model, VALUES(x.re, y.re), NO_ATTRS),
                 *opposed = emit_like(b, op, model, VALUES(x.im, y.im), NO_ATTRS),
                 *left = emit_like(b, op, model, VALUES(x.im, y.re), NO_ATTRS),
                 *right = emit_like(b, op, model, VALUES(x.re, y.im), NO_ATTRS);

    if (is_real(x) || is_real(y))
        return (struct pair){real, is_real(x) ? right : left};
    return (struct pair){emit_sub(b, real, opposed), emit_add(b, left, right)};
}

static struct pair emit_reciprocal(struct builder *b, struct pair z)
{
    return emit_by_real(b, OP_RealDiv, emit_conjugate(b, z), emit_squared_size(b, z));
}

/* x^y => exp(y log x), with the logarithm kept finite so that 0^y is not NaN */
static struct pair emit_power(struct builder *b, const struct node *node, struct pair x,
                              struct pair y)
{
    struct pair log = emit_log(b, x);

    log.re = emit_with_scalar(b, OP_Maximum, log.re, -1e30);
    return emit_exp(b, emit_product(b, OP_Mul, node, log, y));
}

static struct value *lower_function(struct builder *b, const struct node *node, struct pair z)
{
    switch (node->op) {
    case OP_Real:
        return made_by(z.re, OP_Real) && input(z.re->def, 0) == input(node, 0) ? NULL : z.re;
    case OP_Imag:
        return made_by(z.im, OP_Imag) && input(z.im->def, 0) == input(node, 0) ? NULL : z.im;
    case OP_Cast:
        return is_complex(output(node, 0)) ? input(node, 0)
                                           : emit_cast(b, z.re, dtype_of(output(node, 0)));
    case OP_ComplexAbs:
        return emit_magnitude(b, z);
    case OP_Angle:
        return emit_angle(b, z);
    case OP_Conj:
        return emit_pair(b, emit_conjugate(b, z));
    case OP_Exp:
        return emit_pair(b, emit_exp(b, z));
    case OP_Log:
        return emit_pair(b, emit_log(b, z));
    case OP_Sqrt:
        return emit_pair(b, emit_polar(b, emit1(b, OP_Sqrt, emit_magnitude(b, z)),
                                       emit_scaled(b, emit_angle(b, z), 0.5)));
    case OP_Rsqrt:
        return emit1(b, OP_Reciprocal, emit1(b, OP_Sqrt, input(node, 0)));
    case OP_Square:
        return emit_pair(b, emit_product(b, OP_Mul, node, z, z));
    case OP_Reciprocal:
        return emit_pair(b, emit_reciprocal(b, z));
    case OP_Sign:
        return emit_pair(b, emit_by_real(b, OP_DivNoNan, z, emit_magnitude(b, z)));
    case OP_Shape:
    case OP_Size:
    case OP_Rank:
        return emit_with_input(b, node, 0, z.re);
    case OP_OnesLike:
        return emit_cast(b, emit1(b, OP_OnesLike, z.re), DT_COMPLEX64);
    default:
        return NULL;
    }
}

static struct pair emit_adjoint_if(struct builder *b, const struct node *node, const char *flag,
                                   struct pair z)
{
    return has_flag(node, flag) ? emit_conjugate(b, z) : z;
}

static struct value *lower_combination(struct builder *b, const struct node *node, struct pair x,
                                       struct pair y)
{
    switch (node->op) {
    case OP_Mul:
    case OP_MatMul:
    case OP_BatchMatMul:
    case OP_BatchMatMulV2:
    case OP_Einsum:
        return emit_pair(b, emit_product(b, node->op, node, emit_adjoint_if(b, node, "adj_x", x),
                                         emit_adjoint_if(b, node, "adj_y", y)));
    case OP_Div:
    case OP_RealDiv:
        return emit_pair(b, emit_product(b, OP_Mul, node, x, emit_reciprocal(b, y)));
    case OP_Pow:
        return emit_pair(b, emit_power(b, node, x, y));
    case OP_Equal:
    case OP_NotEqual:
        return emit2(b, node->op == OP_Equal ? OP_LogicalAnd : OP_LogicalOr,
                     emit2(b, node->op, x.re, y.re), emit2(b, node->op, x.im, y.im));
    case OP_SquaredDifference:
        x = (struct pair){emit_sub(b, x.re, y.re), emit_sub(b, x.im, y.im)};
        return emit_cast(b, emit_squared_size(b, x), DT_COMPLEX64);
    default:
        return NULL;
    }
}

/* Whether the op only moves, adds or clears elements, and so treats both parts alike. */
static bool is_linear(const struct node *node)
{
    return op_has(node->op, RESHAPES | SLICES | JOINS | PADS | GATHERS) ||
           op_among(node->op, OP_Add, OP_AddV2, OP_AddN, OP_Sub, OP_Neg, OP_Sum, OP_Cumsum,
                    OP_SelectV2, OP_Identity, OP_Snapshot, OP_BroadcastTo, OP_Fill, OP_ZerosLike,
                    OP_Transpose, OP_Tile, OP_ReverseV2, OP_Roll, OP_ScatterNd,
                    OP_TensorScatterUpdate, OP_TensorScatterAdd);
}

static struct value *apply_to_each_part(struct builder *b, struct node *node)
{
    value_vec reals = {0}, imaginaries = {0};

    for (int i = 0; i < node->input_count; i++) {
        struct value *x = input(node, i);
        struct pair z = is_complex(x) ? emit_parts(b, x) : (struct pair){x, x};

        vec_push(&reals, z.re);
        vec_push(&imaginaries, z.im);
    }

    struct node *re = emit_node(b, node->op, VALUES_OF(reals), node->attrs),
                *im = emit_node(b, node->op, VALUES_OF(imaginaries), node->attrs);

    vec_free(&reals);
    vec_free(&imaginaries);
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), emit2(b, OP_Complex, output(re, i), output(im, i)));
    return emit2(b, OP_Complex, output(re, 0), output(im, 0));
}

static struct value *lower_from_real(struct builder *b, const struct node *node)
{
    if (node->op == OP_Cast) {
        struct value *re = emit_cast(b, input(node, 0), DT_FLOAT);

        return emit2(b, OP_Complex, re, emit1(b, OP_ZerosLike, re));
    }
    if (node->op != OP_Complex)
        return NULL;

    struct pair z = emit_parts(b, output(node, 0));

    return shape_compatible(shape_of(input(node, 0)), shape_of(input(node, 1))) ? NULL
                                                                                : emit_pair(b, z);
}

struct value *lower_complex(struct builder *b, struct node *node)
{
    if (is_complex(output(node, 0)) && is_linear(node))
        return apply_to_each_part(b, node);
    if (node->input_count == 0)
        return NULL;
    if (!is_complex(input(node, 0)))
        return is_complex(output(node, 0)) ? lower_from_real(b, node) : NULL;
    if (node->input_count == 1)
        return lower_function(b, node, emit_parts(b, input(node, 0)));
    if (node->input_count != 2 || !is_complex(input(node, 1)))
        return NULL;
    return lower_combination(b, node, emit_parts(b, input(node, 0)), emit_parts(b, input(node, 1)));
}

/* conjugate_transpose(x) => transpose(conj(x)) */
struct value *lower_conjugate_transpose(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit2(b, OP_Transpose, dtype_of(x) == DT_COMPLEX64 ? emit1(b, OP_Conj, x) : x,
                 input(node, 1));
}
