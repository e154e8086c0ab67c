/*
 * Each feature of a tf.Example becomes an input under its key. A feature of variable length takes
 * a dense [batch, count], from which the parser's sparse or ragged form is computed.
 */
#include "passes/prepare/data_sources.h"

enum feature_kind { SPARSE, DENSE, RAGGED };

struct example_parser {
    struct node *node;
    struct builder b;
    struct strmap *inputs;
    int counts[3]; /* by kind */
    bool is_single;
};

static const struct string *listed_string(const struct value *list, int index)
{
    const struct tensor *strings = list->type.value;

    return strings && strings->dtype == DT_STRING && index < strings->count
               ? &strings->strings[index]
               : NULL;
}

/* Returns a feature's key, which each parser op keeps elsewhere, or NULL if it is not constant. */
static const struct string *feature_key(const struct example_parser *p, enum feature_kind kind,
                                        int index)
{
    enum { FIRST_KEY_INPUT = 2 };
    const struct node *node = p->node;

    if (node->op == OP_ParseExampleV2)
        return listed_string(input(node, FIRST_KEY_INPUT + (int)kind), index);
    if (node->op == OP_ParseSingleExample) {
        const struct attr *keys = attr_get(node, kind == SPARSE ? "sparse_keys" : "dense_keys");

        return index < keys->count ? &keys->strings[index] : NULL;
    }
    index += FIRST_KEY_INPUT + (kind == DENSE ? p->counts[SPARSE] : 0);
    return index < node->input_count ? listed_string(input(node, index), 0) : NULL;
}

/* Adds a Placeholder named after the key, or after the parser's output if the key will not do. */
static struct value *add_input(struct example_parser *p, const struct string *key,
                               const struct value *parsed, const struct shape *shape)
{
    bool is_name =
        key && key->size > 0 && strlen(key->bytes) == key->size && is_utf8(key->bytes, key->size);
    const char *name =
        is_name && !strmap_get(p->inputs, key->bytes) ? key->bytes : value_name(parsed);
    struct node *node =
        node_new(p->b.graph, OP_Placeholder, name, NO_VALUES,
                 ATTRS(TYPE_ATTR("dtype", dtype_of(parsed)), SHAPE_ATTR("shape", *shape)));

    infer_node(node);
    strmap_put(p->inputs, node->name, node);
    return output(node, 0);
}

/* Replaces the feature's values, and returns the input that they come from. */
static struct value *add_list_input(struct example_parser *p, enum feature_kind kind, int index,
                                    struct value *values)
{
    struct shape shape =
        p->is_single ? SHAPE(UNKNOWN) : SHAPE(dim_of(input(p->node, 0), 0), UNKNOWN);
    struct value *lists = add_input(p, feature_key(p, kind, index), values, &shape);

    value_replace(values, emit_reshape(&p->b, lists, &SHAPE(UNKNOWN)));
    return lists;
}

static void cut_sparse(struct example_parser *p, int index)
{
    struct builder *b = &p->b;
    struct value *indices = output(p->node, index);
    struct value *values = output(p->node, p->counts[SPARSE] + index);
    struct value *dense_shape = output(p->node, 2 * p->counts[SPARSE] + index);
    struct value *lists = add_list_input(p, SPARSE, index, values);
    struct value *place = emit_count_to(b, emit1(b, OP_Size, lists));

    if (p->is_single) {
        place = emit_expand(b, place, 1);
    } else {
        struct value *width = emit_dim(b, lists, 1);

        place =
            emit(b, OP_Pack,
                 VALUES(emit2(b, OP_FloorDiv, place, width), emit2(b, OP_FloorMod, place, width)),
                 ATTRS(INT_ATTR("axis", 1)));
    }
    value_replace(indices, emit_cast(b, place, DT_INT64));
    value_replace(dense_shape, emit_cast(b, emit1(b, OP_Shape, lists), DT_INT64));
}

static void cut_ragged(struct example_parser *p, int index, struct value *values,
                       struct value *splits)
{
    struct builder *b = &p->b;
    struct value *lists = add_list_input(p, RAGGED, index, values);
    struct value *rows = p->is_single ? emit_int(b, 1) : emit_dim(b, lists, 0);
    struct value *starts = emit_mul(b, emit_count_to(b, emit_add_int(b, rows, 1)),
                                    emit_dim(b, lists, rank_of(lists) - 1));

    value_replace(splits, emit_cast(b, starts, dtype_of(splits)));
}

void cut_parser(struct node *parser, struct strmap *inputs)
{
    struct example_parser p = {
        .node = parser, .b = {parser->graph, parser->name}, .inputs = inputs};

    p.counts[SPARSE] = attr_get(parser, "sparse_types")->count;
    p.counts[DENSE] = attr_get(parser, "Tdense")->count;
    p.is_single = parser->op == OP_ParseSingleExample;
    if (parser->op == OP_ParseExampleV2) {
        p.counts[RAGGED] = MIN(attr_get(parser, "ragged_value_types")->count,
                               attr_get(parser, "ragged_split_types")->count);
        p.is_single = rank_of(input(parser, 0)) == 0;
    }

    int next = 3 * p.counts[SPARSE];

    for (int i = 0; i < p.counts[SPARSE]; i++)
        cut_sparse(&p, i);
    for (int i = 0; i < p.counts[DENSE]; i++, next++) {
        struct value *parsed = output(parser, next);

        value_replace(parsed, add_input(&p, feature_key(&p, DENSE, i), parsed, shape_of(parsed)));
    }
    for (int i = 0; i < p.counts[RAGGED]; i++, next++)
        cut_ragged(&p, i, output(parser, next), output(parser, next + p.counts[RAGGED]));
}
