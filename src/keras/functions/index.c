/* The functions that pick elements: by subscript, by index, by position or by order. */
#include "keras/functions/functions.h"

/* The operands and masks of a StridedSlice. */
struct subscript {
    struct sizes bounds[3]; /* begin, end and strides */
    int64_t open[2], ellipsis, new_axes, shrunk;
};

/* A bound such as sys.maxsize means the end of the axis. */
static struct value *slice_bound(struct function_call *f, const cJSON *item)
{
    if (cJSON_IsNumber(item) && literal_dtype(item) == DT_INT64)
        return emit_int(f->b, item->valuedouble > 0 ? INT32_MAX : -INT32_MAX);
    return function_ints(f, item);
}

static void add_subscript(struct function_call *f, struct subscript *s, const cJSON *item)
{
    static const char *const parts[] = {"start", "stop", "step"};
    struct builder *b = f->b;
    const char *class_name = json_string(item, "class_name");
    int64_t bit = INT64_C(1) << s->bounds[0].count;
    struct value *bounds[] = {emit_int(b, 0), emit_int(b, 0), emit_int(b, 1)};

    if (!item || cJSON_IsNull(item)) {
        s->new_axes |= bit;
    } else if (class_name && streq(class_name, "__ellipsis__")) {
        s->ellipsis |= bit;
    } else if (cJSON_IsObject(item) && !class_name) {
        for (int i = 0; i < 3; i++) {
            if (json_member(item, parts[i]))
                bounds[i] = slice_bound(f, json_member(item, parts[i]));
            else if (i < 2)
                s->open[i] |= bit;
        }
    } else {
        s->shrunk |= bit;
        bounds[0] = function_value(f, item);
        if (rank_of(bounds[0]) != 0 || dtype_of(bounds[0]) == DT_BOOL)
            call_refuse(f->call, "with an array as an index");
        bounds[0] = emit_cast(b, bounds[0], DT_INT32);
        bounds[1] = emit_add_int(b, bounds[0], 1);
    }
    for (int i = 0; i < 3; i++)
        sizes_add(&s->bounds[i], bounds[i]);
}

static bool return_strided_slice(struct function_call *f, struct value **inputs,
                                 const struct subscript *s)
{
    return call_return(
        f->call,
        emit(f->b, OP_StridedSlice, (struct values){inputs, 4},
             ATTRS(INT_ATTR("begin_mask", s->open[0]), INT_ATTR("end_mask", s->open[1]),
                   INT_ATTR("ellipsis_mask", s->ellipsis), INT_ATTR("new_axis_mask", s->new_axes),
                   INT_ATTR("shrink_axis_mask", s->shrunk))));
}

bool function_index(struct function_call *f)
{
    struct value *inputs[4] = {function_operand(f, 0)};
    const cJSON *key = function_item(f, 1);
    struct subscript s = {0};

    if (!is_python_list(key))
        add_subscript(f, &s, key);
    else if (cJSON_GetArraySize(key) > MAX_RANK)
        return call_refuse(f->call, "with so many indices");
    else
        json_for_each_item (item, key)
            add_subscript(f, &s, item);
    for (int i = 0; i < 3; i++)
        inputs[i + 1] = emit_packed_sizes(f->b, &s.bounds[i]);
    return return_strided_slice(f, inputs, &s);
}

bool function_strided_slice(struct function_call *f)
{
    struct value *inputs[4] = {function_operand(f, 0)};
    struct subscript s = {0};

    for (int i = 1; i < 4; i++)
        inputs[i] = i < 3 || function_item(f, i) ? function_ints(f, function_item(f, i))
                                                 : emit1(f->b, OP_OnesLike, inputs[1]);
    s.open[0] = function_int(f, "begin_mask", 0);
    s.open[1] = function_int(f, "end_mask", 0);
    s.ellipsis = function_int(f, "ellipsis_mask", 0);
    s.new_axes = function_int(f, "new_axis_mask", 0);
    s.shrunk = function_int(f, "shrink_axis_mask", 0);
    return return_strided_slice(f, inputs, &s);
}

