/* Says why a node whose op TF.js lacks is still there, and what the user can do about that. */
#include "base/mention.h"
#include "passes/decompose/decompose.h"
#include "passes/pipeline.h"
#include "targets/tfjs/tfjs.h"

/* The operands that a lowering must know, under their names in TensorFlow's Python API. */
static const struct {
    enum op op;
    int index;
    const char *name;
} fixed_operands[] = {
    {OP_ConcatOffset, 0, "axis"},
    {OP_MaxPoolV2, 1, "ksize"},
    {OP_MaxPoolV2, 2, "strides"},
    {OP_MirrorPadGrad, 1, "paddings"},
    {OP_QuantizeAndDequantizeV3, 3, "num_bits"},
    {OP_ReduceJoin, 1, "axis"},
    {OP_RegexReplace, 1, "pattern"},
    {OP_RegexReplace, 2, "rewrite"},
    {OP_Roll, 2, "axis"},
    {OP_SparseReduceMax, 3, "axis"},
    {OP_SparseReduceSum, 3, "axis"},
    {OP_StringSplitV2, 1, "sep"},
    {OP_StatelessRandomNormal, 1, "seed"},
    {OP_StatelessRandomNormalV2, 1, "seed"},
    {OP_StatelessRandomUniform, 1, "seed"},
    {OP_StatelessRandomUniformV2, 1, "seed"},
};

static struct finding obstacle(const char *why, const char *way_out)
{
    return (struct finding){.outcome = OUTCOME_THROWS, .why = why, .way_out = way_out};
}

static struct finding varying_operand(const struct value *operand, const char *name)
{
    /* The key of a stateless random op is made from its seed. */
    if (op_among(operand->def->op, OP_StatelessRandomGetKeyCounter,
                 OP_StatelessRandomGetKeyCounterAlg))
        operand = input(operand->def, 0);

    struct graph *graph = operand->def->graph;
    struct arena *arena = &graph->module->arena;
    int arg = graph == graph->module->main ? graph_arg_index(graph, operand->def) : UNKNOWN;
    const char *why = arena_format(arena, "`%s` is not constant", name);

    if (arg == UNKNOWN)
        return obstacle(why, "Make it a constant in the model, and export that again.");
    return obstacle(why,
                    arena_format(arena, "Give it one value with %s.",
                                 option_is("set", "%s=VALUE", graph->arg_names.items[arg]).text));
}

/* Sizes other than the batch's, which every lowering leaves open. */
static bool has_open_sizes(const struct value *value)
{
    for (int axis = rank_of(value) > 2; axis < rank_of(value); axis++)
        if (dim_of(value, axis) == UNKNOWN)
            return rank_of(value) > 1;
    return false;
}

/* Returns the limit of the op's lowering that the node is beyond, or NULL. */
static const char *exceeded_limit(const struct node *node)
{
    struct arena *arena = &node->graph->module->arena;
    bool is_triangular = op_among(node->op, OP_Cholesky, OP_MatrixTriangularSolve);
    int rows = is_triangular ? LARGEST_TRIANGLE : LARGEST_SYSTEM;

    if ((is_triangular ||
         op_among(node->op, OP_MatrixInverse, OP_MatrixSolve, OP_MatrixDeterminant)) &&
        dim_of(input(node, 0), -1) > rows)
        return arena_format(arena, "its matrices have more than %d rows, too many to unroll", rows);
    if (node->op == OP_SparseCross)
        return arena_format(arena, "`num_buckets` must be from 1 to %d", MOST_CROSS_BUCKETS);
    if (node->op == OP_UnicodeEncode)
        return "TF.js cannot make text from code points, except by tf.strings.unicode_split";
    return NULL;
}

static struct finding obstacle_to_lowering(const struct node *node)
{
    static const char fix_sizes[] =
        "Give the model's inputs their sizes, as in " OPTION_IS("inputs", "NAME[1,224,224,3]") ".";
    const char *limit = exceeded_limit(node);

    if (limit)
        return obstacle(limit, NULL);
    for (size_t i = 0; i < COUNT_OF(fixed_operands); i++)
        if (node->op == fixed_operands[i].op && !is_constant(input(node, fixed_operands[i].index)))
            return varying_operand(input(node, fixed_operands[i].index), fixed_operands[i].name);
    if (op_has(node->op, RANDOM_OP) && node->input_count > 1 && !is_constant(input(node, 0)))
        return obstacle("with a fixed seed its numbers are drawn in advance, but `shape` is not "
                        "constant",
                        fix_sizes);
    for (int i = 0; i < node->input_count; i++)
        if (rank_of(input(node, i)) == UNKNOWN)
            return obstacle("the rank of an operand is not known", fix_sizes);
    if (node->input_count > 0 && has_open_sizes(input(node, 0)))
        return obstacle("the sizes of its operand are not fixed, and TF.js has no such op",
                        fix_sizes);
    return obstacle("tf2js rewrites other forms of it, but not this one, and TF.js has no such op",
                    NULL);
}

bool is_stand_in(const struct node *node)
{
    return node->op == OP_Unknown && node->flaw && streq(node->op_name, op_name(OP_Unknown));
}

/* Then a kernel of the user's own would not help, since its outputs could not be connected. */
static bool has_unidentified_outputs(const struct node *node)
{
    for (int i = 0; i < node->output_count; i++)
        for_each_use (use, output(node, i))
            if (is_stand_in(use->user))
                return true;
    return false;
}

struct finding tfjs_obstacle(const struct node *node)
{
    if (node->op == OP_Unknown && streq(node->op_name, "XlaCallModule"))
        return obstacle("it holds the whole model as compiled code, as exports from JAX and "
                        "PyTorch do",
                        "Convert the .keras file, or load that with KERAS_BACKEND=tensorflow set "
                        "and export it again.");
    if (node->op == OP_Unknown && is_one_of(node->op_name, "PyFunc PyFuncStateless EagerPyFunc"))
        return obstacle("it calls Python code, which the model's file does not hold",
                        "Write that step with TensorFlow's ops, and export the model again.");
    if (has_unidentified_outputs(node))
        return obstacle("TF.js has no such op", "Cut the graph before it with " OPTION(
                                                    "outputs") ", and do the rest in JavaScript.");
    if (node->op != OP_Unknown && pipeline_fate(&tfjs_target, node->op) != FATE_KEPT)
        return obstacle_to_lowering(node);
    return obstacle("TF.js has no such op", NULL);
}
