/* Finds the function that a layer calls, and matches its arguments to the parameters. */
#include "keras/functions/functions.h"

static const struct function_type functions[] = {
#define FUNCTION(...) {__VA_ARGS__},
#include "keras/functions/functions.def"
#undef FUNCTION
};

/* Strips the module. Returns NULL for a TensorFlow 1 function that differs from its namesake. */
static const char *bare_name(const char *name)
{
    static const char *const modules[] = {"compat.v1.", "__operators__.", "math.",
                                          "nn.",        "linalg.",        "image."};

    if (!name || streq(name, "compat.v1.where") || starts_with(name, "compat.v1.image."))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (starts_with(name, modules[i]))
            name += strlen(modules[i]);
    return name;
}

const char *function_name(const struct layer *layer)
{
    return layer_is(layer, LAYER_Operation) ? layer->class_name
                                            : bare_name(json_string(layer->config, "function"));
}

static const struct function_type *function_named(const char *name, bool in_keras_3)
{
    for (size_t i = 0; name && name[0] && i < COUNT_OF(functions); i++)
        if (is_one_of(name, in_keras_3 ? functions[i].in_keras_3 : functions[i].in_tensorflow))
            return &functions[i];
    return NULL;
}

const struct function_type *find_function(const struct layer *layer)
{
    return function_named(function_name(layer), layer_is(layer, LAYER_Operation));
}

bool is_op_class(const char *class_name)
{
    return function_named(class_name, true) != NULL;
}

static int parameter_index(const char *parameters, const char *name)
{
    for (int index = 0; *parameters;) {
        size_t length = strcspn(parameters, "| ");

        if (length == strlen(name) && memcmp(parameters, name, length) == 0)
            return index;
        index += parameters[length] == ' ';
        parameters += length + (parameters[length] != '\0');
    }
    return UNKNOWN;
}

static void bind_keywords(struct function_call *f, const cJSON *keywords)
{
    json_for_each_member (item, keywords) {
        int index = parameter_index(f->function->parameters, item->string);
        /* TensorFlow saves some arguments that the caller left at their defaults. */
        bool is_default =
            !config_is_true(item) || is_one_of(item->string, "name optimize out_type");

        if (index != UNKNOWN && !cJSON_IsNull(item) && !config_is_true(f->arguments[index]))
            f->arguments[index] = item;
        else if (index == UNKNOWN && !is_default)
            call_refuse(f->call, "with the argument %.60s", item->string);
    }
}

bool keras_function(struct layer_call *call)
{
    struct function_call f = {call, &call->b, find_function(call->layer), {0}};
    int count = 0;

    if (call_is(call, LAYER_Operation)) {
        json_for_each_item (item, json_member(call->node, "args")) {
            if (count == MOST_PARAMETERS)
                return call_refuse(call, "with so many arguments");
            f.arguments[count++] = cJSON_IsNull(item) ? NULL : item;
        }
        /* The arguments that are no tensors are the op's settings. */
        bind_keywords(&f, call->layer->config);
    } else {
        f.arguments[0] = call->node;
    }
    bind_keywords(&f, node_keywords(call->node));
    return call_is_sound(call) && f.function->build(&f);
}

/* Returns whichever of two dtypes holds the values of both. */
static enum dtype promoted(enum dtype a, enum dtype b)
{
    if (a == DT_UNKNOWN || a == DT_BOOL || (dtype_is_float(b) && !dtype_is_float(a)))
        return b;
    return dtype_is_float(a) == dtype_is_float(b) && dtype_size(b) > dtype_size(a) ? b : a;
}

void function_operands(struct function_call *f, int first, int count, struct value **operands)
{
    enum dtype of_tensors = DT_UNKNOWN, of_literals = DT_UNKNOWN;

    for (int i = 0; i < count; i++) {
        operands[i] = function_value(f, first + i, DT_UNKNOWN);
        if (config_reference(f->arguments[first + i], NULL))
            of_tensors = promoted(of_tensors, dtype_of(operands[i]));
        else
            of_literals = promoted(of_literals, dtype_of(operands[i]));
    }

    /* A literal follows the tensors, unless it is of a wider kind. */
    bool follows = dtype_is_float(of_tensors) ||
                   (dtype_is_integer(of_tensors) && !dtype_is_float(of_literals));
    enum dtype dtype = follows || of_literals == DT_UNKNOWN ? of_tensors : of_literals;

    /* JSON does not tell 1 from 1.0, and among literals alone floats are the likelier. */
    if (of_tensors == DT_UNKNOWN && dtype != DT_BOOL)
        dtype = DT_FLOAT;
    for (int i = 0; i < count; i++)
        operands[i] = emit_cast(f->b, operands[i], dtype);
}

enum dtype function_dtype(struct function_call *f, int index)
{
    enum dtype dtype = config_dtype(f->arguments[index]);

    if (f->arguments[index] && !dtype_is_plain(dtype))
        call_refuse(f->call, "with this dtype");
    return dtype_is_plain(dtype) ? dtype : DT_UNKNOWN;
}

struct axes function_axes(struct function_call *f, int index, int rank)
{
    return f->arguments[index] ? read_axes(f->call, f->arguments[index], rank)
                               : axes_between(0, rank);
}

int64_t function_int(struct function_call *f, int index, int64_t fallback)
{
    return f->arguments[index] ? read_int(f->call, f->arguments[index], "argument", INT32_MIN)
                               : fallback;
}
