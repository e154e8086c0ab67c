#include "driver/source.h"

#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "passes/roles.h"

bool source_take_options(tf2js_job *job, struct source *source)
{
    struct pass_options *chosen = &source->options;
    int state = UNKNOWN, goal = UNKNOWN;

    source->reading.signature = option_text(job, OPT_SIGNATURE);
    source->reading.tags = option_text(job, OPT_TAGS);
    option_items(job, OPT_ALLOW_SETTING, &source->reading.allowed_settings);
    option_items(job, OPT_OUTPUTS, &chosen->outputs);
    option_items(job, OPT_INPUTS, &chosen->inputs);
    option_items(job, OPT_DISABLE_PASS, &chosen->disabled);
    for (int i = 0; i < job->values[OPT_SET].count; i++)
        vec_push(&chosen->settings, job->values[OPT_SET].items[i]);
    for (int i = 0; i < chosen->disabled.count; i++)
        if (!check_pass_name(job->target, chosen->disabled.items[i], true, &job->err))
            return false;
    chosen->support = job->support;
    if (!option_choice(job, OPT_STATE, &state) || !option_choice(job, OPT_OPTIMIZE_FOR, &goal))
        return false;
    chosen->favoured_backends = goal == UNKNOWN ? 0 : job->target->favoured_backends[goal];
    chosen->state = state == UNKNOWN ? STATE_UNSET : state == 0 ? STATE_RESET : STATE_IO;
    return true;
}

struct pass source_pass(tf2js_job *job, const struct source *source, struct module *module)
{
    return (struct pass){.module = module,
                         .target = job->target,
                         .options = &source->options,
                         .diagnostics = &job->diagnostics,
                         .err = &job->err};
}

bool source_conclude(tf2js_job *job, const struct source *source, bool ok)
{
    ok = ok && diagnostics_check(&job->diagnostics, &job->err);
    report_diagnostics(job, source->path);
    return ok || with_context(&job->err, "%s", source->path);
}

static void forget_model(struct source *source)
{
    pass_free(&source->preparation);
    module_free(source->module);
    model_info_free(&source->info);
    source->module = NULL;
}

bool source_read(tf2js_job *job, struct source *source, const char *path)
{
    if (source->reading.digests != DIGESTS_TRUSTED)
        enter_stage(job, STAGE_READING, path);
    source->path = path;
    source->reading.inputs = source->options.inputs;
    source->reading.pool = job->pool;
    source->reading.limits = &job->limits;
    source->reading.diagnostics = &job->diagnostics;
    source->module = model_read(path, &source->reading, &source->info, &job->err);
    if (!source->module)
        return false;
    source->preparation = source_pass(job, source, source->module);
    if (!expand_module(&source->preparation))
        return source_conclude(job, source, false);
    source->nodes_read = source->module->node_count;
    return true;
}

static void count_roles(const struct module *module, int sign, int counts[ROLE_COUNT])
{
    for_each_node (node, module->main)
        counts[role_of(node)] += sign;
}

static bool choose_and_count(struct source *source)
{
    int removed[ROLE_COUNT] = {0};

    count_roles(source->module, 1, removed);
    if (!choose_interface(&source->preparation))
        return false;
    count_roles(source->module, -1, removed);
    for (int role = 1; role <= ROLE_COUNT; role++)
        pass_count_removed(&source->preparation, role_label(role % ROLE_COUNT),
                           MAX(removed[role % ROLE_COUNT], 0));
    return true;
}

bool source_prepare(tf2js_job *job, struct source *source)
{
    bool ok = choose_and_count(source);

    /* The user may have named a tensor outside the signature, which the reader had left out. */
    if (!ok && job->err.cause == CAUSE_USAGE && source->info.format == FORMAT_SAVED_MODEL &&
        !source->reading.keep_all_nodes) {
        forget_model(source);
        diagnostics_free(&job->diagnostics);
        source->reading.keep_all_nodes = true;
        if (!source_read(job, source, source->path))
            return false;
        ok = choose_and_count(source);
    }
    ok = ok && (source->keeps_refused_layers ||
                check_no_refused_layers(source->module, &source->info, &job->err));
    return source_conclude(job, source, ok);
}

bool source_open(tf2js_job *job, struct source *source, const char *path)
{
    return source_read(job, source, path) && source_prepare(job, source);
}

void source_close(struct source *source)
{
    forget_model(source);
    vec_free(&source->images);
    vec_free(&source->options.outputs);
    vec_free(&source->options.inputs);
    vec_free(&source->options.settings);
    vec_free(&source->options.disabled);
    vec_free(&source->reading.allowed_settings);
}
