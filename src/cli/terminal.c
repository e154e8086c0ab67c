/* All that reaches the terminal. Text from files and users is made printable on its way. */
#include <stdio.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/cli.h"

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

void draw_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    static const char bar[] = "========================";
    struct cli *cli = context;
    double now = os_seconds(), part = total > 0 ? (double)MIN(done, total) / (double)total : 0;

    if (now < cli->started + QUIET_START_SECONDS || now < cli->last_drawn + REDRAW_SECONDS)
        return;
    cli->last_drawn = now;
    if (cli->quiet || !is_terminal())
        return;
    fprintf(stderr, "\r\033[K%s [%-*.*s] %3.0f%%", task, BAR_WIDTH, (int)(part * BAR_WIDTH), bar,
            part * 100);
    cli->shows_progress = true;
}

void erase_progress(struct cli *cli)
{
    if (cli->shows_progress)
        fputs("\r\033[K", stderr);
    cli->shows_progress = false;
}

/* Allocates nothing, so that it can tell of running out of memory. */
static void print_text(FILE *stream, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t length = printable_length(bytes + at, size - at);

        fwrite(bytes + at, 1, length, stream);
        at += length;
        if (at < size)
            fprintf(stream, "\\x%02x", (unsigned char)bytes[at]);
    }
}

/* GitHub Actions obeys a line that starts with "::", however far it is indented. */
static void print_line(FILE *stream, const char *bytes, size_t size)
{
    size_t indent = strspn(bytes, " ");

    if (starts_with(bytes + indent, "::")) {
        fprintf(stream, "%.*s\\x3a", (int)indent, bytes);
        bytes += indent + 1;
        size -= indent + 1;
    }
    print_text(stream, bytes, size);
    fputc('\n', stream);
}

void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *line = xvformat(format, args);
    va_end(args);
    print_line(stdout, line, strlen(line));
    free(line);
}

static void print_heading(const tf2js_diagnostic *found)
{
    bool is_error = streq(found->severity, "error");
    const char *colour = is_error ? "31" : streq(found->severity, "warning") ? "33" : "36";
    const char *parts[] = {found->file, found->place, is_error ? "" : found->severity};

    fprintf(stderr, wants_colour() ? "\033[1;%smtf2js:\033[0m " : "tf2js: ", colour);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        print_text(stderr, parts[i], strlen(parts[i]));
        fputs(*parts[i] ? ": " : "", stderr);
    }
    print_text(stderr, found->message, strlen(found->message));
    fputc('\n', stderr);
}

/* Whether --quiet hides it, or it is the warning NOT VERIFIED, which the summary will show. */
static bool is_left_out(const struct cli *cli, const tf2js_diagnostic *found)
{
    if (cli->quiet)
        return streq(found->severity, "note");
    return !cli->wants_json && streq(found->severity, "warning") && streq(found->cause, "check");
}

void print_diagnostic(void *context, const tf2js_diagnostic *found)
{
    if (is_left_out(context, found))
        return;
    erase_progress(context);
    fflush(stdout);
    if (streq(found->severity, "dump")) {
        fprintf(stderr, "# after %s\n%s\n", found->place, found->message);
        return;
    }
    print_heading(found);
    for (const char *line = found->remedy; *line;) {
        size_t length = strcspn(line, "\n");

        fputs("  ", stderr);
        print_line(stderr, line, length);
        line += length + (line[length] == '\n');
    }
}
