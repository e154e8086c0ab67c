/* TF.js predicates for the ops that read or change a shape, or make a tensor from one. */
#include <math.h>

#include "targets/tfjs/tfjs_array.h"

/* TF.js adds up the steps of a sequence in float32. Past this many, the error can show. */
enum { MOST_STEPS = 1000 };

void judge_strings(const struct node *node, struct verdict *verdict, unsigned lacking)
{
    if (dtype_of(output(node, 0)) == DT_STRING)
        throws_on(verdict, lacking, "it takes no strings", NULL);
}

void judge_bools(const struct node *node, struct verdict *verdict, unsigned lacking)
{
    if (dtype_of(output(node, 0)) == DT_BOOL)
        wrong_on(verdict, lacking, "it mishandles bool data", NULL);
}

void judge_shader_rank(int rank, struct verdict *verdict)
{
    if (rank > SHADER_RANK)
        throws_on(verdict, ON_WEBGL, "its shader takes at most 4 axes", NULL);
}

void judge_vector(const struct value *operand, struct verdict *verdict)
{
    if (rank_of(operand) == 0)
        throws_on(verdict, ON_ALL, "it takes no scalar in place of a shape", NULL);
}

void tfjs_not_complex(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(output(node, 0)) == DT_COMPLEX64)
        throws_on(verdict, ON_ALL, "it takes no complex numbers", NULL);
}

void tfjs_not_string(const struct node *node, struct verdict *verdict)
{
    judge_strings(node, verdict, ON_ALL);
}

void tfjs_real(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    tfjs_not_string(node, verdict);
}

void tfjs_shape_n(const struct node *node, struct verdict *verdict)
{
    (void)node;
    wrong_on(verdict, ON_ALL, "it returns float32", NULL);
}

void tfjs_reshape(const struct node *node, struct verdict *verdict)
{
    bool has_open_size = false, has_zero = false;

    judge_vector(input(node, 1), verdict);
    for (int i = 0; i < rank_of(output(node, 0)); i++) {
        has_open_size = has_open_size || element_of(input(node, 1), i) == -1;
        has_zero = has_zero || element_of(input(node, 1), i) == 0;
    }
    if (has_open_size && has_zero)
        throws_on(verdict, ON_ALL, "it cannot work out a size of -1 beside one of 0", NULL);
}

void tfjs_broadcast_to(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    if (is_empty(output(node, 0)) && !is_empty(input(node, 0)))
        wrong_on(verdict, ON_ALL, "it does not shrink an axis from 1 to 0", NULL);
}

void tfjs_fill(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    judge_strings(node, verdict, ON_WASM);
    judge_vector(input(node, 0), verdict);
}

/* NaN if it is unknown. */
static double real_of(const struct value *value)
{
    return value->type.value ? tensor_get(value->type.value, 0) : NAN;
}

void tfjs_range(const struct node *node, struct verdict *verdict)
{
    double delta = real_of(input(node, 2));
    double length = ceil((real_of(input(node, 1)) - real_of(input(node, 0))) / delta);

    if (dtype_of(output(node, 0)) == DT_FLOAT && delta != floor(delta) &&
        (length != (double)dim_of(output(node, 0), 0) || length > MOST_STEPS))
        wrong_on(verdict, ON_ALL, "with fractional steps its length and values can differ", NULL);
}

void tfjs_lin_space(const struct node *node, struct verdict *verdict)
{
    if (dim_of(output(node, 0), 0) > MOST_STEPS)
        wrong_on(verdict, ON_ALL, "rounding errors add up over so many steps", NULL);
}
