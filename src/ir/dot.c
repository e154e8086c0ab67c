/* The IR for Graphviz. Nodes go by number, so a model's names appear only inside labels. */
#include "ir/text.h"

static void add_label_text(struct text *out, const char *text)
{
    struct text printable = {0};

    text_add_printable(&printable, text, strlen(text));
    for (const char *at = text_string(&printable); *at; at++) {
        /* Graphviz expands character entities even in a plain label. */
        if (*at == '&') {
            text_add(out, "&amp;");
            continue;
        }
        text_add(out, *at == '"' || *at == '\\' ? "\\" : "");
        text_add_bytes(out, at, 1);
    }
    text_free(&printable);
}

static void add_box(struct text *out, const struct graph *graph, const struct node *node)
{
    const char *style = node->op == OP_Placeholder ? ", shape=ellipse"
                        : node->op == OP_Const     ? ", shape=plaintext"
                                                   : "";

    text_addf(out, "    n%d_%d [label=\"", graph->index, node->id);
    add_label_text(out, node->op_name);
    text_add(out, "\\n");
    add_label_text(out, node->name);
    text_addf(out, "\"%s];\n", style);
    for (int i = 0; i < node_source_count(node); i++) {
        text_addf(out, "    n%d_%d -> n%d_%d ", graph->index, node_source(node, i)->id,
                  graph->index, node->id);
        if (i < node->input_count)
            text_addf(out, "[label=\"%s\"];\n", shape_label(shape_of(input(node, i))).text);
        else
            text_add(out, "[style=dashed];\n");
    }
}

static void add_result(struct text *out, const struct graph *graph, int index)
{
    text_addf(out, "    r%d_%d [shape=ellipse, label=\"", graph->index, index);
    add_label_text(out, graph->result_names.items[index]);
    text_addf(out, "\"];\n    n%d_%d -> r%d_%d;\n", graph->index,
              graph_result(graph, index)->def->id, graph->index, index);
}

void module_print_dot(const struct module *module, struct text *out)
{
    text_add(out, "digraph model {\n  node [shape=box, fontname=sans];\n");
    for_each_graph (graph, module) {
        text_addf(out, "  subgraph cluster_%d {\n    label=\"", graph->index);
        add_label_text(out, graph->name);
        text_add(out, "\";\n");
        for_each_node (node, graph)
            add_box(out, graph, node);
        for (int i = 0; i < graph_result_count(graph); i++)
            add_result(out, graph, i);
        text_add(out, "  }\n");
    }
    text_add(out, "}\n");
}
