/* Decomposes N-d gathers and scatters into picking or adding up whole rows. */
#include "ops/index/indexing.h"
#include "passes/decompose/decompose.h"

/* Returns how many axes the indices of a GatherNd or scatter address, or UNKNOWN if none. */
static int index_depth(const struct value *indices)
{
    int64_t depth = dim_of(indices, -1);

    return depth < 1 || depth > MAX_RANK ? UNKNOWN : (int)depth;
}

/* Like index_depth, but can also infer the depth from the three ranks of an update. */
static int update_depth(const struct value *x, const struct value *indices,
                        const struct value *updates)
{
    int depth = rank_of(x) + rank_of(indices) - 1 - rank_of(updates);

    if (dim_of(indices, -1) != UNKNOWN || rank_of(x) == UNKNOWN || rank_of(indices) == UNKNOWN ||
        rank_of(updates) == UNKNOWN)
        return index_depth(indices);
    return depth < 1 || depth > rank_of(x) ? UNKNOWN : depth;
}

/* Linearizes indices into the first `depth` of `sizes`. An ignored bad index becomes -1. */
static struct value *row_numbers(struct builder *b, const struct node *node, struct value *indices,
                                 int depth, struct value *sizes)
{
    struct node *columns =
        emit_node(b, OP_Unpack, VALUES(emit_reshape(b, indices, &SHAPE(UNKNOWN, depth))),
                  ATTRS(INT_ATTR("num", depth), INT_ATTR("axis", 1)));
    struct value *rows = output(columns, 0), *is_bad = NULL;

    for (int i = 0; i < depth; i++) {
        struct value *column = output(columns, i), *size = emit_element(b, sizes, i);
        struct value *is_outside =
            emit_or(b, emit_is_negative(b, column), emit2(b, OP_GreaterEqual, column, size));

        rows = i == 0 ? column : emit_add(b, emit_mul(b, rows, size), column);
        is_bad = i == 0 ? is_outside : emit_or(b, is_bad, is_outside);
    }
    return ignores_bad_indices(node) ? emit_select(b, is_bad, emit_int(b, -1), rows) : rows;
}

struct value *gather_nd_by_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *indices = input(node, 1);
    int depth = index_depth(indices);

    /* String gathers are lowered to GatherNd, so this would undo that. */
    if (depth == UNKNOWN || dtype_of(x) == DT_STRING)
        return NULL;

    struct value *matrix = emit_as_matrix(b, x, depth);
    struct value *rows = row_numbers(b, node, indices, depth, emit1(b, OP_Shape, x));

    if (ignores_bad_indices(node)) {
        matrix = emit_prepend_row(b, matrix, emit_zero(b, dtype_of(x)));
        rows = emit_add_int(b, rows, 1);
    }
    return emit_reshape_to(
        b, emit_gather(b, matrix, rows, 0),
        VALUES(emit_sizes(b, indices, 0, -1), emit_sizes(b, x, depth, ALL_AXES)));
}

/* Reshapes a scatter's updates to one row for each index. */
static struct value *update_matrix(struct builder *b, struct value *updates, struct value *rows,
                                   struct value *width)
{
    return emit_reshape_to(b, updates, VALUES(emit_dim(b, rows, 0), width));
}

/* scatter_nd(indices, updates, shape) => reshape(unsorted_segment_sum(updates, rows), shape) */
struct value *scatter_by_rows(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0), *sizes = input(node, 2);
    int depth = index_depth(indices);
    enum dtype dtype = dtype_of(input(node, 1));

    if (depth == UNKNOWN || dim_of(sizes, 0) == UNKNOWN || (dtype != DT_FLOAT && dtype != DT_INT32))
        return NULL;

    struct value *counts[2] = {emit_int(b, 1), emit_int(b, 1)};
    struct value *rows = row_numbers(b, node, indices, depth, sizes);

    for (int i = 0; i < dim_of(sizes, 0); i++)
        counts[i >= depth] = emit_mul(b, counts[i >= depth], emit_element(b, sizes, i));
    return emit2(b, OP_Reshape,
                 emit3(b, OP_UnsortedSegmentSum, update_matrix(b, input(node, 1), rows, counts[1]),
                       rows, counts[0]),
                 sizes);
}

