/* The files of the loader. Their sources are in web/, and are built into the program. */
#ifndef LOADER_LOADER_H
#define LOADER_LOADER_H

#include "loader/labels.h"
#include "loader/roles.h"
#include "passes/pass.h"
#include "writers/writers.h"

struct loader_request {
    const struct pass *pass; /* its module is the model that was written */
    bool is_layers;
    unsigned backends; /* a bit for each that runs it */
    const image_input_vec *images;
    struct class_labels labels;
    struct output_roles roles;
};

/* Decides the roles that are undecided, and the order of boxes and first class if they are unset.
 */
void loader_recognize_outputs(struct loader_request *request);
/* Fails unless the labels suit some output. */
MUST_CHECK bool loader_check_labels(const struct loader_request *request, struct diagnostic *err);
/* Whether the output's last axis runs over the labels. */
bool has_score_for_each_label(const struct loader_request *request, int output);

/* Stages the files, except those whose place in `folder` is taken by one of the user's. */
MUST_CHECK bool loader_stage(struct staging *staging, const char *folder,
                             const struct loader_request *request, struct diagnostic *err);
/* Removes the files that an earlier conversion wrote, which describe another model. */
void loader_remove(const char *folder, struct diagnostics *found);

/* Adds the JSON members that describe the inputs, the outputs and the labels (interface.c). */
MUST_CHECK bool loader_add_interface(struct text *out, const struct loader_request *request,
                                     struct diagnostic *err);
/* The JSON from which model.mjs knows the model. */
MUST_CHECK bool loader_add_spec(struct text *out, const struct loader_request *request,
                                struct diagnostic *err);
/* The TypeScript types Inputs and Outputs. */
void loader_add_types(struct text *out, const struct loader_request *request);

#endif
