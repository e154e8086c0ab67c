/* The parts of check_model. */
#ifndef CHECK_PARTS_H
#define CHECK_PARTS_H

#include "check/check.h"
#include "formats/tfjs/model_json.h"

/* Examines every shard, and every compressed copy (shards.c). */
MUST_CHECK bool check_shards(const struct model_json *json, const struct check_options *options,
                             struct check_report *report, struct diagnostic *err);

/* Checks that a layers model's topology is consistent, and fits the manifest (layers.c). */
void check_layers(const struct model_json *json, struct diagnostics *found);
/* The name of an entry in a list of layers, or NULL (layers.c). */
const char *layer_entry_name(const cJSON *layer);
/* Checks one model's layers, but not those of the models within it (layer_forms.c). */
void check_layer_forms(const cJSON *model, bool is_outermost, struct diagnostics *found);

#endif
