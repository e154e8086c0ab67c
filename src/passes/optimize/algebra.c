/* Identities of element-wise arithmetic. */
#include <float.h>

#include "passes/optimize/linear_layers.h"
#include "passes/passes.h"
#include "passes/strip/dropout.h"

/* Whether one amount broadcasts into the other. Combining [n,1] with [1,m] would store n * m. */
static bool amounts_nest(const struct affine_step *a, const struct affine_step *b)
{
    return !a->k || !b->k || broadcasts_into(a->k, b->k) || broadcasts_into(b->k, a->k);
}

/* (x * j) * k => x * (j * k) */
static struct value *merge_scales(struct builder *b, struct node *node)
{
    struct affine_step outer, inner;

    if (!as_scale(node, &outer) || !is_lone_scale(outer.x, &inner) ||
        !amounts_nest(&inner, &outer) || feeds_rounding(output(node, 0)))
        return NULL;

    double size = amount_size(&inner) * amount_size(&outer);

    if (size > FLT_MAX || size < FLT_MIN)
        return NULL;

    struct value *first = emit_amount(b, &inner);

    return emit_mul(b, inner.x, emit_mul(b, first, emit_amount(b, &outer)));
}

/* (x + j) + k => x + (j + k) */
static struct value *merge_shifts(struct builder *b, struct node *node)
{
    struct affine_step outer, inner;

    if (!as_shift(node, &outer) || !is_lone_shift(outer.x, &inner) ||
        !amounts_nest(&inner, &outer) ||
        MAX(amount_size(&inner), amount_size(&outer)) > LARGEST_SHIFT ||
        feeds_rounding(output(node, 0)))
        return NULL;

    struct value *first = emit_amount(b, &inner);

    return emit_add(b, inner.x, emit_add(b, first, emit_amount(b, &outer)));
}

static bool is_shifted_next(const struct value *value)
{
    struct affine_step next;

    return has_one_use(value) && as_shift(value->uses->user, &next);
}

/* (x + j) * k => x * k + j * k, where one of the two then merges with its neighbour */
static struct value *distribute_scale(struct builder *b, struct node *node)
{
    struct affine_step scale, shift, before;

    if (!as_scale(node, &scale) || !is_lone_shift(scale.x, &shift) ||
        !amounts_nest(&shift, &scale) || feeds_rounding(output(node, 0)))
        return NULL;
    if (!(takes_scale(scale.x) && amount_is_per_channel(&scale)) &&
        !is_lone_scale(shift.x, &before) && !is_shifted_next(output(node, 0)))
        return NULL;

    struct value *factor = emit_amount(b, &scale);
    struct value *moved = emit_mul(b, emit_amount(b, &shift), factor);
    struct value *sum = emit_add(b, emit_mul(b, shift.x, factor), moved);

    if (!as_shift(sum->def, &shift))
        return NULL;
    return amount_size(&shift) <= LARGEST_SHIFT ? sum : NULL;
}

/* pow(x, 2) => square(x) */
static struct value *pow_as_square(struct builder *b, struct node *node)
{
    bool squares =
        is_uniformly(input(node, 1), 2) && broadcasts_into(input(node, 1), input(node, 0));

    return squares && dtype_of(input(node, 0)) == DT_FLOAT ? emit1(b, OP_Square, input(node, 0))
                                                           : NULL;
}

/* !!x => x */
static struct value *cancel_not(struct builder *b, struct node *node)
{
    struct node *inner = made_by(input(node, 0), OP_LogicalNot);

    (void)b;
    return inner ? input(inner, 0) : NULL;
}

/* A dropout mask that keeps everything becomes ones, where strip_dropout did not match its use. */
static struct value *fill_full_mask(struct builder *b, struct node *node)
{
    struct dropout_mask mask;

    if (!match_mask(output(node, 0), &mask) || mask.keep != 1 ||
        !has_shape_of(output(node, 0), output(mask.random, 0)))
        return NULL;
    return emit2(b, OP_Fill, input(mask.random, 0), emit_scalar(b, dtype_of(output(node, 0)), 1));
}

/* Whether `tile` only repeats unit axes up to sizes that `other` is known to have. */
static bool broadcasting_would_tile(const struct node *tile, const struct value *other)
{
    struct ints times;

    if (!known_ints(input(tile, 1), &times))
        return false;
    for (int axis = -times.count; axis < 0; axis++) {
        int64_t count = times.at[times.count + axis];

        if (count != 1 && (dim_of(input(tile, 0), axis) != 1 || dim_of(other, axis) != count))
            return false;
    }
    return true;
}

/* op(tile(x), y) => op(x, y) */
static struct value *tile_by_broadcasting(struct builder *b, struct node *node)
{
    for (int i = 0; i < 2; i++) {
        const struct node *tile = made_by(input(node, i), OP_Tile);

        if (tile && broadcasting_would_tile(tile, input(node, 1 - i)))
            return emit_with_input(b, node, i, input(tile, 0));
    }
    return NULL;
}

static const struct rule rules[] = {
    RULE(Mul, merge_scales),         RULE(RealDiv, merge_scales),
    RULE(Neg, merge_scales),         RULE(AddV2, merge_shifts),
    RULE(Sub, merge_shifts),         RULE(Mul, distribute_scale),
    RULE(RealDiv, distribute_scale), RULE(Neg, distribute_scale),
    RULE(Pow, pow_as_square),        RULE(LogicalNot, cancel_not),
    RULE(Floor, fill_full_mask),     RULE(GreaterEqual, fill_full_mask),
    RULE(Less, fill_full_mask),      RULE(SelectV2, tile_by_broadcasting),
    RULE(Mul, tile_by_broadcasting), RULE(AddV2, tile_by_broadcasting),
};

const struct rule_set algebra_rules = RULE_SET(rules);
