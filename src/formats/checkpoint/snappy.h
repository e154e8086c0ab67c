/* Snappy's raw format, in which some checkpoints store their index. */
#ifndef FORMATS_CHECKPOINT_SNAPPY_H
#define FORMATS_CHECKPOINT_SNAPPY_H

#include "base/arena.h"
#include "formats/protobuf/wire.h"

/* Returns false if the bytes are malformed. The result lives in `arena`. */
MUST_CHECK bool snappy_expand(struct span packed, struct arena *arena, struct span *expanded);

#endif
