#include "passes/target.h"

unsigned verdict_backends(const struct verdict *verdict, enum outcome least)
{
    unsigned backends = 0;

    for (int i = 0; i < MOST_BACKENDS; i++)
        if (verdict->on[i].outcome >= least)
            backends |= 1U << i;
    return backends;
}

bool support_allows(const struct support_policy *policy, const struct node *node)
{
    for (int i = 0; policy->allowed_ops && i < policy->allowed_ops->count; i++)
        if (streq(policy->allowed_ops->items[i], node->op_name))
            return true;
    return false;
}

const struct node *first_async_node(const struct target *target, const struct module *module)
{
    for_each_node (node, module->main)
        if (target->is_async(node->op))
            return node;
    return NULL;
}
