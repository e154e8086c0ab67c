/*
 * Weights that a file stores in another form than layers.def lists: quantized, with a LoRA update
 * beside them, or among others that serve only training. Builders and writers see only the plain
 * form, apart from a "lora_update" that cannot be merged because the layer quantizes its input.
 */
#ifndef KERAS_STORED_FORMS_H
#define KERAS_STORED_FORMS_H

#include "keras/model.h"

/* The most weights that list_stored_forms, or a reader, adds to a layer's. */
enum { MOST_ADDED_WEIGHTS = 5 };

/* A layer's dtype policy. */
struct policy {
    const char *name;         /* "float32", "mixed_float16", "int64"; empty if it has none */
    const char *quantization; /* "int8", "int4/128", "float8"; empty if it has none */
};

struct policy layer_policy(const struct layer *layer);
/* Whether its weights and results are bfloat16. A mixed policy only approximates float32's. */
bool computes_in_bfloat16(const struct layer *layer);
/* Whether list_stored_forms knows the layer's quantization, if it has any. */
bool has_known_quantization(const struct layer *layer);
/* Whether the layer rounds its input to integers, as an int8 Dense layer does by default. */
bool quantizes_input(const struct layer *layer);
bool has_kernel_scale(const struct layer *layer);
/* Whether the weights have to be told apart by name, because their order varies. */
bool has_kernel_parts(const struct layer *layer);
/* Appends the further weights to the layer's list, in the order of an archive. */
void list_stored_forms(const struct keras_model *model, struct layer *layer);
/* Once the weights are bound, leaves the layer and those in it with only the plain form. */
MUST_CHECK bool merge_stored_forms(struct keras_model *model, struct layer *layer,
                                   const struct limits *limits, struct diagnostic *err);

#endif
