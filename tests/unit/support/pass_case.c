#include "unit/support/pass_case.h"

#include <glob.h>

#include "base/buffer.h"
#include "ir/check.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "unit/support/ir_parser.h"
#include "verify/verify.h"

struct pass_case {
    char *title;
    const char *text;
};

static bool check_after_pass(struct pipeline_watcher *self, struct pass *pass, const char *name)
{
    (void)self;
    return ir_check(pass->module, pass->err) || with_context(pass->err, "after %s", name);
}

/* The rest of the line that starts with `key`, or NULL. */
static char *find_line(const char *text, const char *key)
{
    const char *end = strstr(text, "\n## "), *line = strstr(text, key);

    if (!line || (end && line > end))
        return NULL;
    line += strlen(key);
    return xstrndup(line, strcspn(line, "\n"));
}

static void list_ops(const struct module *module, struct text *ops)
{
    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            const struct attr *fused = node->op == OP_Unknown ? NULL : attr_find(node, "fused_ops");

            if (node->op == OP_Const || node->op == OP_Placeholder)
                continue;
            text_addf(ops, "%s%s", ops->size ? " " : "", node->op_name);
            for (int i = 1; fused && i < fused->count; i++)
                text_addf(ops, "+%s", fused->strings[i].bytes);
        }
    }
}

static void check_round_trip(const struct module *module)
{
    struct text first = {0}, second = {0};

    module_print(module, PRINT_EXACT, &first);

    const char *text = text_string(&first);
    struct module *again = parse_ir(&text);

    module_print(again, PRINT_EXACT, &second);
    ck_assert_msg(streq(text_string(&first), text_string(&second)), "%.1500s",
                  text_string(&second));
    module_free(again);
    text_free(&first);
    text_free(&second);
}

static void check_values(const char *title, const struct module *source, const struct pass *pass)
{
    struct module *reference = module_clone(source);
    struct verify_options options = {.budget = -1, .diagnostics = pass->diagnostics};
    struct verification result = {0};

    assert_ok(pin_reference(reference, pass, pass->err), pass->err);
    ck_assert_msg(verify_conversion(reference, pass->module, &options, &result, pass->err),
                  "%s: %s", title, error_line(pass->err).text);
    ck_assert_msg(result.verified, "%s: %s", title, result.why_not);
    verification_free(&result);
    module_free(reference);
}

static void check_line(const struct pass_case *c, const char *key, const struct text *got,
                       bool whole)
{
    char *wanted = find_line(c->text, key);

    if (wanted)
        ck_assert_msg(whole ? streq(wanted, text_string(got))
                            : strstr(text_string(got), wanted) != NULL,
                      "%s:%s%s, but got: %s", c->title, key, wanted, text_string(got));
    free(wanted);
}

static void check_outcome(const struct pass_case *c, const struct pass *pass)
{
    struct text ops = {0}, messages = {0}, inputs = {0};

    list_ops(pass->module, &ops);
    for (int i = 0; i < pass->diagnostics->count; i++)
        text_addf(&messages, "%s\n", pass->diagnostics->items[i].message);
    for (int i = 0; i < pass->module->main->args.count; i++)
        text_addf(&inputs, "%s%s", i ? " " : "", pass->module->main->arg_names.items[i]);
    check_line(c, "\nwant ", &ops, true);
    check_line(c, "\ninputs ", &inputs, true);
    check_line(c, "\nsays ", &messages, false);
    text_free(&ops);
    text_free(&messages);
    text_free(&inputs);
}

static void run_case(const struct pass_case *c, void (*on_firing)(const struct rule *rule))
{
    const char *text = c->text;
    char *disabled = find_line(text, "\ndisable "), *wanted = find_line(text, "\nwant ");
    struct pass_options options = {.support = {.required = 1},
                                   .disabled = {(const char *[]){disabled}, disabled != NULL, 1}};
    struct diagnostics diagnostics = {0};
    struct diagnostic err;
    struct pass preparing = {.module = parse_ir(&text),
                             .target = &tfjs_target,
                             .options = &options,
                             .diagnostics = &diagnostics,
                             .err = &err};
    struct pass pass = preparing;
    unsigned backends;

    check_round_trip(preparing.module);
    assert_ok(expand_module(&preparing) && choose_interface(&preparing), &err);
    pass.module = module_clone(preparing.module);
    pass.on_firing = wanted ? on_firing : NULL;

    bool converted = run_pipeline(&pass, &(struct pipeline_watcher){check_after_pass}, &backends);

    ck_assert_msg(converted || diagnostics.count > 0, "%s: %s", c->title, error_line(&err).text);
    ck_assert_msg(converted == (wanted != NULL), "%s: %s", c->title,
                  wanted ? diagnostics.items[0].message : "it was not refused");
    check_outcome(c, &pass);
    if (wanted)
        check_values(c->title, preparing.module, &pass);
    pass_free(&pass);
    pass_free(&preparing);
    module_free(pass.module);
    module_free(preparing.module);
    diagnostics_free(&diagnostics);
    free(disabled);
    free(wanted);
}

/* Gives the case at `index`, counted over all files, and returns how many there are. */
static int find_case(int index, struct pass_case *found, struct arena *arena)
{
    glob_t paths;
    int count = 0;

    (void)glob("tests/passes/*.ir", 0, NULL, &paths);
    (void)glob("tests/passes/*/*.ir", GLOB_APPEND, NULL, &paths);
    (void)glob("tests/passes/*/*/*.ir", GLOB_APPEND, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct diagnostic err;
        struct buffer *file = buffer_open(paths.gl_pathv[i], &default_limits, &err);
        const char *text =
            file ? arena_format(arena, "\n%.*s", (int)file->size, (const char *)file->data) : "";

        for (; (text = strstr(text, "\n## ")); text++)
            if (count++ == index)
                *found = (struct pass_case){arena_format(arena, "%s: %.*s", paths.gl_pathv[i],
                                                         (int)strcspn(text + 4, "\n"), text + 4),
                                            text + 1};
        buffer_release(file);
    }
    globfree(&paths);
    return count;
}

int pass_case_count(void)
{
    struct arena arena = {0};
    int count = find_case(-1, NULL, &arena);

    arena_free(&arena);
    return count;
}

void pass_case_run(int index, void (*on_firing)(const struct rule *rule))
{
    struct arena arena = {0};
    struct pass_case c = {0};

    ck_assert_int_gt(find_case(index, &c, &arena), index);
    run_case(&c, on_firing);
    arena_free(&arena);
}
