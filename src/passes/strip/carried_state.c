/* A converted model remembers nothing between calls, so the user chooses what becomes of state. */
#include "base/mention.h"
#include "passes/variables.h"

/* Returns, by node id, whether the results depend on the node's values, not just its effects. */
static bool *mark_used_values(const struct graph *graph)
{
    bool *is_used = xcalloc((size_t)graph->id_limit, sizeof *is_used);
    node_vec pending = {0};

    vec_push(&pending, graph->sink);
    while (pending.count > 0) {
        const struct node *node = vec_pop(&pending);

        for (int i = 0; !is_used[node->id] && i < node->input_count; i++)
            vec_push(&pending, input(node, i)->def);
        is_used[node->id] = true;
    }
    vec_free(&pending);
    return is_used;
}

/* A counter or a moving average that no output depends on needs no choice. */
static void ask_for_mode(struct pass *pass, const struct carried_state *states, int count)
{
    bool *is_used = mark_used_values(pass->module->main);
    const char *first = NULL;
    int remembered = 0;

    for (int i = 0; i < count; i++)
        if (is_used[states[i].before->def->id] && remembered++ == 0)
            first = states[i].variable->node->name;
    free(is_used);
    if (remembered == 0) {
        pass_count_removed(pass, "variable updates that no output depends on", count);
        return;
    }
    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, first,
              "the model is stateful: each call writes this variable (%d in all) for the next, and "
              "a %s model cannot remember it",
              remembered, pass->target->name);
    diagnose_remedy(pass->diagnostics,
                    "With %s, every call starts from the saved values, like the first call in "
                    "TensorFlow.\nWith %s, each becomes an input and an output, which you feed "
                    "back on the next call.",
                    OPTION_IS("state", "reset"), OPTION_IS("state", "io"));
}

/* Returns a name that is not in `taken`, and adds it. */
static const char *claim_name(struct strmap *taken, struct arena *arena, const char *stem,
                              const char *suffix)
{
    char *name = arena_format(arena, "%s%s", stem, suffix);

    for (size_t number = taken->count; strmap_get(taken, name); number++)
        name = arena_format(arena, "%s%s_%zu", stem, suffix, number);
    strmap_put(taken, name, name);
    return name;
}

static bool is_all_zero(const struct constant *constant)
{
    struct tensor *tensor = dtype_is_plain(constant->dtype) ? constant_load(constant, NULL) : NULL;
    bool is_zero = tensor != NULL;

    for (size_t i = 0; is_zero && i < tensor_bytes(tensor); i++)
        is_zero = tensor->u8[i] == 0;
    tensor_release(tensor);
    return is_zero;
}

static void expose(struct pass *pass, const struct carried_state *state, struct strmap *taken)
{
    struct graph *graph = pass->module->main;
    const struct node *node = state->variable->node;
    struct constant *saved = state->variable->saved;
    const char *in = claim_name(taken, &pass->module->arena, node->name, "");
    const char *out = claim_name(taken, &pass->module->arena, in, "_next");

    graph_add_result(graph, out, state->after);
    pass_fix_input(pass, in, saved);
    add_note(pass->diagnostics, NULL,
             "feed the output %s back as the input %s, %s%s; start with %s", out, in,
             dtype_name(saved->dtype), shape_label(&saved->shape).text,
             is_all_zero(saved) ? "zeros"
                                : "its saved value, which tf2js run " OPTION("fetch") " gives");
    graph_add_arg(graph, in, saved->dtype, attr_shape(node, "shape"));
}

static void expose_all(struct pass *pass, const struct carried_state *states, int count)
{
    struct graph *graph = pass->module->main;
    int first = graph->args.count;
    struct strmap taken = {0};

    for (int i = 0; i < graph->arg_names.count; i++)
        strmap_put(&taken, graph->arg_names.items[i], graph);
    for (int i = 0; i < graph->result_names.count; i++)
        strmap_put(&taken, graph->result_names.items[i], graph);
    for (int i = 0; i < count; i++)
        expose(pass, &states[i], &taken);
    /* Only now, because one variable's new value may be another's old one. */
    for (int i = 0; i < count; i++)
        value_replace(states[i].before, output(graph->args.items[first + i], 0));
    strmap_free(&taken);
}

void settle_state(struct pass *pass, const struct carried_state *states, int count)
{
    if (pass->options->state == STATE_IO)
        expose_all(pass, states, count);
    else if (pass->options->state == STATE_RESET)
        pass_count_removed(pass, "variable updates", count);
    else
        ask_for_mode(pass, states, count);
}
