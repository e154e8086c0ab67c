#include "ops/emit.h"

struct node *emit_node(struct builder *b, enum op op, struct values inputs, struct attrs attrs)
{
    char *name = xformat("%.*s" MADE_UP_MARK "%s", (int)strcspn(b->scope, MADE_UP_MARK), b->scope,
                         op_name(op));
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

struct value *emit_int(struct builder *b, int64_t value)
{
    return emit_tensor(b, tensor_from_ints(DT_INT32, &SCALAR_SHAPE, &value));
}

struct value *emit_int_vector(struct builder *b, const int64_t *values, int count)
{
    return emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(count), values));
}

struct value *emit_cast(struct builder *b, struct value *x, enum dtype dtype)
{
    return dtype_of(x) == dtype ? x : emit(b, OP_Cast, VALUES(x), ATTRS(TYPE_ATTR("DstT", dtype)));
}

struct value *emit_with_scalar(struct builder *b, enum op op, struct value *x, double k)
{
    /* Behind an unknown op the dtype is unknown too, and the model will be refused anyway. */
    return emit2(b, op, x, emit_scalar(b, dtype_is_plain(dtype_of(x)) ? dtype_of(x) : DT_FLOAT, k));
}

struct value *emit_reshape(struct builder *b, struct value *x, const struct shape *shape)
{
    return emit2(b, OP_Reshape, x, emit_int_vector(b, shape->dims, shape->rank));
}

struct value *emit_transpose(struct builder *b, struct value *x, const int64_t *permutation,
                             int rank)
{
    for (int i = 0; i < rank; i++)
        if (permutation[i] != i)
            return emit2(b, OP_Transpose, x, emit_int_vector(b, permutation, rank));
    return x;
}

struct value *emit_concat(struct builder *b, struct values parts, int axis)
{
    value_vec inputs = {0};

    if (parts.count == 1)
        return parts.items[0];
    for (int i = 0; i < parts.count; i++)
        vec_push(&inputs, parts.items[i]);
    vec_push(&inputs, emit_int(b, axis));

    struct value *joined = emit(b, OP_ConcatV2, VALUES_OF(inputs), NO_ATTRS);

    vec_free(&inputs);
    return joined;
}

struct value *emit_reduce(struct builder *b, enum op op, struct value *x, struct value *axes,
                          bool keep_dims)
{
    return emit(b, op, VALUES(x, axes), ATTRS(BOOL_ATTR("keep_dims", keep_dims)));
}

struct value *emit_dim(struct builder *b, struct value *x, int axis)
{
    if (dim_of(x, axis) != UNKNOWN)
        return emit_int(b, dim_of(x, axis));
    if (axis < 0 && rank_of(x) != UNKNOWN)
        axis += rank_of(x);

    struct value *sizes = emit1(b, OP_Shape, x), *begin = emit_ints(b, axis),
                 *end = emit_ints(b, axis + 1);

    return emit(b, OP_StridedSlice, VALUES(sizes, begin, end, emit_ints(b, 1)),
                ATTRS(INT_ATTR("shrink_axis_mask", 1)));
}
