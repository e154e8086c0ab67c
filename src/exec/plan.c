#include "exec/plan.h"

#include "exec/chain.h"
#include "ir/calls.h"
#include "ops/core/infer.h"

enum { MOST_IDENTITIES = 4 };

struct plan_maker {
    struct plan *plan;
    struct frames frames;
    int *first_outputs; /* by node id */
    bool *is_fixed;     /* by node id */
    int *begins, *ends; /* by frame index: the steps that bound the loop */
};

static bool is_weight(const struct value *value)
{
    for (int i = 0; i < MOST_IDENTITIES && value->def->op == OP_Identity; i++)
        value = input(value->def, 0);
    return value->def->op == OP_Const;
}

static void add_step(struct plan_maker *p, struct event event)
{
    struct plan *plan = p->plan;
    int index = plan->step_count++;
    struct step *step = &plan->steps[index];
    const struct node *node = event.node;

    *step = (struct step){.kind = event.kind,
                          .node = node,
                          .first_output = plan->slot_count,
                          .arg = UNKNOWN,
                          .is_in_loop = event.frame->parent != NULL,
                          .loop_begin = p->begins[event.frame->index]};
    if (event.kind == EVENT_LOOP_BEGIN) {
        p->begins[event.frame->index] = index;
    } else if (event.kind == EVENT_LOOP_END) {
        p->ends[event.frame->index] = index;
        step->loop_name = event.frame->name;
    } else {
        step->has_weight = node->input_count > 1 &&
                           (p->is_fixed[input(node, 1)->def->id] || is_weight(input(node, 1)));
        p->first_outputs[node->id] = plan->slot_count;
        plan->slot_count += node->output_count + (node->op == OP_NextIteration);
    }
}

/* A value from outside a loop must last until the loop has finished. */
static void connect_step(struct plan_maker *p, int index, int *last_reader)
{
    struct plan *plan = p->plan;
    const struct node *node = plan->steps[index].node;
    int *inputs = arena_alloc(&plan->arena, (size_t)node->input_count, sizeof *inputs);

    for (int i = 0; i < node->input_count; i++) {
        const struct value *value = input(node, i);
        const struct frame *loop =
            frame_within(frames_scope(&p->frames, value->def), p->frames.of[node->id]);
        int slot = p->first_outputs[value->def->id] + value->index;

        inputs[i] = slot;
        plan->is_read[slot] = true;
        last_reader[slot] = MAX(last_reader[slot], loop ? p->ends[loop->index] : index);
    }
    plan->steps[index].inputs = inputs;
}

static void connect_steps(struct plan_maker *p)
{
    struct plan *plan = p->plan;
    int *last_reader = xcalloc((size_t)plan->slot_count, sizeof *last_reader);
    int widest = 0;

    plan->slots = arena_alloc(&plan->arena, (size_t)plan->slot_count, sizeof(struct tensor *));
    plan->is_read = arena_alloc(&plan->arena, (size_t)plan->slot_count, sizeof(bool));
    for (int i = 0; i < plan->step_count; i++) {
        const struct node *node = plan->steps[i].node;

        if (plan->steps[i].kind == EVENT_NODE) {
            connect_step(p, i, last_reader);
            widest = MAX(widest, MAX(node->input_count, node->output_count));
        }
    }
    for (int slot = 0; slot < plan->slot_count; slot++)
        if (plan->is_read[slot] && (slot >= plan->steps[plan->fixed_count].first_output ||
                                    last_reader[slot] < plan->fixed_count))
            vec_push(&plan->steps[last_reader[slot]].last_uses, slot);
    plan->in = arena_alloc(&plan->arena, (size_t)widest, sizeof(struct tensor *));
    plan->out = arena_alloc(&plan->arena, (size_t)widest, sizeof(struct tensor *));
    free(last_reader);
}

static void number_args(struct plan *plan)
{
    const struct graph *graph = plan->graph;
    int *arg_plus_one = xcalloc((size_t)graph->id_limit, sizeof *arg_plus_one);

    for (int i = 0; i < graph->args.count; i++)
        arg_plus_one[graph->args.items[i]->id] = i + 1;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].kind == EVENT_NODE)
            plan->steps[i].arg = arg_plus_one[plan->steps[i].node->id] - 1;
    free(arg_plus_one);
}

