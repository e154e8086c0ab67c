/* The command `convert`: read, run the passes, write aside, verify, quantize, and publish. */
#include "driver/conversion.h"
#include "driver/report.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "verify/blame.h"

struct dumper {
    struct pipeline_watcher watcher;
    tf2js_job *job;
    const name_vec *passes;
};

static bool take_dumped_passes(tf2js_job *job, name_vec *passes)
{
    option_items(job, OPT_DUMP_AFTER, passes);
    for (int i = 0; i < passes->count; i++)
        if (!check_pass_name(job->target, passes->items[i], false, &job->err))
            return false;
    return true;
}

static bool take_options(tf2js_job *job, struct conversion *c)
{
    static const enum option verifying[] = {OPT_REQUIRE_VERIFY, OPT_MAX_ERROR, OPT_EXPECT,
                                            OPT_CHECK_PASSES,   OPT_DATA,      OPTION_COUNT};
    bool must_verify = has_option(job, OPT_REQUIRE_VERIFY) || has_option(job, OPT_MAX_ERROR) ||
                       has_option(job, OPT_EXPECT);
    int kind = TO_GRAPH;

    c->verifies = !has_option(job, OPT_NO_VERIFY);
    c->max_bytes = UINT64_MAX;
    if (!option_choice(job, OPT_TO, &kind) || !option_size(job, OPT_MAX_BYTES, &c->max_bytes))
        return false;
    c->kind = kind;
    if (!quantizer_take_options(job, &c->quantizer) || !take_dumped_passes(job, &c->dumped_passes))
        return false;
    if (c->kind == TO_LAYERS && c->quantizer.searches)
        return bad_usage(
            &job->err,
            OPTION("max-error") " picks precisions only for a graph model; with " OPTION_IS(
                "to", "layers") ", add " OPTION("quantize"));
    c->source.reading.keeps_keras_model = c->kind == TO_LAYERS;
    c->source.options.equalizes_layers = quantizer_may_use_8_bits(&c->quantizer);
    return source_take_options(job, &c->source) && output_take_options(job, &c->writing) &&
           interface_take_options(job, &c->loader) &&
           (c->verifies
                ? verifier_open(job, &c->verifier, must_verify)
                : forbid_options(job, verifying,
                                 "needs the verification that " OPTION("no-verify") " skips"));
}

static bool dump_if_asked(struct pipeline_watcher *self, struct pass *pass, const char *name)
{
    const struct dumper *dumper = (struct dumper *)self;
    const name_vec *passes = dumper->passes;

    if (find_tensor_name(passes, name) != UNKNOWN || find_tensor_name(passes, "all") != UNKNOWN) {
        struct text text = {0};

        module_print(pass->module, PRINT_TYPES, &text);
        report_dump(dumper->job, name, text_string(&text));
        text_free(&text);
    }
    return true;
}

static bool run_passes(tf2js_job *job, struct conversion *c)
{
    struct dumper dumper = {{dump_if_asked}, job, &c->dumped_passes};

    enter_stage(job, STAGE_CONVERTING, NULL);
    quantizer_prepare(&c->quantizer, c->source.module);
    /* Only verification needs the source to stay as it is. */
    c->pass = source_pass(job, &c->source,
                          c->verifies ? module_clone(c->source.module) : c->source.module);
    if (c->kind == TO_GRAPH &&
        !source_conclude(job, &c->source, run_pipeline(&c->pass, &dumper.watcher, &c->backends)))
        return false;
    return !c->verifies || verifier_pin_reference(job, &c->verifier, &c->source, &c->pass);
}

/* Adds the pass at fault to the remedy. Returns whether there is one. */
static bool blame(tf2js_job *job, const struct conversion *c)
{
    const struct verifier *verifier = &c->verifier;
    struct pass prepared = source_pass(job, &c->source, c->source.module);
    const char *culprit =
        blame_pass(&prepared, verifier->reference, &verifier->options, &verifier->result.inputs);

    if (!culprit)
        return false;
    put_text(job->report, "pass_at_fault", culprit);
    add_remedy(&job->err, "The pass at fault is %s. That is a bug in tf2js.", culprit);
    if (check_pass_name(job->target, culprit, true, NULL))
        add_remedy(&job->err, "Until it is fixed, try %s.",
                   option_is("disable-pass", "%s", culprit).text);
    return true;
}

static bool refuse_size(tf2js_job *job, const struct conversion *c, const char *about,
                        uint64_t bytes)
{
    error_set(&job->err, CAUSE_CHECK,
              "%s: the download would be %s%llu bytes, above the %llu of " OPTION("max-bytes"),
              c->source.path, about, (unsigned long long)bytes, (unsigned long long)c->max_bytes);
    if (c->quantizer.searches && *about)
        return with_remedy(&job->err, "No precision makes it fit. Raise the limit.");
    return with_remedy(&job->err,
                       "Smaller weights may fit: try " OPTION_IS("max-error", "0.01") ".");
}

