/* The command line: the tables of commands and options, and reading their values. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

enum command_bit {
    CONVERT = 1,
    CHECK = 2,
    VERIFY = 4,
    RUN = 8,
    INSPECT = 16,
    DIFF = 32,
    OPS = 64,
    EVERY_COMMAND = 127
};

enum option {
#define DEFINE_OPTION(id, ...) OPT_##id,
#include "cli/options.def"
#undef DEFINE_OPTION
    OPTION_COUNT
};

struct option_info {
    const char *name, *value;
    unsigned commands;
    const char *help;
};

extern const struct option_info options[OPTION_COUNT];

struct cli;

struct command {
    const char *name, *operands, *help;
    enum command_bit bit;
    int least_operands, most_operands;
    bool (*run)(struct cli *cli);
};

/* Ends with a row whose name is NULL. */
extern const struct command commands[];

const struct command *command_named(const char *name);

struct args {
    const struct command *command; /* NULL if there is only --help or --version */
    name_vec operands;
    name_vec values[OPTION_COUNT]; /* one for each time that the option was given */
    struct arena arena;
};

/* `words` leaves out the program's name and must outlive `args`. */
MUST_CHECK bool args_parse(struct args *args, const name_vec *words, struct diagnostic *err);
void args_free(struct args *args);

struct suggestions;
/* Sets the remedy to "Did you mean ...", or to `otherwise` if no name came close. Returns false. */
bool with_suggestions(struct diagnostic *err, const struct suggestions *best,
                      const char *otherwise);

bool has_option(const struct args *args, enum option option);
/* The last value given, or NULL. */
const char *option_text(const struct args *args, enum option option);
/* Appends the comma-separated items of every value. Commas inside brackets do not separate. */
void option_items(struct args *args, enum option option, name_vec *items);
/* Splits "NAME=VALUE" at its first "=". */
MUST_CHECK bool option_pair(struct args *args, enum option option, int index, const char **name,
                            const char **value, struct diagnostic *err);

/* These leave the result as it is if the option is absent. */

/* The position of the value among the option's "a|b|c". */
MUST_CHECK bool option_choice(const struct args *args, enum option option, int *choice,
                              struct diagnostic *err);
MUST_CHECK bool option_int(const struct args *args, enum option option, int64_t least, int64_t most,
                           int64_t *number, struct diagnostic *err);
/* A finite number, zero or more. */
MUST_CHECK bool option_amount(const struct args *args, enum option option, double *amount,
                              struct diagnostic *err);
MUST_CHECK bool option_size(const struct args *args, enum option option, uint64_t *bytes,
                            struct diagnostic *err);

/* --seed, which is 0 if it is absent. */
MUST_CHECK bool option_seed(const struct args *args, uint64_t *seed, struct diagnostic *err);

/* "4194304", "4M", "1.5GiB" (powers of 1024) or "4MB" (of 1000). */
bool parse_size(const char *text, uint64_t *size);

#endif
