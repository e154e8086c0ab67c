/* The runtimes that tf2js writes for. This is the only header of src/targets that others include.
 */
#ifndef TARGETS_TARGETS_H
#define TARGETS_TARGETS_H

#include "passes/target.h"

/* TensorFlow.js 4.22. */
extern const struct target tfjs_target;

#endif
