/* Ops that reorder or repeat elements. They pack where the last axis stays as it is. */
#include "gl/core/kernels.h"
#include "ops/core/operands.h"
#include "ops/layout/geometry.h"

struct tensor *gl_permute(struct gl_call *call, struct tensor *x, const int *order)
{
    struct shape shape = x->shape;
    int source[MAX_RANK], latest = 0;
    bool moves = false;

    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = x->shape.dims[order[axis]];
        source[order[axis]] = axis;
        if (shape.dims[axis] > 1) {
            moves = moves || order[axis] < latest;
            latest = order[axis];
        }
    }
    if (!moves)
        return gl_reshape(call, x, &shape);

    struct shader shader =
        shader_begin(call, x->dtype, &shape, order[shape.rank - 1] == shape.rank - 1);

    shader_input(&shader, "x", x, &x->shape);
    shader_code(&shader, "result = x(");
    for (int axis = 0; axis < shape.rank; axis++)
        shader_code(&shader, "%so%d", axis ? ", " : "", source[axis]);
    shader_code(&shader, ");");
    return shader_run(&shader);
}

bool gl_transpose(struct gl_call *call)
{
    int order[MAX_RANK] = {0}, rank = call->in[0]->shape.rank;

    for (int axis = 0; axis < rank; axis++)
        order[axis] = checked_axis(call->in[1], axis, rank);
    return give_output(call, gl_permute(call, call->in[0], order));
}

/* Tile and BroadcastTo. */
bool gl_tile(struct gl_call *call)
{
    const struct shape *shape = output_shape(call);
    struct shape own = call->in[0]->shape;

    while (own.rank < shape->rank)
        shape_insert(&own, 0, 1);

    int64_t row = shape_dim(&own, -1);
    struct shader shader =
        shader_begin(call, call->in[0]->dtype, shape, row == 1 || row == shape_dim(shape, -1));

    shader_input(&shader, "x", call->in[0], &own);
    shader_code(&shader, "result = x(");
    for (int axis = 0; axis < own.rank; axis++)
        shader_code(&shader, "%so%d %% %d", axis ? ", " : "", axis, (int)own.dims[axis]);
    shader_code(&shader, ");");
    return give_output(call, shader_run(&shader));
}

bool gl_reverse(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    const struct tensor *axes = call->in[1];
    int rank = x->shape.rank;
    bool flips[MAX_RANK] = {false};

    for (int64_t i = 0; rank > 0 && i < axes->count; i++)
        if (call->node->op == OP_Reverse)
            flips[i] = axes->u8[i];
        else
            flips[checked_axis(axes, i, rank)] = true;

    struct shader shader = shader_begin(call, x->dtype, &x->shape, rank > 0 && !flips[rank - 1]);

    shader_input(&shader, "x", x, &x->shape);
    for (int axis = 0; axis < rank; axis++)
        if (flips[axis])
            shader_code(&shader, "o%d = %d - o%d;\n", axis, dim(x, axis) - 1, axis);
    shader_code(&shader, "result = x(%s);", glsl_list("o", 0, rank).text);
    return give_output(call, shader_run(&shader));
}

bool gl_reverse_sequence(struct gl_call *call)
{
    struct tensor *x = call->in[0], *lengths = call->in[1];
    int batch = (int)attr_int(call->node, "batch_dim"), time = (int)attr_int(call->node, "seq_dim");
    int rank = x->shape.rank;

    if (has_bad_index(lengths, (int64_t[]){x->shape.dims[time] + 1}, 1))
        return false;

    struct shader shader = shader_begin(call, x->dtype, &x->shape, MAX(batch, time) < rank - 1);

    shader_input(&shader, "x", x, &x->shape);
    shader_input(&shader, "lengths", lengths, &lengths->shape);
    shader_code(&shader, "int end = min(lengths_at(o%d), %d);\n", batch, dim(x, time));
    shader_code(&shader, "if (o%d < end) o%d = end - 1 - o%d;\n", time, time, time);
    shader_code(&shader, "result = x(%s);", glsl_list("o", 0, rank).text);
    return give_output(call, shader_run(&shader));
}

