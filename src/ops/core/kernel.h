/* CPU kernels, which constant folding and the executor share. */
#ifndef OPS_CORE_KERNEL_H
#define OPS_CORE_KERNEL_H

#include "base/pool.h"
#include "base/rng.h"
#include "ops/core/shape_rule.h"

/* What kernels share for as long as a session lasts. */
struct runtime {
    struct pool *pool; /* may be NULL */
    const struct limits *limits;
    /* See os_has_fast_simd. Folding says no, so that its bytes are the same everywhere. */
    bool fast_simd;
    struct rng rng;
    /* Variables and tables: a handle, or a value, for each node that has made one. */
    struct strmap resource_index;
    VEC(struct resource *) resources;
};

/* What a node's last call worked out, which holds for as long as its inputs keep their shapes. */
struct call_memo {
    int count;            /* of the inputs; 0 at first */
    struct type *types;   /* theirs, then those of the outputs */
    struct tensor *spare; /* a small output 0, which is used again once nothing else refers to it */
};

/* Accepts NULL. */
void call_memo_clear(struct call_memo *memo);

struct kernel_call {
    const struct node *node; /* for op and attributes only: it may have been removed */
    int in_count, out_count;
    struct tensor *const *in;
    /* Allocated already, unless the op has OWN_OUTPUTS or the rule left the shape open. */
    struct tensor **out;
    const struct type *out_types; /* the shape rule's answer; set by kernel_run */
    /* If not NULL, input 1 never changes, and the kernel may keep a packed form of it here. */
    struct tensor **packed;
    struct call_memo *memo; /* only if no input's elements matter to the shape rule, or change */
    struct runtime *runtime;
    struct diagnostic *err;
};

/* Not called when all outputs are empty. It need not free its outputs when it fails. */
typedef bool cpu_kernel(struct kernel_call *call);

/* Allocates an output whose size depends on the data. */
MUST_CHECK struct tensor *kernel_output(struct kernel_call *call, int index,
                                        const struct shape *shape);
/* The slot that belongs to `node` for the whole session; NULL at first. The runtime owns it. */
struct tensor **runtime_resource(struct runtime *runtime, const struct node *node);
void runtime_free(struct runtime *runtime);
/* The object behind a handle, if `destroy` is what frees it, which tells its kind. Else NULL. */
void *handle_object(const struct tensor *handle, void (*destroy)(void *object));

/* Runs the shape rule on the call's tensors. Those whose `data` is NULL give only their shape. */
MUST_CHECK bool kernel_infer(const struct kernel_call *call, struct type *out_types);
/*
 * Shape rule, allocation, kernel. `out` starts as NULLs, and ends as new references or, on
 * failure, NULLs. An IN_PLACE op overwrites an input that nothing but `in` refers to.
 */
MUST_CHECK bool kernel_run(struct kernel_call *call);
bool op_has_kernel(enum op op);

#endif
