/* Layers that combine several tensors. Each library has its own way to combine their masks. */
#include "keras/functions/functions.h"

static int count_masks(const struct layer_call *call)
{
    int count = 0;

    for (int i = 0; i < call->inputs.count; i++)
        count += call->inputs.items[i]->mask.value != NULL;
    return count;
}

/* Keras 2 keeps a step that every mask keeps. Keras 3 keeps one that any input keeps. */
static struct mask combined_mask(struct layer_call *call)
{
    struct builder *b = &call->b;
    bool any = call_dialect(call) == KERAS_3;
    struct mask all = NO_MASK;

    if (any && count_masks(call) < call->inputs.count)
        return NO_MASK;
    for (int i = 0; i < call->inputs.count; i++) {
        struct mask mask = call->inputs.items[i]->mask;

        if (!all.value)
            all = mask;
        else if (mask.value && mask.value != all.value)
            all = (struct mask){emit2(b, any ? OP_LogicalOr : OP_LogicalAnd,
                                      emit_cast(b, all.value, DT_BOOL),
                                      emit_cast(b, mask.value, DT_BOOL)),
                                call};
    }
    return all;
}

/* TF.js passes on the first mask with an extra axis, in which form no layer can use it. */
static struct mask tfjs_merged_mask(struct layer_call *call)
{
    struct value *first = call->inputs.items[0]->mask.value;

    if (call->inputs.count > 2 && count_masks(call) > 0)
        call_fail(call, "TF.js cannot merge the masks of more than two inputs");
    return first ? (struct mask){emit_expand(&call->b, first, 0), call} : NO_MASK;
}

enum dtype merged_dtype(struct layer_call *call)
{
    enum dtype dtype = dtype_of(call_input(call, 0));

    for (int i = 1; i < call->inputs.count; i++)
        dtype = join_dtypes(dtype, dtype_of(call_input(call, i)));
    return dtype;
}

/* Returns an input in the dtype that the layer computes in. */
static struct value *merge_input(struct layer_call *call, int index)
{
    enum dtype dtype = merged_dtype(call);

    if (dtype == DT_BOOL && !call_is(call, LAYER_Concatenate) && call_dialect(call) != TFJS_LAYERS)
        call_refuse(call, "of booleans");
    return emit_cast(&call->b, call_input(call, index), dtype_is_float(dtype) ? DT_FLOAT : dtype);
}

/* Returns an input with the rank of the largest. Missing axes go after the batch, not before it. */
static struct layer_tensor aligned_input(struct layer_call *call, int index)
{
    struct layer_tensor x = {.value = merge_input(call, index),
                             .mask = call->inputs.items[index]->mask};

    for (int i = 0; i < call->inputs.count; i++)
        for (int missing = rank_of(call_input(call, i)) - rank_of(x.value);
             missing > 0 && rank_of(x.value) > 0; missing--)
            x = (struct layer_tensor){.value = emit_expand(&call->b, x.value, 1)};
    return x;
}

/* Multiply, Maximum and Minimum of Keras 3 leave out each input where it is masked. */
static struct value *merge_unmasked(struct layer_call *call, enum op op)
{
    struct builder *b = &call->b;
    struct value *y = NULL, *mask = NULL;

    for (int i = 0; i < call->inputs.count; i++) {
        struct layer_tensor input = aligned_input(call, i);
        struct value *x = input.value, *own = input.mask.value;

        own = own ? emit_cast(b, own, DT_BOOL) : NULL;
        if (own && rank_of(own) != rank_of(x) - 1)
            call_refuse(call, "of an input whose mask has another rank");
        if (own && (y || op == OP_Mul))
            x = emit_masked(b, own, x, op == OP_Mul ? emit_scalar(b, dtype_of(x), 1) : y);
        y = y ? emit2(b, op, mask && op != OP_Mul ? emit_masked(b, mask, y, x) : y, x) : x;
        mask = i == 0 ? own : mask && own ? emit_or(b, mask, own) : NULL;
    }
    return op == OP_Mul && mask ? emit_masked(b, mask, y, emit_zero(b, dtype_of(y))) : y;
}

