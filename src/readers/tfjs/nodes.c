/* Makes a node of an entry in model.json, with what TF.js assumes where the entry is silent. */
#include <inttypes.h>

#include "ir/calls.h"
#include "readers/tfjs/reader.h"

static const cJSON *entry_attr(const cJSON *entry, const char *name)
{
    return json_member(json_member(entry, "attr"), name);
}

static enum dtype entry_dtype(const cJSON *entry, const char *name)
{
    return read_dtype(json_member(entry_attr(entry, name), "type"));
}

/* TF.js ignores a Const's attributes, but a mismatch shows a manifest from another graph. */
static void compare_with_manifest(struct tfjs_reader *reader, const cJSON *entry,
                                  const struct manifest_weight *weight)
{
    const cJSON *tensor = json_member(entry_attr(entry, "value"), "tensor");
    enum dtype dtype = entry_dtype(entry, "dtype");
    struct shape shape;

    if (!is_one_of(dtype_name(dtype), MANIFEST_DTYPES))
        dtype = weight->dtype;
    if (!read_tensor_shape(json_member(tensor, "tensorShape"), &shape, NULL))
        shape = UNKNOWN_SHAPE;
    if (dtype != weight->dtype || !shape_compatible(&shape, &weight->shape))
        add_trap(reader, SEVERITY_ERROR, weight->name,
                 "the topology declares %s%s, but the manifest's weight is %s%s", dtype_name(dtype),
                 shape_label(&shape).text, dtype_name(weight->dtype),
                 shape_label(&weight->shape).text);
}

static struct node *read_weight_node(struct js_scope *scope, const cJSON *entry,
                                     const struct manifest_weight *weight)
{
    struct tfjs_reader *reader = scope->reader;
    struct constant *constant = reader->weights
                                    ? constant_retain(strmap_get(reader->weights, weight->name))
                                    : constant_repeat(tensor_scalar(DT_FLOAT, 0), &weight->shape);
    struct node *node = node_new(scope->graph, OP_Const, weight->name, NO_VALUES,
                                 ATTRS(TENSOR_ATTR("value", constant)));

    constant_release(constant);
    if (streq(json_string(entry, "op"), "Const"))
        compare_with_manifest(reader, entry, weight);
    else
        add_trap(reader, SEVERITY_ERROR, weight->name,
                 "TF.js never runs this %s, because a weight has the same name",
                 json_string(entry, "op"));
    return node;
}

/* Whether TF.js throws without an attribute for which TensorFlow has a default. */
static bool has_no_tfjs_default(enum op op, const char *name)
{
    if (streq(name, "dilations"))
        return op_among(op, OP_Conv2D, OP_Conv3D, OP_DepthwiseConv2d, OP_DepthwiseConv2dNative);
    if (streq(name, "data_format"))
        return op == OP_Conv3D || op == OP_DepthToSpace;
    return op == OP_ImageProjectiveTransformV3 && streq(name, "fill_mode");
}

static struct attr tfjs_default(struct arena *arena, enum op op, struct attr attr)
{
    static const float norm_epsilon = 0.001F;
    static const int64_t zero = 0, float32 = DT_FLOAT;

    if (has_no_tfjs_default(op, attr.name)) {
        attr.count = ATTR_REQUIRED;
    } else if (op_has(op, FUSED_BATCH_NORM) && streq(attr.name, "epsilon")) {
        attr.floats = &norm_epsilon;
    } else if (is_one_of(attr.name, "is_training clear_after_read")) {
        attr.ints = &zero;
    } else if (op == OP_Placeholder && attr.kind == ATTR_TYPE) {
        attr.ints = &float32;
        attr.count = 1;
    } else if (attr.kind == ATTR_TYPE && !attr.is_list && attr.count == 1) {
        attr.ints = arena_copy(arena, &(int64_t){narrowed_dtype(attr.ints[0])}, 1, sizeof(int64_t));
    }
    return attr;
}

static bool read_attrs(struct js_scope *scope, enum op op, const cJSON *entry, struct attrs *attrs,
                       struct diagnostic *err)
{
    struct arena *arena = &scope->reader->arena;
    struct attrs row = op_schema(scope->graph->module, op);
    struct attr *items = arena_alloc(arena, (size_t)row.count, sizeof *items);

    *attrs = (struct attrs){items, 0};
    for (int i = 0; i < row.count; i++) {
        struct attr attr = tfjs_default(arena, op, row.items[i]);
        const cJSON *value = op == OP_Squeeze ? entry_attr(entry, "axis") : NULL;

        if (!read_attr(scope, json_string(entry, "name"),
                       value ? value : entry_attr(entry, attr.name), &attr, err))
            return false;
        if (attr.count == ATTR_REQUIRED)
            return bad_input(err, "the attribute %s is missing", attr.name);
        items[attrs->count++] = attr;
    }
    return true;
}

