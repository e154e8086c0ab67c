/* Decomposes segment reductions. */
#include <float.h>

#include "passes/decompose/decompose.h"

/* A row of data for each id, and how many ids there can be. */
struct segments {
    struct value *rows, *ids, *count;
};

static struct segments segments_of(struct builder *b, const struct node *node)
{
    struct value *data = input(node, 0), *ids = emit_flatten(b, input(node, 1));

    if (node->input_count == 2)
        return (struct segments){data, ids, emit_largest(b, emit_add_int(b, ids, 1))};
    return (struct segments){emit_rows_for(b, data, input(node, 1)), ids,
                             emit_element(b, input(node, 2), 0)};
}

/*
 * unsorted_segment_sum => scatter_nd. A spare row 0 takes the negative ids, and one zero, so
 * that the updates are never empty.
 */
struct value *sum_by_scatter(struct builder *b, struct node *node)
{
    struct segments s = segments_of(b, node);
    struct value *places =
        emit_vector(b, VALUES(emit_int(b, 0), emit_at_least(b, emit_add_int(b, s.ids, 1), 0)));
    struct value *rows = emit_prepend_row(b, s.rows, emit_scalar(b, dtype_of(s.rows), 0));
    struct value *width = emit_size(b, s.rows, 1, ALL_AXES);
    struct value *sums = emit3(b, OP_ScatterNd, emit_expand(b, places, 1),
                               emit_reshape_to(b, rows, VALUES(emit_dim(b, places, 0), width)),
                               emit_vector(b, VALUES(emit_add_int(b, s.count, 1), width)));

    if (is_uniformly(width, 0))
        return NULL;
    return emit_reshape_to(b, emit_slice_rows(b, sums, emit_int(b, 1), s.count),
                           VALUES(s.count, emit_sizes(b, s.rows, 1, ALL_AXES)));
}

/* segment_sum(x, ids) => sparse_segment_sum(x, range(len(ids)), ids) */
struct value *sum_all_rows(struct builder *b, struct node *node)
{
    struct value *ids = input(node, 1);

    return emit3(b, OP_SparseSegmentSum, input(node, 0), emit_count_to(b, emit1(b, OP_Size, ids)),
                 ids);
}

/* Emits the number of rows in each segment, but at least 1, shaped to divide `sums`. */
static struct value *segment_sizes(struct builder *b, struct value *sums, struct value *ids)
{
    struct value *count = emit_dim(b, sums, 0);
    struct value *sizes =
        emit_cast(b, emit_at_least(b, emit_bincount(b, ids, count), 1), dtype_of(sums));
    struct value *ones = emit2(
        b, OP_Fill, emit_flatten(b, emit_add_int(b, emit1(b, OP_Rank, sums), -1)), emit_int(b, 1));

    return emit_reshape_to(b, sizes, VALUES(count, ones));
}

struct value *divide_sums(struct builder *b, struct node *node)
{
    struct value *sums = sum_all_rows(b, node);

    return emit2(b, dtype_of(sums) == DT_FLOAT ? OP_RealDiv : OP_TruncateDiv, sums,
                 segment_sizes(b, sums, input(node, 1)));
}

/* A sparse segment sum, mean or sqrt-n => a segment sum, divided as the op asks */
struct value *sum_and_divide(struct builder *b, struct node *node)
{
    struct value *data = input(node, 0), *picks = input(node, 1),
                 *ids = emit_flatten(b, input(node, 2));
    struct value *sums =
        node->input_count == 3
            ? emit3(b, OP_SparseSegmentSum, data, picks, ids)
            : emit3(b, OP_UnsortedSegmentSum, emit_gather(b, data, emit_flatten(b, picks), 0), ids,
                    input(node, 3));
    struct value *sizes = segment_sizes(b, sums, ids);

    if (node->op == OP_SparseSegmentSumWithNumSegments)
        return sums;
    return emit_div(b, sums,
                    node->op == OP_SparseSegmentMeanWithNumSegments ? sizes
                                                                    : emit1(b, OP_Sqrt, sizes));
}

/* A segment product, maximum or minimum => a reduction over a table of each segment's rows */
struct value *reduce_padded_segments(struct builder *b, struct node *node)
{
    enum dtype dtype = dtype_of(input(node, 0));
    enum op op = op_among(node->op, OP_SegmentProd, OP_UnsortedSegmentProd) ? OP_Prod
                 : op_among(node->op, OP_SegmentMax, OP_UnsortedSegmentMax) ? OP_Max
                                                                            : OP_Min;
    double filler = op == OP_Prod;
    struct segments s = segments_of(b, node);

    if (node->op == OP_UnsortedSegmentMax)
        filler = dtype == DT_FLOAT ? -FLT_MAX : (double)INT32_MIN;
    if (node->op == OP_UnsortedSegmentMin)
        filler = dtype == DT_FLOAT ? FLT_MAX : (double)INT32_MAX;
    return emit_reduce_by_id(b, op, s.rows, s.ids, s.count, emit_scalar(b, dtype, filler));
}
