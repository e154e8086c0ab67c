#include "ir/frames.h"

static struct frame *add_frame(struct frames *frames, const char *name, struct frame *parent)
{
    struct frame *frame = xmalloc(sizeof *frame);

    *frame = (struct frame){name, parent, frames->all.count, parent ? parent->depth + 1 : 0, NULL};
    vec_push(&frames->all, frame);
    if (parent)
        strmap_put(&frames->by_name, name, frame);
    return frame;
}

struct frame *frames_entered_by(const struct frames *frames, const struct node *enter)
{
    return strmap_get(&frames->by_name, attr_string(enter, "frame_name"));
}

struct frame *frames_scope(const struct frames *frames, const struct node *node)
{
    struct frame *frame = frames->of[node->id];

    return node->op == OP_Exit && frame->parent ? frame->parent : frame;
}

struct frame *frame_within(const struct frame *outer, struct frame *inner)
{
    while (inner && inner->parent != outer)
        inner = inner->parent;
    return inner;
}

/* Returns the outermost frame in which a user of the node can run. */
static struct frame *frame_after(const struct frames *frames, const struct node *node)
{
    return node->op == OP_Enter ? frames_entered_by(frames, node) : frames_scope(frames, node);
}

static bool deepen(struct frame **frame, struct frame *other)
{
    if (other->depth <= (*frame)->depth)
        return false;
    *frame = other;
    return true;
}

/* Moves the node as deep as its sources demand. Returns whether that affects earlier nodes. */
static bool place_node(struct frames *frames, const struct node *node)
{
    struct frame **frame = &frames->of[node->id];
    bool changed = false;

    for (int i = 0; i < node_source_count(node); i++)
        if (node_source(node, i)->op != OP_NextIteration)
            deepen(frame, frame_after(frames, node_source(node, i)));
    for (int i = 0; i < node->input_count; i++)
        if (input(node, i)->def->op == OP_NextIteration)
            changed |= deepen(&frames->of[input(node, i)->def->id], *frame);
    if (node->op != OP_Enter)
        return changed;

    struct frame *loop = frames_entered_by(frames, node);

    if (!loop)
        loop = add_frame(frames, attr_string(node, "frame_name"), *frame);
    deepen(&loop->parent, *frame);
    *frame = loop->parent;
    changed |= loop->depth != loop->parent->depth + 1;
    loop->depth = loop->parent->depth + 1;
    return changed;
}

static bool place_nodes(struct frames *frames, const node_vec *order, struct diagnostic *err)
{
    for (int round = 0; round <= MAX_NESTING; round++) {
        bool changed = false;

        for (int i = 0; i < order->count; i++) {
            changed |= place_node(frames, order->items[i]);
            if (frames->of[order->items[i]->id]->depth > MAX_NESTING)
                return bad_input(err, "%s: loops nest more than %d deep, or one enters itself",
                                 order->items[i]->name, MAX_NESTING);
        }
        if (!changed)
            return true;
    }
    return bad_input(err, "%s: the loop is entered from within itself",
                     vec_last(&frames->all)->name);
}

static bool check_source(const struct frames *frames, const struct node *node, int index,
                         struct diagnostic *err)
{
    const struct node *source = node_source(node, index);
    struct frame *frame = frames->of[node->id], *from = frame_after(frames, source);

    if (source->op == OP_NextIteration &&
        (node->op != OP_Merge || index >= node->input_count || from != frame))
        return bad_input(err, "%s: only a Merge of the same loop may follow NextIteration, not %s",
                         source->name, node->name);
    if (from != frame && !frame_within(from, frame))
        return bad_input(err, "%s: this lies inside the loop %s, but is needed outside it",
                         source->name, from->name);
    return true;
}

static bool check_node(struct frames *frames, struct node *node, struct diagnostic *err)
{
    struct frame *frame = frames->of[node->id];

    for (int i = 0; i < node_source_count(node); i++)
        if (!check_source(frames, node, i, err))
            return false;
    if ((node->op == OP_Exit || node->op == OP_NextIteration) && !frame->parent)
        return bad_input(err, "%s: %s lies outside any loop", node->name, node->op_name);
    if (node->op == OP_LoopCond && frame->parent && frame->loop_cond)
        return bad_input(err, "%s: the loop has a LoopCond already", node->name);
    if (node->op == OP_LoopCond)
        frame->loop_cond = node;
    return true;
}

/*
 * Scheduling is a depth-first walk over events. A loop's end waits for its beginning and then for
 * its contents, and its beginning for all that the contents read from outside. Users of an Exit
 * wait for the end. So once a loop has begun, nothing from outside can come between.
 */
