/* Moving blocks of space into the batch or the depth, and back. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"
#include "ops/layout/geometry.h"

static bool is_nd(const struct node *node)
{
    return node->op == OP_SpaceToBatchND || node->op == OP_BatchToSpaceND;
}

static bool check_block_size(struct shape_call *call, int64_t size)
{
    return size == UNKNOWN_INT || (size >= 1 && size <= INT32_MAX) ||
           bad_input(call->err, "a block cannot have the size %" PRId64, size);
}

static bool divide_dim(struct shape_call *call, int64_t *dim, int64_t divisor)
{
    if (*dim != UNKNOWN && divisor != UNKNOWN && *dim % divisor != 0)
        return bad_input(call->err, "the size %" PRId64 " is not a multiple of %" PRId64, *dim,
                         divisor);
    *dim = *dim == UNKNOWN || divisor == UNKNOWN ? UNKNOWN : *dim / divisor;
    return true;
}

/* Reads and checks the block and its margins. The result starts as the input's shape. */
static bool read_block(struct shape_call *call, struct shape *block)
{
    bool nd = is_nd(call->node);
    int rank = nd ? (int)MIN(shape_elements(&call->in[1].shape), MAX_RANK) : 2;

    *block = shape_of_rank(rank);
    for (int i = 0; i < rank; i++) {
        int64_t size = nd ? type_element(&call->in[1], i) : attr_int(call->node, "block_size");

        if (!check_block_size(call, nd ? size : MAX(size, 0)))
            return false;
        block->dims[i] = dim_from_int(size);
    }
    if (!require_margins(call, call->in_count - 1, rank) ||
        !(nd ? require_rank_at_least(call, 0, rank + 1) : require_rank(call, 0, 4)))
        return false;
    call->out[0].shape = rank == UNKNOWN ? shape_of_rank(call->in[0].shape.rank)
                                         : input_shape(call, 0, nd ? UNKNOWN : 4);
    return true;
}

bool shape_space_to_batch(struct shape_call *call)
{
    struct shape block, *shape = &call->out[0].shape;

    if (!read_block(call, &block))
        return false;
    for (int i = 0; shape->rank != UNKNOWN && i < block.rank; i++) {
        struct margins margins = margins_of_type(&call->in[call->in_count - 1], i);

        shape->dims[0] = dim_mul(shape->dims[0], block.dims[i]);
        shape->dims[i + 1] = dim_add(shape->dims[i + 1], dim_add(margins.before, margins.after));
        if (!divide_dim(call, &shape->dims[i + 1], block.dims[i]))
            return false;
    }
    return true;
}

bool shape_batch_to_space(struct shape_call *call)
{
    struct shape block, *shape = &call->out[0].shape;

    if (!read_block(call, &block))
        return false;
    for (int i = 0; shape->rank != UNKNOWN && i < block.rank; i++) {
        struct margins margins = margins_of_type(&call->in[call->in_count - 1], i);
        int64_t size = dim_mul(shape->dims[i + 1], block.dims[i]);
        int64_t cropped = dim_add(margins.before, margins.after);

        if (!divide_dim(call, &shape->dims[0], block.dims[i]))
            return false;
        if (size != UNKNOWN && (cropped > size || size > MAX_ELEMENTS))
            return bad_input(call->err, "axis %d cannot be cropped by that much", i + 1);
        shape->dims[i + 1] = size == UNKNOWN || cropped == UNKNOWN ? UNKNOWN : size - cropped;
    }
    return true;
}

static int64_t steps_to_reach(int64_t distance, int64_t step)
{
    return distance > 0 ? (distance + step - 1) / step : 0;
}

/*
 * Copies between the two forms. Each offset in the block is a strided slice and a run of batches.
 */
