/* What fills a lookup table. */
#ifndef OPS_GRAPH_TABLE_H
#define OPS_GRAPH_TABLE_H

#include "ir/graph.h"

/* Two vectors of one length. Of equal keys, the last counts. */
struct entries {
    struct tensor *keys, *values;
};

/*
 * What a node such as LookupTableImportV2 or InitializeTableFromTextFileV2 puts into `table`, given
 * its inputs after the handle. The caller releases the entries, also on failure.
 */
MUST_CHECK bool table_entries(const struct node *table, const struct node *filler,
                              struct tensor *const *operands, struct entries *entries,
                              struct diagnostic *err);
void entries_release(struct entries *entries);
bool op_fills_table(enum op op);
/* Whether the table's node holds its contents. */
bool table_is_bound(const struct node *table);

#endif