struct vertex {
    struct event event;
    VEC(struct vertex *) waits;
    int next_wait;
    enum { WAITING, WALKING, SCHEDULED } state;
};

struct scheduler {
    struct frames *frames;
    struct vertex *nodes, *begins, *ends; /* by node id and by frame index */
};

static void link_node(struct scheduler *s, struct node *node)
{
    struct frame *frame = s->frames->of[node->id];
    struct vertex *vertex = &s->nodes[node->id];

    vertex->event = (struct event){EVENT_NODE, node, frame};
    vec_push(&s->ends[frame->index].waits, vertex);
    for (int i = 0; i < node_source_count(node); i++) {
        const struct node *source = node_source(node, i);
        struct frame *loop = frame_within(frames_scope(s->frames, source), frame);
        struct vertex *waiter = loop ? &s->begins[loop->index] : vertex;

        if (source->op == OP_Exit)
            vec_push(&waiter->waits, &s->ends[s->frames->of[source->id]->index]);
        else if (source->op != OP_NextIteration)
            vec_push(&waiter->waits, &s->nodes[source->id]);
    }
}

static void link_events(struct scheduler *s, const node_vec *order)
{
    for (int i = 0; i < s->frames->all.count; i++) {
        s->begins[i].event = (struct event){EVENT_LOOP_BEGIN, NULL, s->frames->all.items[i]};
        s->ends[i].event = (struct event){EVENT_LOOP_END, NULL, s->frames->all.items[i]};
        vec_push(&s->ends[i].waits, &s->begins[i]);
    }
    for (int i = 0; i < order->count; i++)
        link_node(s, order->items[i]);
    for (int i = 1; i < s->frames->all.count; i++)
        vec_push(&s->ends[s->frames->all.items[i]->parent->index].waits, &s->ends[i]);
}

static bool walk_events(struct frames *frames, struct vertex *last, struct diagnostic *err)
{
    VEC(struct vertex *) path = {0};
    bool ok = true;

    vec_push(&path, last);
    while (ok && path.count > 0) {
        struct vertex *vertex = vec_last(&path);

        vertex->state = WALKING;
        if (vertex->next_wait == vertex->waits.count) {
            vertex->state = SCHEDULED;
            path.count--;
            if (vertex->event.node || vertex->event.frame->parent)
                vec_push(&frames->schedule, vertex->event);
            continue;
        }

        struct vertex *next = vertex->waits.items[vertex->next_wait++];

        if (next->state == WALKING)
            ok = bad_input(err, "%s: a loop needs its own result before it can start",
                           next->event.node ? next->event.node->name : next->event.frame->name);
        else if (next->state == WAITING)
            vec_push(&path, next);
    }
    vec_free(&path);
    return ok;
}

static bool schedule(struct frames *frames, const node_vec *order, int id_limit,
                     struct diagnostic *err)
{
    int count = id_limit + 2 * frames->all.count;
    struct vertex *vertices = xcalloc((size_t)count, sizeof *vertices);
    struct scheduler s = {frames, vertices, vertices + id_limit,
                          vertices + id_limit + frames->all.count};

    link_events(&s, order);

    bool ok = walk_events(frames, &s.ends[0], err);

    for (int i = 0; i < count; i++)
        vec_free(&vertices[i].waits);
    free(vertices);
    return ok;
}

bool frames_find(struct frames *frames, const struct graph *graph, struct diagnostic *err)
{
    node_vec order = {0};

    *frames = (struct frames){.of = xcalloc((size_t)graph->id_limit, sizeof(struct frame *))};

    struct frame *root = add_frame(frames, graph->name, NULL);

    for (int id = 0; id < graph->id_limit; id++)
        frames->of[id] = root;

    bool ok = graph_order(graph, &order, err) && place_nodes(frames, &order, err) &&
              check_node(frames, graph->sink, err);

    for (int i = 0; ok && i < order.count; i++)
        ok = check_node(frames, order.items[i], err);
    if (frames->all.count > 1)
        ok = ok && schedule(frames, &order, graph->id_limit, err);
    else
        for (int i = 0; i < order.count; i++)
            vec_push(&frames->schedule, (struct event){EVENT_NODE, order.items[i], root});
    vec_free(&order);
    return ok;
}

void frames_free(struct frames *frames)
{
    for (int i = 0; i < frames->all.count; i++)
        free(frames->all.items[i]);
    vec_free(&frames->all);
    vec_free(&frames->schedule);
    strmap_free(&frames->by_name);
    free(frames->of);
}

bool graph_has_flat_control_flow(const struct graph *graph)
{
    for_each_node (node, graph)
        if (op_has(node->op, FLAT_CONTROL))
            return true;
    return false;
}
