/* Shapes whose rank, or any of whose dimensions, may be unknown. */
#ifndef TENSOR_SHAPE_H
#define TENSOR_SHAPE_H

#include "base/text.h"

enum { MAX_RANK = 10, UNKNOWN = -1 };

/* Bounds dimensions and element counts, so that small sums and byte counts cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

struct shape {
    int rank;               /* or UNKNOWN */
    int64_t dims[MAX_RANK]; /* each may be UNKNOWN */
};

#define SHAPE(...) ((struct shape){(int)COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR_SHAPE ((struct shape){0})
#define UNKNOWN_SHAPE ((struct shape){.rank = UNKNOWN})

/* Returns a shape whose dimensions are all unknown. The rank may be UNKNOWN too. */
struct shape shape_of_rank(int rank);
/* Checks sizes that came from a file. Any negative dimension means unknown. */
MUST_CHECK bool shape_from_dims(struct shape *shape, const int64_t *dims, int64_t rank,
                                struct diagnostic *err);
/* Returns false, and changes nothing, at MAX_RANK. */
bool shape_insert(struct shape *shape, int axis, int64_t dim);
bool shape_append(struct shape *shape, int64_t dim);
void shape_remove(struct shape *shape, int axis);

bool shape_is_known(const struct shape *shape);
/* A negative axis counts from the end. UNKNOWN if the rank is, or if there is no such axis. */
int64_t shape_dim(const struct shape *shape, int axis);
/* UNKNOWN if any dimension is, and MAX_ELEMENTS + 1 if it is larger than allowed. */
int64_t shape_elements(const struct shape *shape);
/* The same over the axes [begin, end). */
int64_t shape_product(const struct shape *shape, int begin, int end);
/* Row-major steps, in elements, of a known shape. */
void shape_strides(const struct shape *shape, int64_t strides[MAX_RANK]);

/* Compares literally: unknown equals unknown, which says nothing of the sizes at run time. */
bool shape_equal(const struct shape *a, const struct shape *b);
/* Adds what `other` knows to `shape`. Returns false if they contradict each other. */
bool shape_merge(struct shape *shape, const struct shape *other);
bool shape_compatible(const struct shape *a, const struct shape *b);
/* Returns the most specific shape that describes both. */
struct shape shape_relax(const struct shape *a, const struct shape *b);
/* Broadcasts by NumPy's rule, or returns false. `out` may be one of the operands. */
bool shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out);

/* Arithmetic on dimensions: UNKNOWN spreads, and too large a result is MAX_ELEMENTS + 1. */
int64_t dim_add(int64_t a, int64_t b);
int64_t dim_mul(int64_t a, int64_t b);
bool dim_merge(int64_t *dim, int64_t other);

/* "[?,224,224,3]", "[]", or "[*]" for an unknown rank. */
struct label shape_label(const struct shape *shape);
/* Reads that form, also with -1 or None for "?", and advances past it. */
bool shape_parse(const char **text, struct shape *shape);

#endif
