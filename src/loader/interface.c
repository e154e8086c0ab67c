/* The model's inputs and outputs, as JSON for model.mjs and as types for model.d.mts. */
#include <inttypes.h>

#include "base/json.h"
#include "loader/loader.h"
#include "targets/targets.h"

struct js_type {
    const char *dtype, *accepted, *storage;
};

/* A layers model's module keeps the source's dtypes, which TF.js narrows as it loads. */
static struct js_type js_type_of(const struct value *value)
{
    enum dtype dtype = dtype_of(value);

    if (dtype == DT_STRING)
        return (struct js_type){"string", "Strings", "string[]"};
    if (dtype == DT_BOOL)
        return (struct js_type){"bool", "Numbers", "Uint8Array"};
    if (dtype_is_integer(dtype))
        return (struct js_type){"int32", "Numbers", "Int32Array"};
    return (struct js_type){dtype_is_complex(dtype) ? "complex64" : "float32", "Numbers",
                            "Float32Array"};
}

/* Returns which variable an input is, or UNKNOWN. They come last in both inputs and outputs. */
static int state_index(const struct pass *pass, int input)
{
    int index = input - (pass->module->main->args.count - pass->fixed_inputs.count);

    return index < 0 ? UNKNOWN : index;
}

static void add_size(struct text *out, int64_t size)
{
    if (size == UNKNOWN)
        json_add_raw(out, "null");
    else
        json_add_int(out, size);
}

static void add_shape(struct text *out, const struct shape *shape)
{
    json_add_key(out, "shape");
    text_add(out, shape->rank == UNKNOWN ? "null" : "[");
    for (int i = 0; i < shape->rank; i++)
        add_size(out, shape->dims[i]);
    text_add(out, shape->rank == UNKNOWN ? "" : "]");
}

static void add_flag(struct text *out, const char *name, bool value)
{
    json_add_key(out, name);
    text_add(out, value ? "true" : "false");
}

static void open_tensor(struct text *out, const char *name, const struct value *value)
{
    json_add_raw(out, "{");
    json_add_member(out, "name", name);
    json_add_member(out, "dtype", js_type_of(value).dtype);
    add_shape(out, shape_of(value));
}

static void add_floats(struct text *out, const char *name, const float *values, int count)
{
    json_add_key(out, name);
    text_add(out, "[");
    for (int i = 0; i < count; i++)
        json_add_float(out, values[i]);
    text_add(out, "]");
}

static void add_image(struct text *out, const struct value *input, const struct image_input *image)
{
    struct image_layout layout = image->layout;
    const struct image_settings *settings = &image->settings;
    int rank = one_image_shape(input).rank;

    json_add_raw(out, "\"image\":{\"height\":");
    add_size(out, layout.height);
    json_add_key(out, "width");
    add_size(out, layout.width);
    text_addf(out, ",\"channels\":%d,\"rank\":%d", layout.channels, rank == UNKNOWN ? 3 : rank);
    add_flag(out, "channelsFirst", layout.channels_first);
    add_flag(out, "batched", !image_lacks_batch(shape_of(input)));
    add_flag(out, "isEvident", image->is_evident);
    add_floats(out, "range", (float[]){settings->low, settings->high}, 2);
    json_add_member(out, "rangeOrigin", range_origin_names[settings->origin]);
    add_floats(out, "mean", settings->mean, layout.channels);
    add_floats(out, "std", settings->deviation, layout.channels);
    json_add_member(out, "fit", image_fit_names[settings->fit]);
    text_add(out, "}");
}

static void add_role(struct text *out, const struct loader_request *request, int index)
{
    enum output_role role = request->roles.of[index];
    int axis = class_axis(graph_result(request->pass->module->main, index), role, request->images);

    if (role == OUTPUT_PLAIN)
        return;
    json_add_member(out, "role", output_role_names[role]);
    if (role == OUTPUT_BOXES || role == OUTPUT_YOLO)
        json_add_member(out, "boxOrder", request->roles.box_order);
    if (role == OUTPUT_CLASSES) {
        json_add_key(out, "firstClass");
        json_add_int(out, request->roles.first_class);
    }
    if (axis != UNKNOWN) {
        json_add_key(out, "classAxis");
        json_add_int(out, axis);
    }
}

/* Writes a variable's initial values, or just one if all are equal. */
static void add_saved_values(struct text *out, const struct tensor *saved)
{
    int64_t count = MIN(saved->count, 1);

    for (int64_t i = 1; i < saved->count; i++)
        if (tensor_get(saved, i) != tensor_get(saved, 0))
            count = saved->count;
    add_shape(out, &saved->shape);
    json_add_raw(out, "\"values\":[");
    for (int64_t i = 0; i < count; i++)
        if (saved->dtype == DT_FLOAT)
            json_add_float(out, saved->f32[i]);
        else
            json_add_double(out, tensor_get(saved, i));
    text_add(out, "]");
}

