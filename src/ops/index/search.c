/* Finding elements: the true ones, the largest, and places in a sorted list. */
#include <inttypes.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

bool shape_where(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "out_type");
    call->out[0].shape = SHAPE(UNKNOWN, call->in[0].shape.rank);
    if (call->in[0].dtype == DT_STRING || dtype_is_complex(call->in[0].dtype))
        return bad_input(call->err, "the condition cannot be %s", dtype_name(call->in[0].dtype));
    return require_index_dtype(call, call->out[0].dtype);
}

bool cpu_where(struct kernel_call *call)
{
    struct tensor *truth = tensor_cast(call->in[0], DT_BOOL);
    const struct shape *shape = &truth->shape;
    int64_t count = 0, written = 0, strides[MAX_RANK];

    for (int64_t i = 0; i < truth->count; i++)
        count += truth->u8[i] != 0;

    struct tensor *out = kernel_output(call, 0, &SHAPE(count, shape->rank));

    shape_strides(shape, strides);
    for (int64_t i = 0; out && i < truth->count; i++)
        for (int axis = 0; truth->u8[i] && axis < shape->rank; axis++)
            tensor_set_int(out, written++, i / strides[axis] % shape->dims[axis]);
    tensor_release(truth);
    return out != NULL;
}

/* A number that orders real elements as their values do, with NaN above all. */
static int64_t sort_key(const struct tensor *tensor, int64_t index)
{
    if (!dtype_is_float(tensor->dtype))
        return tensor_get_int(tensor, index) ^ (tensor->dtype == DT_UINT64 ? INT64_MIN : 0);

    double value = tensor_get(tensor, index), size = fabs(value);
    int64_t bits;

    memcpy(&bits, &size, sizeof bits);
    return value < 0 ? -bits : bits;
}

/* TopK has k as an attribute, as InTopK does, and the second versions as their last input. */
static bool read_k(struct shape_call *call, int64_t *k)
{
    if (!attr_find(call->node, "k"))
        return size_from_input(call, call->in_count - 1, k);
    *k = attr_int(call->node, "k");
    return *k >= 0 || bad_input(call->err, "k cannot be negative");
}

bool shape_top_k(struct shape_call *call)
{
    struct shape shape = call->in[0].shape;
    int64_t k, size = shape_dim(&shape, -1);

    call->out[1].dtype =
        call->node->op == OP_TopK ? DT_INT32 : attr_dtype(call->node, "index_type");
    if (!require_rank_at_least(call, 0, 1) || !read_k(call, &k))
        return false;
    if (size != UNKNOWN && k > size)
        return bad_input(call->err, "the shape %s has no %" PRId64 " largest elements per row",
                         shape_label(&shape).text, k);
    if (shape.rank != UNKNOWN)
        shape.dims[shape.rank - 1] = k;
    call->out[0].shape = call->out[1].shape = shape;
    return require_index_dtype(call, call->out[1].dtype);
}

struct ranked {
    int64_t key, index;
};

/* Of equal elements the earlier wins. */
static bool is_worse(struct ranked a, struct ranked b)
{
    return a.key != b.key ? a.key < b.key : a.index > b.index;
}

/* Puts `item` in place of the root of a heap that keeps its worst candidate there. */
static void replace_worst(struct ranked *heap, int64_t count, struct ranked item)
{
    int64_t at = 0;

    for (int64_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child]))
            child++;
        if (!is_worse(heap[child], item))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

static void top_k_of_rows(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    const struct tensor *in = call->in[0];
    int64_t size = shape_dim(&in->shape, -1), k = shape_dim(&call->out[0]->shape, -1);
    struct ranked *heap = xcalloc((size_t)k, sizeof *heap);

    for (int64_t row = begin; row < end; row++) {
        for (int64_t i = 0; i < k; i++)
            heap[i] = (struct ranked){INT64_MIN, INT64_MAX};
        for (int64_t i = 0; i < size; i++) {
            struct ranked item = {sort_key(in, row * size + i), i};

            if (is_worse(heap[0], item))
                replace_worst(heap, k, item);
        }
        for (int64_t i = k - 1; i >= 0; i--) {
            tensor_copy(call->out[0], row * k + i, in, row * size + heap[0].index, 1);
            tensor_set_int(call->out[1], row * k + i, heap[0].index);
            replace_worst(heap, i, heap[i]);
        }
    }
    free(heap);
}

