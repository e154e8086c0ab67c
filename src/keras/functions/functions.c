/* Finds the function that a layer calls, and its arguments. */
#include "keras/functions/functions.h"

static const struct function_type functions[] = {
#define FUNCTION(...) {__VA_ARGS__},
#include "keras/functions/functions.def"
#undef FUNCTION
};

static const struct function_type *function_named(const char *name, bool in_keras_3)
{
    for (size_t i = 0; name && name[0] && i < COUNT_OF(functions); i++)
        if (is_one_of(name, in_keras_3 ? functions[i].in_keras_3 : functions[i].in_tensorflow))
            return &functions[i];
    return NULL;
}

const char *function_name(const struct layer *layer)
{
    const char *name = json_string(layer->config, "function");

    if (layer_is(layer, LAYER_Operation))
        return layer->class_name;
    /* Many functions hand their work to a TensorFlow 1 namesake. Those that differ stay apart. */
    if (name && starts_with(name, "compat.v1.") && !starts_with(name, "compat.v1.image.") &&
        !function_named(name, false))
        return name + strlen("compat.v1.");
    return name;
}

const struct function_type *find_function(const struct layer *layer)
{
    return function_named(function_name(layer), layer_is(layer, LAYER_Operation));
}

bool is_operation(const cJSON *entry)
{
    const char *module = json_string(entry, "module");

    if (module && starts_with(module, "keras.src.ops."))
        return true;
    /* An .h5 file names no modules, but only layers can be trainable. */
    return !json_member(json_member(entry, "config"), "trainable") &&
           function_named(json_string(entry, "class_name"), true);
}

bool keras_function(struct layer_call *call)
{
    const char *name = function_name(call->layer), *dot = strrchr(name, '.');
    struct function_call f = {call, &call->b, find_function(call->layer), dot ? dot + 1 : name,
                              call_is(call, LAYER_Operation)};

    /* In Keras 2 this names the op, and in Keras 3 the operation. */
    function_ignore(&f, "name");
    return f.function->build(&f);
}

/* `names` ends at a space, or with the string. */
static const cJSON *member_named(const cJSON *object, const char *names)
{
    for (;; names++) {
        size_t length = strcspn(names, "| ");

        json_for_each_member (item, object)
            if (strlen(item->string) == length && memcmp(item->string, names, length) == 0 &&
                !cJSON_IsNull(item))
                return item;
        names += length;
        if (*names != '|')
            return NULL;
    }
}

const cJSON *function_option(struct function_call *f, const char *names)
{
    const cJSON *item = member_named(node_keywords(f->call->node), names);

    /* Keras 3 saves most arguments that are no tensors as the operation's settings. */
    if (!item && f->in_keras_3)
        item = member_named(f->call->layer->config, names);
    return mark_read(f->call, item);
}

bool function_option_is_none(const struct function_call *f, const char *name)
{
    return f->in_keras_3 &&
           cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(f->call->layer->config, name));
}

const cJSON *function_item(struct function_call *f, int position)
{
    const cJSON *item = cJSON_GetArrayItem(json_member(f->call->node, "args"), position);
    const char *names = f->function->operands;

    /* Keras 2 saves only the first argument by position. */
    if (!f->in_keras_3 && position == 0)
        return f->call->node;
    if (item)
        return cJSON_IsNull(item) ? NULL : mark_read(f->call, item);
    for (; names && position > 0; position--)
        names = strchr(names, ' ') ? strchr(names, ' ') + 1 : NULL;
    return names ? function_option(f, names) : NULL;
}

int64_t function_int(struct function_call *f, const char *names, int64_t fallback)
{
    const cJSON *item = function_option(f, names);

    return item ? read_int(f->call, item, item->string, INT32_MIN) : fallback;
}

const char *function_text(struct function_call *f, const char *names, const char *fallback)
{
    const cJSON *item = function_option(f, names);

    if (item && !cJSON_IsString(item))
        call_refuse(f->call, "with this %s", item->string);
    return item && cJSON_IsString(item) ? item->valuestring : fallback;
}

enum dtype function_dtype(struct function_call *f, const char *names, enum dtype fallback)
{
    const char *name = function_text(f, names, NULL);
    enum dtype dtype = name ? dtype_from_name(name) : fallback;

    if (name && !dtype_is_plain(dtype))
        call_refuse(f->call, "with the dtype %.40s", name);
    return dtype_is_plain(dtype) ? dtype : fallback;
}

const cJSON *function_axis_item(struct function_call *f)
{
    const cJSON *item =
        function_option(f, "axis|axes|dim|dimension|reduction_indices|squeeze_dims");

    if (config_reference(item, NULL))
        call_refuse(f->call, "with an axis that is not constant");
    return item;
}

struct axes function_axes(struct function_call *f, int rank)
{
    const cJSON *item = function_axis_item(f);

    return item ? read_axes(f->call, item, rank) : axes_between(0, rank);
}

int read_axis_list(struct layer_call *call, const cJSON *item, int rank, int *axes)
{
    int count = 0;

    if (!cJSON_IsArray(item))
        axes[count++] = read_axis(call, item, rank);
    json_for_each_item (axis, item)
        if (count < MAX_RANK)
            axes[count++] = read_axis(call, axis, rank);
    return count;
}

int function_axis_or_flat(struct function_call *f, struct value **x)
{
    const cJSON *item = function_axis_item(f);

    if (item)
        return read_axis(f->call, item, rank_of(*x));
    if (f->in_keras_3)
        *x = emit_flatten(f->b, *x);
    return 0;
}

bool function_channels_first(struct function_call *f)
{
    const char *layout = function_text(f, "data_format", "channels_last");

    if (is_one_of(layout, "channels_first NC... NCW NCHW NCDHW"))
        return true;
    if (!is_one_of(layout, "channels_last N...C NWC NHWC NDHWC"))
        call_refuse(f->call, "with the data_format %.40s", layout);
    return false;
}

void function_forbid(struct function_call *f, const char *name)
{
    if (function_flag(f, name))
        call_refuse(f->call, "with the argument %s", name);
}

bool is_python_list(const cJSON *item)
{
    return cJSON_IsArray(item) && !config_reference(item, NULL) && config_literal(item) == item &&
           config_saved_dtype(item) == DT_UNKNOWN;
}

bool function_return_operand(struct function_call *f)
{
    const cJSON *item = function_item(f, 0);

    if (config_reference(item, NULL))
        f->call->output_mask = call_tensor(f->call, item)->mask;
    return call_return(f->call, function_value(f, item));
}