static bool add_state(struct text *out, const struct pass *pass, int index, struct diagnostic *err)
{
    struct tensor *saved = constant_load(pass->fixed_inputs.items[index].value, err);

    if (!saved)
        return false;
    json_add_raw(out, "\"state\":{\"output\":");
    json_add_int(out, graph_result_count(pass->module->main) - pass->fixed_inputs.count + index);
    if (dtype_is_plain(saved->dtype) && !dtype_is_complex(saved->dtype))
        add_saved_values(out, saved);
    text_add(out, "}");
    tensor_release(saved);
    return true;
}

static void add_runtime(struct text *out, const struct loader_request *request)
{
    const char *call =
        first_async_node(&tfjs_target, request->pass->module) ? "executeAsync" : "execute";

    json_add_member(out, "format", request->is_layers ? "layers-model" : "graph-model");
    json_add_member(out, "call", request->is_layers ? "predict" : call);
    json_add_raw(out, "\"backends\":[");
    for (int i = 0; i < tfjs_target.backend_count; i++)
        if (request->backends & 1U << i)
            json_add_string(out, tfjs_target.backend_names[i]);
    text_add(out, "]");
}

bool loader_add_interface(struct text *out, const struct loader_request *request,
                          struct diagnostic *err)
{
    const struct graph *graph = request->pass->module->main;

    text_add(out, "\n  \"inputs\":[");
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *input = output(graph->args.items[i], 0);
        const struct image_input *image =
            image_input_named(request->images, graph->arg_names.items[i]);
        int state = state_index(request->pass, i);

        open_tensor(out, graph->arg_names.items[i], input);
        if (!input->uses)
            add_flag(out, "isUnused", true);
        if (state == UNKNOWN && image)
            add_image(out, input, image);
        else if (state != UNKNOWN && !add_state(out, request->pass, state, err))
            return false;
        text_add(out, "}");
    }
    text_add(out, "],\n  \"outputs\":[");
    for (int i = 0; i < graph_result_count(graph); i++) {
        open_tensor(out, graph->result_names.items[i], graph_result(graph, i));
        add_flag(out, "classes", has_score_for_each_label(request, i));
        add_role(out, request, i);
        text_add(out, "}");
    }
    text_add(out, "],\n  \"labels\":[");
    for (int i = 0; i < request->labels.names.count; i++)
        json_add_string(out, request->labels.names.items[i]);
    text_add(out, "]");
    return true;
}

bool loader_add_spec(struct text *out, const struct loader_request *request, struct diagnostic *err)
{
    text_add(out, "{");
    add_runtime(out, request);
    text_add(out, ",");

    bool ok = loader_add_interface(out, request, err);

    text_add(out, "}");
    return ok;
}

static void add_property(struct text *out, const char *name)
{
    struct text quoted = {0};

    json_add_string(&quoted, name);
    text_addf(out, "  %s", text_string(&quoted));
    text_free(&quoted);
}

/* The second argument of Result, such as ", [number, 4]". */
static void add_shape_type(struct text *out, const struct shape *shape)
{
    if (shape->rank == UNKNOWN)
        return;
    text_add(out, ", [");
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] == UNKNOWN)
            text_addf(out, "%snumber", i ? ", " : "");
        else
            text_addf(out, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
    text_add(out, "]");
}

void loader_add_types(struct text *out, const struct loader_request *request)
{
    static const char *const role_types[OUTPUT_UNDECIDED] = {[OUTPUT_BOXES] = " & Detections",
                                                             [OUTPUT_YOLO] = " & Detections",
                                                             [OUTPUT_MASK] = " & Segmentation"};
    const struct graph *graph = request->pass->module->main;

    text_add(out, "export interface Inputs {\n");
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *input = output(graph->args.items[i], 0);
        bool is_state = state_index(request->pass, i) != UNKNOWN;
        bool takes_images = image_input_named(request->images, graph->arg_names.items[i]);

        text_addf(out, "  /** %s %s%s */\n", js_type_of(input).dtype,
                  shape_label(shape_of(input)).text,
                  is_state ? ". Default: what the last call left." : "");
        add_property(out, graph->arg_names.items[i]);
        text_addf(out, "%s: %s%s;\n", is_state ? "?" : "", js_type_of(input).accepted,
                  !is_state && takes_images ? " | Images" : "");
    }
    text_add(out, "}\n\nexport interface Outputs {\n");
    for (int i = 0; i < graph_result_count(graph); i++) {
        const char *role_type = role_types[request->roles.of[i]];

        add_property(out, graph->result_names.items[i]);
        text_addf(out, ": Result<%s", js_type_of(graph_result(graph, i)).storage);
        add_shape_type(out, shape_of(graph_result(graph, i)));
        text_addf(out, ">%s%s;\n", has_score_for_each_label(request, i) ? " & Classes" : "",
                  role_type ? role_type : "");
    }
    text_add(out, "}\n");
}
