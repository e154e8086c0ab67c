/*
 * The seam between conversion and the runtime that it writes for. Everything outside src/targets
 * learns what a runtime can do through a `struct target`.
 */
#ifndef PASSES_TARGET_H
#define PASSES_TARGET_H

#include "base/diagnostic_list.h"
#include "ir/graph.h"

/* A set of back ends is a bit mask, with bit i for the target's back end i. */
enum { MOST_BACKENDS = 8 };

/* Of two faults of a node, the later here is the one that shows: what throws has no result. */
enum outcome {
    OUTCOME_RIGHT,
    OUTCOME_RISKY,   /* right but for some values, or random: worth a warning, never a refusal */
    OUTCOME_WRONG,   /* a bad result and no error */
    OUTCOME_ERRATIC, /* is wrong or throws, depending on the sizes or on the state of memory */
    OUTCOME_THROWS,
};

struct finding {
    enum outcome outcome;
    const char *why;     /* continues "Conv2D on BACKEND: ..." */
    const char *way_out; /* a whole sentence, or NULL for the general advice */
};

/* What each back end makes of one node. */
struct verdict {
    struct finding on[MOST_BACKENDS];
    unsigned
        mended_last; /* the back ends whose fault a final stage mends, so no rule need avoid it */
};

/* What becomes of an op on one back end, as `tf2js ops` shows it. */
enum op_support {
    SUPPORT_NO,        /* refused, unless constant folding removes it */
    SUPPORT_REWRITTEN, /* replaced by other ops or removed, and refused where that fails */
    SUPPORT_CHECKED,   /* written in some forms, and else rewritten or refused */
    SUPPORT_YES,       /* written as it is */
};

/* What the user demands of the back ends. */
struct support_policy {
    unsigned required;           /* a fault on these back ends is an error, elsewhere a warning */
    const name_vec *allowed_ops; /* the user registers kernels for these; may be NULL */
    bool allow_unknown_ops;      /* an op that the target lacks and no rule lowers is written */
};

/* Roughly the nanoseconds that each back end takes, for a batch of 1. */
struct cost {
    double on[MOST_BACKENDS];
};

struct stage;

struct target {
    const char *name;
    const char *const *backend_names; /* the first is required unless the user says otherwise */
    int backend_count;
    /* For each choice of the option optimize-for, in its order: the back ends that it favours. */
    const unsigned *favoured_backends;
    /* For advice on decoders: where models run, and what decodes images and audio there. */
    const char *host, *image_decoder, *audio_decoder;
    /* The passes of a conversion, in order. A stage without a name ends them. */
    const struct stage *stages;

    /* Returns the back ends that have the op at all. */
    unsigned (*backends_with)(enum op op);
    enum op_support (*op_support)(enum op op, int backend);
    bool (*has_dtype)(enum dtype dtype);
    /* Whether the op makes a model need an asynchronous call. */
    bool (*is_async)(enum op op);
    /* Judges a node as the writer would write it, from its inferred types. */
    struct verdict (*judge)(const struct node *node);
    struct cost (*cost)(const struct node *node);
    /* Lists the kernels that a build of the runtime needs for the module, sorted. */
    void (*list_kernels)(struct module *module, name_vec *kernels);
    /* Judges every node. Returns the back ends on which nothing throws or is wrong. */
    unsigned (*review)(const struct module *module, const struct support_policy *policy,
                       struct diagnostics *found);
};

static inline unsigned all_backends(const struct target *target)
{
    return (1U << target->backend_count) - 1;
}

/* Returns the back ends whose outcome is `least` or later. OUTCOME_WRONG gives all that fail. */
unsigned verdict_backends(const struct verdict *verdict, enum outcome least);
/* Whether the user named the node's op, so that it is neither rewritten nor judged. */
bool support_allows(const struct support_policy *policy, const struct node *node);
/* Returns the first node that needs an asynchronous call, or NULL. */
const struct node *first_async_node(const struct target *target, const struct module *module);

#endif
