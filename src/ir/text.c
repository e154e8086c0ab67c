#include "ir/text.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_ELEMENTS_SHOWN = 16 };

struct printer {
    struct text *out;
    enum print_style style;
    const char **labels; /* by node id: names made unique within the graph */
    struct arena arena;
};

static void print_quoted(struct text *out, const char *bytes, size_t size)
{
    text_add(out, "\"");
    for (size_t i = 0; i < size; i++) {
        if (isprint((unsigned char)bytes[i]) && bytes[i] != '"' && bytes[i] != '\\')
            text_add_bytes(out, &bytes[i], 1);
        else
            text_addf(out, "\\x%02x", (unsigned char)bytes[i]);
    }
    text_add(out, "\"");
}

bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_./~+-", c));
}

static void print_word(struct text *out, const char *word)
{
    bool is_plain = *word && !is_one_of(word, "return after");

    for (const char *at = word; *at; at++)
        is_plain = is_plain && is_word_character(*at);
    if (is_plain)
        text_add(out, word);
    else
        print_quoted(out, word, strlen(word));
}

static void print_element(struct text *out, const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_STRING)
        print_quoted(out, tensor->strings[index].bytes, tensor->strings[index].size);
    else if (tensor->dtype == DT_COMPLEX64)
        text_addf(out, "%.9g, %.9g", tensor->f32[2 * index], tensor->f32[2 * index + 1]);
    else if (dtype_is_float(tensor->dtype) || dtype_is_complex(tensor->dtype))
        text_addf(out, "%.*g", dtype_size(tensor->dtype) > 4 ? 17 : 9, tensor_get(tensor, index));
    else
        text_addf(out, "%" PRId64, tensor_get_int(tensor, index));
}

static void print_constant(struct printer *p, const struct constant *constant)
{
    bool is_shown = p->style == PRINT_EXACT || constant->count <= MOST_ELEMENTS_SHOWN;
    struct tensor *tensor = is_shown ? constant_load(constant, NULL) : NULL;

    text_addf(p->out, "%s%s{%s", dtype_name(constant->dtype), shape_label(&constant->shape).text,
              tensor ? "" : "...");
    for (int64_t i = 0; tensor && i < tensor->count; i++) {
        text_add(p->out, i ? ", " : "");
        print_element(p->out, tensor, i);
    }
    text_add(p->out, "}");
    tensor_release(tensor);
}

static void print_graph_name(struct text *out, const struct graph *graph)
{
    char *name = graph->index == 0 ? xstrdup("main") : xformat("%s.%d", graph->name, graph->index);

    print_word(out, name);
    free(name);
}

static void print_attr_item(struct printer *p, const struct attr *attr, int i)
{
    switch (attr->kind) {
    case ATTR_INT:
        text_addf(p->out, "%" PRId64, attr->ints[i]);
        break;
    case ATTR_FLOAT:
        text_addf(p->out, "%.9g", attr->floats[i]);
        break;
    case ATTR_BOOL:
        text_add(p->out, attr->ints[i] ? "true" : "false");
        break;
    case ATTR_STRING:
        print_quoted(p->out, attr->strings[i].bytes, attr->strings[i].size);
        break;
    case ATTR_TYPE:
        text_add(p->out, dtype_name(dtype_from_number(attr->ints[i])));
        break;
    case ATTR_SHAPE:
        text_add(p->out, shape_label(&attr->shapes[i]).text);
        break;
    case ATTR_TENSOR:
        print_constant(p, attr->constants[i]);
        break;
    case ATTR_FUNC:
        print_graph_name(p->out, attr->graphs[i]);
    }
}

static void print_attr(struct printer *p, const struct attr *attr)
{
    print_word(p->out, attr->name);
    text_add(p->out, attr->is_list ? "=(" : "=");
    for (int i = 0; i < attr->count; i++) {
        text_add(p->out, i ? ", " : "");
        print_attr_item(p, attr, i);
    }
    text_add(p->out, attr->is_list ? ")" : "");
}

