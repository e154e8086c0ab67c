/*
 * What a layer's builder works with. A failure sticks to the network and only the first is kept,
 * so a builder may go on with the harmless values that these functions then return.
 */
#ifndef READERS_KERAS_CALL_H
#define READERS_KERAS_CALL_H

#include "ir/build/build.h"
#include "readers/keras/config.h"
#include "readers/keras/network.h"

#define NO_MASK ((struct mask){0})

/* These three return false. The second is for what is valid, but beyond this reader. */
bool call_fail(struct layer_call *call, const char *format, ...) PRINTF_LIKE(2);
bool call_refuse(struct layer_call *call, const char *what);
bool call_reject_setting(struct layer_call *call, const char *key);
void call_warn(struct layer_call *call, const char *message, const char *remedy);
bool call_is_sound(const struct layer_call *call);
/* Fails with the first flaw from `first` on. */
bool call_check_nodes(struct layer_call *call, const struct node *first);
/* Adds an output, with the call's `output_mask`. Returns call_is_sound. */
bool call_return(struct layer_call *call, struct value *value);

enum dialect call_dialect(const struct layer_call *call);
bool call_is(const struct layer_call *call, const char *class_names);
/*
 * A stand-in for the call through which to read a layer that it holds, such as its cell. It
 * must not look up tensors or return any.
 */
struct layer_call call_part(const struct layer_call *call, const struct layer *layer);

/* Arguments. Every input has a known rank. */

struct value *call_input(const struct layer_call *call, int index);
/* Input 0 as float32, which all arithmetic is done in. */
struct value *call_float_input(struct layer_call *call);
bool call_require_rank(struct layer_call *call, const struct value *x, int least, int most);
const cJSON *call_keyword(const struct layer_call *call, const char *name);
/* By keyword, or in Keras 3 by position. NULL if it is absent or None. */
const cJSON *call_argument(const struct layer_call *call, int position, const char *name);
/* NULL if `item` is. */
struct layer_tensor *call_tensor(struct layer_call *call, const cJSON *item);
/* A reference, a literal or a list of them. Literals take `dtype`, unless that is unknown. */
struct value *call_value(struct layer_call *call, const cJSON *item, enum dtype dtype);
/* The mask that the layer is handed, by argument or along with its input, noted as used. */
struct mask call_use_mask(struct layer_call *call);

/* A weight as float32, or NULL if the settings leave it out. UNKNOWN in `shape` fits anything. */
struct value *call_weight(struct layer_call *call, const char *name, const struct shape *shape);

/* Settings. Without a fallback, they are required. */

const cJSON *setting(const struct layer_call *call, const char *key);
bool setting_bool(const struct layer_call *call, const char *key, bool fallback);
double setting_number(struct layer_call *call, const char *key, double fallback);
const char *setting_text(struct layer_call *call, const char *key, const char *fallback);
/* Positive, and small enough for int32. A fallback of 0 stands for none. */
int64_t setting_size(struct layer_call *call, const char *key, int64_t fallback);
/* One size for all `count` axes, or a list with one for each. */
void setting_sizes(struct layer_call *call, const char *key, int count, int64_t fallback,
                   int64_t *sizes);
/* An axis or a list of axes; the last axis if the setting is absent. */
struct axes setting_axes(struct layer_call *call, const char *key, int rank);
bool setting_channels_first(struct layer_call *call);

/* The same readers for any JSON. `what` names it in messages. */
double read_number(struct layer_call *call, const cJSON *item, const char *what, double fallback);
int64_t read_int(struct layer_call *call, const cJSON *item, const char *what, int64_t least);
int read_axis(struct layer_call *call, const cJSON *item, int rank);
struct axes read_axes(struct layer_call *call, const cJSON *item, int rank);

#endif
