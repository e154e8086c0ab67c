/* Lowers the table lookups that TF.js gets wrong or cannot reach. */
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/string/text.h"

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
    const struct node *table = bound_table(input(node, 0));

    return table && is_in_function(node) ? table : NULL;
}

static struct value *emit_attr(struct builder *b, const struct node *node, const char *name)
{
    return emit_constant(b, constant_retain(attr_constant(node, name)));
}

/* Emits, for each row of `matches`, the place of its last true element from 1, or else 0. */
static struct value *emit_last_match(struct builder *b, struct value *matches, int64_t count)
{
    struct value *one = emit_int(b, 1),
                 *places = emit3(b, OP_Range, one, emit_int(b, count + 1), one);

    return emit_reduce(b, OP_Max, emit_mul(b, emit_cast(b, matches, DT_INT32), places), one, false);
}

/* Emits [default, values...][place]. */
static struct value *emit_choice(struct builder *b, const struct node *find, struct value *values,
                                 struct value *place)
{
    return emit_gather(
        b, emit_concat(b, VALUES(emit_reshape(b, input(find, 2), &SHAPE(1)), values), 0), place, 0);
}

/* Find(table, x) => Gather([default, values...], the last place from 1 where keys == x, or 0) */
static struct value *find_by_comparing(struct builder *b, struct node *node)
{
    const struct node *table = unreachable_table(node);

    if (!table || rank_of(input(node, 1)) != 1 || attr_constant(table, "keys")->count == 0)
        return NULL;

    struct value *keys = emit_attr(b, table, "keys");
    struct value *matches = emit2(b, OP_Equal, emit_expand(b, input(node, 1), 1), keys);

    return emit_choice(b, node, emit_attr(b, table, "values"),
                       emit_last_match(b, matches, dim_of(keys, 0)));
}

/* Emits the table's keys or values at the keys that are fragile, or at those that are not. */
static struct value *emit_entries(struct builder *b, const struct node *table, const char *part,
                                  bool fragile)
{
    struct tensor *keys = constant_load(attr_constant(table, "keys"), NULL);
    struct tensor *all = constant_load(attr_constant(table, part), NULL);
    struct value *entries = NULL;

    if (keys && all) {
        struct tensor *kept = tensor_new(all->dtype, &all->shape);
        int64_t count = 0;

        for (int64_t i = 0; i < keys->count; i++)
            if (is_fragile_text(keys->strings[i]) == fragile)
                tensor_copy(kept, count++, all, i, 1);
        entries = emit_tensor(b, tensor_view(kept, 0, &SHAPE(count)));
        tensor_release(kept);
    }
    tensor_release(keys);
    tensor_release(all);
    return entries;
}

/* Compares each of x with each key by 64-bit fingerprint, as its remainders by three primes. */
static struct value *compare_fingerprints(struct builder *b, struct value *x, struct value *keys)
{
    static const int64_t primes[] = {16777213, 16777199, 16777183};
    struct value *matches = NULL;

    for (size_t i = 0; i < COUNT_OF(primes); i++) {
        struct value *same = emit2(b, OP_Equal, emit_expand(b, emit_hash(b, x, primes[i]), 1),
                                   emit_hash(b, keys, primes[i]));

        matches = matches ? emit_and(b, matches, same) : same;
    }
    return matches;
}

/* Find(table, x) => the value of a fragile key with the hash of x, else Find(the other keys, x) */
static struct value *find_fragile_keys_by_hash(struct builder *b, struct node *node)
{
    struct value *x = input(node, 1), *keys[2], *values[2];

    if (rank_of(x) != 1 || !confuses_keys(node) || text_state_of(x) == TEXT_DAMAGED)
        return NULL;

    const struct node *table = input(node, 0)->def;

    for (int fragile = 0; fragile < 2; fragile++) {
        keys[fragile] = emit_entries(b, table, "keys", fragile);
        values[fragile] = emit_entries(b, table, "values", fragile);
        if (!keys[fragile] || !values[fragile])
            return NULL;
    }

    struct value *place =
        emit_last_match(b, compare_fingerprints(b, x, keys[1]), dim_of(keys[1], 0));
    struct value *found = emit_choice(b, node, values[1], place);

    if (is_empty(keys[0]))
        return found;

    struct value *rest = emit_like(b, OP_HashTableV2, table, NO_VALUES,
                                   ATTRS(TENSOR_ATTR("keys", constant_of(keys[0])),
                                         TENSOR_ATTR("values", constant_of(values[0])),
                                         STRING_ATTR("shared_name", "")));

    return emit_select(b, emit_is_zero(b, place), emit_with_input(b, node, 0, rest), found);
}

/* Size(table) => the number of its distinct keys */
static struct value *count_keys(struct builder *b, struct node *node)
{
    const struct node *table = bound_table(input(node, 0));
    struct tensor *keys = table ? constant_load(attr_constant(table, "keys"), NULL) : NULL;
    struct strmap distinct = {0};
    struct value *size = NULL;

    if (keys && keys->dtype == DT_STRING) {
        for (int64_t i = 0; i < keys->count; i++)
            strmap_put_bytes(&distinct, keys->strings[i].bytes, keys->strings[i].size, node);
        size = emit_scalar(b, dtype_of(output(node, 0)), (double)distinct.count);
    }
    strmap_free(&distinct);
    tensor_release(keys);
    return size;
}

static const struct rule rules[] = {
    RULE(LookupTableFindV2, find_flat),
    RULE(LookupTableFindV2, find_fragile_keys_by_hash),
    RULE(LookupTableFindV2, find_by_comparing),
    RULE(LookupTableSizeV2, count_keys),
};

const struct rule_set lower_graph_rules = RULE_SET(rules);
