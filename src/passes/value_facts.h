/*
 * What the nodes just before a value tell about its elements, so that rules and targets need not
 * allow for cases that cannot occur. Each looks only a little way back, and says no when in doubt.
 */
#ifndef PASSES_VALUE_FACTS_H
#define PASSES_VALUE_FACTS_H

#include "ir/graph.h"

/* Up to here, every integer is a float32. */
enum { EXACT_INTEGERS = 1 << 24 };

/* Whether it is a small constant with an element beyond `bound`, on either side of 0. */
bool holds_number_beyond(const struct value *value, double bound);
bool is_never_negative(const struct value *value);
/* Whether it is computed from sizes, indices and constants within EXACT_INTEGERS. */
bool is_size_like(const struct value *value);
/* Whether its elements are products, wherever they have been moved since. */
bool is_product(const struct value *value);
/* Whether it holds only the elements that passed some test, and so may well hold none. */
bool is_filtered(const struct value *value);
/* Whether it has elements whenever the batch has, since no other open size goes into its shape. */
bool is_never_empty(const struct value *value);
/* Whether broadcasting may have to shrink an axis of `operand` from 1 to a filter's 0. */
bool may_broadcast_to_empty(const struct value *operand, const struct value *result);

#endif
