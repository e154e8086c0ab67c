/* Chooses the main graph's inputs and outputs, and pins the user's settings. */
#include <ctype.h>

#include "base/mention.h"
#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare.h"
#include "passes/prepare/pick_outputs.h"
#include "passes/tensor_names.h"

/* An item of the option `inputs` or `set`. */
struct request {
    const char *name;
    struct shape shape;  /* for an input */
    const char *setting; /* NULL for an input */
    struct value *value; /* NULL until it is found */
    bool done;
    struct node *placeholder;
};

struct chooser {
    struct pass *pass;
    struct graph *graph;
    struct name_index index;
    VEC(struct request) requests;
    node_vec idle_args; /* that the model's own outputs do not use */
};

static bool parse_input(struct chooser *c, const char *text)
{
    const char *shape = strchr(text, '[');
    struct request request = {.name = text, .shape = UNKNOWN_SHAPE};
    struct shape given;

    if (shape) {
        request.name = arena_strndup(&c->graph->module->arena, text, (size_t)(shape - text));
        if (!shape_parse(&shape, &given) || *shape ||
            (given.rank != UNKNOWN &&
             !shape_from_dims(&request.shape, given.dims, given.rank, c->pass->err)))
            return bad_usage(
                c->pass->err,
                OPTION("inputs") " takes a shape as in x[1,224,224,3] or x[?,10], not \"%s\"",
                text);
    }
    vec_push(&c->requests, request);
    return true;
}

static bool requests_are_distinct(const struct chooser *c)
{
    struct name_positions seen = {0};
    bool ok = true;

    for (int i = 0; ok && i < c->requests.count; i++) {
        const char *name = c->requests.items[i].name;

        ok = positions_find(&seen, name) == UNKNOWN ||
             bad_usage(c->pass->err, "%s is given twice as an input or a setting", name);
        positions_add(&seen, name);
    }
    positions_free(&seen);
    return ok;
}

static bool parse_requests(struct chooser *c)
{
    const struct pass_options *options = c->pass->options;

    for (int i = 0; i < options->inputs.count; i++)
        if (!parse_input(c, options->inputs.items[i]))
            return false;
    for (int i = 0; i < options->settings.count; i++) {
        const char *text = options->settings.items[i], *equals = strchr(text, '=');

        if (!equals || equals == text)
            return bad_usage(c->pass->err, OPTION("set") " takes NAME=VALUE, not \"%s\"", text);
        vec_push(&c->requests,
                 (struct request){
                     .name = arena_strndup(&c->graph->module->arena, text, (size_t)(equals - text)),
                     .setting = equals + 1});
    }
    return requests_are_distinct(c);
}

static bool set_named_outputs(struct chooser *c, const name_vec *names)
{
    value_vec values = {0};
    struct name_positions seen = {0};
    bool ok = true;

    for (int i = 0; ok && i < names->count; i++) {
        vec_push(&values, find_tensor(&c->index, names->items[i], PREFER_OUTPUTS, c->pass->err));
        ok = vec_last(&values) &&
             (positions_add(&seen, names->items[i]) ||
              bad_usage(c->pass->err, "%s is given twice as an output", names->items[i]));
    }
    while (ok && graph_result_count(c->graph) > 0)
        graph_remove_result(c->graph, graph_result_count(c->graph) - 1);
    for (int i = 0; ok && i < names->count; i++)
        graph_add_result(c->graph, names->items[i], values.items[i]);
    positions_free(&seen);
    vec_free(&values);
    return ok;
}

static bool choose_outputs(struct chooser *c)
{
    if (c->pass->options->outputs.count > 0)
        return set_named_outputs(c, &c->pass->options->outputs);
    if (!c->graph->module->has_signature)
        return pick_outputs(c->graph, c->pass->err);
    return graph_result_count(c->graph) > 0 ||
           bad_input(c->pass->err, "the signature has no outputs");
}

/* Guesses the dtype of an unknown op's output from what it is combined with; else float32. */
static enum dtype guess_dtype(const struct value *value)
{
    for_each_use (use, value) {
        const struct node *user = use->user;

        for (int i = 0;
             isupper(op_input_letter(user->op, user->input_count, (int)(use - user->inputs))) &&
             i < user->input_count;
             i++)
            if (isupper(op_input_letter(user->op, user->input_count, i)) &&
                dtype_of(input(user, i)) != DT_UNKNOWN)
                return dtype_of(input(user, i));
    }
    return DT_FLOAT;
}

static struct node *cut_as_input(struct value *value, const struct shape *shape)
{
    struct node *placeholder =
        node_new(value->def->graph, OP_Placeholder, value_name(value), NO_VALUES,
                 ATTRS(TYPE_ATTR("dtype", dtype_of(value)), SHAPE_ATTR("shape", *shape)));

    cut_value(value, placeholder);
    return placeholder;
}

