/* Canonicalizes ops that have synonyms, and removes ops that do nothing. */
#include "ops/index/indexing.h"
#include "ops/layout/geometry.h"
#include "passes/passes.h"

static struct value *emit_synonym(struct builder *b, const struct node *node, enum op op)
{
    return emit_like(b, op, node, VALUES(input(node, 0), input(node, 1)), NO_ATTRS);
}

static struct value *add_as_add_v2(struct builder *b, struct node *node)
{
    return dtype_of(input(node, 0)) == DT_STRING ? NULL : emit_synonym(b, node, OP_AddV2);
}

/* BiasAdd => AddV2, with the bias reshaped to broadcast along the channel axis */
static struct value *bias_add_as_add_v2(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *bias = input(node, 1);

    if (node->op == OP_BiasAddV1 || !starts_with(attr_string(node, "data_format"), "NC") ||
        rank_of(x) == 2)
        return emit_synonym(b, node, OP_AddV2);
    if (rank_of(x) == UNKNOWN)
        return NULL;
    return emit2(b, OP_AddV2, x, emit_with_unit_axes(b, bias, rank_of(x) - 2));
}

static struct value *div_as_real_div(struct builder *b, struct node *node)
{
    return dtype_is_float(dtype_of(input(node, 0))) ? emit_synonym(b, node, OP_RealDiv) : NULL;
}

static struct value *gather_as_gather_v2(struct builder *b, struct node *node)
{
    return emit_gather(b, input(node, 0), input(node, 1), 0);
}

static struct value *concat_as_concat_v2(struct builder *b, struct node *node)
{
    value_vec inputs = {0};

    for (int i = 1; i <= node->input_count; i++)
        vec_push(&inputs, input(node, i % node->input_count));

    struct value *joined = emit(b, OP_ConcatV2, VALUES_OF(inputs), NO_ATTRS);

    vec_free(&inputs);
    return joined;
}

static struct value *zero_pad_as_pad(struct builder *b, struct node *node)
{
    return is_uniformly(input(node, 2), 0) ? emit_synonym(b, node, OP_Pad) : NULL;
}

/* EnsureShape(x) => x, or a Reshape that keeps what the check told of the shape */
static struct value *drop_shape_check(struct builder *b, struct node *node)
{
    const struct shape *checked = shape_of(output(node, 0));
    struct value *x = input(node, 0);

    if (!shape_equal(shape_of(x), checked) && is_reshape_target(checked) &&
        !dtype_is_handle(dtype_of(x)))
        return emit_reshape(b, x, checked);
    return x;
}

/* PlaceholderWithDefault(x) => x, outside the signature or in a function: nobody can feed it */
static struct value *take_default(struct builder *b, struct node *node)
{
    const struct module *module = b->graph->module;

    return module->has_signature || b->graph != module->main ? input(node, 0) : NULL;
}

static bool slices_nothing(const struct node *node)
{
    struct slice slice;

    if (!slice_of_node(node, &slice) || slice.shape.rank != slice.rank)
        return false;
    for (int axis = 0; axis < slice.rank; axis++)
        if (!slice.axes[axis].is_whole || slice.axes[axis].shrinks)
            return false;
    return true;
}

static bool changes_nothing(const struct node *node)
{
    switch (node->op) {
    case OP_Cast:
        return dtype_of(input(node, 0)) == dtype_of(output(node, 0));
    case OP_AddN:
        return node->input_count == 1;
    case OP_ConcatV2:
        return node->input_count == 2;
    case OP_SplitV:
        return node->output_count == 1;
    case OP_Pad:
    case OP_PadV2:
    case OP_MirrorPad:
        return is_uniformly(input(node, 1), 0);
    case OP_Tile:
        return is_uniformly(input(node, 1), 1);
    case OP_BroadcastTo:
        return shape_is_known(shape_of(input(node, 0))) &&
               shape_equal(shape_of(input(node, 0)), shape_of(output(node, 0)));
    case OP_Slice:
    case OP_StridedSlice:
        return slices_nothing(node);
    default:
        return node->op == OP_Identity ||
               (op_has(node->op, REDUCES) && shape_elements(shape_of(input(node, 1))) == 0);
    }
}

static struct value *drop_idle_op(struct builder *b, struct node *node)
{
    (void)b;
    return changes_nothing(node) ? input(node, 0) : NULL;
}

/* An empty result becomes a constant, since kernels often mishandle empty tensors. */
static struct value *empty_as_constant(struct builder *b, struct node *node)
{
    const struct value *value = output(node, 0);

    if (node->op == OP_Const || node->output_count != 1 || !can_evaluate(node) ||
        !shape_is_known(shape_of(value)) || shape_elements(shape_of(value)) != 0)
        return NULL;
    return emit_tensor(b, tensor_new(dtype_of(value), shape_of(value)));
}

static struct value *drop_single_split(struct builder *b, struct node *node)
{
    (void)b;
    return node->output_count == 1 ? input(node, 1) : NULL;
}

/* x + 0, x - 0, x * 1, x / 1, x && true, x || false => x */
static struct value *drop_neutral_operand(struct builder *b, struct node *node)
{
    double neutral = node->op == OP_Mul || node->op == OP_RealDiv || node->op == OP_LogicalAnd;

