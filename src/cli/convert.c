/* tf2js convert MODEL OUT_DIR */
#include <stdio.h>

#include "cli/conversion.h"
#include "cli/describe.h"
#include "cli/interrupt.h"
#include "cli/loader.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "verify/blame.h"
#include "writers/layers_model.h"

struct dumper {
    struct pipeline_watcher watcher;
    name_vec passes;
};

static bool refuse_beside_no_verify(struct cli *cli)
{
    static const enum option verifying[] = {OPT_REQUIRE_VERIFY, OPT_MAX_ERROR, OPT_EXPECT,
                                            OPT_CHECK_PASSES, OPT_DATA};

    for (size_t i = 0; i < COUNT_OF(verifying); i++)
        if (has_option(&cli->args, verifying[i]))
            return bad_usage(&cli->err, "--%s needs the verification that --no-verify skips",
                             options[verifying[i]].name);
    return true;
}

static bool take_options(struct cli *cli, struct conversion *c)
{
    int kind = TO_GRAPH;

    c->verifies = !has_option(&cli->args, OPT_NO_VERIFY);
    c->max_bytes = UINT64_MAX;
    if (!option_choice(&cli->args, OPT_TO, &kind, &cli->err) ||
        !option_size(&cli->args, OPT_MAX_BYTES, &c->max_bytes, &cli->err))
        return false;
    c->kind = kind;
    if (!quantizing_take_options(cli, &c->quantizing) || !check_loader_options(cli))
        return false;
    if (c->kind == TO_LAYERS && c->quantizing.searches)
        return bad_usage(&cli->err, "--max-error picks precisions only for a graph model; with "
                                    "--to layers, add --quantize");
    c->source.options.evens_channels = quantizing_may_use_8_bits(&c->quantizing);
    return source_take_options(cli, &c->source) && write_options_take(cli, &c->writing) &&
           (c->verifies ? checking_open(cli, &c->checking) : refuse_beside_no_verify(cli));
}

static bool dump_if_asked(struct pipeline_watcher *self, struct pass *pass, const char *name)
{
    const name_vec *passes = &((struct dumper *)self)->passes;

    if (find_tensor_name(passes, name) != UNKNOWN || find_tensor_name(passes, "all") != UNKNOWN) {
        struct text text = {0};

        module_print(pass->module, PRINT_TYPES, &text);
        fprintf(stderr, "# after %s\n%s\n", name, text_string(&text));
        text_free(&text);
    }
    return true;
}

static bool optimize(struct cli *cli, struct conversion *c)
{
    struct dumper dumper = {.watcher = {dump_if_asked}};
    bool ok = true;

    option_items(&cli->args, OPT_DUMP_AFTER, &dumper.passes);
    for (int i = 0; ok && i < dumper.passes.count; i++)
        ok = check_pass_name(&tfjs_target, dumper.passes.items[i], false, &cli->err);
    ok = ok &&
         source_conclude(cli, &c->source, run_pipeline(&c->pass, &dumper.watcher, &c->backends));
    vec_free(&dumper.passes);
    return ok;
}

bool write_model(struct cli *cli, struct conversion *c)
{
    if (c->kind == TO_LAYERS)
        return write_as_layers(cli, c);
    if (write_graph_model(c->staging, c->pass.module, &c->written, &cli->err))
        return true;
    return !is_fatal(&cli->err) && source_conclude(cli, &c->source, false);
}

static bool prepare_to_write(struct cli *cli, struct conversion *c)
{
    /* Only verification needs the source to stay as it is. */
    c->pass = source_pass(cli, &c->source,
                          c->verifies ? module_clone(c->source.module) : c->source.module);
    if (c->kind == TO_GRAPH && !optimize(cli, c))
        return false;
    if (c->verifies && !checking_pin_reference(cli, &c->checking, &c->source, &c->pass))
        return false;
    c->writing.generated_by = c->source.info.producer;
    write_options_fit(cli, &c->writing, c->pass.module);
    c->staging = staging_open(cli->args.operands.items[1], &c->writing, &cli->err);
    if (!c->staging)
        return false;
    abort_on_interrupt(c->staging);
    return true;
}

/* Adds the pass at fault to the remedy. Returns whether there is one. */
static bool blame(struct cli *cli, const struct conversion *c)
{
    const struct checking *checking = &c->checking;
    const char *culprit = blame_pass(c->source.module, &tfjs_target, &c->source.options,
                                     &checking->options, &checking->result);
    struct diagnostic ignored;

    if (!culprit)
        return false;
    cJSON_AddStringToObject(cli->json, "pass_at_fault", culprit);
    add_remedy(&cli->err, "The pass at fault is %s. That is a bug in tf2js.", culprit);
    if (check_pass_name(&tfjs_target, culprit, true, &ignored))
        add_remedy(&cli->err, "Until it is fixed, try --disable-pass %s.", culprit);
    return true;
}

