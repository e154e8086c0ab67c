/* The parts of the report that several commands share. docs/reference/json.md lists the keys. */
#ifndef DRIVER_REPORT_H
#define DRIVER_REPORT_H

#include "driver/source.h"

/* Adds {"name", "dtype", "shape"} to a list, and returns it. */
cJSON *put_tensor(cJSON *list, const char *name, enum dtype dtype, const struct shape *shape);
/* Adds the names of a set of the target's back ends, as "backends". */
void put_backends(const tf2js_job *job, cJSON *object, unsigned backends);

/* Reports the format and size of what was read. */
void report_source(tf2js_job *job, const struct source *source);
/* Reports the inputs and outputs, with their types. */
void report_interface(tf2js_job *job, const struct module *module);
/* Reports what preparing and then `pass` removed or pinned. */
void report_stripping(tf2js_job *job, const struct source *source, const struct pass *pass);
/* Reports where a graph model runs, and how to call it. */
void report_runtime(tf2js_job *job, struct module *module, unsigned backends);
/* Adds the FLOPs and the costliest nodes of the pass's module (costs.c). */
void report_costs(tf2js_job *job, const struct pass *pass);

#endif
