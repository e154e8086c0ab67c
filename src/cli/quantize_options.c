/* --quantize TYPE[:GLOB,...] and --max-error. */
#include <math.h>

#include "cli/conversion.h"

static bool take_rules(struct cli *cli, struct quantizing *quantizing, const char *text)
{
    struct arena *arena = &cli->args.arena;
    size_t length = strcspn(text, ":");
    enum encoding_kind kind = encoding_from_name(arena_strndup(arena, text, length));

    if (kind == ENCODING_NONE)
        return bad_usage(
            &cli->err,
            "--quantize takes float16, uint16 or uint8, and after a colon any globs, not \"%s\"",
            text);
    if (!text[length])
        vec_push(&quantizing->rules, (struct quantize_rule){kind, NULL});
    for (text += length; *text; text += length) {
        text += 1 + strspn(text + 1, " ");
        length = strcspn(text, ",");
        vec_push(&quantizing->rules,
                 (struct quantize_rule){kind, arena_strndup(arena, text, length)});
    }
    return true;
}

bool quantizing_take_options(struct cli *cli, struct quantizing *quantizing)
{
    const name_vec *given = &cli->args.values[OPT_QUANTIZE];
    const struct quantize_rule *general = NULL;

    quantizing->budget = INFINITY;
    quantizing->searches = given->count == 0 && has_option(&cli->args, OPT_MAX_ERROR);
    for (int i = 0; i < given->count; i++)
        if (!take_rules(cli, quantizing, given->items[i]))
            return false;
    for (int i = 0; i < quantizing->rules.count; i++) {
        const struct quantize_rule *rule = &quantizing->rules.items[i];

        if (!rule->glob && general && general->kind != rule->kind)
            return bad_usage(&cli->err,
                             "--quantize gives both %s and %s for all weights; add globs to one",
                             encoding_name(general->kind), encoding_name(rule->kind));
        general = rule->glob ? general : rule;
    }
    return option_amount(&cli->args, OPT_MAX_ERROR, &quantizing->budget, &cli->err);
}

bool quantizing_is_asked(const struct quantizing *quantizing)
{
    return quantizing->searches || quantizing->rules.count > 0;
}

bool quantizing_may_use_8_bits(const struct quantizing *quantizing)
{
    for (int i = 0; i < quantizing->rules.count; i++)
        if (quantizing->rules.items[i].kind == ENCODING_UINT8)
            return true;
    return quantizing->searches;
}

void quantizing_free(struct quantizing *quantizing)
{
    vec_free(&quantizing->rules);
    vec_free(&quantizing->weights);
}
