/* What TF.js gets wrong of MatMul and Einsum, and of the steps of all its fused ops. */
#include <ctype.h>
#include <strings.h>

#include "base/mention.h"
#include "ops/gemm/fusion.h"
#include "ops/matmul/einsum.h"
#include "ops/matmul/matmul.h"
#include "targets/tfjs/predicates.h"

enum { MOST_USES_SEARCHED = 64 };

bool has_empty_operand(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (is_empty(input(node, i)))
            return true;
    return is_empty(output(node, 0));
}

void judge_empty_operands(const struct node *node, struct verdict *verdict)
{
    if (has_empty_operand(node)) {
        throws_on(verdict, ON_WASM | ON_WEBGL, "it fails on an empty tensor", NULL);
        erratic_on(verdict, ON_WEBGPU, "it fails on an empty tensor", NULL);
    }
}

/* Unknown sizes are assumed to match, as the batch axes in attention do. */
bool broadcasts_partly(const struct node *node, int operand)
{
    const struct value *own = input(node, operand), *other = input(node, 1 - operand);
    bool repeats = false;

    for (int axis = -3; axis >= -rank_of(own); axis--) {
        if (dim_of(own, axis) != 1 && repeats)
            return true;
        repeats = repeats ||
                  (dim_of(own, axis) == 1 && axis >= -rank_of(other) && dim_of(other, axis) != 1);
    }
    return false;
}

static bool is_view(const struct node *node)
{
    return op_has(node->op, RESHAPES) || node->op == OP_Identity;
}

/* Whether wasm would keep input 1 in packed form. */
static bool packs_operand(const struct node *node)
{
    return op_among(node->op, OP_MatMul, OP_BatchMatMul, OP_BatchMatMulV2) &&
           !matmul_transposes(node, 0) && !matmul_transposes(node, 1);
}

/* Whether a MatMul packs the value, or a view of it, with another width. Searches `budget` uses. */
static bool has_other_packing(const struct value *value, int64_t columns, int *budget)
{
    for (const struct use *use = value->uses; use && (*budget)-- > 0; use = use->next) {
        const struct node *user = use->user;

        if (is_view(user)
                ? use == &user->inputs[0] && has_other_packing(output(user, 0), columns, budget)
                : packs_operand(user) && use == &user->inputs[1] && dim_of(value, -1) != columns)
            return true;
    }
    return false;
}

bool shares_packed_operand(const struct node *node)
{
    const struct value *buffer = input(node, 1);
    int budget = MOST_USES_SEARCHED;

    if (!packs_operand(node))
        return false;
    while (is_view(buffer->def) && budget-- > 0)
        buffer = input(buffer->def, 0);
    return has_other_packing(buffer, dim_of(input(node, 1), -1), &budget);
}

void tfjs_matmul(const struct node *node, struct verdict *verdict)
{
    int ranks[] = {rank_of(input(node, 0)), rank_of(input(node, 1))};

    judge_empty_operands(node, verdict);
    tfjs_not_complex(node, verdict);
    if (dtype_of(output(node, 0)) == DT_INT32)
        throws_on(verdict, ON_WASM, "it takes only floats", "Cast the operands to float32.");
    if (broadcasts_partly(node, 0) || broadcasts_partly(node, 1))
        erratic_on(verdict, ON_ALL,
                   "it pairs the wrong matrices when only some batch axes broadcast",
                   "Broadcast the operands to one batch shape first.");
    if (shares_packed_operand(node))
        wrong_on(verdict, ON_WASM, "it confuses operands that are one tensor in two shapes", NULL);
    if (node->op == OP_BatchMatMulV2 && MIN(ranks[0], ranks[1]) == UNKNOWN && ranks[0] != 2 &&
        ranks[1] != 2)
        risky_on(verdict, ON_ALL, "it is wrong if only some batch axes broadcast",
                 "Give the inputs' shapes with " OPTION("inputs") ".");
}

/* Whether the operand's shape is a suffix of the result's, which is all that wasm broadcasts. */
static bool is_trailing(const struct value *operand, const struct value *result)
{
    bool has_ended = false;

    for (int axis = -1; axis >= -rank_of(operand); axis--) {
        if (dim_of(operand, axis) != 1 && (has_ended || dim_of(operand, axis) == UNKNOWN))
            return false;
        has_ended = has_ended || dim_of(operand, axis) != dim_of(result, axis);
    }
    return rank_of(operand) != UNKNOWN;
}

