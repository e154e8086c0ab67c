/* Finds the branches and loops of a TF1 graph, from where its values are live. */
#include "base/mention.h"
#include "passes/control/switches.h"

static const char REMEDY[] =
    "Pin its predicate with " OPTION("set") ", or choose outputs that lie outside it.";

bool is_loop_switch(const struct node *node)
{
    return node->op == OP_Switch && input(node, 1)->def->op == OP_LoopCond;
}

int back_edge_of(const struct node *merge)
{
    for (int i = 0; i < merge->input_count; i++)
        if (input(merge, i)->def->op == OP_NextIteration)
            return i;
    return UNKNOWN;
}

/* Returns the predicate behind any Identity, Switch and Enter nodes that forward it. */
static const struct value *origin(const struct value *predicate)
{
    for (int i = 0; i < MAX_NESTING; i++) {
        enum op op = predicate->def->op;

        if (op != OP_Identity && op != OP_Switch && op != OP_Enter)
            break;
        predicate = input(predicate->def, 0);
    }
    return predicate;
}

static struct flow_region *branch_of(struct regions *regions, struct node *node, int side)
{
    struct region_key key = {regions->of.items[node->id], origin(input(node, 1)), side};
    struct flow_region *branch = strmap_get_bytes(&regions->branches, &key, sizeof key);

    if (!branch) {
        branch = arena_alloc(&regions->arena, 1, sizeof *branch);
        *branch = (struct flow_region){.key = key, .depth = key.parent->depth + 1, .opener = node};
        strmap_put_bytes(&regions->branches, &branch->key, sizeof key, branch);
    }
    return branch;
}

static struct flow_region *loop_entered_by(const struct regions *regions, const struct node *enter)
{
    return &regions->loops[frames_entered_by(&regions->frames, enter)->index];
}

/* Returns the region of the nodes that wait for this one. */
static struct flow_region *region_after(const struct regions *regions, const struct node *node)
{
    struct flow_region *region = regions->of.items[node->id];

    if (node->op == OP_Enter)
        return loop_entered_by(regions, node);
    if (node->op == OP_Exit || (node->op == OP_Merge && back_edge_of(node) == UNKNOWN))
        return region->key.parent;
    return region;
}

struct flow_region *live_region(struct regions *regions, const struct value *value)
{
    if (value->def->op == OP_Switch && !is_loop_switch(value->def))
        return branch_of(regions, value->def, value->index);
    return region_after(regions, value->def);
}

/* Moves `region` down to `other` if that lies within it. Fails if neither holds the other. */
static bool deepen(struct flow_region **region, struct flow_region *other)
{
    struct flow_region *inner = other->depth > (*region)->depth ? other : *region;
    const struct flow_region *outer = inner == other ? *region : other, *above = inner;

    while (above->depth > outer->depth)
        above = above->key.parent;
    if (above == outer)
        *region = inner;
    return above == outer;
}

static bool unstructured(const struct node *node, const char *problem, struct diagnostic *err)
{
    error_set(err, CAUSE_UNSUPPORTED, "%s: this %s %s, which If and While cannot express",
              node->name, node->op_name, problem);
    return with_remedy(err, "%s", REMEDY);
}

/* A join is placed in one of the branches that it ends. */
static bool place_join(struct regions *regions, struct node *merge, struct diagnostic *err)
{
    struct flow_region *one = live_region(regions, input(merge, 0));
    const struct flow_region *other = live_region(regions, input(merge, merge->input_count - 1));

    if (merge->input_count != 2 || !one->opener || one->key.parent != other->key.parent ||
        one->key.predicate != other->key.predicate || one == other)
        return unstructured(merge, "does not join the two sides of one predicate", err);
    regions->of.items[merge->id] = one;
    vec_push(&regions->joins, merge);
    return true;
}