static bool check_size(tf2js_job *job, const struct conversion *c)
{
    uint64_t bytes = c->written.json_bytes + c->written.weight_bytes, gzip_bytes;

    if (!estimate_gzip_bytes(c->staging, &c->written, &gzip_bytes, &job->err))
        return false;
    put_number(job->report, "download_bytes", bytes);
    put_number(job->report, "gzip_bytes", gzip_bytes);
    return bytes <= c->max_bytes || refuse_size(job, c, "", bytes);
}

/* Spares the wait for verification where the float model, just written, shows that nothing fits. */
static bool may_fit(tf2js_job *job, struct conversion *c)
{
    uint64_t least;

    if (c->written.json_bytes + c->written.weight_bytes <= c->max_bytes)
        return true;
    if (!quantizer_is_asked(&c->quantizer))
        return check_size(job, c);
    if (!quantizer_least_bytes(job, c, &least))
        return false;
    if (least <= c->max_bytes)
        return true;
    put_number(job->report, "download_bytes", least);
    return refuse_size(job, c, "over ", least);
}

static bool write_and_verify(tf2js_job *job, struct conversion *c)
{
    struct verifier *verifier = &c->verifier;

    verifier->is_lossless = true;
    if (!output_write(job, c) || !may_fit(job, c) ||
        !verifier_read_back(job, verifier, staging_path(c->staging)))
        return false;

    bool ok = verifier_run(job, verifier);
    bool can_blame =
        c->kind == TO_GRAPH && verifier->result.has_run && !verifier->result.misses_expected;

    if (ok && can_blame && has_option(job, OPT_CHECK_PASSES)) {
        error_set(&job->err, CAUSE_CHECK, "a pass broke the IR or changed the results");
        ok = !blame(job, c);
    } else if (!ok && can_blame && job->err.cause == CAUSE_CHECK) {
        blame(job, c);
    }
    return source_conclude(job, &c->source, ok);
}

/* A model that could not be verified fails under some options, and otherwise gets a warning. */
static bool accept_verdict(tf2js_job *job, const struct conversion *c)
{
    bool is_required = c->verifier.is_required;
    bool is_verified = verifier_require(&c->verifier, &job->err);

    if (!is_verified && !is_required) {
        job->err.severity = SEVERITY_WARNING;
        diagnostics_add(&job->diagnostics, &job->err);
    }
    return source_conclude(job, &c->source, is_verified || !is_required);
}

static bool fill_staging(tf2js_job *job, struct conversion *c)
{
    bool quantizes = quantizer_is_asked(&c->quantizer);

    if (!c->verifies)
        return quantizes ? quantize_conversion(job, c) : output_write(job, c);
    return write_and_verify(job, c) && (!quantizes || quantize_conversion(job, c)) &&
           accept_verdict(job, c);
}

static void report_result(tf2js_job *job, const struct conversion *c)
{
    const struct write_summary *written = &c->written;
    cJSON *object = put_object(job->report, "written");

    report_source(job, &c->source);
    report_interface(job, c->pass.module);
    report_images(job, &c->source.images);
    report_roles(job, c);
    report_stripping(job, &c->source, &c->pass);
    put_number(object, "nodes", written->node_count);
    put_number(object, "weights", written->weight_count);
    put_number(object, "quantized_weights", written->quantized_count);
    put_number(object, "shards", written->shard_count);
    put_number(object, "json_bytes", written->json_bytes);
    put_number(object, "weight_bytes", written->weight_bytes);
    if (quantizer_is_asked(&c->quantizer))
        report_quantization(job, c);
    if (c->kind == TO_GRAPH)
        report_runtime(job, written_module(c), c->backends);
    else
        put_text(job->report, "call", "predict");
    put_bool(job->report, "loader", has_option(job, OPT_LOADER));
}

bool command_convert(tf2js_job *job)
{
    struct conversion c = {0};
    bool ok = take_options(job, &c) && source_open(job, &c.source, job->operands[0]) &&
              settle_images(job, &c.source, &c.source) && run_passes(job, &c) &&
              interface_describe(job, &c) && output_open(job, &c) && fill_staging(job, &c) &&
              interface_add_self_test(job, &c) && check_size(job, &c) && output_publish(job, &c);

    if (ok)
        report_result(job, &c);
    if (ok && !c.verifies)
        c.verifier.result.why_not = xstrdup(OPTION("no-verify") " was given");
    report_verification(job, &c.verifier);
    verifier_close(&c.verifier);
    output_close(job, &c);
    quantizer_free(&c.quantizer);
    vec_free(&c.dumped_passes);
    pass_free(&c.pass);
    if (c.pass.module != c.source.module)
        module_free(c.pass.module);
    source_close(&c.source);
    return ok;
}
