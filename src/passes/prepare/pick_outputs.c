/*
 * The forward pass is what depends on the features but not on labels or training ops. Its loose
 * ends, the nodes that nothing uses, are the outputs. Where training consumes everything, the
 * deepest tensors are ranked, and a close race goes to the one that the loss compares with labels.
 */
#include "passes/prepare/pick_outputs.h"

#include "base/mention.h"
#include "ir/calls.h"
#include "ops/core/infer.h"
#include "passes/roles.h"

enum { MOST_OUTPUTS = 64, CANDIDATES_SHOWN = 8, CLEAR_LEAD = 3 };
enum { LOOP_ROUNDS = 3, MOST_LOSS_STEPS = 8 };

struct facts {
    int depth;         /* the most layers on a path from an input */
    bool feeds_layer;  /* through its values, not just its shape */
    bool feeds_output; /* reaches a loose end that could be a prediction */
    bool from_features;
    bool is_training; /* a training op or a label, or downstream of one */
    bool is_trained;  /* depends on a variable that an optimizer updates */
};

struct scored_value {
    struct value *value;
    int score;
};

struct survey {
    struct graph *graph;
    struct facts *facts;
    bool has_layers, has_training, has_updates;
    int deepest;
    VEC(struct scored_value) candidates;
};

static bool is_data_source(const struct node *node)
{
    if (node->op == OP_Unknown)
        return name_mentions(node->op_name, "iteratorgetnext dequeue decode");
    if (node->op != OP_Placeholder && node->op != OP_PlaceholderWithDefault)
        return op_has(node->op, READS_DATASET) || is_media_decoder(node->op);

    const struct value *value = output(node, 0);

    return dtype_of(value) == DT_STRING || rank_of(value) > 0 ||
           (rank_of(value) == UNKNOWN && dtype_of(value) != DT_BOOL);
}

/* Whether the node is no output even if unused, like the pivots that control flow leaves. */
static bool is_plumbing(const struct node *node)
{
    if (node->output_count == 0 || dtype_is_handle(dtype_of(output(node, 0))))
        return true;
    if (node->op == OP_Identity && input(node, 0)->def->op == OP_Switch)
        return true;
    return node->op == OP_Switch || node->op == OP_Placeholder || node->op == OP_TensorArraySizeV3;
}

static bool is_loose_end(const struct node *node)
{
    return !node_is_used(node) && !is_plumbing(node);
}

static bool sums_everything(const struct node *node)
{
    return (node->op == OP_Mean || node->op == OP_Sum) &&
           (rank_of(output(node, 0)) == 0 || input(node, 1)->def->op == OP_Range);
}

static bool looks_like_metric(const struct node *node)
{
    return rank_of(output(node, 0)) == 0 || sums_everything(node) ||
           name_mentions(node->name, "loss cost accuracy correct");
}

static bool looks_up_weights(const struct node *node)
{
    return (node->op == OP_Gather || node->op == OP_GatherV2 || node->op == OP_ResourceGather) &&
           rank_of(input(node, 0)) == 2 && shape_is_known(shape_of(input(node, 0)));
}

/* Ignores the lists that a While takes: gradients add those, to keep each iteration's values. */
static bool inherits_training(const struct survey *s, const struct node *node, int index)
{
    const struct value *value = input(node, index);

    return s->facts[value->def->id].is_training &&
           !(node_is_while(node) && dtype_is_handle(dtype_of(value)));
}

static void mark_training(struct survey *s)
{
    for_each_node (node, s->graph) {
        struct facts *facts = &s->facts[node->id];
        /* A branch shares one Switch for each tensor, which is named after its first user. */
        enum role role = node->op == OP_Switch ? ROLE_OTHER : role_of(node);

        /* What an iterator or a queue gives out is data again. */
        for (int i = 0; i < node->input_count && !is_data_source(node); i++)
            facts->is_training = facts->is_training || inherits_training(s, node, i);
        facts->is_training =
            facts->is_training ||
            (role != ROLE_OTHER && role != ROLE_INITIALIZER && role != ROLE_DATA) ||
            (role != ROLE_OTHER && !node_is_used(node));
        s->has_training =
            s->has_training || role == ROLE_GRADIENT || role == ROLE_OPTIMIZER || role == ROLE_LOSS;
    }
}

