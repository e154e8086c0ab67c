#include "ops/core/work.h"

#include <math.h>

#include "ops/matmul/matmul.h"
#include "ops/nn/window.h"

enum { LONGEST_TRACE = 64 };

/* A shape, as the product of its known sizes and the number of the others. */
struct open_extent {
    double known;
    int open_axes;
};

static struct open_extent extent_of(const struct value *value)
{
    struct open_extent extent = {1, rank_of(value) == UNKNOWN ? 2 : 0};

    for (int axis = 0; axis < rank_of(value); axis++) {
        if (dim_of(value, axis) == UNKNOWN)
            extent.open_axes++;
        else
            extent.known *= (double)dim_of(value, axis);
    }
    return extent;
}

/* Returns the input whose open sizes the value has taken over, or NULL. */
static const struct value *open_source(const struct value *value)
{
    const struct node *node = value->def;

    if (op_has(node->op, RESHAPES))
        return input(node, 0);
    for (int i = 0; !op_has(node->op, CONTROL) && i < node->input_count; i++)
        if (extent_of(input(node, i)).open_axes == extent_of(value).open_axes)
            return input(node, i);
    return NULL;
}

/* Returns the least product of the open sizes with which every value before it has a whole batch.
 */
static double open_product(const struct value *value)
{
    double product = 1, scale = 1; /* `scale` turns the traced value's product into ours */

    for (int step = 0; value && step < LONGEST_TRACE; step++) {
        struct open_extent extent = extent_of(value);

        if (extent.open_axes == 0 || extent.known == 0)
            break;
        product = MAX(product, scale * pow(LIKELY_SIZE, extent.open_axes - 1));
        if (op_has(value->def->op, RESHAPES))
            scale *= extent_of(input(value->def, 0)).known / extent.known;
        value = open_source(value);
    }
    return product;
}

double likely_elements(const struct value *value)
{
    return extent_of(value).known * open_product(value);
}

double likely_dim(const struct value *value, int axis)
{
    int at = axis < 0 ? axis + rank_of(value) : axis;

    if (dim_of(value, at) != UNKNOWN)
        return (double)dim_of(value, at);
    for (int earlier = 0; earlier < at; earlier++)
        if (dim_of(value, earlier) == UNKNOWN)
            return LIKELY_SIZE;
    return open_product(value) / pow(LIKELY_SIZE, extent_of(value).open_axes - 1);
}

static bool is_matmul(enum op op)
{
    return op_among(op, OP_MatMul, OP__FusedMatMul, OP_BatchMatMul, OP_BatchMatMulV2);
}

static bool is_convolution(enum op op)
{
    return op_has(op, DEPTHWISE_CONV | TRANSPOSED_CONV) ||
           op_among(op, OP_Conv2D, OP__FusedConv2D, OP_Conv3D);
}

double multiply_adds(const struct node *node)
{
    if (node->flaw || (!is_matmul(node->op) && !is_convolution(node->op)) ||
        rank_of(input(node, 1)) < 2)
        return 0;

    const struct value *weights = input(node, 1);
    /* A transposed convolution applies its whole filter once for each pixel that it is given. */
    const struct value *pixels =
        op_has(node->op, TRANSPOSED_CONV) ? input(node, 2) : output(node, 0);
    struct window window;

    if (is_matmul(node->op))
        return likely_elements(pixels) * likely_dim(weights, matmul_transposes(node, 1) ? -1 : -2);
    if (!window_of_node(node, &window) || window.out_channels <= 0)
        return 0;
    return likely_elements(pixels) / (double)window.out_channels * likely_elements(weights);
}

double likely_flops(const struct node *node)
{
    struct window window;

    if (node->flaw || node->input_count == 0 || node->output_count == 0 ||
        !dtype_is_float(dtype_of(output(node, 0))) || output(node, 0)->type.value)
        return 0;
    if (op_has(node->op, REDUCES) || op_among(node->op, OP_Softmax, OP_LogSoftmax))
        return likely_elements(input(node, 0));
    if (op_has(node->op, ELEMENTWISE | FUSED_BATCH_NORM))
        return likely_elements(output(node, 0));
    if (attr_find(node, "ksize") && window_of_node(node, &window))
        return likely_elements(output(node, 0)) * (double)MAX(window_taps(&window), 1);
    return 2 * multiply_adds(node);
}