static bool apply_input(struct chooser *c, struct request *request)
{
    struct shape shape = *shape_of(request->value);

    if (!shape_merge(&shape, &request->shape))
        return bad_usage(c->pass->err, "%s: the model gives it the shape %s, so it cannot be %s",
                         request->name, shape_label(shape_of(request->value)).text,
                         shape_label(&request->shape).text);
    if (dtype_is_handle(dtype_of(request->value)))
        return bad_usage(c->pass->err, "%s: a handle cannot be an input", request->name);
    request->placeholder = cut_as_input(request->value, &shape);
    return true;
}

static bool apply_setting(struct chooser *c, const struct request *request)
{
    struct constant *constant = parse_setting(request->value, request->setting, c->pass->err);

    if (!constant)
        return with_context(c->pass->err, "%s", request->name);
    pin_value(request->value, constant);
    constant_release(constant);
    return true;
}

static bool apply_found_requests(struct chooser *c)
{
    for (int i = 0; i < c->requests.count; i++) {
        struct request *request = &c->requests.items[i];

        if (!request->value || request->done)
            continue;
        request->done = true;
        if (request->value->def->removed) {
            diagnose(c->pass->diagnostics, request->setting ? SEVERITY_NOTE : SEVERITY_WARNING,
                     CAUSE_UNSUPPORTED, request->name, "the outputs do not depend on it");
            continue;
        }
        if (dtype_of(request->value) == DT_UNKNOWN)
            request->value->type.dtype = guess_dtype(request->value);
        if (request->setting ? !apply_setting(c, request) : !apply_input(c, request))
            return false;
        if (request->placeholder)
            graph_adopt_arg(c->graph, request->name, request->placeholder);
    }
    return true;
}

/* On the first try, a name may still be missing: a parser's features become tensors later. */
static bool find_requests(struct chooser *c, bool last_try)
{
    for (int i = 0; i < c->requests.count; i++) {
        struct request *request = &c->requests.items[i];

        if (!request->value)
            request->value = find_tensor(&c->index, request->name, PREFER_INPUTS,
                                         last_try ? c->pass->err : NULL);
        if (!request->value && last_try)
            return false;
    }
    return true;
}

/* Makes a PlaceholderWithDefault an input. A small default is kept, for callers that feed nothing.
 */
static void promote_to_input(struct node *node)
{
    const struct tensor *fallback = input(node, 0)->type.value;
    struct constant *constant = fallback ? constant_from_tensor(tensor_retain(fallback)) : NULL;
    struct node *placeholder = cut_as_input(output(node, 0), shape_of(output(node, 0)));

    if (constant && shape_compatible(&constant->shape, shape_of(output(placeholder, 0))))
        node_set_attr(placeholder, TENSOR_ATTR("default", constant));
    constant_release(constant);
}

/*
 * A PlaceholderWithDefault whose default comes from a dataset is where the user feeds data. One
 * with a constant default stays optional, unless the model would have no other input.
 */
static void settle_defaults(struct graph *graph)
{
    enum { FROM_DATASET = 1, FROM_INPUT = 2 };
    unsigned char *origins = xcalloc((size_t)graph->id_limit, 1);
    unsigned seen = 0;
    node_vec optional = {0}, required = {0};

    for_each_node (node, graph) {
        unsigned origin = node->op == OP_Placeholder ? FROM_INPUT : 0;

        for (int i = 0; i < node->input_count; i++)
            origin |= origins[input(node, i)->def->id];
        if (op_has(node->op, READS_DATASET))
            origin = FROM_DATASET;
        if (node->op == OP_PlaceholderWithDefault && origin == FROM_DATASET) {
            vec_push(&required, node);
            origin = FROM_INPUT;
        } else if (node->op == OP_PlaceholderWithDefault && origin != 0) {
            value_replace(output(node, 0), input(node, 0));
        } else if (node->op == OP_PlaceholderWithDefault && rank_of(output(node, 0)) > 0) {
            vec_push(&optional, node);
        }
        origins[node->id] = (unsigned char)origin;
        seen |= origin;
    }
    for (int i = 0; seen == 0 && i < optional.count; i++)
        vec_push(&required, optional.items[i]);
    for (int i = 0; i < required.count; i++)
        promote_to_input(required.items[i]);
    vec_free(&optional);
    vec_free(&required);
    free(origins);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(struct node *const *)a)->id - (*(struct node *const *)b)->id;
}

