#include <limits.h>

#include "cli/cli.h"

#pragma weak command_convert
#pragma weak command_check
#pragma weak command_verify
#pragma weak command_run
#pragma weak command_inspect
#pragma weak command_diff
#pragma weak command_ops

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
