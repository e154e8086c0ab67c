/* The operands of the element-wise gradient ops. */
#ifndef OPS_ELEMENTWISE_GRADIENT_H
#define OPS_ELEMENTWISE_GRADIENT_H

#include "ir/graph.h"

/* Which of the two inputs is the gradient. The other is the function's input or its result. */
int incoming_gradient(enum op op);
/* The axis that a BiasAddGrad keeps. */
int bias_grad_axis(const struct node *node, int rank);

#endif
