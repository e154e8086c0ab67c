/*
 * An op that only moves elements does not care what they are. Where its TF.js kernel lacks bools
 * or strings, these rules have it move integers instead.
 */
#include "targets/tfjs/lowering.h"

enum { MOST_RUNS = 256 };

/* Returns the output that holds the moved elements, or NULL if the op does more than move them. */
static struct value *moved_data(const struct node *node)
{
    if (!op_has(node->op, RESHAPES | SLICES | JOINS | PADS | GATHERS) &&
        !op_among(node->op, OP_BatchToSpaceND, OP_BroadcastTo, OP_Fill, OP_MatrixBandPart,
                  OP_OneHot, OP_Reverse, OP_ReverseV2, OP_ScatterNd, OP_SpaceToBatchND,
                  OP_SparseFillEmptyRows, OP_SparseToDense, OP_Tile, OP_SelectV2, OP_Transpose,
                  OP_ZerosLike))
        return NULL;
    return output(node, node->op == OP_SparseFillEmptyRows);
}

static bool is_data_input(const struct node *node, int index)
{
    char letter = op_input_letter(node->op, node->input_count, index);

    return letter == 'd' || letter == 'D';
}

typedef struct value *data_map(struct builder *b, struct value *x, void *context);

/* Emits a copy of the node with `map` applied to each data input. */
static struct node *with_data(struct builder *b, const struct node *node, data_map *map,
                              void *context)
{
    value_vec inputs = {0};

    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs,
                 is_data_input(node, i) ? map(b, input(node, i), context) : input(node, i));

    struct node *copy = emit_node(b, node->op, VALUES_OF(inputs), node->attrs);

    vec_free(&inputs);
    return copy;
}

/* Replaces the node's outputs by the copy's, applying `restore` to those whose dtype changed. */
static struct value *restore_outputs(struct builder *b, struct node *node, struct node *copy,
                                     data_map *restore, void *context)
{
    struct value *result = NULL;

    for (int i = node->output_count - 1; i >= 0; i--) {
        result = output(copy, i);
        if (dtype_of(result) != dtype_of(output(node, i)))
            result = restore(b, result, context);
        if (i > 0)
            value_replace(output(node, i), result);
    }
    return result;
}

static struct value *bools_to_ints(struct builder *b, struct value *x, void *unused)
{
    (void)unused;
    return emit_cast(b, x, DT_INT32);
}

static struct value *ints_to_bools(struct builder *b, struct value *x, void *unused)
{
    (void)unused;
    return emit_with_scalar(b, OP_NotEqual, x, 0);
}

/* move(mask) => move(int32(mask)) != 0 */
struct value *move_bools_as_ints(struct builder *b, struct node *node)
{
    if (!moved_data(node) || dtype_of(moved_data(node)) != DT_BOOL)
        return NULL;
    return restore_outputs(b, node, with_data(b, node, bools_to_ints, NULL), ints_to_bools, NULL);
}

/* All the strings that a node reads, after an empty one, which is what ops pad with. */
struct string_pool {
    value_vec parts;
    struct value *count, *joined;
};

static struct value *strings_to_positions(struct builder *b, struct value *x, void *context)
{
    struct string_pool *pool = context;
    struct value *size = emit1(b, OP_Size, x);
    struct value *positions = emit_add(b, emit_count_to(b, size), pool->count);

    vec_push(&pool->parts, x);
    pool->count = emit_add(b, pool->count, size);
    return emit2(b, OP_Reshape, positions, emit1(b, OP_Shape, x));
}

/* Gathers strings with slices, the only way on wasm. Returns NULL unless a few known ones do. */
static struct value *slice_out_strings(struct builder *b, struct value *strings,
                                       const struct tensor *positions)
{
    value_vec runs = {0};
    struct value *picked = NULL;
    int64_t begin = 0;

    for (int64_t end = 1; positions && end <= positions->count && runs.count < MOST_RUNS; end++) {
        if (end < positions->count && positions->i32[end] - 1 == positions->i32[end - 1])
            continue;
        vec_push(&runs, emit3(b, OP_Slice, strings, emit_ints(b, positions->i32[begin]),
                              emit_ints(b, end - begin)));
        begin = end;
    }
    if (runs.count > 0 && begin == positions->count)
        picked = emit_reshape(b, emit_concat(b, VALUES_OF(runs), 0), &positions->shape);
    vec_free(&runs);
    return picked;
}

static struct value *positions_to_strings(struct builder *b, struct value *positions, void *context)
{
    struct string_pool *pool = context;
    struct value *sliced = slice_out_strings(b, pool->joined, positions->type.value);

    return sliced ? sliced : emit2(b, OP_GatherNd, pool->joined, emit_expand(b, positions, -1));
}

/* move(strings) => strings[move(their positions)] */
struct value *move_string_positions(struct builder *b, struct node *node)
{
    /* ScatterNd concatenates the strings that meet. */
    if (!moved_data(node) || dtype_of(moved_data(node)) != DT_STRING || node->op == OP_ScatterNd)
        return NULL;

    struct string_pool pool = {.count = emit_int(b, 1)};
    struct verdict verdict = tfjs_judge(node);

    vec_push(&pool.parts, emit_tensor(b, tensor_new(DT_STRING, &SHAPE(1))));

    struct node *copy = with_data(b, node, strings_to_positions, &pool);

    pool.joined = emit_vector(b, VALUES_OF(pool.parts));
    vec_free(&pool.parts);
    /* GatherNd would be no gain where only wasm objects. */
    if (verdict_backends(&verdict, OUTCOME_WRONG) == ON_WASM &&
        !slice_out_strings(b, pool.joined, output(copy, moved_data(node)->index)->type.value))
        return NULL;
    if (node->op == OP_GatherNd && !output(copy, 0)->type.value)
        return NULL;
    return restore_outputs(b, node, copy, positions_to_strings, &pool);
}

/* An op whose result is sure to be empty => an empty constant */
struct value *make_empty_result(struct builder *b, struct node *node)
{
    struct value *result = output(node, 0);

    if (!moved_data(node) || node->output_count != 1 || !is_empty(result) ||
        !shape_is_known(shape_of(result)))
        return NULL;
    return emit_tensor(b, tensor_new(dtype_of(result), shape_of(result)));
}
