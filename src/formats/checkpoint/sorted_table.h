/* LevelDB's table file, which is what a checkpoint's .index is. */
#ifndef FORMATS_CHECKPOINT_SORTED_TABLE_H
#define FORMATS_CHECKPOINT_SORTED_TABLE_H

#include "base/arena.h"
#include "formats/protobuf/wire.h"

struct table_row {
    struct span key; /* followed by a NUL that its size does not count */
    struct span value;
};

typedef VEC(struct table_row) table_row_vec;

bool is_sorted_table(struct span file);
/* Checks every block's CRC. The rows point into `file` and `arena`. */
MUST_CHECK bool sorted_table_read(struct span file, struct arena *arena, table_row_vec *rows,
                                  struct diagnostic *err);

#endif
