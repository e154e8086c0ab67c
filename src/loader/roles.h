/* What the outputs of a detector or a segmenter mean. web/loader/results.mjs reads them so. */
#ifndef LOADER_ROLES_H
#define LOADER_ROLES_H

#include "loader/image_inputs.h"

/* The order is that of the option output-role. */
enum output_role {
    OUTPUT_BOXES,
    OUTPUT_SCORES,
    OUTPUT_CLASSES,
    OUTPUT_COUNT,
    OUTPUT_YOLO,
    OUTPUT_MASK,
    OUTPUT_PLAIN,
    OUTPUT_UNDECIDED,
};

extern const char *const output_role_names[OUTPUT_UNDECIDED];

struct output_roles {
    enum output_role *of;  /* for each result */
    const char *box_order; /* "yxyx", "xyxy", "xywh" or "cxcywh"; NULL if undecided */
    int64_t first_class;   /* the number that the model gives to the first label, or UNKNOWN */
};

struct output_roles undecided_roles(const struct graph *graph, struct arena *arena);
/* Returns the first output with that role, or UNKNOWN. */
int output_with_role(const struct output_roles *roles, const struct graph *graph,
                     enum output_role role);
/* Whether an output's shape allows the role. */
bool can_have_role(const struct value *output, enum output_role role);
/* Says what can_have_role wants. */
const char *shape_for_role(enum output_role role);
/* Finds the boxes and what goes with them by name, among the undecided outputs. */
void recognize_detector(struct output_roles *roles, const struct graph *graph,
                        const image_input_vec *images);
/* Decides the rest. `label_count` is 0 if there are no labels. */
void recognize_other_outputs(struct output_roles *roles, const struct graph *graph,
                             const image_input_vec *images, int label_count);
/* Returns the axis that holds the fields of a YOLO box, or the classes of a mask, or UNKNOWN. */
int class_axis(const struct value *output, enum output_role role, const image_input_vec *images);
/* Whether the output could run over this many classes. */
bool role_takes_labels(const struct value *output, enum output_role role,
                       const image_input_vec *images, int count);

#endif