bool cpu_top_k(struct kernel_call *call)
{
    enum { THREAD_ELEMENTS = 16384 };
    int64_t size = shape_dim(&call->in[0]->shape, -1);

    parallel_for(call->runtime->pool, call->in[0]->count / size, MAX(THREAD_ELEMENTS / size, 1),
                 top_k_of_rows, call);
    return true;
}

bool shape_nth_element(struct shape_call *call)
{
    struct shape shape = call->in[0].shape;
    int64_t n, size = shape_dim(&shape, -1);

    if (!require_rank_at_least(call, 0, 1) || !size_from_input(call, 1, &n))
        return false;
    if (size != UNKNOWN && n >= size)
        return bad_input(call->err, "rows of the shape %s have no element %" PRId64,
                         shape_label(&shape).text, n);
    if (shape.rank != UNKNOWN)
        shape.rank--;
    call->out[0].shape = shape;
    return true;
}

static int compare_keys(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    return is_worse(*b, *a) - is_worse(*a, *b);
}

bool cpu_nth_element(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    int64_t size = shape_dim(&in->shape, -1), n = tensor_get_int(call->in[1], 0);
    struct ranked *row = xcalloc((size_t)size, sizeof *row);

    if (attr_bool(call->node, "reverse"))
        n = size - 1 - n;
    for (int64_t r = 0; r < call->out[0]->count; r++) {
        for (int64_t i = 0; i < size; i++)
            row[i] = (struct ranked){sort_key(in, r * size + i), r * size + i};
        qsort(row, (size_t)size, sizeof *row, compare_keys);
        tensor_copy(call->out[0], r, in, row[n].index, 1);
    }
    free(row);
    return true;
}

bool shape_in_top_k(struct shape_call *call)
{
    int64_t k;

    call->out[0].dtype = DT_BOOL;
    call->out[0].shape = SHAPE(shape_dim(&call->in[0].shape, 0));
    return require_rank(call, 0, 2) && require_shape(call, 1, &call->out[0].shape) &&
           read_k(call, &k);
}

/* A tie counts as within the top k. A target out of range, or a score not finite, gives false. */
bool cpu_in_top_k(struct kernel_call *call)
{
    const struct tensor *scores = call->in[0];
    int64_t k = call->in_count == 2 ? attr_int(call->node, "k") : tensor_get_int(call->in[2], 0);
    int64_t classes = scores->shape.dims[1];

    for (int64_t row = 0; row < call->out[0]->count; row++) {
        int64_t target = tensor_get_int(call->in[1], row), higher = 0;
        bool is_valid = target >= 0 && target < classes;

        for (int64_t i = 0; is_valid && i < classes; i++) {
            double score = tensor_get(scores, row * classes + i);

            is_valid = isfinite(score);
            higher += score > tensor_get(scores, row * classes + target);
        }
        call->out[0]->u8[row] = is_valid && higher < k;
    }
    return true;
}

/* LowerBound and UpperBound. */
bool shape_search_sorted(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "out_type");
    call->out[0].shape = input_shape(call, 1, 2);
    return require_index_dtype(call, call->out[0].dtype) && require_rank(call, 0, 2) &&
           require_shape(call, 1, &SHAPE(shape_dim(&call->in[0].shape, 0), UNKNOWN));
}

bool cpu_search_sorted(struct kernel_call *call)
{
    const struct tensor *sorted = call->in[0], *values = call->in[1];
    int64_t size = sorted->shape.dims[1];

    for (int64_t i = 0; i < values->count; i++) {
        int64_t first = i / values->shape.dims[1] * size, low = 0, high = size;
        int64_t key = sort_key(values, i);

        while (low < high) {
            int64_t middle = low + (high - low) / 2, found = sort_key(sorted, first + middle);

            if (found < key || (found == key && call->node->op == OP_UpperBound))
                low = middle + 1;
            else
                high = middle;
        }
        tensor_set_int(call->out[0], i, low);
    }
    return true;
}
