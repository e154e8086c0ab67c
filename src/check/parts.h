/* The parts of check_model. */
#ifndef CHECK_PARTS_H
#define CHECK_PARTS_H

#include "check/check.h"
#include "formats/tfjs/model_json.h"

#define RESTORE_REMEDY "Copy the file again from the conversion that wrote this model.json."

/* Examines every shard, and every compressed copy (shards.c). */
MUST_CHECK bool check_shards(const struct model_json *json, const struct check_options *options,
                             struct check_report *report, struct diagnostic *err);

/* Checks that a layers model's topology is consistent, and fits the manifest (layers.c). */
void check_layers(const struct model_json *json, struct diagnostics *found);

#endif