static bool write_and_verify(struct cli *cli, struct conversion *c)
{
    struct checking *checking = &c->checking;

    if (!write_model(cli, c) || !checking_read_back(cli, checking, staging_path(c->staging)))
        return false;

    bool ok = checking_run(cli, checking);
    bool can_blame = c->kind == TO_GRAPH && checking->result.reference.count > 0;

    if (ok && can_blame && has_option(&cli->args, OPT_CHECK_PASSES)) {
        error_set(&cli->err, CAUSE_CHECK, "a pass broke the IR or changed the results");
        ok = !blame(cli, c);
    } else if (!ok && can_blame && cli->err.cause == CAUSE_CHECK) {
        blame(cli, c);
    }
    return source_conclude(cli, &c->source, ok);
}

/* Some options fail where nothing was shown. Else that is a warning if the report is not printed.
 */
static bool accept_verdict(struct cli *cli, const struct conversion *c)
{
    const struct checking *checking = &c->checking;
    bool is_required = has_option(&cli->args, OPT_REQUIRE_VERIFY) ||
                       has_option(&cli->args, OPT_MAX_ERROR) || has_option(&cli->args, OPT_EXPECT);

    if (!is_required && !checking->result.verified && (cli->quiet || cli->wants_json))
        add_warning(&cli->diagnostics, NULL, "NOT VERIFIED: %s", checking->result.why_not);
    return source_conclude(cli, &c->source, !is_required || checking_require(checking, &cli->err));
}

static bool fill_staging(struct cli *cli, struct conversion *c)
{
    bool quantizes = quantizing_is_asked(&c->quantizing);

    if (!c->verifies)
        return quantizes ? quantize_conversion(cli, c) : write_model(cli, c);
    return write_and_verify(cli, c) && (!quantizes || quantize_conversion(cli, c)) &&
           accept_verdict(cli, c);
}

static bool check_size(struct cli *cli, const struct conversion *c)
{
    uint64_t bytes = c->written.json_bytes + c->written.weight_bytes;

    cJSON_AddNumberToObject(cli->json, "download_bytes", (double)bytes);
    if (bytes <= c->max_bytes)
        return true;
    error_set(&cli->err, CAUSE_CHECK,
              "%s: the download would be %llu bytes, above the %llu of --max-bytes", c->source.path,
              (unsigned long long)bytes, (unsigned long long)c->max_bytes);
    return with_remedy(&cli->err, "Smaller weights may fit: try --max-error 0.01.");
}

static void describe_result(struct cli *cli, const struct conversion *c)
{
    const struct write_summary *written = &c->written;
    cJSON *object = cJSON_AddObjectToObject(cli->json, "written");

    describe_source(cli, &c->source);
    describe_interface(cli, c->pass.module);
    describe_stripping(cli, &c->source, &c->pass);
    cJSON_AddNumberToObject(object, "nodes", written->node_count);
    cJSON_AddNumberToObject(object, "weights", written->weight_count);
    cJSON_AddNumberToObject(object, "shards", written->shard_count);
    cJSON_AddNumberToObject(object, "json_bytes", (double)written->json_bytes);
    cJSON_AddNumberToObject(object, "weight_bytes", (double)written->weight_bytes);
    say(cli, "Wrote     %s: %d %s%s and %d weight%s, %s in model.json and %d shard%s",
        cli->args.operands.items[1], written->node_count, c->kind == TO_LAYERS ? "layer" : "node",
        plural(written->node_count), written->weight_count, plural(written->weight_count),
        size_label(written->json_bytes + written->weight_bytes).text, written->shard_count,
        plural(written->shard_count));
    if (quantizing_is_asked(&c->quantizing))
        quantizing_describe(cli, c);
    if (c->kind == TO_GRAPH) {
        describe_runtime(cli, c->pass.module, c->backends);
    } else {
        say(cli, "TF.js     call loadLayersModel(), then predict() or fit()");
        cJSON_AddStringToObject(cli->json, "call", "predict");
    }
    describe_loader(cli);
}

bool command_convert(struct cli *cli)
{
    struct conversion c = {0};
    bool ok = take_options(cli, &c) && source_open(cli, &c.source, cli->args.operands.items[0]) &&
              prepare_to_write(cli, &c) && fill_staging(cli, &c) && check_size(cli, &c) &&
              publish_with_loader(cli, &c);

    abort_on_interrupt(NULL);
    if (ok)
        describe_result(cli, &c);
    if (ok && !c.verifies)
        c.checking.result.why_not = xstrdup("--no-verify was given");
    checking_describe(cli, &c.checking);
    checking_close(&c.checking);
    staging_close(c.staging);
    write_options_free(&c.writing);
    quantizing_free(&c.quantizing);
    layers_model_free(c.layers);
    pass_free(&c.pass);
    if (c.pass.module != c.source.module)
        module_free(c.pass.module);
    source_close(&c.source);
    return ok;
}
