/* Shared by index.c, which reads the index and whole tensors, and slices.c. */
#ifndef FORMATS_CHECKPOINT_INDEX_H
#define FORMATS_CHECKPOINT_INDEX_H

#include "base/strmap.h"
#include "checkpoint.pb-c.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/protobuf/message.h"

struct checkpoint {
    const struct limits *limits;
    const char *prefix;
    struct buffer *index;
    struct buffer **shards; /* NULL where no tensor lies */
    int shard_count;
    struct strmap entries; /* Tf__BundleEntry by key */
    struct messages messages;
};

/* Returns a lazy constant for an entry without slices. `name` is for messages. */
MUST_CHECK struct constant *checkpoint_stored(struct checkpoint *checkpoint,
                                              const Tf__BundleEntry *entry, const char *name,
                                              struct diagnostic *err);

#endif
