#include "ops/core/kernel.h"

#include <assert.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* Beside computing a larger output, allocating it takes no time. */
enum { FEW = 8, LARGEST_SPARE = 4096 };

struct resource {
    const struct node *node;
    struct tensor *tensor;
};

struct tensor **runtime_resource(struct runtime *runtime, const struct node *node)
{
    struct resource *resource =
        strmap_get_bytes(&runtime->resource_index, &node, sizeof(struct node *));

    if (!resource) {
        resource = xcalloc(1, sizeof *resource);
        resource->node = node;
        strmap_put_bytes(&runtime->resource_index, &resource->node, sizeof(struct node *),
                         resource);
        vec_push(&runtime->resources, resource);
    }
    return &resource->tensor;
}

void runtime_free(struct runtime *runtime)
{
    for (int i = 0; i < runtime->resources.count; i++) {
        tensor_release(runtime->resources.items[i]->tensor);
        free(runtime->resources.items[i]);
    }
    vec_free(&runtime->resources);
    strmap_free(&runtime->resource_index);
}

void *handle_object(const struct tensor *handle, void (*destroy)(void *object))
{
    return handle->storage && handle->storage->destroy == destroy ? handle->data : NULL;
}

struct tensor *kernel_output(struct kernel_call *call, int index, const struct shape *shape)
{
    tensor_release(call->out[index]);
    call->out[index] =
        tensor_new_checked(call->out_types[index].dtype, shape, call->runtime->limits, call->err);
    return call->out[index];
}

bool kernel_infer(const struct kernel_call *call, struct type *out_types)
{
    struct type few[FEW];
    struct type *in = call->in_count <= FEW ? few : xcalloc((size_t)call->in_count, sizeof *in);

    for (int i = 0; i < call->in_count; i++)
        in[i] = type_of_tensor(call->in[i]);

    struct shape_call rule = {.node = call->node,
                              .in_count = call->in_count,
                              .out_count = call->out_count,
                              .in = in,
                              .out = out_types,
                              .err = call->err};
    bool ok = shape_rule_run(&rule);

    if (in != few)
        free(in);
    return ok;
}

static struct tensor *reusable_input(const struct kernel_call *call)
{
    const struct type *wanted = &call->out_types[0];

    for (int i = 0; op_has(call->node->op, IN_PLACE) && i < call->in_count; i++) {
        struct tensor *tensor = call->in[i];

        if (tensor->dtype == wanted->dtype && shape_equal(&tensor->shape, &wanted->shape) &&
            !tensor_is_shared(tensor))
            return tensor_retain(tensor);
    }
    return NULL;
}

void call_memo_clear(struct call_memo *memo)
{
    if (!memo)
        return;
    free(memo->types);
    tensor_release(memo->spare);
    *memo = (struct call_memo){0};
}

static bool memo_holds(const struct kernel_call *call)
{
    const struct call_memo *memo = call->memo;

    for (int i = 0; i < memo->count; i++)
        if (call->in[i]->dtype != memo->types[i].dtype ||
            !shape_equal(&call->in[i]->shape, &memo->types[i].shape))
            return false;
    return memo->count > 0;
}

static bool refresh_memo(const struct kernel_call *call)
{
    struct call_memo *memo = call->memo;

    call_memo_clear(memo);
    memo->types = xcalloc((size_t)call->in_count + (size_t)call->out_count, sizeof *memo->types);
    for (int i = 0; i < call->in_count; i++)
        memo->types[i] = (struct type){.dtype = call->in[i]->dtype, .shape = call->in[i]->shape};
    if (!kernel_infer(call, memo->types + call->in_count))
        return false;
    memo->count = call->in_count;
    return true;
}

static struct tensor *spare_output(const struct kernel_call *call)
{
    const struct type *type = &call->out_types[0];
    struct call_memo *memo = call->memo;

    if (memo && !memo->spare && type->dtype == DT_FLOAT &&
        shape_elements(&type->shape) <= LARGEST_SPARE / (int64_t)sizeof(float))
        memo->spare = tensor_new(DT_FLOAT, &type->shape);
    return memo && memo->spare && !tensor_is_shared(memo->spare) ? tensor_retain(memo->spare)
                                                                 : NULL;
}

static bool allocate_and_compute(struct kernel_call *call)
{
    bool has_work = call->out_count == 0 || op_has(call->node->op, STATEFUL);

    for (int i = 0; i < call->out_count; i++) {
        const struct type *type = &call->out_types[i];
        bool is_sized = shape_is_known(&type->shape) && !dtype_is_handle(type->dtype) &&
                        !op_has(call->node->op, OWN_OUTPUTS);

        if (is_sized && i == 0 && !(call->out[0] = spare_output(call)))
            call->out[0] = reusable_input(call);
        if (is_sized && !call->out[i] && !kernel_output(call, i, &type->shape))
            return false;
        has_work = has_work || !is_sized || call->out[i]->count > 0;
    }
    return !has_work || op_cpu_kernel(call->node->op)(call);
}

static bool is_other_float(enum dtype dtype)
{
    return dtype != DT_FLOAT && dtype_is_float(dtype);
}

static bool needs_widening(const struct kernel_call *call)
{
    if (!op_has(call->node->op, FLOAT_KERNEL))
        return false;
    for (int i = 0; i < call->in_count; i++)
        if (is_other_float(call->in[i]->dtype))
            return true;
    for (int i = 0; i < call->out_count; i++)
        if (is_other_float(call->out_types[i].dtype))
            return true;
    return false;
}

static bool compute_as_float32(struct kernel_call *call)
{
    struct tensor **in = xcalloc((size_t)call->in_count, sizeof(struct tensor *));
    struct type *types = xcalloc((size_t)call->out_count, sizeof *types);
    struct kernel_call wide = *call;

    for (int i = 0; i < call->in_count; i++)
        in[i] = tensor_cast(call->in[i],
                            is_other_float(call->in[i]->dtype) ? DT_FLOAT : call->in[i]->dtype);
    for (int i = 0; i < call->out_count; i++) {
        types[i] = call->out_types[i];
        if (is_other_float(types[i].dtype))
            types[i].dtype = DT_FLOAT;
    }
    wide.in = in;
    wide.out_types = types;

    bool ok = allocate_and_compute(&wide);

    for (int i = 0; ok && i < call->out_count; i++) {
        struct tensor *result = call->out[i];

        call->out[i] = tensor_cast(result, call->out_types[i].dtype);
        tensor_release(result);
    }
    tensors_release(in, call->in_count);
    free(in);
    free(types);
    return ok;
}

bool kernel_run(struct kernel_call *call)
{
    struct type few[FEW];
    struct type *types = call->memo || call->out_count <= FEW
                             ? few
                             : xcalloc((size_t)call->out_count, sizeof *types);
    bool ok = call->memo                      ? memo_holds(call) || refresh_memo(call)
              : op_has_kernel(call->node->op) ? kernel_infer(call, types)
                                              : cpu_none(call);

    call->out_types = call->memo ? call->memo->types + call->in_count : types;
    ok = ok && (needs_widening(call) ? compute_as_float32(call) : allocate_and_compute(call));
    call->out_types = NULL;
    for (int i = 0; ok && i < call->out_count; i++)
        assert(call->out[i]);
    if (!ok)
        tensors_release(call->out, call->out_count);
    if (types != few)
        free(types);
    return ok;
}

bool op_has_kernel(enum op op)
{
    return op_cpu_kernel(op) != cpu_none;
}
