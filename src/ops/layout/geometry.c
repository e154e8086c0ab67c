#include "ops/layout/geometry.h"

#include <inttypes.h>

#include "ops/core/operands.h"

enum { MASK_BITS = 32, MOST_OPERANDS = 4 };

/* The state of a walk over the entries of a StridedSlice. */
struct slicer {
    const struct node *node;
    const struct type *in;
    struct slice *slice;
    int axis; /* the next one of the input */
    struct diagnostic *err;
};

static bool is_masked(const struct node *node, const char *mask, int entry)
{
    return (uint64_t)attr_int(node, mask) >> entry & 1;
}

static bool add_result_dim(struct slicer *walk, int64_t size)
{
    return shape_append(&walk->slice->shape, size) ||
           unsupported(walk->err, "the slice's rank is beyond the limit of %d", MAX_RANK);
}

static bool keep_axes(struct slicer *walk, int end)
{
    for (; walk->axis < end; walk->axis++) {
        int64_t size = walk->in[0].shape.dims[walk->axis];

        walk->slice->axes[walk->axis] =
            (struct slice_axis){.stride = 1, .size = size, .entry = UNKNOWN, .is_whole = true};
        if (!add_result_dim(walk, size))
            return false;
    }
    return true;
}

static bool resolve_index(struct slice_axis *axis, int64_t index, int64_t dim,
                          struct diagnostic *err)
{
    if (axis->stride != UNKNOWN_INT && axis->stride < 0)
        return bad_input(err, "an axis that is indexed cannot have a negative stride");
    if (index != UNKNOWN_INT && dim != UNKNOWN && (index < -dim || index >= dim))
        return bad_input(err, "the index %" PRId64 " is outside an axis of size %" PRId64, index,
                         dim);
    axis->size = axis->stride = 1;
    if (index >= 0)
        axis->begin = index;
    else if (index != UNKNOWN_INT && dim != UNKNOWN)
        axis->begin = index + dim;
    return true;
}

/* As in Python: a negative bound counts from the end, and one outside the axis is clamped. */
static int64_t clamp_bound(int64_t bound, int64_t dim, int64_t stride)
{
    int64_t lowest = stride > 0 ? 0 : -1;

    return MIN(MAX(bound < 0 ? bound + dim : bound, lowest), dim + lowest);
}

static void resolve_range(struct slice_axis *axis, int64_t begin, int64_t end, int64_t dim)
{
    if (axis->stride == UNKNOWN_INT || begin == UNKNOWN_INT)
        return;
    if (dim == UNKNOWN) {
        axis->begin = begin == 0 ? 0 : UNKNOWN_INT;
        axis->is_whole = begin == 0 && end == INT64_MAX && axis->stride == 1;
        return;
    }
    axis->begin = clamp_bound(begin, dim, axis->stride);
    if (end == UNKNOWN_INT)
        return;

    int64_t span = clamp_bound(end, dim, axis->stride) - axis->begin;

    span = axis->stride > 0 ? span : -span;
    axis->size = span > 0 ? (span - 1) / llabs(axis->stride) + 1 : 0;
    axis->is_whole = axis->size == dim && (axis->stride == 1 || dim <= 1);
}

static bool slice_next_axis(struct slicer *walk, int entry)
{
    if (walk->axis == walk->slice->rank)
        return bad_input(walk->err, "the slice has more indices than the shape %s has axes",
                         shape_label(&walk->in[0].shape).text);

    int64_t dim = walk->in[0].shape.dims[walk->axis];
    int64_t begin = type_element(&walk->in[1], entry), end = type_element(&walk->in[2], entry);
    struct slice_axis *axis = &walk->slice->axes[walk->axis++];

    *axis = (struct slice_axis){.begin = UNKNOWN_INT,
                                .stride = type_element(&walk->in[3], entry),
                                .size = UNKNOWN,
                                .entry = entry,
                                .shrinks = is_masked(walk->node, "shrink_axis_mask", entry)};
    if (axis->stride == 0)
        return bad_input(walk->err, "stride %d is zero", entry);
    if (axis->shrinks)
        return resolve_index(axis, begin, dim, walk->err);
    if (is_masked(walk->node, "begin_mask", entry))
        begin = axis->stride > 0 ? 0 : INT64_MAX;
    if (is_masked(walk->node, "end_mask", entry))
        end = axis->stride > 0 ? INT64_MAX : -INT64_MAX;
    resolve_range(axis, begin, end, dim);
    return add_result_dim(walk, axis->size);
}

