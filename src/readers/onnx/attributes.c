/* A node's attributes. They are called settings here, apart from the IR's own. */
#include "readers/onnx/reader.h"

static const Onnx__Attribute *named(Onnx__Attribute *const *attributes, size_t count,
                                    const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (streq(attributes[i]->name, name))
            return attributes[i];
    return NULL;
}

const Onnx__Attribute *find_setting(const struct imported_op *c, const char *name)
{
    const struct onnx_call *call = (const struct onnx_call *)c;
    const Onnx__Attribute *own = named(call->node->attribute, call->node->n_attribute, name);
    const Onnx__Function *function = call->scope->function;

    if (!own || !own->ref_attr_name || !*own->ref_attr_name || !function)
        return own;

    const Onnx__Attribute *given = find_setting(&call->scope->caller->op, own->ref_attr_name);

    return given
               ? given
               : named(function->attribute_proto, function->n_attribute_proto, own->ref_attr_name);
}

const Onnx__Attribute *typed_setting(struct imported_op *c, const char *name,
                                     enum attribute_type type)
{
    const Onnx__Attribute *found = find_setting(c, name);

    if (!found ||
        (found->type == (int32_t)type && (!found->ref_attr_name || !*found->ref_attr_name)))
        return found;
    refuse_op(c, "its attribute %s is of the wrong kind", name);
    return NULL;
}

int64_t int_setting(struct imported_op *c, const char *name, int64_t otherwise)
{
    const Onnx__Attribute *found = typed_setting(c, name, ONNX_INT);

    return found ? found->i : otherwise;
}

int count_setting(struct imported_op *c, const char *name, int otherwise, int least)
{
    int64_t count = int_setting(c, name, otherwise);

    if (count >= least && count <= INT32_MAX)
        return (int)count;
    refuse_op(c, "its attribute %s is missing or out of range", name);
    return least;
}

double float_setting(struct imported_op *c, const char *name, double otherwise)
{
    const Onnx__Attribute *found = typed_setting(c, name, ONNX_FLOAT);

    return found ? found->f : otherwise;
}

const char *text_setting(struct imported_op *c, const char *name)
{
    const Onnx__Attribute *found = typed_setting(c, name, ONNX_STRING);

    return found && found->s.len > 0
               ? arena_strndup(&c->module->arena, (const char *)found->s.data, found->s.len)
               : "";
}

int choice_setting(struct imported_op *c, const char *name, const char *choices)
{
    const char *text = text_setting(c, name);

    for (int i = 0; *text && *choices; i++) {
        size_t length = strcspn(choices, " ");

        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return i;
        choices += length + (choices[length] == ' ');
    }
    if (*text)
        refuse_op(c, "its %s \"%.40s\" is not supported", name, text);
    return 0;
}

enum dtype dtype_setting(struct imported_op *c, const char *name, enum dtype otherwise)
{
    int64_t number = int_setting(c, name, 0);
    enum dtype dtype = number == 0 ? otherwise : dtype_from_onnx(number);

    if (dtype_is_plain(dtype))
        return dtype;
    refuse_op(c, "its %s is ONNX's type %lld, which is not supported", name, (long long)number);
    return DT_FLOAT;
}

struct ints ints_setting(struct imported_op *c, const char *name)
{
    const Onnx__Attribute *found = typed_setting(c, name, ONNX_INTS);
    struct ints ints = {0};

    if (found && found->n_ints > COUNT_OF(ints.at))
        refuse_op(c, "its attribute %s is too long", name);
    else
        for (size_t i = 0; found && i < found->n_ints; i++)
            ints.at[ints.count++] = found->ints[i];
    return ints;
}

struct ints sized_ints_setting(struct imported_op *c, const char *name, int count, int otherwise,
                               int least)
{
    struct ints given = ints_setting(c, name), ints = {.count = count};

    for (int i = 0; i < count; i++) {
        ints.at[i] = given.count == 0 ? otherwise : given.at[i];
        if ((given.count != 0 && given.count != count) || ints.at[i] < least ||
            ints.at[i] > INT32_MAX) {
            refuse_op(c, "its attribute %s must be %d integer%s of at least %d", name, count,
                      plural(count), least);
            ints.at[i] = least;
        }
    }
    return ints;
}

struct value *setting_or_operand(struct builder *b, struct imported_op *c, const char *name,
                                 int index)
{
    const Onnx__Attribute *found = find_setting(c, name);

    if (!found)
        return operand_at(c, index);
    if (found->type == ONNX_INTS && found->n_ints > 0)
        return emit_tensor(b, tensor_from(DT_INT64, &SHAPE((int64_t)found->n_ints), found->ints));
    if (found->type == ONNX_FLOATS && found->n_floats > 0)
        return emit_tensor(b,
                           tensor_from(DT_FLOAT, &SHAPE((int64_t)found->n_floats), found->floats));
    if (found->type == ONNX_INT)
        return emit_tensor(b, tensor_from(DT_INT64, &SCALAR_SHAPE, &found->i));
    if (found->type == ONNX_FLOAT)
        return emit_float(b, found->f);
    return found->type == ONNX_INTS ? NULL
                                    : refuse_op(c, "its attribute %s is of the wrong kind", name);
}

struct ints valid_axes(struct imported_op *c, struct ints axes, int rank)
{
    unsigned seen = 0;

    for (int i = 0; i < axes.count; i++) {
        axes.at[i] = valid_axis(c, axes.at[i], rank);
        if (seen & 1U << axes.at[i])
            refuse_op(c, "it names axis %d twice", (int)axes.at[i]);
        seen |= 1U << axes.at[i];
    }
    return c->refusal ? (struct ints){0} : axes;
}
