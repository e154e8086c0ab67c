/* The former name of network_new, for the fuzz target. */
#include "keras/network.h"
#include "readers/keras/containers.h"
#include "readers/readers.h"

#define network_build(model, options, err)                                                         \
    network_new(model, (options)->limits, (options)->diagnostics, err)
