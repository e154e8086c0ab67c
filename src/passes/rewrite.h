/* Local rewrites: small rules in tables, and one driver that applies them until none fires. */
#ifndef PASSES_REWRITE_H
#define PASSES_REWRITE_H

#include "passes/match.h"
#include "passes/pass.h"

/*
 * Returns the value that replaces output 0, or NULL to decline; whatever it built before declining
 * is swept away. It replaces further outputs itself, with replace_outputs, once it is sure to fire.
 * It may return the node's own output after a change in place that leaves its values the same.
 * The node has no flaw and its inputs' dtypes are known, but any shape may be unknown.
 */
typedef struct value *rule_function(struct builder *b, struct node *node);

struct rule {
    enum op op;
    const char *name;
    rule_function *apply;
    enum op_fate fate;
    bool is_costed;
};

struct rule_set {
    const struct rule *rules;
    int count;
};

// clang-format off
#define RULE(op, function) {OP_##op, #function, function, FATE_KEPT, false}
/* A rule after which no node of the op is written. */
#define REMOVING_RULE(op, function) {OP_##op, #function, function, FATE_GONE, false}
/* A rule for a node of one output, whose result is kept only if the cost model finds it faster. */
#define COSTED_RULE(op, function) {OP_##op, #function, function, FATE_KEPT, true}
/* A rule that is offered every node. */
#define ANY_OP_RULE(function) {OP_COUNT, #function, function, FATE_KEPT, false}
#define RULE_SET(rules) {rules, (int)COUNT_OF(rules)}
// clang-format on

/*
 * Folds constants and applies the NULL-terminated lists of sets to every graph, whose types must be
 * inferred. Either list may be NULL. `lowering` is offered only the nodes that some back end
 * rejects; while it is given, a general rule that would build such a node is declined. A rule that
 * never stops firing is an error that names it.
 */
MUST_CHECK bool rewrite(struct pass *pass, const struct rule_set *const *general,
                        const struct rule_set *const *lowering);

/* Replaces the node by constants unless the model would grow. Large ones are computed lazily. */
rule_function fold_constants;
/* Emits a new value as a constant, even if the model grows. Returns it unchanged if it is none. */
struct value *emit_as_constant(struct builder *b, struct value *value);

#endif
