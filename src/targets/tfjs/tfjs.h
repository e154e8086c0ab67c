/* What each TF.js 4.22 back end computes correctly, node by node. */
#ifndef TARGETS_TFJS_TFJS_H
#define TARGETS_TFJS_TFJS_H

#include "base/diagnostic_list.h"
#include "ir/graph.h"

enum tfjs_backend { TFJS_CPU, TFJS_WASM, TFJS_WEBGL, TFJS_BACKEND_COUNT };
enum { ON_CPU = 1 << TFJS_CPU, ON_WASM = 1 << TFJS_WASM, ON_WEBGL = 1 << TFJS_WEBGL, ON_ALL = 7 };

/* From best to worst. */
enum outcome {
    OUTCOME_RIGHT,
    OUTCOME_RISKY, /* right but for some values, or random: worth a warning, never a refusal */
    OUTCOME_THROWS,
    OUTCOME_WRONG, /* a bad result and no error */
};

struct finding {
    enum outcome outcome;
    const char *why;     /* continues "Conv2D on wasm: ..." */
    const char *way_out; /* a whole sentence, or NULL for the general advice */
};

struct verdict {
    struct finding on[TFJS_BACKEND_COUNT];
};

/* Judges a node as the writer would write it, from its inferred types. */
struct verdict tfjs_judge(const struct node *node);
/* The back ends, as ON_ bits, on which the outcome is at least this bad. */
unsigned verdict_backends(const struct verdict *verdict, enum outcome least);

const char *tfjs_backend_name(enum tfjs_backend backend);
/* The ON_ bits of the back ends that have the op at all. */
unsigned tfjs_backends_with(enum op op);
/* Whether the op is right in every form, given dtypes and ranks that TF.js has. */
bool tfjs_is_unconditional(enum op op);
bool tfjs_has_dtype(enum dtype dtype);
/* Whether the op makes a model need executeAsync. */
bool tfjs_is_async(enum op op);
/* The first such node, or NULL if `execute` will do. */
const struct node *tfjs_first_async_node(const struct module *module);

struct support_policy {
    unsigned required;           /* ON_ bits: a fault there is an error, elsewhere a warning */
    const name_vec *allowed_ops; /* the user registers kernels for these; may be NULL */
    bool allow_unknown_ops;      /* whatever TF.js lacks and no rule lowers is written as it is */
};

/* Whether the user named the node's op, so that it is neither rewritten nor judged. */
bool support_allows(const struct support_policy *policy, const struct node *node);

/* Judges every node. Nodes with the same fault share one diagnostic. Returns the ON_ bits of the
 * back ends on which nothing throws or is wrong. */
unsigned tfjs_review(const struct module *module, const struct support_policy *policy,
                     struct diagnostics *found);

#endif
