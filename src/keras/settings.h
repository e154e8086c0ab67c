/*
 * Reads a layer's settings. One that is invalid, or missing without a fallback, fails the call.
 * So does one that is never read: see unread.c.
 */
#ifndef KERAS_SETTINGS_H
#define KERAS_SETTINGS_H

#include "keras/call.h"

enum { MAX_SPATIAL_RANK = 3, MAX_CELL_STATES = 2 };

/* How a convolution or a pooling slides over its input. */
struct layer_window {
    int rank;
    int64_t size[MAX_SPATIAL_RANK], strides[MAX_SPATIAL_RANK], dilation[MAX_SPATIAL_RANK];
    const char *padding; /* "valid", "same" or "causal" */
    bool channels_first;
};

/* What a recurrent layer does in one time step. */
struct cell {
    struct layer_call call; /* for its settings and weights */
    enum cell_kind gates;
    int state_count; /* the first state is also the output */
    int64_t units;
    bool is_cudnn, reset_after;
    struct activation activation, gate_activation;
    struct layer_window window; /* of rank 0 unless the cell convolves */
};

/* These read any JSON. `what` names it in messages. An absent axis is the last. */
double read_number(struct layer_call *call, const cJSON *item, const char *what, double fallback);
int64_t read_int(struct layer_call *call, const cJSON *item, const char *what, int64_t least);
int read_axis(struct layer_call *call, const cJSON *item, int rank);
struct axes read_axes(struct layer_call *call, const cJSON *item, int rank);

/* Returns the text of a str or of Python's bytes, and NULL for anything else. */
const char *read_text(const cJSON *item);

const cJSON *setting(const struct layer_call *call, const char *key);
bool setting_bool(const struct layer_call *call, const char *key, bool fallback);
#define setting_number(call, key, fallback) read_number(call, setting(call, key), key, fallback)
#define setting_axes(call, key, rank) read_axes(call, setting(call, key), rank)
const char *setting_text(struct layer_call *call, const char *key, const char *fallback);
/* Reads a positive int32. A fallback of 0 makes the setting required. */
int64_t setting_size(struct layer_call *call, const char *key, int64_t fallback);
/* Reads one size for all `count` axes, or a list with one for each. */
void setting_sizes(struct layer_call *call, const char *key, int count, int64_t fallback,
                   int64_t *sizes);
bool setting_channels_first(struct layer_call *call);
/* Returns how much to pad or crop at the start (side 0) or the end (side 1) of a spatial axis. */
int64_t setting_margin(struct layer_call *call, const char *key, int axis, int side);

struct layer_window setting_window(struct layer_call *call);
/* Returns the kernel's size along an axis once it is dilated. */
int64_t dilated_size(const struct layer_window *window, int axis);
/* Returns output size - input size * stride for a transposed convolution without output_padding. */
int64_t usual_excess(const struct layer_window *window, int axis);
/* Likewise, with the layer's output_padding. */
int64_t transposed_excess(struct layer_call *call, const struct layer_window *window, int axis);
/* `layer` is one of layer_cells. */
struct cell cell_read(const struct layer_call *call, const struct layer *layer);
/* Returns the least square of a length that Dot divides by to normalize (layers/merging.c). */
double dot_epsilon(enum dialect dialect);

/* Returns the dtype to which a merging layer promotes its inputs. */
enum dtype merged_dtype(struct layer_call *call);

/*
 * Activations (layers/activations.c) have one name for all their spellings: leaky_relu is "relu"
 * with an alpha, and Keras 3's hard_sigmoid is "relu6_sigmoid". An unknown one fails the call.
 */
struct activation activation_named(struct layer_call *call, const char *name);
struct activation setting_activation(struct layer_call *call, const char *key,
                                     const char *fallback);
/* Returns the name of the activation that the op computes, or NULL. */
const char *activation_of_op(enum op op);

#endif