bool function_slice(struct function_call *f)
{
    struct value *x = function_operand(f, 0), *begin = function_ints(f, function_item(f, 1));

    return call_return(f->call,
                       emit3(f->b, OP_Slice, x, begin, function_ints(f, function_item(f, 2))));
}

/* In Keras 3, a negative index counts from the end. */
static struct value *indices_into(struct function_call *f, struct value *x, int axis)
{
    struct value *indices = function_ints(f, function_item(f, 1));

    return f->in_keras_3 ? emit2(f->b, OP_FloorMod, indices, emit_dim(f->b, x, axis)) : indices;
}

static struct value *gather(struct builder *b, struct value *x, struct value *indices, int axis,
                            int64_t batch_dims)
{
    return emit(b, OP_GatherV2, VALUES(x, indices, emit_int(b, axis)),
                ATTRS(INT_ATTR("batch_dims", batch_dims)));
}

bool function_gather(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    int64_t batch_dims = function_int(f, "batch_dims", 0);
    int axis =
        batch_dims && !function_axis_item(f) ? (int)batch_dims : function_axis_or_flat(f, &x);

    function_ignore(f, "validate_indices");
    return call_return(f->call, gather(f->b, x, indices_into(f, x, axis), axis, batch_dims));
}

bool function_embedding_lookup(struct function_call *f)
{
    struct value *table = function_operand(f, 0);

    if (is_python_list(function_item(f, 0)))
        return call_refuse(f->call, "in a table that is partitioned");
    function_ignore(f, "partition_strategy");
    function_ignore(f, "validate_indices");
    return call_return(f->call, emit_gather(f->b, table, indices_into(f, table, 0), 0));
}

bool function_gather_nd(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    function_forbid(f, "batch_dims");
    function_forbid(f, "bad_indices_policy");
    return call_return(f->call, emit2(f->b, OP_GatherNd, x, indices_into(f, x, 0)));
}

/* Broadcasts x against `other` on all axes but the last. */
static struct value *broadcast_rows(struct builder *b, struct value *x, struct value *other)
{
    struct sizes sizes = {0};
    bool grows = false;

    for (int axis = 0; axis < rank_of(x); axis++) {
        bool spreads = axis + 1 < rank_of(x) && dim_of(x, axis) == 1 && dim_of(other, axis) != 1;

        sizes_add(&sizes, emit_dim(b, spreads ? other : x, axis));
        grows = grows || spreads;
    }
    return grows ? emit2(b, OP_BroadcastTo, x, emit_packed_sizes(b, &sizes)) : x;
}

bool function_take_along_axis(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0);
    int axis = function_axis_or_flat(f, &x), rank = rank_of(x);
    struct value *indices = indices_into(f, x, axis);

    if (!call_require_rank(f->call, indices, rank, rank))
        return false;
    x = emit_move_axis(b, x, axis, -1);
    indices = broadcast_rows(b, emit_move_axis(b, indices, axis, -1), x);
    x = gather(b, broadcast_rows(b, x, indices), indices, rank - 1, rank - 1);
    return call_return(f->call, emit_move_axis(b, x, -1, axis));
}

bool function_one_hot(struct function_call *f)
{
    const cJSON *given[] = {function_option(f, "on_value"), function_option(f, "off_value")};
    const cJSON *first = given[0] ? given[0] : given[1];
    enum dtype dtype =
        function_dtype(f, "dtype", first ? dtype_of(function_value(f, first)) : DT_FLOAT);
    struct value *inputs[4] = {function_ints(f, function_item(f, 0))};
    int64_t axis = function_int(f, "axis", -1);

    function_forbid(f, "sparse");
    inputs[1] = function_ints(f, function_option(f, "depth|num_classes"));
    for (int i = 0; i < 2; i++)
        inputs[i + 2] =
            given[i] ? function_value_as(f, given[i], dtype) : emit_scalar(f->b, dtype, i == 0);
    return call_return(
        f->call, emit(f->b, OP_OneHot, (struct values){inputs, 4}, ATTRS(INT_ATTR("axis", axis))));
}

