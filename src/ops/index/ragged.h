/* How RaggedTensorToTensor lays out its inputs. */
#ifndef OPS_INDEX_RAGGED_H
#define OPS_INDEX_RAGGED_H

#include "ir/graph.h"

/* A partition for each ragged axis follows. Row ids are preceded by the number of rows. */
enum { RAGGED_SHAPE, RAGGED_VALUES, RAGGED_DEFAULT, RAGGED_PARTITIONS };

/* Whether the input is a partition of that type. The shape rule must have accepted the node. */
bool ragged_input_is(const struct node *node, int index, const char *partition_type);
/* The input that partitions the outermost ragged axis. */
int ragged_first_partition(const struct node *node);

#endif
