/* The one table of Keras layers, layers.def, which the reader, the writer and `check` all use. */
#ifndef KERAS_LAYER_TYPES_H
#define KERAS_LAYER_TYPES_H

#include "base/json.h"
#include "ir/op.h"

/* The three libraries share class names and settings, but not all their meanings. Each is a bit. */
enum dialect { KERAS_2 = 1, KERAS_3 = 2, TFJS_LAYERS = 4 };

enum layer_class {
#define LAYER(name, ...) LAYER_##name,
#include "keras/layers.def"
    LAYER_COUNT
};

enum layer_kind {
#define KIND(name, ...) name,
#include "keras/kinds.def"
    KIND_TOTAL
};

struct weight_spec {
    const char *name;    /* in an archive, "folder/name" lies in that folder */
    const char *width;   /* the setting that gives its last size, times the gates; may be NULL */
    const char *setting; /* decides whether the weight exists; NULL if it always does */
    enum { UNLESS_FALSE, IF_TRUE, IF_FALSE, IF_ABSENT } presence;
    bool is_untrained;
    const char *also;       /* a further setting that has to be true; may be NULL */
    const char *absent_for; /* a text in `setting` that leaves the weight out; may be NULL */
};

struct layer_type {
    const char *class_name;
    enum layer_class id;
    enum layer_kind kind;
    int rank;            /* the number of spatial axes */
    unsigned keeps_mask; /* the dialects in which the input's mask passes to the output */
    /* Keys that the real layer always saves. They tell it from a custom layer of the same name. */
    const char *required_settings;
    const struct weight_spec *weights; /* in Keras's order, up to one without a name; may be NULL */
    enum op op;                        /* what a merging or pooling layer combines elements with */
    enum cell_kind { CELL_SIMPLE = 1, CELL_GRU = 3, CELL_LSTM = 4 } gates;

    enum { TFJS_LACKS, TFJS_HAS, TFJS_HAS_ANOTHER /* of this name, which we do not read */ } tfjs;
    const char *tfjs_ignored;  /* settings that have no effect in TF.js; may be NULL */
    const char *tfjs_wrong_on; /* back ends on which it computes wrong values; may be NULL */
};

extern const struct layer_type layer_types[LAYER_COUNT];

/* Returns the row of a {class_name, config} entry, or NULL for an unknown or custom layer. */
const struct layer_type *find_layer_type(const cJSON *entry, enum dialect dialect);
/* Whether the name, which may be NULL, is that of a Python module of Keras itself. */
bool is_keras_module(const char *module);
/* Returns the row of a class that stock TF.js has, or NULL. */
const struct layer_type *tfjs_layer_type(const char *class_name);
bool tfjs_ignores(const struct layer_type *type, const char *setting);
/* Whether a layer with these settings has the weight. */
bool weight_is_present(const struct weight_spec *weight, const cJSON *config);
/* Returns a weight's name without its folder, as TF.js has it. */
const char *weight_base_name(const char *name);

#endif
