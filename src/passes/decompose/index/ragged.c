/* Decomposes ops on ragged tensors. */
#include "ops/index/ragged.h"
#include "passes/decompose/decompose.h"

/* ragged_gather => at each level, the ranges between the splits of the chosen rows */
struct value *gather_ranges(struct builder *b, struct node *node)
{
    int levels = node->input_count - 2, rank = node->output_count - levels;
    struct value *indices = input(node, levels + 1), *rows = emit_flatten(b, indices);
    value_vec results = {0};

    if (rank < 0 || rank > MAX_RANK)
        return NULL;
    for (int axis = 1; axis < rank; axis++)
        vec_push(&results,
                 emit_mul(b, emit_count_to(b, emit_add_int(b, emit_size(b, indices, 0, axis), 1)),
                          emit_dim(b, indices, axis)));
    for (int level = 0; level < levels; level++) {
        struct value *splits = input(node, level);
        struct node *ranges =
            emit_node(b, OP_RaggedRange,
                      VALUES(emit_gather(b, splits, rows, 0),
                             emit_gather(b, splits, emit_add_int(b, rows, 1), 0), emit_int(b, 1)),
                      ATTRS(TYPE_ATTR("Tsplits", DT_INT32)));

        if (rank + level > 0)
            vec_push(&results, output(ranges, 0));
        rows = output(ranges, 1);
    }
    vec_push(&results, emit_gather(b, input(node, levels), rows, 0));

    struct value *first = replace_outputs(node, results.items);

    vec_free(&results);
    return first;
}

/* Turns the row lengths [a, b, ...] into the row splits [0, a, a + b, ...]. */
static struct value *splits_of_lengths(struct builder *b, struct value *lengths)
{
    return emit2(b, OP_Cumsum, emit_vector(b, VALUES(emit_int(b, 0), lengths)), emit_int(b, 0));
}

/* values[i] = start[row] + (i - splits[row]) * delta[row], for the row that holds element i */
struct value *ranges_from_splits(struct builder *b, struct node *node)
{
    struct value *spans = emit_flatten(b, emit_sub(b, input(node, 1), input(node, 0)));
    struct value *steps =
        emit_div(b, emit_cast(b, spans, DT_FLOAT), emit_cast(b, input(node, 2), DT_FLOAT));
    struct value *lengths =
        dtype_of(spans) == DT_FLOAT
            ? emit_cast(b, emit1(b, OP_Ceil, steps), DT_INT32)
            : emit1(b, OP_Neg, emit2(b, OP_FloorDiv, emit1(b, OP_Neg, spans), input(node, 2)));
    struct value *splits = splits_of_lengths(b, emit_at_least(b, lengths, 0));
    struct value *total = emit_largest(b, splits), *sizes = emit1(b, OP_Shape, lengths);
    struct value *rows = emit_rows_of_splits(b, splits, total);
    struct value *places = emit_sub(b, emit_count_to(b, total), emit_gather(b, splits, rows, 0));
    struct value *starts = emit_gather(b, emit2(b, OP_BroadcastTo, input(node, 0), sizes), rows, 0);
    struct value *deltas = emit_gather(b, emit2(b, OP_BroadcastTo, input(node, 2), sizes), rows, 0);

    value_replace(output(node, 1),
                  emit_add(b, starts, emit_mul(b, emit_cast(b, places, dtype_of(spans)), deltas)));
    return splits;
}

/* Emits the size that RaggedTensorToTensor was asked for along an axis, or else `needed`. */
static struct value *dense_size(struct builder *b, const struct node *node, int axis,
                                struct value *needed)
{
    if (rank_of(input(node, RAGGED_SHAPE)) == 0)
        return needed;

    struct value *asked = emit_element(b, input(node, RAGGED_SHAPE), axis);

    return emit_select(b, emit_is_negative(b, asked), needed, asked);
}

