#include "exec/exec.h"

#include "base/mention.h"
#include "base/os.h"
#include "exec/chain.h"
#include "exec/profile.h"
#include "ir/calls.h"

struct session {
    const struct module *module;
    struct exec_options options;
    struct runtime runtime;
    struct plan **plans; /* by graph index */

    /* Of the current run. */
    uint64_t iterations;
    int while_depth;
    struct diagnostic *err;
};

static bool run_graph(struct session *s, const struct graph *graph, struct tensor **args,
                      struct tensor **results);

/* Takes over the reference to `tensor`, which may be NULL. */
static void set_slot(struct session *s, struct tensor **slot, struct tensor *tensor)
{
    if (s->options.profile) {
        profile_hold(s->options.profile, tensor);
        profile_let_go(s->options.profile, *slot);
    }
    tensor_release(*slot);
    *slot = tensor;
}

static void release_last_uses(struct session *s, struct plan *plan, const struct step *step)
{
    for (int i = 0; i < step->last_uses.count; i++)
        set_slot(s, &plan->slots[step->last_uses.items[i]], NULL);
}

static bool bring_to_host(struct session *s, struct tensor *tensor)
{
    struct backend *backend = s->options.backend;

    return !backend || !tensor || tensor->data || backend->download(backend, tensor, s->err);
}

static bool count_iteration(struct session *s)
{
    return limit_check(s->module->limits, LIMIT_LOOP_ITERATIONS, ++s->iterations, s->err);
}

static bool dispatch(struct session *s, struct kernel_call *call)
{
    struct backend *backend = s->options.backend;

    return backend ? backend->run(backend, call) : kernel_run(call);
}

static bool dispatch_timed(struct session *s, struct kernel_call *call)
{
    struct backend *backend = s->options.backend;

    if (backend)
        backend->finish(backend);

    double start = os_seconds();

    if (!dispatch(s, call))
        return false;
    if (backend)
        backend->finish(backend);
    profile_call(s->options.profile, call->node, start, call->in, call->out,
                 backend ? backend->device_bytes(backend) : 0);
    return true;
}

static bool run_kernel(struct session *s, struct plan *plan, struct step *step)
{
    const struct node *node = step->node;
    /* A loop keeps its weights in any case, until the run ends. */
    bool keeps = s->options.keep_weights || step->is_in_loop || s->while_depth > 0;
    struct kernel_call call = {.node = node,
                               .in_count = node->input_count,
                               .out_count = node->output_count,
                               .in = plan->in,
                               .out = plan->out,
                               .packed = keeps && step->has_weight ? &step->kept : NULL,
                               .memo = step->memo,
                               .runtime = &s->runtime,
                               .err = s->err};

    if (node->op == OP_Const && step->kept) {
        plan->out[0] = tensor_retain(step->kept);
        return true;
    }

    bool had_kept = step->kept != NULL;

    if (!(s->options.profile ? dispatch_timed(s, &call) : dispatch(s, &call)))
        return false;
    if (node->op == OP_Const && keeps)
        step->kept = tensor_retain(plan->out[0]);
    if (s->options.profile && !had_kept)
        profile_hold(s->options.profile, step->kept);
    return true;
}

static bool run_branch(struct session *s, struct plan *plan, const struct node *node)
{
    int index;

    return bring_to_host(s, plan->in[0]) && node_choose_branch(node, plan->in[0], &index, s->err) &&
           run_graph(s, node_branch(node, index), plan->in + 1, plan->out);
}

static bool test_condition(struct session *s, struct plan *plan, const struct node *node,
                           bool *holds)
{
    struct tensor *answer = NULL;

    for (int i = 0; i < node->input_count; i++)
        plan->out[i] = tensor_retain(plan->in[i]);

    bool ok =
        run_graph(s, attr_graph(node, "cond"), plan->out, &answer) && bring_to_host(s, answer);

    *holds = ok && tensor_is_true(answer);
    tensor_release(answer);
    return ok;
}

static void move_tensors(struct tensor **to, struct tensor **from, int count)
{
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
        from[i] = NULL;
    }
}

