#include "keras/call.h"

#include <math.h>
#include <stdio.h>

bool call_error(struct layer_call *call, enum cause cause, const char *format, ...)
{
    va_list args;

    if (call->network->failed)
        return false;
    call->network->failed = true;
    va_start(args, format);
    diagnostic_vset(call->network->err, SEVERITY_ERROR, cause, format, args);
    va_end(args);
    return with_context(call->network->err, "%s", call->name);
}

bool call_refuse(struct layer_call *call, const char *format, ...)
{
    struct label what;
    va_list args;

    if (call->network->failed)
        return false;
    va_start(args, format);
    vsnprintf(what.text, sizeof what.text, format, args);
    va_end(args);
    call_unsupported(call, "%s %s is not supported", call->layer->class_name, what.text);
    return suggest_saved_model(call_dialect(call), call->network->err);
}

void call_warn(struct layer_call *call, const char *message, const char *remedy)
{
    add_warning(call->network->diagnostics, call->name, "%s", message);
    if (remedy)
        diagnose_remedy(call->network->diagnostics, "%s", remedy);
}

bool call_is_sound(const struct layer_call *call)
{
    return !call->network->failed;
}

bool call_check_nodes(struct layer_call *call, const struct node *first)
{
    for (const struct node *node = first; node; node = node->next)
        if (node->flaw)
            return call_fail(call, "%s: %s", node->op_name, node->flaw);
    return call_is_sound(call);
}

bool call_return(struct layer_call *call, struct value *value)
{
    value = call_rounded(call, value);
    vec_push(&call->outputs, network_add_tensor(call->network, value, call->output_mask, NULL));
    return call_is_sound(call);
}

bool call_return_all(struct layer_call *call, const struct node *node)
{
    for (int i = 0; i < node->output_count; i++)
        call_return(call, output(node, i));
    return call_is_sound(call);
}

struct layer_call call_part(const struct layer_call *call, const struct layer *layer)
{
    struct layer_call part = *call;

    part.layer = layer;
    return part;
}

struct value *call_input(const struct layer_call *call, int index)
{
    return call->inputs.items[index]->value;
}

struct value *call_float_input(struct layer_call *call)
{
    return call_rounded(call, emit_cast(&call->b, call_input(call, 0), DT_FLOAT));
}

struct value *call_like_input(struct layer_call *call, struct value *y)
{
    enum dtype dtype = dtype_of(call_input(call, 0));

    return (dtype_is_integer(dtype) || dtype == DT_BOOL) && call_dialect(call) != TFJS_LAYERS
               ? emit_cast(&call->b, y, dtype)
               : y;
}

bool call_require_rank(struct layer_call *call, const struct value *x, int least, int most)
{
    if (rank_of(x) >= least && rank_of(x) <= most)
        return call_is_sound(call);
    return call_fail(call, "%s cannot take a tensor of shape %s", call->layer->class_name,
                     shape_label(shape_of(x)).text);
}

/* Returns where the layer's call() has this parameter, or UNKNOWN. */
static int parameter_position(const struct layer_call *call, const char *name)
{
    const char *words = layer_kinds[call->layer->type->kind].parameters;

    words = words ? words : "inputs";
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, " ");

        if (length == strlen(name) && memcmp(words, name, length) == 0)
            return position;
        words += length + (words[length] == ' ');
    }
    return UNKNOWN;
}

const cJSON *call_argument(const struct layer_call *call, const char *name)
{
    const cJSON *item =
        cJSON_GetArrayItem(json_member(call->node, "args"), parameter_position(call, name));

    if (!item || cJSON_IsNull(item))
        item = json_member(node_keywords(call->node), name);
    return mark_read(call, item);
}

const cJSON *call_first_argument(const struct layer_call *call)
{
    const cJSON *first = node_first_argument(call->node);

    /* Keras 3 saves it among the keywords if that is how it was passed. Releases differ in names.
     */
    json_for_each_member (item, node_keywords(call->node))
        if (!first &&
            (parameter_position(call, item->string) == 0 || is_one_of(item->string, "inputs x")))
            first = item;
    return mark_read(call, first);
}

struct layer_tensor *call_tensor(struct layer_call *call, const cJSON *item)
{
    layer_tensor_vec tensors = {0};
    struct layer_tensor *tensor = NULL;

