/* ONNX's ops that gather, scatter and search. An index may count from the end. */
#include <math.h>

#include "readers/onnx/reader.h"

enum { MOST_SUPPRESSIONS = 1024 };
enum scatter_kind { SCATTER_NONE, SCATTER_ADD, SCATTER_MAX, SCATTER_MIN, SCATTER_MUL };

static bool has_no_negatives(const struct tensor *known)
{
    for (int64_t i = 0; known && i < known->count; i++)
        if (tensor_get_int(known, i) < 0)
            return false;
    return known != NULL;
}

struct value *emit_wrapped(struct builder *b, struct value *indices, struct value *size)
{
    enum dtype dtype = dtype_of(indices);

    if (has_no_negatives(indices->type.value))
        return indices;
    return emit_add(
        b, indices,
        emit_mul(b, emit_cast(b, emit_is_negative(b, indices), dtype), emit_cast(b, size, dtype)));
}

struct value *onnx_gather(struct builder *b, struct imported_op *c)
{
    int axis = valid_axis(c, int_setting(c, "axis", 0), rank_of(c->in[0]));

    return emit_gather(b, c->in[0], emit_wrapped(b, c->in[1], emit_dim(b, c->in[0], axis)), axis);
}

/* Emits, for each index, the position in the flattened x of the element that it picks along `axis`.
 */
static struct value *emit_flat_positions(struct builder *b, struct value *x, struct value *indices,
                                         int axis)
{
    struct value *positions = emit_int(b, 0);

    for (int i = 0; i < rank_of(x); i++) {
        struct value *size = emit_dim(b, x, i);
        struct value *place =
            i == axis ? emit_wrapped(b, emit_cast(b, indices, DT_INT32), size)
                      : emit_aligned_with(b, emit_count_to(b, emit_dim(b, indices, i)), x, i);

        positions = emit_add(b, emit_mul(b, positions, size), place);
    }
    return positions;
}

struct value *emit_gather_elements(struct builder *b, struct value *x, struct value *indices,
                                   int axis)
{
    return emit_gather(b, emit_flatten(b, x), emit_flat_positions(b, x, indices, axis), 0);
}

static int elements_axis(struct imported_op *c)
{
    if (rank_of(c->in[1]) != rank_of(c->in[0]))
        refuse_op(c, "its indices and its data differ in rank");
    return valid_axis(c, int_setting(c, "axis", 0), rank_of(c->in[0]));
}

struct value *onnx_gather_elements(struct builder *b, struct imported_op *c)
{
    int axis = elements_axis(c);

    return c->refusal ? NULL : emit_gather_elements(b, c->in[0], c->in[1], axis);
}

/* Emits the row that each index picks, once the axes [begin, end) of x are merged. */
static struct value *emit_row_numbers(struct builder *b, struct value *x, struct value *indices,
                                      int begin, int end)
{
    struct value *sizes = emit_sizes(b, x, begin, end);
    struct value *places = emit_wrapped(b, emit_cast(b, indices, DT_INT32), sizes);

    return emit_reduce(b, OP_Sum, emit_mul(b, places, emit_strides(b, sizes)), emit_int(b, -1),
                       false);
}

/* Returns the axis of the data after those that an index runs over. */
static int indexed_end(struct imported_op *c, int batch_axes)
{
    int64_t end = batch_axes + fixed_size(c, c->in[1], -1);

    if (end > rank_of(c->in[0]) || batch_axes >= rank_of(c->in[1]))
        refuse_op(c, "its indices do not fit the rank of its data");
    return c->refusal ? 0 : (int)end;
}

struct value *onnx_gather_nd(struct builder *b, struct imported_op *c)
{
    int batch_axes = count_setting(c, "batch_dims", 0, 0), end = indexed_end(c, batch_axes);

    if (c->refusal)
        return NULL;
    return emit(b, OP_GatherV2,
                VALUES(emit_merge_axes(b, c->in[0], batch_axes, end),
                       emit_row_numbers(b, c->in[0], c->in[1], batch_axes, end),
                       emit_int(b, batch_axes)),
                ATTRS(INT_ATTR("batch_dims", batch_axes)));
}

/* `rows` is x with its indexed axes merged into the first. */
static struct value *emit_scatter(struct builder *b, struct imported_op *c, struct value *rows,
                                  struct value *numbers)
{
    static const enum op ops[] = {OP_TensorScatterUpdate, OP_TensorScatterAdd, OP_TensorScatterMax,
                                  OP_TensorScatterMin};
    enum scatter_kind kind = choice_setting(c, "reduction", "none add max min mul");
    struct value *ids = emit_flatten(b, numbers);
    struct value *updates =
        emit_reshape_to(b, c->in[2], VALUES(emit_dim(b, ids, 0), emit_sizes(b, rows, 1, ALL_AXES)));

    if (kind == SCATTER_MUL)
        rows =
            emit_mul(b, rows, emit3(b, OP_UnsortedSegmentProd, updates, ids, emit_dim(b, rows, 0)));
    else
        rows = emit3(b, ops[kind], rows, emit_expand(b, ids, 1), updates);
    return emit2(b, OP_Reshape, rows, emit_target_shape(b, c->in[0]));
}

struct value *onnx_scatter_elements(struct builder *b, struct imported_op *c)
{
    int axis = elements_axis(c);

    return c->refusal ? NULL
                      : emit_scatter(b, c, emit_flatten(b, c->in[0]),
                                     emit_flat_positions(b, c->in[0], c->in[1], axis));
}