static void print_value(struct printer *p, const struct value *value)
{
    print_word(p->out, p->labels[value->def->id]);
    if (value->index > 0)
        text_addf(p->out, ":%d", value->index);
}

static void print_controls(struct printer *p, const struct node *node)
{
    for (int i = 0; i < node->control_count; i++) {
        text_add(p->out, i ? ", " : " after ");
        print_word(p->out, p->labels[control_input(node, i)->id]);
    }
}

static void print_type(struct text *out, const struct value *value)
{
    text_addf(out, "%s%s", dtype_name(dtype_of(value)), shape_label(shape_of(value)).text);
}

static void print_node(struct printer *p, const struct node *node)
{
    struct attrs defaults = op_schema(node->graph->module, node->op);
    const char *separator = "";

    text_add(p->out, "    ");
    print_word(p->out, p->labels[node->id]);
    text_add(p->out, " = ");
    print_word(p->out, node->op_name);
    text_add(p->out, "(");
    for (int i = 0; i < node->input_count; i++, separator = ", ") {
        text_add(p->out, separator);
        print_value(p, input(node, i));
    }
    for (int i = 0; i < node->attrs.count; i++) {
        const struct attr *attr = &node->attrs.items[i], *usual = attrs_find(defaults, attr->name);

        if (!usual || usual->count == ATTR_REQUIRED || !attr_equal(attr, usual)) {
            text_add(p->out, separator);
            print_attr(p, attr);
            separator = ", ";
        }
    }
    text_add(p->out, ")");
    print_controls(p, node);
    for (int i = 0; p->style == PRINT_TYPES && node->op != OP_Const && i < node->output_count;
         i++) {
        text_add(p->out, i ? ", " : "  # ");
        print_type(p->out, output(node, i));
    }
    text_add(p->out, "\n");
}

static void label_nodes(struct printer *p, const struct graph *graph)
{
    struct strmap taken = {0};

    p->labels = arena_alloc(&p->arena, (size_t)graph->id_limit, sizeof *p->labels);
    for (int i = 0; i < graph->args.count; i++) {
        p->labels[graph->args.items[i]->id] = graph->arg_names.items[i];
        strmap_put(&taken, graph->arg_names.items[i], p);
    }
    for_each_node (node, graph) {
        const char *label = node->name;

        if (p->labels[node->id])
            continue;
        while (strmap_put(&taken, label, p))
            label = arena_format(&p->arena, "%s.%d", label, node->id);
        p->labels[node->id] = label;
    }
    strmap_free(&taken);
}

static void print_graph(struct printer *p, const struct graph *graph)
{
    label_nodes(p, graph);
    text_add(p->out, "graph ");
    print_graph_name(p->out, graph);
    text_add(p->out, "(");
    for (int i = 0; i < graph->args.count; i++) {
        text_add(p->out, i ? ", " : "");
        print_word(p->out, graph->arg_names.items[i]);
        text_add(p->out, ": ");
        print_type(p->out, output(graph->args.items[i], 0));
    }
    text_add(p->out, ") {\n");
    for_each_node (node, graph)
        if (node->op != OP_Placeholder || graph_arg_index(graph, node) == UNKNOWN)
            print_node(p, node);
    text_add(p->out, "    return");
    for (int i = 0; i < graph_result_count(graph); i++) {
        text_add(p->out, i ? ", " : " ");
        print_word(p->out, graph->result_names.items[i]);
        text_add(p->out, "=");
        print_value(p, graph_result(graph, i));
    }
    print_controls(p, graph->sink);
    text_add(p->out, "\n}\n");
}

void module_print(const struct module *module, enum print_style style, struct text *out)
{
    struct printer printer = {.out = out, .style = style};

    for_each_graph (graph, module)
        print_graph(&printer, graph);
    arena_free(&printer.arena);
}
