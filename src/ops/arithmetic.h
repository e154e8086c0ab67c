/*
 * Arithmetic on single elements of any dtype, for what has no float32 loop. Floats are computed as
 * doubles and integers as int64, and storing the result rounds or wraps it.
 */
#ifndef OPS_ARITHMETIC_H
#define OPS_ARITHMETIC_H

#include "ir/op.h"
#include "tensor/tensor.h"

/* Which member holds the value follows from the dtype. Bools count as integers. */
union number {
    double real;
    int64_t integer;
    double _Complex pair;
};

union number number_load(const struct tensor *tensor, int64_t index);
void number_store(struct tensor *tensor, int64_t index, union number number);
union number number_from_int(enum dtype dtype, int64_t value);

/* Of ops that differ only in name, such as Add and BiasAdd, the one that stands for all. */
enum op arithmetic_op(enum op op, enum dtype dtype);
/* Whether number_combine can apply that op to this dtype. */
bool can_combine(enum op op, enum dtype dtype);
/* An integer divisor must not be 0, nor an integer exponent negative. */
union number number_combine(enum op op, enum dtype dtype, union number x, union number y);

#endif
