/* Reads TensorFlow's own formats: GraphDef, checkpoint and SavedModel. */
#ifndef READERS_TENSORFLOW_TENSORFLOW_H
#define READERS_TENSORFLOW_TENSORFLOW_H

#include "readers/locate.h"
#include "readers/readers.h"
#include "readers/recognize.h"

/* model_read for a file that was recognized as one of those. */
MUST_CHECK struct module *read_tensorflow(const struct location *location,
                                          const struct recognized *file,
                                          const struct read_options *options,
                                          struct model_info *info, struct diagnostic *err);

#endif
