/* Where the diagonals of a matrix lie in the packed form that MatrixDiag and its kin use. */
#ifndef OPS_INDEX_DIAGONAL_H
#define OPS_INDEX_DIAGONAL_H

#include "ir/graph.h"

/* The packed form has a row of `length` for each diagonal, from `highest` down to `lowest`. */
struct band {
    int64_t rows, columns; /* of the matrix */
    int64_t lowest, highest, length;
    bool upper_to_right, lower_to_right; /* how the shorter diagonals are aligned */
};

/* From the inferred types of a MatrixDiag, MatrixDiagPart or MatrixSetDiag node of any version.
 * False unless the diagonals are known. The sizes may be UNKNOWN. */
bool band_of_node(const struct node *node, struct band *band);

#endif
