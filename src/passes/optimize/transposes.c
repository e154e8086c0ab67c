/* Pushes transposes towards the outputs until they meet and cancel, which is how NCHW goes away. */
#include "ops/layout/geometry.h"
#include "passes/optimize/affine.h"
#include "passes/passes.h"

enum { MOST_USES_FOLLOWED = 8, MOST_SLICES_FOLLOWED = 2 };

/* Axis i of the result is axis `from[i]` of x, and axis i of x becomes axis `to[i]`. */
struct transpose {
    struct value *x;
    int rank;
    int64_t from[MAX_RANK], to[MAX_RANK];
};

static bool is_transposed(const struct value *value, struct transpose *t)
{
    const struct node *node = made_by(value, OP_Transpose);
    struct ints order;

    if (!node || !known_ints(input(node, 1), &order) || order.count > MAX_RANK || order.count < 1)
        return false;
    *t = (struct transpose){.x = input(node, 0), .rank = order.count};
    for (int i = 0; i < t->rank; i++) {
        t->from[i] = order.at[i] < 0 ? order.at[i] + t->rank : order.at[i];
        t->to[t->from[i]] = i;
    }
    return true;
}

/* Whether the node is a StridedSlice with constant bounds for every axis, and keeps them all. */
static bool slices_every_axis(const struct node *node)
{
    if (node->op != OP_StridedSlice || node->flaw || attr_int(node, "ellipsis_mask") ||
        attr_int(node, "new_axis_mask") || attr_int(node, "shrink_axis_mask"))
        return false;
    for (int i = 1; i < node->input_count; i++)
        if (!input(node, i)->type.value || dim_of(input(node, i), 0) != rank_of(input(node, 0)))
            return false;
    return true;
}

/* A slice lets it pass only on the way to such users, or each slice would get a transpose. */
static bool passes_within(const struct value *value, int slices)
{
    int count = 0;

    for_each_use (use, value) {
        const struct node *user = use->user;

        if (++count > MOST_USES_FOLLOWED ||
            !(op_has(user->op, ELEMENTWISE | REDUCES | PADS) ||
              op_among(user->op, OP_Transpose, OP_ConcatV2, OP_Split, OP_SplitV, OP_Shape) ||
              (slices > 0 && slices_every_axis(user) &&
               passes_within(output(user, 0), slices - 1))))
            return false;
    }
    return true;
}

/* Whether a transpose can sink past all the value's users. Passing only some would duplicate it. */
static bool all_users_let_it_pass(const struct value *value)
{
    return passes_within(value, MOST_SLICES_FOLLOWED);
}

static bool is_movable(const struct value *value, struct transpose *t)
{
    return is_transposed(value, t) && !is_constant(t->x) && all_users_let_it_pass(value);
}

static bool moves_only_units(const struct shape *shape, const int64_t *from)
{
    int64_t last = -1;

    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[from[i]] == 1)
            continue;
        if (from[i] < last)
            return false;
        last = from[i];
    }
    return shape->rank != UNKNOWN;
}

static struct shape permuted(const struct shape *shape, const int64_t *from)
{
    struct shape result = *shape;

    for (int i = 0; i < shape->rank; i++)
        result.dims[i] = shape->dims[from[i]];
    return result;
}

/* transpose(transpose(x)) => transpose(x), or x */
static struct value *merge_transposes(struct builder *b, struct node *node)
{
    struct transpose outer, inner;

    if (!is_transposed(output(node, 0), &outer))
        return NULL;
    if (!is_transposed(outer.x, &inner) || inner.rank != outer.rank)
        return emit_transpose(b, outer.x, outer.from, outer.rank) == outer.x ? outer.x : NULL;
    for (int i = 0; i < outer.rank; i++)
        outer.from[i] = inner.from[outer.from[i]];
    return emit_transpose(b, inner.x, outer.from, outer.rank);
}

