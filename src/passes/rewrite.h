/* Local rewrites: small rules in tables, and one driver that applies them until none fires. */
#ifndef PASSES_REWRITE_H
#define PASSES_REWRITE_H

#include "passes/match.h"
#include "passes/pass.h"

/*
 * Returns the value that replaces output 0, or NULL to decline; whatever it built before declining
 * is swept away. It replaces further outputs itself, with value_replace, once it is sure to fire.
 * It may return the node's own output after a change in place that leaves its values the same.
 * The node has no flaw and its inputs' dtypes are known, but any shape may be unknown.
 */
typedef struct value *rule_function(struct builder *b, struct node *node);

struct rule {
    enum op op;
    const char *name;
    rule_function *apply;
};

struct rule_set {
    const struct rule *rules;
    int count;
};

#define RULE(op, function)                                                                         \
    {                                                                                              \
        OP_##op, #function, function                                                               \
    }
/* A rule that is offered every node. */
#define ANY_OP_RULE(function)                                                                      \
    {                                                                                              \
        OP_COUNT, #function, function                                                              \
    }
#define RULE_SET(rules)                                                                            \
    {                                                                                              \
        rules, (int)COUNT_OF(rules)                                                                \
    }

/*
 * Folds constants and applies the NULL-terminated lists of sets to every graph, whose types must be
 * inferred. `lowering` is offered only the nodes that some TF.js back end rejects; either list may
 * be NULL. A rule that never stops firing is an error that names it.
 */
MUST_CHECK bool rewrite(struct pass *pass, const struct rule_set *const *general,
                        const struct rule_set *const *lowering);

/* Replaces the node by constants unless the model would grow. Large ones are computed lazily. */
rule_function fold_constants;

#endif
