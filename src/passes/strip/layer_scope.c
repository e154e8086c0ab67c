#include "passes/strip/layer_scope.h"

#include "passes/strip/generators.h"

struct ranked_node {
    struct node *node;
    int rank; /* its place in the sorted graph */
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct ranked_node *)a)->node->name,
                  ((const struct ranked_node *)b)->node->name);
}

static int compare_ranks(const void *a, const void *b)
{
    return ((const struct ranked_node *)a)->rank - ((const struct ranked_node *)b)->rank;
}

void scope_index_build(struct scope_index *index, const struct graph *graph)
{
    *index =
        (struct scope_index){xcalloc((size_t)graph->node_count + 1, sizeof *index->by_name), 0};
    for_each_node (node, graph) {
        index->by_name[index->count] = (struct ranked_node){node, index->count};
        index->count++;
    }
    qsort(index->by_name, (size_t)index->count, sizeof *index->by_name, compare_names);
}

void scope_index_free(struct scope_index *index)
{
    free(index->by_name);
}

/* A layer's variables may be named after it, but are made outside its call. */
bool layer_scope_has(const struct layer_scope *scope, const struct node *node)
{
    return starts_with(node->name, scope->name) && node->name[strlen(scope->name)] == '/' &&
           !op_among(node->op, OP_VarHandleOp, OP_Placeholder, OP_Results);
}

static void list_nodes(struct layer_scope *scope, const struct scope_index *index)
{
    char *prefix = xformat("%s/", scope->name);
    VEC(struct ranked_node) found = {0};
    int low = 0;

    for (int high = index->count; low < high;) {
        int middle = low + (high - low) / 2;

        if (strcmp(index->by_name[middle].node->name, prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (int i = low; i < index->count && starts_with(index->by_name[i].node->name, prefix); i++)
        if (layer_scope_has(scope, index->by_name[i].node))
            vec_push(&found, index->by_name[i]);
    if (found.count > 0)
        qsort(found.items, (size_t)found.count, sizeof *found.items, compare_ranks);
    for (int i = 0; i < found.count; i++)
        vec_push(&scope->nodes, found.items[i].node);
    vec_free(&found);
    free(prefix);
}

/* Returns the tensor from outside that the node depends on: NULL for none, `several` for more. */
static struct value *source_of(const struct layer_scope *scope, const struct node *node,
                               const struct strmap *sources, struct value *several)
{
    struct value *found = NULL;

    for (int i = 0; !op_has(node->op, MEASURES) && i < node->input_count; i++) {
        struct value *source = input(node, i);

        if (layer_scope_has(scope, source->def))
            source = value_map_get(sources, source);
        else if (is_generator_state(source->def))
            source = NULL;
        if (source)
            found = !found || found == source ? source : several;
    }
    return found;
}

static bool is_used_outside(const struct layer_scope *scope, const struct value *value)
{
    for_each_use (use, value)
        if (!layer_scope_has(scope, use->user))
            return true;
    return false;
}

void layer_scope_find(struct layer_scope *scope, const struct scope_index *index, const char *name)
{
    struct strmap sources = {0};
    struct value several;

    *scope = (struct layer_scope){.name = name};
    list_nodes(scope, index);
    for (int i = 0; i < scope->nodes.count; i++) {
        const struct node *node = scope->nodes.items[i];
        struct value *source = source_of(scope, node, &sources, &several);

        for (int k = 0; k < node->output_count; k++) {
            value_map_put(&sources, output(node, k), source);
            if (is_used_outside(scope, output(node, k)))
                vec_push(&scope->outputs, (struct scope_output){
                                              output(node, k), source == &several ? NULL : source});
        }
    }
    strmap_free(&sources);
}

void layer_scope_free(struct layer_scope *scope)
{
    vec_free(&scope->nodes);
    vec_free(&scope->outputs);
}
