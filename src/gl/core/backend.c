/* Decides where each node runs, and counts them. */
#include <ctype.h>

#include "gl/control/lists.h"
#include "gl/core/kernels.h"

struct gl {
    struct backend backend;
    struct engine engine;
    struct strmap placements; /* by node */
};

/* A node that runs in several places counts for the last of them in this order. */
enum place { UNCOUNTED, AS_SHAPE, ON_GL, ON_CPU_KERNEL };

struct placement {
    const struct node *node;
    enum place place;
};

static void tally(struct gl_report *report, enum op op, enum place place, int change)
{
    report->shape_nodes += place == AS_SHAPE ? change : 0;
    report->nodes_on_gl += place == ON_GL ? change : 0;
    report->nodes_on_cpu += place == ON_CPU_KERNEL ? change : 0;
    report->cpu_ops[op] += place == ON_CPU_KERNEL ? change : 0;
}

static void count_node(struct gl *gl, const struct node *node, enum place place)
{
    struct placement *placement = strmap_get_bytes(&gl->placements, &node, sizeof(struct node *));

    if (!placement) {
        placement = arena_alloc(&gl->engine.arena, 1, sizeof *placement);
        placement->node = node;
        strmap_put_bytes(&gl->placements, &placement->node, sizeof(struct node *), placement);
    }
    if (place > placement->place) {
        tally(&gl->engine.report, node->op, placement->place, -1);
        tally(&gl->engine.report, node->op, place, 1);
        placement->place = place;
    }
}

static bool could_be_shape(enum dtype dtype, const struct shape *shape)
{
    return (dtype == DT_INT32 || dtype == DT_INT64 || dtype == DT_BOOL) && shape_is_known(shape) &&
           shape_elements(shape) <= MAX_INTS;
}

/* Gives each output a resident of its own, which records its node and whether it is a shape. */
static void mark_outputs(struct gl *gl, struct kernel_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        struct tensor *original = call->out[i];

        if (!store_takes_dtype(original->dtype))
            continue;
        call->out[i] = tensor_view(original, 0, &original->shape);

        struct resident *resident = store_adopt(gl->engine.store, call->out[i]);

        resident->is_shape = could_be_shape(original->dtype, &original->shape);
        resident->loss.node = call->node;
        tensor_release(original);
    }
}

static bool run_at_source(struct gl *gl, struct kernel_call *call, enum place place)
{
    if (!kernel_run(call))
        return false;
    mark_outputs(gl, call);
    if (place != UNCOUNTED)
        count_node(gl, call->node, place);
    return true;
}

static bool download_inputs(struct kernel_call *call, int first)
{
    for (int i = first; i < call->in_count; i++)
        if (i != stored_item_input(call->node->op) && !store_download(call->in[i], call->err))
            return false;
    return true;
}

static bool run_on_cpu(struct gl *gl, struct kernel_call *call)
{
    struct kernel_call plain = *call;

    /* The slot may hold what a shader kept there on an earlier run. */
    if (gl_op(call->node->op)->kernel)
        plain.packed = NULL;
    count_node(gl, call->node, ON_CPU_KERNEL);
    return download_inputs(call, 0) && download_list_items(call) && kernel_run(&plain);
}

static bool run_view(struct kernel_call *call, struct type *types)
{
    if (!download_inputs(call, call->out_count) || !kernel_infer(call, types))
        return false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i] = dtype_is_handle(call->in[i]->dtype)
                           ? tensor_retain(call->in[i])
                           : store_reshape(call->in[i], &types[i].shape);
    return true;
}

/* Whether the node computes shapes from shapes. On GL each result would need a read-back. */
static bool is_shape_arithmetic(const struct gl *gl, const struct kernel_call *call,
                                struct type *types)
{
    for (int i = 0; i < call->in_count; i++) {
        const struct resident *resident = store_find(gl->engine.store, call->in[i]);

        if (!resident || !resident->is_shape)
            return false;
    }
    if (op_has(call->node->op, STATEFUL) || !kernel_infer(call, types))
        return false;
    for (int i = 0; i < call->out_count; i++)
        if (!could_be_shape(types[i].dtype, &types[i].shape))
            return false;
    return true;
}

static char input_letter(const struct kernel_call *call, int index)
{
    return column_letter(gl_op(call->node->op)->inputs, call->in_count, index);
}

static bool suits_letter(const struct store *store, const struct tensor *tensor, char letter)
{
    if (letter == 'h')
        return true;
    if (tensor->count == 0)
        return isupper(letter);
    letter = (char)tolower(letter);
    return store_takes(store, tensor) && (letter == 'a' || tensor->dtype == DT_FLOAT ||
                                          (letter == 'n' && tensor->dtype == DT_INT32));
}

static bool inputs_suit_shader(const struct gl *gl, const struct kernel_call *call)
{
    if (!gl_op(call->node->op)->kernel || !op_has_kernel(call->node->op))
        return false;
    for (int i = 0; i < call->in_count; i++)
        if (!suits_letter(gl->engine.store, call->in[i], input_letter(call, i)))
            return false;
    return true;
}

