/* The loops of a graph in TF1's flat form, where Enter and Exit mark the edges of a frame. */
#ifndef IR_FRAMES_H
#define IR_FRAMES_H

#include "ir/graph.h"

struct frame {
    const char *name;
    struct frame *parent; /* NULL for the root, which is the graph itself */
    int index, depth;
    struct node *loop_cond; /* may be NULL */
};

enum event_kind { EVENT_NODE, EVENT_LOOP_BEGIN, EVENT_LOOP_END };

struct event {
    enum event_kind kind;
    struct node *node;   /* for EVENT_NODE */
    struct frame *frame; /* where the node runs, or the loop that begins or ends */
};

struct frames {
    VEC(struct frame *) all; /* the root first */
    /* By node id, where each runs: an Enter outside its loop, and an Exit inside. */
    struct frame **of;
    /* Every node after its sources, back edges aside, with the nodes of each loop together. */
    VEC(struct event) schedule;
    struct strmap by_name; /* private */
};

/*
 * Assigns each node to its loop, and schedules the graph. A node may read from any enclosing frame,
 * since some models have lost the control edges that tied constants to their loops. Call
 * frames_free whatever the result.
 */
MUST_CHECK bool frames_find(struct frames *frames, const struct graph *graph,
                            struct diagnostic *err);
void frames_free(struct frames *frames);

/* The loop that an Enter leads into. */
struct frame *frames_entered_by(const struct frames *frames, const struct node *enter);
/* Returns the frame in which the node's outputs are valid: its own, or the parent for an Exit. */
struct frame *frames_scope(const struct frames *frames, const struct node *node);
/* The loop directly within `outer` that is or holds `inner`; NULL if there is none. */
struct frame *frame_within(const struct frame *outer, struct frame *inner);

/* Whether any node is a Switch, a Merge or part of a frame. */
bool graph_has_flat_control_flow(const struct graph *graph);

#endif
