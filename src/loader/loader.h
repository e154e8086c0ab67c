/* The files of the loader. Their sources are in web/, and are built into the program. */
#ifndef LOADER_LOADER_H
#define LOADER_LOADER_H

#include "data/dataset.h"
#include "passes/pass.h"
#include "writers/writers.h"

struct loader_request {
    const struct pass *pass; /* its module is the model that was written */
    bool is_layers;
    unsigned backends; /* a bit for each that runs it */
    struct image_range range;
    const name_vec *labels;
};

/* Appends the names in a labels file. They live in `arena`. */
MUST_CHECK bool labels_read(const char *path, struct arena *arena, name_vec *labels,
                            struct diagnostic *err);
/* Fails unless some output has a score for each label. */
MUST_CHECK bool labels_fit(const name_vec *labels, const struct graph *graph,
                           struct diagnostic *err);
/* Whether the output's last axis runs over the labels. */
bool labels_name_output(const name_vec *labels, const struct graph *graph, int index);

/* Stages the files, except those whose place in `folder` is taken by one of the user's. */
MUST_CHECK bool loader_stage(struct staging *staging, const char *folder,
                             const struct loader_request *request, struct diagnostic *err);
/* Removes the files that an earlier conversion wrote, which describe another model. */
void loader_remove(const char *folder, struct diagnostics *found);

/* Whether an input is plainly a batch of float images, so that their range matters. */
bool loader_scales_pixels(const struct loader_request *request);
/* Adds the JSON members that describe the inputs, the outputs and the labels. */
MUST_CHECK bool loader_add_interface(struct text *out, const struct loader_request *request,
                                     struct diagnostic *err);
/* The JSON from which model.mjs knows the model. */
MUST_CHECK bool loader_add_spec(struct text *out, const struct loader_request *request,
                                struct diagnostic *err);
/* The TypeScript types Inputs and Outputs. */
void loader_add_types(struct text *out, const struct loader_request *request);

#endif
