/*
 * A converted model cannot remember a generator's state, and need not: the target's own random ops
 * draw new numbers on each call.
 *
 *     StatelessRandomNormalV2(shape, f(Read(state))); Assign(state, ...)
 *         =>   RandomStandardNormal(shape)
 */
#include "passes/strip/generators.h"

#include "passes/passes.h"
#include "passes/variables.h"

/* The most nodes between a generator's state and a draw, or the state's next value. */
enum { MOST_STEPS = 32 };

/* A stateless op with its stateful twin, which takes the inputs other than the seed's. */
struct unseeded_op {
    const char *stateless; /* a name, since the op table lacks some of them */
    enum op stateful;
    int first_seed, seed_count, input_count;
};

static const struct unseeded_op twins[] = {
    {"StatelessRandomUniform", OP_RandomUniform, 1, 1, 2},
    {"StatelessRandomUniformV2", OP_RandomUniform, 1, 3, 4},
    {"StatelessRandomNormal", OP_RandomStandardNormal, 1, 1, 2},
    {"StatelessRandomNormalV2", OP_RandomStandardNormal, 1, 3, 4},
    {"StatelessTruncatedNormal", OP_TruncatedNormal, 1, 1, 2},
    {"StatelessTruncatedNormalV2", OP_TruncatedNormal, 1, 3, 4},
    {"StatelessRandomUniformInt", OP_RandomUniformInt, 1, 1, 4},
    {"StatelessRandomUniformIntV2", OP_RandomUniformInt, 1, 3, 6},
    {"StatelessMultinomial", OP_Multinomial, 2, 1, 3},
};

static const struct unseeded_op *twin_of(const struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (streq(node->op_name, twins[i].stateless) && node->input_count == twins[i].input_count)
            return &twins[i];
    return NULL;
}

bool is_draw(const struct node *node)
{
    if (twin_of(node) || (node->op == OP_Unknown && strstr(node->op_name, "Random")))
        return true;
    return op_has(node->op, RANDOM_OP) &&
           !op_among(node->op, OP_StatelessRandomGetKeyCounter, OP_StatelessRandomGetKeyCounterAlg,
                     OP_StatelessRandomGetAlg);
}

/* tf.random.Generator reads and advances its state in this one op. */
static bool is_read_and_skip(const struct node *node)
{
    return node->op == OP_Unknown && streq(node->op_name, "RngReadAndSkip");
}

bool is_generator_state(const struct node *node)
{
    return node->op == OP_VarHandleOp && dtype_is_integer(attr_dtype(node, "dtype")) &&
           (strstr(node->name, "seed_generator_state") || strstr(node->name, "StateVar"));
}

bool has_generators(const struct module *module)
{
    for_each_node (node, module->main)
        if (is_generator_state(node))
            return true;
    return false;
}

/* Returns the node behind the only input that is no constant, or NULL. */
static struct node *only_varying_source(const struct node *node)
{
    struct node *source = NULL;

    for (int i = 0; i < node->input_count; i++) {
        if (is_constant(input(node, i)))
            continue;
        if (source)
            return NULL;
        source = input(node, i)->def;
    }
    return source;
}

struct node *generator_behind(const struct node *draw)
{
    int seed = twin_of(draw) ? twin_of(draw)->first_seed : 1;
    bool is_stateless = draw->op == OP_Unknown ? starts_with(draw->op_name, "Stateless")
                                               : !op_has(draw->op, STATEFUL);
    struct node *node = is_stateless && seed < draw->input_count ? input(draw, seed)->def : NULL;

    for (int i = 0; node && i < MOST_STEPS; i++, node = only_varying_source(node))
        if (node->op == OP_ReadVariableOp || is_read_and_skip(node))
            return node;
    return NULL;
}

