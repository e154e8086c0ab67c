/* What `convert` tells the loader and tf2js/runtime about the model's inputs and outputs. */
#include "driver/conversion.h"
#include "loader/self_test.h"

bool interface_take_options(tf2js_job *job, struct loader_request *request)
{
    static const enum option for_loader[] = {OPT_LABELS, OPT_OUTPUT_ROLE, OPT_BOX_ORDER,
                                             OPT_FIRST_CLASS, OPTION_COUNT};
    static const char *const orders[] = {"yxyx", "xyxy", "xywh", "cxcywh"};
    int order = UNKNOWN;

    request->roles.first_class = UNKNOWN;
    if (!option_choice(job, OPT_BOX_ORDER, &order) ||
        !option_int(job, OPT_FIRST_CLASS, 0, INT32_MAX, &request->roles.first_class))
        return false;
    request->roles.box_order = order == UNKNOWN ? NULL : orders[order];
    return has_option(job, OPT_LOADER) ||
           forbid_options(job, for_loader, "needs " OPTION("loader"));
}

static bool refuse_output(tf2js_job *job, const char *name, const name_vec *outputs)
{
    struct text list = {0};

    for (int i = 0; i < outputs->count; i++)
        text_add_item(&list, outputs->items[i]);
    error_set(&job->err, CAUSE_USAGE, OPTION("output-role") ": there is no output %s", name);
    set_remedy(&job->err, "The outputs are: %s.", text_string(&list));
    text_free(&list);
    return false;
}

static bool take_role(tf2js_job *job, int index, const struct graph *graph,
                      struct output_roles *roles)
{
    const char *name, *word;
    enum output_role role = OUTPUT_BOXES;

    if (!option_pair(job, OPT_OUTPUT_ROLE, index, &name, &word))
        return false;
    while (role < OUTPUT_UNDECIDED && !streq(word, output_role_names[role]))
        role++;
    if (role == OUTPUT_UNDECIDED)
        return refuse_value(job, OPT_OUTPUT_ROLE,
                            "boxes, scores, classes, count, yolo, mask or none", word);

    int position = find_tensor_name(&graph->result_names, name),
        other = output_with_role(roles, graph, role);

    if (position == UNKNOWN)
        return refuse_output(job, name, &graph->result_names);

    const struct value *output = graph_result(graph, position);

    if (!can_have_role(output, role))
        return bad_usage(&job->err, OPTION("output-role") ": %s is %s%s, but %s means %s", name,
                         dtype_name(dtype_of(output)), shape_label(shape_of(output)).text, word,
                         shape_for_role(role));
    if (role <= OUTPUT_COUNT && other != UNKNOWN && other != position)
        return bad_usage(&job->err, OPTION("output-role") ": only one output can be the %s", word);
    roles->of[position] = role;
    return true;
}

/* An option about detections is never ignored. */
static bool check_detector(tf2js_job *job, const struct graph *graph,
                           const struct output_roles *roles)
{
    const char *why =
        "needs an output with boxes; name it with " OPTION_IS("output-role", "NAME=boxes");
    bool has_boxes = output_with_role(roles, graph, OUTPUT_BOXES) != UNKNOWN;

    for (enum output_role role = OUTPUT_SCORES; !has_boxes && role <= OUTPUT_COUNT; role++)
        if (output_with_role(roles, graph, role) != UNKNOWN)
            return bad_usage(&job->err, "the role %s %s", output_role_names[role], why);
    return (has_boxes || output_with_role(roles, graph, OUTPUT_YOLO) != UNKNOWN ||
            forbid_options(job, (enum option[]){OPT_BOX_ORDER, OPTION_COUNT}, why)) &&
           (output_with_role(roles, graph, OUTPUT_CLASSES) != UNKNOWN ||
            forbid_options(job, (enum option[]){OPT_FIRST_CLASS, OPTION_COUNT},
                           "needs an output with the role classes"));
}