static void mark_updated_variables(struct survey *s)
{
    for_each_node (node, s->graph) {
        if (node->op == OP_Unknown && node->input_count > 1 && strstr(node->op_name, "Apply")) {
            s->facts[input(node, 0)->def->id].is_trained = true;
            s->has_updates = true;
        }
    }
}

static void mark_what_feeds(struct survey *s)
{
    for (struct node *node = s->graph->last; node; node = node->prev) {
        struct facts *facts = &s->facts[node->id];

        if (facts->is_training || op_has(node->op, MEASURES))
            continue;
        facts->feeds_layer = facts->feeds_layer || is_layer(node) || looks_up_weights(node);
        facts->feeds_output =
            facts->feeds_output || (is_loose_end(node) && !looks_like_metric(node));
        s->has_layers = s->has_layers || facts->feeds_layer;
        for (int i = 0; i < node->input_count; i++) {
            struct node *source = input(node, i)->def;

            s->facts[source->id].feeds_layer |= facts->feeds_layer;
            s->facts[source->id].feeds_output |= facts->feeds_output;
        }
    }
}

static bool value_feeds_layer(const struct survey *s, const struct value *value)
{
    for_each_use (use, value)
        if (s->facts[use->user->id].feeds_layer)
            return true;
    return false;
}

/* A label is data that feeds no layer. One iterator may give both features and labels. */
static bool is_label(const struct survey *s, const struct value *value)
{
    const struct node *node = value->def;

    if (!s->has_layers || !is_data_source(node) || value_feeds_layer(s, value))
        return false;
    if (node->output_count > 1 || !s->facts[node->id].feeds_output)
        return true;
    return s->has_training && dtype_of(value) != DT_BOOL &&
           name_mentions(node->name, "label target true");
}

static void mark_forward_pass(struct survey *s)
{
    s->deepest = 0;
    for_each_node (node, s->graph) {
        struct facts *facts = &s->facts[node->id];

        facts->depth = 0;
        facts->is_training =
            facts->is_training || (s->has_training && sums_everything(node) && !facts->feeds_layer);

        facts->from_features =
            is_data_source(node) || (!s->has_layers && node->op == OP_Placeholder);
        for (int i = 0; i < node->input_count && !is_data_source(node); i++) {
            const struct facts *source = &s->facts[input(node, i)->def->id];

            facts->is_training =
                facts->is_training || inherits_training(s, node, i) || is_label(s, input(node, i));
            facts->from_features = facts->from_features || source->from_features;
            facts->is_trained = facts->is_trained || source->is_trained;
            facts->depth = MAX(facts->depth, source->depth);
        }
        /* Training leaves much arithmetic on sizes behind. */
        if (s->has_training && op_has(node->op, MEASURES)) {
            facts->from_features = false;
            facts->depth = 0;
        }
        facts->depth +=
            facts->from_features && (is_layer(node) || node->op == OP_Exit || node_is_while(node));
        if (facts->from_features && !facts->is_training)
            s->deepest = MAX(s->deepest, facts->depth);
    }
}

static bool is_forward(const struct survey *s, const struct node *node)
{
    return s->facts[node->id].from_features && !s->facts[node->id].is_training &&
           !is_plumbing(node);
}

static const char *unscoped_name(const struct node *node)
{
    const char *slash = strrchr(node->name, '/');

    return slash ? slash + 1 : node->name;
}

/* Whether someone chose the name, where TensorFlow would have said "Softmax_1" or "add". */
static bool has_chosen_name(const struct node *node)
{
    char stem[5] = {0};

    for (int i = 0; i < 3 && node->op_name[i]; i++)
        stem[i] = (char)(node->op_name[i] | 0x20);
    return !name_mentions(unscoped_name(node), stem);
}

static bool has_output_name(const struct node *node)
{
    const char *base = unscoped_name(node);

    return name_mentions(base, "output logit pred prob softmax score result action") ||
           is_one_of(base, "y Y out");
}

