/* The functions that reshape, reorder, join, split or pad tensors. */
#include <strings.h>

#include "keras/functions/functions.h"

/* Emits an int32 vector, for which Python also takes one number. */
static struct value *int_vector(struct function_call *f, const cJSON *item)
{
    struct value *ints = function_ints(f, item);

    return rank_of(ints) == 0 ? emit_expand(f->b, ints, 0) : ints;
}

bool function_to_shape(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    return call_return(f->call,
                       emit2(f->b, f->function->op, x, int_vector(f, function_item(f, 1))));
}

/* The shape is only an assertion. */
bool function_ensure_shape(struct function_call *f)
{
    function_item(f, 1);
    return call_return(f->call, function_operand(f, 0));
}

bool function_flatten(struct function_call *f)
{
    return call_return(f->call, emit_flatten(f->b, function_operand(f, 0)));
}

bool function_expand(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    const cJSON *item = function_axis_item(f);
    int count = cJSON_IsArray(item) ? cJSON_GetArraySize(item) : 1;

    if (!item || !call_require_rank(f->call, x, 0, MAX_RANK - count))
        return call_reject_setting(f->call, "axis");

    struct axes axes = read_axes(f->call, item, rank_of(x) + count);

    for (int i = 0; i < axes.count; i++)
        x = emit_expand(f->b, x, (int)axes.at[i]);
    return call_return(f->call, x);
}

bool function_squeeze(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    struct axes axes = function_axis_item(f) ? function_axes(f, rank_of(x)) : (struct axes){0};
    bool takes_all = axes.count == 0;

    /* An unknown size may turn out to be 1, but Keras built the later layers as if it were not. */
    for (int axis = 0; takes_all && axis < rank_of(x); axis++)
        if (dim_of(x, axis) == 1)
            axes.at[axes.count++] = axis;
    if (axes.count > 0)
        x = emit(f->b, OP_Squeeze, VALUES(x),
                 ATTRS(LIST_ATTR("squeeze_dims", ATTR_INT, axes.count, axes.at)));
    return call_return(f->call, x);
}

/* As NumPy does, Keras 3 prepends ones to the shorter of the shape and the counts. */
bool function_tile(struct function_call *f)
{
    struct value *x = function_operand(f, 0), *counts = int_vector(f, function_item(f, 1));
    int64_t length = dim_of(counts, 0);

    for (int64_t i = length; i >= 0 && i < rank_of(x); i++)
        counts = emit_concat(f->b, VALUES(emit_ints(f->b, 1), counts), 0);
    for (int i = rank_of(x); i < MIN(length, MAX_RANK); i++)
        x = emit_expand(f->b, x, 0);
    return call_return(f->call, emit2(f->b, OP_Tile, x, counts));
}

/* Repeats element i along the axis counts[i] times. */
static struct value *repeat_each(struct function_call *f, struct value *x, int axis,
                                 const cJSON *counts)
{
    enum { LONGEST = 1 << 20 };
    VEC(int64_t) indices = {0};
    int64_t index = 0;

    json_for_each_item (item, counts) {
        int64_t count = read_int(f->call, item, "repeats", 0);

        if (indices.count + count > LONGEST)
            call_refuse(f->call, "with so many repeats");
        for (; count > 0 && call_is_sound(f->call); count--)
            vec_push(&indices, index);
        index++;
    }
    if (dim_of(x, axis) != UNKNOWN && dim_of(x, axis) != index)
        call_reject_setting(f->call, "repeats");
    x = emit_gather(f->b, x, emit_int_vector(f->b, indices.items, indices.count), axis);
    vec_free(&indices);
    return x;
}

bool function_repeat(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    const cJSON *count = function_item(f, 1);

    if (literal_dtype(count) == DT_UNKNOWN)
        return call_refuse(f->call, "with repeats that are not constant");
    x = function_axis_item(f) ? x : emit_flatten(f->b, x);

    int axis = function_axis_or_flat(f, &x);

    if (cJSON_IsArray(count) && cJSON_GetArraySize(count) > 1)
        return call_return(f->call, repeat_each(f, x, axis, count));
    count = cJSON_IsArray(count) ? count->child : count;
    return call_return(f->call, emit_repeat(f->b, x, axis, read_int(f->call, count, "repeats", 1)));
}

