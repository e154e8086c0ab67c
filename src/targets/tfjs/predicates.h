/* For the files that hold the TF.js predicates that ops.def names. */
#ifndef TARGETS_TFJS_PREDICATES_H
#define TARGETS_TFJS_PREDICATES_H

#include "targets/tfjs/tfjs.h"

/*
 * Records a node's faults. tfjs_judge has dealt with dtypes that TF.js lacks, complex numbers on
 * wasm and ranks above 6. Where a trap depends on something unknown, assume that it is sprung.
 */
typedef void tfjs_predicate(const struct node *node, struct verdict *verdict);

#define SUPPORT(name, predicate) tfjs_predicate predicate;
#include "targets/tfjs/support.def"
#undef SUPPORT

/* `backends` holds ON_ bits. The strings must outlive the module. The worst finding stays. */
void throws_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);
void wrong_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);
void risky_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);

#endif
