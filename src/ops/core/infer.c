#include "ops/core/infer.h"

#include "ops/control/control_flow.h"
#include "ops/control/list_types.h"
#include "ops/core/ops.h"

bool evaluate_node(const struct node *node, struct tensor *const *in, struct tensor **out,
                   struct diagnostic *err)
{
    struct runtime runtime = {.limits = node->graph->module->limits};
    struct kernel_call call = {.node = node,
                               .in_count = node->input_count,
                               .out_count = node->output_count,
                               .in = in,
                               .out = out,
                               .runtime = &runtime,
                               .err = err};
    bool ok = kernel_run(&call);

    runtime_free(&runtime);
    return ok;
}

bool can_evaluate(const struct node *node)
{
    if (op_has(node->op, STATEFUL) || !op_has_kernel(node->op) || node->flaw)
        return false;
    for (int i = 0; i < node->output_count; i++)
        if (dtype_size(dtype_of(output(node, i))) == 0)
            return false;
    return node->output_count > 0;
}

static void note_flaw(struct node *node, const struct diagnostic *err)
{
    node->flaw = module_intern(node->graph->module, error_line(err).text);
}

static void apply_shape_rule(struct node *node)
{
    struct type *in = xcalloc((size_t)node->input_count + (size_t)node->output_count, sizeof *in);
    struct diagnostic err;
    struct shape_call call = {.node = node,
                              .in_count = node->input_count,
                              .out_count = node->output_count,
                              .in = in,
                              .out = in + node->input_count,
                              .err = &err};
    bool has_dtypes = true;

    for (int i = 0; i < node->input_count; i++) {
        in[i] = input(node, i)->type;
        has_dtypes = has_dtypes && (in[i].dtype != DT_UNKNOWN || op_has(node->op, CONTROL));
    }
    node->flaw = NULL;
    if (has_dtypes && !shape_rule_run(&call))
        note_flaw(node, &err);
    for (int i = 0; i < node->output_count; i++) {
        if (!has_dtypes || node->flaw)
            call.out[i].shape = UNKNOWN_SHAPE;
        value_set_type(output(node, i), &call.out[i]);
    }
    free(in);
}

/* An output of unknown size may come from Where or Unique, and is measured afterwards. */
static bool is_small_and_constant(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (!input(node, i)->type.value)
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (shape_elements(shape_of(output(node, i))) > SMALL_ELEMENTS)
            return false;
    return can_evaluate(node);
}

static void infer_values(struct node *node)
{
    int count = node->input_count + node->output_count;
    struct tensor **in = xcalloc((size_t)count, sizeof(struct tensor *)),
                  **out = in + node->input_count;
    struct diagnostic err;

    for (int i = 0; i < node->input_count; i++)
        in[i] = tensor_retain(input(node, i)->type.value);
    if (!evaluate_node(node, in, out, &err))
        note_flaw(node, &err);
    for (int i = 0; i < node->output_count && out[i]; i++) {
        struct type type = {.dtype = out[i]->dtype, .shape = out[i]->shape};

        type.value = out[i]->count <= SMALL_ELEMENTS ? out[i] : NULL;
        value_set_type(output(node, i), &type);
    }
    tensors_release(in, count);
    free(in);
}

static void infer_const(struct node *node)
{
    struct constant *constant = attr_constant(node, "value");
    struct type type = {.dtype = constant->dtype, .shape = constant->shape};
    struct diagnostic err;

    if (constant->count <= SMALL_ELEMENTS) {
        if (constant_pin(constant, &err))
            type.value = constant->tensor;
        else
            note_flaw(node, &err);
    }
    value_set_type(output(node, 0), &type);
}

void infer_node(struct node *node)
{
    if (node->op == OP_Const) {
        infer_const(node);
        return;
    }
    if (node->op == OP_Unknown ||
        (node->op == OP_Placeholder && dtype_of(output(node, 0)) != DT_UNKNOWN))
        return;
    apply_shape_rule(node);
    if (node->flaw || node->output_count == 0)
        return;
    if (is_small_and_constant(node))
        infer_values(node);
    else if (dtype_of(output(node, 0)) == DT_VARIANT)
        infer_list(node);
    else
        infer_partial_values(node);
}

bool infer_graph(struct graph *graph, struct diagnostic *err)
{
    int round = 0;

    if (!graph_sort(graph, err))
        return false;

    bool has_loops = forget_back_edges(graph);

    do {
        for_each_node (node, graph)
            infer_node(node);
    } while (has_loops && widen_back_edges(graph, round++));
    return true;
}
