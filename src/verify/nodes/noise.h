/* Measures how much of a result is rounding noise, by disturbing what it is computed from. */
#ifndef VERIFY_NODES_NOISE_H
#define VERIFY_NODES_NOISE_H

#include "tensor/tensor.h"

enum { NOISE_ROUNDS = 6 };

/*
 * Returns a new reference to the tensor with each float32 moved in its sixth digit. Odd rounds move
 * the other way than the round before. Equal numbers stay equal, and round ones such as 2.5 stay as
 * they are, so that exact ties must still be broken as in the source.
 */
struct tensor *disturb(const struct tensor *tensor, int round) NEVER_NULL;
/* Raises each number of `noise` to the distance between the two results, but not above `most`. */
void note_noise(double *noise, const struct tensor *exact, const struct tensor *moved, double most);

#endif
