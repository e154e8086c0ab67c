/* Emits the operands of a function, in the dtypes that each version of Keras gives them. */
#include <math.h>

#include "keras/functions/functions.h"

static enum dtype wider(enum dtype a, enum dtype b)
{
    return dtype_size(b) > dtype_size(a) ? b : a;
}

static enum dtype signed_above(enum dtype is_unsigned)
{
    size_t size = dtype_size(is_unsigned);

    return size == 1 ? DT_INT16 : size == 2 ? DT_INT32 : size == 4 ? DT_INT64 : DT_FLOAT;
}

enum dtype join_dtypes(enum dtype a, enum dtype b)
{
    if (a == b || b == DT_UNKNOWN || (b == DT_BOOL && a != DT_UNKNOWN))
        return a;
    if (a == DT_UNKNOWN || a == DT_BOOL)
        return b;
    if (dtype_is_complex(a) || dtype_is_complex(b))
        return dtype_is_complex(a) ? a : b;
    if (dtype_is_float(a) != dtype_is_float(b))
        return dtype_is_float(a) ? a : b;
    if (dtype_is_float(a))
        return wider(DT_FLOAT, wider(a, b));
    if (dtype_is_unsigned(a) == dtype_is_unsigned(b))
        return wider(a, b);
    return dtype_is_unsigned(a) ? join_dtypes(signed_above(a), b) : join_dtypes(a, signed_above(b));
}

enum dtype literal_dtype(const cJSON *item)
{
    enum dtype saved = config_saved_dtype(item), dtype = DT_UNKNOWN;

    item = config_literal(item);
    if (!item || config_reference(item, NULL))
        return DT_UNKNOWN;
    /* NumPy's default would make all that follows float64, which TF.js lacks anyway. */
    if (saved != DT_UNKNOWN)
        return saved == DT_DOUBLE ? DT_FLOAT : saved;
    if (config_is_float(item))
        return DT_FLOAT;
    if (cJSON_IsNumber(item))
        return fabs(item->valuedouble) > INT32_MAX ? DT_INT64 : DT_INT32;
    json_for_each_item (element, item) {
        enum dtype own = literal_dtype(element);

        if (own == DT_UNKNOWN)
            return DT_UNKNOWN;
        dtype = join_dtypes(dtype, own);
    }
    return cJSON_IsBool(item) ? DT_BOOL : dtype;
}

struct value *function_value(struct function_call *f, const cJSON *item)
{
    return call_value(f->call, item, literal_dtype(item));
}

struct value *function_value_as(struct function_call *f, const cJSON *item, enum dtype dtype)
{
    /* A literal that is too large for a small integer wraps around, as it does in a Cast. */
    enum dtype read_as = dtype_is_small_integer(dtype) ? DT_INT32 : dtype;

    return emit_cast(f->b, call_value(f->call, item, read_as), dtype);
}

struct value *function_as_float(struct function_call *f, struct value *x)
{
    if (dtype_is_complex(dtype_of(x)))
        call_refuse(f->call, "of complex numbers");
    return dtype_is_float(dtype_of(x)) ? x : emit_cast(f->b, x, DT_FLOAT);
}

struct value *as_number(struct builder *b, struct value *x)
{
    return dtype_of(x) == DT_BOOL ? emit_cast(b, x, DT_INT32) : x;
}

static bool is_python_scalar(const cJSON *item)
{
    return !cJSON_IsArray(config_literal(item)) && config_saved_dtype(item) == DT_UNKNOWN;
}

static enum dtype common_dtype(struct function_call *f, const cJSON *const *items, int count,
                               unsigned how)
{
    enum dtype strong = DT_UNKNOWN, weak = DT_UNKNOWN, of_arrays = DT_UNKNOWN;

    for (int i = 0; i < count; i++) {
        enum dtype own = literal_dtype(items[i]);

        if (own == DT_UNKNOWN)
            strong = join_dtypes(strong, dtype_of(function_value(f, items[i])));
        else if (is_python_scalar(items[i]) && !(f->in_keras_3 && (how & STRONG_SCALARS)))
            weak = join_dtypes(weak, own);
        else
            of_arrays = join_dtypes(of_arrays, own);
    }
    if (f->in_keras_3 || strong == DT_UNKNOWN)
        strong = join_dtypes(strong, of_arrays);
    if (how & TO_FLOAT)
        weak = DT_FLOAT;
    if (strong == DT_UNKNOWN || (strong == DT_BOOL && weak != DT_UNKNOWN))
        return weak;
    return dtype_is_integer(strong) && weak == DT_FLOAT ? DT_FLOAT : strong;
}

void function_promote(struct function_call *f, const cJSON *const *items, int count, unsigned how,
                      struct value **values)
{
    enum dtype dtype = common_dtype(f, items, count, how);

    for (int i = 0; i < count; i++)
        values[i] = function_value_as(f, items[i], dtype);
}

void function_pair(struct function_call *f, int first, unsigned how, struct value **pair)
{
    const cJSON *items[] = {function_item(f, first), function_item(f, first + 1)};

    function_promote(f, items, 2, how, pair);
}

bool function_list(struct function_call *f, const cJSON *first, unsigned how, value_vec *values)
{
    json_vec items = {0};

    for (const cJSON *item = first; item; item = item->next) {
        vec_push(&items, mark_read(f->call, item));
        vec_push(values, NULL);
    }
    function_promote(f, items.items, items.count, how, values->items);
    vec_free(&items);
    return first ? call_is_sound(f->call) : call_fail(f->call, "it is given no list of tensors");
}
