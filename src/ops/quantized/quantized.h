/* How quantized tensors stand for real numbers, for kernels and lowerings alike. */
#ifndef OPS_QUANTIZED_QUANTIZED_H
#define OPS_QUANTIZED_QUANTIZED_H

#include "ir/graph.h"

/* The integers that stand for the ends of a range. */
struct codes {
    double lowest, highest;
};

struct range {
    float min, max;
};

struct codes codes_of_dtype(enum dtype dtype);
/* For the FakeQuant ops. */
struct codes codes_of_fake_quant(const struct node *node);
/* For the QuantizeAndDequantize ops. */
struct codes codes_of_round_trip(const struct node *node, int64_t bits);

/* The mode MIN_FIRST, which the 8-bit ops assume: real = (code - zero) * step. */
struct grid {
    double step, zero;
};

struct grid grid_of(enum dtype dtype, struct range range);

/*
 * The 8-bit ops take codes with their range, and give codes with theirs as outputs 0 to 2. Each has
 * a float twin, which takes its first inputs and its attributes.
 */

/* Returns the float op that an 8-bit op stands for, or OP_Unknown for any other op. */
enum op float_twin(enum op op);
int twin_input_count(const struct node *node);
/* Finds the inputs that hold the range of input `index`. False if that holds no codes. */
bool find_range_inputs(const struct node *node, int index, int *min, int *max);

#endif
