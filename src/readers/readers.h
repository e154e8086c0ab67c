/* Reads a model of any supported format, recognized by its content. */
#ifndef READERS_READERS_H
#define READERS_READERS_H

#include "base/diagnostic_list.h"
#include "readers/aliases.h"

enum model_format {
    FORMAT_GRAPH_DEF,
    FORMAT_TEXT_GRAPH_DEF,
    FORMAT_SAVED_MODEL,
    FORMAT_CHECKPOINT,
    FORMAT_KERAS_H5,
    FORMAT_KERAS_ARCHIVE,
    FORMAT_TFJS_GRAPH,
    FORMAT_TFJS_LAYERS,
    FORMAT_ONNX,
    FORMAT_TFLITE,
};

/* What a TF.js model's shard means if it differs from its recorded digest. */
enum digest_policy {
    DIGESTS_REQUIRED, /* bad input */
    DIGESTS_JUDGED,   /* a failed check, since the model is the one that is being verified */
    DIGESTS_TRUSTED,  /* nothing is hashed, since this process has just written the model */
};

struct read_options {
    const struct limits *limits;
    const char *signature; /* NULL: serving_default, else the only one */
    const char *tags;      /* comma-separated; NULL: serve, else the only set */
    /* Keep the nodes that the signature does not need, because the user names other tensors. */
    bool keep_all_nodes;
    /* Where no signature or tag set is the default, take the first instead of asking. */
    bool takes_any_signature;
    bool keeps_keras_model;          /* hand it over in model_info, to write a layers model */
    struct diagnostics *diagnostics; /* for warnings; never NULL */
    name_vec allowed_settings;       /* of Keras layers: NAME or LAYER.NAME */
    name_vec inputs;                 /* where the user cuts the model: NAME or NAME[SHAPE] */
    enum digest_policy digests;
    struct pool *pool; /* may be NULL */
};

/* What a reader found out besides the graph. The strings live in the module's arena. */
struct model_info {
    enum model_format format;
    const char *producer;  /* such as "TensorFlow 2.19.0"; NULL if the file does not say */
    const char *signature; /* the one that was read, or NULL */
    const char *tags;
    name_vec signatures; /* all that the file has */
    alias_vec aliases;
    uint64_t file_bytes; /* of all the files that make up the model */
    const char **files;  /* the paths of those that hold its graph and its weights */
    int file_count;
    const char *recorded_inputs; /* the JSON list in a TF.js model's INTERFACE_MEMBER, or NULL */
    bool has_quantized_weights;  /* in a TF.js manifest */
    bool misleads_tfjs;          /* TF.js misreads the file; the warnings say where */
    struct keras_model *keras;   /* only if it was asked for, and the format has layers */
};

/* Frees what the struct owns, and leaves it safe to free again. */
void model_info_free(struct model_info *info);

/* Returns a name for messages, such as "frozen GraphDef". */
const char *model_format_name(enum model_format format);

/*
 * Returns a module whose types may not be inferred and whose calls are not inlined. The main graph
 * has arguments and results, under their public names, only if the module `has_signature`.
 * An error's message starts with the file at fault.
 */
MUST_CHECK struct module *model_read(const char *path, const struct read_options *options,
                                     struct model_info *info, struct diagnostic *err);
/* A Keras layer or an imported op that cannot be converted is read all the same. Fails if no cut
 * has removed it. */
MUST_CHECK bool check_no_refused_layers(const struct module *module, const struct model_info *info,
                                        struct diagnostic *err);

#endif
