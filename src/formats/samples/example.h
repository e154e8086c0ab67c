/* tf.Example messages: features by name, each a list of strings, floats or integers. */
#ifndef FORMATS_SAMPLES_EXAMPLE_H
#define FORMATS_SAMPLES_EXAMPLE_H

#include "formats/protobuf/wire.h"
#include "tensor/tensor.h"

/* Points into the message. */
struct feature {
    struct span name;
    enum dtype dtype; /* DT_STRING, DT_FLOAT or DT_INT64 */
    struct span list;
};

typedef VEC(struct feature) feature_vec;

/* Also takes the context features of a tf.SequenceExample. */
MUST_CHECK bool example_parse(struct span message, feature_vec *features, struct diagnostic *err);
/* NULL if there is none. */
const struct feature *example_find(const feature_vec *features, const char *name);
/* The values, as a vector. */
MUST_CHECK struct tensor *feature_values(const struct feature *feature, struct diagnostic *err);

#endif
