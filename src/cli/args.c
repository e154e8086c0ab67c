/* From words to a command, its operands and its flags, and from a flag back to words. */
#include "base/shell.h"
#include "base/spelling.h"
#include "cli/cli.h"

static const tf2js_option own_flags[] = {
#define DEFINE_OPTION(id, ...) {__VA_ARGS__},
#include "cli/flags.def"
#undef DEFINE_OPTION
};

const tf2js_option *flag_at(int index)
{
    const tf2js_option *option;

    for (int i = 0; (option = tf2js_option_at(i)); i++)
        if (*option->commands && index-- == 0)
            return option;
    return index < (int)COUNT_OF(own_flags) ? &own_flags[index] : NULL;
}

const tf2js_option *flag_named(const char *word)
{
    const tf2js_option *option;

    word = streq(word, "-h") ? "--help" : streq(word, "--backend") ? "--executor" : word;
    for (int i = 0; starts_with(word, "--") && (option = flag_at(i)); i++)
        if (streq(word + 2, option->name))
            return option;
    return NULL;
}

bool command_takes(const struct command *command, const tf2js_option *option)
{
    return streq(option->commands, "*") || (command && is_one_of(command->name, option->commands));
}

bool has_flag_named(const struct cli *cli, const char *name)
{
    for (int i = 0; i < cli->flags.count; i++)
        if (streq(cli->flags.items[i].option->name, name))
            return true;
    return false;
}

static bool refuse_flag(struct cli *cli, const char *typed)
{
    struct suggestions best = {.typed = typed};

    for (int i = 0; flag_at(i); i++)
        suggestions_offer(&best, arena_format(&cli->arena, "--%s", flag_at(i)->name));
    error_set(&cli->err, CAUSE_USAGE, "there is no option %s", typed);
    return with_suggestions(&cli->err, &best, "See tf2js --help.");
}

static bool parse_flag(struct cli *cli, const name_vec *words, int *at)
{
    const char *word = words->items[*at], *equals = strchr(word, '=');
    const char *typed = arena_strndup(&cli->arena, word, strcspn(word, "="));
    struct flag flag = {flag_named(typed), equals ? equals + 1 : NULL};

    if (!flag.option)
        return refuse_flag(cli, typed);
    if (equals && !flag.option->value)
        return bad_usage(&cli->err, "%s takes no value", typed);
    if (!equals && flag.option->value) {
        if (*at + 1 == words->count || starts_with(words->items[*at + 1], "--"))
            return bad_usage(&cli->err, "%s needs a value: %s", typed, flag.option->value);
        flag.value = words->items[++*at];
    }
    vec_push(&cli->flags, flag);
    return true;
}

static bool parse_operand(struct cli *cli, const char *word)
{
    struct suggestions best = {.typed = word};

    if (cli->command) {
        vec_push(&cli->operands, word);
        return true;
    }
    cli->command = command_named(word);
    if (cli->command)
        return true;
    for (const struct command *command = commands; command->name; command++)
        suggestions_offer(&best, command->name);
    error_set(&cli->err, CAUSE_USAGE, "there is no command %s", word);
    return with_suggestions(&cli->err, &best, "See tf2js --help.");
}

static bool check_command(struct cli *cli)
{
    const struct command *command = cli->command;
    int count = cli->operands.count;

    if (!command) {
        error_set(&cli->err, CAUSE_USAGE,
                  "a command is needed, as in: tf2js convert MODEL OUT_DIR");
        return with_remedy(&cli->err, "See tf2js --help.");
    }
    for (int i = 0; i < cli->flags.count; i++) {
        const tf2js_option *option = cli->flags.items[i].option;

        if (!command_takes(command, option)) {
            error_set(&cli->err, CAUSE_USAGE, "%s does not take --%s", command->name, option->name);
            return with_remedy(&cli->err, "See tf2js %s --help.", command->name);
        }
    }
    if (count >= command->least_operands && count <= command->most_operands)
        return true;
    error_set(&cli->err, CAUSE_USAGE, "too %s operands for %s",
              count < command->least_operands ? "few" : "many", command->name);
    return with_remedy(&cli->err, "Usage: tf2js %s %s", command->name, command->operands);
}

bool parse_args(struct cli *cli, const name_vec *words)
{
    bool flags_ended = false;

    for (int at = 0; at < words->count; at++) {
        const char *word = words->items[at];
        bool is_flag = !flags_ended && word[0] == '-' && word[1] != '\0';

        if (is_flag && streq(word, "--"))
            flags_ended = true;
        else if (is_flag ? !parse_flag(cli, words, &at) : !parse_operand(cli, word))
            return false;
    }
    return has_flag_named(cli, "help") || has_flag_named(cli, "version") || check_command(cli);
}

void set_options(const struct cli *cli, tf2js_job *job)
{
    for (int i = 0; i < cli->flags.count; i++) {
        const struct flag *flag = &cli->flags.items[i];
        bool is_own = false;

        for (size_t k = 0; k < COUNT_OF(own_flags); k++)
            is_own = is_own || flag->option == &own_flags[k];
        if (!is_own)
            tf2js_set(job, flag->option->name, flag->value);
    }
}

static void add_flag(struct text *line, const char *name, const char *value)
{
    text_addf(line, "--%s", name);
    if (!value)
        return;

    size_t space = line->size;

    add_shell_word(line, value);
    /* As a word of its own, such a value would be taken for the next flag. */
    if (starts_with(value, "--"))
        line->data[space] = '=';
}

/* Repeats the command with the flags that choose what is converted and how it is stored. */
static void add_this_command(struct text *line, const struct cli *cli)
{
    text_addf(line, "tf2js %s", cli->command->name);
    for (int i = 0; i < cli->operands.count; i++) {
        const char *path = cli->operands.items[i];
        char *unlike_a_flag = xformat("%s%s", *path == '-' ? "./" : "", path);

        add_shell_word(line, unlike_a_flag);
        free(unlike_a_flag);
    }
    for (int i = 0; i < cli->flags.count; i++) {
        const struct flag *flag = &cli->flags.items[i];

        if (is_one_of(flag->option->name,
                      "signature tags outputs inputs set state shards quantize")) {
            text_add(line, " ");
            add_flag(line, flag->option->name, flag->value);
        }
    }
}

static bool is_switch(const char *name)
{
    const tf2js_option *option;

    for (int i = 0; (option = tf2js_option_at(i)); i++)
        if (streq(option->name, name))
            return !option->value;
    return false;
}

static void add_keyword_argument(struct text *line, const char *name, const char *value)
{
    for (const char *letter = name; *letter; letter++)
        text_addf(line, "%c", *letter == '-' ? '_' : *letter);
    text_add(line, !*name ? "the same call, with" : is_switch(name) ? "=True" : "=");
    if (value)
        add_python_string(line, value);
}

/* The Python package runs this program, and sets TF2JS_SPELLING. */
const char *spell_flag(void *context, const char *name, const char *value)
{
    const char *style = getenv("TF2JS_SPELLING");
    struct cli *cli = context;

    text_clear(&cli->spelling);
    if (style && streq(style, "python"))
        add_keyword_argument(&cli->spelling, name, value);
    else if (*name)
        add_flag(&cli->spelling, name, value);
    else
        add_this_command(&cli->spelling, cli);
    return text_string(&cli->spelling);
}
