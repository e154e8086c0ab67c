#include "passes/rewrite.h"

#include "base/mention.h"
#include "passes/payoff.h"

/* Far above what real graphs take, even where one node is lowered into thousands. */
enum { MOST_ROUNDS = 200, SPARE_FIRINGS = 200000, FIRINGS_PER_NODE = 50 };

enum { PREFETCH_DISTANCE = 4, PREFETCHED_BYTES = 512, CACHE_LINE = 64 };

struct offer {
    const struct rule *rule;
    bool lowers;
};

struct rewriter {
    struct pass *pass;
    VEC(struct offer) by_op[OP_COUNT + 1];
    node_vec pending; /* a stack */
    node_vec doomed;
    int64_t firings, budget;
    const char *last_rule;
    bool lowers;
};

static void index_rules(struct rewriter *rw, const struct rule_set *const *sets, bool lowers)
{
    for (; sets && *sets; sets++) {
        for (int i = 0; i < (*sets)->count; i++) {
            const struct rule *rule = &(*sets)->rules[i];

            if (!pass_is_disabled(rw->pass, rule->name))
                vec_push(&rw->by_op[rule->op], (struct offer){rule, lowers});
        }
    }
}

static void remove_if_unused(struct rewriter *rw, struct node *first)
{
    vec_push(&rw->doomed, first);
    while (rw->doomed.count > 0) {
        struct node *node = vec_pop(&rw->doomed);

        if (node->removed || node_is_used(node) || node->op == OP_Placeholder)
            continue;
        for (int i = 0; i < node_source_count(node); i++)
            vec_push(&rw->doomed, node_source(node, i));
        node_remove(node);
    }
}

/* Removes the unused nodes from id `first_new` on, which are the last of the list. */
static void sweep_new_nodes(struct rewriter *rw, struct graph *graph, int first_new)
{
    for (struct node *node = graph->last; node && node->id >= first_new; node = node->prev)
        remove_if_unused(rw, node);
}

static void adopt_result(struct rewriter *rw, struct node *node, struct value *result,
                         int first_new)
{
    struct graph *graph = node->graph;
    struct node *maker = result->def;

    if (maker->id >= first_new && result->index == 0 &&
        (maker->output_count == 1 || (maker->op == node->op && !op_has(node->op, CONTROL))))
        maker->name = node->name;
    value_replace(output(node, 0), result);
    if (maker == node)
        vec_push(&rw->pending, node);
    remove_if_unused(rw, node);
    sweep_new_nodes(rw, graph, first_new);
    for (struct node *added = graph->last; added && added->id >= first_new; added = added->prev)
        vec_push(&rw->pending, added);
}

static unsigned rejecting_backends(const struct target *target, const struct node *node)
{
    struct verdict verdict = target->judge(node);

    return node->flaw ? all_backends(target)
                      : verdict_backends(&verdict, OUTCOME_RISKY) & ~verdict.mended_last;
}

/* Whether an optimization built something that lowering would only have to take apart again. */
static bool loses_support(const struct target *target, const struct node *node,
                          const struct value *result, int first_new)
{
    if (node->output_count != 1 || op_has(node->op, CONTROL) || result->def == node)
        return false;
    for (const struct node *added = node->graph->last; added && added->id >= first_new;
         added = added->prev) {
        unsigned rejecting =
            added->op == OP_Const || (added->output_count == 1 && output(added, 0)->type.value)
                ? 0
                : rejecting_backends(target, added);

        if (rejecting && (rejecting & ~rejecting_backends(target, node)))
            return true;
    }
    return false;
}

static bool try_rule(struct rewriter *rw, const struct rule *rule, struct node *node, bool guarded)
{
    struct builder b = {node->graph, node->name};
    int first_new = node->graph->id_limit;
    struct value *result = rule->apply(&b, node);

    if (!result || (guarded && loses_support(rw->pass->target, node, result, first_new)) ||
        (rule->is_costed && !pays_off(rw->pass, node, first_new))) {
        sweep_new_nodes(rw, node->graph, first_new);
        return false;
    }
    rw->firings++;
    if (rw->pass->on_firing)
        rw->pass->on_firing(rule);
    rw->last_rule = rule->name;
    adopt_result(rw, node, result, first_new);
    return true;
}