static bool place_variable(struct regions *regions, struct node *merge, struct diagnostic *err)
{
    const struct node *first =
        input(merge, back_edge_of(merge) == 0 ? merge->input_count - 1 : 0)->def;

    if (merge->input_count != 2 || first->op != OP_Enter || output(merge, 1)->uses)
        return unstructured(merge, "is no plain loop variable", err);
    regions->of.items[merge->id] = loop_entered_by(regions, first);
    vec_push(&regions->of.items[merge->id]->variables, merge);
    return true;
}

static bool place_node(struct regions *regions, struct node *node, const struct frame *frame,
                       struct diagnostic *err)
{
    struct flow_region *loop = &regions->loops[frame->index], *region = loop;

    if (node->op == OP_Merge)
        return back_edge_of(node) == UNKNOWN ? place_join(regions, node, err)
                                             : place_variable(regions, node, err);
    for (int i = 0; i < node->input_count; i++)
        if (!deepen(&region, live_region(regions, input(node, i))))
            return unstructured(node, "mixes the values of separate branches", err);
    for (int i = 0; node->op != OP_ControlTrigger && i < node->control_count; i++)
        deepen(&region, region_after(regions, control_input(node, i)));
    regions->of.items[node->id] = region;
    if (region->depth >= MAX_NESTING)
        return unsupported(err, "%s: branches and loops nest more than %d deep", node->name,
                           MAX_NESTING);
    if (node->op == OP_Enter && !deepen(&loop_entered_by(regions, node)->key.parent, region))
        return unstructured(node, "leads into a loop from a separate branch", err);
    if ((node->op == OP_Exit || node->op == OP_NextIteration || node->op == OP_LoopCond ||
         is_loop_switch(node)) &&
        (region != loop || !frame->parent))
        return unstructured(node, "does not lie directly in a loop", err);
    if (node->op == OP_Exit)
        vec_push(&loop->exits, node);
    return true;
}

static bool check_results(struct regions *regions, const struct graph *graph,
                          struct diagnostic *err)
{
    for (int i = 0; i < graph_result_count(graph); i++) {
        if (live_region(regions, graph_result(graph, i)) != regions->root) {
            error_set(err, CAUSE_UNSUPPORTED, "%s: this has a value only if its branch is taken",
                      value_name(graph_result(graph, i)));
            return with_remedy(err, "%s", REMEDY);
        }
    }
    return true;
}

/* The schedule has all the Enters of a loop before its beginning, which fixes its parent. */
static bool place_event(struct regions *regions, const struct event *event, struct diagnostic *err)
{
    struct flow_region *loop = &regions->loops[event->frame->index];

    if (event->kind == EVENT_LOOP_BEGIN)
        loop->depth = loop->key.parent->depth + 1;
    return event->kind != EVENT_NODE || place_node(regions, event->node, event->frame, err);
}

bool regions_find(struct regions *regions, struct graph *graph, struct diagnostic *err)
{
    struct frames *frames = &regions->frames;

    *regions = (struct regions){0};
    if (!frames_find(frames, graph, err))
        return false;
    regions->loops =
        arena_alloc(&regions->arena, (size_t)frames->all.count, sizeof(struct flow_region));
    regions->root = &regions->loops[0];
    for (int i = 1; i < frames->all.count; i++)
        regions->loops[i] =
            (struct flow_region){.key.parent = regions->root, .frame = frames->all.items[i]};
    while (regions->of.count < graph->id_limit)
        vec_push(&regions->of, regions->root);
    for (int i = 0; i < frames->schedule.count; i++)
        if (!place_event(regions, &frames->schedule.items[i], err))
            return false;
    return check_results(regions, graph, err);
}

void regions_free(struct regions *regions)
{
    for (int i = 0; regions->loops && i < regions->frames.all.count; i++) {
        vec_free(&regions->loops[i].variables);
        vec_free(&regions->loops[i].exits);
    }
    frames_free(&regions->frames);
    vec_free(&regions->of);
    vec_free(&regions->joins);
    strmap_free(&regions->branches);
    arena_free(&regions->arena);
}