bool gl_roll(struct gl_call *call)
{
    struct tensor *x = call->in[0];

    for (int64_t i = 0; i < call->in[1]->count; i++) {
        struct shape shape = around_axis(&x->shape, checked_axis(call->in[2], i, x->shape.rank));
        struct shader shader = shader_begin(call, x->dtype, &shape, true);
        int size = (int)shape.dims[1];

        shader_input(&shader, "x", x, &shape);
        shader_code(&shader, "result = x(o0, (o1 + %s) %% %d, o2);",
                    shader_uniform(&shader, size - tensor_get_int(call->in[1], i) % size).text,
                    size);
        x = gl_reshape(call, shader_run(&shader), output_shape(call));
    }
    return give_output(call, x);
}

/* The block of SpaceToBatch and BatchToSpace covers the axes from 1 to `rank`. */
struct block {
    int rank;
    int sizes[MAX_RANK], margins[MAX_RANK]; /* by axis */
};

/* Both hold at least a block's worth of elements, so sizes and margins fit an int. */
static struct shader begin_blocks(struct gl_call *call, struct block *block)
{
    const struct tensor *margins = call->in[call->in_count - 1];
    struct tensor *x = call->in[0];

    block->rank = dim(margins, 0);
    for (int i = 0; i < block->rank; i++) {
        block->sizes[i + 1] = (int)(call->in_count == 3 ? tensor_get_int(call->in[1], i)
                                                        : attr_int(call->node, "block_size"));
        block->margins[i + 1] = (int)margins_of_tensor(margins, i).before;
    }

    struct shader shader =
        shader_begin(call, x->dtype, output_shape(call), block->rank + 1 < x->shape.rank);

    shader_input(&shader, "x", x, &x->shape);
    return shader;
}

bool gl_space_to_batch(struct gl_call *call)
{
    const struct tensor *x = call->in[0];
    struct block block;
    struct shader shader = begin_blocks(call, &block);

    shader_code(&shader, "int offset = o0 / %d;\no0 %%= %d;\nbool inside = true;\n", dim(x, 0),
                dim(x, 0));
    for (int axis = block.rank; axis >= 1; axis--) {
        int size = block.sizes[axis];

        shader_code(&shader, "o%d = o%d * %d + offset %% %d - %d; offset /= %d;\n", axis, axis,
                    size, size, block.margins[axis], size);
        shader_code(&shader, "inside = inside && uint(o%d) < %du;\n", axis, dim(x, axis));
    }
    shader_code(&shader, "result = inside ? x(%s) : V(0);", glsl_list("o", 0, x->shape.rank).text);
    return give_output(call, shader_run(&shader));
}

bool gl_batch_to_space(struct gl_call *call)
{
    struct block block;
    struct shader shader = begin_blocks(call, &block);

    shader_code(&shader, "int offset = 0;\n");
    for (int axis = 1; axis <= block.rank; axis++) {
        int size = block.sizes[axis];

        shader_code(&shader, "o%d += %d; offset = offset * %d + o%d %% %d; o%d /= %d;\n", axis,
                    block.margins[axis], size, axis, size, axis, size);
    }
    shader_code(&shader, "o0 += offset * %d;\nresult = x(%s);", (int)shader.shape.dims[0],
                glsl_list("o", 0, shader.shape.rank).text);
    return give_output(call, shader_run(&shader));
}

/* SpaceToDepth and DepthToSpace are transpositions of six axes. */
bool gl_depth_blocks(struct gl_call *call)
{
    static const int channels_last[] = {0, 1, 3, 2, 4, 5};
    static const int first_to_depth[] = {0, 3, 5, 1, 2, 4}, first_to_space[] = {0, 3, 4, 1, 5, 2};
    bool to_depth = call->node->op == OP_SpaceToDepth;
    bool is_first = attr_is(call->node, "data_format", "NCHW");
    const int64_t *deep = to_depth ? output_shape(call)->dims : call->in[0]->shape.dims;
    int64_t b = attr_int(call->node, "block_size"), n = deep[0];
    int64_t h = deep[1 + is_first], w = deep[2 + is_first], c = deep[is_first ? 1 : 3] / (b * b);
    struct shape split = is_first ? (to_depth ? SHAPE(n, c, h, b, w, b) : SHAPE(n, b, b, c, h, w))
                                  : (to_depth ? SHAPE(n, h, b, w, b, c) : SHAPE(n, h, w, b, b, c));
    const int *order = !is_first ? channels_last : to_depth ? first_to_depth : first_to_space;

    return give_output(call, gl_permute(call, gl_reshape(call, call->in[0], &split), order));
}
