/* The constants that can be stored in fewer bytes, and what each way of doing so loses. */
#ifndef QUANTIZE_WEIGHTS_H
#define QUANTIZE_WEIGHTS_H

#include "formats/tfjs/quantization.h"
#include "ir/graph.h"

enum { PRECISION_COUNT = PRECISION_UINT8 + 1 };

/* A weight in the form of channels.h. It has no scales if that form does not suit it. */
struct channel_form {
    struct tensor *scales;
    struct constant *divided;
    struct quant_params params;
    double noise, extra_bytes;
};

struct weight {
    const char *name, *user_name; /* of its node, and of one that reads it */
    struct constant *constant;
    /* The parameters for each kind. A kind that would ruin this tensor has PRECISION_FULL. */
    struct quant_params as[PRECISION_COUNT];
    double noise[PRECISION_COUNT]; /* the mean square error of its elements */
    int64_t scalable_channels;
    struct channel_form by_channel;
    enum precision chosen;
    bool is_by_channel; /* `chosen` is then uint8 */
    double sensitivity; /* the outputs' RMS error with only this in uint8; 0 if not measured */
};

typedef VEC(struct weight) weight_vec;

/* Lists the weights, but not those that are tiny, not finite, or used as sizes or thresholds. */
MUST_CHECK bool find_weights(const struct module *module, weight_vec *weights,
                             struct diagnostic *err);
/* Appends one constant, unless it is tiny or not finite. */
MUST_CHECK bool add_weight(weight_vec *weights, const char *name, struct constant *constant,
                           struct diagnostic *err);
void weights_free(weight_vec *weights);
/* Fills in `by_channel`, if that form suits the weight. The constant must be pinned. */
void consider_channels(struct weight *weight);
/* Returns a copy of the module with the weights chosen so stored by channel, or NULL for none. */
struct module *module_by_channel(const struct module *module, const weight_vec *weights);
/* Returns `wanted` if it suits the weight, else uint16 in place of uint8, else PRECISION_FULL. */
enum precision suitable_kind(const struct weight *weight, enum precision wanted);
uint64_t weight_bytes(const struct weight *weight, enum precision kind);
/* Returns the values that TF.js would compute with, in the chosen precision. */
MUST_CHECK struct tensor *weight_as_stored(const struct weight *weight, struct diagnostic *err);

#endif
