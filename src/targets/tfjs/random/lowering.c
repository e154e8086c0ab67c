/* Lowers random ops for TF.js. */
#include "targets/tfjs/lowering.h"

static struct value *drop_seed(struct builder *b, struct node *node)
{
    if (attr_int(node, "seed") == 0)
        return NULL;
    return emit_like(b, node->op, node, VALUES(input(node, 0)), ATTRS(INT_ATTR("seed", 0)));
}

static const struct rule rules[] = {
    RULE(RandomStandardNormal, drop_seed),
    RULE(TruncatedNormal, drop_seed),
    RULE(RandomUniformInt, integers_from_uniform),
    RULE(Multinomial, multinomial_by_gumbel),
};

const struct rule_set lower_random_rules = RULE_SET(rules);
