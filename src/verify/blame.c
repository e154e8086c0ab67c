#include "verify/blame.h"

#include "ir/check.h"
#include "passes/pipeline.h"
#include "verify/compare.h"

struct blamer {
    struct pipeline_watcher watcher;
    const struct verification *failed;
    struct exec_options exec;
    double tolerance;
    const char *suspect, *culprit;
};

static bool still_agrees(const struct blamer *blamer, const struct pass *pass)
{
    named_tensors outputs = {0};
    bool agrees =
        run_by_name(pass->module, &blamer->exec, &blamer->failed->inputs, &outputs, pass->err) &&
        all_agree(&outputs, &blamer->failed->reference, blamer->tolerance);

    named_free(&outputs);
    return agrees;
}

static bool check_after(struct pipeline_watcher *self, struct pass *pass, const char *name)
{
    struct blamer *blamer = (struct blamer *)self;

    if (!ir_check(pass->module, pass->err)) {
        blamer->culprit = name;
        return false;
    }
    if (still_agrees(blamer, pass)) {
        blamer->suspect = NULL;
        return true;
    }
    blamer->suspect = blamer->suspect ? blamer->suspect : name;
    /* Until stripping is over, there may be training ops that cannot run, or live dropout. */
    if (pass_strips(pass->target, name))
        return true;
    blamer->culprit = blamer->suspect;
    return false;
}

const char *blame_pass(const struct module *prepared, const struct target *target,
                       const struct pass_options *pass_options,
                       const struct verify_options *options, const struct verification *failed)
{
    struct blamer blamer = {
        {check_after}, failed, {.pool = options->exec.pool}, verify_tolerance(prepared, options),
        NULL,          NULL};
    struct diagnostics diagnostics = {0};
    struct diagnostic err = {0};
    struct pass pass = {.module = module_clone(prepared),
                        .target = target,
                        .options = pass_options,
                        .diagnostics = &diagnostics,
                        .err = &err};
    unsigned backends;
    bool finished = run_pipeline(&pass, &blamer.watcher, &backends);

    pass_free(&pass);
    module_free(pass.module);
    diagnostics_free(&diagnostics);
    return finished || is_fatal(&err) ? NULL : blamer.culprit;
}