static bool try_rules_of(struct rewriter *rw, int op, struct node *node)
{
    bool is_judged = false, is_rejected = false;

    for (int i = 0; i < rw->by_op[op].count; i++) {
        struct offer offer = rw->by_op[op].items[i];

        /* Judging is slow, and a rule that declines changes nothing. */
        if (offer.lowers && !is_judged) {
            is_rejected = rejecting_backends(rw->pass->target, node) != 0;
            is_judged = true;
        }
        if ((!offer.lowers || is_rejected) &&
            try_rule(rw, offer.rule, node, rw->lowers && !offer.lowers))
            return true;
    }
    return false;
}

static bool is_understood(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (dtype_of(input(node, i)) == DT_UNKNOWN && !op_has(node->op, CONTROL))
            return false;
    return !node->flaw && node->output_count > 0 && node->op != OP_Unknown;
}

static void visit(struct rewriter *rw, struct node *node)
{
    static const struct rule fold = ANY_OP_RULE(fold_constants);

    remove_if_unused(rw, node);
    if (node->removed)
        return;
    if (rw->firings > 0) /* until then, the types are as they were given */
        infer_node(node);
    if (!is_understood(node) || try_rule(rw, &fold, node, false))
        return;
    if (!support_allows(&rw->pass->options->support, node) &&
        !try_rules_of(rw, (int)node->op, node))
        try_rules_of(rw, OP_COUNT, node);
}

static bool ran_away(const struct rewriter *rw)
{
    error_set(rw->pass->err, CAUSE_UNSUPPORTED, "the rewrite rule %s never stops firing",
              rw->last_rule);
    return with_remedy(rw->pass->err, "That is a bug in tf2js. Until it is fixed, try %s.",
                       option_is("disable-pass", "%s", rw->last_rule).text);
}

/* A node's attributes, uses and values follow it in the arena. Large graphs outgrow the caches. */
static void prefetch_node(const struct node *node)
{
    for (size_t offset = 0; offset < PREFETCHED_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const char *)node + offset);
}

/* Visits inputs before their users, and new nodes at once, so that one round usually suffices. */
static bool rewrite_graph(struct rewriter *rw, struct graph *graph)
{
    if (!graph_sort(graph, rw->pass->err))
        return false;
    for (struct node *node = graph->last; node; node = node->prev)
        vec_push(&rw->pending, node);
    while (rw->pending.count > 0) {
        if (rw->pending.count >= PREFETCH_DISTANCE)
            prefetch_node(rw->pending.items[rw->pending.count - PREFETCH_DISTANCE]);
        visit(rw, vec_pop(&rw->pending));
        if (rw->firings > rw->budget)
            return ran_away(rw);
        if (!limit_check(graph->module->limits, LIMIT_NODES, (uint64_t)graph->module->node_count,
                         rw->pass->err))
            return false;
    }
    return true;
}

static bool rewrite_until_stable(struct rewriter *rw)
{
    struct module *module = rw->pass->module;

    for (int round = 0; round < MOST_ROUNDS; round++) {
        int64_t before = rw->firings;

        for_each_graph (graph, module) {
            int64_t before_graph = rw->firings;

            if (!rewrite_graph(rw, graph))
                return false;
            if (graph == module->main && rw->firings > before_graph)
                module_drop_unused_graphs(module);
        }
        module_drop_unused_graphs(module);
        if (rw->firings == before)
            return true;
    }
    return ran_away(rw);
}

bool rewrite(struct pass *pass, const struct rule_set *const *general,
             const struct rule_set *const *lowering)
{
    struct rewriter *rw = xcalloc(1, sizeof *rw);

    rw->pass = pass;
    rw->lowers = lowering != NULL;
    rw->budget = SPARE_FIRINGS + FIRINGS_PER_NODE * pass->module->node_count;
    index_rules(rw, general, false);
    index_rules(rw, lowering, true);

    bool ok = rewrite_until_stable(rw);

    for (size_t op = 0; op < COUNT_OF(rw->by_op); op++)
        vec_free(&rw->by_op[op]);
    vec_free(&rw->pending);
    vec_free(&rw->doomed);
    free(rw);
    return ok;
}
