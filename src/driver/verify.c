/* The command `verify`. */
#include "driver/report.h"
#include "driver/verifier.h"
#include "formats/tfjs/node_names.h"
#include "passes/pipeline.h"
#include "passes/tensor_names.h"

/* A source that does not say what its inputs and outputs are takes them from its conversion. */
static void adopt_interface(struct source *source, const struct graph *converted)
{
    struct pass_options *chosen = &source->options;
    bool takes_outputs = chosen->outputs.count == 0, takes_inputs = chosen->inputs.count == 0;
    struct name_index index = {0};

    if (source->module->has_signature)
        return;
    name_index_build(&index, source->module->main);
    for (int i = 0; takes_outputs && i < converted->result_names.count; i++)
        if (find_tensor(&index, converted->result_names.items[i], PREFER_OUTPUTS, NULL))
            vec_push(&chosen->outputs, converted->result_names.items[i]);
    for (int i = 0; takes_inputs && i < converted->args.count; i++) {
        const struct value *value =
            find_tensor(&index, converted->arg_names.items[i], PREFER_INPUTS, NULL);

        if (value && !op_among(value->def->op, OP_Placeholder, OP_IteratorGetNext,
                               OP_IteratorGetNextSync, OP_Variable, OP_VariableV2, OP_VarHandleOp))
            vec_push(&chosen->inputs, converted->arg_names.items[i]);
    }
    name_index_free(&index);
}

/* The conversion may have fixed sizes that the source leaves open, and synthetic inputs must fit.
 */
static void adopt_shapes(struct graph *source, const struct graph *converted)
{
    struct name_positions twins = {0};

    positions_add_all(&twins, &converted->arg_names);
    for (int i = 0; i < source->args.count; i++) {
        int twin = positions_find(&twins, source->arg_names.items[i]);
        struct value *arg = output(source->args.items[i], 0);
        struct shape shape = *shape_of(arg);

        if (twin != UNKNOWN &&
            shape_merge(&shape, shape_of(output(converted->args.items[twin], 0)))) {
            node_set_attr(arg->def, SHAPE_ATTR("shape", shape));
            arg->type.shape = shape;
        }
    }
    positions_free(&twins);
}

/* Our executor does what TensorFlow would, so it cannot see a node that TF.js gets wrong. */
static bool review_for_target(tf2js_job *job, const struct source *converted)
{
    if (converted->info.format != FORMAT_TFJS_GRAPH)
        return true;
    job->target->review(converted->module, &job->support, &job->diagnostics);
    if (report_diagnostics(job, converted->path) > 0 || converted->info.misleads_tfjs)
        return failed_check(&job->err, "%s: TF.js would not compute what the source does",
                            converted->path);
    return true;
}

/* Lists the names that are not numbers, since JavaScript sorts those whatever a file says. */
static void list_in_order(const name_vec *names, const name_vec *others, name_vec *list)
{
    struct name_positions positions = {0};

    positions_add_all(&positions, others);
    for (int i = 0; i < names->count; i++)
        if (!is_index_key(names->items[i]) &&
            positions_find(&positions, names->items[i]) != UNKNOWN)
            vec_push(list, names->items[i]);
    positions_free(&positions);
}

static bool check_order(const name_vec *source, const name_vec *converted, const char *kind,
                        struct diagnostic *err)
{
    name_vec wanted = {0}, got = {0};
    int i = 0;

    list_in_order(source, converted, &wanted);
    list_in_order(converted, source, &got);
    while (i < MIN(wanted.count, got.count) && same_tensor_name(wanted.items[i], got.items[i]))
        i++;

    bool ok = i == MIN(wanted.count, got.count);

    if (!ok) {
        error_set(err, CAUSE_CHECK, "the %ss are in another order: %s comes before %s", kind,
                  got.items[i], wanted.items[i]);
        set_remedy(err,
                   "Code that takes them by position would mix them up. Convert the model again.");
    }
    vec_free(&wanted);
    vec_free(&got);
    return ok;
}

/* Only a Keras model and the user give an order. A signature is a set of names. */
static bool check_orders(tf2js_job *job, const struct source *source, const struct graph *converted)
{
    const struct graph *graph = source->module->main;
    enum model_format format = source->info.format;
    bool is_keras =
        format == FORMAT_KERAS_H5 || format == FORMAT_KERAS_ARCHIVE || format == FORMAT_TFJS_LAYERS;

    return (!is_keras ||
            check_order(&graph->arg_names, &converted->arg_names, "input", &job->err)) &&
           (!(is_keras || has_option(job, OPT_OUTPUTS)) ||
            check_order(&graph->result_names, &converted->result_names, "output", &job->err));
}

static bool compare(tf2js_job *job, struct verifier *verifier)
{
    if (verifier_run(job, verifier))
        return verifier_require(verifier, &job->err);
    if (job->err.cause == CAUSE_CHECK && verifier->options.budget < 0 &&
        verifier->options.has_quantized_weights && !verifier->result.misses_expected)
        add_remedy(&job->err,
                   "The weights are quantized, so give a budget with " OPTION("max-error") ".");
    return false;
}

static bool verify(tf2js_job *job, struct source *source, struct verifier *verifier,
                   struct pass *stripped)
{
    if (!source_take_options(job, source) || !verifier_open(job, verifier, true) ||
        !option_amount(job, OPT_MAX_ERROR, &verifier->options.budget) ||
        !source_read(job, source, job->operands[0]) ||
        !verifier_read_back(job, verifier, job->operands[1]))
        return false;
    adopt_interface(source, verifier->converted.module->main);
    if (!source_prepare(job, source))
        return false;
    adopt_shapes(source->module->main, verifier->converted.module->main);
    if (!settle_images(job, source, &verifier->converted))
        return false;
    *stripped = source_pass(job, source, module_clone(source->module));
    if (!source_conclude(job, source, run_stripping(stripped)) ||
        !verifier_pin_reference(job, verifier, source, stripped))
        return false;
    report_interface(job, verifier->converted.module);
    report_images(job, &source->images);
    if (!review_for_target(job, &verifier->converted))
        return false;
    return source_conclude(job, &verifier->converted,
                           check_orders(job, source, verifier->converted.module->main) &&
                               compare(job, verifier));
}

bool command_verify(tf2js_job *job)
{
    struct source source = {0};
    struct verifier verifier = {0};
    struct pass stripped = {0};
    bool ok = verify(job, &source, &verifier, &stripped);

    report_verification(job, &verifier);
    verifier_close(&verifier);
    pass_free(&stripped);
    module_free(stripped.module);
    source_close(&source);
    return ok;
}
