#include "tensor/named.h"

enum { LONGEST_SEARCHED_LIST = 8 };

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

/* The maps hold each position plus one, since NULL means absent. */
static bool put_first(struct strmap *map, const char *name, size_t size, int position)
{
    if (strmap_get_bytes(map, name, size))
        return false;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced */
    strmap_put_bytes(map, name, size, (void *)(intptr_t)(position + 1));
    return true;
}

bool positions_add(struct name_positions *positions, const char *name)
{
    int position = positions->count++;

    put_first(&positions->without_port, name, length_without_port_zero(name), position);
    return put_first(&positions->exact, name, strlen(name), position);
}

void positions_add_all(struct name_positions *positions, const name_vec *names)
{
    for (int i = 0; i < names->count; i++)
        positions_add(positions, names->items[i]);
}

int positions_find(const struct name_positions *positions, const char *name)
{
    void *found = strmap_get(&positions->exact, name);

    if (!found)
        found = strmap_get_bytes(&positions->without_port, name, length_without_port_zero(name));
    return found ? (int)(intptr_t)found - 1 : UNKNOWN;
}

void positions_free(struct name_positions *positions)
{
    strmap_free(&positions->exact);
    strmap_free(&positions->without_port);
    positions->count = 0;
}

void named_add(named_tensors *list, const char *name, struct tensor *tensor)
{
    /* The caller may have dropped entries by lowering the count. */
    if (list->positions.count > list->count)
        positions_free(&list->positions);
    vec_push(list, (struct named_tensor){name, tensor});
    while (list->count > LONGEST_SEARCHED_LIST && list->positions.count < list->count)
        positions_add(&list->positions, list->items[list->positions.count].name);
}

void named_add_all(named_tensors *list, const named_tensors *others)
{
    for (int i = 0; i < others->count; i++)
        named_add(list, others->items[i].name, tensor_retain(others->items[i].tensor));
}

struct tensor *named_find(const named_tensors *list, const char *name)
{
    struct tensor *found = NULL;

    if (list->count > 0 && list->positions.count == list->count) {
        int position = positions_find(&list->positions, name);

        return position == UNKNOWN ? NULL : list->items[position].tensor;
    }
    for (int i = 0; i < list->count; i++) {
        if (streq(list->items[i].name, name))
            return list->items[i].tensor;
        if (!found && same_tensor_name(list->items[i].name, name))
            found = list->items[i].tensor;
    }
    return found;
}

void named_free(named_tensors *list)
{
    for (int i = 0; i < list->count; i++)
        tensor_release(list->items[i].tensor);
    positions_free(&list->positions);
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
