/* The vocabulary of StringLookup, IntegerLookup and TextVectorization. Private to src/keras. */
#ifndef KERAS_LAYERS_LOOKUP_H
#define KERAS_LAYERS_LOOKUP_H

#include "keras/layers/builders.h"

/* Ids run through the mask (in MODE_INT only), the out-of-vocabulary buckets, and the tokens. */
struct lookup {
    struct layer_call *call;
    enum dtype dtype; /* of the tokens: string or int64 */
    enum output_mode mode;
    bool is_inverted;
    int64_t first_bucket, first_token, end; /* ids */
    int64_t depth;                          /* the size of an encoded sample */
    bool lists_special_ids; /* the vocabulary as given began with the mask and the buckets */
    struct value *table, *fallback;
};

/* Reads the layer's settings and vocabulary, and emits its table. */
MUST_CHECK bool lookup_read(struct layer_call *call, struct lookup *lookup);
/* Emits the id of each token. Outside MODE_INT the mask gets `depth`, which encodes to nothing. */
struct value *lookup_ids(const struct lookup *lookup, struct value *tokens);
/* Gives ids, or their encoding as float32, the dtype and weights of the layer's output. */
struct value *lookup_output(const struct lookup *lookup, struct value *encoded);

#endif
