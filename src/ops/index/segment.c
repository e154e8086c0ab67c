/* Reductions over the rows that share a segment id. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indexing.h"

/* The inputs are the data, the rows to take if it is sparse, the ids, and maybe their number. */
struct segment_op {
    enum op op;
    enum op combiner;
    bool is_sparse, is_unsorted;
    enum { UNDIVIDED, BY_COUNT, BY_ROOT_OF_COUNT } divided;
};

static const struct segment_op *segment_op(const struct node *node)
{
    static const struct segment_op ops[] = {
        {OP_SegmentSum, .combiner = OP_AddV2},
        {OP_SegmentMean, OP_AddV2, .divided = BY_COUNT},
        {OP_SegmentProd, .combiner = OP_Mul},
        {OP_SegmentMax, .combiner = OP_Maximum},
        {OP_SegmentMin, .combiner = OP_Minimum},
        {OP_UnsortedSegmentSum, OP_AddV2, .is_unsorted = true},
        {OP_UnsortedSegmentProd, OP_Mul, .is_unsorted = true},
        {OP_UnsortedSegmentMax, OP_Maximum, .is_unsorted = true},
        {OP_UnsortedSegmentMin, OP_Minimum, .is_unsorted = true},
        {OP_SparseSegmentSum, OP_AddV2, .is_sparse = true},
        {OP_SparseSegmentSumWithNumSegments, OP_AddV2, .is_sparse = true},
        {OP_SparseSegmentMean, OP_AddV2, .is_sparse = true, .divided = BY_COUNT},
        {OP_SparseSegmentMeanWithNumSegments, OP_AddV2, .is_sparse = true, .divided = BY_COUNT},
        {OP_SparseSegmentSqrtNWithNumSegments, OP_AddV2, .is_sparse = true,
         .divided = BY_ROOT_OF_COUNT},
        {OP_SparseSegmentSqrtN, OP_AddV2, .is_sparse = true, .divided = BY_ROOT_OF_COUNT},
    };
    const struct segment_op *op = ops;

    while (op->op != node->op)
        op++;
    return op;
}

/* Sorted ids tell how many segments there are by their last. */
static bool count_segments(struct shape_call *call, int ids_input, int64_t *count)
{
    const struct tensor *ids = call->in[ids_input].value;

    if (call->in_count > ids_input + 1)
        return size_from_input(call, ids_input + 1, count);
    *count = UNKNOWN;
    if (ids && !check_indices(ids, MAX_ELEMENTS, call->err))
        return with_context(call->err, "segment ids");
    if (ids)
        *count = ids->count > 0 ? tensor_get_int(ids, ids->count - 1) + 1 : 0;
    return true;
}

bool shape_segment(struct shape_call *call)
{
    const struct segment_op *op = segment_op(call->node);
    int ids = op->is_sparse ? 2 : 1;
    struct shape rows = input_shape(call, ids, op->is_unsorted ? UNKNOWN : 1);
    struct shape *shape = &call->out[0].shape;
    int64_t count;

    if ((!op->is_unsorted && !require_rank(call, ids, 1)) ||
        (op->is_sparse && !require_shape(call, 1, &rows)) || !count_segments(call, ids, &count))
        return false;
    if (op->is_sparse)
        rows = SHAPE(UNKNOWN);
    return shape_after_prefix(call, &call->in[0].shape, &rows, shape) &&
           (shape->rank == UNKNOWN || insert_dim(call, shape, 0, count));
}

static double largest_float(enum dtype dtype)
{
    if (dtype == DT_HALF || dtype == DT_BFLOAT16)
        return dtype == DT_HALF ? 65504 : 0x1.fep127;
    return dtype == DT_FLOAT ? FLT_MAX : DBL_MAX;
}

/* Fills `out` with the value that an empty segment gives. */
static void fill_empty(const struct segment_op *op, struct tensor *out)
{
    bool wants_lowest = op->combiner == OP_Maximum;

    if (!op->is_unsorted || (!wants_lowest && op->combiner != OP_Minimum))
        tensor_set(out, 0, op->combiner == OP_Mul);
    else if (dtype_is_float(out->dtype))
        tensor_set(out, 0, wants_lowest ? -largest_float(out->dtype) : largest_float(out->dtype));
    else
        tensor_set_int(out, 0, (wants_lowest ? lowest_integer : highest_integer)(out->dtype));
    tensor_fill(out, 1, out->count - 1, out, 0);
}

static void divide_row(struct tensor *out, int64_t first, int64_t size, double divisor)
{
    for (int64_t i = first; i < first + size; i++)
        tensor_set(out, i, tensor_get(out, i) / divisor);
}

/* Rows with a negative id are dropped where the ids need not be sorted. */
static bool check_ids(const struct segment_op *op, const struct tensor *ids, int64_t count,
                      struct diagnostic *err)
{
    for (int64_t i = 0, least = 0; i < ids->count; i++) {
        int64_t id = tensor_get_int(ids, i);

        if (id >= count || (id < least && !op->is_unsorted))
            return bad_input(err, "the segment id %" PRId64 " is out of order or out of range", id);
        least = id;
    }
    return true;
}

bool cpu_segment(struct kernel_call *call)
{
    const struct segment_op *op = segment_op(call->node);
    const struct tensor *data = call->in[0], *ids = call->in[op->is_sparse ? 2 : 1];
    struct tensor *out = call->out[0];
    int64_t size = out->count / out->shape.dims[0];

    if (!check_ids(op, ids, out->shape.dims[0], call->err) ||
        (op->is_sparse && !check_indices(call->in[1], data->shape.dims[0], call->err)))
        return false;
    fill_empty(op, out);
    for (int64_t i = 0, run = 0; i < ids->count; i++) {
        int64_t id = tensor_get_int(ids, i),
                row = op->is_sparse ? tensor_get_int(call->in[1], i) : i;

        if (id < 0)
            continue;
        combine_into(run == 0 && !op->is_unsorted ? OP_Identity : op->combiner, out, id * size,
                     data, row * size, size);
        run++;
        if (i + 1 < ids->count && tensor_get_int(ids, i + 1) == id)
            continue;
        if (op->divided != UNDIVIDED)
            divide_row(out, id * size, size,
                       op->divided == BY_COUNT ? (double)run : sqrt((double)run));
        run = 0;
    }
    return true;
}
