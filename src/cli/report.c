/* All that reaches the terminal. Text from files and users is made printable on its way. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mention.h"
#include "base/os.h"
#include "base/shell.h"
#include "cli/cli.h"

const char *this_command = "";

enum { BAR_WIDTH = 24 };

static const double QUIET_START_SECONDS = 0.3, REDRAW_SECONDS = 0.1;

static bool is_terminal(void)
{
    const char *kind = getenv("TERM");

    return isatty(STDERR_FILENO) && !(kind && streq(kind, "dumb"));
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");

    return is_terminal() && !(refusal && *refusal);
}

static void draw_progress(struct progress *self, const char *task, uint64_t done, uint64_t total)
{
    static const char bar[] = "========================";
    struct cli *cli = (struct cli *)self;
    double now = os_seconds(), part = total > 0 ? (double)MIN(done, total) / (double)total : 0;

    if (now < cli->started + QUIET_START_SECONDS || now < cli->last_drawn + REDRAW_SECONDS)
        return;
    cli->last_drawn = now;
    if (cli->quiet || !is_terminal())
        return;
    fprintf(stderr, "\r\033[K%s [%-*.*s] %3.0f%%", task ? task : "working", BAR_WIDTH,
            (int)(part * BAR_WIDTH), bar, part * 100);
    cli->has_drawn = true;
}

static void erase_progress(struct cli *cli)
{
    if (cli->has_drawn)
        fputs("\r\033[K", stderr);
    cli->has_drawn = false;
}

void report_begin(struct cli *cli)
{
    cJSON_InitHooks(&(cJSON_Hooks){xmalloc, free});
    cli->json = cJSON_CreateObject();
    cli->progress.update = draw_progress;
    cli->started = os_seconds();
}

static bool spell_flag(void *context, const char *name, const char *value, struct text *out)
{
    (void)context;
    text_addf(out, "%s%s", *name ? "--" : this_command, name);
    if (value)
        add_shell_word(out, value);
    return true;
}

static int exit_status(enum cause cause)
{
    return cause == CAUSE_CHECK ? 1 : cause == CAUSE_USAGE ? 2 : cause == CAUSE_SYSTEM ? 4 : 3;
}

static void print_text(FILE *stream, const char *bytes, size_t size)
{
    struct text printable = {0}, spelled = {0};
    char *copy = xstrndup(bytes, size);

    text_add_spelled(&spelled, copy, spell_flag, NULL);
    text_add_printable(&printable, text_string(&spelled), spelled.size);
    text_free(&spelled);
    free(copy);
    fputs(text_string(&printable), stream);
    text_free(&printable);
}

void say(struct cli *cli, const char *format, ...)
{
    va_list args;

    if (cli->quiet || cli->wants_json)
        return;
    va_start(args, format);
    char *line = xvformat(format, args);
    va_end(args);
    erase_progress(cli);
    print_text(stdout, line, strlen(line));
    putchar('\n');
    free(line);
}

static void print_problem(struct cli *cli, const char *file, const struct diagnostic *problem)
{
    static const char *const labels[] = {"note: ", "warning: ", ""};
    static const char *const colours[] = {"\033[1;36m", "\033[1;33m", "\033[1;31m"};
    const char *parts[] = {file, problem->place};
    bool coloured = wants_colour();

    erase_progress(cli);
    fflush(stdout);
    fprintf(stderr, "%stf2js:%s ", coloured ? colours[problem->severity] : "",
            coloured ? "\033[0m" : "");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] && *parts[i]) {
            print_text(stderr, parts[i], strlen(parts[i]));
            fputs(": ", stderr);
        }
    }
    fputs(labels[problem->severity], stderr);
    print_text(stderr, problem->message, strlen(problem->message));
    fputc('\n', stderr);
    for (const char *line = problem->remedy; *line;) {
        size_t length = strcspn(line, "\n");

        fputs("  ", stderr);
        print_text(stderr, line, length);
        fputc('\n', stderr);
        line += length + (line[length] == '\n');
    }
}

cJSON *json_text(const char *text)
{
    struct text printable = {0};

    text_add_spelled(&printable, text, spell_flag, NULL);
    if (!is_utf8(text, strlen(text))) {
        char *spelled = text_take(&printable);

        text_add_printable(&printable, spelled, strlen(spelled));
        free(spelled);
    }

    cJSON *string = cJSON_CreateString(text_string(&printable));

    text_free(&printable);
    return string;
}

static cJSON *problem_json(const char *file, const struct diagnostic *problem)
{
    static const char *const severities[] = {"note", "warning", "error"};
    const char *keys[] = {"severity", "file", "place", "message", "remedy"};
    const char *values[] = {severities[problem->severity], file, problem->place, problem->message,
                            problem->remedy};
    cJSON *object = cJSON_CreateObject();

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (values[i] && *values[i])
            cJSON_AddItemToObject(object, keys[i], json_text(values[i]));
    return object;
}

int report_diagnostics(struct cli *cli, const char *file)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(cli->json, "diagnostics");
    int errors = cli->diagnostics.totals[SEVERITY_ERROR];

    if (!list)
        list = cJSON_AddArrayToObject(cli->json, "diagnostics");
    for (int i = 0; i < cli->diagnostics.count; i++) {
        const struct diagnostic *problem = &cli->diagnostics.items[i];

        if (!cli->quiet || problem->severity != SEVERITY_NOTE)
            print_problem(cli, file, problem);
        cJSON_AddItemToArray(list, problem_json(file, problem));
    }
    diagnostics_free(&cli->diagnostics);
    return errors;
}

static void print_json(struct cli *cli, bool ok)
{
    cJSON_AddBoolToObject(cli->json, "ok", ok);
    cJSON_AddNumberToObject(cli->json, "exit_status", ok ? 0 : exit_status(cli->err.cause));

    char *text = cJSON_Print(cli->json);

    puts(text);
    free(text);
}

/* A reader that has gone, or a stdout that was closed, wanted no more. A full disk is a failure. */
static bool report_lost_output(struct cli *cli)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE || errno == EBADF)
        return false;
    error_set_errno(&cli->err, "standard output");
    print_problem(cli, NULL, &cli->err);
    return true;
}

int report_end(struct cli *cli, bool ok)
{
    struct diagnostic failure;

    error_set(&failure, cli->err.cause, "%s", error_line(&cli->err).text);
    set_remedy(&failure, "%s", cli->err.remedy);
    erase_progress(cli);
    report_diagnostics(cli, NULL);
    if (!ok) {
        print_problem(cli, NULL, &failure);
        cJSON_AddItemToObject(cli->json, "error", problem_json(NULL, &failure));
    }
    if (cli->wants_json)
        print_json(cli, ok);
    cJSON_Delete(cli->json);
    if (!ok)
        return exit_status(cli->err.cause);
    return report_lost_output(cli) ? 4 : 0;
}

const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