static bool resolve_strided(struct slicer *walk, int entries)
{
    uint64_t ellipses = (uint64_t)attr_int(walk->node, "ellipsis_mask");
    bool ok = (ellipses & (ellipses - 1)) == 0 ||
              bad_input(walk->err, "a slice cannot have two ellipses");

    for (int entry = 0; ok && entry < entries; entry++) {
        if (is_masked(walk->node, "ellipsis_mask", entry)) {
            int end = walk->slice->rank;

            for (int later = entry + 1; later < entries; later++)
                end -= !is_masked(walk->node, "new_axis_mask", later);
            ok = keep_axes(walk, end);
        } else if (is_masked(walk->node, "new_axis_mask", entry)) {
            ok = add_result_dim(walk, 1);
        } else {
            ok = slice_next_axis(walk, entry);
        }
    }
    return ok && keep_axes(walk, walk->slice->rank);
}

static bool resolve_plain(const struct type *in, struct slice *slice, struct diagnostic *err)
{
    slice->shape = shape_of_rank(slice->rank);
    for (int i = 0; i < slice->rank; i++) {
        int64_t dim = shape_dim(&in[0].shape, i), limit = dim == UNKNOWN ? MAX_ELEMENTS : dim;
        int64_t begin = type_element(&in[1], i), size = type_element(&in[2], i);
        bool to_end = size == -1;

        if ((begin != UNKNOWN_INT && (begin < 0 || begin > limit)) ||
            (size != UNKNOWN_INT && (size < -1 || size > limit - MAX(begin, 0))))
            return bad_input(err, "the slice leaves axis %d of the shape %s", i,
                             shape_label(&in[0].shape).text);
        if (to_end && begin != UNKNOWN_INT && dim != UNKNOWN)
            size = dim - begin;
        slice->shape.dims[i] = size = dim_from_int(size);
        slice->axes[i] = (struct slice_axis){.begin = begin,
                                             .stride = 1,
                                             .size = size,
                                             .entry = i,
                                             .is_whole = (begin == 0 && to_end) ||
                                                         (size == dim && dim != UNKNOWN)};
    }
    return true;
}

static int operand_count(const struct node *node)
{
    return node->op == OP_Slice ? 3 : 4;
}

bool slice_resolve(const struct node *node, const struct type *in, struct slice *slice,
                   struct diagnostic *err)
{
    bool is_plain = node->op == OP_Slice;
    int64_t entries = is_plain ? in[0].shape.rank : UNKNOWN;

    slice->rank = UNKNOWN;
    slice->shape = UNKNOWN_SHAPE;
    for (int i = 1; i < operand_count(node); i++)
        if (in[i].shape.rank > 1 || !dim_merge(&entries, shape_elements(&in[i].shape)) ||
            entries > (is_plain ? MAX_RANK : MASK_BITS))
            return bad_input(err, "input %d has the shape %s, which does not suit the slice", i,
                             shape_label(&in[i].shape).text);
    if (entries == UNKNOWN || (!is_plain && in[0].shape.rank == UNKNOWN))
        return true;
    slice->rank = is_plain ? (int)entries : in[0].shape.rank;
    slice->shape = SCALAR_SHAPE;
    return is_plain ? resolve_plain(in, slice, err)
                    : resolve_strided(&(struct slicer){node, in, slice, 0, err}, (int)entries);
}

bool slice_of_node(const struct node *node, struct slice *slice)
{
    struct type in[MOST_OPERANDS];

    for (int i = 0; i < operand_count(node); i++)
        in[i] = input(node, i)->type;
    return slice_resolve(node, in, slice, NULL) && slice->rank != UNKNOWN;
}

bool slice_of_call(const struct kernel_call *call, struct slice *slice)
{
    struct type in[MOST_OPERANDS];

    for (int i = 0; i < operand_count(call->node); i++)
        in[i] = type_of_tensor(call->in[i]);
    return slice_resolve(call->node, in, slice, call->err);
}

struct margins margins_of_type(const struct type *paddings, int row)
{
    return (struct margins){dim_from_int(type_element(paddings, 2 * row)),
                            dim_from_int(type_element(paddings, 2 * row + 1))};
}

struct margins margins_of_tensor(const struct tensor *paddings, int row)
{
    return (struct margins){tensor_get_int(paddings, 2 * row),
                            tensor_get_int(paddings, 2 * row + 1)};
}

bool require_margins(struct shape_call *call, int index, int rows)
{
    if (!require_shape(call, index, &SHAPE(rows, 2)))
        return false;
    for (int i = 0; i < 2 * rows; i++) {
        int64_t amount = type_element(&call->in[index], i);

        if (amount != UNKNOWN_INT && (amount < 0 || amount > MAX_ELEMENTS))
            return bad_input(call->err, "input %d holds the impossible amount %" PRId64, index,
                             amount);
    }
    return true;
}

int mirror_gap(const struct node *node)
{
    return attr_is(node, "mode", "REFLECT");
}
