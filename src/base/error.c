#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(char *message, size_t capacity, const char *tail)
{
    size_t used = strlen(message);

    snprintf(message + used, capacity - used, ": %.*s", (int)(capacity - used), tail);
}

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
    err->remedy[0] = '\0';
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append(err->message, sizeof err->message, strerror(cause));
    err->kind = ERROR_SYSTEM;
    err->remedy[0] = '\0';
}

void error_add_context(struct error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list args;

    /* An absurdly long name must not push the problem itself out. */
    va_start(args, format);
    vsnprintf(message, sizeof message / 4, format, args);
    va_end(args);
    append(message, sizeof message, err->message);
    memcpy(err->message, message, sizeof message);
}

void error_set_remedy(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->remedy, sizeof err->remedy, format, args);
    va_end(args);
}

void error_add_remedy(struct error *err, const char *format, ...)
{
    size_t used = strlen(err->remedy);
    va_list args;

    if (used > 0 && used + 1 < sizeof err->remedy)
        err->remedy[used++] = '\n';
    va_start(args, format);
    vsnprintf(err->remedy + used, sizeof err->remedy - used, format, args);
    va_end(args);
}
