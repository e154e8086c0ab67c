/* Sorts a graph's nodes. The standard wants them sorted, but onnxruntime's own tools append theirs
 * at the end. */
#include "readers/onnx/reader.h"

struct visit {
    const Onnx__Node *node;
    name_vec unchecked; /* the names that it reads */
};

static void add_names_read(struct onnx_reader *reader, const Onnx__Node *node, int depth,
                           name_vec *names);

/* Appends the names that a nested graph reads and does not define. */
static void add_outer_names(struct onnx_reader *reader, const Onnx__Graph *graph, int depth,
                            name_vec *names)
{
    struct strmap own = {0};
    name_vec read = {0};

    for (size_t i = 0; i < graph->n_input; i++)
        strmap_put(&own, graph->input[i]->name, &own);
    for (size_t i = 0; i < graph->n_initializer; i++)
        strmap_put(&own, graph->initializer[i]->name, &own);
    for (size_t i = 0; i < graph->n_node; i++) {
        add_names_read(reader, graph->node[i], depth, &read);
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            strmap_put(&own, graph->node[i]->output[k], &own);
    }
    for (size_t i = 0; i < graph->n_output; i++)
        vec_push(&read, graph->output[i]->name);
    for (int i = 0; i < read.count; i++)
        if (!strmap_get(&own, read.items[i]))
            vec_push(names, read.items[i]);
    vec_free(&read);
    strmap_free(&own);
}

/* A nested graph that is damaged, or too deep, is reported when it is read. */
static void add_names_read(struct onnx_reader *reader, const Onnx__Node *node, int depth,
                           name_vec *names)
{
    for (size_t i = 0; i < node->n_input; i++)
        vec_push(names, node->input[i]);
    for (size_t i = 0; depth < MAX_NESTING && i < node->n_attribute; i++) {
        const Onnx__Attribute *attribute = node->attribute[i];
        struct diagnostic ignored;
        const Onnx__Graph *graph =
            attribute->type == ONNX_GRAPH
                ? message_unpack(&reader->messages, &onnx__graph__descriptor,
                                 message_in_file(attribute->graph_in_file), &ignored)
                : NULL;

        if (graph)
            add_outer_names(reader, graph, depth + 1, names);
    }
}

static struct visit start_visit(struct onnx_reader *reader, const Onnx__Node **waiting)
{
    struct visit visit = {.node = *waiting};

    *waiting = NULL;
    add_names_read(reader, visit.node, reader->depth, &visit.unchecked);
    return visit;
}

void sort_nodes(struct onnx_reader *reader, Onnx__Node *const *nodes, size_t count,
                onnx_node_vec *sorted)
{
    const Onnx__Node **waiting = xcalloc(count, sizeof(const Onnx__Node *));
    struct strmap makers = {0}; /* for each name, the first node's place in `waiting` */
    VEC(struct visit) path = {0};

    for (size_t i = count; i-- > 0;) {
        waiting[i] = nodes[i];
        for (size_t k = 0; k < nodes[i]->n_output; k++)
            strmap_put(&makers, nodes[i]->output[k], &waiting[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (waiting[i])
            vec_push(&path, start_visit(reader, &waiting[i]));
        while (path.count > 0) {
            struct visit *last = &vec_last(&path);
            const char *name = last->unchecked.count > 0 ? vec_pop(&last->unchecked) : NULL;
            const Onnx__Node **maker = name && *name ? strmap_get(&makers, name) : NULL;

            if (maker && *maker) {
                vec_push(&path, start_visit(reader, maker));
            } else if (!name) {
                vec_push(sorted, last->node);
                vec_free(&last->unchecked);
                path.count--;
            }
        }
    }
    vec_free(&path);
    strmap_free(&makers);
    free(waiting);
}
