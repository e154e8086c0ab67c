#include "cli/args.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/spelling.h"

const struct option_info options[OPTION_COUNT] = {
#define DEFINE_OPTION(id, name, value, commands, help) {name, value, commands, help},
#include "cli/options.def"
#undef DEFINE_OPTION
};

const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (streq(command->name, name))
            return command;
    return NULL;
}

bool with_suggestions(struct diagnostic *err, const struct suggestions *best, const char *otherwise)
{
    struct text advice = {0};

    set_remedy(err, "%s", suggestions_describe(best, &advice) ? text_string(&advice) : otherwise);
    text_free(&advice);
    return false;
}

static bool find_option(struct args *args, const char *word, enum option *option,
                        struct diagnostic *err)
{
    const char *typed =
        streq(word, "-h") ? "--help" : arena_strndup(&args->arena, word, strcspn(word, "="));
    struct suggestions best = {.typed = typed};

    for (*option = 0; *option < OPTION_COUNT; ++*option)
        if (starts_with(typed, "--") && streq(typed + 2, options[*option].name))
            return true;
    for (int i = 0; i < OPTION_COUNT; i++)
        suggestions_offer(&best, arena_format(&args->arena, "--%s", options[i].name));
    error_set(err, CAUSE_USAGE, "there is no option %s", typed);
    return with_suggestions(err, &best, "See tf2js --help.");
}

static bool parse_option(struct args *args, const name_vec *words, int *at, struct diagnostic *err)
{
    const char *word = words->items[*at], *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : "";
    enum option option;

    if (!find_option(args, word, &option, err))
        return false;
    if (equals && !options[option].value)
        return bad_usage(err, "--%s takes no value", options[option].name);
    if (!equals && options[option].value) {
        if (*at + 1 == words->count || starts_with(words->items[*at + 1], "--"))
            return bad_usage(err, "--%s needs a value: %s", options[option].name,
                             options[option].value);
        value = words->items[++*at];
    }
    vec_push(&args->values[option], value);
    return true;
}

static bool parse_operand(struct args *args, const char *word, struct diagnostic *err)
{
    struct suggestions best = {.typed = word};

    if (args->command) {
        vec_push(&args->operands, word);
        return true;
    }
    args->command = command_named(word);
    if (args->command)
        return true;
    for (const struct command *command = commands; command->name; command++)
        suggestions_offer(&best, command->name);
    error_set(err, CAUSE_USAGE, "there is no command %s", word);
    return with_suggestions(err, &best, "See tf2js --help.");
}

static bool check_command(const struct args *args, struct diagnostic *err)
{
    const struct command *command = args->command;

    if (has_option(args, OPT_HELP) || has_option(args, OPT_VERSION))
        return true;
    if (!command) {
        error_set(err, CAUSE_USAGE, "a command is needed, as in: tf2js convert MODEL OUT_DIR");
        return with_remedy(err, "See tf2js --help.");
    }
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (args->values[i].count > 0 && !(options[i].commands & command->bit)) {
            error_set(err, CAUSE_USAGE, "%s does not take --%s", command->name, options[i].name);
            return with_remedy(err, "See tf2js %s --help.", command->name);
        }
    }
    if (args->operands.count >= command->least_operands &&
        args->operands.count <= command->most_operands)
        return true;
    error_set(err, CAUSE_USAGE, "too %s operands for %s",
              args->operands.count < command->least_operands ? "few" : "many", command->name);
    return with_remedy(err, "Usage: tf2js %s %s", command->name, command->operands);
}

bool args_parse(struct args *args, const name_vec *words, struct diagnostic *err)
{
    bool options_ended = false;

    for (int at = 0; at < words->count; at++) {
        const char *word = words->items[at];
        bool is_option = !options_ended && word[0] == '-' && word[1] != '\0';

        if (is_option && streq(word, "--"))
            options_ended = true;
        else if (is_option ? !parse_option(args, words, &at, err) : !parse_operand(args, word, err))
            return false;
    }
    return check_command(args, err);
}

