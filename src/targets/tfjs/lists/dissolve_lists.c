/*
 * TF.js changes lists in place, ignores reserved elements and frees others too early. So only two
 * forms of list are written: those that a loop only reads, and those that accumulators.c makes.
 * Every other list becomes a tensor with a row for each element.
 *
 *     GetItem(SetItem(Reserve(n), i, x), k)   =>   Gather(Select(range(n) == i, x, zeros), k)
 */
#include "base/mention.h"
#include "ir/calls.h"
#include "ops/control/list_types.h"
#include "passes/control/lists.h"
#include "passes/control/loops.h"
#include "passes/prepare.h"
#include "targets/tfjs/passes.h"

enum { MOST_ELEMENTS_READ = 256 };

/* The values through which one list passes, as a union-find set. Its root has the facts. */
struct web {
    const struct value *value;
    struct web *parent;
    struct list_type type;
    enum dtype dtype;
    bool has_type, is_kept, is_stacked;
    bool is_read_in_function, has_other_ops; /* than FromTensor and GetItem */
    const struct node *writer, *joiner;      /* the first of each */
    const struct node *culprit;
    const char *problem;
};

struct dissolver {
    struct pass *pass;
    struct strmap by_value;
    VEC(struct web *) webs;
    struct arena arena;
};

static struct web *root_of(struct web *web)
{
    while (web->parent != web)
        web = web->parent = web->parent->parent;
    return web;
}

static struct web *web_of(struct dissolver *d, const struct value *value)
{
    struct web *web = value_map_get(&d->by_value, value);

    if (!web) {
        web = arena_alloc(&d->arena, 1, sizeof *web);
        *web = (struct web){.value = value, .parent = web};
        value_map_put(&d->by_value, value, web);
        vec_push(&d->webs, web);
    }
    return root_of(web);
}

/* Returns the list that a list op makes or is given. */
static const struct value *list_of(const struct node *node)
{
    return dtype_is_handle(dtype_of(input(node, 0))) ? input(node, 0) : output(node, 0);
}

static void link_values(struct dissolver *d, const struct value *a, const struct value *b)
{
    if (dtype_of(a) == DT_VARIANT || dtype_of(b) == DT_VARIANT) {
        struct web *root = web_of(d, a);

        web_of(d, b)->parent = root;
    }
}

static void link_node(struct dissolver *d, const struct node *node)
{
    if (op_has(node->op, LIST_OP) && node->op != OP_TensorListGetItem &&
        dtype_of(output(node, 0)) == DT_VARIANT)
        link_values(d, list_of(node), output(node, 0));
    for (int i = 0; node_is_while(node) && i < node->input_count; i++) {
        link_values(d, output(node, i), input(node, i));
        link_values(d, output(node, i), function_arg(loop_cond(node), i));
        link_values(d, output(node, i), function_arg(loop_body(node), i));
        link_values(d, output(node, i), graph_result(loop_body(node), i));
    }
    for (int k = 0; k < node_branch_count(node); k++) {
        for (int i = 1; i < node->input_count; i++)
            link_values(d, input(node, i), function_arg(node_branch(node, k), i - 1));
        for (int i = 0; i < node->output_count; i++)
            link_values(d, output(node, i), graph_result(node_branch(node, k), i));
    }
}

static void note_problem(struct web *web, const struct node *culprit, const char *problem)
{
    if (!web->problem) {
        web->culprit = culprit;
        web->problem = problem;
    }
}

static void add_type(struct web *web, const struct value *list)
{
    struct list_type type = list_type_of(&list->type);

    web->type = web->has_type ? list_type_relax(&web->type, &type) : type;
    web->dtype = list->type.element_dtype;
    web->has_type = true;
}

static bool has_equal_lengths(const struct node *split)
{
    double length;

    return dim_of(input(split, 2), 0) > 0 && is_uniform(input(split, 2), &length);
}

static void survey_list_op(struct dissolver *d, const struct node *node)
{
    struct web *web = web_of(d, list_of(node));

    web->is_kept |= support_allows(&d->pass->options->support, node);
    if (node->flaw)
        note_problem(web, node, node->flaw);
    if (dtype_of(output(node, 0)) == DT_VARIANT)
        add_type(web, output(node, 0));
    if (node->op == OP_TensorListGetItem)
        web->is_read_in_function |= node->graph != d->pass->module->main;
    else if (node->op != OP_TensorListFromTensor)
        web->has_other_ops = true;
    switch (node->op) {
    case OP_TensorListSetItem:
    case OP_TensorListPushBack:
    case OP_TensorListScatterIntoExistingList:
        web->writer = web->writer ? web->writer : node;
        break;
    case OP_TensorListStack:
    case OP_TensorListGather:
        web->is_stacked = true;
        break;
    case OP_TensorListConcat:
    case OP_TensorListConcatV2:
        web->joiner = web->joiner ? web->joiner : node;
        break;
    case OP_TensorListSplit:
        if (!has_equal_lengths(node))
            note_problem(web, node, "its elements may differ in shape");
        break;
    case OP_TensorListElementShape:
        note_problem(web, node, "the shape that it declares is used as a value");
        break;
    default:
        break;
    }
}

/* Notes a problem for each list that is made or used by neither a list op nor control flow. */
static void survey_edges(struct dissolver *d, const struct node *node)
{
    bool passes_lists =
        op_has(node->op, CONTROL) && (node->graph != d->pass->module->main ||
                                      (node->op != OP_Placeholder && node->op != OP_Results));

    for (int i = 0; !passes_lists && i < node->input_count + node->output_count; i++) {
        const struct value *value =
            i < node->input_count ? input(node, i) : output(node, i - node->input_count);

        if (dtype_of(value) == DT_VARIANT &&
            (!op_has(node->op, LIST_OP) || web_of(d, value) != web_of(d, list_of(node))))
            note_problem(web_of(d, value), node->op == OP_Results ? value->def : node,
                         "it is handled as a whole, or lies within another list");
    }
}

