#include "keras/settings.h"

#include <math.h>

double read_number(struct layer_call *call, const cJSON *item, const char *what, double fallback)
{
    if (!item)
        return fallback;
    if (config_is_nan(item))
        return NAN;
    if (!cJSON_IsNumber(item))
        call_reject_setting(call, what);
    return item->valuedouble;
}

int64_t read_int(struct layer_call *call, const cJSON *item, const char *what, int64_t least)
{
    int64_t value;

    if (json_to_int(item, &value) && value >= least && value <= INT32_MAX)
        return value;
    call_reject_setting(call, what);
    return 1;
}

int read_axis(struct layer_call *call, const cJSON *item, int rank)
{
    int64_t axis = item ? read_int(call, item, "axis", INT32_MIN) : -1;

    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    call_fail(call, "a tensor of rank %d has no axis %d", rank, (int)axis);
    return 0;
}

struct axes read_axes(struct layer_call *call, const cJSON *item, int rank)
{
    bool listed[MAX_RANK + 1] = {0};
    struct axes axes = {0};

    rank = MIN(rank, MAX_RANK);
    if (!cJSON_IsArray(item))
        listed[read_axis(call, item, rank)] = true;
    json_for_each_item (axis, item)
        listed[read_axis(call, axis, rank)] = true;
    for (int axis = 0; axis < rank; axis++)
        if (listed[axis])
            axes.at[axes.count++] = axis;
    return axes;
}

const char *read_text(const cJSON *item)
{
    const char *class_name = json_string(item, "class_name");
    const cJSON *config = json_member(item, "config");

    if (class_name && streq(class_name, "__bytes__"))
        return json_string(config ? config : item, "value");
    return cJSON_GetStringValue(item);
}

const cJSON *setting(const struct layer_call *call, const char *key)
{
    return mark_read(call, json_member(call->layer->config, key));
}

bool setting_bool(const struct layer_call *call, const char *key, bool fallback)
{
    return setting(call, key) ? config_is_true(setting(call, key)) : fallback;
}

const char *setting_text(struct layer_call *call, const char *key, const char *fallback)
{
    const char *text = cJSON_GetStringValue(setting(call, key));

    if (!text && (setting(call, key) || !fallback))
        call_reject_setting(call, key);
    return text ? text : fallback ? fallback : "";
}

int64_t setting_size(struct layer_call *call, const char *key, int64_t fallback)
{
    int64_t size;

    setting_sizes(call, key, 1, fallback, &size);
    return size;
}

void setting_sizes(struct layer_call *call, const char *key, int count, int64_t fallback,
                   int64_t *sizes)
{
    const cJSON *item = setting(call, key);
    bool is_list = cJSON_IsArray(item) && cJSON_GetArraySize(item) == count;

    for (int i = 0; i < count; i++)
        sizes[i] = !item && fallback > 0
                       ? fallback
                       : read_int(call, is_list ? cJSON_GetArrayItem(item, i) : item, key, 1);
}

bool setting_channels_first(struct layer_call *call)
{
    const char *layout = setting_text(call, "data_format", "channels_last");

    if (!is_one_of(layout, "channels_first channels_last"))
        call_reject_setting(call, "data_format");
    return streq(layout, "channels_first");
}

/* The setting is one number, one per axis, or a pair per axis. A 1D layer has a bare pair. */
int64_t setting_margin(struct layer_call *call, const char *key, int axis, int side)
{
    const cJSON *item = setting(call, key);

    if (!item)
        return 1;
    if (cJSON_IsArray(item) && (call->layer->type->rank > 1 || cJSON_IsArray(item->child)))
        item = cJSON_GetArrayItem(item, axis);
    return read_int(call, cJSON_IsArray(item) ? cJSON_GetArrayItem(item, side) : item, key, 0);
}

struct layer_window setting_window(struct layer_call *call)
{
    struct layer_window window = {.rank = call->layer->type->rank};
    bool is_pool = call->layer->type->kind == KIND_POOL;

    setting_sizes(call, is_pool ? "pool_size" : "kernel_size", window.rank, is_pool ? 2 : 0,
                  window.size);
    setting_sizes(call, "strides", window.rank, 1, window.strides);
    if (is_pool && !setting(call, "strides"))
        memcpy(window.strides, window.size, sizeof window.size);
    setting_sizes(call, "dilation_rate", window.rank, 1, window.dilation);
    window.padding = setting_text(call, "padding", "valid");
    window.channels_first = setting_channels_first(call);
    if (!is_one_of(window.padding, window.rank == 1 ? "valid same causal" : "valid same"))
        call_reject_setting(call, "padding");
    if (!is_pool && streq(call->network->model->backend, "theano"))
        call_refuse(call, "trained with Theano, which mirrors its kernels,");
    return window;
}

int64_t dilated_size(const struct layer_window *window, int axis)
{
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

int64_t usual_excess(const struct layer_window *window, int axis)
{
    return streq(window->padding, "same")
               ? 0
               : MAX(dilated_size(window, axis) - window->strides[axis], 0);
}

int64_t transposed_excess(struct layer_call *call, const struct layer_window *window, int axis)
{
    const cJSON *item = setting(call, "output_padding");
    int64_t size = dilated_size(window, axis);

    if (!item)
        return usual_excess(window, axis);
    if (cJSON_IsArray(item))
        item = cJSON_GetArrayItem(item, axis);
    return (streq(window->padding, "same") ? size % 2 : size) - window->strides[axis] +
           read_int(call, item, "output_padding", 0);
}

struct cell cell_read(const struct layer_call *call, const struct layer *layer)
{
    struct cell cell = {.call = call_part(call, layer), .gates = layer->type->gates};

    cell.state_count = cell.gates == CELL_LSTM ? 2 : 1;
    cell.is_cudnn = layer_is(layer, LAYER_CuDNNGRU) || layer_is(layer, LAYER_CuDNNLSTM);
    cell.units = setting_size(&cell.call, layer->type->rank > 0 ? "filters" : "units", 0);
    /* Files from before the setting existed mean false. */
    cell.reset_after =
        cell.gates == CELL_GRU && setting_bool(&cell.call, "reset_after", cell.is_cudnn);
    cell.activation = setting_activation(&cell.call, "activation", "tanh");
    cell.gate_activation = setting_activation(&cell.call, "recurrent_activation",
                                              cell.is_cudnn ? "sigmoid" : "hard_sigmoid");
    if (layer->type->rank > 0)
        cell.window = setting_window(&cell.call);
    /* Cells compute with their channels last, where Keras would normalize along the width. */
    if (layer->type->rank > 0 && cell.window.channels_first &&
        (strstr(cell.activation.name, "softmax") || strstr(cell.gate_activation.name, "softmax")))
        call_refuse(&cell.call, "with channels_first and a softmax for an activation");
    return cell;
}
