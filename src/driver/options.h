/* The table of options, and reading a job's values of them. A wrong value sets the job's error. */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "base/vec.h"
#include "tf2js.h"

enum option {
#define DEFINE_OPTION(id, ...) OPT_##id,
#include "driver/options.def"
#undef DEFINE_OPTION
    OPTION_COUNT
};

extern const tf2js_option options[OPTION_COUNT];

/* Returns OPTION_COUNT if there is none. */
enum option option_named(const char *name);
bool has_option(const tf2js_job *job, enum option option);
/* Returns the last value given, or NULL. */
const char *option_text(const tf2js_job *job, enum option option);
/* Appends the comma-separated items of every value. Commas inside brackets do not separate. */
void option_items(tf2js_job *job, enum option option, name_vec *items);
/* Splits one of the values, "NAME=VALUE", at its first "=". */
MUST_CHECK bool option_pair(tf2js_job *job, enum option option, int index, const char **name,
                            const char **value);
/* Fails if one of the options was given. They end with OPTION_COUNT, and `why` follows the name. */
MUST_CHECK bool forbid_options(tf2js_job *job, const enum option *forbidden, const char *why);
/* Fails with "OPTION takes `wanted`, not VALUE". */
bool refuse_value(tf2js_job *job, enum option option, const char *wanted, const char *value);

/* These leave the result as it is if the option is absent. */

/* Gives the position of the value among the option's "a|b|c". */
MUST_CHECK bool option_choice(tf2js_job *job, enum option option, int *choice);
MUST_CHECK bool option_int(tf2js_job *job, enum option option, int64_t least, int64_t most,
                           int64_t *number);
/* Takes a finite number or percentage, zero or more. */
MUST_CHECK bool option_amount(tf2js_job *job, enum option option, double *amount);
/* Takes "4194304", "4M", "1.5GiB" (powers of 1024) or "4MB" (of 1000). */
MUST_CHECK bool option_size(tf2js_job *job, enum option option, uint64_t *bytes);

/* Checks that the command takes the job's options, and applies those that all commands share. */
MUST_CHECK bool take_common_options(tf2js_job *job, const char *command);

#endif
