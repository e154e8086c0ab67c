/*
 * The one kind of message: a note, a warning or an error, with its cause, place and remedy.
 *
 * A fallible function fills its caller's diagnostic and returns false; callers add the file and the
 * node on the way up. A caller that needs only yes or no passes NULL. Code branches on the cause,
 * never on the text, and names options through base/mention.h.
 */
#ifndef BASE_DIAGNOSTIC_H
#define BASE_DIAGNOSTIC_H

#include <stdarg.h>
#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_COUNT };

/* Why something is an error. driver/host.c maps each to an exit status. */
enum cause {
    CAUSE_NONE,         /* a note, or most warnings */
    CAUSE_CHECK,        /* a comparison, or a gate that the user set, failed */
    CAUSE_USAGE,        /* the options are wrong, or do not fit the model */
    CAUSE_INPUT,        /* a file is missing, damaged or of the wrong kind */
    CAUSE_UNSUPPORTED,  /* the model is sound, but tf2js or the target cannot do what it asks */
    CAUSE_LIMIT,        /* the model exceeds one of base/limits.h */
    CAUSE_ENDLESS_LOOP, /* likewise, for the limit on loop iterations */
    CAUSE_SYSTEM,       /* the operating system or the GPU failed */
    CAUSE_MEMORY,       /* either has run out of memory; the driver adds the stage and a way out */
    CAUSE_CANCELLED,    /* the host asked to stop */
};

/* It owns no memory, so it is copied by assignment and needs no cleanup. Longer text is cut. */
struct diagnostic {
    enum severity severity;
    enum cause cause;
    char place[1024];   /* "FILE: NODE"; may be empty */
    char message[2048]; /* the problem */
    char remedy[4096];  /* whole sentences; may be empty or span lines */
};

void diagnostic_vset(struct diagnostic *diagnostic, enum severity severity, enum cause cause,
                     const char *format, va_list args);
void error_set(struct diagnostic *err, enum cause cause, const char *format, ...) PRINTF_LIKE(3);
/* Sets an error of CAUSE_SYSTEM or CAUSE_MEMORY whose message ends with the text of errno. */
void error_set_errno(struct diagnostic *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts a file, function or node in front of the place. */
void error_add_context(struct diagnostic *err, const char *format, ...) PRINTF_LIKE(2);
/* Only the format can break a line. In an argument, a line break is text, and is escaped. */
void set_remedy(struct diagnostic *diagnostic, const char *format, ...) PRINTF_LIKE(2);
/* Adds a line to the remedy. */
void add_remedy(struct diagnostic *diagnostic, const char *format, ...) PRINTF_LIKE(2);

/* The same as expressions that are false, for `return bad_input(err, ...)`. */
#define bad_input(err, ...) (error_set(err, CAUSE_INPUT, __VA_ARGS__), false)
#define unsupported(err, ...) (error_set(err, CAUSE_UNSUPPORTED, __VA_ARGS__), false)
#define bad_usage(err, ...) (error_set(err, CAUSE_USAGE, __VA_ARGS__), false)
#define failed_check(err, ...) (error_set(err, CAUSE_CHECK, __VA_ARGS__), false)
#define failed_system(err, ...) (error_set_errno(err, __VA_ARGS__), false)
#define with_context(err, ...) (error_add_context(err, __VA_ARGS__), false)
#define with_remedy(err, ...) (set_remedy(err, __VA_ARGS__), false)

/* Whether the error says nothing about the model, so that no fallback may swallow it. */
static inline bool is_fatal(const struct diagnostic *err)
{
    return err->cause == CAUSE_SYSTEM || err->cause == CAUSE_MEMORY ||
           err->cause == CAUSE_CANCELLED;
}

/* "place: message", returned by value for use as a printf argument: `error_line(err).text`. */
struct error_line {
    char text[3080];
} error_line(const struct diagnostic *err);

#endif
