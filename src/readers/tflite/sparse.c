/*
 * TFLite's sparse constants. The axes, and then any block's own, are walked in a given order. Each
 * level is dense, or lists the places that it has, as a compressed sparse row does.
 */
#include "readers/tflite/reader.h"

enum { SPARSITY_ORDER, SPARSITY_BLOCKED_AXES, SPARSITY_LEVELS };
enum {
    LEVEL_IS_SPARSE,
    LEVEL_SIZE,
    LEVEL_SEGMENTS_TYPE,
    LEVEL_SEGMENTS,
    LEVEL_PLACES_TYPE,
    LEVEL_PLACES
};
enum { INDICES_32 = 1, INDICES_16, INDICES_8 };

struct sparse_level {
    bool is_sparse;
    int64_t size, stride; /* the stride is in the dense tensor */
    struct flat_vector segments, places;
};

struct sparse_walk {
    struct sparse_level levels[2 * MAX_RANK];
    int count;
    struct span values; /* those that are left */
    struct tensor *dense;
    int64_t steps_left; /* repeated places could make the walk far longer than the tensor */
};

static struct flat_vector index_list(struct flat_table level, int type_slot)
{
    int64_t type = flat_int(level, type_slot, 1, 0);

    return flat_list(flat_child(level, type_slot + 1), 0,
                     type == INDICES_8    ? 1
                     : type == INDICES_16 ? 2
                                          : 4);
}

static int64_t unsigned_at(struct flat_vector list, int64_t index)
{
    return flat_int_at(list, index) & ((INT64_C(1) << 8 * list.item_size) - 1);
}

/* `row` counts the entries of the level above. */
static bool walk_level(struct sparse_walk *walk, int depth, int64_t row, int64_t offset)
{
    size_t size = dtype_size(walk->dense->dtype);
    struct span value;

    if (depth == walk->count) {
        if (!span_take(&walk->values, size, &value))
            return false;
        memcpy(walk->dense->u8 + (size_t)offset * size, value.data, size);
        return true;
    }

    const struct sparse_level *level = &walk->levels[depth];
    int64_t first = level->is_sparse ? unsigned_at(level->segments, row) : row * level->size;
    int64_t end = level->is_sparse ? MIN(unsigned_at(level->segments, row + 1), level->places.count)
                                   : first + level->size;

    for (int64_t i = first; i < end; i++) {
        int64_t place = level->is_sparse ? unsigned_at(level->places, i) : i - first;

        if (place >= level->size || i > INT32_MAX || --walk->steps_left < 0 ||
            !walk_level(walk, depth + 1, i, offset + place * level->stride))
            return false;
    }
    return true;
}

/* Gives each axis and block axis its size and stride, in that order. */
static bool measure_axes(const struct shape *shape, struct flat_table sparsity, const int *level_of,
                         struct sparse_walk *walk)
{
    struct flat_vector blocked = flat_list(sparsity, SPARSITY_BLOCKED_AXES, 4),
                       levels = flat_list(sparsity, SPARSITY_LEVELS, FLAT_OFFSET);
    int64_t strides[MAX_RANK];

    shape_strides(shape, strides);
    for (int axis = 0; axis < shape->rank; axis++)
        walk->levels[level_of[axis]] =
            (struct sparse_level){.size = shape->dims[axis], .stride = strides[axis]};
    for (int i = 0; i < blocked.count; i++) {
        int64_t axis = flat_int_at(blocked, i),
                size = flat_int(flat_table_at(levels, level_of[shape->rank + i]), LEVEL_SIZE, 4, 0);
        struct sparse_level *outer =
            axis >= 0 && axis < shape->rank ? &walk->levels[level_of[axis]] : NULL;

        if (!outer || size < 1 || size > outer->size || outer->size % size != 0)
            return false;
        walk->levels[level_of[shape->rank + i]] =
            (struct sparse_level){.size = size, .stride = outer->stride};
        outer->size /= size;
        outer->stride *= size;
    }
    return true;
}

static bool read_levels(const struct shape *shape, struct flat_table sparsity,
                        struct sparse_walk *walk)
{
    struct flat_vector order = flat_list(sparsity, SPARSITY_ORDER, 4),
                       levels = flat_list(sparsity, SPARSITY_LEVELS, FLAT_OFFSET);
    int level_of[2 * MAX_RANK] = {0};
    unsigned seen = 0;

    walk->count = order.count;
    if (order.count > 2 * shape->rank || order.count != levels.count ||
        order.count - shape->rank != flat_list(sparsity, SPARSITY_BLOCKED_AXES, 4).count)
        return false;
    for (int i = 0; i < order.count; i++) {
        int64_t axis = flat_int_at(order, i);

        if (axis < 0 || axis >= order.count || seen & 1U << axis)
            return false;
        seen |= 1U << axis;
        level_of[axis] = i;
    }
    if (!measure_axes(shape, sparsity, level_of, walk))
        return false;
    for (int i = 0; i < order.count; i++) {
        struct flat_table level = flat_table_at(levels, i);

        walk->levels[i].is_sparse = flat_int(level, LEVEL_IS_SPARSE, 1, 0);
        walk->levels[i].segments = index_list(level, LEVEL_SEGMENTS_TYPE);
        walk->levels[i].places = index_list(level, LEVEL_PLACES_TYPE);
    }
    return true;
}

struct tensor *densify(struct tflite_reader *reader, const struct tflite_tensor *tensor,
                       struct span values)
{
    struct sparse_walk walk = {.values = values,
                               .dense = tensor_new(tensor->dtype, &tensor->shape)};

    tensor_clear(walk.dense);
    walk.steps_left = walk.dense->count * 2 * MAX_RANK;
    if (walk.dense->count > 0 &&
        read_levels(&tensor->shape, flat_child(tensor->table, TENSOR_SPARSITY), &walk) &&
        walk_level(&walk, 0, 0, 0) && walk.values.size == 0)
        return walk.dense;
    tensor_release(walk.dense);
    error_set(reader->err, CAUSE_INPUT, "its sparse indices do not fit its shape and its values");
    return NULL;
}