void args_free(struct args *args)
{
    vec_free(&args->operands);
    for (int i = 0; i < OPTION_COUNT; i++)
        vec_free(&args->values[i]);
    arena_free(&args->arena);
}

bool has_option(const struct args *args, enum option option)
{
    return args->values[option].count > 0;
}

const char *option_text(const struct args *args, enum option option)
{
    return has_option(args, option) ? vec_last(&args->values[option]) : NULL;
}

static size_t item_length(const char *text)
{
    size_t length = 0;

    for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++)
        depth += (text[length] == '[') - (text[length] == ']');
    return length;
}

void option_items(struct args *args, enum option option, name_vec *items)
{
    for (int i = 0; i < args->values[option].count; i++) {
        const char *text = args->values[option].items[i];

        while (*(text += strspn(text, ", "))) {
            size_t length = item_length(text), trimmed = length;

            while (text[trimmed - 1] == ' ')
                trimmed--;
            vec_push(items, arena_strndup(&args->arena, text, trimmed));
            text += length;
        }
    }
}

bool option_pair(struct args *args, enum option option, int index, const char **name,
                 const char **value, struct diagnostic *err)
{
    const char *text = args->values[option].items[index], *equals = strchr(text, '=');

    if (!equals || equals == text || !equals[1])
        return bad_usage(err, "--%s takes %s, not \"%s\"", options[option].name,
                         options[option].value, text);
    *name = arena_strndup(&args->arena, text, (size_t)(equals - text));
    *value = equals + 1;
    return true;
}

bool option_choice(const struct args *args, enum option option, int *choice, struct diagnostic *err)
{
    const char *text = option_text(args, option), *choices = options[option].value;

    if (!text)
        return true;
    for (int i = 0; *choices; i++) {
        size_t length = strcspn(choices, "|");

        if (strlen(text) == length && strncasecmp(text, choices, length) == 0) {
            *choice = i;
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return bad_usage(err, "--%s takes %s, not \"%s\"", options[option].name, options[option].value,
                     text);
}

bool option_int(const struct args *args, enum option option, int64_t least, int64_t most,
                int64_t *number, struct diagnostic *err)
{
    const char *text = option_text(args, option);
    char *end;

    if (!text)
        return true;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno == 0 && end != text && !*end && *number >= least && *number <= most)
        return true;
    return bad_usage(err, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                     options[option].name, least, most, text);
}

bool option_amount(const struct args *args, enum option option, double *amount,
                   struct diagnostic *err)
{
    const char *text = option_text(args, option);
    char *end;

    if (!text)
        return true;
    *amount = strtod(text, &end);
    if (end != text && streq(end, "%"))
        *amount /= 100;
    if (end != text && (!*end || streq(end, "%")) && isfinite(*amount) && *amount >= 0)
        return true;
    return bad_usage(err, "--%s takes a number such as 0.02, not \"%s\"", options[option].name,
                     text);
}

bool parse_size(const char *text, uint64_t *size)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double amount = strtod(text, &unit);

    if (!isdigit((unsigned char)*text))
        return false;
    unit += strspn(unit, " ");

    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

    if (prefix) {
        unit++;
        amount *= pow(strcasecmp(unit, "B") == 0 ? 1000 : 1024, (double)(prefix - prefixes + 1));
    }
    if (amount >= 0x1p62 ||
        (*unit && strcasecmp(unit, "B") != 0 && !(prefix && strcasecmp(unit, "iB") == 0)))
        return false;
    *size = (uint64_t)amount;
    return true;
}

bool option_size(const struct args *args, enum option option, uint64_t *bytes,
                 struct diagnostic *err)
{
    const char *text = option_text(args, option);

    if (!text || parse_size(text, bytes))
        return true;
    return bad_usage(err, "--%s takes a size such as 4M or 500K, not \"%s\"", options[option].name,
                     text);
}

bool option_seed(const struct args *args, uint64_t *seed, struct diagnostic *err)
{
    int64_t number = 0;
    bool ok = option_int(args, OPT_SEED, 0, INT64_MAX, &number, err);

    *seed = (uint64_t)number;
    return ok;
}