static void exchange_lattices(struct kernel_call *call, struct tensor *space, struct tensor *batch)
{
    const struct tensor *paddings = call->in[call->in_count - 1];
    int64_t entries = space->shape.dims[0];

    for (int64_t run = 0; run * entries < batch->shape.dims[0]; run++) {
        struct region lattice = region_of(&space->shape), packed = region_of(&batch->shape);
        int64_t offsets = run;

        region_narrow(&packed, 0, run * entries, entries, 1);
        for (int axis = (int)paddings->shape.dims[0]; axis >= 1; axis--) {
            int64_t block = is_nd(call->node) ? tensor_get_int(call->in[1], axis - 1)
                                              : attr_int(call->node, "block_size");
            int64_t origin = offsets % block - margins_of_tensor(paddings, axis - 1).before;
            int64_t begin = steps_to_reach(-origin, block);
            int64_t size = steps_to_reach(space->shape.dims[axis] - origin, block) - begin;

            region_narrow(&packed, axis, begin, size, 1);
            region_narrow(&lattice, axis, size ? origin + begin * block : 0, size, block);
            offsets /= block;
        }
        if (space == call->in[0])
            region_copy(call->runtime->pool, batch, &packed, space, &lattice);
        else
            region_copy(call->runtime->pool, space, &lattice, batch, &packed);
    }
}

bool cpu_space_to_batch(struct kernel_call *call)
{
    tensor_clear(call->out[0]);
    exchange_lattices(call, call->in[0], call->out[0]);
    return true;
}

bool cpu_batch_to_space(struct kernel_call *call)
{
    exchange_lattices(call, call->out[0], call->in[0]);
    return true;
}

static bool is_channels_first(const struct node *node)
{
    return attr_is(node, "data_format", "NCHW");
}

/* SpaceToDepth and DepthToSpace. */
bool shape_depth_blocks(struct shape_call *call)
{
    int64_t block = MAX(attr_int(call->node, "block_size"), 0);
    struct shape *shape = &call->out[0].shape;
    int depth = is_channels_first(call->node) ? 1 : 3;

    if (!is_one_of(attr_string(call->node, "data_format"), "NHWC NCHW"))
        return bad_input(call->err, "the data_format must be NHWC or NCHW");
    if (!require_rank(call, 0, 4) || !check_block_size(call, block))
        return false;
    *shape = input_shape(call, 0, 4);
    for (int axis = 1; axis < 4; axis++) {
        int64_t factor = axis == depth ? block * block : block;

        if ((axis == depth) == (call->node->op == OP_SpaceToDepth))
            shape->dims[axis] = dim_mul(shape->dims[axis], factor);
        else if (!divide_dim(call, &shape->dims[axis], factor))
            return false;
    }
    return true;
}

/* The elements of the deep tensor, in the order that the spatial one has them. */
static struct region blocks_in_depth(const struct node *node, const struct shape *deep)
{
    bool channels_first = is_channels_first(node);
    int depth = channels_first ? 1 : 3, height = channels_first ? 2 : 1;
    int64_t block = attr_int(node, "block_size"), channels = deep->dims[depth] / (block * block);
    struct region whole = region_of(deep), blocks = {0};

    region_append(&blocks, whole.sizes[0], whole.steps[0]);
    if (channels_first)
        region_append(&blocks, channels, whole.steps[depth]);
    region_append(&blocks, whole.sizes[height], whole.steps[height]);
    region_append(&blocks, block, block * channels * whole.steps[depth]);
    region_append(&blocks, whole.sizes[height + 1], whole.steps[height + 1]);
    region_append(&blocks, block, channels * whole.steps[depth]);
    if (!channels_first)
        region_append(&blocks, channels, whole.steps[depth]);
    return blocks;
}

bool cpu_space_to_depth(struct kernel_call *call)
{
    struct region blocks = blocks_in_depth(call->node, &call->out[0]->shape);

    region_write(call->runtime->pool, call->out[0], &blocks, call->in[0]);
    return true;
}

bool cpu_depth_to_space(struct kernel_call *call)
{
    struct region blocks = blocks_in_depth(call->node, &call->in[0]->shape);

    region_read(call->runtime->pool, call->out[0], call->in[0], &blocks);
    return true;
}
