#include "passes/optimize/affine.h"

#include <math.h>

enum { MOST_ELEMENTS_READ = 1 << 20, MOST_NODES_FOLLOWED = 16 };

static bool match_step(const struct node *node, struct affine_step *step)
{
    if (node->flaw || dtype_of(output(node, 0)) != DT_FLOAT)
        return false;
    for (int i = 0; i < (op_has(node->op, COMMUTES) ? 2 : 1); i++) {
        *step = (struct affine_step){node, input(node, i), input(node, 1 - i)};
        if (!is_constant(step->x) && is_own_constant(step->k) && broadcasts_into(step->k, step->x))
            return shape_elements(shape_of(step->k)) > 0;
    }
    return false;
}

bool as_scale(const struct node *node, struct affine_step *step)
{
    if (node->op == OP_Neg) {
        *step = (struct affine_step){node, input(node, 0), NULL};
        return dtype_of(step->x) == DT_FLOAT;
    }
    return (node->op == OP_Mul || node->op == OP_RealDiv) && match_step(node, step) &&
           isfinite(amount_size(step));
}

bool as_shift(const struct node *node, struct affine_step *step)
{
    return (node->op == OP_AddV2 || node->op == OP_Sub) && match_step(node, step);
}

bool is_lone_scale(const struct value *value, struct affine_step *step)
{
    return has_one_use(value) && as_scale(value->def, step);
}

bool is_lone_shift(const struct value *value, struct affine_step *step)
{
    return has_one_use(value) && as_shift(value->def, step);
}

struct value *emit_amount(struct builder *b, const struct affine_step *step)
{
    switch (step->node->op) {
    case OP_Neg:
        return emit_float(b, -1);
    case OP_RealDiv:
        return emit2(b, OP_RealDiv, emit_float(b, 1), step->k);
    case OP_Sub:
        return emit1(b, OP_Neg, step->k);
    default:
        return step->k;
    }
}

static float amount_of(const struct affine_step *step, float k)
{
    return step->node->op == OP_RealDiv ? 1 / k : step->node->op == OP_Sub ? -k : k;
}

double amount_size(const struct affine_step *step)
{
    if (!step->k)
        return 1;

    struct tensor *k =
        shape_elements(shape_of(step->k)) <= MOST_ELEMENTS_READ ? load_constant(step->k) : NULL;
    float largest = k ? 0 : INFINITY;

    for (int64_t i = 0; k && i < k->count; i++) {
        float size = fabsf(amount_of(step, k->f32[i]));

        largest = isfinite(k->f32[i]) ? MAX(largest, size) : INFINITY;
    }
    tensor_release(k);
    return largest;
}

bool amount_is_uniform(const struct affine_step *step, double *amount)
{
    *amount = -1;
    if (!step->k)
        return true;
    if (!is_uniform(step->k, amount))
        return false;
    *amount = amount_of(step, (float)*amount);
    return true;
}

bool amount_is_per_channel(const struct affine_step *step)
{
    int64_t count = step->k ? shape_elements(shape_of(step->k)) : 1;

    return count == 1 || count == dim_of(step->k, -1);
}

struct value *emit_vector_of(struct builder *b, double number, int64_t count)
{
    return emit_constant(b, constant_repeat(tensor_scalar(DT_FLOAT, number), &SHAPE(count)));
}

struct value *emit_channel_amount(struct builder *b, const struct affine_step *step,
                                  int64_t channels)
{
    double amount;

    if (amount_is_uniform(step, &amount))
        return emit_vector_of(b, amount, channels);

    struct value *k = emit_amount(b, step);

    return rank_of(k) == 1 ? k : emit_reshape(b, k, &SHAPE(channels));
}

bool is_own_constant(const struct value *value)
{
    return value->type.value || (is_constant(value) && has_one_use(value));
}

static bool rounds(const struct node *node)
{
    return op_among(node->op, OP_Floor, OP_Ceil, OP_Round, OP_Rint, OP_FloorDiv, OP_FloorMod,
                    OP_Equal, OP_NotEqual) ||
           (node->op == OP_Cast && !dtype_is_float(attr_dtype(node, "DstT")));
}

bool feeds_rounding(const struct value *value)
{
    const struct value *pending[MOST_NODES_FOLLOWED + 1] = {value};
    int count = 1, followed = 0;

    while (count > 0) {
        const struct value *next = pending[--count];

        for (const struct use *use = next->uses; use && followed < MOST_NODES_FOLLOWED;
             use = use->next, followed++) {
            enum op op = use->user->op;

            if (rounds(use->user))
                return true;
            if (op == OP_AddV2 || op == OP_Sub || op == OP_Mul || op == OP_RealDiv || op == OP_Neg)
                pending[count++] = output(use->user, 0);
        }
    }
    return false;
}
