/* How a fallible function says what went wrong: it fills the caller's error and returns false. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* The values are the program's exit statuses. */
enum error_kind { ERROR_CHECK = 1, ERROR_USAGE = 2, ERROR_INPUT = 3, ERROR_SYSTEM = 4 };

struct error {
    enum error_kind kind;
    char message[2048]; /* "FILE: NODE: problem" */
    char remedy[2048];  /* whole sentences; may be empty or span lines */
};

void error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);
/* Appends ": " and the text of errno. */
void error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts "context: " in front of the message. */
void error_add_context(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_set_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Adds a line to the remedy. */
void error_add_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* The same as expressions that are false, for `return bad_input(err, ...)`. */
#define bad_input(err, ...) (error_set(err, ERROR_INPUT, __VA_ARGS__), false)
#define bad_usage(err, ...) (error_set(err, ERROR_USAGE, __VA_ARGS__), false)
#define failed_check(err, ...) (error_set(err, ERROR_CHECK, __VA_ARGS__), false)
#define failed_system(err, ...) (error_set_errno(err, __VA_ARGS__), false)
#define with_context(err, ...) (error_add_context(err, __VA_ARGS__), false)
#define with_remedy(err, ...) (error_set_remedy(err, __VA_ARGS__), false)

#endif