/* Emits the operand in the layout that `t` started from, or NULL if that needs a transpose. */
static struct value *emit_untransposed(struct builder *b, struct value *operand,
                                       const struct transpose *t)
{
    struct shape shape = *shape_of(operand);
    struct transpose own;

    if (is_transposed(operand, &own) && own.rank == t->rank &&
        memcmp(own.from, t->from, sizeof own.from) == 0)
        return own.x;
    if (shape.rank == UNKNOWN || shape.rank > t->rank)
        return NULL;
    if (shape_elements(&shape) == 1)
        return operand;
    while (shape.rank < t->rank)
        shape_insert(&shape, 0, 1);
    if (!is_reshape_target(&shape))
        return NULL;
    if (is_own_constant(operand))
        return emit_transpose(b, emit_reshape(b, operand, &shape), t->to, t->rank);
    if (!moves_only_units(&shape, t->to))
        return NULL;
    shape = permuted(&shape, t->to);
    return emit_reshape(b, operand, &shape);
}

/* Finds a movable transpose `t` among all inputs but the last `kept`, and undoes it on each. */
static bool untranspose_inputs(struct builder *b, const struct node *node, int kept,
                               struct transpose *t, value_vec *inputs)
{
    int count = node->input_count - kept, lead = 0;

    while (lead < count && !is_movable(input(node, lead), t))
        lead++;
    for (int i = 0; lead < count && i < count; i++) {
        struct value *operand = emit_untransposed(b, input(node, i), t);

        if (!operand)
            return false;
        vec_push(inputs, operand);
    }
    return lead < count;
}

/* op(transpose(x), transpose(y)) => transpose(op(x, y)) */
static struct value *sink_past_elementwise(struct builder *b, struct node *node)
{
    struct value *result = NULL;
    value_vec inputs = {0};
    struct transpose t;

    if (op_has(node->op, ELEMENTWISE) && node->output_count == 1 &&
        untranspose_inputs(b, node, 0, &t, &inputs))
        result =
            emit_transpose(b, emit(b, node->op, VALUES_OF(inputs), node->attrs), t.from, t.rank);
    vec_free(&inputs);
    return result;
}

static bool source_axis(const struct value *axis, const struct transpose *t, int *source)
{
    int64_t given;

    if (!known_int(axis, &given) || given < -t->rank || given >= t->rank)
        return false;
    *source = (int)t->from[given < 0 ? given + t->rank : given];
    return true;
}

static struct value *sink_past_concat(struct builder *b, struct node *node)
{
    struct value *result = NULL;
    value_vec inputs = {0};
    struct transpose t;
    int axis;

    if (untranspose_inputs(b, node, 1, &t, &inputs) &&
        source_axis(input(node, node->input_count - 1), &t, &axis))
        result = emit_transpose(b, emit_concat(b, VALUES_OF(inputs), axis), t.from, t.rank);
    vec_free(&inputs);
    return result;
}

static struct value *sink_past_split(struct builder *b, struct node *node)
{
    int data = node->op == OP_Split ? 1 : 0, at = node->op == OP_Split ? 0 : 2, axis;
    struct transpose t;

    if (!is_movable(input(node, data), &t) || !source_axis(input(node, at), &t, &axis))
        return NULL;
    for (int i = 0; i < node->output_count; i++)
        if (!all_users_let_it_pass(output(node, i)))
            return NULL;

    struct node *split = emit_with_input(b, node, at, emit_int(b, axis))->def;

    node_set_input(split, data, t.x);
    infer_node(split);
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), emit_transpose(b, output(split, i), t.from, t.rank));
    return emit_transpose(b, output(split, 0), t.from, t.rank);
}

static struct value *sink_past_pad(struct builder *b, struct node *node)
{
    struct transpose t;

    if (!is_movable(input(node, 0), &t) || !is_constant(input(node, 1)))
        return NULL;

    struct value *rows = emit_int_vector(b, t.to, t.rank);
    struct value *padded = emit_with_input(b, node, 1, emit_gather(b, input(node, 1), rows, 0));

    node_set_input(padded->def, 0, t.x);
    infer_node(padded->def);
    return emit_transpose(b, padded, t.from, t.rank);
}