bool function_band(struct function_call *f)
{
    struct value *x = function_operand(f, 0), *lower = function_ints(f, function_item(f, 1));

    return call_return(
        f->call, emit3(f->b, OP_MatrixBandPart, x, lower, function_ints(f, function_item(f, 2))));
}

struct value *emit_triangle(struct builder *b, enum op op, struct value *x, int64_t k)
{
    struct value *rows = emit_expand(b, emit_count_to(b, emit_dim(b, x, -2)), 1);
    struct value *diagonal = emit_add_int(b, rows, k);

    return emit2(b, op, emit_count_to(b, emit_dim(b, x, -1)), diagonal);
}

bool function_triangle(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    if (!call_require_rank(f->call, x, 2, MAX_RANK))
        return false;

    struct value *kept = emit_triangle(f->b, f->function->op, x, function_int(f, "k", 0));

    return call_return(f->call, emit3(f->b, OP_SelectV2, kept, x, emit_zero(f->b, dtype_of(x))));
}

bool function_differences(struct function_call *f)
{
    enum { HIGHEST_ORDER = 64 };
    struct value *x = function_operand(f, 0);
    int64_t order = function_int(f, "n", 1);
    int axis = read_axis(f->call, function_axis_item(f), rank_of(x));

    if (order == 0)
        return function_return_operand(f);
    if (order < 0 || order > HIGHEST_ORDER)
        return call_refuse(f->call, "with this n");
    for (; order > 0; order--) {
        struct value *later = emit_slice(f->b, x, axis, 1, 0, 1);

        x = emit2(f->b, dtype_of(x) == DT_BOOL ? OP_NotEqual : OP_Sub, later,
                  emit_slice(f->b, x, axis, 0, -1, 1));
    }
    return call_return(f->call, x);
}

bool function_top_k(struct function_call *f)
{
    const cJSON *count = function_option(f, "k"), *sorted = function_option(f, "sorted");
    struct value *x = function_operand(f, 0);
    struct value *k = count ? function_ints(f, count) : emit_int(f->b, 1);
    enum dtype dtype = function_dtype(f, "index_type", DT_INT32);

    if (sorted && !config_is_true(sorted))
        return call_refuse(f->call, "with sorted=False, whose order is not defined,");
    return call_return_all(
        f->call, emit_node(f->b, OP_TopKV2, VALUES(x, k), ATTRS(TYPE_ATTR("index_type", dtype))));
}

/* Reverses the order of the values, without overflow. Doing it twice gives x again. */
static struct value *mirrored(struct builder *b, struct value *x)
{
    return dtype_is_float(dtype_of(x)) ? emit1(b, OP_Neg, x) : emit_from_scalar(b, OP_Sub, -1, x);
}

/* Sorts with TopKV2, as TensorFlow does, which keeps equal values in their order. */
static bool return_sorted(struct function_call *f, bool wants_indices)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0);
    enum dtype dtype = dtype_of(x);
    const char *direction = function_text(f, "direction", "ASCENDING");
    bool ascends = streq(direction, "ASCENDING");

    if (!ascends && !streq(direction, "DESCENDING"))
        return call_reject_setting(f->call, "direction");
    function_ignore(f, "stable");
    x = function_option_is_none(f, "axis") ? emit_flatten(b, x) : x;
    x = dtype_is_float(dtype) || dtype == DT_INT64 ? x : emit_cast(b, x, DT_INT32);

    int axis = read_axis(f->call, function_axis_item(f), rank_of(x));

    x = emit_move_axis(b, ascends ? mirrored(b, x) : x, axis, -1);
    x = emit2(b, OP_TopKV2, x, emit_dim(b, x, -1));
    x = wants_indices ? output(x->def, 1) : emit_cast(b, ascends ? mirrored(b, x) : x, dtype);
    return call_return(f->call, emit_move_axis(b, x, -1, axis));
}

bool function_sort(struct function_call *f)
{
    return return_sorted(f, false);
}

bool function_argsort(struct function_call *f)
{
    return return_sorted(f, true);
}