/* Maps the 1-based positions of rows to those of their first `width` items. 0 is padding. */
static struct value *item_positions(struct builder *b, struct value *rows, struct value *starts,
                                    struct value *lengths, struct value *width)
{
    struct value *columns = emit_count_to(b, width), *zero = emit_int(b, 0);
    struct value *picks = emit_reshape(b, rows, &SHAPE(UNKNOWN, 1));
    struct value *start = emit_gather(b, emit_vector(b, VALUES(zero, starts)), picks, 0);
    struct value *length = emit_gather(b, emit_vector(b, VALUES(zero, lengths)), picks, 0);

    return emit_zero_unless(b, emit2(b, OP_Less, columns, length),
                            emit_add(b, emit_add_int(b, start, 1), columns));
}

/* Follows the partitions down to the position of each dense element's value, and gathers those. */
struct value *gather_ragged_values(struct builder *b, struct node *node)
{
    int first = ragged_first_partition(node);
    struct value *outermost = input(node, RAGGED_PARTITIONS), *values = input(node, RAGGED_VALUES);
    struct value *count = first > RAGGED_PARTITIONS
                              ? emit_element(b, outermost, 0)
                              : emit_add_int(b, emit1(b, OP_Size, outermost), -1);

    if (rank_of(input(node, RAGGED_SHAPE)) == UNKNOWN)
        return NULL;

    struct value *sizes = dense_size(b, node, 0, count), *rows = emit_count_to(b, sizes);
    struct value *positions =
        emit_zero_unless(b, emit2(b, OP_Less, rows, count), emit_add_int(b, rows, 1));

    for (int i = first; i < node->input_count; i++) {
        struct value *splits = emit_flatten(b, input(node, i));

        if (!ragged_input_is(node, i, "ROW_SPLITS"))
            splits = splits_of_lengths(b, emit_bincount(b, splits, count));

        struct value *starts = emit_slice_rows(b, splits, emit_int(b, 0), count);
        struct value *lengths =
            emit_sub(b, emit_slice_rows(b, splits, emit_int(b, 1), count), starts);
        struct value *width = dense_size(b, node, i - first + 1, emit_largest(b, lengths));

        positions = item_positions(b, positions, starts, lengths, width);
        sizes = emit_vector(b, VALUES(sizes, width));
        count = emit_largest(b, splits);
    }
    return emit_gather(b, emit_prepend_row(b, values, input(node, RAGGED_DEFAULT)),
                       emit_reshape_to(b, positions, VALUES(sizes)), 0);
}

/* ragged_to_sparse => each value's row and its place in that row, from the innermost level out */
struct value *ragged_coordinates(struct builder *b, struct node *node)
{
    int levels = node->input_count - 1;
    struct value *values = input(node, levels), *flat = emit_flatten(b, values);
    struct value *sizes = emit_sizes(b, values, 1, ALL_AXES), *count = emit_dim(b, values, 0);
    struct value *positions = emit_count_to(b, emit_dim(b, flat, 0));
    struct value *items = emit2(b, OP_FloorDiv, positions, emit_size(b, values, 1, ALL_AXES));
    struct value *inner = rank_of(values) == 1 ? NULL : emit_coordinates(b, positions, sizes);

    for (int level = levels - 1; level >= 0; level--) {
        struct value *splits = input(node, level);
        struct value *rows = emit_gather(b, emit_rows_of_splits(b, splits, count), items, 0);
        struct value *columns = emit_sub(b, items, emit_gather(b, splits, rows, 0));
        struct value *column = emit_expand(b, columns, 1);

        count = emit_add_int(b, emit_dim(b, splits, 0), -1);

        struct value *lengths = emit_sub(b, emit_slice_rows(b, splits, emit_int(b, 1), count),
                                         emit_slice_rows(b, splits, emit_int(b, 0), count));

        inner = inner ? emit_concat(b, VALUES(column, inner), 1) : column;
        sizes = emit_vector(b, VALUES(emit_largest(b, lengths), sizes));
        items = rows;
    }
    value_replace(output(node, 1), flat);
    value_replace(output(node, 2), emit_vector(b, VALUES(count, sizes)));
    return emit_concat(b, VALUES(emit_expand(b, items, 1), inner), 1);
}
