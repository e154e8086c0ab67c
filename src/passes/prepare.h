/* From a model as it was read to the source that `run` executes and conversion starts from. */
#ifndef PASSES_PREPARE_H
#define PASSES_PREPARE_H

#include "passes/pass.h"

/* Inlines calls and binds tables. */
MUST_CHECK bool expand_module(struct pass *pass);
/* Gives the expanded main graph its results and arguments, from the options, the signature or the
 * graph's own form, and pins the settings. Leaves it pruned, with its types inferred. */
MUST_CHECK bool choose_interface(struct pass *pass);
/* What those two do to an op. */
fate_function fate_on_preparing;

/* Prunes every graph, drops the unused ones and infers all types. */
MUST_CHECK bool tidy_module(struct module *module, struct diagnostic *err);
/* Drops control edges from work that cannot run here and changes no state, such as summaries. */
MUST_CHECK bool drop_unrunnable_extras(struct module *module, struct diagnostic *err);
/* Whether an unknown op may change a variable or a table. */
bool may_change_state(const struct node *node);

#endif
