/*
 * Redoes TensorFlow 1's 8-bit arithmetic in float32. The weights keep their rounding and fixed
 * ranges still clip, but activations are no longer rounded to 256 steps.
 *
 *     Dequantize(QuantizedRelu(QuantizeV2(x, min, max)))   =>   Relu(clip(x, min, max))
 */
#include "ops/quantized/quantized.h"
#include "passes/passes.h"

static bool is_eight_bit(const struct node *node)
{
    return float_twin(node->op) != OP_Unknown && !node->flaw;
}

static struct value *past_identities(struct value *value)
{
    while (made_by(value, OP_Identity))
        value = input(value->def, 0);
    return value;
}

/* Returns the node that made a quantized input and its range, if its rounding can be skipped. */
static struct node *quantizer_of(const struct node *user, int index, int min, int max)
{
    struct value *codes = past_identities(input(user, index));
    struct node *node = codes->def;
    bool quantizes = made_by(codes, OP_QuantizeV2) && !attr_is(node, "mode", "SCALED") &&
                     attr_int(node, "axis") == UNKNOWN;

    if ((!quantizes && !is_eight_bit(node)) || codes->index != 0)
        return NULL;
    return past_identities(input(user, min)) == output(node, 1) &&
                   past_identities(input(user, max)) == output(node, 2)
               ? node
               : NULL;
}

/* Whether `bound` is the Min or Max of all of `x`. */
static bool is_extreme(struct value *bound, enum op op, struct value *x)
{
    struct node *reduction = made_by(past_identities(bound), op);
    struct value *reduced = reduction ? past_identities(input(reduction, 0)) : NULL;

    if (reduced && reduced != past_identities(x) && made_by(reduced, OP_Reshape))
        reduced = past_identities(input(reduced->def, 0));
    return reduced == past_identities(x);
}

static struct value *emit_clipped(struct builder *b, struct value *x, struct value *min,
                                  struct value *max)
{
    return emit_clamp(b, x, emit_reshape(b, min, &SCALAR_SHAPE),
                      emit_reshape(b, max, &SCALAR_SHAPE));
}

static struct value *emit_quantizer_input(struct builder *b, const struct node *node)
{
    struct value *x = input(node, 0);

    if (is_extreme(input(node, 1), OP_Min, x) && is_extreme(input(node, 2), OP_Max, x))
        return x;

    /* QuantizeV2 adjusts the range that it is given, whatever the data. */
    struct node *settled = emit_with_input(b, node, 0, emit_scalar(b, DT_FLOAT, 0))->def;

    return emit_clipped(b, x, output(settled, 1), output(settled, 2));
}

/* Emits an input in float. `reals` holds the float result of each 8-bit op, by id. */
static struct value *emit_operand(struct builder *b, const struct node *user, int index,
                                  struct value *const *reals)
{
    int min, max;

    if (!find_range_inputs(user, index, &min, &max) || dtype_of(input(user, index)) == DT_FLOAT)
        return input(user, index);

    struct node *quantizer = quantizer_of(user, index, min, max);

    if (quantizer)
        return quantizer->op == OP_QuantizeV2 ? emit_quantizer_input(b, quantizer)
                                              : reals[quantizer->id];
    return emit(b, OP_Dequantize, VALUES(input(user, index), input(user, min), input(user, max)),
                ATTRS(STRING_ATTR("mode", "MIN_FIRST")));
}

static bool measures_its_range(const struct node *requantize)
{
    struct node *range = made_by(past_identities(input(requantize, 3)), OP_RequantizationRange);

    return range && past_identities(input(range, 0)) == past_identities(input(requantize, 0)) &&
           past_identities(input(requantize, 4)) == output(range, 1);
}

static struct value *emit_twin(const struct node *node, struct value *const *reals)
{
    struct builder b = {node->graph, node->name};
    value_vec operands = {0};

    for (int i = 0; i < twin_input_count(node); i++)
        vec_push(&operands, emit_operand(&b, node, i, reals));

    struct value *x = emit_like(&b, float_twin(node->op), node, VALUES_OF(operands), NO_ATTRS);

    vec_free(&operands);
    if (node->op == OP_Requantize && !measures_its_range(node))
        x = emit_clipped(&b, x, input(node, 3), input(node, 4));
    return x;
}

static struct node *dequantized_op(const struct node *node)
{
    if (node->op != OP_Dequantize || node->flaw || attr_is(node, "mode", "SCALED"))
        return NULL;

    struct node *quantizer = quantizer_of(node, 0, 1, 2);

    return quantizer && is_eight_bit(quantizer) ? quantizer : NULL;
}

/* The 8-bit nodes stay if anything else reads them, and are then refused by name. */
static void float_graph(struct graph *graph)
{
    int old_limit = graph->id_limit;
    struct value **reals = xcalloc((size_t)old_limit, sizeof(struct value *));

    for (struct node *node = graph->first; node && node->id < old_limit; node = node->next) {
        struct builder b = {graph, node->name};
        struct node *quantizer = dequantized_op(node);

        if (is_eight_bit(node))
            reals[node->id] = emit_twin(node, reals);
        else if (quantizer)
            value_replace(output(node, 0),
                          emit_cast(&b, reals[quantizer->id], dtype_of(output(node, 0))));
    }
    free(reals);
}

bool float_8bit_arithmetic(struct pass *pass)
{
    int total = 0;

    for_each_graph (graph, pass->module) {
        int count = 0;

        for_each_node (node, graph)
            count += is_eight_bit(node);
        if (count == 0)
            continue;
        if (!graph_sort(graph, pass->err))
            return false;
        float_graph(graph);
        total += count;
    }
    if (total > 0) {
        add_warning(pass->diagnostics, NULL,
                    "%d ops that compute in 8 bits now do so in float32, so results differ from "
                    "TensorFlow's by its rounding of activations, often by a few percent",
                    total);
        diagnose_remedy(pass->diagnostics,
                        "Verification compares with the source without that rounding.");
    }
    return true;
}

/* A QuantizeV2 is copied, since a Dequantize that reads it directly must still see it round. */
static void widen_operand(struct node *user, int index)
{
    int min, max;
    struct node *quantizer =
        find_range_inputs(user, index, &min, &max) ? quantizer_of(user, index, min, max) : NULL;

    if (!quantizer || quantizer->op != OP_QuantizeV2)
        return;

    struct builder b = {user->graph, quantizer->name};
    struct node *wide =
        emit_like(&b, OP_QuantizeV2, quantizer,
                  VALUES(input(quantizer, 0), input(quantizer, 1), input(quantizer, 2)),
                  ATTRS(TYPE_ATTR("T", DT_QINT32), STRING_ATTR("mode", "MIN_FIRST")))
            ->def;

    node_set_input(user, index, output(wide, 0));
    node_set_input(user, min, output(wide, 1));
    node_set_input(user, max, output(wide, 2));
}

/* With 32-bit integers the kernels round no more than floats do, so the usual tolerance holds. */
void widen_8bit_arithmetic(struct module *reference)
{
    for_each_module_node (node, reference) {
        for (int i = 0; is_eight_bit(node) && i < twin_input_count(node); i++)
            widen_operand(node, i);
        if (is_eight_bit(node) && attr_find(node, "out_type"))
            node_set_attr(node, TYPE_ATTR("out_type", DT_QINT32));
    }
}
