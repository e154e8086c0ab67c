/* TensorFlowOpLayer, in which TensorFlow 2.0 to 2.3 saved one node of a graph, as JSON. */
#include <ctype.h>

#include "formats/base64.h"
#include "ir/attr_fields.h"
#include "keras/functions/functions.h"

static bool read_item(struct arena *arena, const cJSON *item, enum attr_kind kind, void *to)
{
    const char *text = cJSON_GetStringValue(item);

    switch (kind) {
    case ATTR_FLOAT:
        *(float *)to = text ? strtof(text, NULL) : (float)item->valuedouble;
        return true;
    case ATTR_BOOL:
        *(int64_t *)to = cJSON_IsTrue(item);
        return true;
    case ATTR_TYPE:
        *(int64_t *)to = config_dtype(item);
        return *(int64_t *)to != DT_UNKNOWN;
    case ATTR_STRING:
        return text && base64_decode(text, arena, to);
    default:
        return json_to_int(item, to);
    }
}

static struct attr read_attr(struct layer_call *call, const struct attr *wanted, const cJSON *json)
{
    bool is_plain =
        wanted->kind != ATTR_SHAPE && wanted->kind != ATTR_TENSOR && wanted->kind != ATTR_FUNC;
    const char *member = is_plain ? attr_field_name(wanted->kind) : NULL;
    const cJSON *item =
        member ? json_member(wanted->is_list ? json_member(json, "list") : json, member) : NULL;
    struct attr attr = {wanted->name, wanted->kind, wanted->is_list, .count = 1};
    size_t size = attr_item_size(attr.kind);
    bool ok = member && (item || attr.is_list);

    if (attr.is_list) {
        attr.count = cJSON_IsArray(item) ? cJSON_GetArraySize(item) : 0;
        item = json_first(item, cJSON_Array);
    }

    char *items = arena_alloc(&call->network->arena, (size_t)attr.count, size);

    for (int i = 0; ok && i < attr.count; i++, item = item->next)
        ok = read_item(&call->network->arena, item, attr.kind, items + (size_t)i * size);
    if (!ok)
        call_reject_setting(call, wanted->name);
    attr.items = items;
    return attr;
}

/* A constant is saved without its dtype, which the op's row or its attribute T may tell. */
static enum dtype constant_dtype(enum op op, int count, int index, const cJSON *attrs)
{
    int letter = (unsigned char)op_input_letter(op, count, index);
    const char *shared =
        json_string(json_member(attrs, op == OP_GatherV2 ? "Tparams" : "T"), "type");

    if (letter == 'i')
        return DT_INT32;
    if (letter == 'b')
        return DT_BOOL;
    if (shared && (isupper(letter) || index == 0))
        return dtype_from_name(shared);
    return letter == 'f' ? DT_FLOAT : DT_UNKNOWN;
}

/* The constants are saved by position, and the layer's inputs fill the gaps. */
static void list_inputs(struct layer_call *call, enum op op, const cJSON *attrs, value_vec *inputs)
{
    const cJSON *constants = setting(call, "constants");
    int count =
        call->inputs.count + (cJSON_IsObject(constants) ? cJSON_GetArraySize(constants) : 0);

    if (!op_takes(op, count))
        call_fail(call, "%s cannot take %d inputs", op_name(op), count);
    for (int i = 0, taken = 0; i < count && call_is_sound(call); i++) {
        const cJSON *constant =
            json_member(constants, arena_format(&call->network->arena, "%d", i));
        enum dtype dtype = constant_dtype(op, count, i, attrs);

        if (constant)
            vec_push(inputs, call_value(call, constant, dtype ? dtype : literal_dtype(constant)));
        else if (taken < call->inputs.count)
            vec_push(inputs, call_input(call, taken++));
        else
            call_reject_setting(call, "constants");
    }
}

bool keras_op_layer(struct layer_call *call)
{
    struct module *module = call->network->module;
    const char *name = json_string(setting(call, "node_def"), "op");
    const cJSON *saved = json_member(setting(call, "node_def"), "attr");
    enum op op = name ? module_find_op(module, name) : OP_Unknown;
    struct attrs schema = op_schema(module, op);
    VEC(struct attr) attrs = {0};
    value_vec inputs = {0};
    struct diagnostic problem;

    if (op == OP_Unknown || op_has(op, CONTROL))
        return call_refuse(call, "with the op %.60s", name ? name : "missing");
    list_inputs(call, op, saved, &inputs);
    for (int i = 0; i < schema.count; i++)
        if (json_member(saved, schema.items[i].name))
            vec_push(&attrs,
                     read_attr(call, &schema.items[i], json_member(saved, schema.items[i].name)));

    struct attrs given = {attrs.items, attrs.count};

    if (call_is_sound(call) && !node_check_form(module, op, inputs.count, given, &problem))
        call_error(call, problem.cause, "%s", error_line(&problem).text);
    if (call_is_sound(call))
        call_return_all(call, emit_node(&call->b, op, VALUES_OF(inputs), given));
    vec_free(&attrs);
    vec_free(&inputs);
    return call_is_sound(call);
}