/* The body gets the only references to the loop's variables, so it can change a list in place. */
static bool run_while(struct session *s, struct plan *plan, const struct node *node)
{
    bool holds = false;

    s->while_depth++;

    bool ok = test_condition(s, plan, node, &holds);

    while (ok && holds) {
        ok = count_iteration(s) && run_graph(s, attr_graph(node, "body"), plan->in, plan->out);
        if (ok)
            move_tensors(plan->in, plan->out, node->input_count);
        ok = ok && test_condition(s, plan, node, &holds);
    }
    s->while_depth--;
    move_tensors(plan->out, plan->in, node->input_count);
    return ok;
}

static bool read_predicate(struct session *s, struct tensor *predicate, bool *value)
{
    if (predicate->dtype != DT_BOOL || predicate->count != 1)
        return bad_input(s->err, "the predicate is %s%s, not one bool",
                         dtype_name(predicate->dtype), shape_label(&predicate->shape).text);
    if (!bring_to_host(s, predicate))
        return false;
    *value = predicate->u8[0];
    return true;
}

static bool run_switch(struct session *s, struct plan *plan)
{
    bool taken;

    if (!read_predicate(s, plan->in[1], &taken))
        return false;
    move_tensors(&plan->out[taken], plan->in, 1);
    return true;
}

/* Runs a Merge, and returns whether an input was live. Loop entries count only the first time. */
static bool run_merge(struct plan *plan, const struct step *step)
{
    bool is_repeat = step->is_in_loop && plan->steps[step->loop_begin].iteration > 0;

    for (int i = 0; i < step->node->input_count; i++) {
        const struct node *source = input(step->node, i)->def;

        if (!plan->in[i] ||
            (is_repeat && source->op == OP_Enter && !attr_bool(source, "is_constant")))
            continue;
        move_tensors(plan->out, &plan->in[i], 1);
        plan->out[1] = tensor_scalar(DT_INT32, i);
        return true;
    }
    return false;
}

static bool take_arg(struct session *s, struct plan *plan, const struct step *step,
                     struct tensor **args)
{
    if (step->arg == UNKNOWN) {
        error_set(s->err, CAUSE_INPUT, "this placeholder has no value");
        return with_remedy(s->err, "Give it one with " OPTION("feed") " or " OPTION("set") ".");
    }
    move_tensors(plan->out, &args[step->arg], 1);
    return true;
}

/* Leaves the node's outputs in plan->out. */
static bool compute(struct session *s, struct plan *plan, struct step *step, struct tensor **args)
{
    const struct node *node = step->node;

    switch (node->op) {
    case OP_Placeholder:
        return take_arg(s, plan, step, args);
    case OP_Switch:
        return run_switch(s, plan);
    case OP_Merge:
        plan->is_live[node->id] = run_merge(plan, step);
        return true;
    case OP_LoopCond:
        plan->out[0] = tensor_retain(plan->in[0]);
        return read_predicate(s, plan->in[0], &step->holds);
    case OP_Enter:
    case OP_Exit:
    case OP_NextIteration:
        move_tensors(plan->out, plan->in, 1);
        return true;
    case OP_If:
    case OP_Case:
        return run_branch(s, plan, node);
    case OP_While:
        return run_while(s, plan, node);
    default:
        return run_kernel(s, plan, step);
    }
}

/* Fills plan->in, and returns whether the node runs: a dead source makes most nodes dead too. */
static bool gather_inputs(struct session *s, struct plan *plan, const struct step *step)
{
    const struct node *node = step->node;
    bool is_live = true;

    for (int i = 0; i < node->input_count; i++) {
        plan->in[i] = tensor_retain(plan->slots[step->inputs[i]]);
        is_live = is_live && plan->in[i];
    }
    for (int i = 0; i < node->control_count; i++)
        is_live = is_live && plan->is_live[control_input(node, i)->id];
    release_last_uses(s, plan, step);
    return is_live || node->op == OP_Merge || node->op == OP_ControlTrigger;
}

