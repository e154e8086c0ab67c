/* What the predicates of the products, convolutions and pools share with each other and with their
 * lowerings. */
#ifndef TARGETS_TFJS_TFJS_WINDOW_H
#define TARGETS_TFJS_TFJS_WINDOW_H

#include "ops/nn/window.h"
#include "targets/tfjs/predicates.h"

/* The steps and operands of a fused op. */
void judge_fusion(const struct node *node, struct verdict *verdict);
/* For the kernels that cannot take a tensor without elements. */
void judge_empty_operands(const struct node *node, struct verdict *verdict);
void judge_3d_padding(const struct window *window, struct verdict *verdict);

bool has_empty_operand(const struct node *node);
bool has_stride(const struct window *window);
bool has_dilation(const struct window *window);
/* Whether SAME's formula may come out below 0, which some of TF.js's kernels take as it is. */
bool may_pad_negatively(const struct window *window);
/* Whether a batch axis of an operand broadcasts after one that does not. TF.js can only cycle
 * through an operand's matrices, which is right for the leading axes. */
bool broadcasts_partly(const struct node *node, int operand);
/* Whether another product takes the same tensor, reshaped, as its second operand. */
bool shares_packed_operand(const struct node *node);

#endif