static void judge_fused_step(const struct node *node, const struct fused_step *step,
                             struct verdict *verdict)
{
    if (step->op == OP_BiasAdd) {
        const struct value *bias = input(node, step->operand);
        const char *why = "the bias must have one value for each channel";

        if (rank_of(bias) == 1 && (dim_of(bias, 0) != 1 || dim_of(output(node, 0), -1) == 1))
            return;
        if (rank_of(bias) == 1 && node->op == OP__FusedMatMul)
            wrong_on(verdict, ON_WASM, why, NULL);
        else
            throws_on(verdict, ON_WASM, why, NULL);
    } else if (!op_among(step->op, OP_Relu, OP_Relu6, OP_Elu, OP_Sigmoid, OP_LeakyRelu, OP_Prelu)) {
        throws_on(verdict, ON_ALL, "TF.js cannot fuse such an op", NULL);
    } else if (step->op == OP_LeakyRelu && node->op == OP_FusedDepthwiseConv2dNative) {
        wrong_on(verdict, ON_ALL, "it never reads LeakyRelu's slope", NULL);
    } else if (step->op == OP_Prelu) {
        int rank = rank_of(input(node, step->operand));

        if (node->op == OP__FusedMatMul && step->operand == FIRST_FUSED_OPERAND) {
            throws_on(verdict, ON_ALL & ~ON_WEBGPU, "it takes Prelu's slopes for a bias", NULL);
            wrong_on(verdict, ON_WEBGPU, "it takes Prelu's slopes for a bias", NULL);
        }
        if (node->op == OP__FusedConv2D && (rank == 2 || rank > 3))
            throws_on(verdict, ON_ALL, "Prelu's slopes must have one axis or three", NULL);
        if (!is_trailing(input(node, step->operand), output(node, 0)))
            wrong_on(verdict, ON_WASM | ON_WEBGPU, "Prelu's slopes do not broadcast there", NULL);
    }
}

/* TF.js looks for a bias in the first place and for an activation in the second. */
void judge_fusion(const struct node *node, struct verdict *verdict)
{
    const struct attr *names = attr_get(node, "fused_ops");
    struct fusion fusion;

    if (!fusion_of_node(node, &fusion))
        return;

    bool has_bias = names->count > 0 && strcasecmp(names->strings[0].bytes, "BiasAdd") == 0;

    for (int i = 0; i < fusion.count; i++)
        judge_fused_step(node, &fusion.steps[i], verdict);
    if (names->count > 2 ||
        (names->count > 0 && !has_bias && strcasecmp(names->strings[0].bytes, "NoOp") != 0))
        wrong_on(verdict, ON_ALL, "it applies only a bias and then one activation", NULL);
    if (names->count == 2 && (fusion.count == 0 || fusion.steps[fusion.count - 1].op == OP_BiasAdd))
        throws_on(verdict, ON_ALL, "the second of its fused ops must be an activation", NULL);
    if (has_bias && attr_int(node, "num_args") != node->input_count - FIRST_FUSED_OPERAND)
        throws_on(verdict, ON_ALL, "num_args does not count its operands", NULL);
}

void tfjs_fused_matmul(const struct node *node, struct verdict *verdict)
{
    bool is_batched = false;

    for (int i = 0; i < 2; i++) {
        const struct shape *shape = shape_of(input(node, i));

        is_batched =
            is_batched || (shape->rank > 2 && shape_product(shape, 0, shape->rank - 2) != 1);
    }
    tfjs_matmul(node, verdict);
    judge_fusion(node, verdict);
    if (is_batched || matmul_transposes(node, 0) || matmul_transposes(node, 1))
        wrong_on(verdict, ON_WASM, "with a transpose or a batch it misplaces the bias", NULL);
}

static bool repeats_label(const struct labels *labels)
{
    for (int i = 0; i < labels->count; i++)
        if (labels_find(labels, labels->at[i]) < i)
            return true;
    return false;
}

static bool mixes_case(const char *equation)
{
    for (const char *letter = equation; *letter; letter++)
        if (isupper((unsigned char)*letter) && strchr(equation, tolower((unsigned char)*letter)))
            return true;
    return false;
}

void tfjs_einsum(const struct node *node, struct verdict *verdict)
{
    struct einsum einsum;

    if (!einsum_of_node(node, &einsum) || einsum.has_ellipsis)
        throws_on(
            verdict, ON_ALL, "it takes no ellipsis",
            "Give the inputs' shapes with " OPTION("inputs") ", so that the ranks are known.");
    else if (repeats_label(&einsum.operands[0]) || repeats_label(&einsum.operands[1]) ||
             repeats_label(&einsum.result))
        throws_on(verdict, ON_ALL, "it takes no repeated label", NULL);
    risky_on(verdict, ON_WEBGPU, "for some equations it keeps a summed axis", NULL);
    if (mixes_case(attr_string(node, "equation")))
        wrong_on(verdict, ON_ALL, "it takes a capital label for the small one", NULL);
}
