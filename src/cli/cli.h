/* The command line: it turns argv into a job's options, and the job's report into text. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "base/arena.h"
#include "base/diagnostic_list.h"
#include "base/report.h"
#include "tf2js.h"

struct cli;

struct command {
    const char *name, *operands, *help;
    int least_operands, most_operands;
    tf2js_status (*run)(tf2js_job *job, const char *const *operands, int count);
    void (*print)(const struct cli *cli, const cJSON *report);
};

/* One option as it was given. `value` is NULL for a switch. */
struct flag {
    const tf2js_option *option;
    const char *value;
};

struct cli {
    const struct command *command; /* NULL if there is only --help or --version */
    name_vec operands;
    VEC(struct flag) flags;
    bool wants_json, quiet;
    struct diagnostics warnings; /* about the command line itself */
    struct diagnostic err;       /* why it is wrong */
    struct arena arena;
    struct text spelling; /* the latest that spell_flag returned */
    double started, last_drawn;
    bool shows_progress;
};

/* Parsing (args.c). No list of words holds the program's name. */

/* Ends with a row whose name is NULL. */
extern const struct command commands[];

const struct command *command_named(const char *name);
/* Lists the library's options that users may give, then the program's own. NULL after the last. */
const tf2js_option *flag_at(int index);
/* Takes "--name". Returns NULL if there is no such option. */
const tf2js_option *flag_named(const char *word);
bool command_takes(const struct command *command, const tf2js_option *option);
/* The words must outlive `cli`. */
MUST_CHECK bool parse_args(struct cli *cli, const name_vec *words);
bool has_flag_named(const struct cli *cli, const char *name);
/* Passes the flags that are not the program's own on to the job. */
void set_options(const struct cli *cli, tf2js_job *job);
tf2js_spelling_callback spell_flag;

/* The flags of tensorflowjs_converter, so that scripts switch by changing one word (compat.c). */

bool speaks_compat(const char *program, const name_vec *words);
/* Gives "convert", MODEL, OUT_DIR and our options. */
MUST_CHECK bool translate_compat(struct cli *cli, const name_vec *words, name_vec *translated);

/* All that reaches the terminal (terminal.c). Control characters are spelled out on the way. */

/* Prints one line of results. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Prints "tf2js: FILE: PLACE: problem" and the remedy on stderr. The context is the cli. */
tf2js_diagnostic_callback print_diagnostic;
tf2js_progress_callback draw_progress;
void erase_progress(struct cli *cli);

/* `command` is NULL for the overview (help.c). */
void print_help(const struct command *command);
/* Makes signals, a lost input and running out of memory clean up after `job` (interrupt.c). */
void watch_interrupts(struct cli *cli, tf2js_job *job);

#endif
