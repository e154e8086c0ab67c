/*
 * Reads anyone's TF.js graph model with the meaning that TF.js gives it: its defaults, its dtypes
 * and its way of resolving names. An attribute that TF.js ignores is kept, for targets/ to judge.
 */
#ifndef READERS_TFJS_TFJS_H
#define READERS_TFJS_TFJS_H

#include "formats/tfjs/model_json.h"
#include "readers/readers.h"

/* model_read for a model.json that is not `is_layers`. */
MUST_CHECK struct module *read_tfjs_graph(const struct model_json *json,
                                          const struct read_options *options,
                                          struct model_info *info, struct diagnostic *err);

/* What is wrong with a topology. Each place is a node, or NULL. */
struct topology_findings {
    struct diagnostics faults; /* TF.js cannot load or run it */
    struct diagnostics traps;  /* TF.js runs it, but not as TensorFlow would */
};

/*
 * Goes on after a fault, and then returns NULL. `weights` maps names to constants. It is NULL if
 * the shards cannot be read, and then the findings are all that the call is good for.
 */
struct module *read_tfjs_topology(const struct model_json *json, const struct strmap *weights,
                                  const struct read_options *options,
                                  struct topology_findings *found);

#endif
