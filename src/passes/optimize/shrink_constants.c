/*
 * A few bytes of a GraphDef can declare a huge constant of one value, which must not be stored.
 *
 *     Const([1000,1000] of 0.5)   =>   Fill([1000,1000], 0.5)
 */
#include "passes/passes.h"
#include "passes/roles.h"

/* A Fill runs on every call, and a layer may then have to repack its weights each time too. */
enum { MOST_STORED = 1 << 14, MOST_STORED_WEIGHTS = 1 << 20 };

static bool feeds_layer(const struct value *value)
{
    for_each_use (use, value)
        if (is_layer(use->user))
            return true;
    return false;
}

static void shrink(const struct target *target, struct node *node)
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
    struct verdict verdict = target->judge(fill->def);

    if (!verdict_backends(&verdict, OUTCOME_RISKY))
        value_replace(output(node, 0), fill);
}

bool shrink_constants(struct pass *pass)
{
    for_each_module_node (node, pass->module)
        if (node->op == OP_Const)
            shrink(pass->target, node);
    return true;
}