static int score(const struct survey *s, const struct node *node)
{
    int points = s->facts[node->id].depth == s->deepest ? 8 : 0;

    points += has_output_name(node) ? 4 : 0;
    points += node->op == OP_Identity && has_chosen_name(node) ? 3 : 0;
    points += node->op == OP_Softmax || node->op == OP_Sigmoid ? 2 : 0;
    points += is_loose_end(node) ? 2 : 0;
    points += node->op == OP_BiasAdd || node->op == OP_Add || node->op == OP_AddV2 ? 1 : 0;
    points -= op_has(node->op, MEASURES) || looks_like_metric(node) ? 8 : 0;
    for_each_use (use, output(node, 0))
        points -= is_forward(s, use->user) && is_layer(use->user) ? 4 : 0;
    return points;
}

static bool is_leftover(const struct survey *s, const struct node *node)
{
    if (node->op == OP_Exit || node->op == OP_Merge || op_has(node->op, MEASURES))
        return !has_chosen_name(node) && s->deepest > 0;
    /* A copy of the network that training leaves alone, such as Q-learning's target. */
    if (s->has_updates && !s->facts[node->id].is_trained && !has_output_name(node))
        return true;
    if (s->has_training)
        return looks_like_metric(node) ||
               (s->facts[node->id].depth < s->deepest &&
                (s->facts[node->id].depth == 0 || !has_chosen_name(node)));
    return false;
}

static void list_loose_ends(const struct survey *s, value_vec *ends)
{
    for_each_node (node, s->graph) {
        if (!is_forward(s, node) || !is_loose_end(node) || is_leftover(s, node))
            continue;

        bool only_first = op_has(node->op, FUSED_BATCH_NORM) || node->op == OP_Merge;

        for (int i = 0; i < (only_first ? 1 : node->output_count); i++)
            vec_push(ends, output(node, i));
    }
}

static int compare_in_file_order(const void *a, const void *b)
{
    const struct value *x = *(struct value *const *)a, *y = *(struct value *const *)b;

    return x->def != y->def ? x->def->id - y->def->id : x->index - y->index;
}

static int compare_candidates(const void *a, const void *b)
{
    const struct scored_value *x = a, *y = b;

    return x->score != y->score ? y->score - x->score : y->value->def->id - x->value->def->id;
}

/* If the node is a loss's own reshaping, clipping or logarithm, returns its operand; else NULL. */
static struct node *behind_loss_step(const struct node *node)
{
    if (has_output_name(node))
        return NULL;
    if (op_among(node->op, OP_Reshape, OP_Transpose, OP_Squeeze, OP_Cast, OP_Log, OP_ClipByValue))
        return input(node, 0)->def;
    for (int i = 0; i < 2 && op_among(node->op, OP_Add, OP_AddV2, OP_Sub, OP_Minimum, OP_Maximum);
         i++)
        if (input(node, i)->def->op == OP_Const && rank_of(input(node, i)) == 0)
            return input(node, 1 - i)->def;
    return NULL;
}

static bool meets_labels(const struct survey *s, const struct node *node)
{
    for_each_use (use, output(node, 0)) {
        enum role role = role_of(use->user);

        if (s->facts[use->user->id].is_training && (role == ROLE_OTHER || role == ROLE_LOSS) &&
            use->user->input_count > 1 && !sums_everything(use->user))
            return true;
    }
    return false;
}

/* Returns the node that the loss compares with the labels, or NULL unless there is exactly one. */
static struct node *trained_prediction(const struct survey *s)
{
    struct node *found = NULL;

    for_each_node (node, s->graph) {
        if (!is_forward(s, node) || s->facts[node->id].depth == 0 ||
            value_feeds_layer(s, output(node, 0)) || !dtype_is_float(dtype_of(output(node, 0))) ||
            !meets_labels(s, node))
            continue;

        struct node *prediction = node;

        for (int step = 0; step < MOST_LOSS_STEPS && behind_loss_step(prediction); step++)
            prediction = behind_loss_step(prediction);
        if (found && found != prediction)
            return NULL;
        found = prediction;
    }
    return found && is_forward(s, found) ? found : NULL;
}

/* Returns the trained prediction, or `leader` if that turns these logits into probabilities.
 * Returns NULL if the two are computed separately. */
