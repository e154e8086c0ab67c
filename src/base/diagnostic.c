#include "base/diagnostic.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

/* Appends ": " and `tail`, as far as they fit. */
static void append(char *text, size_t capacity, const char *tail)
{
    size_t used = strlen(text);

    if (*tail)
        snprintf(text + used, capacity - used, "%s%.*s", used ? ": " : "", (int)(capacity - used),
                 tail);
}

void diagnostic_vset(struct diagnostic *diagnostic, enum severity severity, enum cause cause,
                     const char *format, va_list args)
{
    if (!diagnostic)
        return;
    vsnprintf(diagnostic->message, sizeof diagnostic->message, format, args);
    diagnostic->severity = severity;
    diagnostic->cause = cause;
    diagnostic->place[0] = diagnostic->remedy[0] = '\0';
}

void error_set(struct diagnostic *err, enum cause cause, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    diagnostic_vset(err, SEVERITY_ERROR, cause, format, args);
    va_end(args);
}

void error_set_errno(struct diagnostic *err, const char *format, ...)
{
    enum cause cause = errno == ENOMEM ? CAUSE_MEMORY : CAUSE_SYSTEM;
    char reason[256] = "";
    va_list args;

    if (!err)
        return;
    strerror_r(errno, reason, sizeof reason);
    va_start(args, format);
    diagnostic_vset(err, SEVERITY_ERROR, cause, format, args);
    va_end(args);
    append(err->message, sizeof err->message, reason);
}

void error_add_context(struct diagnostic *err, const char *format, ...)
{
    char place[sizeof err->place];
    va_list args;

    if (!err)
        return;
    /* An absurdly long name must not push the rest of the place out. */
    va_start(args, format);
    vsnprintf(place, sizeof place / 2, format, args);
    va_end(args);
    append(place, sizeof place, err->place);
    memcpy(err->place, place, sizeof place);
}

/*
 * Formats into `out`, with the line breaks of the arguments spelled \x0a. They are told from the
 * format's own by formatting once more without those.
 */
static void format_lines(char *out, size_t capacity, const char *format, va_list args)
{
    char *one_line = xstrdup(format);
    size_t used = 0;
    va_list again;

    for (char *at = one_line; (at = strchr(at, '\n'));)
        *at = ' ';
    va_copy(again, args);

    char *text = xvformat(format, args), *flat = xvformat(one_line, again);

    va_end(again);
    for (size_t i = 0; text[i] && used + sizeof "\\x0a" < capacity; i++) {
        if (flat[i] == '\n')
            used = (size_t)(stpcpy(out + used, "\\x0a") - out);
        else
            out[used++] = text[i];
    }
    out[used] = '\0';
    free(flat);
    free(text);
    free(one_line);
}

void set_remedy(struct diagnostic *diagnostic, const char *format, ...)
{
    va_list args;

    if (!diagnostic)
        return;
    va_start(args, format);
    format_lines(diagnostic->remedy, sizeof diagnostic->remedy, format, args);
    va_end(args);
}

void add_remedy(struct diagnostic *diagnostic, const char *format, ...)
{
    va_list args;

    if (!diagnostic)
        return;

    size_t used = strlen(diagnostic->remedy);

    if (used > 0 && used + 1 < sizeof diagnostic->remedy)
        diagnostic->remedy[used++] = '\n';
    va_start(args, format);
    format_lines(diagnostic->remedy + used, sizeof diagnostic->remedy - used, format, args);
    va_end(args);
}

struct error_line error_line(const struct diagnostic *err)
{
    struct error_line line;

    snprintf(line.text, sizeof line.text, "%s%s%s", err->place, *err->place ? ": " : "",
             err->message);
    return line;
}
