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

/* These take a MatrixDiag, MatrixDiagPart or MatrixSetDiag node of any version. */

/* Returns the input that names the diagonals, or UNKNOWN for an op that takes the main one. */
int band_offsets_input(const struct node *node);
/* Returns a band with only the alignment filled in. */
struct band band_alignment(const struct node *node);

#endif
