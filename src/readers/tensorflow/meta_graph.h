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
    "Export it again with a signature, where INPUT_SHAPE is such as [None, 224, 224, 3]:\n"        \
    "    import tensorflow as tf\n"                                                                \
    "    call = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec(INPUT_SHAPE)])\n"   \
    "    tf.saved_model.save(model, \"with_signature\", signatures=call)"

struct meta_graph {
    struct graph_def def;
    const Tf__MetaGraph *message; /* empty for a bare GraphDef */
    struct span object_bytes;     /* of its object graph; empty before TF2 */
    const Tf__ObjectGraph *objects;
    struct object_state *object_states; /* by object */
    const char *path;                   /* for messages */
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

/* The root object's functions, for a model without signatures (methods.c). */

void list_methods(struct meta_graph *meta, name_vec *names);
/* Makes the main graph call one of those. */
MUST_CHECK bool bind_method(struct meta_graph *meta, const char *name);

/* Doing what loading the model would (restore.c). */

/* Puts each asset's file name in the place of its tensor. Messages do not name the file. */
MUST_CHECK bool bind_assets(struct meta_graph *meta);
/* Gives variables their `saved` values, and the module its setup. */
MUST_CHECK bool restore_state(struct meta_graph *meta);
/* Takes over the reference. With NULL, the variable has no known value from now on. */
MUST_CHECK bool set_saved_value(struct meta_graph *meta, struct node *variable,
                                struct constant *constant);
/* Makes the setup fill a table, unless either constant is NULL. Takes over both references. */
void import_on_setup(struct meta_graph *meta, struct value *table, struct constant *keys,
                     struct constant *values);

/* The Python objects behind a TF2 SavedModel (object_graph.c). Other models have none. */

MUST_CHECK bool read_objects(struct meta_graph *meta);
/* NULL if there is none. */
const Tf__SavedObject *object_at(const Tf__ObjectGraph *objects, int32_t id);
bool has_variable_objects(const struct meta_graph *meta);
/* Gives their saved state to the variables and tables that the main graph's calls capture. */
MUST_CHECK bool restore_objects(struct meta_graph *meta);
/* Returns what stands for a captured object in the main graph, adding a variable if need be. */
MUST_CHECK struct value *object_value(struct meta_graph *meta, int32_t id);

#endif
