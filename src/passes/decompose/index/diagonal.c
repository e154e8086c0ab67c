/* Decomposes ops on diagonals and bands. ops/index/diagonal.h describes their packed form. */
#include "ops/index/diagonal.h"
#include "passes/decompose/decompose.h"

/* A band of a matrix. Its bounds and sizes are int32 scalars, which may be computed at run time. */
struct band_layout {
    struct band band; /* only the alignment counts */
    struct value *lowest, *highest, *count, *rows, *columns, *length;
};

/* Emits column - row for each element of a matrix. */
static struct value *diagonal_numbers(struct builder *b, struct value *rows, struct value *columns)
{
    return emit_sub(b, emit_count_to(b, columns), emit_expand(b, emit_count_to(b, rows), 1));
}

static struct value *is_between(struct builder *b, struct value *x, struct value *least,
                                struct value *most)
{
    return emit_and(b, emit2(b, OP_GreaterEqual, x, least), emit2(b, OP_LessEqual, x, most));
}

/* band_part(x, lower, upper) => -lower <= column - row <= upper ? x : 0 */
struct value *mask_band(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *rows = emit_dim(b, x, -2), *columns = emit_dim(b, x, -1);
    struct value *lower = emit_element(b, input(node, 1), 0),
                 *upper = emit_element(b, input(node, 2), 0);
    struct value *least =
        emit_sub(b, emit_int(b, 0), emit_select(b, emit_is_negative(b, lower), rows, lower));
    struct value *inside = is_between(b, diagonal_numbers(b, rows, columns), least,
                                      emit_select(b, emit_is_negative(b, upper), columns, upper));

    /* A target's rules for moving other dtypes must come first. */
    if (dtype_of(x) != DT_FLOAT && dtype_of(x) != DT_INT32)
        return NULL;
    return emit_select(b, inside, x, emit_scalar(b, dtype_of(x), 0));
}

/* Emits the length of the longest diagonal from `lowest` to `highest`. */
static struct value *diagonal_length(struct builder *b, const struct band_layout *layout,
                                     struct value *lowest, struct value *highest)
{
    return emit2(b, OP_Minimum,
                 emit_add(b, layout->rows, emit_with_scalar(b, OP_Minimum, highest, 0)),
                 emit_sub(b, layout->columns, emit_at_least(b, lowest, 0)));
}

/* Returns a layout with only the diagonals filled in: the node's `k`, or else the main one. */
static struct band_layout layout_of_diagonals(struct builder *b, const struct node *node)
{
    int index = band_offsets_input(node);
    struct value *k = index == UNKNOWN ? emit_ints(b, 0) : emit_flatten(b, input(node, index));
    struct band_layout layout = {.band = band_alignment(node), .lowest = emit_element(b, k, 0)};

    layout.highest = emit_gather(b, k, emit_add_int(b, emit_dim(b, k, 0), -1), 0);
    layout.count = dim_of(k, 0) == 1
                       ? emit_int(b, 1)
                       : emit_add_int(b, emit_sub(b, layout.highest, layout.lowest), 1);
    return layout;
}

static struct band_layout layout_of_matrix(struct builder *b, const struct node *node)
{
    struct band_layout layout = layout_of_diagonals(b, node);

    layout.rows = emit_dim(b, input(node, 0), -2);
    layout.columns = emit_dim(b, input(node, 0), -1);
    layout.length = diagonal_length(b, &layout, layout.lowest, layout.highest);
    return layout;
}

static bool is_one_diagonal(const struct band_layout *layout)
{
    return is_uniformly(layout->count, 1);
}

/* Emits 1 if the packed form has an axis that lists the diagonals, else 0. */
static struct value *count_list_axes(struct builder *b, const struct band_layout *layout)
{
    return emit_cast(b, emit_with_scalar(b, OP_Greater, layout->count, 1), DT_INT32);
}

/* Adds or subtracts the padding that comes before each of the diagonals in its packed row. */
static struct value *apply_gaps(struct builder *b, const struct band_layout *layout, enum op op,
                                struct value *places, struct value *diagonals)
{
    const struct band *band = &layout->band;
    struct value *gaps =
        emit_sub(b, layout->length, diagonal_length(b, layout, diagonals, diagonals));

    if (is_one_diagonal(layout) || (!band->upper_to_right && !band->lower_to_right))
        return places;
    if (band->upper_to_right != band->lower_to_right)
        gaps = emit_zero_unless(
            b,
            emit_with_scalar(b, band->upper_to_right ? OP_GreaterEqual : OP_LessEqual, diagonals,
                             0),
            gaps);
    return emit2(b, op, places, gaps);
}

/* Emits each matrix element's 1-based place in the packed form, or 0 outside the band. */
static struct value *packed_places(struct builder *b, const struct band_layout *layout)
{
    struct value *diagonals = diagonal_numbers(b, layout->rows, layout->columns);
    struct value *along = emit2(b, OP_Minimum, emit_count_to(b, layout->columns),
                                emit_expand(b, emit_count_to(b, layout->rows), 1));
    struct value *places = emit_add_int(b, apply_gaps(b, layout, OP_AddV2, along, diagonals), 1);

    if (!is_one_diagonal(layout))
        places = emit_add(b, places,
                          emit_mul(b, emit_sub(b, layout->highest, diagonals), layout->length));
    return emit_zero_unless(b, is_between(b, diagonals, layout->lowest, layout->highest), places);
}

/*
 * Gathers by 1-based place from each of x's entries, which have `size` elements. Place 0 gives
 * `padding`, or zero without one. `batch` is the shape of x without the axes of an entry.
 */
