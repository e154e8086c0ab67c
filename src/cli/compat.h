/* The command line of tensorflowjs_converter, so that scripts switch by changing one word. */
#ifndef CLI_COMPAT_H
#define CLI_COMPAT_H

#include "cli/cli.h"

/* Neither list of words holds the program's name. */
bool speaks_compat(const char *program, const name_vec *words);
/* Gives "convert", MODEL, OUT_DIR and our options, and reports any warnings. */
MUST_CHECK bool translate_compat(struct cli *cli, const name_vec *words, name_vec *translated);

#endif