static void add_fixed_steps(struct plan_maker *p)
{
    for (int i = 0; i < p->frames.schedule.count; i++) {
        struct event event = p->frames.schedule.items[i];
        const struct node *node = event.node;
        bool is_fixed = event.kind == EVENT_NODE && !event.frame->parent &&
                        node->control_count == 0 && can_evaluate(node);

        for (int k = 0; is_fixed && k < node->input_count; k++)
            is_fixed = p->is_fixed[input(node, k)->def->id];
        if (is_fixed) {
            p->is_fixed[node->id] = true;
            add_step(p, event);
        }
    }
    p->plan->fixed_count = p->plan->step_count;
}

/* Whether the outputs' shapes follow from the inputs' shapes, given those inputs that are fixed. */
static bool has_steady_shapes(const struct plan_maker *p, const struct node *node)
{
    bool reads_only_sizes =
        op_has(node->op, ELEMENTWISE) || op_among(node->op, OP_MatMul, OP__FusedMatMul);

    if (!reads_only_sizes && !op_has(node->op, RESHAPES | SLICES | JOINS | PADS | REDUCES) &&
        !op_among(node->op, OP_Transpose, OP_Softmax, OP_BatchMatMulV2) &&
        !attr_find(node, "strides"))
        return false;
    for (int i = 0; !reads_only_sizes && i < node->input_count; i++)
        if (!p->is_fixed[input(node, i)->def->id] && dtype_of(input(node, i)) != DT_FLOAT)
            return false;
    return !node->flaw && op_has_kernel(node->op);
}

static void tune(struct plan_maker *p)
{
    struct plan *plan = p->plan;

    for (struct step *step = plan->steps + plan->fixed_count; step < plan->steps + plan->step_count;
         step++)
        if (step->kind == EVENT_NODE && has_steady_shapes(p, step->node))
            step->memo = arena_alloc(&plan->arena, 1, sizeof *step->memo);
    find_chains(plan, plan->fixed_count);
}

static struct plan *lay_out(struct plan_maker *p, const struct graph *graph, bool is_tuned)
{
    struct plan *plan = p->plan = xcalloc(1, sizeof *plan);
    size_t frame_count = (size_t)p->frames.all.count;

    plan->graph = graph;
    plan->steps = xcalloc((size_t)p->frames.schedule.count + 1, sizeof *plan->steps);
    plan->is_live = arena_alloc(&plan->arena, (size_t)graph->id_limit, sizeof(bool));
    p->first_outputs = arena_alloc(&plan->arena, (size_t)graph->id_limit, sizeof(int));
    p->begins = arena_alloc(&plan->arena, frame_count, sizeof(int));
    p->ends = arena_alloc(&plan->arena, frame_count, sizeof(int));
    p->is_fixed = arena_alloc(&plan->arena, (size_t)graph->id_limit, sizeof(bool));
    if (is_tuned)
        add_fixed_steps(p);
    for (int i = 0; i < p->frames.schedule.count; i++) {
        struct event event = p->frames.schedule.items[i];

        if (event.kind != EVENT_NODE || !p->is_fixed[event.node->id])
            add_step(p, event);
    }
    add_step(p, (struct event){EVENT_NODE, graph->sink, p->frames.all.items[0]});
    connect_steps(p);
    number_args(plan);
    if (is_tuned)
        tune(p);
    return plan;
}

struct plan *plan_new(const struct graph *graph, bool is_tuned, struct diagnostic *err)
{
    struct plan_maker p = {0};

    for_each_node (node, graph) {
        if (!node_check_functions(node, err)) {
            error_add_context(err, "%s", node->name);
            return NULL;
        }
    }

    struct plan *plan = frames_find(&p.frames, graph, err) ? lay_out(&p, graph, is_tuned) : NULL;

    frames_free(&p.frames);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    for (int i = 0; i < plan->step_count; i++) {
        tensor_release(plan->steps[i].kept);
        vec_free(&plan->steps[i].last_uses);
        call_memo_clear(plan->steps[i].memo);
    }
    tensors_release(plan->slots, plan->slot_count);
    free(plan->steps);
    arena_free(&plan->arena);
    free(plan);
}
