#include "verify/blame.h"

#include "ir/check.h"
#include "passes/pipeline.h"

struct blamer {
    struct pipeline_watcher watcher;
    const struct module *reference;
    struct verify_options options;
    const char *suspect, *culprit;
};

static bool still_agrees(const struct blamer *blamer, const struct pass *pass)
{
    struct verification result = {0};
    bool agrees =
        verify_conversion(blamer->reference, pass->module, &blamer->options, &result, pass->err);

    verification_free(&result);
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

const char *blame_pass(const struct pass *prepared, const struct module *reference,
                       const struct verify_options *options, const named_tensors *inputs)
{
    struct diagnostics diagnostics = {0};
    struct diagnostic err = {0};
    struct blamer blamer = {.watcher = {check_after},
                            .reference = reference,
                            .options = {.exec.pool = options->exec.pool,
                                        .feeds = *inputs,
                                        .seed = options->seed,
                                        .budget = -1,
                                        .diagnostics = &diagnostics}};
    struct pass pass = {.module = module_clone(prepared->module),
                        .target = prepared->target,
                        .options = prepared->options,
                        .diagnostics = &diagnostics,
                        .err = &err};
    unsigned backends;
    bool finished = run_pipeline(&pass, &blamer.watcher, &backends);

    pass_free(&pass);
    module_free(pass.module);
    diagnostics_free(&diagnostics);
    return finished || is_fatal(&err) ? NULL : blamer.culprit;
}
