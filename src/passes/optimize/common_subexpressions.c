/*
 * Common subexpression elimination, which also merges equal constants.
 *
 *     a = f(x), b = f(x), g(a, b)   =>   a = f(x), g(a, a)
 */
#include "passes/passes.h"

enum {
    TINY_ELEMENTS = 64,
    SAMPLE_BYTES = 1024,
    MOST_RIVALS = 8, /* with one hash; past that a node stays, so that crafted input costs little */
};

struct hashed_node {
    uint64_t hash;
    struct node *node;
    struct hashed_node *next;
};

struct merger {
    struct strmap by_hash;
    struct arena arena;
    int64_t most_elements; /* of a constant that may be merged */
};

static uint64_t hash_constant(const struct constant *constant)
{
    const struct tensor *tensor =
        constant->tensor ? constant->tensor : constant_repeated_element(constant);
    uint64_t hash = hash_bytes(constant->shape.dims, (size_t)constant->shape.rank * sizeof(int64_t),
                               constant->dtype);
    uint8_t sample[SAMPLE_BYTES];
    size_t size = MIN(constant_bytes(constant), sizeof sample);

    if (tensor && tensor->dtype == DT_STRING)
        return tensor->count > 0
                   ? hash_bytes(tensor->strings[0].bytes, tensor->strings[0].size, hash)
                   : hash;
    if (constant->tensor && constant->count <= SMALL_ELEMENTS)
        return hash_bytes(tensor->data, tensor_bytes(tensor), hash);
    if (constant_can_stream(constant) && constant_read(constant, 0, size, sample, NULL))
        return hash_bytes(sample, size, hash);
    return hash_bytes(&constant, sizeof(struct constant *), hash);
}

static uint64_t hash_node(const struct node *node)
{
    uint64_t hash = node->op;

    if (node->op == OP_Const)
        return hash_constant(attr_constant(node, "value"));
    for (int i = 0; i < node->input_count; i++) {
        int source[] = {input(node, i)->def->id, input(node, i)->index,
                        op_has(node->op, COMMUTES) ? 0 : i};

        hash += hash_bytes(source, sizeof source, node->op);
    }
    return hash;
}

static bool same_inputs(const struct node *a, const struct node *b)
{
    if (op_has(a->op, COMMUTES) && input(a, 0) == input(b, 1) && input(a, 1) == input(b, 0))
        return true;
    for (int i = 0; i < a->input_count; i++)
        if (input(a, i) != input(b, i))
            return false;
    return true;
}

static bool same_work(const struct node *a, const struct node *b)
{
    struct attrs schema = op_schema(a->graph->module, a->op);

    if (a->op != b->op || a->input_count != b->input_count || !same_inputs(a, b))
        return false;
    if (a->op == OP_Const)
        return constant_equal(attr_constant(a, "value"), attr_constant(b, "value"));
    for (int i = 0; i < schema.count; i++)
        if (!attr_equal(attr_get(a, schema.items[i].name), attr_get(b, schema.items[i].name)))
            return false;
    return true;
}

/* Handles are never merged, since a runtime may change a list in place. */
static bool may_merge(const struct merger *merger, const struct node *node)
{
    if (op_has(node->op, STATEFUL | CONTROL) || node->output_count == 0)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (dtype_is_handle(dtype_of(input(node, i))))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (dtype_is_handle(dtype_of(output(node, i))))
            return false;
    return node->op != OP_Const || attr_constant(node, "value")->count <= merger->most_elements;
}

static void merge_or_remember(struct merger *merger, struct node *node)
{
    struct hashed_node *entry = arena_alloc(&merger->arena, 1, sizeof *entry);
    int rivals = 0;

    entry->hash = hash_node(node);
    entry->node = node;
    entry->next = strmap_get_bytes(&merger->by_hash, &entry->hash, sizeof entry->hash);
    for (const struct hashed_node *rival = entry->next; rival && rivals < MOST_RIVALS;
         rival = rival->next, rivals++) {
        if (same_work(node, rival->node)) {
            value_replace(output(node, 0), replace_outputs(node, rival->node->outputs));
            return;
        }
    }
    strmap_put_bytes(&merger->by_hash, &entry->hash, sizeof entry->hash, entry);
}

static bool merge_module(struct pass *pass, int64_t most_elements)
{
    for_each_graph (graph, pass->module) {
        struct merger merger = {.most_elements = most_elements};

        if (!graph_sort(graph, pass->err))
            return false;
        for_each_node (node, graph)
            if (may_merge(&merger, node))
                merge_or_remember(&merger, node);
        strmap_free(&merger.by_hash);
        arena_free(&merger.arena);
    }
    return true;
}

bool merge_subexpressions(struct pass *pass)
{
    return merge_module(pass, TINY_ELEMENTS);
}

bool merge_duplicates(struct pass *pass)
{
    return merge_module(pass, INT64_MAX);
}
