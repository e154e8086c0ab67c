#include "ops/core/broadcast.h"

/* Axes run from the innermost outwards. Neighbours that broadcast alike are merged. */
struct broadcast {
    int rank;
    int64_t dims[MAX_RANK], strides[MAX_RANK][MAX_OPERANDS];
    stretch_task *task;
    void *context;
};

static void merge_axes(struct broadcast *walk, const struct shape *out,
                       const struct shape *operands, int operand_count)
{
    int64_t inner[MAX_OPERANDS] = {1, 1, 1};
    unsigned previous = 0;

    for (int axis = -1; axis >= -out->rank; axis--) {
        int64_t dim = shape_dim(out, axis);
        unsigned moving = 0;

        if (dim == 1)
            continue;
        for (int k = 0; k < operand_count; k++)
            moving |= (unsigned)(shape_dim(&operands[k], axis) == dim) << k;
        if (walk->rank == 0 || moving != previous) {
            for (int k = 0; k < MAX_OPERANDS; k++)
                walk->strides[walk->rank][k] = moving >> k & 1 ? inner[k] : 0;
            walk->dims[walk->rank++] = 1;
        }
        walk->dims[walk->rank - 1] *= dim;
        for (int k = 0; k < MAX_OPERANDS; k++)
            inner[k] *= moving >> k & 1 ? dim : 1;
        previous = moving;
    }
}

static void move_along(const struct broadcast *walk, int axis, int64_t distance, int64_t *position,
                       struct broadcast_stretch *stretch)
{
    position[axis] += distance;
    for (int k = 0; k < MAX_OPERANDS; k++)
        stretch->in[k] += distance * walk->strides[axis][k];
}

static void walk_range(void *context, int64_t begin, int64_t end)
{
    const struct broadcast *walk = context;
    struct broadcast_stretch stretch = {.out = begin};
    int64_t position[MAX_RANK] = {0}, rest = begin;

    for (int k = 0; k < MAX_OPERANDS; k++)
        stretch.step[k] = (int)walk->strides[0][k];
    for (int axis = 0; axis < walk->rank && rest > 0; rest /= walk->dims[axis++])
        move_along(walk, axis, rest % walk->dims[axis], position, &stretch);
    for (; stretch.out < end; stretch.out += stretch.count) {
        stretch.count = MIN(walk->dims[0] - position[0], end - stretch.out);
        walk->task(walk->context, &stretch);
        for (int axis = 1; axis < walk->rank; axis++) {
            if (position[axis - 1] != 0)
                move_along(walk, axis - 1, -position[axis - 1], position, &stretch);
            move_along(walk, axis, 1, position, &stretch);
            if (position[axis] < walk->dims[axis])
                break;
        }
    }
}

void for_each_stretch(struct pool *pool, const struct shape *out, const struct shape *operands,
                      int operand_count, stretch_task *task, void *context)
{
    struct broadcast walk = {.task = task, .context = context};
    int64_t count = shape_elements(out);

    if (count == 1) {
        task(context, &(struct broadcast_stretch){.count = 1, .step = {1, 1, 1}});
    } else if (count > 1) {
        merge_axes(&walk, out, operands, operand_count);
        parallel_for(pool, count, ELEMENTWISE_GRAIN, walk_range, &walk);
    }
}

void for_each_stretch_of(struct kernel_call *call, stretch_task *task)
{
    struct shape operands[MAX_OPERANDS];

    for (int k = 0; k < call->in_count; k++)
        operands[k] = call->in[k]->shape;
    for_each_stretch(call->runtime->pool, &call->out[0]->shape, operands, call->in_count, task,
                     call);
}
