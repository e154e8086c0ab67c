/* Lowers the table lookups that TF.js gets wrong or cannot reach. */
#include "targets/tfjs/lowering.h"
#include "ops/graph/table.h"

/* Find(table, keys) => Reshape(Find(table, flat keys), the keys' shape) */
static struct value *find_flat(struct builder *b, struct node *node)
{
    struct value *keys = input(node, 1), *fallback = input(node, 2);

    if (rank_of(keys) == 1 && rank_of(fallback) <= 0)
        return NULL;

    struct value *found = emit3(b, node->op, input(node, 0), emit_reshape(b, keys, &SHAPE(UNKNOWN)),
                                emit_reshape(b, fallback, &SCALAR_SHAPE));

    if (is_reshape_target(shape_of(keys)))
        return emit_reshape(b, found, shape_of(keys));
    return emit2(b, OP_Reshape, found, emit1(b, OP_Shape, keys));
}

/* Returns the node's table if the node is in a function, where TF.js cannot reach it, else NULL. */
static const struct node *unreachable_table(const struct node *node)
{
    const struct node *table = made_by(input(node, 0), OP_HashTableV2);

    return table && table_is_bound(table) && is_in_function(node) ? table : NULL;
}

static struct value *emit_attr(struct builder *b, const struct node *node, const char *name)
{
    return emit_constant(b, constant_retain(attr_constant(node, name)));
}

/* Find(table, x) => Gather([default, values...], the last place from 1 where keys == x, or 0) */
static struct value *find_by_comparing(struct builder *b, struct node *node)
{
    const struct node *table = unreachable_table(node);

    if (!table || rank_of(input(node, 1)) != 1)
        return NULL;

    struct value *keys = emit_attr(b, table, "keys"), *one = emit_int(b, 1);
    struct value *choices = emit_concat(
        b, VALUES(emit_reshape(b, input(node, 2), &SHAPE(1)), emit_attr(b, table, "values")), 0);
    struct value *matches = emit2(b, OP_Equal, emit2(b, OP_ExpandDims, input(node, 1), one), keys);
    struct value *places = emit3(b, OP_Range, one, emit_int(b, dim_of(keys, 0) + 1), one);
    struct value *place =
        emit_reduce(b, OP_Max, emit_mul(b, emit_cast(b, matches, DT_INT32), places), one, false);

    return dim_of(keys, 0) > 0 ? emit_gather(b, choices, place, 0) : NULL;
}

static const struct rule rules[] = {
    RULE(LookupTableFindV2, find_flat),
    RULE(LookupTableFindV2, find_by_comparing),
};

const struct rule_set lower_graph_rules = RULE_SET(rules);
