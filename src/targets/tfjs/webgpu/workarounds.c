/* A rule for each of faults.h. They run last, since simplifying would undo most of them. */
#include "ops/matmul/matmul.h"
#include "passes/value_facts.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/webgpu/faults.h"

enum { LONGEST_SEARCH = 16 };

static bool has_fault(const struct node *node, enum webgpu_fault fault)
{
    return webgpu_fault_of(node) == fault;
}

/* Any arithmetic writes a buffer that really holds floats. */
static struct value *emit_true_floats(struct builder *b, struct value *x)
{
    return emit_with_scalar(b, OP_Mul, emit_cast(b, x, DT_FLOAT), 1);
}

static struct value *compute_relabelled_input(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_READS_RELABELLED))
        return NULL;
    return emit_with_input(b, node, 0, emit_true_floats(b, input(node, 0)));
}

static bool crosses_functions(const struct value *value, int *steps_left)
{
    for_each_use (use, value) {
        const struct node *user = use->user;

        if (user == user->graph->module->main->sink || --*steps_left < 0)
            continue;
        if (op_has(user->op, CONTROL | LIST_OP) ||
            (may_share_buffer(user) && crosses_functions(output(user, 0), steps_left)))
            return true;
    }
    return false;
}

/* Beyond a loop, a branch or a list, nothing shows that a float was relabelled. */
static struct value *compute_cast_for_functions(struct builder *b, struct node *node)
{
    if (!relabels(node) || !crosses_functions(output(node, 0), &(int){LONGEST_SEARCH}))
        return NULL;
    return emit_true_floats(b, input(node, 0));
}

static bool fits_floats(const struct value *x)
{
    while (op_has(x->def->op, RESHAPES) || x->def->op == OP_Cast) {
        if (dtype_of(x) == DT_BOOL)
            return true;
        x = input(x->def, 0);
    }
    return dtype_of(x) == DT_BOOL || (dtype_of(x) == DT_INT32 && is_size_like(x));
}

/* move(x) => cast(move(float(x))), with All as Min and Any as Max */
static struct value *move_as_floats(struct builder *b, struct node *node)
{
    enum op op = node->op == OP_All ? OP_Min : node->op == OP_Any ? OP_Max : node->op;
    enum dtype dtype = dtype_of(output(node, 0));
    value_vec inputs = {0};

    if (!has_fault(node, WEBGPU_MOVES_INTEGERS) || !fits_floats(input(node, 0)) ||
        op_among(op, OP_Sum, OP_Prod, OP_Cumsum, OP_Cumprod))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, i == 0 ? emit_cast(b, input(node, 0), DT_FLOAT) : input(node, i));

    struct value *y = emit_like(b, op, node, VALUES_OF(inputs), NO_ATTRS);

    vec_free(&inputs);
    return dtype == DT_BOOL ? emit_with_scalar(b, OP_Greater, y, 0.5) : emit_cast(b, y, dtype);
}

/* move(x) => x.flat[move(positions as floats)], which keeps integers above 2^24 exact elsewhere */
static struct value *gather_moved_positions(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_MOVES_INTEGERS) ||
        !op_among(node->op, OP_Transpose, OP_BatchToSpaceND) ||
        shape_elements(shape_of(input(node, 0))) > EXACT_INTEGERS)
        return NULL;

    struct value *x = input(node, 0);
    struct value *positions = emit_cast(b, emit_count_to(b, emit1(b, OP_Size, x)), DT_FLOAT);
    struct value *moved =
        emit_with_input(b, node, 0, emit2(b, OP_Reshape, positions, emit1(b, OP_Shape, x)));
    struct value *picks = emit_flatten(b, emit_cast(b, moved, DT_INT32));

    return emit2(b, OP_Reshape, emit_gather(b, emit_flatten(b, x), picks, 0),
                 emit1(b, OP_Shape, moved));
}

static bool read_axes(const struct node *node, struct axes *axes)
{
    int rank = rank_of(input(node, 0));
    bool is_listed[MAX_RANK] = {0};
    struct ints given;

    if (rank < 1 || !known_ints(input(node, 1), &given))
        return false;
    for (int i = 0; i < given.count; i++)
        is_listed[(given.at[i] + rank) % rank] = true;
    for (int axis = 0; axis < rank; axis++)
        if (is_listed[axis])
            axes->at[axes->count++] = axis;
    return true;
}

/* reduce(x, axes) => reduce(transpose(x), last axes), which leaves the fault to the Transpose */
static struct value *move_axes_to_the_end(struct builder *b, struct node *node)
{
    struct axes axes = {0};

    if (!has_fault(node, WEBGPU_MOVES_INTEGERS) ||
        op_among(node->op, OP_Transpose, OP_BatchToSpaceND) || !read_axes(node, &axes))
        return NULL;

    int rank = rank_of(input(node, 0));
    struct axes order = axes_except(axes, rank);
    struct value *last = op_has(node->op, REDUCES) ? emit_axes(b, axes_between(order.count, rank))
                                                   : emit_int(b, rank - 1);

    for (int i = 0; i < axes.count; i++)
        order.at[order.count++] = axes.at[i];

    struct value *x = emit_transpose(b, input(node, 0), order.at, rank);

