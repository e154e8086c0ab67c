#include "verify/inputs/input_hints.h"

#include "ops/core/shape_rule.h"
#include "passes/match.h"
#include "passes/value_facts.h"

enum { MOST_NODES_SEEN = 400, LONGEST_WAY_TO_MASKING = 8 };

/* Attention adds (1 - mask) times at least this much to the scores. */
static const double MASKING_PENALTY = 1000;

/* Follows the last axis of a layer's operand back through any transposes. Gives 0 when in doubt. */
static int count_axes_after_channels(const struct value *value)
{
    int after = 0;

    for (const struct node *node = value->def; node->op != OP_Placeholder;
         node = input(node, 0)->def) {
        struct ints order;

        if (node->op == OP_Transpose && !node->flaw && known_ints(input(node, 1), &order) &&
            after < order.count)
            after = order.count - 1 - (int)order.at[order.count - 1 - after];
        else if (!op_has(node->op, ELEMENTWISE | FORWARDS | PADS) &&
                 (node->op != OP_ExpandDims || after > 0))
            return 0;
    }
    return after;
}

static void note_layer(struct input_hints *hints, const struct node *layer, int rank,
                       int64_t channels)
{
    if (hints->channels == UNKNOWN && hints->rank == UNKNOWN) {
        hints->rank = MAX(rank - hints->added_axes, 1);
        hints->channels = channels;
        hints->axes_after_channels = count_axes_after_channels(input(layer, 0));
    }
}

static void note_ids(struct input_hints *hints, int64_t bound)
{
    if (bound > 0 && (hints->id_bound == UNKNOWN || bound < hints->id_bound))
        hints->id_bound = bound;
}

static void note_gather(struct input_hints *hints, const struct node *node)
{
    const struct value *table = input(node, 0);
    int64_t axis = 0;

    if (node->op == OP_ResourceGather && table->type.element_shape)
        note_ids(hints, shape_dim(table->type.element_shape, 0));
    else if (node->op != OP_GatherV2 ||
             (type_int(&input(node, 2)->type, &axis) && axis > -MAX_RANK && axis < MAX_RANK))
        note_ids(hints, dim_of(table, (int)axis));
}

static void note_table(struct input_hints *hints, const struct node *table)
{
    const struct attr *keys = attr_find(table, "keys");

    if (!hints->vocabulary && keys && keys->kind == ATTR_TENSOR && keys->count == 1 &&
        keys->constants[0]->dtype == DT_STRING && keys->constants[0]->count > 0)
        hints->vocabulary = constant_load(keys->constants[0], NULL);
}

static void note_reshape(struct input_hints *hints, const struct node *node)
{
    if (input(node, 0)->def->op == OP_Placeholder)
        hints->reshaped = *shape_of(output(node, 0));
}

/* Returns whether the input's values flow on through the node in a form worth following. */
static bool note_use(struct input_hints *hints, const struct node *node, int position)
{
    int64_t number;

    switch (node->op) {
    case OP_Conv2D:
    case OP_DepthwiseConv2dNative:
    case OP_Conv3D:
    case OP__FusedConv2D:
    case OP_FusedDepthwiseConv2dNative:
        note_layer(hints, node, node->op == OP_Conv3D ? 5 : 4, dim_of(input(node, 1), -2));
        return false;
    case OP_MatMul:
    case OP__FusedMatMul:
        note_layer(hints, node, 2, dim_of(input(node, 1), attr_bool(node, "transpose_b")));
        return false;
    case OP_Gather:
    case OP_GatherV2:
    case OP_ResourceGather:
        if (position == 1)
            note_gather(hints, node);
        return position == 0;
    case OP_RFFT:
    case OP_AudioSpectrogram:
        hints->is_signal = true;
        return false;
    case OP_OneHot:
        if (type_int(&input(node, 1)->type, &number))
            note_ids(hints, number);
        return false;
    case OP_LookupTableFind:
    case OP_LookupTableFindV2:
        note_table(hints, input(node, 0)->def);
        return false;
    case OP_ExpandDims:
        hints->lacks_batch =
            hints->lacks_batch || (input(node, 0)->def->op == OP_Placeholder &&
                                   type_int(&input(node, 1)->type, &number) && number == 0);
        hints->added_axes++;
        return position == 0;
    case OP_NotEqual:
        hints->is_padded = hints->is_padded || is_uniformly(input(node, 1), 0);
        return false;
    case OP_Reshape:
        note_reshape(hints, node);
        return position == 0;
    default:
        hints->is_split = hints->is_split || op_among(node->op, OP_StringSplit, OP_StringSplitV2);
        return !op_among(node->op, OP_Shape, OP_Size, OP_Where, OP_ArgMax, OP_TopKV2);
    }
}

static bool only_recasts(const struct node *node)
{
    return op_has(node->op, FORWARDS | RESHAPES | SLICES) ||
           op_among(node->op, OP_Cast, OP_Tile, OP_BroadcastTo, OP_Transpose);
}

/* Whether the value becomes truth values, or (1 - value) * -1e9, before anything else is done. */
static bool serves_as_mask(const struct value *value, bool is_subtracted, int steps_left)
{
    for_each_use (use, value) {
        const struct node *user = use->user;
        const struct value *other =
            user->input_count == 2 ? input(user, use == user->inputs) : NULL;
        bool subtracts = user->op == OP_Sub && other && is_uniformly(other, 1);

        if (user->op == OP_Cast && dtype_of(output(user, 0)) == DT_BOOL)
            return true;
        if (is_subtracted && user->op == OP_Mul && other &&
            holds_number_beyond(other, MASKING_PENALTY))
            return true;
        if (steps_left > 0 && (subtracts || (only_recasts(user) && use == user->inputs)) &&
            serves_as_mask(output(user, 0), is_subtracted || subtracts, steps_left - 1))
            return true;
    }
    return false;
}

static bool is_named_mask(const struct value *arg)
{
    return strstr(arg->def->name, "mask") &&
           (dtype_is_integer(dtype_of(arg)) || dtype_is_float(dtype_of(arg)));
}

struct input_hints find_input_hints(const struct value *input_value)
{
    struct input_hints hints = {
        .rank = UNKNOWN, .channels = UNKNOWN, .reshaped = UNKNOWN_SHAPE, .id_bound = UNKNOWN};
    struct strmap seen = {0};
    VEC(const struct value *) queue = {0};

    vec_push(&queue, input_value);
    for (int next = 0; next < queue.count && next < MOST_NODES_SEEN; next++) {
        for_each_use (use, queue.items[next]) {
            const struct node *user = use->user;

            if (!note_use(&hints, user, (int)(use - user->inputs)) ||
                strmap_put_bytes(&seen, &user->id, sizeof user->id, &hints))
                continue;
            for (int i = 0; i < user->output_count && queue.count < MOST_NODES_SEEN; i++)
                vec_push(&queue, output(user, i));
        }
    }
    vec_free(&queue);
    strmap_free(&seen);
    hints.is_padded = hints.is_padded && hints.id_bound != UNKNOWN;
    hints.is_mask =
        hints.id_bound == UNKNOWN && dtype_of(input_value) != DT_BOOL &&
        (is_named_mask(input_value) || serves_as_mask(input_value, false, LONGEST_WAY_TO_MASKING));
    return hints;
}