static bool show_observer(struct session *s, struct plan *plan, const struct node *node)
{
    struct observer *observer = s->options.observer;

    if (!observer || !plan->is_live[node->id])
        return true;
    for (int i = 0; i < node->output_count; i++)
        if (!bring_to_host(s, plan->out[i]))
            return false;
    observer->see(observer, node, plan->out);
    return true;
}

static void store_outputs(struct session *s, struct plan *plan, const struct step *step)
{
    int offset = step->node->op == OP_NextIteration;

    for (int i = 0; i < step->node->output_count; i++) {
        int slot = step->first_output + i;

        if (plan->is_read[slot])
            set_slot(s, &plan->slots[slot + offset], plan->out[i]);
        else
            tensor_release(plan->out[i]);
        plan->out[i] = NULL;
    }
}

static bool run_node(struct session *s, struct plan *plan, struct step *step, struct tensor **args)
{
    const struct node *node = step->node;
    bool is_live = plan->is_live[node->id] = gather_inputs(s, plan, step);
    bool ok = !is_live || compute(s, plan, step, args);

    tensors_release(plan->in, node->input_count);
    if (ok && show_observer(s, plan, node)) {
        store_outputs(s, plan, step);
        return true;
    }
    tensors_release(plan->out, node->output_count);
    return with_context(s->err, "%s", node->name);
}

/* Whether the loop repeats. LoopCond decides if it exists, since constants may never be dead. */
static bool loop_goes_on(const struct plan *plan, const struct step *end)
{
    bool has_next = false;

    for (const struct step *step = &plan->steps[end->loop_begin]; step < end; step++) {
        if (step->kind != EVENT_NODE || step->loop_begin != end->loop_begin)
            continue;
        if (step->node->op == OP_LoopCond)
            return plan->is_live[step->node->id] && step->holds;
        has_next |= step->node->op == OP_NextIteration && plan->is_live[step->node->id];
    }
    return has_next;
}

/* Hands what NextIteration holds to the next iteration, or drops it. */
static void pass_on(struct session *s, struct plan *plan, const struct step *end, bool goes_on)
{
    for (const struct step *step = &plan->steps[end->loop_begin]; step < end; step++) {
        if (step->kind != EVENT_NODE || step->node->op != OP_NextIteration)
            continue;

        struct tensor **slots = &plan->slots[step->first_output];

        set_slot(s, &slots[0], goes_on ? tensor_retain(slots[1]) : NULL);
        set_slot(s, &slots[1], NULL);
    }
}

/* Moves `index` back to the loop's beginning if there is another iteration. */
static bool end_iteration(struct session *s, struct plan *plan, int *index)
{
    const struct step *end = &plan->steps[*index];
    bool goes_on = loop_goes_on(plan, end);

    pass_on(s, plan, end, goes_on);
    if (!goes_on) {
        release_last_uses(s, plan, end);
        return true;
    }
    plan->steps[end->loop_begin].iteration++;
    *index = end->loop_begin;
    return count_iteration(s) || with_context(s->err, "%s", end->loop_name);
}

static bool collect_results(struct session *s, struct plan *plan, struct tensor **results)
{
    const struct step *sink = &plan->steps[plan->step_count - 1];

    for (int i = 0; i < sink->node->input_count; i++)
        if (!plan->slots[sink->inputs[i]])
            return bad_input(s->err, "%s: this has no value, since its branch was not taken",
                             value_name(input(sink->node, i)));
    for (int i = 0; i < sink->node->input_count; i++)
        results[i] = tensor_retain(plan->slots[sink->inputs[i]]);
    release_last_uses(s, plan, sink);
    return true;
}

/* Takes over the references in `args`. */
static bool run_graph(struct session *s, const struct graph *graph, struct tensor **args,
                      struct tensor **results)
{
    struct plan *plan = s->plans[graph->index];
    struct progress *progress = graph == s->module->main ? s->options.progress : NULL;
    int last = plan->step_count - 1;
    bool ok = true;

