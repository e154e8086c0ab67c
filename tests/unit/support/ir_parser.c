#include "unit/support/ir_parser.h"

#include <ctype.h>

#include "base/rng.h"
#include "ir/calls.h"
#include "ir/text.h"
#include "unit/support/harness.h"

enum { MOST_LIST_ITEMS = 64 };

/* A name that stands for an input, which is linked once the graph's nodes are all there. */
struct reference {
    const char *name;
    int index;
    struct value *literal;
};

struct link {
    struct node *user;
    int position; /* CONTROL_PORT for a control edge */
    struct reference to;
};

struct parser {
    const char *at;
    struct module *module;
    struct graph *graph;
    struct strmap nodes, graphs;
    VEC(struct link) links;
    struct rng rng;
};

static char peek(struct parser *p)
{
    while (isspace((unsigned char)*p->at) || *p->at == '#')
        p->at += *p->at == '#' ? strcspn(p->at, "\n") : 1;
    return *p->at;
}

static bool accept(struct parser *p, const char *token)
{
    size_t length = strlen(token);

    if (!peek(p) || !starts_with(p->at, token) ||
        (isalpha((unsigned char)*token) && is_word_character(p->at[length])))
        return false;
    p->at += length;
    return true;
}

static void expect(struct parser *p, const char *token)
{
    ck_assert_msg(accept(p, token), "expected %s at: %.60s", token, p->at);
}

static struct string parse_string(struct parser *p)
{
    bool quoted = accept(p, "\"");
    char *bytes = arena_alloc(&p->module->arena, strcspn(p->at, quoted ? "\"" : " \n") + 1, 1);
    size_t size = 0;

    while (quoted ? *p->at && *p->at != '"' : is_word_character(*p->at)) {
        bool escaped = *p->at == '\\';

        bytes[size++] =
            escaped ? (char)strtol((char[]){p->at[2], p->at[3], '\0'}, NULL, 16) : *p->at;
        p->at += escaped ? 4 : 1;
    }
    ck_assert_msg(quoted || size > 0, "expected a word at: %.60s", p->at);
    p->at += quoted;
    return (struct string){bytes, size};
}

static const char *parse_word(struct parser *p)
{
    return parse_string(p).bytes;
}

static double parse_number(struct parser *p)
{
    const char *word = parse_word(p);

    return streq(word, "true") ? 1 : strtod(word, NULL);
}

static struct shape parse_shape(struct parser *p)
{
    struct shape shape;

    ck_assert_msg(peek(p) == '[' && shape_parse(&p->at, &shape), "expected a shape at: %.60s",
                  p->at);
    return shape;
}

/* Elements in braces, of which the last repeats; without braces, seeded numbers from 0.25 to 1. */
static struct constant *parse_constant(struct parser *p, enum dtype dtype)
{
    struct shape shape = parse_shape(p);
    struct tensor *tensor = tensor_new(dtype, &shape);
    int64_t given = 0;

    if (!accept(p, "{")) {
        for (; given < tensor->count; given++)
            tensor_set(tensor, given,
                       (0.25 + 0.75 * rng_unit(&p->rng)) *
                           (shape.rank > 1 && rng_below(&p->rng, 2) ? -1 : 1));
        return constant_from_tensor(tensor);
    }
    for (; !accept(p, "}"); given++, accept(p, ",")) {
        ck_assert_msg(given < tensor->count, "too many elements at: %.60s", p->at);
        if (dtype == DT_STRING) {
            struct string element = parse_string(p);

            tensor_set_string(tensor, given, element.bytes, element.size);
        } else {
            tensor_set(tensor, given, parse_number(p));
        }
    }
    if (given > 0)
        tensor_fill(tensor, given, tensor->count - given, tensor, given - 1);
    return constant_from_tensor(tensor);
}

/* Printing adds each function's number to its name. */
static struct graph *graph_named(struct parser *p, const char *name)
{
    struct graph *graph = streq(name, "main") ? p->module->main : strmap_get(&p->graphs, name);

    if (!graph) {
        graph = graph_new(p->module, arena_strndup(&p->module->arena, name, strcspn(name, ".")));
        strmap_put(&p->graphs, name, graph);
    }
    return graph;
}

static void parse_attr_item(struct parser *p, enum attr_kind kind, void *items, int i)
{
    if (kind == ATTR_INT || kind == ATTR_BOOL)
        ((int64_t *)items)[i] = (int64_t)parse_number(p);
    else if (kind == ATTR_FLOAT)
        ((float *)items)[i] = (float)parse_number(p);
    else if (kind == ATTR_STRING)
        ((struct string *)items)[i] = parse_string(p);
    else if (kind == ATTR_TYPE)
        ((int64_t *)items)[i] = dtype_from_name(parse_word(p));
    else if (kind == ATTR_SHAPE)
        ((struct shape *)items)[i] = parse_shape(p);
    else if (kind == ATTR_FUNC)
        ((struct graph **)items)[i] = graph_named(p, parse_word(p));
    else
        ((struct constant **)items)[i] = parse_constant(p, dtype_from_name(parse_word(p)));
}

static struct attr parse_attr(struct parser *p, enum op op, const char *name)
{
    const struct attr *schema = attrs_find(op_schema(p->module, op), name);

    ck_assert_msg(schema, "%s has no attribute %s", op_name(op), name);

