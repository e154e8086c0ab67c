/*
 * Picking by index. A bad index gives zeros, as in TensorFlow on a GPU, unless the indices are in
 * main memory anyway: then the node is left to the CPU kernel, which names it.
 */
#include "gl/core/kernels.h"
#include "ops/core/operands.h"

bool has_bad_index(const struct tensor *indices, const int64_t *limits, int count)
{
    for (int64_t i = 0; indices->data && i < indices->count; i++)
        if ((uint64_t)tensor_get_int(indices, i) >= (uint64_t)limits[i % count])
            return true;
    return false;
}

bool gl_gather(struct gl_call *call)
{
    struct tensor *x = call->in[0], *indices = call->in[1];
    bool is_v2 = call->node->op == OP_GatherV2;
    int axis = is_v2 ? checked_axis(call->in[2], 0, x->shape.rank) : 0;
    int batch_rank = is_v2 ? (int)attr_int(call->node, "batch_dims") : 0;

    if (has_bad_index(indices, &x->shape.dims[axis], 1))
        return false;

    struct shape shape = around_axis(&x->shape, axis);
    int64_t batch =
        shape_product(&x->shape, 0, batch_rank < 0 ? batch_rank + indices->shape.rank : batch_rank);
    int64_t picks = indices->count / batch;
    struct shader shader =
        shader_begin(call, x->dtype, &SHAPE(shape.dims[0], picks, shape.dims[2]), true);

    shader_input(&shader, "x", x, &shape);
    shader_input(&shader, "index", indices, &SHAPE(batch, picks, 1));
    shader_code(&shader, "int i = index_at(o0 / %d, o1, 0);\n", (int)(shape.dims[0] / batch));
    shader_code(&shader, "result = uint(i) < %du ? x(o0, i, o2) : V(0);", dim(x, axis));
    return give_output(call, shader_run(&shader));
}

bool gl_gather_nd(struct gl_call *call)
{
    struct tensor *x = call->in[0], *indices = call->in[1];
    int depth = dim(indices, -1);
    int64_t picks = indices->count / depth, inner = shape_product(&x->shape, depth, x->shape.rank);

    if (has_bad_index(indices, x->shape.dims, depth))
        return false;

    struct shader shader = shader_begin(call, x->dtype, &SHAPE(picks, inner), true);

    shader_input(&shader, "x", x, &SHAPE(x->count / inner, inner));
    shader_input(&shader, "index", indices, &SHAPE(picks, depth));
    shader_code(&shader, "int row = 0, i;\nbool inside = true;\n");
    for (int axis = 0; axis < depth; axis++)
        shader_code(&shader,
                    "i = index_at(o0, %d); inside = inside && uint(i) < %du; row = row * %d + i;\n",
                    axis, dim(x, axis), dim(x, axis));
    shader_code(&shader, "result = inside ? x(row, o1) : V(0);");
    return give_output(call, shader_run(&shader));
}

bool gl_one_hot(struct gl_call *call)
{
    int axis = attribute_axis(call->node, output_shape(call)->rank);
    struct shape shape = around_axis(output_shape(call), axis);
    struct shader shader = shader_begin(call, call->out_types[0].dtype, &shape, false);

    shader_input(&shader, "index", call->in[0], &SHAPE(shape.dims[0], shape.dims[2]));
    shader_input(&shader, "on", call->in[2], &SCALAR_SHAPE);
    shader_input(&shader, "off", call->in[3], &SCALAR_SHAPE);
    shader_code(&shader, "result = index(o0, o2) == o1 ? on() : off();");
    return give_output(call, shader_run(&shader));
}

/* A negative number of diagonals means all of them. */
static int diagonals(const struct tensor *count, int all)
{
    return (int)MIN((uint64_t)tensor_get_int(count, 0), (uint64_t)all);
}

bool gl_band_part(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    int rows = dim(x, -2), columns = dim(x, -1);
    struct shader shader =
        shader_begin(call, x->dtype, &SHAPE(x->count / rows / columns, rows, columns), false);

    shader_input(&shader, "x", x, &shader.shape);
    shader_code(&shader, "result = o1 - o2 <= %d && o2 - o1 <= %d ? x(o0, o1, o2) : V(0);",
                diagonals(call->in[1], rows), diagonals(call->in[2], columns));
    return give_output(call, shader_run(&shader));
}