bool keras_merge(struct layer_call *call)
{
    struct builder *b = &call->b;
    enum op op = call->layer->type->op;

    call->output_mask =
        call_dialect(call) == TFJS_LAYERS ? tfjs_merged_mask(call) : combined_mask(call);
    if (call_dialect(call) == KERAS_3 && op != OP_AddV2 && op != OP_Sub && count_masks(call) > 0) {
        call->used_mask = (struct mask){call_input(call, 0), call};
        return call_return(call, merge_unmasked(call, op));
    }

    struct value *y = aligned_input(call, 0).value;

    for (int i = 1; i < call->inputs.count; i++)
        y = emit2(b, op, y, aligned_input(call, i).value);
    if (call_is(call, LAYER_Average))
        y = emit_with_scalar(b, OP_RealDiv, emit_cast(b, y, DT_FLOAT), call->inputs.count);
    return call_return(call, y);
}

/* Concatenates the inputs' masks, for any axis but the features. */
static struct mask joined_mask(struct layer_call *call, int axis)
{
    struct builder *b = &call->b;
    value_vec masks = {0};

    if (call_dialect(call) == TFJS_LAYERS)
        call_fail(call, "TF.js can join masked inputs only along their last axis");
    for (int i = 0; i < call->inputs.count; i++) {
        struct value *x = call_input(call, i), *mask = call->inputs.items[i]->mask.value;
        struct sizes sizes = {0};

        sizes_add_axes(b, &sizes, x, 0, rank_of(x) - 1);
        vec_push(&masks, mask ? emit_cast(b, mask, DT_BOOL)
                              : emit2(b, OP_Fill, emit_packed_sizes(b, &sizes),
                                      emit_scalar(b, DT_BOOL, 1)));
    }

    struct mask joined = {emit_concat(b, VALUES_OF(masks), axis), call};

    vec_free(&masks);
    return joined;
}

bool keras_concatenate(struct layer_call *call)
{
    int rank = rank_of(call_input(call, 0)), axis = read_axis(call, setting(call, "axis"), rank);
    value_vec parts = {0};

    if (call_dialect(call) == TFJS_LAYERS && setting_number(call, "axis", -1) < -1)
        return call_fail(call, "TF.js takes every negative axis for the last one");
    for (int i = 0; i < call->inputs.count; i++) {
        const struct value *mask = call->inputs.items[i]->mask.value;

        if (mask && rank_of(mask) != rank - 1)
            call_refuse(call, "of an input whose mask has another rank");
        vec_push(&parts, merge_input(call, i));
    }
    if (count_masks(call) > 0)
        call->output_mask = axis == rank - 1 ? combined_mask(call) : joined_mask(call, axis);

    struct value *joined = emit_concat(&call->b, VALUES_OF(parts), axis);

    vec_free(&parts);
    return call_return(call, joined);
}

double dot_epsilon(enum dialect dialect)
{
    return dialect == KERAS_2 ? 1e-12 : dialect == KERAS_3 ? 1e-14 : 1e-7;
}

/* Reshapes an input to [batch, other axes, summed axis]. Appends its part of the output shape. */
static struct value *dot_operand(struct layer_call *call, int index, struct sizes *sizes)
{
    struct builder *b = &call->b;
    const cJSON *axes = setting(call, "axes");
    struct value *x = merge_input(call, index);
    int rank = rank_of(x);
    int axis = read_axis(call, cJSON_IsArray(axes) ? cJSON_GetArrayItem(axes, index) : axes, rank);

    call_require_rank(call, x, 2, call_dialect(call) == TFJS_LAYERS ? 3 : MAX_RANK);
    if (axis == 0)
        call_reject_setting(call, "axes");
    if (setting_bool(call, "normalize", false))
        x = unit_length(b, emit_cast(b, x, DT_FLOAT), axes_between(axis, axis + 1),
                        dot_epsilon(call_dialect(call)));
    x = emit_move_axis(b, x, axis, -1);
    sizes_add_axes(b, sizes, x, index, rank - 1);
    return rank <= 2 ? emit_expand(b, x, 1) : emit_merge_axes(b, x, 1, rank - 1);
}

bool keras_dot(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct sizes sizes = {0};

    if (call->inputs.count != 2)
        return call_fail(call, "it needs two inputs");

    struct value *x = dot_operand(call, 0, &sizes), *y = dot_operand(call, 1, &sizes);

    if (sizes.count == 1)
        sizes_add(&sizes, emit_int(b, 1));
    return call_return(
        call,
        emit_reshape_sizes(
            b, emit(b, OP_BatchMatMulV2, VALUES(x, y), ATTRS(BOOL_ATTR("adj_y", true))), &sizes));
}
