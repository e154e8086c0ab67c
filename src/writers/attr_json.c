#include "writers/attr_json.h"

#include "formats/base64.h"
#include "ir/attr_fields.h"
#include "targets/targets.h"

static void add_shape(struct text *out, const struct shape *shape)
{
    if (shape->rank <= 0) {
        json_add_raw(out, shape->rank == 0 ? "{}" : "{\"unknownRank\":true}");
        return;
    }
    json_add_raw(out, "{\"dim\":[");
    for (int i = 0; i < shape->rank; i++) {
        json_add_raw(out, "{\"size\":");
        json_add_int(out, shape->dims[i]);
        text_add(out, "}");
    }
    text_add(out, "]}");
}

void add_tensor_type(struct text *out, enum dtype dtype, const struct shape *shape)
{
    if (dtype != DT_UNKNOWN)
        json_add_member(out, "dtype", dtype_enum_name(dtype));
    json_add_key(out, "tensorShape");
    add_shape(out, shape);
}

/* Writes a tensor's type. TF.js takes the elements from the weight of the node's name. */
static void add_tensor(struct text *out, const struct constant *constant)
{
    json_add_raw(out, "{");
    add_tensor_type(out, constant->dtype, &constant->shape);
    text_add(out, "}");
}

static void add_item(struct text *out, const struct attr *attr, int index,
                     const char *const *function_names)
{
    switch (attr->kind) {
    case ATTR_INT:
        json_add_int(out, attr->ints[index]);
        break;
    case ATTR_FLOAT:
        json_add_float(out, attr->floats[index]);
        break;
    case ATTR_BOOL:
        json_add_raw(out, attr->ints[index] ? "true" : "false");
        break;
    case ATTR_STRING:
        json_add_raw(out, "\"");
        base64_encode(attr->strings[index], out);
        text_add(out, "\"");
        break;
    case ATTR_TYPE:
        json_add_string(out, dtype_enum_name(dtype_from_number(attr->ints[index])));
        break;
    case ATTR_SHAPE:
        add_shape(out, &attr->shapes[index]);
        break;
    case ATTR_TENSOR:
        add_tensor(out, attr->constants[index]);
        break;
    case ATTR_FUNC:
        json_add_raw(out, "{");
        json_add_member(out, "name", function_names[attr->graphs[index]->index]);
        text_add(out, "}");
        break;
    }
}

static void add_attr(struct text *out, struct attr attr, const char *const *function_names)
{
    json_add_key(out, attr.name);
    text_add(out, attr.is_list ? "{\"list\":{" : "{");
    json_add_key(out, attr_field_name(attr.kind));
    text_add(out, attr.is_list ? "[" : "");
    for (int i = 0; i < attr.count; i++)
        add_item(out, &attr, i, function_names);
    text_add(out, attr.is_list ? "]}}" : "}");
}

void add_constant_attrs(struct text *out, const struct constant *constant)
{
    json_add_raw(out, "\"attr\":{");
    add_attr(out, TYPE_ATTR("dtype", constant->dtype), NULL);
    add_attr(out, TENSOR_ATTR("value", (struct constant *)constant), NULL);
    text_add(out, "}");
}

static bool is_zero_or_empty(const struct attr *attr)
{
    if (attr->is_list)
        return attr->count == 0;
    if (attr->kind == ATTR_INT || attr->kind == ATTR_BOOL)
        return attr->ints[0] == 0;
    if (attr->kind == ATTR_SHAPE)
        return attr->shapes[0].rank == UNKNOWN;
    return attr->kind == ATTR_STRING && attr->strings[0].size == 0;
}

/* TF.js has defaults of its own, so TensorFlow's are left out only where the two agree. */
static bool default_goes_without_saying(const struct node *node, const struct attr *attr)
{
    /* A kernel that the user registers is given no defaults at all. */
    if (!tfjs_target.backends_with(node->op))
        return false;
    if (streq(attr->name, "data_format"))
        return node->op != OP_Conv3D && node->op != OP_DepthToSpace;
    if (is_one_of(attr->name, "dilations epsilon"))
        return attr_find(node, "fused_ops") != NULL;
    return is_zero_or_empty(attr) ||
           is_one_of(attr->name, "filter_format leakyrelu_alpha incompatible_shape_error out_type "
                                 "out_idx index_type exponential_avg_factor");
}

static void add_bound(struct text *out, const char *name, const struct value *bound)
{
    if (bound->type.value && bound->type.value->count == 1)
        add_attr(out, INT_ATTR(name, tensor_get_int(bound->type.value, 0)), NULL);
}

/* Writes attributes that TF.js needs, and that the IR leaves implied by the node's inputs. */
static void add_implied_attrs(struct text *out, const struct node *node)
{
    switch (node->op) {
    case OP_Concat:
    case OP_ConcatV2:
        add_attr(out, INT_ATTR("N", node->input_count - 1), NULL);
        break;
    case OP_Fill:
    case OP_OneHot:
    case OP_Range:
        add_attr(out, TYPE_ATTR(node->op == OP_Range ? "Tidx" : "T", dtype_of(output(node, 0))),
                 NULL);
        break;
    case OP_RandomUniformInt:
        add_bound(out, "minval", input(node, 1));
        add_bound(out, "maxval", input(node, 2));
        break;
    default:
        break;
    }
}

static void add_own_attrs(struct text *out, const struct node *node,
                          const char *const *function_names)
{
    struct attrs row =
        node->op == OP_Unknown ? node->attrs : op_schema(node->graph->module, node->op);

    for (int i = 0; i < row.count; i++) {
        const struct attr *given = attrs_find(node->attrs, row.items[i].name);
        const struct attr *attr = given ? given : &row.items[i];

        /* TF.js reads no tensor from an attribute. A table's contents go into the initializer. */
        if (attr->kind != ATTR_TENSOR && (attr->is_list || attr->count == 1) &&
            (given || !default_goes_without_saying(node, attr)))
            add_attr(out, *attr, function_names);
    }
}

void add_node_attrs(struct text *out, const struct node *node, const char *const *function_names)
{
    size_t before = out->size;

    json_add_raw(out, "\"attr\":{");

    size_t opened = out->size;

    if (node->op == OP_Placeholder) {
        add_attr(out, TYPE_ATTR("dtype", dtype_of(output(node, 0))), NULL);
        if (rank_of(output(node, 0)) != UNKNOWN)
            add_attr(out, SHAPE_ATTR("shape", *shape_of(output(node, 0))), NULL);
    } else {
        add_own_attrs(out, node, function_names);
        add_implied_attrs(out, node);
    }
    if (out->size > opened)
        text_add(out, "}");
    else
        out->data[out->size = before] = '\0';
}