static struct value *pick_padded(struct builder *b, struct value *x, struct value *batch,
                                 struct value *size, struct value *padding, struct value *places)
{
    struct value *entries = emit_reduce(b, OP_Prod, emit_vector(b, VALUES(emit_int(b, 1), batch)),
                                        emit_ints(b, 0), false);
    struct value *flat = emit_reshape_to(b, x, VALUES(entries, size));
    struct value *margins = emit_reshape(b, emit_ints(b, 0, 0, 1, 0), &SHAPE(2, 2));
    struct value *padded =
        padding ? emit3(b, OP_PadV2, flat, margins, padding) : emit2(b, OP_Pad, flat, margins);

    return emit_gather(b, padded, places, 1);
}

/* Emits the matrices of this batch shape that hold the packed band, and `padding` around it. */
static struct value *unpack_band(struct builder *b, const struct band_layout *layout,
                                 struct value *packed, struct value *batch, struct value *padding,
                                 struct value *places)
{
    struct value *size = emit_mul(b, layout->count, layout->length);

    return emit_reshape_to(b, pick_padded(b, packed, batch, size, padding, places),
                           VALUES(batch, layout->rows, layout->columns));
}

/* Emits the shape of a packed band without the one or two axes of a single matrix's band. */
static struct value *batch_of_packed(struct builder *b, const struct band_layout *layout,
                                     struct value *packed)
{
    struct value *list_axes = count_list_axes(b, layout);
    int64_t known;

    if (known_int(list_axes, &known))
        return emit_sizes(b, packed, 0, -1 - (int)known);

    struct value *sizes = emit_sizes(b, packed, 0, -1);

    return emit_slice_rows(b, sizes, emit_int(b, 0), emit_sub(b, emit_dim(b, sizes, 0), list_axes));
}

/* Returns the padding value, or NULL for the first version of an op, which has none. */
static struct value *padding_of(const struct node *node)
{
    return node->input_count > 1 ? input(node, node->input_count - 1) : NULL;
}

/* Sizes of -1 are as small as the diagonals allow, and square if both are. */
struct value *gather_matrix_diag(struct builder *b, struct node *node)
{
    struct band_layout layout = layout_of_diagonals(b, node);
    struct value *packed = input(node, 0), *given[2], *least[2], *sizes[2];

    layout.length = emit_dim(b, packed, -1);
    for (int i = 0; i < 2; i++)
        given[i] = node->input_count > 1 ? emit_element(b, input(node, 2 + i), 0) : emit_int(b, -1);
    least[0] = emit_sub(b, layout.length, emit_with_scalar(b, OP_Minimum, layout.highest, 0));
    least[1] = emit_add(b, layout.length, emit_at_least(b, layout.lowest, 0));
    for (int i = 0; i < 2; i++)
        sizes[i] = emit_select(b, emit_is_negative(b, given[i]),
                               emit_select(b, emit_is_negative(b, given[1 - i]),
                                           emit2(b, OP_Maximum, least[0], least[1]), least[i]),
                               given[i]);
    layout.rows = sizes[0];
    layout.columns = sizes[1];
    return unpack_band(b, &layout, packed, batch_of_packed(b, &layout, packed), padding_of(node),
                       packed_places(b, &layout));
}

struct value *gather_matrix_diag_part(struct builder *b, struct node *node)
{
    struct band_layout layout = layout_of_matrix(b, node);
    struct value *diagonals =
        emit_sub(b, layout.highest, emit_expand(b, emit_count_to(b, layout.count), 1));
    struct value *along =
        apply_gaps(b, &layout, OP_Sub, emit_count_to(b, layout.length), diagonals);
    struct value *rows = emit_sub(b, along, emit_with_scalar(b, OP_Minimum, diagonals, 0));
    struct value *columns = emit_add(b, along, emit_at_least(b, diagonals, 0));
    struct value *last = emit_add_int(b, diagonal_length(b, &layout, diagonals, diagonals), -1);
    struct value *places =
        emit_add_int(b, emit_add(b, emit_mul(b, rows, layout.columns), columns), 1);
    struct value *batch = emit_sizes(b, input(node, 0), 0, -2);
    struct value *picked = pick_padded(
        b, input(node, 0), batch, emit_mul(b, layout.rows, layout.columns), padding_of(node),
        emit_zero_unless(b, is_between(b, along, emit_int(b, 0), last), places));
    struct value *list = emit_slice_rows(b, emit_flatten(b, layout.count), emit_int(b, 0),
                                         count_list_axes(b, &layout));

    return emit_reshape_to(b, picked, VALUES(batch, list, layout.length));
}

struct value *select_matrix_diag(struct builder *b, struct node *node)
{
    struct band_layout layout = layout_of_matrix(b, node);
    struct value *places = packed_places(b, &layout), *batch = emit_sizes(b, input(node, 0), 0, -2);

    return emit_select(b, emit_is_zero(b, places), input(node, 0),
                       unpack_band(b, &layout, input(node, 1), batch, NULL, places));
}

struct value *diag_as_matrix(struct builder *b, struct node *node)
{
    struct value *sizes = emit1(b, OP_Shape, input(node, 0));

    return emit_reshape_to(b, emit1(b, OP_MatrixDiag, emit_flatten(b, input(node, 0))),
                           VALUES(sizes, sizes));
}

struct value *diag_part_of_matrix(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (rank_of(x) == UNKNOWN)
        return NULL;

    struct value *side = emit_size(b, x, 0, rank_of(x) / 2);

    return emit_reshape_to(b,
                           emit1(b, OP_MatrixDiagPart, emit_reshape_to(b, x, VALUES(side, side))),
                           VALUES(emit_sizes(b, x, 0, rank_of(x) / 2)));
}
