/* Comparing a segment's two sides without running them, where conversion has left it as it was. */
#ifndef VERIFY_NODES_STRUCTURE_H
#define VERIFY_NODES_STRUCTURE_H

#include "verify/nodes/coverage.h"

enum likeness {
    UNLIKE,       /* the nodes differ, so only running them can tell */
    IDENTICAL,    /* the same nodes with the same weights, which is a proof */
    WRONG_WEIGHT, /* the same nodes with other floats in a weight, which is a fault */
};

struct structure_check {
    struct evidence *evidence; /* identical nodes are vouched for */
    /* The converted constants that were found equal to a source's, so that each is read once. */
    struct strmap equal;
    struct arena arena;
};

/* Sets the error for WRONG_WEIGHT. */
enum likeness compare_structure(struct structure_check *check, const struct twin *twin,
                                double tolerance, struct diagnostic *err);
/* Fails a check if a twin scalar differs. Few inputs would show a wrong epsilon or bound. */
MUST_CHECK bool check_twin_scalars(const struct twins *twins, struct diagnostic *err);
void structure_check_free(struct structure_check *check);

#endif