static struct node *settle_by_loss(const struct survey *s, struct node *leader)
{
    struct node *prediction = trained_prediction(s);
    bool is_finished =
        leader->op == OP_Softmax || leader->op == OP_Sigmoid || has_output_name(leader);

    if (!prediction || !is_finished || score(s, leader) <= score(s, prediction))
        return prediction;
    return leader->input_count == 1 && input(leader, 0)->def == prediction ? leader : NULL;
}

static bool rank_candidates(struct survey *s, value_vec *ranked)
{
    for_each_node (node, s->graph)
        if (is_forward(s, node))
            vec_push(&s->candidates, (struct scored_value){output(node, 0), score(s, node)});
    if (s->candidates.count == 0)
        return false;

    struct scored_value *best = s->candidates.items;

    qsort(best, (size_t)s->candidates.count, sizeof *best, compare_candidates);

    bool clear = s->has_training && s->facts[best->value->def->id].depth == s->deepest &&
                 (s->candidates.count == 1 || best[0].score >= best[1].score + CLEAR_LEAD);
    struct node *settled = s->has_training && !clear ? settle_by_loss(s, best->value->def) : NULL;

    if (settled) {
        vec_push(ranked, output(settled, 0));
        return true;
    }
    for (int i = 0; i < MIN(s->candidates.count, clear ? 1 : CANDIDATES_SHOWN); i++)
        vec_push(ranked, best[i].value);
    return clear;
}

/* The fallback for a graph without inputs, which computes constants. */
static void list_unused_nodes(const struct survey *s, value_vec *ends)
{
    for_each_node (node, s->graph)
        if (is_loose_end(node) && !s->facts[node->id].is_training && ends->count < CANDIDATES_SHOWN)
            vec_push(ends, output(node, 0));
}

bool rank_outputs(struct graph *graph, value_vec *ranked, bool *clear, struct diagnostic *err)
{
    if (!infer_graph(graph, err))
        return false;

    struct survey survey = {.graph = graph,
                            .facts = xcalloc((size_t)graph->id_limit, sizeof *survey.facts)};

    mark_training(&survey);
    mark_updated_variables(&survey);
    /* Each round carries the marks across one more back edge of a loop. */
    for (int round = 0; round < LOOP_ROUNDS; round++)
        mark_what_feeds(&survey);
    for (int round = 0; round < LOOP_ROUNDS; round++)
        mark_forward_pass(&survey);
    list_loose_ends(&survey, ranked);
    *clear = ranked->count > 0 && ranked->count <= MOST_OUTPUTS;
    if (*clear) {
        qsort(ranked->items, (size_t)ranked->count, sizeof(struct value *), compare_in_file_order);
    } else {
        ranked->count = 0;
        *clear = rank_candidates(&survey, ranked);
    }
    if (ranked->count == 0) {
        list_unused_nodes(&survey, ranked);
        *clear = ranked->count == 1;
    }
    vec_free(&survey.candidates);
    free(survey.facts);
    return true;
}

static bool ask_for_outputs(const value_vec *ranked, struct diagnostic *err)
{
    if (ranked->count == 0)
        return bad_input(err, "the graph computes nothing that could be an output");
    error_set(err, CAUSE_USAGE, "it is not clear which tensors are the outputs");
    set_remedy(err, "Name them with " OPTION("outputs") ". The likeliest come first:");
    for (int i = 0; i < ranked->count; i++) {
        const struct value *value = ranked->items[i];

        add_remedy(err, "  %s  (%s, %s%s)", value->def->name, value->def->op_name,
                   dtype_name(dtype_of(value)), shape_label(shape_of(value)).text);
    }
    return false;
}

bool pick_outputs(struct graph *graph, struct diagnostic *err)
{
    value_vec ranked = {0};
    bool clear = false;
    bool ok = rank_outputs(graph, &ranked, &clear, err) && (clear || ask_for_outputs(&ranked, err));

    for (int i = 0; ok && i < ranked.count; i++)
        graph_add_result(graph, value_name(ranked.items[i]), ranked.items[i]);
    vec_free(&ranked);
    return ok;
}
