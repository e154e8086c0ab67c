#include "ir/attr.h"

#include <assert.h>

#include "ir/graph.h"

static const struct {
    const char *name, *list_name;
    size_t item_size;
} kinds[] = {
    [ATTR_INT] = {"int", "ints", sizeof(int64_t)},
    [ATTR_FLOAT] = {"float", "floats", sizeof(float)},
    [ATTR_BOOL] = {"bool", "bools", sizeof(int64_t)},
    [ATTR_STRING] = {"string", "strings", sizeof(struct string)},
    [ATTR_TYPE] = {"type", "types", sizeof(int64_t)},
    [ATTR_SHAPE] = {"shape", "shapes", sizeof(struct shape)},
    [ATTR_TENSOR] = {"tensor", "tensors", sizeof(struct constant *)},
    [ATTR_FUNC] = {"func", "funcs", sizeof(struct graph *)},
};

const char *attr_kind_name(enum attr_kind kind, bool is_list)
{
    return is_list ? kinds[kind].list_name : kinds[kind].name;
}

size_t attr_item_size(enum attr_kind kind)
{
    return kinds[kind].item_size;
}

const struct attr *attrs_find(struct attrs attrs, const char *name)
{
    for (int i = 0; i < attrs.count; i++)
        if (streq(attrs.items[i].name, name))
            return &attrs.items[i];
    return NULL;
}

const struct attr *attr_find(const struct node *node, const char *name)
{
    const struct attr *attr = attrs_find(node->attrs, name);

    return attr ? attr : attrs_find(op_schema(node->graph->module, node->op), name);
}

const struct attr *attr_get(const struct node *node, const char *name)
{
    const struct attr *attr = attr_find(node, name);

    assert(attr && attr->count != ATTR_REQUIRED);
    return attr;
}

static const struct attr *single(const struct node *node, const char *name, enum attr_kind kind)
{
    const struct attr *attr = attr_get(node, name);

    assert(attr->kind == kind && attr->count == 1);
    return attr;
}

int64_t attr_int(const struct node *node, const char *name)
{
    return single(node, name, ATTR_INT)->ints[0];
}

float attr_float(const struct node *node, const char *name)
{
    return single(node, name, ATTR_FLOAT)->floats[0];
}

bool attr_bool(const struct node *node, const char *name)
{
    return single(node, name, ATTR_BOOL)->ints[0] != 0;
}

const char *attr_string(const struct node *node, const char *name)
{
    return single(node, name, ATTR_STRING)->strings[0].bytes;
}

bool attr_is(const struct node *node, const char *name, const char *string)
{
    return streq(attr_string(node, name), string);
}

int attr_choice(const struct node *node, const char *name, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (attr_is(node, name, choices[i]))
            return i;
    return UNKNOWN;
}

enum dtype attr_dtype(const struct node *node, const char *name)
{
    return dtype_from_number(single(node, name, ATTR_TYPE)->ints[0]);
}

const struct shape *attr_shape(const struct node *node, const char *name)
{
    return single(node, name, ATTR_SHAPE)->shapes;
}

struct constant *attr_constant(const struct node *node, const char *name)
{
    return single(node, name, ATTR_TENSOR)->constants[0];
}

struct graph *attr_graph(const struct node *node, const char *name)
{
    return single(node, name, ATTR_FUNC)->graphs[0];
}

static bool items_equal(const struct attr *a, const struct attr *b, int index)
{
    size_t size = attr_item_size(a->kind), offset = size * (size_t)index;

    if (a->kind == ATTR_SHAPE)
        return shape_equal(&a->shapes[index], &b->shapes[index]);
    if (a->kind == ATTR_STRING)
        return string_equal(a->strings[index], b->strings[index]);
    return memcmp((const char *)a->items + offset, (const char *)b->items + offset, size) == 0;
}

bool attr_equal(const struct attr *a, const struct attr *b)
{
    if (a->kind != b->kind || a->is_list != b->is_list || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (!items_equal(a, b, i))
            return false;
    return true;
}

struct attr attr_copy(struct module *module, const struct attr *attr)
{
    void *items =
        arena_copy(&module->arena, attr->items, (size_t)attr->count, attr_item_size(attr->kind));
    struct attr copy = *attr;

    copy.name = module_intern(module, attr->name);
    copy.items = items;
    for (int i = 0; i < attr->count; i++) {
        if (attr->kind == ATTR_STRING)
            ((struct string *)items)[i].bytes =
                arena_strndup(&module->arena, attr->strings[i].bytes, attr->strings[i].size);
        else if (attr->kind == ATTR_TENSOR)
            vec_push(&module->constants, constant_retain(attr->constants[i]));
    }
    return copy;
}
