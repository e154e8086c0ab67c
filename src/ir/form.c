/* Checks nodes against their rows in ops.def: the numbers of inputs and outputs, and attributes. */
#include "ir/graph.h"

/* One word of the outputs column. */
struct output_group {
    char name[64];
    int64_t count;
};

static int64_t result_count(struct attrs attrs)
{
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].kind == ATTR_FUNC && attrs.items[i].count > 0)
            return graph_result_count(attrs.items[i].graphs[0]);
    return 0;
}

static int64_t list_length(const char *source, struct attrs schema, int input_count,
                           struct attrs attrs)
{
    if (streq(source, "inputs"))
        return input_count;
    if (streq(source, "results"))
        return result_count(attrs);

    const struct attr *attr = attrs_find(attrs, source);

    if (!attr)
        attr = attrs_find(schema, source);
    return attr->is_list ? attr->count : attr->ints[0];
}

static bool next_group(const char **column, struct attrs schema, int input_count,
                       struct attrs attrs, struct output_group *group)
{
    size_t length = strcspn(*column, " ");

    if (length == 0 || length >= sizeof group->name)
        return false;
    memcpy(group->name, *column, length);
    group->name[length] = '\0';
    *column += length + ((*column)[length] == ' ');

    char *star = strchr(group->name, '*');

    group->count = 1;
    if (star) {
        *star = '\0';
        group->count = list_length(star + 1, schema, input_count, attrs);
    }
    return true;
}

int64_t op_output_count(struct module *module, enum op op, int input_count, struct attrs attrs)
{
    const char *column = op_info(op)->outputs;
    struct output_group group;
    int64_t count = 0;

    while (next_group(&column, op_schema(module, op), input_count, attrs, &group)) {
        if (group.count < 0 || group.count > MAX_OUTPUTS)
            return UNKNOWN;
        count += group.count;
    }
    return count;
}

int node_find_output(const struct node *node, const char *name, int index)
{
    struct attrs schema = op_schema(node->graph->module, node->op);
    const char *column = op_info(node->op)->outputs;
    struct output_group group;

    for (int first = 0; next_group(&column, schema, node->input_count, node->attrs, &group);
         first += (int)group.count)
        if (streq(group.name, name))
            return index >= 0 && index < group.count ? first + index : UNKNOWN;
    return UNKNOWN;
}

static bool check_attr(const struct attr *wanted, const struct attr *given, struct diagnostic *err)
{
    if (!given)
        return wanted->count != ATTR_REQUIRED ||
               bad_input(err, "the attribute %s is missing", wanted->name);
    /* A file cannot say what an empty list is a list of. */
    if (wanted->is_list && given->is_list && given->count == 0)
        return true;
    if (given->kind != wanted->kind || given->is_list != wanted->is_list)
        return bad_input(err, "the attribute %s holds %s where %s is needed", wanted->name,
                         attr_kind_name(given->kind, given->is_list),
                         attr_kind_name(wanted->kind, wanted->is_list));
    return true;
}

bool node_check_form(struct module *module, enum op op, int input_count, struct attrs attrs,
                     struct diagnostic *err)
{
    struct attrs schema = op_schema(module, op);

    if (!op_takes(op, input_count))
        return bad_input(err, "%s cannot take %d input%s", op_name(op), input_count,
                         input_count == 1 ? "" : "s");
    for (int i = 0; i < schema.count; i++)
        if (!check_attr(&schema.items[i], attrs_find(attrs, schema.items[i].name), err))
            return false;
    if (op_output_count(module, op, input_count, attrs) == UNKNOWN)
        return bad_input(err, "%s must have between 0 and %d outputs", op_name(op), MAX_OUTPUTS);
    return true;
}
