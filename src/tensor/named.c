#include "tensor/named.h"

static size_t length_without_port_zero(const char *name)
{
    return strlen(name) - (ends_with(name, ":0") ? 2 : 0);
}

bool same_tensor_name(const char *a, const char *b)
{
    size_t length = length_without_port_zero(a);

    return length == length_without_port_zero(b) && memcmp(a, b, length) == 0;
}

int find_tensor_name(const name_vec *names, const char *name)
{
    int found = UNKNOWN;

    for (int i = names->count - 1; i >= 0; i--) {
        if (streq(names->items[i], name))
            return i;
        if (same_tensor_name(names->items[i], name))
            found = i;
    }
    return found;
}

void named_add(named_tensors *list, const char *name, struct tensor *tensor)
{
    vec_push(list, (struct named_tensor){name, tensor});
}

void named_add_all(named_tensors *list, const named_tensors *others)
{
    for (int i = 0; i < others->count; i++)
        named_add(list, others->items[i].name, tensor_retain(others->items[i].tensor));
}

struct tensor *named_find(const named_tensors *list, const char *name)
{
    struct tensor *found = NULL;

    for (int i = 0; i < list->count; i++) {
        if (streq(list->items[i].name, name))
            return list->items[i].tensor;
        if (same_tensor_name(list->items[i].name, name))
            found = list->items[i].tensor;
    }
    return found;
}

void named_free(named_tensors *list)
{
    for (int i = 0; i < list->count; i++)
        tensor_release(list->items[i].tensor);
    vec_free(list);
}

struct tensor *tensor_coerce(const struct tensor *tensor, enum dtype dtype, struct diagnostic *err)
{
    bool convertible = dtype_is_plain(dtype) && dtype_is_plain(tensor->dtype) &&
                       (dtype_is_complex(dtype) || !dtype_is_complex(tensor->dtype));

    if (tensor->dtype != dtype && !convertible) {
        error_set(err, CAUSE_INPUT, "it holds %s where %s is needed", dtype_name(tensor->dtype),
                  dtype_name(dtype));
        return NULL;
    }

    struct tensor *result = tensor_cast(tensor, dtype);
    bool must_be_exact = result != tensor && !dtype_is_float(dtype) && !dtype_is_complex(dtype);

    for (int64_t i = 0; must_be_exact && i < result->count; i++) {
        if (tensor_get(result, i) != tensor_get(tensor, i)) {
            error_set(err, CAUSE_INPUT, "it holds %.10g, which %s cannot", tensor_get(tensor, i),
                      dtype_name(dtype));
            tensor_release(result);
            return NULL;
        }
    }
    return result;
}
