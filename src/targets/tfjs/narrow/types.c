/* Replaces the dtypes that TF.js lacks by int32, float32 and complex64. */
#include "passes/value_facts.h"
#include "targets/tfjs/narrow/narrow.h"

enum dtype narrow_dtype(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return DT_FLOAT;
    if (dtype_is_integer(dtype) || dtype_is_quantized(dtype))
        return DT_INT32;
    return dtype_is_complex(dtype) ? DT_COMPLEX64 : dtype;
}

/* webgl keeps integers as floats, where INT32_MAX rounds up and reads back as negative. */
enum { LARGEST_IN_TEXTURE = INT32_MAX - 127 };

static struct tensor *saturating_cast(const struct tensor *wide, enum dtype dtype)
{
    if (dtype != DT_INT32)
        return tensor_cast(wide, dtype);

    struct tensor *narrow = tensor_new(dtype, &wide->shape);

    for (int64_t i = 0; i < wide->count; i++) {
        double value = tensor_get(wide, i);

        narrow->i32[i] = (int32_t)(value > INT32_MAX ? LARGEST_IN_TEXTURE : MAX(value, INT32_MIN));
    }
    return narrow;
}

static struct tensor *load_converted(const struct constant *self, struct diagnostic *err)
{
    struct tensor *wide = constant_load(self->state, err);
    struct tensor *narrow = wide ? saturating_cast(wide, self->dtype) : NULL;

    tensor_release(wide);
    return narrow;
}

static void release_original(void *state)
{
    constant_release(state);
}

static struct constant *convert_constant(struct constant *constant, enum dtype dtype)
{
    static const struct constant_source converted = {NULL, load_converted, release_original};
    const struct tensor *element = constant_repeated_element(constant);

    if (element)
        return constant_repeat(saturating_cast(element, dtype), &constant->shape);
    return constant_new(dtype, &constant->shape, &converted, constant_retain(constant));
}

static void retype_dtypes(struct node *node, const struct attr *attr, dtype_map *map)
{
    int64_t *dtypes = xcalloc((size_t)attr->count, sizeof *dtypes);
    struct attr changed = *attr;

    for (int i = 0; i < attr->count; i++)
        dtypes[i] = map(dtype_from_number(attr->ints[i]));
    changed.ints = dtypes;
    if (!attr_equal(attr, &changed))
        node_set_attr(node, changed);
    free(dtypes);
}

static void retype_attr(struct node *node, const struct attr *attr, dtype_map *map)
{
    if (attr->kind == ATTR_TYPE && attr->count > 0)
        retype_dtypes(node, attr, map);
    if (attr->kind != ATTR_TENSOR || attr->is_list || attr->count != 1)
        return;

    struct constant *constant = attr->constants[0];

    if (map(constant->dtype) != constant->dtype) {
        constant = convert_constant(constant, map(constant->dtype));
        node_set_attr(node, TENSOR_ATTR(attr->name, constant));
        constant_release(constant);
    }
}

static bool retype_node(struct node *node, dtype_map *map)
{
    struct attrs names =
        node->op == OP_Unknown ? node->attrs : op_schema(node->graph->module, node->op);
    bool changed = false;

    for (int i = 0; i < names.count; i++)
        retype_attr(node, attr_find(node, names.items[i].name), map);
    for (int i = 0; i < node->output_count; i++) {
        struct type type = output(node, i)->type;

        if (map(type.dtype) == type.dtype && map(type.element_dtype) == type.element_dtype)
            continue;
        type.dtype = map(type.dtype);
        type.element_dtype = map(type.element_dtype);
        type.value = type.partial = NULL;
        value_set_type(output(node, i), &type);
        changed = true;
    }
    return changed;
}

bool retype_module(struct module *module, dtype_map *map, struct diagnostic *err)
{
    bool changed = false;

    for_each_graph (graph, module)
        for_each_node (node, graph)
            changed |= retype_node(node, map);
    return !changed || infer_graph(module->main, err);
}

struct emulation {
    struct node *node;
    enum dtype original;
};

/* Bit operations become arithmetic, in which no one node shows that all 32 bits matter. */
static void warn_of_bit_operations(struct pass *pass)
{
    for_each_graph (graph, pass->module) {
        for_each_node (node, graph) {
            if (!op_among(node->op, OP_BitwiseAnd, OP_BitwiseOr, OP_BitwiseXor, OP_LeftShift,
                          OP_RightShift) ||
                dtype_size(dtype_of(output(node, 0))) < 4 || is_size_like(input(node, 0)))
                continue;
            add_warning(pass->diagnostics, node->name,
                        "%s may differ from TensorFlow on webgl and webgpu: integers above 2^24 "
                        "are rounded to float32 there",
                        node->op_name);
            diagnose_remedy(pass->diagnostics, "Keep the integers below 2^24, or use cpu or wasm.");
            return;
        }
    }
}

bool narrow_types(struct pass *pass)
{
    VEC(struct emulation) emulations = {0};
    bool ok = true;

    warn_of_bit_operations(pass);
    for_each_graph (graph, pass->module) {
        ok = ok && graph_sort(graph, pass->err) && check_ranges(pass, graph);
        for_each_node (node, graph)
            if (needs_emulation(node))
                vec_push(&emulations, (struct emulation){node, dtype_of(output(node, 0))});
    }
    ok = ok && retype_module(pass->module, narrow_dtype, pass->err);
    for (int i = 0; ok && i < emulations.count; i++)
        emulate_dtype(emulations.items[i].node, emulations.items[i].original);
    vec_free(&emulations);
    return ok;
}
