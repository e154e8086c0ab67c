/* Ops that treat a list as a set. */
#include <math.h>

#include "base/strmap.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* The slices of a tensor along an axis, which is viewed as [outer, count, inner]. */
struct items {
    const struct tensor *tensor;
    int64_t outer, count, inner;
};

/* Numbers the distinct items in the order that they are first seen. */
struct numbering {
    struct strmap by_key; /* to the item's number, in the arena */
    struct arena arena;
    struct text key;
    int64_t count;
};

static struct items items_along(const struct tensor *tensor, int axis)
{
    const struct shape *shape = &tensor->shape;

    return (struct items){tensor, shape_product(shape, 0, axis), shape->dims[axis],
                          shape_product(shape, axis + 1, shape->rank)};
}

/* Returns false for NaN, which equals nothing. */
static bool add_to_key(struct text *key, const struct tensor *tensor, int64_t index)
{
    size_t size = dtype_size(tensor->dtype);

    if (tensor->dtype == DT_STRING) {
        const struct string *string = &tensor->strings[index];

        text_add_bytes(key, &string->size, sizeof string->size);
        text_add_bytes(key, string->bytes, string->size);
    } else if (dtype_is_float(tensor->dtype)) {
        double value = tensor_get(tensor, index) + 0.0; /* -0 becomes 0 */

        text_add_bytes(key, &value, sizeof value);
        return !isnan(value);
    } else {
        text_add_bytes(key, tensor->u8 + (size_t)index * size, size);
    }
    return true;
}

static int64_t number_of(struct numbering *numbering, const struct items *items, int64_t item)
{
    struct text *key = &numbering->key;

    text_clear(key);
    for (int64_t outer = 0; items->inner > 0 && outer < items->outer; outer++)
        for (int64_t i = 0; i < items->inner; i++)
            if (!add_to_key(key, items->tensor, (outer * items->count + item) * items->inner + i))
                return numbering->count++;

    const int64_t *number = strmap_get_bytes(&numbering->by_key, text_string(key), key->size);

    if (number)
        return *number;
    strmap_put_bytes(&numbering->by_key,
                     arena_strndup(&numbering->arena, text_string(key), key->size), key->size,
                     arena_copy(&numbering->arena, &numbering->count, 1, sizeof(int64_t)));
    return numbering->count++;
}

static void numbering_free(struct numbering *numbering)
{
    strmap_free(&numbering->by_key);
    arena_free(&numbering->arena);
    text_free(&numbering->key);
}

/* Makes output 0 from the `count` items that `chosen` lists. */
static bool output_items(struct kernel_call *call, int axis, const int64_t *chosen, int64_t count)
{
    struct items items = items_along(call->in[0], axis);
    struct shape shape = items.tensor->shape;

    shape.dims[axis] = count;

    struct tensor *out = kernel_output(call, 0, &shape);

    for (int64_t outer = 0; out && out->count > 0 && outer < items.outer; outer++)
        for (int64_t i = 0; i < count; i++)
            tensor_copy(out, (outer * count + i) * items.inner, items.tensor,
                        (outer * items.count + chosen[i]) * items.inner, items.inner);
    return out != NULL;
}

/* UniqueV2 takes an axis, in a vector that may be empty for a list. */
bool shape_unique(struct shape_call *call)
{
    bool has_axis = call->in_count > 1 && shape_elements(&call->in[1].shape) != 0;
    struct shape shape = input_shape(call, 0, has_axis ? UNKNOWN : 1);
    int axis = 0;

    for (int i = 1; i < call->out_count; i++)
        call->out[i] = (struct type){attr_dtype(call->node, "out_idx"), .shape = SHAPE(UNKNOWN)};
    if (!(has_axis ? axis_from_input(call, 1, shape.rank, &axis) : require_rank(call, 0, 1)))
        return false;
    call->out[0].shape = shape_of_rank(shape.rank);
    if (axis != UNKNOWN) {
        call->out[1].shape.dims[0] = shape.dims[axis];
        shape.dims[axis] = UNKNOWN;
        call->out[0].shape = shape;
    }
    return require_index_dtype(call, call->out[1].dtype);
}

static bool output_counts(struct kernel_call *call, int64_t distinct)
{
    struct tensor *counts = kernel_output(call, 2, &SHAPE(distinct));

    if (!counts)
        return false;
    tensor_clear(counts);
    for (int64_t i = 0; i < call->out[1]->count; i++) {
        int64_t number = tensor_get_int(call->out[1], i);

        tensor_set_int(counts, number, tensor_get_int(counts, number) + 1);
    }
    return true;
}

bool cpu_unique(struct kernel_call *call)
{
    bool has_axis = call->in_count > 1 && call->in[1]->count > 0;
    int axis = has_axis ? checked_axis(call->in[1], 0, call->in[0]->shape.rank) : 0;
    struct items items = items_along(call->in[0], axis);
    int64_t *firsts = xcalloc((size_t)items.count, sizeof *firsts);
    struct numbering numbering = {0};

    for (int64_t i = 0; i < items.count; i++) {
        int64_t seen = numbering.count, number = number_of(&numbering, &items, i);

        if (number == seen)
            firsts[number] = i;
        tensor_set_int(call->out[1], i, number);
    }

    bool ok = output_items(call, axis, firsts, numbering.count) &&
              (call->out_count < 3 || output_counts(call, numbering.count));

    numbering_free(&numbering);
    free(firsts);
    return ok;
}

bool shape_list_diff(struct shape_call *call)
{
    call->out[1].dtype = attr_dtype(call->node, "out_idx");
    call->out[0].shape = call->out[1].shape = SHAPE(UNKNOWN);
    return require_index_dtype(call, call->out[1].dtype) && require_rank(call, 0, 1) &&
           require_rank(call, 1, 1);
}

bool cpu_list_diff(struct kernel_call *call)
{
    struct items list = items_along(call->in[0], 0), unwanted = items_along(call->in[1], 0);
    int64_t *kept = xcalloc((size_t)list.count, sizeof *kept), count = 0;
    struct numbering numbering = {0};

    for (int64_t i = 0; i < unwanted.count; i++)
        number_of(&numbering, &unwanted, i);

    int64_t first_wanted = numbering.count;

    for (int64_t i = 0; i < list.count; i++)
        if (number_of(&numbering, &list, i) >= first_wanted)
            kept[count++] = i;
    call->out[1] = tensor_from_ints(call->out_types[1].dtype, &SHAPE(count), kept);

    bool ok = output_items(call, 0, kept, count);

    numbering_free(&numbering);
    free(kept);
    return ok;
}
