/* What each TF.js 4.22 back end computes correctly, node by node. */
#ifndef TARGETS_TFJS_TFJS_H
#define TARGETS_TFJS_TFJS_H

#include "targets/targets.h"

enum tfjs_backend { TFJS_CPU, TFJS_WASM, TFJS_WEBGL, TFJS_WEBGPU, TFJS_BACKEND_COUNT };
enum {
    ON_CPU = 1 << TFJS_CPU,
    ON_WASM = 1 << TFJS_WASM,
    ON_WEBGL = 1 << TFJS_WEBGL,
    ON_WEBGPU = 1 << TFJS_WEBGPU,
    ON_GPUS = ON_WEBGL | ON_WEBGPU,
};
/* Every back end, future ones too, as for a fault in the code that they share. No row lists it. */
enum { ON_ALL = (1 << TFJS_BACKEND_COUNT) - 1 };

/* Judges a node as the writer would write it, from its inferred types. */
struct verdict tfjs_judge(const struct node *node);

/* Returns the ON_ bits of the back ends that have the op at all. */
unsigned tfjs_backends_with(enum op op);
/* Whether the op is right in every form, given dtypes and ranks that TF.js has. */
bool tfjs_is_unconditional(enum op op, int backend);
bool tfjs_has_dtype(enum dtype dtype);
/* Whether the op makes a model need executeAsync. */
bool tfjs_is_async(enum op op);

void tfjs_list_kernels(struct module *module, name_vec *kernels);

/* Whether a reader made the node up, for an input that is missing or that it could not identify. */
bool is_stand_in(const struct node *node);
/* Says why a node whose op no back end has could not be replaced by others. */
struct finding tfjs_obstacle(const struct node *node);

/* Judges every node. Nodes with the same fault share one diagnostic. Returns the ON_ bits of the
 * back ends on which nothing throws or is wrong. */
unsigned tfjs_review(const struct module *module, const struct support_policy *policy,
                     struct diagnostics *found);

#endif
