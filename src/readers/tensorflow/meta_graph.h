/* Shared by the reader's files: a GraphDef with what its MetaGraphDef says about it. */
#ifndef READERS_TENSORFLOW_META_GRAPH_H
#define READERS_TENSORFLOW_META_GRAPH_H

#include "formats/checkpoint/checkpoint.h"
#include "object_graph.pb-c.h"
#include "readers/readers.h"
#include "readers/tensorflow/graph_def.h"
#include "saved_model.pb-c.h"

#define INIT_SIGNATURE "__saved_model_init_op"
#define CALL_METHOD "__call__"
#define EXPORT_WITH_SIGNATURE                                                                      \
    "Export it again with tf.saved_model.save(model, folder, "                                     \
    "signatures=function.get_concrete_function(...))."

struct meta_graph {
    struct graph_def def;
    const Tf__MetaGraph *message;   /* empty for a bare GraphDef */
    struct span object_bytes;       /* of its object graph; empty before TF2 */
    const Tf__ObjectGraph *objects; /* NULL until list_methods */
    struct messages messages;
    struct checkpoint *checkpoint; /* NULL if there are no saved values */
    node_vec setup;                /* the nodes that fill tables on loading */
    const struct read_options *options;
    struct model_info *info;
    struct diagnostic *err;
};

/* NULL if there is none. */
const Tf__Signature *signature_named(const Tf__MetaGraph *graph, const char *key);
const Tf__Collection *collection_named(const Tf__MetaGraph *graph, const char *key);

/* Tags and signatures (signature.c). Messages do not name the file. */

/* Finds which of a SavedModel's graphs has the tags that were asked for. */
MUST_CHECK bool choose_tags(struct meta_graph *meta, const Tf__SavedModel *model, int *index);
/* Gives the main graph the arguments and results of the signature that was asked for. */
MUST_CHECK bool bind_signature(struct meta_graph *meta);
/* Call it once the graph is pruned and its functions are read. */
void warn_of_training_signature(struct meta_graph *meta);

/* The root object's functions, for a model without signatures (object_graph.c). */

MUST_CHECK bool list_methods(struct meta_graph *meta, name_vec *names);
/* Makes the main graph call one of those. */
MUST_CHECK bool bind_method(struct meta_graph *meta, const char *name);

/* Doing what loading the model would (restore.c). */

/* Puts each asset's file name in the place of its tensor. Messages do not name the file. */
MUST_CHECK bool bind_assets(struct meta_graph *meta);
/* Gives variables their `saved` values, and the module its setup. `path` is for messages. */
MUST_CHECK bool restore_state(struct meta_graph *meta, const char *path);

#endif
