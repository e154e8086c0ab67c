/* The table of commands, which the parser, --help and the shell completions share. */
#include <limits.h>

#include "cli/summary.h"

static tf2js_status convert(tf2js_job *job, const char *const *operands, int count)
{
    return tf2js_convert(job, operands[0], operands[count - 1]);
}

static tf2js_status verify(tf2js_job *job, const char *const *operands, int count)
{
    return tf2js_verify(job, operands[0], operands[count - 1]);
}

static tf2js_status run(tf2js_job *job, const char *const *operands, int count)
{
    return tf2js_run(job, operands[count - 1]);
}

static tf2js_status inspect(tf2js_job *job, const char *const *operands, int count)
{
    return tf2js_inspect(job, operands[count - 1]);
}

static tf2js_status diff(tf2js_job *job, const char *const *operands, int count)
{
    return tf2js_diff(job, operands[0], operands[count - 1]);
}

const struct command commands[] = {
    {"convert", "MODEL OUT_DIR", "read, optimize, write, and verify what was written", 2, 2,
     convert, print_conversion},
    {"check", "PATH...", "validate converted models without their source", 1, INT_MAX, tf2js_check,
     print_check},
    {"verify", "MODEL CONVERTED", "run both and compare", 2, 2, verify, print_conversion},
    {"run", "MODEL", "execute a source or a converted model", 1, 1, run, print_run},
    {"inspect", "MODEL", "show inputs, outputs, ops, sizes and what would block conversion", 1, 1,
     inspect, print_inspection},
    {"diff", "OLD NEW", "show what a visitor who has OLD cached must download for NEW", 2, 2, diff,
     print_diff},
    {"ops", "[OP...]", "show which ops are executed here and run by each TF.js back end", 0,
     INT_MAX, tf2js_ops, print_ops},
    {0},
};

const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (streq(command->name, name))
            return command;
    return NULL;
}
