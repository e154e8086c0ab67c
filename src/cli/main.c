#include <fcntl.h>
#include <stdio.h>

#include "base/os.h"
#include "cli/compat.h"
#include "cli/interrupt.h"

enum { MOST_THREADS = 1024 };

/* With a standard stream closed, the next file opened would take its place and its messages. */
static void reserve_standard_streams(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static bool read_limit(struct cli *cli, int index)
{
    const char *name, *value;

    if (!option_pair(&cli->args, OPT_LIMIT, index, &name, &value, &cli->err))
        return false;
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (streq(name, limit_name(limit)) && parse_size(value, &cli->limits.most[limit]))
            return true;
    error_set(&cli->err, CAUSE_USAGE, "--limit cannot set %s to %s", name, value);
    return with_remedy(&cli->err, "It can %s.", options[OPT_LIMIT].help);
}

static bool run_command(struct cli *cli)
{
    int64_t threads = 0;

    if (has_option(&cli->args, OPT_HELP) && !cli->wants_json) {
        print_help(cli->args.command);
        return true;
    }
    if (has_option(&cli->args, OPT_VERSION) || has_option(&cli->args, OPT_HELP)) {
        say(cli, "tf2js %s", TF2JS_VERSION);
        cJSON_AddStringToObject(cli->json, "version", TF2JS_VERSION);
        return true;
    }
    for (int i = 0; i < cli->args.values[OPT_LIMIT].count; i++)
        if (!read_limit(cli, i))
            return false;
    if (!option_int(&cli->args, OPT_THREADS, 1, MOST_THREADS, &threads, &cli->err))
        return false;
    cli->quiet = has_option(&cli->args, OPT_QUIET);
    cli->pool = pool_new((int)threads);
    return cli->args.command->run(cli);
}

int main(int argc, char **argv)
{
    struct cli cli = {.limits = default_limits};
    name_vec words = {0}, translated = {0};

    reserve_standard_streams();
    watch_interrupts();
    os_tune_allocator();
    report_begin(&cli);
    for (int i = 1; i < argc; i++) {
        vec_push(&words, argv[i]);
        cli.wants_json = cli.wants_json || streq(argv[i], "--json");
    }

    bool compat = argc > 0 && speaks_compat(argv[0], &words);
    bool ok = (!compat || translate_compat(&cli, &words, &translated)) &&
              args_parse(&cli.args, compat ? &translated : &words, &cli.err) && run_command(&cli);
    int status = report_end(&cli, ok);

    pool_free(cli.pool);
    args_free(&cli.args);
    vec_free(&words);
    vec_free(&translated);
    return status;
}