    if (call_resolve(call, item, &tensors) && tensors.count == 1 && config_reference(item, NULL))
        tensor = tensors.items[0];
    else
        tensor =
            network_add_tensor(call->network, call_value(call, item, DT_UNKNOWN), NO_MASK, NULL);
    vec_free(&tensors);
    return tensor;
}

struct literal {
    struct shape shape;
    VEC(double) values;
    enum dtype dtype; /* the narrowest that holds them all */
};

static bool gather_literal(const cJSON *item, int axis, struct literal *literal)
{
    item = config_literal(item);
    if (cJSON_IsArray(item)) {
        int count = cJSON_GetArraySize(item);

        if (axis == literal->shape.rank &&
            (literal->values.count > 0 || !shape_append(&literal->shape, count)))
            return false;
        json_for_each_item (element, item)
            if (!gather_literal(element, axis + 1, literal))
                return false;
        return literal->shape.dims[axis] == count;
    }
    if (axis != literal->shape.rank ||
        !(cJSON_IsNumber(item) || cJSON_IsBool(item) || config_is_nan(item)))
        return false;

    double value = cJSON_IsNumber(item) ? item->valuedouble
                   : cJSON_IsBool(item) ? (double)cJSON_IsTrue(item)
                                        : NAN;

    if (value != trunc(value) || fabs(value) > INT32_MAX)
        literal->dtype = DT_FLOAT;
    else if (literal->dtype == DT_BOOL && !cJSON_IsBool(item))
        literal->dtype = DT_INT32;
    vec_push(&literal->values, value);
    return true;
}

/* Emits a number, a boolean or a rectangular array of them. Returns NULL for anything else. */
static struct value *literal_value(struct builder *b, const cJSON *item, enum dtype dtype)
{
    struct literal literal = {.dtype = DT_BOOL};
    struct value *value = NULL;

    if (gather_literal(item, 0, &literal) &&
        shape_elements(&literal.shape) == literal.values.count) {
        struct tensor *tensor =
            tensor_new(dtype_is_plain(dtype) ? dtype : literal.dtype, &literal.shape);

        for (int i = 0; i < literal.values.count; i++)
            tensor_set(tensor, i, literal.values.items[i]);
        value = emit_tensor(b, tensor);
    }
    vec_free(&literal.values);
    return value;
}

struct value *call_value(struct layer_call *call, const cJSON *item, enum dtype dtype)
{
    layer_tensor_vec tensors = {0};
    value_vec parts = {0};
    struct value *value = item ? literal_value(&call->b, item, dtype) : NULL;

    if (!value && call_resolve(call, item, &tensors) && tensors.count > 0) {
        if (config_reference(item, NULL))
            value = tensors.items[0]->value;
        else
            json_for_each_item (part, item)
                vec_push(&parts, call_value(call, part, dtype_of(tensors.items[0]->value)));
        if (parts.count > 0)
            value = emit(&call->b, OP_Pack, VALUES_OF(parts), NO_ATTRS);
    }
    vec_free(&parts);
    vec_free(&tensors);
    if (value)
        return value;
    call_refuse(call, "with an argument that is missing, or is neither a tensor nor numbers,");
    return emit_int(&call->b, 0);
}

struct value *call_weight(struct layer_call *call, const char *name, const struct shape *shape)
{
    struct constant *constant = layer_weight(call->layer, name);

    if (!constant)
        return NULL;
    if (!shape_compatible(&constant->shape, shape))
        call_fail(call, "its %s has the shape %s, where its input and settings call for %s", name,
                  shape_label(&constant->shape).text, shape_label(shape).text);

    struct value *value = emit_constant(&call->b, constant_retain(constant));

    node_set_name(value->def, arena_format(&call->network->arena, "%s/%s", call->b.scope, name));
    return emit_cast(&call->b, value, DT_FLOAT);
}

const struct tensor *call_load_weight(struct layer_call *call, const char *name, enum dtype dtype,
                                      const struct shape *shape)
{
    struct constant *constant = layer_weight(call->layer, name);
    struct diagnostic err;
    const struct tensor *tensor = constant_pin(constant, &err);

    if (!tensor)
        call_error(call, err.cause, "%s", err.message);
    else if (constant->dtype != dtype || !shape_compatible(&constant->shape, shape))
        call_fail(call, "its %s is no %s tensor of shape %s", name, dtype_name(dtype),
                  shape_label(shape).text);
    return call_is_sound(call) ? tensor : NULL;
}