struct value *onnx_scatter_nd(struct builder *b, struct imported_op *c)
{
    int end = indexed_end(c, 0);

    return c->refusal ? NULL
                      : emit_scatter(b, c, emit_merge_axes(b, c->in[0], 0, end),
                                     emit_row_numbers(b, c->in[0], c->in[1], 0, end));
}

struct value *onnx_compress(struct builder *b, struct imported_op *c)
{
    struct value *x = find_setting(c, "axis") ? c->in[0] : emit_flatten(b, c->in[0]);

    return emit_gather(b, x, emit_true_positions(b, c->in[1]),
                       valid_axis(c, int_setting(c, "axis", 0), rank_of(x)));
}

struct value *onnx_non_zero(struct builder *b, struct imported_op *c)
{
    if (rank_of(c->in[0]) == 0)
        return refuse_op(c, "its operand is a scalar");
    return emit_matrix_transpose(b, emit1(b, OP_Where, c->in[0]), 2);
}

struct value *onnx_one_hot(struct builder *b, struct imported_op *c)
{
    struct value *depth = emit_reshape(b, emit_cast(b, c->in[1], DT_INT32), &SCALAR_SHAPE),
                 *values = c->in[2];
    struct value *indices = emit_cast(b, c->in[0], DT_INT32);
    int axis = valid_axis(c, int_setting(c, "axis", -1), rank_of(indices) + 1);

    return emit(b, OP_OneHot,
                VALUES(opset_of(c) < 11 ? indices : emit_wrapped(b, indices, depth), depth,
                       emit_gather(b, values, emit_int(b, 1), 0),
                       emit_gather(b, values, emit_int(b, 0), 0)),
                ATTRS(INT_ATTR("axis", axis)));
}

/* Results that need not be sorted may be. Inverting an integer reverses the order without overflow.
 */
struct value *onnx_top_k(struct builder *b, struct imported_op *c)
{
    struct value *k = setting_or_operand(b, c, "k", 1);
    int axis = valid_axis(c, int_setting(c, "axis", -1), rank_of(c->in[0]));
    enum op turn = int_setting(c, "largest", 1)         ? OP_Identity
                   : dtype_is_float(dtype_of(c->in[0])) ? OP_Neg
                                                        : OP_Invert;

    if (!k)
        return refuse_op(c, "it has no k");

    struct value *top = emit2(b, OP_TopKV2, emit1(b, turn, emit_move_axis(b, c->in[0], axis, -1)),
                              emit_reshape(b, emit_cast(b, k, DT_INT32), &SCALAR_SHAPE));

    if (c->out_count > 1)
        c->out[1] = emit_cast(b, emit_move_axis(b, output(top->def, 1), -1, axis), DT_INT64);
    return emit_move_axis(b, emit1(b, turn, top), -1, axis);
}

static struct value *scalar_operand(struct builder *b, struct imported_op *c, int index,
                                    enum dtype dtype, double otherwise)
{
    struct value *given = operand_at(c, index);

    if (!given || is_empty(given))
        return emit_scalar(b, dtype, otherwise);
    if (dtype == DT_INT32)
        given = emit_with_scalar(b, OP_Minimum, given, INT32_MAX);
    return emit_reshape(b, emit_cast(b, given, dtype), &SCALAR_SHAPE);
}

static struct value *emit_corners(struct builder *b, struct value *boxes)
{
    struct value *centres = emit_slice(b, boxes, 2, 0, 2, 1),
                 *halves = emit_scaled(b, emit_slice(b, boxes, 2, 2, 0, 1), 0.5);

    return emit_concat(b, VALUES(emit_sub(b, centres, halves), emit_add(b, centres, halves)), 2);
}

/* Gives a row of batch, class and box for each box that is kept. */
struct value *onnx_non_max_suppression(struct builder *b, struct imported_op *c)
{
    struct value *boxes =
        int_setting(c, "center_point_box", 0) ? emit_corners(b, c->in[0]) : c->in[0];
    struct value *most = emit_at_least(
        b, emit2(b, OP_Minimum, scalar_operand(b, c, 2, DT_INT32, 0), emit_dim(b, boxes, 1)), 0);
    struct value *overlap = scalar_operand(b, c, 3, DT_FLOAT, 0),
                 *least = scalar_operand(b, c, 4, DT_FLOAT, -INFINITY);
    int64_t classes = fixed_size(c, c->in[1], 1), count = fixed_size(c, c->in[1], 0) * classes;
    struct value *scores = emit_merge_axes(b, c->in[1], 0, 2);
    value_vec parts = {0};

    if (count > MOST_SUPPRESSIONS)
        return refuse_op(c, "it has more than %d classes in all its samples", MOST_SUPPRESSIONS);
    for (int64_t i = 0; i < count; i++) {
        struct value *kept =
            emit(b, OP_NonMaxSuppressionV3,
                 VALUES(emit_gather(b, boxes, emit_int(b, i / classes), 0),
                        emit_gather(b, scores, emit_int(b, i), 0), most, overlap, least),
                 NO_ATTRS);

        vec_push(&parts, emit_add(b, emit_mul(b, emit_expand(b, kept, 1), emit_ints(b, 0, 0, 1)),
                                  emit_ints(b, i / classes, i % classes, 0)));
    }

    struct value *rows = emit_cast(b, emit_concat(b, VALUES_OF(parts), 0), DT_INT64);

    vec_free(&parts);
    return rows;
}
