/* Matrix multiplication: plain, batched and fused. */
#include "ops/matmul/matmul.h"

#include "gl/core/gemm.h"

/* [..., rows, depth] x [..., depth, columns]. The axes before the last two broadcast. */
static struct shader multiply(struct gl_call *call, const struct shape *shape, struct tensor *a,
                              struct tensor *b)
{
    struct shader shader = shader_begin(call, a->dtype, shape, true);
    int rank = shape->rank, depth = dim(a, -1);

    shader_hot_input(&shader, "a", a, &a->shape);
    shader_hot_input(&shader, "b", b, &b->shape);
    text_addf(&shader.globals, "#define ROW %s\n#define COLUMN(k) b(%s%sk, o%d)\n",
              glsl_list("o", rank - a->shape.rank, rank - 1).text,
              glsl_list("o", rank - b->shape.rank, rank - 2).text, b->shape.rank > 2 ? ", " : "",
              rank - 1);
    shader_code(&shader, "result = V(0);\n");
    shader_loop(&shader, dot_chunks(depth), dot_cost(depth));
    write_dot(&shader, &(struct dot){depth, "a_at(ROW, k)", "a(ROW, k)", "COLUMN(k)"}, "step");
    shader_end_loop(&shader);
    return shader;
}

struct tensor *gl_multiply(struct gl_call *call, struct tensor *a, struct tensor *b)
{
    struct shader shader = multiply(call, &SHAPE(dim(a, 0), dim(a, 1), dim(b, 2)), a, b);

    return shader_run(&shader);
}

static struct tensor *operand(struct gl_call *call, int index)
{
    struct tensor *x = call->in[index];
    int order[MAX_RANK], rank = x->shape.rank;

    if (!matmul_transposes(call->node, index))
        return x;
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return index == 1 ? permuted_weights(call, &x->shape, order) : gl_permute(call, x, order);
}

bool gl_matmul(struct gl_call *call)
{
    enum dtype dtype = call->out_types[0].dtype;

    if (call->in[0]->dtype != dtype || call->in[1]->dtype != dtype || !can_fuse(call, false))
        return false;

    struct tensor *a = operand(call, 0), *b = operand(call, 1);
    struct shader shader = multiply(call, output_shape(call), a, b);

    write_fusion(&shader);
    return give_output(call, shader_run(&shader));
}
