#include "verify/nodes/structure.h"

#include <math.h>

#include "ir/build/build.h"
#include "verify/compare.h"

enum { MOST_VISITS = 200 };

struct weight_pair {
    const struct constant *sides[SIDE_COUNT];
    const char *name;
};

struct matching {
    const struct twins *twins;
    VEC(const struct node *) nodes; /* of the converted side */
    VEC(struct weight_pair) weights;
};

static bool same_origin(struct matching *m, const struct value *source,
                        const struct value *converted);

static bool is_narrowed(const struct attr *source, const struct attr *converted)
{
    return source->kind == ATTR_TYPE && source->count == 1 && converted->count == 1 &&
           source->ints[0] == DT_INT64 && converted->ints[0] == DT_INT32;
}

static bool same_attr(struct matching *m, const struct attr *source, const struct attr *converted,
                      const char *node_name)
{
    if (source->kind != ATTR_TENSOR || source->count != 1 || converted->count != 1)
        return attr_equal(source, converted) || is_narrowed(source, converted);

    const struct constant *a = source->constants[0], *b = converted->constants[0];

    vec_push(&m->weights, (struct weight_pair){{a, b}, node_name});
    return same_dtype_kind(a->dtype, b->dtype) && shape_equal(&a->shape, &b->shape);
}

static bool same_node(struct matching *m, const struct value *source, const struct value *converted)
{
    const struct node *a = source->def, *b = converted->def;

    if (a->op != b->op || a->input_count != b->input_count || source->index != converted->index ||
        op_has(a->op, CONTROL) || m->nodes.count >= MOST_VISITS)
        return false;
    vec_push(&m->nodes, b);

    struct attrs schema = op_schema(a->graph->module, a->op);

    for (int i = 0; i < schema.count; i++)
        if (!same_attr(m, attr_get(a, schema.items[i].name), attr_get(b, schema.items[i].name),
                       b->name))
            return false;
    for (int i = 0; i < a->input_count; i++)
        if (!same_origin(m, input(a, i), input(b, i)))
            return false;
    return true;
}

static bool same_origin(struct matching *m, const struct value *source,
                        const struct value *converted)
{
    const struct value *a = origin_of(m->twins, source), *b = origin_of(m->twins, converted);
    const struct twin *twin = twin_of(m->twins, b);

    return twin ? twin->values[SIDE_SOURCE] == a : same_node(m, a, b);
}

/*
 * Integers may differ and mean the same, as the shapes [-1,4] and [2,4] do. So may infinities, and
 * a threshold that a lowering has put in the place of the source's.
 */
static enum likeness compare_values(const struct weight_pair *pair, double tolerance,
                                    struct diagnostic *err)
{
    struct tensor *source = constant_load(pair->sides[SIDE_SOURCE], NULL),
                  *converted = source ? constant_load(pair->sides[SIDE_CONVERTED], NULL) : NULL;
    enum likeness likeness = UNLIKE;

    if (converted) {
        struct comparison comparison =
            compare_strictly(converted, source, (struct leeway){.tolerance = tolerance});

        if (comparison_agrees(&comparison)) {
            likeness = IDENTICAL;
        } else if (dtype_is_float(source->dtype) && isfinite(comparison.largest) &&
                   (source->count > 1 || !strstr(pair->name, GENERATED_MARK))) {
            likeness = WRONG_WEIGHT;
            error_set(err, CAUSE_CHECK, "%s: the weight does not match the source: %s", pair->name,
                      describe_difference(&comparison, converted, source).text);
        }
    }
    tensor_release(source);
    tensor_release(converted);
    return likeness;
}

static enum likeness compare_weight(struct structure_check *check, const struct weight_pair *pair,
                                    double tolerance, struct diagnostic *err)
{
    const struct constant *source = pair->sides[SIDE_SOURCE];
    bool is_large = source->count > SMALL_ELEMENTS;

    if (is_large && strmap_get_bytes(&check->equal, (const void *)pair->sides, sizeof pair->sides))
        return IDENTICAL;

    enum likeness likeness = constant_equal(source, pair->sides[SIDE_CONVERTED])
                                 ? IDENTICAL
                                 : compare_values(pair, tolerance, err);

    if (is_large && likeness == IDENTICAL) {
        void *key = arena_copy(&check->arena, (const void *)pair->sides, 1, sizeof pair->sides);

        strmap_put_bytes(&check->equal, key, sizeof pair->sides, key);
    }
    return likeness;
}

enum likeness compare_structure(struct structure_check *check, const struct twin *twin,
                                double tolerance, struct diagnostic *err)
{
    struct matching m = {.twins = check->evidence->twins};
    enum likeness likeness =
        same_node(&m, twin->values[SIDE_SOURCE], twin->values[SIDE_CONVERTED]) ? IDENTICAL : UNLIKE;

    /* Two weights that differ may make up for each other, as in (x * 2) / 2 and (x * 4) / 4. */
    for (int i = 0; likeness != UNLIKE && i < m.weights.count; i++) {
        enum likeness own = compare_weight(check, &m.weights.items[i], tolerance, err);

        if (own != IDENTICAL)
            likeness = likeness == IDENTICAL ? own : UNLIKE;
    }
    for (int i = 0; likeness == IDENTICAL && i < m.nodes.count; i++)
        evidence_vouch(check->evidence, m.nodes.items[i]);
    vec_free(&m.nodes);
    vec_free(&m.weights);
    return likeness;
}

bool check_twin_scalars(const struct twins *twins, struct diagnostic *err)
{
    /* Where some nodes only share a name, as in another converter's model, constants may too. */
    for (int i = 0; i < twins->all.count; i++)
        if (twins->all.items[i]->is_dropped)
            return true;
    for (int i = 0; i < twins->scalars.count; i++) {
        const struct node *const *nodes = twins->scalars.items[i].nodes;
        struct weight_pair pair = {{constant_of(output(nodes[SIDE_SOURCE], 0)),
                                    constant_of(output(nodes[SIDE_CONVERTED], 0))},
                                   nodes[SIDE_SOURCE]->name};

        if (compare_values(&pair, FLOAT_TOLERANCE, err) == WRONG_WEIGHT)
            return false;
    }
    return true;
}

void structure_check_free(struct structure_check *check)
{
    strmap_free(&check->equal);
    arena_free(&check->arena);
}