    if (!op_has(node->op, REDUCES)) {
        x = emit(b, node->op, VALUES(x, last), node->attrs);
        return rank_of(x) == rank ? emit_move_axis(b, x, -1, (int)axes.at[0]) : x;
    }
    x = emit_reduce(b, node->op, x, last, false);
    for (int i = 0; attr_bool(node, "keep_dims") && i < axes.count; i++)
        x = emit_expand(b, x, (int)axes.at[i]);
    return x;
}

/* x + v => x + v[None] */
static struct value *make_vector_a_row(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_VECTOR_AT_RANK_5))
        return NULL;

    int operand = vector_beside_rank_5(node);
    struct value *row = emit_expand(b, input(node, operand), 0);

    return node->op == OP_BiasAdd ? emit_add(b, input(node, 0), row)
                                  : emit_with_input(b, node, operand, row);
}

/* The order of the additions stays. */
static struct value *add_in_groups(struct builder *b, struct node *node)
{
    value_vec group = {0};

    for (int i = 0; has_fault(node, WEBGPU_MANY_OPERANDS) && i < node->input_count; i++) {
        vec_push(&group, input(node, i));
        if (group.count == MOST_WEBGPU_OPERANDS || i == node->input_count - 1) {
            group.items[0] = emit(b, OP_AddN, VALUES_OF(group), NO_ATTRS);
            group.count = 1;
        }
    }

    struct value *sum = group.count > 0 ? group.items[0] : NULL;

    vec_free(&group);
    return sum;
}

/* scan(x, reverse) => reverse(scan(reverse(x))) */
static struct value *scan_the_reverse(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_REVERSE_SCAN))
        return NULL;

    struct value *axes = emit_flatten(b, input(node, 1));
    struct value *reversed = emit2(b, OP_ReverseV2, input(node, 0), axes);
    struct value *scan = emit_like(b, node->op, node, VALUES(reversed, input(node, 1)),
                                   ATTRS(BOOL_ATTR("reverse", false)));

    return emit2(b, OP_ReverseV2, scan, axes);
}

static struct value *transpose_beforehand(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_SPLIT_TRANSPOSED) || node->op == OP__FusedMatMul)
        return NULL;

    struct value *right = emit_matrix_transpose(b, input(node, 1), rank_of(input(node, 1)));

    return emit_like(b, node->op, node, VALUES(input(node, 0), right),
                     ATTRS(BOOL_ATTR(node->op == OP_MatMul ? "transpose_b" : "adj_y", false)));
}

/* Floats count exactly to 2^24. Integer weights could add up to more. */
static struct value *count_in_floats(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_COUNTS_INTEGERS) ||
        !(is_empty(input(node, 2)) || fits_floats(input(node, 2))) ||
        shape_elements(shape_of(input(node, 0))) > EXACT_INTEGERS)
        return NULL;
    return emit_cast(b, emit_with_input(b, node, 2, emit_cast(b, input(node, 2), DT_FLOAT)),
                     DT_INT32);
}

/* argmax(x) => n - max((x == max(x)) * (n - positions)) */
static struct value *find_first_extreme(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_PICKS_ANY_TIE))
        return NULL;

    struct value *x = input(node, 0), *axes = emit_flatten(b, input(node, 1));
    int axis = known_axis(input(node, 1), rank_of(x));

    if (axis == UNKNOWN)
        return NULL;
    x = dtype_of(x) == DT_BOOL ? emit_cast(b, x, DT_INT32) : x;

    struct value *extreme = emit_reduce(b, node->op == OP_ArgMax ? OP_Max : OP_Min, x, axes, true);
    struct value *length = emit_dim(b, x, axis);
    struct value *left = emit_cast(b, emit_sub(b, length, emit_count_to(b, length)), DT_FLOAT);
    struct value *scores = emit_mul(b, emit_cast(b, emit2(b, OP_Equal, x, extreme), DT_FLOAT),
                                    emit_aligned_with(b, left, x, axis));

    return emit_sub(b, length, emit_cast(b, emit_reduce(b, OP_Max, scores, axes, false), DT_INT32));
}

static struct value *reshape_to_scalar(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_KEEPS_AXIS))
        return NULL;
    return emit2(b, OP_Reshape, emit_with_input(b, node, 0, input(node, 0)),
                 emit_int_vector(b, NULL, 0));
}

static struct value *expand_softmax(struct builder *b, struct node *node)
{
    if (!has_fault(node, WEBGPU_MANY_ROWS))
        return NULL;
    return emit_expanded_softmax(b, input(node, 0), emit_ints(b, rank_of(input(node, 0)) - 1));
}

static const struct rule rules[] = {
    ANY_OP_RULE(move_as_floats),
    ANY_OP_RULE(gather_moved_positions),
    ANY_OP_RULE(move_axes_to_the_end),
    ANY_OP_RULE(compute_relabelled_input),
    RULE(Cast, compute_cast_for_functions),
    ANY_OP_RULE(make_vector_a_row),
    RULE(AddN, add_in_groups),
    ANY_OP_RULE(scan_the_reverse),
    ANY_OP_RULE(transpose_beforehand),
    ANY_OP_RULE(count_in_floats),
    ANY_OP_RULE(find_first_extreme),
    ANY_OP_RULE(reshape_to_scalar),
    RULE(Softmax, expand_softmax),
};

const struct rule_set webgpu_rules = RULE_SET(rules);
