/*
 * Coverage: which nodes of the converted model have been tested. Running is not enough. A fault in
 * the node must have had a way to a value that was compared, and a dead ReLU, a saturated score, a
 * product with zeros or an empty tensor closes that way.
 */
#ifndef VERIFY_NODES_COVERAGE_H
#define VERIFY_NODES_COVERAGE_H

#include "exec/exec.h"
#include "verify/nodes/twins.h"

enum { WORK_PER_NODE = 300 };

struct evidence {
    struct observer observer; /* to be shown the converted model's nodes as they run */
    const struct twins *twins;
    int64_t work; /* of all runs so far, in the units of node_work */

    /* Private. */
    struct node_evidence *nodes;
    int run;
};

/* The converted model's weights. A zeroed struct is one that was not counted. */
struct coverage {
    bool is_counted;
    int weights;
    VEC(char *) untested;
};

struct evidence evidence_new(const struct twins *twins);
void evidence_free(struct evidence *evidence);
/* Call before each run, of the whole model or of a part. */
void evidence_begin_run(struct evidence *evidence);
/*
 * Records that a value of the latest run was found right, and with it all that had a way to it.
 * Returns whether that newly includes an input of the model.
 */
bool evidence_credit(struct evidence *evidence, const struct value *value);
/* Records that a node was found right by other means than running it. */
void evidence_vouch(struct evidence *evidence, const struct node *node);

bool node_is_tested(const struct evidence *evidence, const struct node *node);
/* Roughly the nanoseconds that the node took when it last ran, from its sizes alone; else 0. */
int64_t node_work(const struct evidence *evidence, const struct node *node);
/* Whether some function of the converted model has never run. */
bool evidence_lacks_branch(const struct evidence *evidence);

void coverage_count(struct coverage *coverage, const struct evidence *evidence);
void coverage_free(struct coverage *coverage);

#endif
