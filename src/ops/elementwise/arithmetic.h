/*
 * Arithmetic on single elements of any dtype, for what has no float32 loop. Floats are computed as
 * doubles and integers as int64, and storing the result rounds or wraps it.
 */
#ifndef OPS_ELEMENTWISE_ARITHMETIC_H
#define OPS_ELEMENTWISE_ARITHMETIC_H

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

/* The extremes of an integer dtype, as tensor_get_int would give them. */
int64_t lowest_integer(enum dtype dtype);
int64_t highest_integer(enum dtype dtype);
/* Returns the number of mantissa bits that a float dtype stores. */
int fraction_bits(enum dtype dtype);

/* Canonicalizes an op for number_combine: Add and BiasAdd become AddV2, for example. */
enum op arithmetic_op(enum op op, enum dtype dtype);
/* Whether number_combine can apply that op to this dtype. */
bool can_combine(enum op op, enum dtype dtype);
/* An integer divisor must not be 0, nor an integer exponent negative. */
union number number_combine(enum op op, enum dtype dtype, union number x, union number y);
/* to = op(to, from), over `count` numbers of one dtype. OP_Identity copies, strings too. */
void combine_into(enum op op, struct tensor *to, int64_t to_index, const struct tensor *from,
                  int64_t from_index, int64_t count);

#endif