    (void)b;
    for (int i = 0; i < (op_has(node->op, COMMUTES) ? 2 : 1); i++)
        if (is_uniformly(input(node, 1 - i), neutral) &&
            broadcasts_into(input(node, 1 - i), input(node, i)))
            return input(node, i);
    return NULL;
}

static bool stays_within(const struct value *other, const struct value *value)
{
    return broadcasts_into(other, value) || has_shape_of(other, value);
}

/* select(true, x, y) => x, unless broadcasting could make the result larger than x */
static struct value *resolve_select(struct builder *b, struct node *node)
{
    double truth;

    (void)b;
    if (!is_uniform(input(node, 0), &truth))
        return NULL;

    struct value *taken = input(node, truth != 0 ? 1 : 2), *other = input(node, truth != 0 ? 2 : 1);

    if (node->op == OP_Select)
        return taken;
    return stays_within(input(node, 0), taken) && stays_within(other, taken) ? taken : NULL;
}

/* min(c, max(d, x)) => c, for integer scalars with d >= c. tf.bincount finds its size so. */
static struct value *resolve_closed_range(struct builder *b, struct node *node)
{
    int at = !made_only_by(input(node, 0), OP_Maximum);
    const struct node *larger = made_only_by(input(node, at), OP_Maximum);
    struct value *ceiling = input(node, 1 - at);
    int64_t high, low;

    (void)b;
    if (rank_of(output(node, 0)) != 0 || !dtype_is_integer(dtype_of(output(node, 0))) || !larger ||
        !known_int(ceiling, &high))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (known_int(input(larger, i), &low) && low >= high && high >= 0)
            return ceiling;
    return NULL;
}

/* f(gather_nd(strings, i)) => gather_nd(f(strings), i), since some back ends gather no strings */
static struct value *encode_before_gathering(struct builder *b, struct node *node)
{
    int index = node->op == OP_LookupTableFindV2;
    const struct node *gather = made_by(input(node, index), OP_GatherNd);

    /* An ignored index would give 0 in place of f(""). */
    if (!gather || ignores_bad_indices(gather) || dtype_of(input(gather, 0)) != DT_STRING ||
        is_constant(input(gather, 0)) || dtype_of(output(node, 0)) == DT_STRING ||
        (index == 1 && rank_of(input(node, 2)) != 0))
        return NULL;
    return emit_with_input(b, gather, 0, emit_with_input(b, node, index, input(gather, 0)));
}

enum { MOST_RESHAPES = 4, BEYOND_ALL_BINS = 1 << 30 };

static bool only_goes_into_bins(const struct value *ids, int reshapes_left)
{
    for_each_use (use, ids) {
        const struct node *user = use->user;
        bool is_first = use == user->inputs;
        bool bins = is_first ? op_among(user->op, OP_Bincount, OP_DenseBincount, OP_OneHot,
                                        OP_Shape, OP_Size)
                             : use == user->inputs + 1 &&
                                   op_among(user->op, OP_RaggedBincount, OP_SparseBincount);

        if (!bins && !(is_first && reshapes_left > 0 && op_has(user->op, RESHAPES) &&
                       only_goes_into_bins(output(user, 0), reshapes_left - 1)))
            return false;
    }
    return true;
}

/* Keras keeps its mask token out of every bin by the largest int64. An int32 does as well. */
static struct value *shrink_mask_id(struct builder *b, struct node *node)
{
    int64_t id;

    if (dtype_of(output(node, 0)) != DT_INT64 || rank_of(input(node, 1)) != 0 ||
        !known_int(input(node, 1), &id) || id <= INT32_MAX ||
        !only_goes_into_bins(output(node, 0), MOST_RESHAPES))
        return NULL;
    return emit_with_input(b, node, 1, emit_scalar(b, DT_INT64, BEYOND_ALL_BINS));
}

static const struct rule rules[] = {
    ANY_OP_RULE(drop_idle_op),
    ANY_OP_RULE(empty_as_constant),
    RULE(Split, drop_single_split),
    RULE(Add, add_as_add_v2),
    RULE(BiasAdd, bias_add_as_add_v2),
    REMOVING_RULE(BiasAddV1, bias_add_as_add_v2),
    RULE(Div, div_as_real_div),
    REMOVING_RULE(Gather, gather_as_gather_v2),
    REMOVING_RULE(Concat, concat_as_concat_v2),
    RULE(PadV2, zero_pad_as_pad),
    REMOVING_RULE(EnsureShape, drop_shape_check),
    RULE(PlaceholderWithDefault, take_default),
    RULE(AddV2, drop_neutral_operand),
    RULE(Sub, drop_neutral_operand),
    RULE(Mul, drop_neutral_operand),
    RULE(RealDiv, drop_neutral_operand),
    RULE(LogicalAnd, drop_neutral_operand),
    RULE(LogicalOr, drop_neutral_operand),
    RULE(StringToHashBucketFast, encode_before_gathering),
    RULE(LookupTableFindV2, encode_before_gathering),
    RULE(Minimum, resolve_closed_range),
    RULE(Select, resolve_select),
    RULE(SelectV2, resolve_select),
    RULE(SelectV2, shrink_mask_id),
};

const struct rule_set simplify_rules = RULE_SET(rules);
