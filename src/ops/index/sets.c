/*
 * Union, intersection and difference. An operand's last axis lists the members of a set, and its
 * other axes say which group the set belongs to. The result is sparse, with each set sorted.
 */
#include "ops/index/sets.h"

#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* Which operands hold a value. */
enum { IN_A = 1, IN_B = 2, IN_BOTH = IN_A | IN_B };

struct set_member {
    int64_t group;
    const struct tensor *values;
    int64_t index;
    unsigned sides;
};

struct set_operand set_operand_of(const struct node *node, int side)
{
    bool is_sparse = node->op == OP_SparseToSparseSetOperation ||
                     (node->op == OP_DenseToSparseSetOperation && side == 1);
    int first = side == 0 ? 0 : node->input_count - (is_sparse ? 3 : 1);

    return is_sparse ? (struct set_operand){first, first + 1, first + 2}
                     : (struct set_operand){UNKNOWN, first, UNKNOWN};
}

/* Returns a mask with bit `sides` set for each kind of member that the result keeps, or 0. */
static unsigned kept_sides(const struct node *node)
{
    if (attr_is(node, "set_operation", "union"))
        return 1U << IN_A | 1U << IN_B | 1U << IN_BOTH;
    if (attr_is(node, "set_operation", "intersection"))
        return 1U << IN_BOTH;
    if (attr_is(node, "set_operation", "a-b"))
        return 1U << IN_A;
    return attr_is(node, "set_operation", "b-a") ? 1U << IN_B : 0;
}

/* Checks an operand, and merges its rank into `rank`. */
static bool merge_rank(struct shape_call *call, struct set_operand operand, int64_t *rank)
{
    const struct shape *values = &call->in[operand.values].shape;
    int64_t own = values->rank;

    if (operand.indices != UNKNOWN) {
        own = shape_dim(&call->in[operand.shape].shape, 0);
        if (!require_rank(call, operand.values, 1) || !require_rank(call, operand.shape, 1) ||
            !require_shape(call, operand.indices, &SHAPE(shape_dim(values, 0), own)))
            return false;
    }
    return ((own == UNKNOWN || (own >= 2 && own <= MAX_RANK)) && dim_merge(rank, own)) ||
           bad_input(call->err, "the operands must have one rank, from 2 to %d", MAX_RANK);
}

bool shape_set_operation(struct shape_call *call)
{
    enum dtype dtype = call->in[set_operand_of(call->node, 0).values].dtype;
    enum dtype index_dtype = attr_dtype(call->node, "out_type");
    int64_t rank = UNKNOWN;

    if (dtype != DT_UNKNOWN && dtype != DT_STRING && !dtype_is_integer(dtype))
        return bad_input(call->err, "sets hold integers or strings, not %s", dtype_name(dtype));
    if (!kept_sides(call->node))
        return bad_input(call->err, "set_operation must be union, intersection, a-b or b-a");
    for (int side = 0; side < 2; side++)
        if (!merge_rank(call, set_operand_of(call->node, side), &rank))
            return false;
    call->out[0] = (struct type){index_dtype, .shape = SHAPE(UNKNOWN, rank)};
    call->out[1] = (struct type){dtype, .shape = SHAPE(UNKNOWN)};
    call->out[2] = (struct type){index_dtype, .shape = SHAPE(rank)};
    return require_index_dtype(call, index_dtype);
}

/* Returns the operand's shape without its last axis. A negative size becomes UNKNOWN. */
static struct shape groups_of(const struct kernel_call *call, int side)
{
    struct set_operand operand = set_operand_of(call->node, side);
    struct shape groups = call->in[operand.values]->shape;

    if (operand.shape != UNKNOWN) {
        groups = SCALAR_SHAPE;
        for (int64_t i = 0; i < call->in[operand.shape]->count; i++)
            shape_append(&groups, MAX(tensor_get_int(call->in[operand.shape], i), UNKNOWN));
    }
    groups.rank--;
    return groups;
}

