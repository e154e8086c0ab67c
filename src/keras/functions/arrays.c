/* The functions that index, rearrange or make tensors. */
#include <strings.h>

#include "keras/functions/functions.h"

static struct value *operand(struct function_call *f)
{
    return function_value(f, 0, DT_UNKNOWN);
}

static struct value *int_value(struct layer_call *call, const cJSON *item)
{
    return emit_cast(&call->b, call_value(call, item, DT_INT32), DT_INT32);
}

static bool is_list(const cJSON *item)
{
    return cJSON_IsArray(item) && !config_reference(item, NULL) && config_literal(item) == item;
}

/* The operands and masks of a StridedSlice. */
struct subscript {
    struct sizes bounds[3]; /* begin, end and strides */
    int64_t open[2], ellipsis, new_axes, shrunk;
};

static void add_subscript(struct layer_call *call, struct subscript *s, const cJSON *item)
{
    static const char *const parts[] = {"start", "stop", "step"};
    struct builder *b = &call->b;
    int64_t bit = INT64_C(1) << s->bounds[0].count;
    struct value *bounds[] = {emit_int(b, 0), emit_int(b, 0), emit_int(b, 1)};

    if (!item || cJSON_IsNull(item)) {
        s->new_axes |= bit;
    } else if (json_member(item, "class_name")) {
        s->ellipsis |= bit;
    } else if (cJSON_IsObject(item)) {
        for (int i = 0; i < 3; i++) {
            if (json_member(item, parts[i]))
                bounds[i] = int_value(call, json_member(item, parts[i]));
            else if (i < 2)
                s->open[i] |= bit;
        }
    } else {
        s->shrunk |= bit;
        bounds[0] = call_value(call, item, DT_INT32);
        if (rank_of(bounds[0]) != 0 || dtype_of(bounds[0]) == DT_BOOL)
            call_refuse(call, "with an array as an index");
        bounds[0] = emit_cast(b, bounds[0], DT_INT32);
        bounds[1] = emit_with_scalar(b, OP_AddV2, bounds[0], 1);
    }
    for (int i = 0; i < 3; i++)
        sizes_add(&s->bounds[i], bounds[i]);
}

bool function_index(struct function_call *f)
{
    struct value *inputs[4] = {operand(f)};
    struct subscript s = {0};

    if (!is_list(f->arguments[1]))
        add_subscript(f->call, &s, f->arguments[1]);
    else if (cJSON_GetArraySize(f->arguments[1]) > MAX_RANK)
        return call_refuse(f->call, "with so many indices");
    else
        json_for_each_item (item, f->arguments[1])
            add_subscript(f->call, &s, item);
    for (int i = 0; i < 3; i++)
        inputs[i + 1] = emit_packed_sizes(f->b, &s.bounds[i]);
    return call_return(
        f->call,
        emit(f->b, OP_StridedSlice, (struct values){inputs, 4},
             ATTRS(INT_ATTR("begin_mask", s.open[0]), INT_ATTR("end_mask", s.open[1]),
                   INT_ATTR("ellipsis_mask", s.ellipsis), INT_ATTR("new_axis_mask", s.new_axes),
                   INT_ATTR("shrink_axis_mask", s.shrunk))));
}

bool function_with_ints(struct function_call *f)
{
    enum op op = f->function->op;
    struct value *x = operand(f), *ints = int_value(f->call, f->arguments[1]);

    if (op != OP_ExpandDims && rank_of(ints) == 0)
        ints = emit_expand(f->b, ints, 0);
    /* As NumPy does, Keras 3 repeats the last axes if it is given too few counts. */
    for (int64_t count = dim_of(ints, 0); op == OP_Tile && count >= 0 && count < rank_of(x);
         count++)
        ints = emit_concat(f->b, VALUES(emit_ints(f->b, 1), ints), 0);
    return call_return(f->call, emit2(f->b, op, x, ints));
}

bool function_reverse(struct function_call *f)
{
    struct value *x = operand(f);

    return call_return(
        f->call, emit2(f->b, OP_ReverseV2, x, emit_axes(f->b, function_axes(f, 1, rank_of(x)))));
}

bool function_squeeze(struct function_call *f)
{
    struct value *x = operand(f);
    struct axes axes = {0};

    if (f->arguments[1])
        axes = function_axes(f, 1, rank_of(x));
    /* An unknown size may turn out to be 1, but Keras built the later layers as if it were not. */
    for (int axis = 0; !f->arguments[1] && axis < rank_of(x); axis++)
        if (dim_of(x, axis) == 1)
            axes.at[axes.count++] = axis;
    if (axes.count > 0)
        x = emit(f->b, OP_Squeeze, VALUES(x),
                 ATTRS(LIST_ATTR("squeeze_dims", ATTR_INT, axes.count, axes.at)));
    return call_return(f->call, x);
}

