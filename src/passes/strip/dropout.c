/*
 * Removes dropout. It also runs on the source, which is not canonicalized, so it matches synonyms.
 *
 *     x / keep * floor(keep + RandomUniform)   =>   x
 */
#include "passes/strip/dropout.h"

#include <math.h>

#include "base/mention.h"
#include "passes/passes.h"

enum { MOST_STEPS = 8 };

static const double ROUNDING = 2e-3; /* of a rate in a half float */

static struct value *behind_copies(const struct value *value)
{
    struct value *found = output(value->def, value->index);

    for (int i = 0; i < MOST_STEPS && (made_by(found, OP_Identity) || made_by(found, OP_Cast)); i++)
        found = input(found->def, 0);
    return found;
}

static bool is_sum(const struct node *node)
{
    return node->op == OP_Add || node->op == OP_AddV2;
}

/* Returns the op that draws the value, looking through the u * 1 + 0 of tf.random.uniform. */
static struct node *uniform_behind(const struct value *value)
{
    for (int i = 0; i < MOST_STEPS; i++) {
        struct node *node = behind_copies(value)->def;

        if (op_among(node->op, OP_RandomUniform, OP_StatelessRandomUniform,
                     OP_StatelessRandomUniformV2))
            return node;
        if ((!is_sum(node) && node->op != OP_Mul) ||
            !is_uniformly(input(node, 1), node->op == OP_Mul))
            return NULL;
        value = input(node, 0);
    }
    return NULL;
}

static double number_in(const struct value *value)
{
    double number;

    return is_uniform(value, &number) ? number : NAN;
}

bool match_mask(const struct value *value, struct dropout_mask *mask)
{
    const struct node *node = behind_copies(value)->def;

    *mask = (struct dropout_mask){0};
    if (node->op == OP_GreaterEqual || node->op == OP_Greater)
        *mask =
            (struct dropout_mask){uniform_behind(input(node, 0)), 1 - number_in(input(node, 1))};
    if (node->op == OP_Less || node->op == OP_LessEqual)
        *mask = (struct dropout_mask){uniform_behind(input(node, 0)), number_in(input(node, 1))};
    for (int i = 0; node->op == OP_Floor && is_sum(input(node, 0)->def) && !mask->random && i < 2;
         i++)
        *mask = (struct dropout_mask){uniform_behind(input(input(node, 0)->def, i)),
                                      number_in(input(input(node, 0)->def, 1 - i))};
    return mask->random != NULL;
}

/* Where nothing is dropped there is no rate to round, so a factor near 1 is the model's own. */
static bool restores_mean(double keep, double factor)
{
    return keep == 1 ? factor == 1 : fabs(keep * factor - 1) < ROUNDING;
}

/* Returns the x of x / keep or x * (1 / keep), or NULL. If keep is 1, the scale may be absent. */
static struct value *without_scale(struct value *value, double keep)
{
    const struct node *node = value->def;

    if ((node->op == OP_Div || node->op == OP_RealDiv) &&
        restores_mean(keep, 1 / number_in(input(node, 1))))
        return input(node, 0);
    for (int i = 0; node->op == OP_Mul && i < 2; i++)
        if (restores_mean(keep, number_in(input(node, 1 - i))))
            return input(node, i);
    return keep == 1 ? value : NULL;
}

static bool is_zeros(const struct value *value)
{
    return is_uniformly(value, 0) || made_by(value, OP_ZerosLike);
}

/* Returns the x of x * mask or select(mask, x, 0), or NULL. */
static struct value *without_mask(const struct node *node, struct dropout_mask *mask)
{
    if (node->op == OP_Select || node->op == OP_SelectV2)
        return is_zeros(input(node, 2)) && match_mask(input(node, 0), mask) ? input(node, 1) : NULL;
    for (int i = 0; node->op == OP_Mul && i < 2; i++)
        if (match_mask(input(node, 1 - i), mask))
            return input(node, i);
    return NULL;
}

/* Returns the x of a dropout, or NULL. The scale may apply to x, the mask or their product. */
static struct value *dropout_input(const struct node *node, struct dropout_mask *mask)
{
    struct value *x = without_mask(node, mask);

    if (x)
        return without_scale(x, mask->keep);
    for (int i = 0; (node->op == OP_Mul || node->op == OP_Div || node->op == OP_RealDiv) && i < 2;
         i++) {
        struct value *operand = input(node, i);
        const struct node *inner = operand->def;

        x = without_mask(inner, mask);
        if (x && without_scale(output(node, 0), mask->keep) == operand)
            return x;
        if (node->op == OP_Mul && inner->input_count == 2 && match_mask(input(inner, 0), mask) &&
            without_scale(operand, mask->keep) == input(inner, 0))
            return input(node, 1 - i);
    }
    return NULL;
}

/* A mask that is larger than x draws samples from it, which is no dropout. */
static bool keeps_shape(const struct value *x, const struct value *result)
{
    for (int axis = -rank_of(x); rank_of(x) != UNKNOWN && axis < 0; axis++)
        if (dim_of(x, axis) == 1 && rank_of(result) != UNKNOWN && dim_of(result, axis) != 1)
            return false;
    return shape_compatible(shape_of(x), shape_of(result)) &&
           (rank_of(x) != 0 || rank_of(result) == 0);
}

struct dropout_count bypass_all_dropout(struct module *module)
{
    struct dropout_count count = {0};

    for_each_module_node (node, module) {
        struct dropout_mask mask;
        struct value *x = node->flaw ? NULL : dropout_input(node, &mask);

        if (x && mask.keep > 0 && mask.keep <= 1 && output(node, 0)->uses &&
            keeps_shape(x, output(node, 0))) {
            value_replace(output(node, 0), x);
            count.idle += mask.keep == 1;
            count.active += mask.keep != 1;
        }
    }
    return count;
}

bool strip_dropout(struct pass *pass)
{
    struct dropout_count count = bypass_all_dropout(pass->module);

    pass_count_removed(pass, "dropout layers", count.idle + count.active);
    pass->bypassed_dropout |= count.active > 0;
    if (count.active > 0) {
        add_warning(
            pass->diagnostics, NULL,
            "dropout that was always on is removed, so the results no longer vary from run to run");
        diagnose_remedy(pass->diagnostics,
                        "If the model samples with it on purpose, pass " OPTION_IS(
                            "disable-pass", "strip-dropout") ".");
    }
    return true;
}
