/* tf2js ops [OP...] */
#include "base/spelling.h"
#include "cli/cli.h"
#include "ops/core/kernel.h"
#include "passes/pipeline.h"

static const char LEGEND[] = "yes: written as it is. checked: written where that is right, else "
                             "rewritten or refused by name. rewritten: replaced by other ops, or "
                             "removed. no: refused unless its inputs are constant.";

static const char *support_on(enum op op, enum tfjs_backend backend)
{
    if (tfjs_backends_with(op) & 1U << backend)
        return tfjs_is_unconditional(op) ? "yes" : "checked";
    return has_lowering(&tfjs_target, op) ? "rewritten" : "no";
}

static void describe_op(struct cli *cli, cJSON *list, enum op op)
{
    bool executed = op_has_kernel(op) || op_has(op, CONTROL) || is_resolved_on_reading(op);
    const char *on[TFJS_BACKEND_COUNT];
    cJSON *object = cJSON_CreateObject();

    cJSON_AddStringToObject(object, "op", op_name(op));
    cJSON_AddBoolToObject(object, "executed", executed);
    for (int i = 0; i < TFJS_BACKEND_COUNT; i++) {
        on[i] = support_on(op, i);
        cJSON_AddStringToObject(object, tfjs_backend_name(i), on[i]);
    }
    cJSON_AddItemToArray(list, object);
    if (has_option(&cli->args, OPT_MARKDOWN))
        say(cli, "| `%s` | %s | %s | %s | %s |", op_name(op), executed ? "yes" : "no", on[0], on[1],
            on[2]);
    else
        say(cli, "%-40s %-9s %-10s %-10s %s", op_name(op), executed ? "yes" : "no", on[0], on[1],
            on[2]);
}

static int compare_op_names(const void *a, const void *b)
{
    return strcmp(op_name(*(const enum op *)a), op_name(*(const enum op *)b));
}

static bool check_op_name(struct cli *cli, const char *name)
{
    struct suggestions best = {.typed = name};

    for (int op = OP_Results + 1; op < OP_COUNT; op++) {
        if (streq(name, op_name(op)))
            return true;
        suggestions_offer(&best, op_name(op));
    }
    error_set(&cli->err, CAUSE_USAGE, "tf2js does not know an op named %s", name);
    return with_suggestions(&cli->err, &best,
                            arena_format(&cli->args.arena,
                                         "A model that needs it converts only with --allow-op %s.",
                                         name));
}

static bool is_asked_for(const name_vec *names, enum op op)
{
    for (int i = 0; i < names->count; i++)
        if (streq(names->items[i], op_name(op)))
            return true;
    return names->count == 0;
}

bool command_ops(struct cli *cli)
{
    const name_vec *names = &cli->args.operands;
    enum op sorted[OP_COUNT];
    size_t count = 0;

    for (int i = 0; i < names->count; i++)
        if (!check_op_name(cli, names->items[i]))
            return false;
    for (int op = OP_Results + 1; op < OP_COUNT; op++)
        if (is_asked_for(names, op))
            sorted[count++] = op;
    qsort(sorted, count, sizeof *sorted, compare_op_names);

    cJSON *list = cJSON_AddArrayToObject(cli->json, "ops");

    if (has_option(&cli->args, OPT_MARKDOWN)) {
        say(cli, "| Op | Executed | cpu | wasm | webgl |");
        say(cli, "|---|---|---|---|---|");
    } else {
        say(cli, "%-40s %-9s %-10s %-10s %s", "Op", "Executed", "cpu", "wasm", "webgl");
    }
    for (size_t i = 0; i < count; i++)
        describe_op(cli, list, sorted[i]);
    say(cli, "%s", "");
    say(cli, "%s", LEGEND);
    return true;
}
