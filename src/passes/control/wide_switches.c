/* Switches and Merges of more than two branches, spelled with those of two. */
#include "passes/control/switches.h"
#include "passes/control_edges.h"

/* The tests of one branch index, which all its Switches must share to be seen as one Case. */
struct tests {
    const struct value *index;
    value_vec equals;
};

struct test_cache {
    struct strmap by_index;
    VEC(struct tests *) all;
};

static struct value *test_for(struct builder *b, struct test_cache *cache, struct value *index,
                              int branch)
{
    struct tests *tests =
        strmap_get_bytes(&cache->by_index, (const void *)&index, sizeof(struct value *));

    if (!tests) {
        tests = xcalloc(1, sizeof *tests);
        tests->index = index;
        strmap_put_bytes(&cache->by_index, (const void *)&tests->index, sizeof(struct value *),
                         tests);
        vec_push(&cache->all, tests);
    }
    if (branch == tests->equals.count) {
        struct value *equal = emit2(b, OP_Equal, index, emit_int(b, branch));

        vec_push(&tests->equals, equal);
    }
    return tests->equals.items[branch];
}

/* The last branch takes whatever the others leave, as with a Case. */
static void expand_switch(struct node *node, struct test_cache *cache)
{
    struct builder b = {node->graph, node->name};
    struct value *rest = emit1(&b, OP_Identity, input(node, 0));

    copy_controls(rest->def, node);
    node_move_waiters(node, rest->def);
    for (int i = 0; i + 1 < node->output_count; i++) {
        rest = emit2(&b, OP_Switch, rest, test_for(&b, cache, input(node, 1), i));
        value_replace(output(node, i), output(rest->def, 1));
    }
    if (node->output_count > 0)
        value_replace(output(node, node->output_count - 1), rest);
    node_remove(node);
}

void expand_wide_switches(struct graph *graph)
{
    struct test_cache cache = {0};

    for_each_node (node, graph)
        if (node->op == OP__SwitchN)
            expand_switch(node, &cache);
    for (int i = 0; i < cache.all.count; i++) {
        vec_free(&cache.all.items[i]->equals);
        free(cache.all.items[i]);
    }
    vec_free(&cache.all);
    strmap_free(&cache.by_index);
}

void expand_wide_merges(struct graph *graph)
{
    for_each_node (node, graph) {
        if (node->op != OP_Merge || node->input_count <= 2 || output(node, 1)->uses ||
            back_edge_of(node) != UNKNOWN)
            continue;

        struct value *rest = input(node, node->input_count - 1);

        for (int i = node->input_count - 2; i > 0; i--)
            rest = emit2(&(struct builder){graph, node->name}, OP_Merge, input(node, i), rest);
        node_set_inputs(node, VALUES(input(node, 0), rest));
    }
}
