/* How a job turns pictures into inputs: what the graph shows, what was recorded, and the options.
 */
#ifndef DRIVER_IMAGES_H
#define DRIVER_IMAGES_H

#include "data/dataset.h"
#include "driver/source.h"

/*
 * Fills `source->images`. Call it before the passes, which may fold the scaling into the weights.
 * `recorded` is a model whose model.json may say how it is fed.
 */
MUST_CHECK bool settle_images(tf2js_job *job, struct source *source, const struct source *recorded);
struct data_input data_input_of(const char *name, const struct value *arg,
                                const image_input_vec *images);
/* Marks the input for the report, and adds a note if its range is a guess. Accepts NULL. */
void note_pictures_for(tf2js_job *job, struct image_input *image);
/* Whether the settings say more than that nothing is known. */
bool is_worth_recording(const struct image_input *image);
void report_images(tf2js_job *job, const image_input_vec *images);

#endif