static void draw_without_seed(struct node *draw, const struct unseeded_op *twin)
{
    bool is_multinomial = twin->stateful == OP_Multinomial;
    const char *key = is_multinomial ? "output_dtype" : "dtype";
    const struct attr *dtype = attr_find(draw, key);
    value_vec inputs = {0};

    for (int i = 0; i < draw->input_count; i++)
        if (i < twin->first_seed || i >= twin->first_seed + twin->seed_count)
            vec_push(&inputs, input(draw, i));
    replace_node(draw, twin->stateful, VALUES_OF(inputs),
                 ATTRS(dtype && dtype->kind == ATTR_TYPE && dtype->count == 1
                           ? *dtype
                           : TYPE_ATTR(key, is_multinomial ? DT_INT64 : DT_FLOAT)));
    vec_free(&inputs);
}

static void refuse_draw(struct pass *pass, const struct node *draw, const char *problem)
{
    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, draw->name, "%s %s", draw->op_name, problem);
    diagnose_remedy(pass->diagnostics, "Make the random numbers an input of the model, and draw "
                                       "them in JavaScript.");
}

static bool reads_generator(const struct variables *variables, const struct node *read)
{
    const struct variable *variable =
        read->input_count > 0 ? variable_of(variables, input(read, 0)) : NULL;

    return variable && is_generator_state(variable->node);
}

static void unseed_draws(struct pass *pass, const struct variables *variables)
{
    struct strmap seeded = {0}; /* the reads that have seeded a draw */

    for_each_module_node (node, pass->module) {
        struct node *read =
            is_draw(node) && node->output_count == 1 ? generator_behind(node) : NULL;

        if (!read || !reads_generator(variables, read))
            continue;
        if (!twin_of(node))
            refuse_draw(pass, node, "draws from a distribution that the converted model cannot");
        else if (value_map_put(&seeded, output(read, 0), node))
            refuse_draw(pass, node,
                        "shares its seed with another draw, and the converted model "
                        "cannot repeat random numbers");
        else
            draw_without_seed(node, twin_of(node));
    }
    strmap_free(&seeded);
}

/* Whether all that is computed from the value only goes back into the variable. */
static bool only_advances(const struct variables *variables, const struct variable *variable,
                          const struct value *value, int *steps_left)
{
    for_each_use (use, value) {
        const struct node *user = use->user;

        if (user->op == OP_AssignVariableOp && variable_of(variables, input(user, 0)) == variable)
            continue;
        if (--*steps_left < 0 || !op_has(user->op, ELEMENTWISE | FORWARDS) ||
            user->output_count != 1 ||
            !only_advances(variables, variable, output(user, 0), steps_left))
            return false;
    }
    return true;
}

/* Drops the updates of a generator that nothing draws from any more. Returns whether it is one. */
static bool drop_if_idle(const struct variables *variables, const struct variable *variable)
{
    node_vec accesses = {0};
    bool is_idle = true;

    for (int i = 0; i < variable->handles.count; i++) {
        for_each_use (use, variable->handles.items[i]) {
            struct node *user = use->user;
            int steps_left = MOST_STEPS;

            if (!is_read_and_skip(user) && !op_has(user->op, VARIABLE_OP))
                continue;
            vec_push(&accesses, user);
            is_idle = is_idle && (user->output_count == 0 ||
                                  only_advances(variables, variable, output(user, 0), &steps_left));
        }
    }
    is_idle = is_idle && accesses.count > 0;
    for (int i = 0; is_idle && i < accesses.count; i++)
        node_move_waiters(accesses.items[i], NULL);
    vec_free(&accesses);
    return is_idle;
}

bool strip_generators(struct pass *pass)
{
    struct variables variables;
    int count = 0;

    /* With this option, every call is to draw what TensorFlow's first call does. */
    if (pass->options->state == STATE_RESET || !has_generators(pass->module))
        return true;
    variables_trace(&variables, pass->module);
    unseed_draws(pass, &variables);
    variables_free(&variables);
    for_each_graph (graph, pass->module)
        graph_prune(graph);
    variables_trace(&variables, pass->module);
    for (int i = 0; i < variables.all.count; i++)
        count += is_generator_state(variables.all.items[i]->node) &&
                 drop_if_idle(&variables, variables.all.items[i]);
    pass_count_removed(pass, "states of random generators", count);
    pass->dropped_generators = count > 0;
    variables_free(&variables);
    return true;
}
