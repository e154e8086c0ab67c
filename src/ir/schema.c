/* Parses the attributes column of ops.def, once for each op that a module uses. */
#include <assert.h>

#include "ir/graph.h"

static struct string parse_string(struct arena *arena, const char *text)
{
    char *bytes = arena_strdup(arena, text);
    size_t size = 0;

    for (; *text; size++) {
        if (*text == '%') {
            bytes[size] = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 3;
        } else {
            bytes[size] = *text++;
        }
    }
    bytes[size] = '\0';
    return (struct string){bytes, size};
}

static void parse_item(struct arena *arena, enum attr_kind kind, const char *text, void *item)
{
    if (kind == ATTR_INT)
        *(int64_t *)item = strtoll(text, NULL, 10);
    else if (kind == ATTR_BOOL)
        *(int64_t *)item = streq(text, "true");
    else if (kind == ATTR_TYPE)
        *(int64_t *)item = dtype_from_name(text);
    else if (kind == ATTR_FLOAT)
        *(float *)item = strtof(text, NULL);
    else if (kind == ATTR_STRING)
        *(struct string *)item = parse_string(arena, text);
    else if (kind == ATTR_SHAPE)
        shape_parse(&text, item);
}

static void parse_default(struct arena *arena, struct attr *attr, char *text)
{
    size_t size = attr_item_size(attr->kind);
    char *items = arena_alloc(arena, strlen(text) + 1, size), *rest = NULL;

    attr->items = items;
    attr->count = 0;
    if (!attr->is_list) {
        /* An optional tensor or function has no value: its count stays 0. */
        attr->count = attr->kind != ATTR_TENSOR && attr->kind != ATTR_FUNC;
        parse_item(arena, attr->kind, text, items);
        return;
    }
    for (char *word = strtok_r(text, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
        parse_item(arena, attr->kind, word, items + size * (size_t)attr->count++);
}

static struct attr parse_attr(struct arena *arena, char *text)
{
    char *kind = strchr(text, ':'), *fallback = strchr(text, '=');
    struct attr attr = {.name = text, .count = ATTR_REQUIRED};

    assert(kind);
    *kind++ = '\0';
    if (fallback)
        *fallback++ = '\0';
    attr.is_list = ends_with(kind, "s");
    while (!streq(kind, attr_kind_name(attr.kind, attr.is_list))) {
        assert(attr.kind != ATTR_FUNC);
        attr.kind++;
    }
    if (fallback)
        parse_default(arena, &attr, fallback);
    return attr;
}

struct attrs op_schema(struct module *module, enum op op)
{
    struct attrs *schema = &module->schemas[op];

    if (schema->items)
        return *schema;

    char *text = arena_strdup(&module->arena, op_info(op)->attributes), *rest = NULL;
    struct attr *attrs =
        arena_alloc(&module->arena, strlen(text) / strlen("a:int") + 1, sizeof *attrs);

    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        attrs[schema->count++] = parse_attr(&module->arena, word);
    schema->items = attrs;
    return *schema;
}