static struct node *read_operation(struct js_scope *scope, enum op op, const cJSON *entry,
                                   int input_count, struct diagnostic *err)
{
    struct attrs attrs;

    if (op == OP_Const) {
        error_set(err, CAUSE_INPUT, "the manifest has no weight for this Const");
        return NULL;
    }
    if (!read_attrs(scope, op, entry, &attrs, err) ||
        !node_check_form(scope->graph->module, op, input_count, attrs, err))
        return NULL;

    struct node *node = node_new(scope->graph, op, json_string(entry, "name"),
                                 (struct values){NULL, input_count}, attrs);

    if (node_check_functions(node, err))
        return node;
    node_remove(node);
    return NULL;
}

struct node *read_node(struct js_scope *scope, const cJSON *entry, int input_count)
{
    struct module *module = scope->graph->module;
    const char *name = json_string(entry, "name"), *op_text = json_string(entry, "op");
    const struct manifest_weight *weight = strmap_get(&scope->reader->entries, name);
    enum op op = module_find_op(module, op_text);
    bool is_known = op != OP_Unknown && op != OP_Results;
    struct diagnostic err;

    if (weight)
        return read_weight_node(scope, entry, weight);

    struct node *node = is_known ? read_operation(scope, op, entry, input_count, &err) : NULL;

    if (node)
        return node;
    node = node_new(scope->graph, OP_Unknown, name, (struct values){NULL, input_count}, NO_ATTRS);
    node->op_name = module_intern(module, op_text);
    if (is_known)
        node->flaw = arena_format(&module->arena, "%s%s%s", error_line(&err).text,
                                  *err.remedy ? ". " : "", err.remedy);
    return node;
}

/* TF.js joins only as many inputs as the attribute N says, and 2 without it. */
static void finish_concat(struct js_scope *scope, struct node *node, const cJSON *entry)
{
    int64_t joined;
    int first = node->op == OP_Concat, axis = first ? 0 : node->input_count - 1;
    value_vec kept = {0};

    if (!json_to_int(json_member(entry_attr(entry, "N"), "i"), &joined))
        joined = 2;
    if (joined < 1 || joined >= node->input_count - 1)
        return;
    add_trap(scope->reader, SEVERITY_ERROR, node->name,
             "TF.js joins only %" PRId64 " of its %d tensors, because of the attribute N", joined,
             node->input_count - 1);
    for (int i = 0; i < node->input_count; i++)
        if (i == axis || i - first < joined)
            vec_push(&kept, input(node, i));
    node_set_inputs(node, VALUES_OF(kept));
    vec_free(&kept);
}

static void declare_result(struct js_scope *scope, struct node *node, const cJSON *entry)
{
    enum dtype dtype = entry_dtype(entry, node->op == OP_Range ? "Tidx" : "T");

    if (dtype == DT_UNKNOWN)
        dtype = node->op == OP_OneHot ? DT_INT32 : DT_FLOAT;
    vec_push(&scope->reader->declared, (struct declared_result){node, dtype});
}

static void warn_of_cast(struct js_scope *scope, const struct node *node, const cJSON *entry)
{
    const char *name = json_string(entry_attr(entry, "DstT"), "type");

    if (name && is_one_of(name, "DT_INT8 DT_UINT8 DT_HALF"))
        add_trap(scope->reader, SEVERITY_WARNING, node->name,
                 "TF.js casts to %s here, so nothing is %s as in %s",
                 dtype_name(attr_dtype(node, "DstT")),
                 streq(name, "DT_HALF") ? "rounded" : "wrapped", dtype_name(dtype_from_name(name)));
}

void finish_node(struct js_scope *scope, struct node *node, const cJSON *entry)
{
    switch (node->op) {
    case OP_Concat:
    case OP_ConcatV2:
        finish_concat(scope, node, entry);
        break;
    case OP_Fill:
    case OP_OneHot:
    case OP_Range:
        declare_result(scope, node, entry);
        break;
    case OP_Cast:
        warn_of_cast(scope, node, entry);
        break;
    case OP_RandomUniformInt:
        if (!entry_attr(entry, "maxval"))
            add_trap(scope->reader, SEVERITY_ERROR, node->name,
                     "TF.js ignores the bounds among its inputs, and gives zeros");
        break;
    default:
        break;
    }
}