/* Returns the position among `groups` of a sparse entry, or UNKNOWN if it lies outside them. */
static int64_t group_of_entry(const struct tensor *indices, int64_t entry,
                              const struct shape *groups)
{
    int64_t group = 0;

    for (int axis = 0; axis < groups->rank; axis++) {
        int64_t index = tensor_get_int(indices, entry * (groups->rank + 1) + axis);

        if (index < 0 || index >= groups->dims[axis])
            return UNKNOWN;
        group = group * groups->dims[axis] + index;
    }
    return group;
}

static bool list_members(const struct kernel_call *call, int side, const struct shape *groups,
                         struct set_member *members)
{
    struct set_operand operand = set_operand_of(call->node, side);
    const struct tensor *values = call->in[operand.values];

    for (int64_t i = 0; i < values->count; i++) {
        int64_t group = operand.indices == UNKNOWN
                            ? i / shape_dim(&values->shape, -1)
                            : group_of_entry(call->in[operand.indices], i, groups);

        if (group == UNKNOWN)
            return bad_input(call->err, "a member lies outside the dense shape");
        members[i] = (struct set_member){group, values, i, side == 0 ? IN_A : IN_B};
    }
    return true;
}

static int compare_ints(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_members(const void *first, const void *second)
{
    const struct set_member *a = first, *b = second;

    if (a->group != b->group)
        return compare_ints(a->group, b->group);
    if (a->values->dtype != DT_STRING)
        return compare_ints(tensor_get_int(a->values, a->index),
                            tensor_get_int(b->values, b->index));

    struct string x = a->values->strings[a->index], y = b->values->strings[b->index];
    int order = memcmp(x.bytes, y.bytes, MIN(x.size, y.size));

    return order != 0 ? order : compare_ints((int64_t)x.size, (int64_t)y.size);
}

/* Sorts the members and moves one of each that the result keeps to the front. Returns how many. */
static int64_t select_members(struct set_member *members, int64_t count, unsigned kept)
{
    int64_t selected = 0;

    qsort(members, (size_t)count, sizeof *members, compare_members);
    for (int64_t i = 0; i < count; i++) {
        if (i + 1 < count && compare_members(&members[i], &members[i + 1]) == 0)
            members[i + 1].sides |= members[i].sides;
        else if (kept >> members[i].sides & 1)
            members[selected++] = members[i];
    }
    return selected;
}

static bool write_members(struct kernel_call *call, const struct shape *groups,
                          const struct set_member *members, int64_t count)
{
    int last = groups->rank;
    int64_t column = 0, width = 0;

    if (!kernel_output(call, 0, &SHAPE(count, last + 1)) || !kernel_output(call, 1, &SHAPE(count)))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t group = members[i].group;

        column = i > 0 && group == members[i - 1].group ? column + 1 : 0;
        width = MAX(width, column + 1);
        tensor_set_int(call->out[0], i * (last + 1) + last, column);
        for (int axis = last - 1; axis >= 0; group /= groups->dims[axis--])
            tensor_set_int(call->out[0], i * (last + 1) + axis, group % groups->dims[axis]);
        tensor_copy(call->out[1], i, members[i].values, members[i].index, 1);
    }
    for (int axis = 0; axis <= last; axis++)
        tensor_set_int(call->out[2], axis, axis < last ? groups->dims[axis] : width);
    return true;
}

bool cpu_set_operation(struct kernel_call *call)
{
    struct shape groups = groups_of(call, 0), others = groups_of(call, 1);
    int64_t group_count = shape_elements(&groups);

    if (group_count == UNKNOWN || group_count > MAX_ELEMENTS || !shape_equal(&groups, &others))
        return bad_input(call->err,
                         "the operands' shapes must be valid, and agree up to the last axis");

    int64_t a_count = call->in[set_operand_of(call->node, 0).values]->count;
    int64_t count = a_count + call->in[set_operand_of(call->node, 1).values]->count;
    struct set_member *members = xcalloc((size_t)count, sizeof *members);
    bool ok = list_members(call, 0, &groups, members) &&
              list_members(call, 1, &groups, members + a_count) &&
              write_members(call, &groups, members,
                            select_members(members, count, kept_sides(call->node)));

    free(members);
    return ok;
}