bool function_transpose(struct function_call *f)
{
    struct value *x = operand(f);
    int64_t order[MAX_RANK];
    int rank = rank_of(x);

    if (f->arguments[1] &&
        (!is_list(f->arguments[1]) || cJSON_GetArraySize(f->arguments[1]) != rank))
        return call_reject_setting(f->call, "order of axes");
    for (int i = 0; i < rank; i++)
        order[i] = f->arguments[1]
                       ? read_axis(f->call, cJSON_GetArrayItem(f->arguments[1], i), rank)
                       : rank - 1 - i;
    return call_return(f->call, emit_transpose(f->b, x, order, rank));
}

bool function_swap_axes(struct function_call *f)
{
    struct value *x = operand(f);
    struct axes order = axes_between(0, rank_of(x));
    int first = read_axis(f->call, f->arguments[1], order.count);
    int second = read_axis(f->call, f->arguments[2], order.count);

    order.at[first] = second;
    order.at[second] = first;
    return call_return(f->call, emit_transpose(f->b, x, order.at, order.count));
}

bool function_join(struct function_call *f)
{
    layer_tensor_vec tensors = {0};
    value_vec parts = {0};
    enum dtype dtype = DT_UNKNOWN;
    int axis = (int)function_int(f, 1, 0);

    call_resolve(f->call, f->arguments[0], &tensors);
    for (int i = 0; i < tensors.count; i++)
        if (dtype == DT_UNKNOWN || dtype == DT_BOOL ||
            dtype_is_float(dtype_of(tensors.items[i]->value)))
            dtype = dtype_of(tensors.items[i]->value);
    if (is_list(f->arguments[0]) && dtype != DT_UNKNOWN)
        json_for_each_item (item, f->arguments[0])
            vec_push(&parts, emit_cast(f->b, call_value(f->call, item, dtype), dtype));
    if (parts.count == 0)
        call_fail(f->call, "it is given no list of tensors");
    else if (f->function->op == OP_Pack)
        call_return(f->call, emit(f->b, OP_Pack, VALUES_OF(parts), ATTRS(INT_ATTR("axis", axis))));
    else
        call_return(f->call, emit_concat(f->b, VALUES_OF(parts), axis));
    vec_free(&parts);
    vec_free(&tensors);
    return call_is_sound(f->call);
}

static bool is_output_count(struct function_call *f, int64_t count)
{
    return (count > 0 && count <= MAX_OUTPUTS) ||
           call_fail(f->call, "its number of outputs is unknown or invalid");
}

bool function_unstack(struct function_call *f)
{
    struct value *x = operand(f);
    int64_t axis = function_int(f, 2, 0), count = function_int(f, 1, dim_of(x, (int)axis));

    return is_output_count(f, count) &&
           call_return_all(f->call,
                           emit_node(f->b, OP_Unpack, VALUES(x),
                                     ATTRS(INT_ATTR("num", count), INT_ATTR("axis", axis))));
}

/* Splits at the given indices, as Keras 3 does. TensorFlow takes sizes instead. */
static bool split_at(struct function_call *f, struct value *x, int axis)
{
    int64_t begin = 0;

    json_for_each_item (item, f->arguments[1]) {
        int64_t end = read_int(f->call, item, "indices_or_sections", 1);

        call_return(f->call, emit_slice(f->b, x, axis, begin, end, 1));
        begin = end;
    }
    return call_return(f->call, emit_slice(f->b, x, axis, begin, 0, 1));
}

bool function_split(struct function_call *f)
{
    struct value *x = operand(f);
    int axis = f->arguments[2] ? read_axis(f->call, f->arguments[2], rank_of(x)) : 0;

    if (cJSON_IsNumber(f->arguments[1]))
        return is_output_count(f, function_int(f, 1, 0)) &&
               call_return_all(f->call, emit_split(f->b, x, axis, (int)function_int(f, 1, 0)));
    if (call_dialect(f->call) == KERAS_3)
        return is_list(f->arguments[1]) ? split_at(f, x, axis)
                                        : call_refuse(f->call, "at computed places");

    struct value *sizes = int_value(f->call, f->arguments[1]);

    return is_output_count(f, dim_of(sizes, 0)) &&
           call_return_all(f->call,
                           emit_node(f->b, OP_SplitV, VALUES(x, sizes, emit_int(f->b, axis)),
                                     ATTRS(INT_ATTR("num_split", dim_of(sizes, 0)))));
}

bool function_slice(struct function_call *f)
{
    struct value *x = operand(f), *begin = int_value(f->call, f->arguments[1]);

    return call_return(f->call,
                       emit3(f->b, OP_Slice, x, begin, int_value(f->call, f->arguments[2])));
}

bool function_pad(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = operand(f), *amounts = int_value(f->call, f->arguments[1]);
    const char *mode = cJSON_IsString(f->arguments[2]) ? f->arguments[2]->valuestring : "constant";

    if (dim_of(amounts, 0) != rank_of(x) || rank_of(amounts) != 2)
        amounts = emit2(b, OP_BroadcastTo, amounts, emit_ints(b, rank_of(x), 2));
    if (strcasecmp(mode, "reflect") == 0 || strcasecmp(mode, "symmetric") == 0) {
        mode = strcasecmp(mode, "reflect") == 0 ? "REFLECT" : "SYMMETRIC";
        return call_return(
            f->call, emit(b, OP_MirrorPad, VALUES(x, amounts), ATTRS(STRING_ATTR("mode", mode))));
    }
    if (strcasecmp(mode, "constant") != 0)
        return call_refuse(f->call, "with this mode of padding");
    return call_return(f->call,
                       config_is_true(f->arguments[3])
                           ? emit3(b, OP_PadV2, x, amounts, function_value(f, 3, dtype_of(x)))
                           : emit2(b, OP_Pad, x, amounts));
}

