#include "cli/source.h"

#include "base/shell.h"
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "passes/roles.h"

static const char *command_line(struct args *args)
{
    static const enum option kept[] = {OPT_SIGNATURE, OPT_TAGS,  OPT_OUTPUTS, OPT_INPUTS,
                                       OPT_SET,       OPT_STATE, OPT_SHARDS,  OPT_QUANTIZE};
    struct text line = {0};

    text_addf(&line, "tf2js %s", args->command->name);
    for (int i = 0; i < args->operands.count; i++)
        add_shell_word(&line, args->operands.items[i]);
    for (size_t k = 0; k < COUNT_OF(kept); k++) {
        for (int i = 0; i < args->values[kept[k]].count; i++) {
            text_addf(&line, " --%s", options[kept[k]].name);
            add_shell_word(&line, args->values[kept[k]].items[i]);
        }
    }

    const char *copy = arena_strdup(&args->arena, text_string(&line));

    text_free(&line);
    return copy;
}

bool source_take_options(struct cli *cli, struct source *source)
{
    struct args *args = &cli->args;
    struct pass_options *chosen = &source->options;
    int state = UNKNOWN;

    source->reading.signature = option_text(args, OPT_SIGNATURE);
    source->reading.tags = option_text(args, OPT_TAGS);
    option_items(args, OPT_OUTPUTS, &chosen->outputs);
    option_items(args, OPT_INPUTS, &chosen->inputs);
    option_items(args, OPT_DISABLE_PASS, &chosen->disabled);
    for (int i = 0; i < args->values[OPT_SET].count; i++)
        vec_push(&chosen->settings, args->values[OPT_SET].items[i]);
    for (int i = 0; i < chosen->disabled.count; i++)
        if (!check_pass_name(&tfjs_target, chosen->disabled.items[i], true, &cli->err))
            return false;
    this_command = command_line(args);
    if (!option_choice(args, OPT_STATE, &state, &cli->err))
        return false;
    chosen->state = state == UNKNOWN ? STATE_UNSET : state == 0 ? STATE_RESET : STATE_IO;
    return support_policy_from_options(cli, &chosen->support);
}

struct pass source_pass(struct cli *cli, const struct source *source, struct module *module)
{
    return (struct pass){.module = module,
                         .target = &tfjs_target,
                         .options = &source->options,
                         .diagnostics = &cli->diagnostics,
                         .err = &cli->err};
}

bool source_conclude(struct cli *cli, const struct source *source, bool ok)
{
    int errors = report_diagnostics(cli, source->path);

    if (!ok)
        return with_context(&cli->err, "%s", source->path);
    if (errors > 0)
        return bad_input(&cli->err, "%s: stopped by the %s above", source->path,
                         errors == 1 ? "problem" : "problems");
    return true;
}

static void forget_model(struct source *source)
{
    pass_free(&source->preparation);
    module_free(source->module);
    vec_free(&source->info.signatures);
    source->module = NULL;
}

bool source_read(struct cli *cli, struct source *source, const char *path)
{
    source->path = path;
    source->reading.limits = &cli->limits;
    source->reading.diagnostics = &cli->diagnostics;
    source->module = model_read(path, &source->reading, &source->info, &cli->err);
    if (!source->module)
        return false;
    source->preparation = source_pass(cli, source, source->module);
    if (!expand_module(&source->preparation))
        return source_conclude(cli, source, false);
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

bool source_prepare(struct cli *cli, struct source *source)
{
    bool ok = choose_and_count(source);

    /* The user may have named a tensor outside the signature, which the reader had left out. */
    if (!ok && cli->err.cause == CAUSE_USAGE && source->info.format == FORMAT_SAVED_MODEL &&
        !source->reading.keep_all_nodes) {
        forget_model(source);
        diagnostics_free(&cli->diagnostics);
        source->reading.keep_all_nodes = true;
        if (!source_read(cli, source, source->path))
            return false;
        ok = choose_and_count(source);
    }
    return source_conclude(cli, source, ok);
}

bool source_open(struct cli *cli, struct source *source, const char *path)
{
    return source_read(cli, source, path) && source_prepare(cli, source);
}

void source_close(struct source *source)
{
    forget_model(source);
    vec_free(&source->options.outputs);
    vec_free(&source->options.inputs);
    vec_free(&source->options.settings);
    vec_free(&source->options.disabled);
}
