#include <limits.h>

#include "cli/cli.h"

const struct command commands[] = {
    {"convert", "MODEL OUT_DIR", "read, optimize, write, and verify what was written", CONVERT, 2,
     2, command_convert},
    {"check", "PATH...", "validate converted models without their source", CHECK, 1, INT_MAX,
     command_check},
    {"verify", "MODEL CONVERTED", "run both and compare", VERIFY, 2, 2, command_verify},
    {"run", "MODEL", "execute a source or a converted model", RUN, 1, 1, command_run},
    {"inspect", "MODEL", "show inputs, outputs, ops, sizes and what would block conversion",
     INSPECT, 1, 1, command_inspect},
    {"diff", "OLD NEW", "show what a visitor who has OLD cached must download for NEW", DIFF, 2, 2,
     command_diff},
    {"ops", "[OP...]", "show which ops are executed here and run by each TF.js back end", OPS, 0,
     INT_MAX, command_ops},
    {0},
};
