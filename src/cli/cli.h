/* What every command is given, and how it reports. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <cJSON.h>

#include "base/pool.h"
#include "base/progress.h"
#include "cli/args.h"
#include "targets/tfjs/tfjs.h"

struct cli {
    struct progress progress; /* draws only on a terminal */
    struct args args;
    struct limits limits;
    struct pool *pool;
    /* Always there to add to. With --json it is printed, with "ok", "error" and "diagnostics". */
    cJSON *json;
    bool wants_json, quiet;
    struct diagnostics diagnostics;
    struct diagnostic err; /* why the command returned false; its kind is the exit status */

    /* Private. */
    double started, last_drawn;
    bool has_drawn;
};

extern const char *this_command;

/* Prints one line of results, unless --quiet or --json. Control characters are spelled out. */
void say(struct cli *cli, const char *format, ...) PRINTF_LIKE(2);
/*
 * Prints the pending diagnostics as "tf2js: FILE: PLACE: problem", and adds them to the JSON.
 * `file` may be NULL. Returns how many were errors.
 */
int report_diagnostics(struct cli *cli, const char *file);
/* Prints the error if there is one, then the JSON. Returns the exit status. */
int report_end(struct cli *cli, bool ok);
void report_begin(struct cli *cli);
/* A JSON string of any bytes: invalid UTF-8 is spelled out. */
cJSON *json_text(const char *text);
/* "" or "s" */
const char *plural(int64_t count);

/* Reads --backends, --allow-op and --allow-unknown-ops. The policy points into `cli`. */
MUST_CHECK bool support_policy_from_options(struct cli *cli, struct support_policy *policy);
/* "cpu, wasm, webgl" or "none" */
struct label backends_label(unsigned backends);
cJSON *backends_json(unsigned backends);

struct profile;

/* Shows the table for --profile, and saves the file for --trace. */
MUST_CHECK bool report_profile(struct cli *cli, const struct profile *profile);

bool command_convert(struct cli *cli);
bool command_check(struct cli *cli);
bool command_verify(struct cli *cli);
bool command_run(struct cli *cli);
bool command_inspect(struct cli *cli);
bool command_diff(struct cli *cli);
bool command_ops(struct cli *cli);
void print_help(const struct command *command);

#endif
