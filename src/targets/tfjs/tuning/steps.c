/*
 * Shortens the steps of an unrolled loop, whose time goes to the interpreter, node by node. What
 * each step does to its own row of a sequence is done once, to the whole sequence.
 *
 *     a, b = Unpack(x); MatMul(a, w), MatMul(b, w)   =>   Unpack(MatMul(x, w))
 */
#include "ops/core/work.h"
#include "passes/control/loops.h"
#include "passes/optimize/affine.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/passes.h"

/* wasm's Unpack copies the whole sequence once for each row, so a larger one would cost more. */
enum { FEWEST_STEPS = 4, LARGEST_SEQUENCE = 1 << 15 };
/* Beyond this, the sigmoid of a fourth part costs more than the node that it saves. */
enum { WIDEST_GATE = 1024 };

static bool unpacks_steps(const struct node *node)
{
    return attr_int(node, "axis") == 0 && node->output_count >= FEWEST_STEPS &&
           rank_of(input(node, 0)) == 3;
}

static bool is_same_constant(const struct value *a, const struct value *b)
{
    if (constant_of(a) && constant_of(b))
        return constant_equal(constant_of(a), constant_of(b));
    return is_constant(a) && same_value(a, b);
}

/* Whether two nodes do the same to their rows, with only constants besides. */
static bool is_twin(const struct use *row, const struct use *model)
{
    const struct node *a = row->user, *b = model->user;

    if (a->flaw || a->op != b->op || a->output_count != b->output_count ||
        a->input_count != b->input_count || row - a->inputs != model - b->inputs)
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (&a->inputs[i] != row && !is_same_constant(input(a, i), input(b, i)))
            return false;
    return a->op != OP_MatMul || (!attr_bool(a, "transpose_a") && !attr_bool(a, "transpose_b"));
}

/* Emits what `step` does to one row, for the whole sequence. Returns NULL if it cannot. */
static struct node *emit_for_sequence(struct builder *b, const struct use *row,
                                      struct value *sequence)
{
    const struct node *step = row->user;
    int position = (int)(row - step->inputs);
    int64_t length = dim_of(sequence, 0), width = dim_of(sequence, 2);

    if (step->op == OP_Split && known_axis(input(step, 0), 2) == 1)
        return emit_split(b, sequence, 2, step->output_count);
    if (step->op == OP_AddV2 && rank_of(input(step, 1 - position)) == 1)
        return emit_with_input(b, step, position, sequence)->def;
    if (step->op != OP_MatMul || position != 0 || width <= 0)
        return NULL;

    struct value *product =
        emit_with_input(b, step, 0, emit_reshape(b, sequence, &SHAPE(UNKNOWN, width)));

    return emit_reshape(b, product, &SHAPE(length, UNKNOWN, dim_of(product, 1)))->def;
}

static struct node *emit_rows(struct builder *b, struct value *sequence)
{
    return emit_node(b, OP_Unpack, VALUES(sequence), ATTRS(INT_ATTR("num", dim_of(sequence, 0))));
}

static struct value *hoist_from_steps(struct builder *b, struct node *node)
{
    if (!unpacks_steps(node) || dtype_of(input(node, 0)) != DT_FLOAT)
        return NULL;
    for (int i = 0; i < node->output_count; i++)
        if (!has_one_use(output(node, i)) || !is_twin(output(node, i)->uses, output(node, 0)->uses))
            return NULL;

    const struct node *whole = emit_for_sequence(b, output(node, 0)->uses, input(node, 0));

    if (!whole || whole->flaw || likely_elements(output(whole, 0)) > LARGEST_SEQUENCE)
        return NULL;
    for (int k = 0; k < whole->output_count; k++) {
        const struct node *rows = emit_rows(b, output(whole, k));

        for (int i = 0; i < node->output_count; i++)
            value_replace(output(output(node, i)->uses->user, k), output(rows, i));
    }
    for (int i = 0; i < node->output_count; i++)
        node_remove(output(node, i)->uses->user);
    return output(node, 0);
}

/* (row + y) + bias => (row + bias) + y, so that an LSTM's bias is hoisted too */
static struct value *bias_onto_row(struct builder *b, struct node *node)
{
    const struct node *sum = made_only_by(input(node, 0), OP_AddV2);
    const struct node *rows = sum ? made_by(output(input(sum, 0)->def, 0), OP_Unpack) : NULL;
    struct affine_step shift;

    if (!rows || !unpacks_steps(rows) || is_constant(input(sum, 1)) || !as_shift(node, &shift) ||
        amount_size(&shift) > LARGEST_SHIFT || !broadcasts_into(shift.k, input(sum, 0)))
        return NULL;
    return emit_add(b, emit_add(b, input(sum, 0), shift.k), input(sum, 1));
}

/* Returns the one width of all the selections that the rows of a mask govern, or UNKNOWN. */
static int64_t selected_width(const struct node *unpack)
{
    int64_t width = UNKNOWN;

    for (int i = 0; i < unpack->output_count; i++) {
        for_each_use (use, output(unpack, i)) {
            const struct node *select = use->user;

            if (select->op != OP_SelectV2 || use != select->inputs ||
                dim_of(output(select, 0), -1) == UNKNOWN ||
                !dim_merge(&width, dim_of(output(select, 0), -1)))
                return UNKNOWN;
        }
    }
    return width;
}

/* Widens a mask of [steps, batch, 1] once, since each SelectV2 would otherwise tile its own row. */
static struct value *widen_step_mask(struct builder *b, struct node *node)
{
    struct value *mask = input(node, 0);
    int64_t width = unpacks_steps(node) && dim_of(mask, 2) == 1 ? selected_width(node) : UNKNOWN;

    if (width <= 1 || likely_elements(mask) * (double)width > LARGEST_SEQUENCE)
        return NULL;

    struct value *wide = emit_mul(b, emit_cast(b, mask, DT_FLOAT), emit_vector_of(b, 1, width));
    const struct node *rows = emit_rows(b, emit_with_scalar(b, OP_Greater, wide, 0));

    return replace_by_values(node, (struct values){rows->outputs, rows->output_count});
}

static bool is_gate(const struct value *part)
{
    return has_one_use(part) && part->uses->user->op == OP_Sigmoid;
}

/* sigmoid(split(z)[i]) => split(sigmoid(z))[i] for an LSTM's three gates, and a slice for the rest
 */
static struct value *share_sigmoid(struct builder *b, struct node *node)
{
    struct value *z = input(node, 1);
    int64_t width = dim_of(output(node, 0), 1);

    if (node->output_count != 4 || rank_of(z) != 2 || known_axis(input(node, 0), 2) != 1 ||
        width <= 0 || width > WIDEST_GATE || !is_gate(output(node, 0)) ||
        !is_gate(output(node, 1)) || !is_gate(output(node, 3)))
        return NULL;

    const struct node *gates = emit_split(b, emit1(b, OP_Sigmoid, z), 1, 4);

    value_replace(output(node, 2),
                  emit3(b, OP_Slice, z, emit_ints(b, 0, 2 * width), emit_ints(b, -1, width)));
    for (int i = 0; i < node->output_count; i++) {
        if (i != 2) {
            value_replace(output(output(node, i)->uses->user, 0), output(gates, i));
            node_remove(output(node, i)->uses->user);
        }
    }
    return output(node, 0);
}

static const struct rule rules[] = {RULE(Unpack, hoist_from_steps), RULE(Unpack, widen_step_mask),
                                    RULE(AddV2, bias_onto_row), RULE(Split, share_sigmoid)};

const struct rule_set step_rules = RULE_SET(rules);
