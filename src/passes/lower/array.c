#include "passes/lower/array.h"

struct value *reduce_by_id(struct builder *b, enum op op, struct value *rows, struct value *ids,
                           struct value *count, struct value *filler)
{
    struct value *table = emit_positions_by_id(b, ids, count), *across = emit_ints(b, 1);
    struct value *padded = emit_prepend_row(b, rows, filler);

    if (op == OP_Prod)
        return emit_reduce(b, op, emit_gather(b, padded, table, 0), across, false);

    /* The filler need not be neutral, so an id that has rows is padded with its first. */
    struct value *first = emit_gather(b, table, emit_int(b, 0), 1);
    struct value *members = emit2(b, OP_Maximum, table, emit_expand(b, first, 1));
    struct value *reduced = emit_reduce(b, op, emit_gather(b, padded, members, 0), across, false);

    /* A reduction on webgl stops at 1e20, so the filler takes another way. */
    return emit3(b, OP_Select, emit_with_scalar(b, OP_Equal, first, 0),
                 emit_gather(b, padded, first, 0), reduced);
}

bool has_too_many_axes(const struct node *node)
{
    return MAX(rank_of(input(node, 0)), rank_of(output(node, 0))) > HIGHEST_RANK;
}

int known_axis(const struct value *axis, int rank)
{
    int64_t given = element_of(axis, 0);

    if (given == UNKNOWN_INT || given >= MAX_RANK)
        return UNKNOWN;
    return (int)MAX(given < 0 ? given + rank : given, UNKNOWN);
}
