/*
 * Puts Keras 3's batch normalization back into inference mode. The update of a moving average
 * tells which statistic of the batch it stands for.
 *
 *     y = f(mean); Assign(moving, Read(moving) * m + mean * (1 - m))   =>   y = f(Read(moving))
 */
#include "passes/strip/batch_statistics.h"

#include <math.h>

#include "passes/match.h"

static const double ROUNDING = 1e-6; /* of a momentum and its complement */

static struct value *behind_cast(struct value *value)
{
    return made_by(value, OP_Cast) ? input(value->def, 0) : value;
}

/* Returns the x of x * k, or NULL. */
static struct value *scaled_operand(const struct value *value, double *k)
{
    const struct node *product = made_by(value, OP_Mul);

    return product && is_uniform(input(product, 1), k) ? input(product, 0) : NULL;
}

static bool use_moving_average(struct node *assign)
{
    const struct node *sum = made_by(behind_cast(input(assign, 1)), OP_AddV2);
    double momentum, rest;
    struct value *moving = sum ? scaled_operand(input(sum, 0), &momentum) : NULL;
    struct value *statistic = moving ? scaled_operand(input(sum, 1), &rest) : NULL;
    const struct node *read = statistic ? made_by(behind_cast(moving), OP_ReadVariableOp) : NULL;

    if (!read || input(read, 0) != input(assign, 0) || fabs(momentum + rest - 1) > ROUNDING ||
        !made_by(behind_cast(statistic), OP_Squeeze) ||
        !shape_compatible(shape_of(statistic), shape_of(moving)))
        return false;
    value_replace(statistic, moving);
    node_move_waiters(assign, NULL);
    return true;
}

int use_moving_averages(struct graph *graph)
{
    int count = 0;

    for_each_node (node, graph)
        count += node->op == OP_AssignVariableOp && strstr(input(node, 0)->def->name, "moving_") &&
                 use_moving_average(node);
    return count;
}