    for (int i = plan->has_run_fixed ? plan->fixed_count : 0; ok && i < last; i++) {
        struct step *step = &plan->steps[i];

        if (step->chain && chain_run(step->chain, plan, &s->runtime))
            i += chain_length(step->chain) - 1;
        else if (step->kind == EVENT_NODE)
            ok = check_not_cancelled(s->module->limits, s->err) && run_node(s, plan, step, args);
        else if (step->kind == EVENT_LOOP_BEGIN)
            step->iteration = 0;
        else
            ok = end_iteration(s, plan, &i);
        if (!step->is_in_loop)
            progress_update(progress, s->options.task, (uint64_t)i + 1, (uint64_t)last);
    }
    plan->has_run_fixed = ok && collect_results(s, plan, results);
    if (plan->has_run_fixed)
        return true;
    tensors_release(args, graph->args.count);
    for (int slot = 0; slot < plan->slot_count; slot++)
        set_slot(s, &plan->slots[slot], NULL);
    return false;
}

static bool check_arg(const struct graph *graph, int index, const struct tensor *tensor,
                      struct diagnostic *err)
{
    const struct node *arg = graph->args.items[index];
    const struct type *type = &output(arg, 0)->type;
    bool is_inferred = type->dtype != DT_UNKNOWN;
    enum dtype dtype = is_inferred ? type->dtype : attr_dtype(arg, "dtype");
    const struct shape *shape = is_inferred ? &type->shape : attr_shape(arg, "shape");

    if ((dtype == DT_UNKNOWN || tensor->dtype == dtype) && shape_compatible(shape, &tensor->shape))
        return true;
    return bad_input(err, "%s: the model takes %s%s here, but was given %s%s",
                     graph->arg_names.items[index], dtype_name(dtype), shape_label(shape).text,
                     dtype_name(tensor->dtype), shape_label(&tensor->shape).text);
}

static void drop_weights(struct session *s)
{
    for_each_graph (graph, s->module) {
        struct plan *plan = s->plans[graph->index];

        for (int i = 0; plan && i < plan->step_count; i++)
            if (plan->steps[i].kept)
                set_slot(s, &plan->steps[i].kept, NULL);
    }
}

bool session_run(struct session *session, struct tensor *const *args, struct tensor **results,
                 struct diagnostic *err)
{
    const struct graph *graph = session->module->main;

    for (int i = 0; i < graph->args.count; i++)
        if (!check_arg(graph, i, args[i], err))
            return false;

    struct tensor **held = xcalloc((size_t)graph->args.count, sizeof(struct tensor *));

    for (int i = 0; i < graph->args.count; i++)
        held[i] = tensor_retain(args[i]);
    session->iterations = 0;
    session->err = err;
    if (session->options.profile)
        session->options.profile->runs++;

    bool ran = run_graph(session, graph, held, results), ok = ran;

    for (int i = 0; ok && i < graph_result_count(graph); i++)
        ok = bring_to_host(session, results[i]);
    if (ran && !ok)
        tensors_release(results, graph_result_count(graph));
    if (!session->options.keep_weights)
        drop_weights(session);
    free(held);
    return ok;
}

struct session *session_new(const struct module *module, const struct exec_options *options,
                            struct diagnostic *err)
{
    struct session *session = xcalloc(1, sizeof *session);

    session->module = module;
    if (options)
        session->options = *options;
    session->runtime =
        (struct runtime){.pool = session->options.pool,
                         .limits = module->limits,
                         .fast_simd = !session->options.is_portable && os_has_fast_simd()};
    session->plans = xcalloc((size_t)module->graphs.count, sizeof(struct plan *));

    const struct exec_options *chosen = &session->options;
    bool is_tuned =
        chosen->keep_weights && !chosen->backend && !chosen->observer && !chosen->profile;

    for_each_graph (graph, module) {
        session->plans[graph->index] = plan_new(graph, is_tuned, err);
        if (!session->plans[graph->index]) {
            session_free(session);
            return NULL;
        }
    }
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    for_each_graph (graph, session->module)
        plan_free(session->plans[graph->index]);
    runtime_free(&session->runtime);
    free(session->plans);
    free(session);
}

const struct node *first_unrunnable_node(const struct module *module)
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (node_is_call(node) || (!op_has(node->op, CONTROL) && !op_has_kernel(node->op)))
                return node;
    return NULL;
}