static bool describe_outputs(tf2js_job *job, struct loader_request *request)
{
    const struct graph *graph = request->pass->module->main;
    const char *path = option_text(job, OPT_LABELS);

    request->roles.of = undecided_roles(graph, &job->arena).of;
    for (int i = 0; i < job->values[OPT_OUTPUT_ROLE].count; i++)
        if (!take_role(job, i, graph, &request->roles))
            return false;
    recognize_detector(&request->roles, graph, request->images);
    if (path &&
        !labels_read(path, output_with_role(&request->roles, graph, OUTPUT_CLASSES) != UNKNOWN,
                     &job->arena, &request->labels, &job->err))
        return false;
    loader_recognize_outputs(request);
    return check_detector(job, graph, &request->roles) &&
           (!path || loader_check_labels(request, &job->err) ||
            with_context(&job->err, "%s", path));
}

/* `self_test` may be NULL. */
static bool record_interface(tf2js_job *job, struct conversion *c, const char *self_test)
{
    struct text json = {0};

    text_add(&json, "{");

    bool ok = loader_add_interface(&json, &c->loader, &job->err);

    if (self_test) {
        json_add_key(&json, "selfTest");
        json_add_raw(&json, self_test);
    }
    c->writing.interface = arena_format(&job->arena, "%s}", text_string(&json));
    text_free(&json);
    return ok;
}

static void note_guesses(tf2js_job *job, struct conversion *c)
{
    const struct graph *graph = c->pass.module->main;
    int boxes = output_with_role(&c->loader.roles, graph, OUTPUT_BOXES);

    for (int i = 0; i < c->source.images.count; i++) {
        struct image_input *image = &c->source.images.items[i];

        if (c->loader.labels.is_from_teachable_machine && image->settings.origin == RANGE_GUESSED) {
            add_warning(&job->diagnostics, image->name,
                        "Teachable Machine trains on the middle of a picture, scaled to -1..1");
            diagnose_remedy(
                &job->diagnostics,
                "Add " OPTION_IS("image-range", "-1,1") " " OPTION_IS("image-fit", "crop") ".");
        }
        if (image->is_evident && (has_option(job, OPT_LOADER) || is_worth_recording(image)))
            note_pictures_for(job, image);
    }
    if (has_option(job, OPT_LOADER) && boxes != UNKNOWN && !has_option(job, OPT_BOX_ORDER) &&
        !starts_with(graph->result_names.items[boxes], "detection_boxes"))
        add_note(&job->diagnostics, graph->result_names.items[boxes],
                 "boxes are read as top, left, bottom, right, which is a guess; for another order, "
                 "pass " OPTION("box-order"));
    report_diagnostics(job, NULL);
}

bool interface_describe(tf2js_job *job, struct conversion *c)
{
    bool is_wanted = has_option(job, OPT_LOADER);

    c->loader.pass = &c->pass;
    c->loader.is_layers = c->kind == TO_LAYERS;
    c->loader.images = &c->source.images;
    if (!describe_outputs(job, &c->loader))
        return false;
    note_guesses(job, c);
    for (int i = 0; i < c->source.images.count; i++)
        is_wanted = is_wanted || is_worth_recording(&c->source.images.items[i]);
    return !is_wanted || record_interface(job, c, NULL);
}

bool interface_add_self_test(tf2js_job *job, struct conversion *c)
{
    if (!has_option(job, OPT_LOADER) || !c->verifier.result.has_run)
        return true;

    struct exec_options running = {.pool = job->pool, .is_portable = true};
    char *test = record_self_test(&c->loader, c->verifier.converted.module, &running,
                                  c->verifier.result.guess);
    bool ok = !test || (record_interface(job, c, test) && output_write(job, c));

    free(test);
    return ok;
}

void report_roles(tf2js_job *job, const struct conversion *c)
{
    const struct graph *graph = c->pass.module->main;
    const struct output_roles *roles = &c->loader.roles;
    cJSON *list = NULL;

    for (int i = 0; has_option(job, OPT_LOADER) && i < graph_result_count(graph); i++) {
        if (roles->of[i] == OUTPUT_PLAIN)
            continue;
        list = list ? list : put_array(job->report, "output_roles");

        cJSON *object = put_object(list, NULL);

        put_text(object, "name", graph->result_names.items[i]);
        put_text(object, "role", output_role_names[roles->of[i]]);
        if (roles->of[i] == OUTPUT_BOXES || roles->of[i] == OUTPUT_YOLO)
            put_text(object, "box_order", roles->box_order);
        if (roles->of[i] == OUTPUT_CLASSES)
            put_number(object, "first_class", roles->first_class);
    }
}
