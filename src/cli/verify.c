/* tf2js verify MODEL CONVERTED */
#include "cli/checking.h"
#include "cli/describe.h"
#include "passes/pipeline.h"
#include "passes/tensor_names.h"

/* A source that does not say what its inputs and outputs are takes them from its conversion. */
static void adopt_interface(struct source *source, const struct graph *converted)
{
    struct pass_options *chosen = &source->options;
    bool takes_outputs = chosen->outputs.count == 0, takes_inputs = chosen->inputs.count == 0;
    struct name_index index = {0};
    struct diagnostic ignored;

    if (source->module->has_signature)
        return;
    name_index_build(&index, source->module->main);
    for (int i = 0; takes_outputs && i < converted->result_names.count; i++)
        if (find_tensor(&index, converted->result_names.items[i], PREFER_OUTPUTS, &ignored))
            vec_push(&chosen->outputs, converted->result_names.items[i]);
    for (int i = 0; takes_inputs && i < converted->args.count; i++) {
        const struct value *value =
            find_tensor(&index, converted->arg_names.items[i], PREFER_INPUTS, &ignored);

        if (value && value->def->op != OP_Placeholder &&
            !starts_with(value->def->op_name, "IteratorGetNext") &&
            !starts_with(value->def->op_name, "Variable") && value->def->op != OP_VarHandleOp)
            vec_push(&chosen->inputs, converted->arg_names.items[i]);
    }
    name_index_free(&index);
}

/* The conversion may have fixed sizes that the source leaves open, and made-up inputs must fit. */
static void adopt_shapes(struct graph *source, const struct graph *converted)
{
    for (int i = 0; i < source->args.count; i++) {
        int twin = find_tensor_name(&converted->arg_names, source->arg_names.items[i]);
        struct value *arg = output(source->args.items[i], 0);
        struct shape shape = *shape_of(arg);

        if (twin != UNKNOWN &&
            shape_merge(&shape, shape_of(output(converted->args.items[twin], 0)))) {
            node_set_attr(arg->def, SHAPE_ATTR("shape", shape));
            arg->type.shape = shape;
        }
    }
}

/* Our executor does what TensorFlow would, so it cannot see a node that TF.js gets wrong. */
static bool review_for_tfjs(struct cli *cli, const struct source *source,
                            const struct source *converted)
{
    if (converted->info.format != FORMAT_TFJS_GRAPH)
        return true;
    tfjs_review(converted->module, &source->options.support, &cli->diagnostics);
    if (report_diagnostics(cli, converted->path) > 0 || converted->info.misleads_tfjs)
        return failed_check(&cli->err, "%s: TF.js would not compute what the source does",
                            converted->path);
    return true;
}

static bool compare(struct cli *cli, struct checking *checking)
{
    if (checking_run(cli, checking))
        return checking_require(checking, &cli->err);
    if (cli->err.cause == CAUSE_CHECK && checking->options.budget < 0 &&
        checking->executor.kind != EXECUTOR_GL16)
        add_remedy(&cli->err, "If the weights are quantized, give a budget with --max-error.");
    return false;
}

static bool verify(struct cli *cli, struct source *source, struct checking *checking,
                   struct pass *stripped)
{
    if (!source_take_options(cli, source) || !checking_open(cli, checking) ||
        !option_amount(&cli->args, OPT_MAX_ERROR, &checking->options.budget, &cli->err) ||
        !source_read(cli, source, cli->args.operands.items[0]) ||
        !checking_read_back(cli, checking, cli->args.operands.items[1]))
        return false;
    adopt_interface(source, checking->converted.module->main);
    if (!source_prepare(cli, source))
        return false;
    adopt_shapes(source->module->main, checking->converted.module->main);
    *stripped = source_pass(cli, source, module_clone(source->module));
    if (!source_conclude(cli, source, run_stripping(stripped)) ||
        !checking_pin_reference(cli, checking, source, stripped))
        return false;
    describe_interface(cli, checking->converted.module);
    if (!review_for_tfjs(cli, source, &checking->converted))
        return false;
    return source_conclude(cli, &checking->converted, compare(cli, checking));
}

bool command_verify(struct cli *cli)
{
    struct source source = {0};
    struct checking checking = {0};
    struct pass stripped = {0};
    bool ok = verify(cli, &source, &checking, &stripped);

    checking_describe(cli, &checking);
    checking_close(&checking);
    pass_free(&stripped);
    module_free(stripped.module);
    source_close(&source);
    return ok;
}
