#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/os.h"
#include "cli/cli.h"

/* With a standard stream closed, the next file opened would take its place and its messages. */
static void reserve_standard_streams(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static void print_error(struct cli *cli, const char *cause)
{
    print_diagnostic(
        cli, &(tf2js_diagnostic){"error", cause, "", "", cli->err.message, cli->err.remedy});
}

/* Prints the report, with the command line's own warnings among its diagnostics. */
static void print_json(const struct cli *cli, cJSON *report)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(report, "diagnostics");

    for (int i = 0; i < cli->warnings.count; i++) {
        cJSON *warning = cJSON_CreateObject();

        put_text(warning, "severity", "warning");
        put_text(warning, "place", cli->warnings.items[i].place);
        put_text(warning, "message", cli->warnings.items[i].message);
        cJSON_InsertItemInArray(list, i, warning);
    }

    char *text = report_print(report);

    puts(text);
    free(text);
}

/* Answers where no job runs: wrong usage, --help and --version. */
static tf2js_status answer_alone(struct cli *cli, bool is_parsed)
{
    tf2js_status status = is_parsed ? TF2JS_OK : TF2JS_BAD_USAGE;
    cJSON *report = cJSON_CreateObject();

    put_array(report, "diagnostics");
    if (is_parsed) {
        put_text(report, "version", tf2js_version());
    } else {
        cJSON *error = put_object(report, "error");

        put_text(error, "severity", "error");
        put_text(error, "cause", "usage");
        put_text(error, "message", cli->err.message);
        put_text(error, "remedy", *cli->err.remedy ? cli->err.remedy : NULL);
        print_error(cli, "usage");
    }
    put_bool(report, "ok", is_parsed);
    put_number(report, "exit_status", status);
    if (cli->wants_json)
        print_json(cli, report);
    else if (is_parsed && has_flag_named(cli, "help"))
        print_help(cli->command);
    else if (is_parsed)
        say("tf2js %s", tf2js_version());
    cJSON_Delete(report);
    return status;
}

static void print_report(struct cli *cli, const tf2js_job *job)
{
    cJSON *report = json_parse(tf2js_report(job), strlen(tf2js_report(job)), NULL);

    erase_progress(cli);
    if (cli->wants_json)
        print_json(cli, report);
    else if (!cli->quiet || has_flag_named(cli, "ir") || has_flag_named(cli, "dot"))
        cli->command->print(cli, report);
    if (tf2js_error(job))
        print_diagnostic(cli, tf2js_error(job));
    cJSON_Delete(report);
}

static tf2js_status run_job(struct cli *cli)
{
    tf2js_job *job = tf2js_new();

    cli->quiet = has_flag_named(cli, "quiet");
    watch_interrupts(cli, job);
    /* This process has no other threads, and watch_interrupts handles SIGBUS. */
    tf2js_set(job, "fork", NULL);
    if (!OS_IS_WEBASSEMBLY)
        tf2js_set(job, "map-files", NULL);
    set_options(cli, job);
    tf2js_on_diagnostic(job, print_diagnostic, cli);
    tf2js_on_progress(job, draw_progress, cli);
    tf2js_on_spelling(job, spell_flag, cli);

    tf2js_status status = cli->command->run(job, cli->operands.items, cli->operands.count);

    print_report(cli, job);
    watch_interrupts(cli, NULL);
    tf2js_free(job);
    return status;
}

static tf2js_status run_words(struct cli *cli, const char *program, const name_vec *words)
{
    name_vec translated = {0};
    bool compat = speaks_compat(program, words);
    bool is_parsed = (!compat || translate_compat(cli, words, &translated)) &&
                     parse_args(cli, compat ? &translated : words);

    vec_free(&translated);
    for (int i = 0; i < cli->warnings.count; i++)
        print_diagnostic(cli, &(tf2js_diagnostic){"warning", "", "", cli->warnings.items[i].place,
                                                  cli->warnings.items[i].message, ""});
    if (!is_parsed || has_flag_named(cli, "help") || has_flag_named(cli, "version"))
        return answer_alone(cli, is_parsed);
    return run_job(cli);
}

int main(int argc, char **argv)
{
    struct cli cli = {.started = os_seconds()};
    name_vec words = {0};

    reserve_standard_streams();
    watch_interrupts(&cli, NULL);
    os_tune_allocator();
    for (int i = 1; i < argc; i++)
        cli.wants_json = cli.wants_json || streq(argv[i], "--json");
    for (int i = 1; i < argc; i++)
        vec_push(&words, argv[i]);

    tf2js_status status = run_words(&cli, argc > 0 ? argv[0] : "tf2js", &words);

    /* A reader that has gone, or a stdout that was closed, wanted no more. A full disk fails. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && errno != EBADF &&
        status == TF2JS_OK) {
        error_set_errno(&cli.err, "standard output");
        print_error(&cli, "system");
        status = TF2JS_SYSTEM_FAILED;
    }
    vec_free(&words);
    vec_free(&cli.operands);
    vec_free(&cli.flags);
    diagnostics_free(&cli.warnings);
    text_free(&cli.spelling);
    arena_free(&cli.arena);
    return (int)status;
}