static int64_t untransposed_mask(int64_t mask, const struct transpose *t)
{
    int64_t result = 0;

    for (int i = 0; i < t->rank; i++)
        result |= (mask >> i & 1) << t->from[i];
    return result;
}

static struct value *sink_past_slice(struct builder *b, struct node *node)
{
    struct transpose t;

    if (!slices_every_axis(node) || !is_movable(input(node, 0), &t))
        return NULL;

    struct value *order = emit_int_vector(b, t.to, t.rank), *inputs[4] = {t.x};

    for (int i = 1; i < node->input_count; i++)
        inputs[i] = emit_gather(b, input(node, i), order, 0);
    return emit_transpose(
        b,
        emit(b, OP_StridedSlice, (struct values){inputs, node->input_count},
             ATTRS(INT_ATTR("begin_mask", untransposed_mask(attr_int(node, "begin_mask"), &t)),
                   INT_ATTR("end_mask", untransposed_mask(attr_int(node, "end_mask"), &t)))),
        t.from, t.rank);
}

/* Fills `order` with the permutation without the marked axes of x, and returns its length. */
static int permutation_without(const struct transpose *t, const bool *gone, int64_t *order)
{
    int count = 0;

    for (int i = 0; i < t->rank; i++) {
        if (gone[t->from[i]])
            continue;
        order[count] = t->from[i];
        for (int axis = 0; axis < t->from[i]; axis++)
            order[count] -= gone[axis];
        count++;
    }
    return count;
}

static struct value *sink_past_reduction(struct builder *b, struct node *node)
{
    bool gone[MAX_RANK] = {false};
    int64_t order[MAX_RANK];
    struct transpose t;
    struct ints axes;

    if (!op_has(node->op, REDUCES) || !is_movable(input(node, 0), &t) ||
        !known_ints(input(node, 1), &axes))
        return NULL;

    bool keeps = attr_bool(node, "keep_dims");

    for (int i = 0; i < axes.count; i++) {
        if (axes.at[i] < -t.rank || axes.at[i] >= t.rank)
            return NULL;
        axes.at[i] = t.from[axes.at[i] < 0 ? axes.at[i] + t.rank : axes.at[i]];
        gone[axes.at[i]] = !keeps;
    }

    struct value *reduced =
        emit_reduce(b, node->op, t.x, emit_int_vector(b, axes.at, axes.count), keeps);

    return emit_transpose(b, reduced, order, permutation_without(&t, gone, order));
}

/* shape(transpose(x)) => gather(shape(x)), so that a size does not keep the transpose alive */
static struct value *shape_before_transpose(struct builder *b, struct node *node)
{
    struct transpose t;

    if (!is_movable(input(node, 0), &t))
        return NULL;

    struct value *sizes = emit_with_input(b, node, 0, t.x),
                 *order = emit_int_vector(b, t.from, t.rank);

    return emit_gather(b, sizes, order, 0);
}

static const struct rule rules[] = {
    RULE(Transpose, merge_transposes),
    RULE(ConcatV2, sink_past_concat),
    RULE(Split, sink_past_split),
    RULE(SplitV, sink_past_split),
    RULE(Pad, sink_past_pad),
    RULE(PadV2, sink_past_pad),
    RULE(MirrorPad, sink_past_pad),
    RULE(Shape, shape_before_transpose),
    RULE(StridedSlice, sink_past_slice),
    ANY_OP_RULE(sink_past_elementwise),
    ANY_OP_RULE(sink_past_reduction),
};

const struct rule_set transpose_rules = RULE_SET(rules);

/* transpose(x) => reshape(x), if only unit axes move. It runs last: a reshape cannot cancel. */
static struct value *transpose_as_reshape(struct builder *b, struct node *node)
{
    const struct shape *shape = shape_of(output(node, 0));
    struct transpose t;

    if (!is_transposed(output(node, 0), &t) || !moves_only_units(shape_of(t.x), t.from) ||
        !is_reshape_target(shape))
        return NULL;
    return emit_reshape(b, t.x, shape);
}

static const struct rule last_rules[] = {RULE(Transpose, transpose_as_reshape)};

const struct rule_set unit_transpose_rules = RULE_SET(last_rules);