static bool outputs_suit_shader(const struct gl *gl, const struct kernel_call *call,
                                const struct type *types)
{
    bool has_work = false;

    for (int i = 0; i < call->out_count; i++) {
        const struct shape *shape = &types[i].shape;

        if (!store_takes_dtype(types[i].dtype) ||
            !tensor_check_size(types[i].dtype, shape, call->runtime->limits, NULL) ||
            shape_elements(shape) > layout_capacity(gl->engine.device->texture_side))
            return false;
        has_work = has_work || shape_elements(shape) > 0;
    }
    return has_work;
}

static bool prepare_inputs(struct gl *gl, struct kernel_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        if (input_letter(call, i) != 'h')
            store_adopt(gl->engine.store, call->in[i]);
        else if (!store_download(call->in[i], call->err))
            return false;
    return true;
}

/* Leaves the node to the CPU if its kernel declines. */
static bool run_shaders(struct gl *gl, struct kernel_call *call, const struct type *types)
{
    struct gl_call shading = {.engine = &gl->engine,
                              .node = call->node,
                              .in_count = call->in_count,
                              .out_count = call->out_count,
                              .in = call->in,
                              .out_types = types,
                              .out = xcalloc((size_t)call->out_count, sizeof(struct tensor *)),
                              .packed = call->packed,
                              .err = call->err};
    bool accepted = gl_op(call->node->op)->kernel(&shading);

    if (accepted && gl->engine.options.half_floats)
        half_finish_call(&shading);
    for (int i = 0; accepted && !shading.failed && i < call->out_count; i++)
        call->out[i] = shading.out[i] ? store_reshape(shading.out[i], &types[i].shape)
                                      : tensor_new(types[i].dtype, &types[i].shape);
    tensors_release(shading.made.items, shading.made.count);
    vec_free(&shading.made);
    free(shading.out);
    if (shading.failed)
        return false;
    if (!accepted)
        return run_on_cpu(gl, call);
    count_node(gl, call->node, ON_GL);
    return true;
}

static bool run_stack(struct gl *gl, struct kernel_call *call, struct type *types)
{
    struct kernel_call pack;

    if (!store_download(call->in[1], call->err) || !kernel_infer(call, types))
        return false;
    if (!stack_as_pack(call, &pack, &types->shape) || !inputs_suit_shader(gl, &pack) ||
        !outputs_suit_shader(gl, &pack, types))
        return run_on_cpu(gl, call);
    return prepare_inputs(gl, &pack) && run_shaders(gl, &pack, types);
}

static bool place_and_run(struct gl *gl, struct kernel_call *call, struct type *types)
{
    enum op op = call->node->op;

    if (op == OP_Const)
        return run_at_source(gl, call, UNCOUNTED);
    if (op_has(op, RESHAPES | FORWARDS) ||
        op_among(op, OP_EnsureShape, OP_PlaceholderWithDefault, OP_NoOp))
        return run_view(call, types);
    if (op == OP_TensorListStack)
        return run_stack(gl, call, types);
    if (op_has(op, MEASURES) || is_shape_arithmetic(gl, call, types))
        return run_at_source(gl, call, AS_SHAPE);
    if (!inputs_suit_shader(gl, call))
        return run_on_cpu(gl, call);
    if (!prepare_inputs(gl, call) || !kernel_infer(call, types))
        return false;
    return outputs_suit_shader(gl, call, types) ? run_shaders(gl, call, types)
                                                : run_on_cpu(gl, call);
}

static bool run_node(struct backend *self, struct kernel_call *call)
{
    struct type *types = xcalloc((size_t)call->out_count, sizeof *types);
    bool ok = place_and_run((struct gl *)self, call, types);

    free(types);
    return ok;
}

static bool download(struct backend *self, struct tensor *tensor, struct diagnostic *err)
{
    (void)self;
    return store_download(tensor, err);
}

static void finish(struct backend *self)
{
    struct device *device = ((struct gl *)self)->engine.device;

    device->finish(device);
}

static size_t device_bytes(const struct backend *self)
{
    return store_bytes(((const struct gl *)self)->engine.store);
}

struct gl *gl_new(const struct gl_options *options, struct diagnostic *err)
{
    struct device *device = device_open(err);

    if (!device)
        return NULL;

    struct gl *gl = xcalloc(1, sizeof *gl);
    struct engine *engine = &gl->engine;

    if (options->texture_side > 0)
        device->texture_side = MIN(device->texture_side, options->texture_side);
    gl->backend = (struct backend){run_node, download, finish, device_bytes};
    engine->options = *options;
    engine->device = device;
    engine->store = store_new(device, options, &engine->report);
    engine->report.renderer = device->renderer;
    return gl;
}

void gl_free(struct gl *gl)
{
    if (!gl)
        return;
    store_close(gl->engine.store);
    strmap_free(&gl->engine.programs);
    strmap_free(&gl->placements);
    arena_free(&gl->engine.arena);
    free(gl);
}

struct backend *gl_backend(struct gl *gl)
{
    return &gl->backend;
}

const struct gl_report *gl_report(const struct gl *gl)
{
    return &gl->engine.report;
}
