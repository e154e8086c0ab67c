/* The TF.js back ends, in options and in reports. */
#include <stdio.h>
#include <strings.h>

#include "cli/cli.h"

static unsigned backend_bit(const char *name)
{
    for (int i = 0; i < TFJS_BACKEND_COUNT; i++)
        if (strcasecmp(name, tfjs_backend_name(i)) == 0)
            return 1U << i;
    return 0;
}

bool support_policy_from_options(struct cli *cli, struct support_policy *policy)
{
    name_vec names = {0};
    bool ok = true;

    option_items(&cli->args, OPT_ALLOW_OP, &names);
    vec_free(&cli->args.values[OPT_ALLOW_OP]);
    cli->args.values[OPT_ALLOW_OP] = names;
    *policy = (struct support_policy){has_option(&cli->args, OPT_BACKENDS) ? 0 : ON_CPU,
                                      &cli->args.values[OPT_ALLOW_OP],
                                      has_option(&cli->args, OPT_ALLOW_UNKNOWN_OPS)};

    names = (name_vec){0};
    option_items(&cli->args, OPT_BACKENDS, &names);
    for (int i = 0; ok && i < names.count; i++) {
        policy->required |= backend_bit(names.items[i]);
        ok = backend_bit(names.items[i]) != 0;
    }
    vec_free(&names);
    if (!ok || policy->required == 0)
        return bad_usage(&cli->err, "--backends takes some of cpu, wasm and webgl, not \"%s\"",
                         option_text(&cli->args, OPT_BACKENDS));
    return true;
}

struct label backends_label(unsigned backends)
{
    struct label label = {"none"};
    size_t used = 0;

    for (int i = 0; i < TFJS_BACKEND_COUNT; i++)
        if (backends & 1U << i)
            used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%s",
                                     used ? ", " : "", tfjs_backend_name(i));
    return label;
}

cJSON *backends_json(unsigned backends)
{
    cJSON *list = cJSON_CreateArray();

    for (int i = 0; i < TFJS_BACKEND_COUNT; i++)
        if (backends & 1U << i)
            cJSON_AddItemToArray(list, cJSON_CreateString(tfjs_backend_name(i)));
    return list;
}