bool function_repeat(struct function_call *f)
{
    struct value *x = operand(f);
    const cJSON *count = f->arguments[1];

    if (is_list(count) && cJSON_GetArraySize(count) == 1)
        count = count->child;
    if (!cJSON_IsNumber(count) || !f->arguments[2])
        return call_refuse(f->call, "that repeats without an axis, or by a tensor,");
    return call_return(f->call,
                       emit_repeat(f->b, x, read_axis(f->call, f->arguments[2], rank_of(x)),
                                   read_int(f->call, count, "repeats", 1)));
}

bool function_gather(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_value(f, 0, DT_FLOAT),
                 *indices = int_value(f->call, f->arguments[1]);
    int64_t batch_dims = function_int(f, 3, 0);
    int axis =
        f->arguments[2] ? read_axis(f->call, f->arguments[2], rank_of(x)) : (int)MAX(batch_dims, 0);

    if (call_dialect(f->call) == KERAS_3) {
        if (!f->arguments[2])
            x = emit_reshape(b, x, &SHAPE(UNKNOWN));
        /* A negative index counts from the end. */
        indices = emit2(b, OP_FloorMod, indices, emit_dim(b, x, axis));
    }
    return call_return(f->call, emit(b, OP_GatherV2, VALUES(x, indices, emit_int(b, axis)),
                                     ATTRS(INT_ATTR("batch_dims", batch_dims))));
}

static enum dtype dtype_or(struct function_call *f, int index, enum dtype fallback)
{
    enum dtype dtype = function_dtype(f, index);

    return dtype == DT_UNKNOWN ? fallback : dtype;
}

bool function_one_hot(struct function_call *f)
{
    enum dtype dtype = dtype_or(f, 3, DT_FLOAT);
    struct value *ids = int_value(f->call, f->arguments[0]),
                 *depth = int_value(f->call, f->arguments[1]);
    struct value *on = emit_scalar(f->b, dtype, 1), *off = emit_scalar(f->b, dtype, 0);

    return call_return(f->call, emit(f->b, OP_OneHot, VALUES(ids, depth, on, off),
                                     ATTRS(INT_ATTR("axis", function_int(f, 2, -1)))));
}

static bool return_filled(struct function_call *f, struct value *shape, enum dtype fallback)
{
    enum dtype dtype = dtype_or(f, 1, dtype_is_plain(fallback) ? fallback : DT_FLOAT);

    return call_return(f->call, emit2(f->b, OP_Fill, shape,
                                      emit_scalar(f->b, dtype, f->function->op == OP_OnesLike)));
}

bool function_like(struct function_call *f)
{
    struct value *x = operand(f);

    return return_filled(f, emit1(f->b, OP_Shape, x), dtype_of(x));
}

bool function_fill(struct function_call *f)
{
    struct value *shape = int_value(f->call, f->arguments[0]);

    return return_filled(f, rank_of(shape) == 0 ? emit_expand(f->b, shape, 0) : shape, DT_FLOAT);
}

bool function_range(struct function_call *f)
{
    struct value *bounds[] = {emit_int(f->b, 0), operand(f), emit_int(f->b, 1)};
    enum dtype dtype = DT_INT32;

    if (f->arguments[1]) {
        bounds[0] = bounds[1];
        bounds[1] = function_value(f, 1, DT_UNKNOWN);
    }
    if (f->arguments[2])
        bounds[2] = function_value(f, 2, DT_UNKNOWN);
    for (int i = 0; i < 3; i++)
        dtype = dtype_is_float(dtype_of(bounds[i])) ? DT_FLOAT : dtype;
    for (int i = 0; i < 3; i++)
        bounds[i] = emit_cast(f->b, bounds[i], dtype_or(f, 3, dtype));
    return call_return(f->call, emit(f->b, OP_Range, (struct values){bounds, 3}, NO_ATTRS));
}

bool function_blocks(struct function_call *f)
{
    const char *layout = cJSON_IsString(f->arguments[2]) ? f->arguments[2]->valuestring : "NHWC";

    return call_return(f->call, emit(f->b, f->function->op, VALUES(operand(f)),
                                     ATTRS(INT_ATTR("block_size", function_int(f, 1, 0)),
                                           STRING_ATTR("data_format", layout))));
}

bool function_resize(struct function_call *f)
{
    const char *method = cJSON_GetStringValue(f->arguments[2]),
               *layout = cJSON_GetStringValue(f->arguments[3]);
    struct value *x = operand(f);

    if (layout && !streq(layout, "channels_last"))
        return call_refuse(f->call, "with channels_first");
    return call_return(f->call, resize_images(f->call, x, int_value(f->call, f->arguments[1]),
                                              method ? method : "bilinear", false));
}
