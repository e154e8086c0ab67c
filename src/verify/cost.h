/* Estimates a run's memory before any is taken. */
#ifndef VERIFY_COST_H
#define VERIFY_COST_H

#include "ir/graph.h"
#include "tensor/named.h"

/*
 * Returns the bytes that verifying on inputs of these shapes would hold at its peak: the live
 * tensors of a run, and a second copy of the outputs. Weights are left out, since they pass through
 * one at a time, and so are sizes that depend on the data. The inputs need no elements.
 */
uint64_t estimate_peak_bytes(const struct module *module, const named_tensors *inputs);

#endif
