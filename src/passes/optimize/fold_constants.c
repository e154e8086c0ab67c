/* Constant folding. A large result stays a recipe, which is a node with its constant operands,
 * until the writer or the executor reads it. */
#include "passes/rewrite.h"

enum {
    FREE_ELEMENTS = 128,   /* about what the folded node and its operands cost in the graph */
    MOST_EVALUATIONS = 24, /* behind one recipe; past that its result is kept in memory */
    MOST_USES_COUNTED = 1024,
};

struct recipe {
    const struct node *node;
    int output, evaluations;
    struct constant *inputs[];
};

static struct tensor *evaluate_recipe(const struct constant *self, struct diagnostic *err)
{
    const struct recipe *recipe = self->state;
    const struct node *node = recipe->node;
    int count = node->input_count + node->output_count;
    struct tensor **in = xcalloc((size_t)count, sizeof(struct tensor *)),
                  **out = in + node->input_count;
    struct tensor *result = NULL;
    bool loaded = true;

    for (int i = 0; loaded && i < node->input_count; i++) {
        in[i] = constant_load(recipe->inputs[i], err);
        loaded = in[i] != NULL;
    }
    if (loaded && evaluate_node(node, in, out, err))
        result = tensor_retain(out[recipe->output]);
    else if (loaded)
        error_add_context(err, "%s", node->name);
    tensors_release(in, count);
    free(in);
    return result;
}

static void destroy_recipe(void *state)
{
    struct recipe *recipe = state;

    for (int i = 0; i < recipe->node->input_count; i++)
        constant_release(recipe->inputs[i]);
    free(recipe);
}

static const struct constant_source recipe_source = {NULL, evaluate_recipe, destroy_recipe};

static struct constant *operand(const struct value *value)
{
    if (value->type.value)
        return constant_from_tensor(tensor_retain(value->type.value));
    return constant_retain(constant_of(value));
}

/* Small results are computed at once. So are long recipes, whose cost could grow exponentially. */
static struct constant *make_recipe(const struct value *value)
{
    const struct node *node = value->def;
    struct recipe *recipe =
        xmalloc(sizeof *recipe + (size_t)node->input_count * sizeof(struct constant *));

    *recipe = (struct recipe){node, value->index, 1};
    for (int i = 0; i < node->input_count; i++) {
        const struct constant *from = recipe->inputs[i] = operand(input(node, i));

        if (from->source == &recipe_source)
            recipe->evaluations += ((const struct recipe *)from->state)->evaluations;
    }

    struct constant *constant =
        constant_new(dtype_of(value), shape_of(value), &recipe_source, recipe);

    if (recipe->evaluations <= MOST_EVALUATIONS && constant->count > SMALL_ELEMENTS)
        return constant;

    struct tensor *tensor = evaluate_recipe(constant, NULL); /* on failure, the node stays */

    constant_release(constant);
    return tensor ? constant_from_tensor(tensor) : NULL;
}

static struct constant *make_constant(const struct value *value)
{
    const struct node *node = value->def;

    if (value->type.value)
        return operand(value);
    if ((op_has(node->op, RESHAPES) || node->op == OP_Identity) && constant_of(input(node, 0)))
        return constant_reshape(constant_of(input(node, 0)), shape_of(value));
    return make_recipe(value);
}

/* Elements that are only moved still fit the precision that they were stored in. */
static struct constant *folded(const struct value *value)
{
    const struct node *node = value->def;
    struct constant *constant = make_constant(value);
    bool only_moves = op_has(node->op, RESHAPES | SLICES | GATHERS | FORWARDS) ||
                      op_among(node->op, OP_Transpose, OP_ReverseV2);
    const struct constant *source =
        only_moves ? constant_of(input(node, node->op == OP_Split)) : NULL;

    if (constant && source && node->op != OP_IdentityN)
        constant->stored_as = source->stored_as;
    return constant;
}

/* Returns the node's share of the constant elements that it reads, which folding may free. */
static int64_t elements_saved(const struct node *node)
{
    int64_t saved = 0;

    for (int i = 0; i < node->input_count; i++) {
        const struct constant *constant = constant_of(input(node, i));
        int uses = 0;

        if (!constant || (constant->count > SMALL_ELEMENTS && constant_repeated_element(constant)))
            continue;
        for (const struct use *use = input(node, i)->uses; use && uses < MOST_USES_COUNTED;
             use = use->next)
            uses++;
        saved = dim_add(saved, constant->count / MAX(uses, 1));
    }
    return saved;
}

/* Folding arithmetic on a small shared constant copies it, but saves work on every run. */
static int64_t largest_input(const struct node *node)
{
    int64_t largest = 0;

    for (int i = 0; i < node->input_count; i++)
        if (input(node, i)->type.value && made_by(input(node, i), OP_Const))
            largest = MAX(largest, input(node, i)->type.value->count);
    return largest;
}

static bool has_constant_inputs(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (!is_constant(input(node, i)))
            return false;
    return can_evaluate(node);
}

static bool is_worth_folding(const struct node *node)
{
    bool all_known = true;
    int64_t added = 0;

    for (int i = 0; i < node->output_count; i++) {
        const struct value *value = output(node, i);

        if (value->uses) {
            all_known = all_known && value->type.value;
            added = dim_add(added, shape_elements(shape_of(value)));
        }
    }
    if (node->op == OP_Const || node->op == OP_Placeholder || added == UNKNOWN ||
        (!all_known && !has_constant_inputs(node)))
        return false;
    return added <= FREE_ELEMENTS + elements_saved(node) ||
           (all_known && added <= largest_input(node));
}

struct value *emit_as_constant(struct builder *b, struct value *value)
{
    bool folds = value->def->op != OP_Const && !value->def->flaw &&
                 has_constant_inputs(value->def) && shape_is_known(shape_of(value));
    struct constant *constant = folds ? folded(value) : NULL;

    return constant ? emit_constant(b, constant) : value;
}

struct value *fold_constants(struct builder *b, struct node *node)
{
    if (!is_worth_folding(node))
        return NULL;

    struct value **results = xcalloc((size_t)node->output_count, sizeof(struct value *));
    bool ok = true;

    for (int i = 0; ok && i < node->output_count; i++) {
        struct constant *constant = output(node, i)->uses ? folded(output(node, i)) : NULL;

        results[i] = constant ? emit_constant(b, constant) : output(node, i);
        ok = constant || !output(node, i)->uses;
    }

    struct value *first = ok ? replace_outputs(node, results) : NULL;

    free(results);
    return first;
}