    void *items = arena_alloc(&p->module->arena, MOST_LIST_ITEMS, attr_item_size(schema->kind));
    struct attr attr = {name, schema->kind, accept(p, "("), 0, {items}};

    if (!attr.is_list)
        parse_attr_item(p, attr.kind, items, attr.count++);
    for (; attr.is_list && !accept(p, ")"); accept(p, ","))
        parse_attr_item(p, attr.kind, items, attr.count++);
    return attr;
}

/* `word` has been read: a node's name, the dtype of a constant, or a number. */
static struct reference parse_reference(struct parser *p, const char *word)
{
    bool is_number = isdigit((unsigned char)word[*word == '-']);

    if (!is_number && peek(p) != '[')
        return (struct reference){word, accept(p, ":") ? (int)parse_number(p) : 0, NULL};

    struct constant *constant =
        is_number ? constant_from_tensor(
                        tensor_scalar(strchr(word, '.') ? DT_FLOAT : DT_INT32, strtod(word, NULL)))
                  : parse_constant(p, dtype_from_name(word));
    struct node *node =
        node_new(p->graph, OP_Const, "literal", NO_VALUES, ATTRS(TENSOR_ATTR("value", constant)));

    constant_release(constant);
    return (struct reference){.literal = output(node, 0)};
}

static void parse_controls(struct parser *p, struct node *node)
{
    for (bool more = accept(p, "after"); more; more = accept(p, ",")) {
        const char *name = parse_word(p);

        vec_push(&p->links, (struct link){node, CONTROL_PORT, {.name = name}});
    }
}

static void parse_node(struct parser *p)
{
    const char *name = parse_word(p);
    VEC(struct attr) attrs = {0};
    int first_link = p->links.count;
    struct diagnostic err;

    expect(p, "=");

    const char *spelling = parse_word(p);
    enum op op = module_find_op(p->module, spelling);

    for (expect(p, "("); !accept(p, ")"); accept(p, ",")) {
        const char *word = parse_word(p);
        struct link link = {.position = p->links.count - first_link};

        if (accept(p, "=")) {
            vec_push(&attrs, parse_attr(p, op, word));
        } else {
            link.to = parse_reference(p, word);
            vec_push(&p->links, link);
        }
    }

    struct attrs all = {attrs.items, attrs.count};
    int count = p->links.count - first_link;

    ck_assert_msg(node_check_form(p->module, op, count, all, &err), "%s: %s", name,
                  error_line(&err).text);

    struct node *node = node_new(p->graph, op, name, (struct values){NULL, count}, all);

    node->op_name = spelling;
    strmap_put(&p->nodes, name, node);
    for (int i = first_link; i < p->links.count; i++)
        p->links.items[i].user = node;
    for (int i = 0; i < attrs.count; i++)
        for (int k = 0; attrs.items[i].kind == ATTR_TENSOR && k < attrs.items[i].count; k++)
            constant_release(attrs.items[i].constants[k]);
    vec_free(&attrs);
    parse_controls(p, node);
}

static void link_up(struct parser *p, const struct link *link)
{
    struct node *source =
        link->to.literal ? link->to.literal->def : strmap_get(&p->nodes, link->to.name);

    ck_assert_msg(source, "there is no node %s", link->to.name);
    if (source->op == OP_Unknown || node_branch_count(source) > 0)
        node_grow_outputs(source, link->to.index + 1);
    if (link->position == CONTROL_PORT)
        node_add_control(link->user, source);
    else
        node_set_input(link->user, link->position, output(source, link->to.index));
}

static void parse_args(struct parser *p)
{
    for (expect(p, "("); !accept(p, ")"); accept(p, ",")) {
        const char *name = parse_word(p);

        expect(p, ":");

        enum dtype dtype = dtype_from_name(parse_word(p));
        struct shape shape = parse_shape(p);

        strmap_put(&p->nodes, name, graph_add_arg(p->graph, name, dtype, &shape)->def);
    }
}

static void parse_results(struct parser *p)
{
    do {
        const char *name = parse_word(p);
        struct link link = {p->graph->sink, graph_result_count(p->graph), {0}};

        link.to = parse_reference(p, accept(p, "=") ? parse_word(p) : name);
        graph_add_result(p->graph, name, NULL);
        vec_push(&p->links, link);
    } while (accept(p, ","));
    parse_controls(p, p->graph->sink);
}

static void parse_graph(struct parser *p)
{
    p->graph = graph_named(p, parse_word(p));
    parse_args(p);
    expect(p, "{");
    while (!accept(p, "return"))
        parse_node(p);
    parse_results(p);
    expect(p, "}");
    for (int i = 0; i < p->links.count; i++)
        link_up(p, &p->links.items[i]);
    vec_free(&p->links);
    strmap_free(&p->nodes);
}

struct module *parse_ir(const char **text)
{
    struct parser parser = {.at = *text, .module = module_new(&default_limits)};

    parser.module->has_signature = true;
    while (accept(&parser, "graph"))
        parse_graph(&parser);
    /* An If has as many outputs as its branches have results, and those are read after it. */
    for_each_graph (graph, parser.module)
        for_each_node (node, graph)
            if (node_branch_count(node) > 0)
                node_grow_outputs(node, graph_result_count(node_branch(node, 0)));
    strmap_free(&parser.graphs);
    *text = parser.at;
    return parser.module;
}
