/* What .h5 files and archives have in common in binding weights. */
#include "readers/keras/containers.h"

struct layer *find_twin(struct strmap *seen, struct layer *layer)
{
    struct layer *twin = strmap_get(seen, layer->name);

    if (!twin)
        strmap_put(seen, layer->name, layer);
    return twin && twin->type == layer->type && config_equal(twin->config, layer->config) ? twin
                                                                                          : NULL;
}

void share_weights(struct layer *layer, const struct layer *twin)
{
    if (twin->refusal)
        mark_refused(layer, twin->refusal);
    layer->weights = twin->weights;
    layer->weight_count = twin->weight_count;
    layer->children = twin->children;
}

bool wrong_weight_count(const struct keras_model *model, const struct layer *layer, int stored,
                        int wanted, struct diagnostic *err)
{
    error_set(err, CAUSE_INPUT,
              "%s: the file has %d weights for this %s layer, whose settings call for %d",
              layer->name, stored, layer->class_name, wanted);
    return suggest_saved_model(model->dialect, err);
}
