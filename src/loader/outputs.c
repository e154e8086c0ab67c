/* Puts the roles of the outputs together with the labels. */
#include <strings.h>

#include "base/mention.h"
#include "loader/loader.h"

/* TensorFlow's Object Detection API keeps 0 for the background, which few label files list. */
static int64_t usual_first_class(const struct loader_request *request)
{
    const struct graph *graph = request->pass->module->main;
    const name_vec *names = &request->labels.names;
    int classes = output_with_role(&request->roles, graph, OUTPUT_CLASSES);

    if (request->labels.is_numbered)
        return request->labels.first;
    return classes != UNKNOWN && names->count > 0 &&
           starts_with(graph->result_names.items[classes], "detection_classes") &&
           strncasecmp(names->items[0] + strspn(names->items[0], "_"), "background",
                       strlen("background")) != 0 &&
           !streq(names->items[0], "???");
}

void loader_recognize_outputs(struct loader_request *request)
{
    const struct graph *graph = request->pass->module->main;
    struct output_roles *roles = &request->roles;

    recognize_detector(roles, graph, request->images);
    recognize_other_outputs(roles, graph, request->images, request->labels.names.count);
    if (!roles->box_order)
        roles->box_order =
            output_with_role(roles, graph, OUTPUT_YOLO) == UNKNOWN ? "yxyx" : "cxcywh";
    if (roles->first_class == UNKNOWN)
        roles->first_class = usual_first_class(request);
}

/* A quantized classifier's scores are integers. */
static bool has_scores(const struct value *output, int64_t count)
{
    bool is_quantized =
        dtype_is_integer(dtype_of(output)) && rank_of(output) == 2 && count != UNKNOWN;

    return (dtype_is_float(dtype_of(output)) || is_quantized) && rank_of(output) != 0 &&
           dim_of(output, -1) == count;
}

/* An output of unknown size is accepted only if it is the model's only one. */
bool has_score_for_each_label(const struct loader_request *request, int output)
{
    const struct graph *graph = request->pass->module->main;
    const struct value *value = graph_result(graph, output);
    enum output_role role = request->roles.of[output];
    int count = request->labels.names.count;

    return count > 0 &&
           (has_scores(value, count) ||
            (graph_result_count(graph) == 1 && role == OUTPUT_PLAIN && has_scores(value, UNKNOWN)));
}

static bool takes_labels(const struct loader_request *request, int output)
{
    enum output_role role = request->roles.of[output];

    return (has_score_for_each_label(request, output) && role != OUTPUT_BOXES) ||
           role_takes_labels(graph_result(request->pass->module->main, output), role,
                             request->images, request->labels.names.count);
}

bool loader_check_labels(const struct loader_request *request, struct diagnostic *err)
{
    const struct graph *graph = request->pass->module->main;
    const name_vec *labels = &request->labels.names;
    struct text outputs = {0};

    for (int i = 0; i < graph_result_count(graph); i++)
        if (takes_labels(request, i))
            return true;
    /* A detector of one class. */
    if (labels->count == 1 && output_with_role(&request->roles, graph, OUTPUT_BOXES) != UNKNOWN)
        return true;
    for (int i = 0; i < graph_result_count(graph); i++)
        text_addf(&outputs, "%s%s is %s%s", i ? ", " : "", graph->result_names.items[i],
                  dtype_name(dtype_of(graph_result(graph, i))),
                  shape_label(shape_of(graph_result(graph, i))).text);
    error_set(err, CAUSE_INPUT,
              "it has %d label%s, starting with \"%.40s\", but no output has that many scores: %s",
              labels->count, plural(labels->count), labels->items[0], text_string(&outputs));
    text_free(&outputs);
    return with_remedy(err,
                       "Give each class one line, in the output's order, with no heading or "
                       "comments. Some models have a background class first. For a detector "
                       "or a segmenter, say what its outputs are with " OPTION("output-role") ".");
}
