/* The executor that --backend picks. */
#ifndef CLI_EXECUTOR_H
#define CLI_EXECUTOR_H

#include "cli/cli.h"
#include "gl/gl.h"

enum executor_kind { EXECUTOR_CPU, EXECUTOR_GL, EXECUTOR_GL16 };

struct executor {
    enum executor_kind kind;
    struct gl *gl; /* NULL on the CPU */
    struct exec_options options;
};

MUST_CHECK bool executor_open(struct cli *cli, struct executor *executor);
/* Says where the nodes of `module` ran. */
void executor_report(struct cli *cli, const struct executor *executor, const struct module *module);
/* Fails a check, naming the node, if a value did not fit a half float. */
MUST_CHECK bool executor_check_halves(const struct executor *executor, struct diagnostic *err);
void executor_close(struct executor *executor);

#endif