bool function_reverse(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    return call_return(f->call,
                       emit2(f->b, OP_ReverseV2, x, emit_axes(f->b, function_axes(f, rank_of(x)))));
}

bool function_roll(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0), *shift = function_ints(f, function_item(f, 1));
    const cJSON *axis = function_axis_item(f);

    if (axis)
        return call_return(f->call, emit3(b, OP_Roll, x, shift, function_ints(f, axis)));

    struct value *flat = emit_flatten(b, x),
                 *rolled = emit3(b, OP_Roll, flat, shift, emit_int(b, 0));

    return call_return(f->call, emit2(b, OP_Reshape, rolled, emit_target_shape(b, x)));
}

/* Conjugating changes only complex numbers. */
static struct value *operand_to_transpose(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    if (function_flag(f, "conjugate") && dtype_is_complex(dtype_of(x)))
        call_refuse(f->call, "with the argument conjugate");
    return x;
}

bool function_transpose(struct function_call *f)
{
    struct value *x = operand_to_transpose(f);
    const cJSON *given = function_item(f, 1);
    int64_t order[MAX_RANK];
    int rank = rank_of(x);

    if (given && (!cJSON_IsArray(given) || cJSON_GetArraySize(given) != rank))
        return call_reject_setting(f->call, "order of axes");
    for (int i = 0; i < rank; i++)
        order[i] = given ? read_axis(f->call, cJSON_GetArrayItem(given, i), rank) : rank - 1 - i;
    return call_return(f->call, emit_transpose(f->b, x, order, rank));
}

bool function_matrix_transpose(struct function_call *f)
{
    struct value *x = operand_to_transpose(f);

    return call_require_rank(f->call, x, 2, MAX_RANK) &&
           call_return(f->call, emit_matrix_transpose(f->b, x, rank_of(x)));
}

bool function_swap_axes(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    struct axes order = axes_between(0, rank_of(x));
    int first = read_axis(f->call, function_option(f, "axis1"), order.count);
    int second = read_axis(f->call, function_option(f, "axis2"), order.count);

    if (first == second)
        return function_return_operand(f);
    order.at[first] = second;
    order.at[second] = first;
    return call_return(f->call, emit_transpose(f->b, x, order.at, order.count));
}

bool function_move_axes(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    int rank = rank_of(x), from[MAX_RANK], to[MAX_RANK];
    int count = read_axis_list(f->call, function_option(f, "source"), rank, from);
    bool is_moved[MAX_RANK] = {0}, is_filled[MAX_RANK] = {0};
    int64_t order[MAX_RANK] = {0};

    if (read_axis_list(f->call, function_option(f, "destination"), rank, to) != count)
        return call_reject_setting(f->call, "destination");
    if (memcmp(from, to, (size_t)count * sizeof *to) == 0)
        return function_return_operand(f);
    for (int i = 0; i < count; i++) {
        order[to[i]] = from[i];
        is_moved[from[i]] = is_filled[to[i]] = true;
    }
    /* The other axes fill the gaps in their own order. */
    for (int axis = 0, gap = 0; axis < rank; axis++) {
        while (gap < rank && is_filled[gap])
            gap++;
        if (!is_moved[axis] && gap < rank)
            order[gap++] = axis;
    }
    return call_return(f->call, emit_transpose(f->b, x, order, rank));
}

static bool listed_parts(struct function_call *f, value_vec *parts)
{
    const cJSON *list = function_item(f, 0);

    return function_list(f, is_python_list(list) ? list->child : NULL,
                         f->function->op == OP_Pack ? WEAK_SCALARS : STRONG_SCALARS, parts);
}

bool function_join(struct function_call *f)
{
    int axis = (int)function_int(f, "axis", 0);
    value_vec parts = {0};

    if (function_option_is_none(f, "axis"))
        return call_refuse(f->call, "without an axis");
    if (listed_parts(f, &parts))
        call_return(f->call,
                    f->function->op == OP_Pack
                        ? emit(f->b, OP_Pack, VALUES_OF(parts), ATTRS(INT_ATTR("axis", axis)))
                        : emit_concat(f->b, VALUES_OF(parts), axis));
    vec_free(&parts);
    return call_is_sound(f->call);
}

