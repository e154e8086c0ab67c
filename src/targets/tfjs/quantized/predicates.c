/* What TF.js gets wrong of fake quantization. */
#include "targets/tfjs/predicates.h"

void tfjs_fake_quant(const struct node *node, struct verdict *verdict)
{
    (void)node;
    wrong_on(verdict, ON_ALL, "TF.js neither clips nor rounds here", NULL);
}
