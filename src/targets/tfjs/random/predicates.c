/* What TF.js gets wrong of random ops. */
#include "targets/tfjs/predicates.h"
#include "base/mention.h"

void tfjs_random_uniform(const struct node *node, struct verdict *verdict)
{
    (void)node;
    risky_on(verdict, ON_ALL, "TF.js draws its own random numbers, whatever the seed",
             "For repeatable results, feed the numbers: name the node in " OPTION("inputs") ".");
}

void tfjs_random_normal(const struct node *node, struct verdict *verdict)
{
    tfjs_random_uniform(node, verdict);
    if (attr_int(node, "seed") != 0)
        wrong_on(verdict, ON_ALL, "with a seed, every run draws the same numbers", NULL);
}

void tfjs_random_int(const struct node *node, struct verdict *verdict)
{
    (void)node;
    wrong_on(verdict, ON_ALL, "it ignores the bounds", NULL);
}

void tfjs_multinomial(const struct node *node, struct verdict *verdict)
{
    tfjs_random_normal(node, verdict);
    if (dim_of(input(node, 0), 0) != 1)
        wrong_on(verdict, ON_CPU, "all rows share their random numbers", NULL);
    if (dtype_of(input(node, 0)) != DT_FLOAT || dim_of(input(node, 0), 1) == 1)
        throws_on(verdict, ON_ALL, "it needs float logits for two classes or more", NULL);
}
