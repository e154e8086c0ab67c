/* A few bytes of a GraphDef can declare a huge constant of one value. It must not be downloaded. */
#include "passes/passes.h"
#include "passes/roles.h"
#include "targets/tfjs/tfjs.h"

/* TF.js fills it again on every run, and wasm then packs a layer's weights again too. */
enum { MOST_STORED = 1 << 14, MOST_STORED_WEIGHTS = 1 << 20 };

static bool feeds_layer(const struct value *value)
{
    for_each_use (use, value)
        if (is_layer(use->user))
            return true;
    return false;
}

static void shrink(struct node *node)
{
    const struct constant *constant = attr_constant(node, "value");
    const struct tensor *element = constant_repeated_element(constant);
    struct builder b = {node->graph, node->name};

    if (!element || constant->count <= MOST_STORED ||
        (constant->count <= MOST_STORED_WEIGHTS && feeds_layer(output(node, 0))) ||
        !is_reshape_target(&constant->shape))
        return;

    struct value *sizes = emit_int_vector(&b, constant->shape.dims, constant->shape.rank);
    struct value *fill =
        emit2(&b, OP_Fill, sizes, emit_tensor(&b, tensor_view(element, 0, &SCALAR_SHAPE)));
    struct verdict verdict = tfjs_judge(fill->def);

    if (!verdict_backends(&verdict, OUTCOME_RISKY))
        value_replace(output(node, 0), fill);
}

bool shrink_constants(struct pass *pass)
{
    for_each_graph (graph, pass->module)
        for_each_node (node, graph)
            if (node->op == OP_Const)
                shrink(node);
    return true;
}
