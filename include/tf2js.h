/*
 * libtf2js converts TensorFlow and Keras models for TensorFlow.js, and verifies the result.
 *
 * Make a job, set its options by name, run a command, and read the report:
 *
 *     tf2js_job *job = tf2js_new();
 *
 *     tf2js_set(job, "quantize", "float16");
 *     if (tf2js_convert(job, "model.keras", "web_model") == TF2JS_OK)
 *         puts(tf2js_report(job));
 *     tf2js_free(job);
 *
 * A job belongs to one thread at a time, and jobs in different threads do not disturb each other.
 * Callbacks run on the thread that called the command. The library prints nothing, installs no
 * signal handler, and reads and writes numbers in the C locale whatever the host's is.
 *
 * Later releases may add functions, enum values, and members at the end of the structs below,
 * which only the library allocates.
 */
#ifndef TF2JS_H
#define TF2JS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define TF2JS_API __attribute__((visibility("default")))
#else
#define TF2JS_API
#endif

typedef struct tf2js_job tf2js_job;

/* The values up to 4 are the program's exit statuses. */
typedef enum tf2js_status {
    TF2JS_OK = 0,
    TF2JS_CHECK_FAILED = 1,  /* a check or a verification failed */
    TF2JS_BAD_USAGE = 2,     /* the options are wrong */
    TF2JS_BAD_INPUT = 3,     /* the model cannot be read or converted */
    TF2JS_SYSTEM_FAILED = 4, /* the environment failed, as when the disk is full */
    TF2JS_CANCELLED = 5
} tf2js_status;

/* A string that is absent is empty, never NULL. Names from a model may hold any bytes. */
typedef struct tf2js_diagnostic {
    /* "note", "warning" or "error"; or "dump", with the IR that the option dump-after asks for. */
    const char *severity;
    /* For an error: "check", "usage", "input", "unsupported", "limit", "system" or "cancelled".
     * The warning that a conversion is NOT VERIFIED has "check". */
    const char *cause;
    const char *file;
    const char *place; /* a node, a layer or a file; for a dump, the pass */
    const char *message;
    const char *remedy; /* whole sentences, which may span lines */
} tf2js_diagnostic;

typedef struct tf2js_option {
    const char *name;  /* the command line's flag, without its dashes */
    const char *value; /* its form, such as "NAME=FILE" or "graph|layers"; NULL for a switch */
    /* The commands that take it, as "convert verify", or "*" for all. An option about the host's
     * process, which every command takes but no user should be offered, has "". */
    const char *commands;
    const char *help;
} tf2js_option;

/* Returns a version such as "0.1.0". */
TF2JS_API const char *tf2js_version(void);
/* Lists the options, from index 0. Returns NULL after the last. */
TF2JS_API const tf2js_option *tf2js_option_at(int index);

TF2JS_API tf2js_job *tf2js_new(void);
/* Accepts NULL. */
TF2JS_API void tf2js_free(tf2js_job *job);
/*
 * Adds an option for all later commands of the job. `value` is copied, and is NULL for a switch.
 * Setting an option again is like repeating its flag. A wrong name or value makes the command fail
 * with TF2JS_BAD_USAGE.
 */
TF2JS_API void tf2js_set(tf2js_job *job, const char *name, const char *value);

/* The commands, as `man tf2js` describes them. A failed conversion leaves `out_dir` as it was. */
TF2JS_API tf2js_status tf2js_convert(tf2js_job *job, const char *model, const char *out_dir);
TF2JS_API tf2js_status tf2js_check(tf2js_job *job, const char *const *paths, int count);
TF2JS_API tf2js_status tf2js_verify(tf2js_job *job, const char *model, const char *converted);
TF2JS_API tf2js_status tf2js_run(tf2js_job *job, const char *model);
TF2JS_API tf2js_status tf2js_inspect(tf2js_job *job, const char *model);
TF2JS_API tf2js_status tf2js_diff(tf2js_job *job, const char *old_dir, const char *new_dir);
/* A count of 0 asks about every op. */
TF2JS_API tf2js_status tf2js_ops(tf2js_job *job, const char *const *names, int count);

/* These describe the last command, and stay valid until the next one or tf2js_free. */

/* Returns the JSON object that `tf2js --json` prints, or NULL before the first command. */
TF2JS_API const char *tf2js_report(const tf2js_job *job);
/* Returns why the command failed, or NULL if it did not. */
TF2JS_API const tf2js_diagnostic *tf2js_error(const tf2js_job *job);

/* Each callback gets `context` back. What it is given is valid only during the call. */

/* Gets each diagnostic as it is found, except the one that tf2js_error returns. */
typedef void tf2js_diagnostic_callback(void *context, const tf2js_diagnostic *diagnostic);
TF2JS_API void tf2js_on_diagnostic(tf2js_job *job, tf2js_diagnostic_callback *call, void *context);

/* Is told how far a task such as "writing" has come. It may be called very often. */
typedef void tf2js_progress_callback(void *context, const char *task, uint64_t done,
                                     uint64_t total);
TF2JS_API void tf2js_on_progress(tf2js_job *job, tf2js_progress_callback *call, void *context);

/*
 * Returns the host's spelling of an option that a message names, such as "--set 'x=0'", which must
 * last until the next call. `value` may be NULL, and may hold a model's names: quote it. An empty
 * name stands for the running command, to which the message then adds options.
 */
typedef const char *tf2js_spelling_callback(void *context, const char *name, const char *value);
TF2JS_API void tf2js_on_spelling(tf2js_job *job, tf2js_spelling_callback *call, void *context);

/*
 * Makes the job's running command, and all its later ones, end soon with TF2JS_CANCELLED. A
 * conversion that has begun to publish finishes instead. Safe from any thread, from a callback and
 * from a signal handler.
 */
TF2JS_API void tf2js_cancel(tf2js_job *job);
/*
 * Removes the files that the running command has not published, for a host that is about to exit
 * without waiting for it. Safe from a signal handler. The job must not be used again.
 */
TF2JS_API void tf2js_abandon(tf2js_job *job);

/*
 * Running out of memory is the one failure from which the library cannot return. It calls this
 * handler, which serves the whole process and may run on any thread. If there is none, or if it
 * returns, the library prints a line and calls abort().
 */
TF2JS_API void tf2js_on_out_of_memory(void (*handler)(size_t bytes));
/*
 * For that handler, since it allocates nothing: returns an error that names the job's file, its
 * stage and a way out, and sets `report` to the same as JSON. Both are NULL before a command.
 */
TF2JS_API const tf2js_diagnostic *tf2js_out_of_memory(const tf2js_job *job, const char **report);

#ifdef __cplusplus
}
#endif

#endif