/* Orders the arguments: those the user named, the signature's, then the rest in file order. */
static void order_args(struct chooser *c)
{
    struct graph *graph = c->graph;
    node_vec old = graph->args, others = {0};
    name_vec old_names = graph->arg_names;
    bool *placed = xcalloc((size_t)graph->id_limit, sizeof *placed);
    bool *is_idle = xcalloc((size_t)graph->id_limit, sizeof *is_idle);

    for (int i = 0; i < c->idle_args.count; i++)
        is_idle[c->idle_args.items[i]->id] = true;
    graph->args = (node_vec){0};
    graph->arg_names = (name_vec){0};
    for (int i = 0; i < c->requests.count; i++) {
        if (c->requests.items[i].placeholder) {
            graph_adopt_arg(graph, c->requests.items[i].name, c->requests.items[i].placeholder);
            placed[c->requests.items[i].placeholder->id] = true;
        }
    }
    for (int i = 0; i < old.count; i++) {
        /* Without a signature, idle inputs take their place among the rest. */
        if (!graph->module->has_signature && is_idle[old.items[i]->id])
            continue;
        if (!placed[old.items[i]->id] && (node_is_used(old.items[i]) || is_idle[old.items[i]->id]))
            graph_adopt_arg(graph, old_names.items[i], old.items[i]);
        placed[old.items[i]->id] = true;
    }
    for_each_node (node, graph)
        if (node->op == OP_Placeholder && !placed[node->id])
            vec_push(&others, node);
    if (others.count > 0)
        qsort(others.items, (size_t)others.count, sizeof(struct node *), compare_ids);
    for (int i = 0; i < others.count; i++)
        graph_adopt_arg(graph, others.items[i]->name, others.items[i]);
    vec_free(&old);
    vec_free(&old_names);
    vec_free(&others);
    free(is_idle);
    free(placed);
}

/* Freezing a graph with loops leaves placeholders of its own behind, which nobody feeds. */
static bool may_give_a_shape(const struct node *node)
{
    return node->op == OP_Placeholder && attr_shape(node, "shape")->rank > 0 &&
           dtype_is_plain(attr_dtype(node, "dtype")) &&
           !strstr(node->name, "unused_control_flow_input");
}

/*
 * TensorFlow folds a static shape into a constant, so an input that serves only for its shape has
 * no path to a frozen graph's outputs. Callers feed it all the same. This makes arguments of such
 * inputs: of all, if the outputs need none, and else of those that no node uses.
 */
static void adopt_shape_inputs(struct graph *graph)
{
    bool *needed = xcalloc((size_t)graph->id_limit, sizeof *needed);
    bool is_frozen = true, needs_input = false;
    node_vec pending = {0};

    vec_push(&pending, graph->sink);
    while (pending.count > 0) {
        const struct node *node = vec_pop(&pending);

        for (int i = 0; !needed[node->id] && i < node_source_count(node); i++)
            vec_push(&pending, node_source(node, i));
        needed[node->id] = true;
        needs_input |= op_among(node->op, OP_Placeholder, OP_PlaceholderWithDefault) ||
                       op_has(node->op, READS_DATASET | DECODES);
    }
    for_each_node (node, graph)
        is_frozen = is_frozen && !op_among(node->op, OP_VarHandleOp, OP_VariableV2, OP_Variable);
    for_each_node (node, graph)
        if (is_frozen && may_give_a_shape(node) && (!needs_input || !node_is_used(node)))
            graph_adopt_arg(graph, node->name, node);
    vec_free(&pending);
    free(needed);
}

static void note_idle_args(struct chooser *c)
{
    bool outputs_change = c->graph->module->has_signature && c->pass->options->outputs.count > 0;

    for (int i = 0; i < c->graph->args.count; i++)
        if (!outputs_change && !node_is_used(c->graph->args.items[i]))
            vec_push(&c->idle_args, c->graph->args.items[i]);
}

static bool has_open_requests(const struct chooser *c)
{
    for (int i = 0; i < c->requests.count; i++)
        if (!c->requests.items[i].done)
            return true;
    return false;
}

static bool choose(struct chooser *c)
{
    struct module *module = c->pass->module;
    struct diagnostic *err = c->pass->err;

    name_index_build(&c->index, c->graph);
    if (!parse_requests(c) || !find_requests(c, false) || !choose_outputs(c))
        return false;
    if (!module->has_signature && c->pass->options->inputs.count == 0)
        adopt_shape_inputs(c->graph);
    if (!tidy_module(module, err))
        return false;
    note_idle_args(c);
    if (!apply_found_requests(c))
        return false;
    graph_prune(c->graph);
    if (!graph_sort(c->graph, err))
        return false;
    settle_defaults(c->graph);
    graph_prune(c->graph);
    if (!cut_data_sources(c->pass) || !normalize_variables(c->pass))
        return false;
    if (has_open_requests(c)) {
        name_index_build(&c->index, c->graph);
        if (!infer_graph(c->graph, err) || !find_requests(c, true) || !apply_found_requests(c))
            return false;
    }
    graph_prune(c->graph);
    order_args(c);
    return tidy_module(module, err);
}

bool choose_interface(struct pass *pass)
{
    struct chooser chooser = {.pass = pass, .graph = pass->module->main};
    bool ok = choose(&chooser);

    name_index_free(&chooser.index);
    vec_free(&chooser.requests);
    vec_free(&chooser.idle_args);
    return ok;
}
