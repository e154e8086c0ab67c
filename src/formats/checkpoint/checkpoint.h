/*
 * A checkpoint's tensors: PREFIX.index and PREFIX.data-*. Small tensors have their CRCs checked on
 * opening, and large ones when first read, so that an optimizer's slots cost nothing.
 */
#ifndef FORMATS_CHECKPOINT_CHECKPOINT_H
#define FORMATS_CHECKPOINT_CHECKPOINT_H

#include "tensor/constant.h"

struct checkpoint;

/* Every message of these functions starts with the file at fault. */
MUST_CHECK struct checkpoint *checkpoint_open(const char *prefix, const struct limits *limits,
                                              struct diagnostic *err);
void checkpoint_close(struct checkpoint *checkpoint);
uint64_t checkpoint_file_bytes(const struct checkpoint *checkpoint);
bool checkpoint_has(const struct checkpoint *checkpoint, const char *name);

/*
 * These take a name that the checkpoint has, and give a constant that may outlive it. `slice` is
 * empty for the whole tensor, else RestoreV2's spelling: "8 3 4,2:-" is rows 4 and 5 of [8,3].
 */
MUST_CHECK struct constant *checkpoint_tensor(struct checkpoint *checkpoint, const char *name,
                                              const char *slice, struct diagnostic *err);
/* One of the parts in which a partitioned tensor was saved, counted along the partitioned axis. */
MUST_CHECK struct constant *checkpoint_part(struct checkpoint *checkpoint, const char *name,
                                            int index, struct diagnostic *err);

#endif