/* Keras's back ends disagree on what vstack does with vectors. */
bool function_join_on_fixed_axis(struct function_call *f)
{
    bool is_vertical = streq(f->name, "Vstack");
    value_vec parts = {0};

    if (listed_parts(f, &parts) &&
        call_require_rank(f->call, parts.items[0], is_vertical ? 2 : 1, MAX_RANK))
        call_return(f->call, emit_concat(f->b, VALUES_OF(parts),
                                         is_vertical || rank_of(parts.items[0]) == 1 ? 0 : 1));
    vec_free(&parts);
    return call_is_sound(f->call);
}

bool function_append(struct function_call *f)
{
    struct value *pair[2];

    function_pair(f, 0, STRONG_SCALARS, pair);
    function_axis_or_flat(f, &pair[1]);

    int axis = function_axis_or_flat(f, &pair[0]);

    return call_return(f->call, emit_concat(f->b, (struct values){pair, 2}, axis));
}

static bool is_output_count(struct function_call *f, int64_t count)
{
    return (count > 0 && count <= MAX_OUTPUTS) ||
           call_fail(f->call, "its number of outputs is unknown or invalid");
}

static int axis_or_first(struct function_call *f, const struct value *x)
{
    return function_axis_item(f) ? read_axis(f->call, function_axis_item(f), rank_of(x)) : 0;
}

bool function_unstack(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    int axis = axis_or_first(f, x);
    int64_t count = function_int(f, "num", dim_of(x, axis));

    return is_output_count(f, count) &&
           call_return_all(f->call,
                           emit_node(f->b, OP_Unpack, VALUES(x),
                                     ATTRS(INT_ATTR("num", count), INT_ATTR("axis", axis))));
}

/* Keras 3 gives the places at which to split, where TensorFlow gives the sizes of the parts. */
static struct value *sizes_between(struct function_call *f, const cJSON *places)
{
    VEC(int64_t) sizes = {0};
    int64_t begin = 0;

    if (literal_dtype(places) == DT_UNKNOWN)
        call_refuse(f->call, "at places that are not constant");
    json_for_each_item (item, places) {
        int64_t end = read_int(f->call, item, "indices_or_sections", begin);

        vec_push(&sizes, end - begin);
        begin = end;
    }
    vec_push(&sizes, -1);

    struct value *vector = emit_int_vector(f->b, sizes.items, sizes.count);

    vec_free(&sizes);
    return vector;
}

bool function_split(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    const cJSON *parts = function_item(f, 1);
    int axis = axis_or_first(f, x);

    /* It only repeats the number of sizes. */
    function_ignore(f, "num");
    if (cJSON_IsNumber(parts)) {
        int64_t count = read_int(f->call, parts, "number of parts", 1);

        return is_output_count(f, count) &&
               call_return_all(f->call, emit_split(f->b, x, axis, count));
    }

    struct value *sizes = f->in_keras_3 ? sizes_between(f, parts) : function_ints(f, parts);

    return is_output_count(f, dim_of(sizes, 0)) &&
           call_return_all(f->call,
                           emit_node(f->b, OP_SplitV, VALUES(x, sizes, emit_int(f->b, axis)),
                                     ATTRS(INT_ATTR("num_split", dim_of(sizes, 0)))));
}

bool function_pad(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0);
    struct value *amounts = function_ints(f, function_option(f, "paddings|pad_width"));
    const char *mode = function_text(f, "mode", "constant");
    const cJSON *filler = function_item(f, 1);

    if (rank_of(amounts) != 2 || dim_of(amounts, 0) != rank_of(x))
        amounts = emit2(b, OP_BroadcastTo, amounts, emit_ints(b, rank_of(x), 2));
    if (strcasecmp(mode, "reflect") == 0 || strcasecmp(mode, "symmetric") == 0) {
        mode = strcasecmp(mode, "reflect") == 0 ? "REFLECT" : "SYMMETRIC";
        return call_return(
            f->call, emit(b, OP_MirrorPad, VALUES(x, amounts), ATTRS(STRING_ATTR("mode", mode))));
    }
    if (strcasecmp(mode, "constant") != 0)
        return call_refuse(f->call, "with the mode %.40s", mode);
    /* Pad fills with zero, false or the empty string. */
    if (!config_is_true(filler))
        return call_return(f->call, emit2(b, OP_Pad, x, amounts));
    return call_return(f->call,
                       emit3(b, OP_PadV2, x, amounts, function_value_as(f, filler, dtype_of(x))));
}
