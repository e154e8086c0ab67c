/*
 * One call of a layer: its arguments, weights and results. The network keeps only the first
 * failure, so a builder may carry on with the harmless values that these functions then return.
 */
#ifndef KERAS_CALL_H
#define KERAS_CALL_H

#include "keras/network.h"

#define call_dialect(call) ((call)->network->model->dialect)
#define call_is(call, class_id) layer_is((call)->layer, class_id)

/* These fail the network, naming the call, and return false. */
bool call_error(struct layer_call *call, enum cause cause, const char *format, ...) PRINTF_LIKE(3);
#define call_fail(call, ...) call_error(call, CAUSE_INPUT, __VA_ARGS__)
#define call_unsupported(call, ...) call_error(call, CAUSE_UNSUPPORTED, __VA_ARGS__)
#define call_reject_setting(call, key) call_fail(call, "its %s is missing or invalid", key)
/* Says "CLASS ... is not supported", and suggests a SavedModel. */
bool call_refuse(struct layer_call *call, const char *format, ...) PRINTF_LIKE(2);

void call_warn(struct layer_call *call, const char *message, const char *remedy);
/* Whether nothing has failed so far. */
bool call_is_sound(const struct layer_call *call);
/* Fails the call if a node from `first` on has a flaw. */
bool call_check_nodes(struct layer_call *call, const struct node *first);
bool call_require_rank(struct layer_call *call, const struct value *x, int least, int most);
/* Adds an output, with the call's `output_mask`. Returns call_is_sound. */
bool call_return(struct layer_call *call, struct value *value);
/* Adds each of the node's outputs likewise. */
bool call_return_all(struct layer_call *call, const struct node *node);
/* Returns a copy that reads an inner layer, such as a cell. It may not add inputs or outputs. */
struct layer_call call_part(const struct layer_call *call, const struct layer *layer);

/* Every input has a known rank. */
struct value *call_input(const struct layer_call *call, int index);
/* Casts input 0 to float32, in which all arithmetic is done. */
struct value *call_float_input(struct layer_call *call);
/* Casts y back to the dtype of input 0, for a layer that Keras runs on integers and booleans. */
struct value *call_like_input(struct layer_call *call, struct value *y);
/* Finds an argument by keyword or position, and marks it as read. NULL if it is absent or None. */
const cJSON *call_argument(const struct layer_call *call, const char *name);
/* Likewise for the first argument, whatever its name. */
const cJSON *call_first_argument(const struct layer_call *call);
/* Emits a reference, a literal or a list of them. Literals take `dtype`, unless that is unknown. */
struct value *call_value(struct layer_call *call, const cJSON *item, enum dtype dtype);
/* As call_value, but a reference keeps its mask. */
struct layer_tensor *call_tensor(struct layer_call *call, const cJSON *item);
/* Emits a weight as float32, or returns NULL if the layer lacks it. UNKNOWN sizes fit any. */
struct value *call_weight(struct layer_call *call, const char *name, const struct shape *shape);
/* Returns the elements of a weight that the layer has, or NULL once the call has failed. */
const struct tensor *call_load_weight(struct layer_call *call, const char *name, enum dtype dtype,
                                      const struct shape *shape);
/* Rounds a float32 result to bfloat16, if that is the layer's dtype (layers/precision.c). */
struct value *call_rounded(struct layer_call *call, struct value *x);
/* Returns the dtype in which Keras computes the layer, if that is a float, and else float32. */
enum dtype call_compute_dtype(const struct layer_call *call);
/* Returns the dtype that Keras gives a built call's output. */
enum dtype call_output_dtype(const struct layer_call *call, const struct layer_tensor *output);
/* Refuses a call that has computed floats where Keras computes in the layer's integer dtype. */
bool call_check_policy(struct layer_call *call);

/* Failing closed (unread.c). */

/* Records that a builder has used this setting or argument, which may be NULL. Returns it. */
const cJSON *mark_read(const struct layer_call *call, const cJSON *item);
/* Whether the user has said that this layer's setting or argument does no harm. */
bool call_is_vouched_for(const struct layer_call *call, const char *key);
/* Refuses the "setting" or "argument" named `key`, unless the user has vouched for it. */
bool call_refuse_unknown(struct layer_call *call, const char *what, const char *key);
/* These refuse all that has not been read. call_run does both after the builder. */
bool call_check_settings(struct layer_call *call);
bool call_check_arguments(struct layer_call *call);

#endif
