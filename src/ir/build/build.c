#include "ir/build/build.h"

struct node *emit_node(struct builder *b, enum op op, struct values inputs, struct attrs attrs)
{
    char *name = xformat("%.*s" GENERATED_MARK "%s", (int)strcspn(b->scope, GENERATED_MARK),
                         b->scope, op_name(op));
    struct node *node = node_new(b->graph, op, name, inputs, attrs);

    free(name);
    infer_node(node);
    return node;
}

struct value *emit(struct builder *b, enum op op, struct values inputs, struct attrs attrs)
{
    return output(emit_node(b, op, inputs, attrs), 0);
}

struct value *emit1(struct builder *b, enum op op, struct value *x)
{
    return emit(b, op, VALUES(x), NO_ATTRS);
}

struct value *emit2(struct builder *b, enum op op, struct value *x, struct value *y)
{
    return emit(b, op, VALUES(x, y), NO_ATTRS);
}

struct value *emit3(struct builder *b, enum op op, struct value *x, struct value *y,
                    struct value *z)
{
    return emit(b, op, VALUES(x, y, z), NO_ATTRS);
}

struct value *emit_like(struct builder *b, enum op op, const struct node *model,
                        struct values inputs, struct attrs changes)
{
    struct attrs schema = op_schema(b->graph->module, model->op);
    VEC(struct attr) attrs = {0};

    for (int i = 0; i < changes.count; i++)
        vec_push(&attrs, changes.items[i]);
    for (int i = 0; i < schema.count; i++)
        vec_push(&attrs, *attr_get(model, schema.items[i].name));

    struct value *value = emit(b, op, inputs, (struct attrs){attrs.items, attrs.count});

    vec_free(&attrs);
    return value;
}

struct value *emit_with_input(struct builder *b, const struct node *node, int index,
                              struct value *value)
{
    value_vec inputs = {0};

    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, i == index ? value : input(node, i));

    struct value *copy = emit(b, node->op, VALUES_OF(inputs), node->attrs);

    vec_free(&inputs);
    return copy;
}

struct value *emit_constant(struct builder *b, struct constant *constant)
{
    struct value *value = emit(b, OP_Const, NO_VALUES, ATTRS(TENSOR_ATTR("value", constant)));

    constant_release(constant);
    return value;
}

struct value *emit_tensor(struct builder *b, struct tensor *tensor)
{
    return emit_constant(b, constant_from_tensor(tensor));
}

struct value *emit_scalar(struct builder *b, enum dtype dtype, double value)
{
    return emit_tensor(b, tensor_scalar(dtype, value));
}

struct value *emit_float(struct builder *b, double number)
{
    return emit_scalar(b, DT_FLOAT, number);
}

struct value *emit_string(struct builder *b, const char *text)
{
    struct tensor *tensor = tensor_new(DT_STRING, &SCALAR_SHAPE);

    tensor_set_string(tensor, 0, text, strlen(text));
    return emit_tensor(b, tensor);
}

struct value *emit_zero(struct builder *b, enum dtype dtype)
{
    struct tensor *zero = tensor_new(dtype, &SCALAR_SHAPE);

    tensor_clear(zero);
    return emit_tensor(b, zero);
}

struct value *emit_int(struct builder *b, int64_t value)
{
    return emit_tensor(b, tensor_from_ints(DT_INT32, &SCALAR_SHAPE, &value));
}

struct value *emit_int_vector(struct builder *b, const int64_t *values, int count)
{
    return emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(count), values));
}

struct value *emit_bound_table(struct builder *b, struct constant *keys, struct constant *values)
{
    return emit(b, OP_HashTableV2, NO_VALUES,
                ATTRS(TYPE_ATTR("key_dtype", keys->dtype), TYPE_ATTR("value_dtype", values->dtype),
                      TENSOR_ATTR("keys", keys), TENSOR_ATTR("values", values)));
}