/* tensor_scatter_add(x, indices, updates) => x + scatter_nd(indices, updates, shape(x)) */
struct value *add_scattered(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct value *scattered =
        emit_like(b, OP_ScatterNd, node,
                  VALUES(input(node, 1), input(node, 2), emit1(b, OP_Shape, x)), NO_ATTRS);

    return emit2(b, node->op == OP_TensorScatterAdd ? OP_AddV2 : OP_Sub, x, scattered);
}

/* The rows of a tensor followed by those of its updates, and the row that each belongs in. */
struct candidates {
    struct value *rows, *places, *count;
};

static bool list_candidates(struct builder *b, const struct node *node, struct candidates *all)
{
    struct value *x = input(node, 0);
    int depth = update_depth(x, input(node, 1), input(node, 2));

    if (depth == UNKNOWN)
        return false;

    struct value *matrix = emit_as_matrix(b, x, depth);
    struct value *places = row_numbers(b, node, input(node, 1), depth, emit1(b, OP_Shape, x));
    struct value *updates = update_matrix(b, input(node, 2), places, emit_dim(b, matrix, 1));

    *all = (struct candidates){emit_concat(b, VALUES(matrix, updates), 0), places,
                               emit_dim(b, matrix, 0)};
    return true;
}

/* scatter_update(x, i, u) => for each row, its last update, or else the row itself */
struct value *scatter_by_gathering(struct builder *b, struct node *node)
{
    struct candidates all;

    if (!list_candidates(b, node, &all))
        return NULL;

    struct value *last = emit_reduce(b, OP_Max, emit_positions_by_id(b, all.places, all.count),
                                     emit_ints(b, 1), false);
    struct value *picks = emit_select(b, emit_is_zero(b, last), emit_count_to(b, all.count),
                                      emit_add(b, last, emit_add_int(b, all.count, -1)));

    return emit2(b, OP_Reshape, emit_gather(b, all.rows, picks, 0),
                 emit1(b, OP_Shape, input(node, 0)));
}

/* scatter_max(x, i, u) => for each row, the maximum of itself and its updates; likewise for min */
struct value *scatter_extremes(struct builder *b, struct node *node)
{
    struct candidates all;

    if (!list_candidates(b, node, &all))
        return NULL;

    struct value *ids = emit_vector(b, VALUES(emit_count_to(b, all.count), all.places));
    struct value *extremes =
        emit_reduce_by_id(b, node->op == OP_TensorScatterMax ? OP_Max : OP_Min, all.rows, ids,
                          all.count, emit_zero(b, dtype_of(all.rows)));

    return emit2(b, OP_Reshape, extremes, emit1(b, OP_Shape, input(node, 0)));
}

/* dynamic_partition(x, labels) => split(x[argsort(labels)], bincount(labels)) */
struct value *partition_by_sorting(struct builder *b, struct node *node)
{
    struct value *labels = emit_flatten(b, input(node, 1));
    struct value *rows = emit_rows_for(b, input(node, 0), input(node, 1));
    struct value *sorted = emit_gather(b, rows, emit_argsort(b, labels), 0);
    struct value *sizes = emit_bincount(b, labels, emit_int(b, node->output_count));

    return replace_outputs(node, emit_node(b, OP_SplitV, VALUES(sorted, sizes, emit_int(b, 0)),
                                           ATTRS(INT_ATTR("num_split", node->output_count)))
                                     ->outputs);
}

/* dynamic_stitch => for each index, a gather of its last row. Unnamed rows, undefined, become 0. */
struct value *stitch_by_gathering(struct builder *b, struct node *node)
{
    int count = node->input_count / 2;
    value_vec indices = {0}, parts = {0};

    for (int i = 0; i < count; i++) {
        vec_push(&indices, input(node, i));
        vec_push(&parts, emit_rows_for(b, input(node, count + i), input(node, i)));
    }

    struct value *ids = emit_vector(b, VALUES_OF(indices));
    struct value *rows = emit_concat(b, VALUES_OF(parts), 0);
    struct value *table = emit_positions_by_id(b, ids, emit_largest(b, emit_add_int(b, ids, 1)));
    struct value *last = emit_reduce(b, OP_Max, table, emit_ints(b, 1), false);

    vec_free(&indices);
    vec_free(&parts);
    return emit_gather(b, emit_prepend_row(b, rows, emit_zero(b, dtype_of(rows))), last, 0);
}