static void judge_web(struct dissolver *d, struct web *web)
{
    const struct shape *element = &web->type.element;
    bool may_differ = web->writer && !web->is_stacked && !shape_is_known(element);

    if (dtype_size(web->dtype) == 0)
        note_problem(web, web->value->def, "its elements are no plain tensors");
    if ((web->writer || web->type.is_blank) &&
        (element->rank == UNKNOWN || element->rank == MAX_RANK))
        note_problem(web, web->value->def, "the rank of its elements is unknown");
    if (may_differ && web->joiner && shape_dim(element, 0) == UNKNOWN)
        note_problem(web, web->joiner,
                     "its elements may differ in size, and no loop writes them in order");
    if (web->problem) {
        add_error(d->pass->diagnostics, CAUSE_UNSUPPORTED, web->culprit->name,
                  "TF.js cannot be trusted with this list, and it cannot become a tensor: %s",
                  web->problem);
        diagnose_remedy(d->pass->diagnostics,
                        "Fix the input shapes with " OPTION(
                            "inputs") ", or give the "
                                      "TensorArray an element_shape and export again.");
    } else if (may_differ) {
        add_warning(
            d->pass->diagnostics, web->writer->name,
            "this list becomes a tensor, which is right only if its elements have one shape");
    }
}

/* Whether the list only holds a loop's inputs. TF.js scans it on each read, so it must be short. */
static bool is_only_read(const struct web *web)
{
    bool is_short = web->type.length != UNKNOWN && web->type.length <= MOST_ELEMENTS_READ;

    return web->is_read_in_function && !web->has_other_ops && !web->problem &&
           (is_short || web->dtype == DT_STRING);
}

static void survey(struct dissolver *d, const node_vec *kept)
{
    for_each_module_node (node, d->pass->module)
        if (!node->flaw || op_has(node->op, LIST_OP))
            link_node(d, node);
    for (int i = 0; i < kept->count; i++)
        if (!kept->items[i]->removed)
            web_of(d, output(kept->items[i], 0))->is_kept = true;
    for_each_graph (graph, d->pass->module) {
        for_each_node (node, graph) {
            if (op_has(node->op, LIST_OP))
                survey_list_op(d, node);
            survey_edges(d, node);
        }
        survey_edges(d, graph->sink);
    }
    for (int i = 0; i < d->webs.count; i++) {
        struct web *web = d->webs.items[i];

        web->is_kept |= is_only_read(web);
        if (web->parent == web && web->has_type && !web->is_kept)
            judge_web(d, web);
    }
}

static bool dissolves(const struct web *web)
{
    return web->has_type && !web->is_kept && !web->problem;
}

/* The rules that build the dense form read these types before anything is inferred again. */
static void retype(struct value *list, const struct web *web)
{
    struct type type = {.dtype = web->dtype, .shape = web->type.element};

    if (type.shape.rank != UNKNOWN &&
        !shape_insert(&type.shape, 0, list_type_of(&list->type).length))
        type.shape = UNKNOWN_SHAPE;
    value_set_type(list, &type);
}

static void dissolve_graph(struct dissolver *d, struct graph *graph)
{
    struct list_op {
        struct node *node;
        struct elements elements;
    };
    VEC(struct list_op) jobs = {0};

    for_each_node (node, graph) {
        const struct web *web = op_has(node->op, LIST_OP) ? web_of(d, list_of(node)) : NULL;

        if (web && dissolves(web))
            vec_push(&jobs, (struct list_op){node, {web->dtype, web->type.element}});
    }
    for_each_node (node, graph)
        for (int i = 0; op_has(node->op, CONTROL) && i < node->output_count; i++)
            if (dtype_of(output(node, i)) == DT_VARIANT && dissolves(web_of(d, output(node, i))))
                retype(output(node, i), web_of(d, output(node, i)));
    for (int i = 0; i < jobs.count; i++)
        make_dense(jobs.items[i].node, &jobs.items[i].elements);
    vec_free(&jobs);
}

static bool has_lists(const struct module *module)
{
    for_each_module_node (node, module)
        if (op_has(node->op, LIST_OP))
            return true;
    return false;
}

enum op_fate fate_of_lists(enum op op)
{
    if (op_among(op, OP_TensorListFromTensor, OP_TensorListGetItem, OP_EmptyTensorList,
                 OP_TensorListPushBack, OP_TensorListLength, OP_TensorListStack))
        return FATE_MAY_GO;
    /* An Optional goes with its readers. */
    return op_has(op, LIST_OP) || op_among(op, OP_OptionalFromValue, OP_OptionalNone) ? FATE_GONE
                                                                                      : FATE_KEPT;
}

bool dissolve_lists(struct pass *pass)
{
    struct dissolver d = {.pass = pass};
    node_vec kept = {0};

    if (!has_lists(pass->module))
        return true;
    for_each_module_node (node, pass->module)
        if (node_is_while(node) && !node->flaw)
            rewrite_accumulators(node, &pass->options->support, &kept);

    bool ok = tidy_module(pass->module, pass->err);

    if (ok) {
        survey(&d, &kept);
        for_each_graph (graph, pass->module)
            dissolve_graph(&d, graph);
    }
    vec_free(&kept);
    vec_free(&d.webs);
    strmap_free(&d.by_value);
    arena_free(&d.arena);
    return ok;
}
