#include "excerpt.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_VALUES = 16, MOST_NODES = 20 };

struct excerpt {
    node_vec nodes;
    value_vec stand_ins;
    bool is_whole;
    struct text *out;
};

static void write_shape(const char *label, const struct shape *shape, struct text *out)
{
    text_addf(out, " %s {%s", label, shape->rank == UNKNOWN ? " unknown_rank: true" : "");
    for (int i = 0; i < shape->rank; i++)
        text_addf(out, " dim { size: %" PRId64 " }", shape->dims[i]);
    text_add(out, " }");
}

static void write_string(const char *label, struct string string, struct text *out)
{
    text_addf(out, " %s: \"", label);
    for (size_t i = 0; i < string.size; i++) {
        unsigned char c = (unsigned char)string.bytes[i];

        text_addf(out, c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\%03o" : "%c", c);
    }
    text_add(out, "\"");
}

/* An int32 is also spelled as an int64, which takes over when a mutation changes the dtype. */
static void write_element(const struct tensor *tensor, int64_t index, struct text *out)
{
    enum dtype dtype = tensor->dtype;

    if (dtype == DT_STRING)
        write_string("string_val", tensor->strings[index], out);
    else if (dtype == DT_BOOL)
        text_addf(out, " bool_val: %d", tensor->u8[index] != 0);
    else if (dtype == DT_FLOAT || dtype == DT_DOUBLE)
        text_addf(out, " %s_val: %.9g", dtype == DT_FLOAT ? "float" : "double",
                  tensor_get(tensor, index));
    else if (dtype != DT_INT64)
        text_addf(out, " int_val: %d", (int)tensor_get_int(tensor, index));
    if (dtype == DT_INT32 || dtype == DT_INT64)
        text_addf(out, " int64_val: %" PRId64, tensor_get_int(tensor, index));
}

static void write_tensor(const struct tensor *tensor, struct text *out)
{
    text_addf(out, " tensor { dtype: %s", dtype_enum_name(tensor->dtype));
    write_shape("tensor_shape", &tensor->shape, out);
    for (int64_t i = 0; i < MIN(tensor->count, dtype_is_float(tensor->dtype) ? 2 : MOST_VALUES);
         i++)
        write_element(tensor, i, out);
    text_add(out, " }");
}

static bool write_attr(const struct attr *attr, struct text *out)
{
    text_addf(out, "\n  attr { key: \"%s\" value {%s", attr->name, attr->is_list ? " list {" : "");
    for (int i = 0; i < attr->count; i++) {
        if (attr->kind == ATTR_INT)
            text_addf(out, " i: %" PRId64, attr->ints[i]);
        else if (attr->kind == ATTR_FLOAT)
            text_addf(out, " f: %.9g", attr->floats[i]);
        else if (attr->kind == ATTR_BOOL)
            text_addf(out, " b: %s", attr->ints[i] ? "true" : "false");
        else if (attr->kind == ATTR_STRING)
            write_string("s", attr->strings[i], out);
        else if (attr->kind == ATTR_TYPE)
            text_addf(out, " type: %s", dtype_enum_name((enum dtype)attr->ints[i]));
        else if (attr->kind == ATTR_SHAPE)
            write_shape("shape", &attr->shapes[i], out);
        else
            return false;
    }
    text_add(out, attr->is_list ? " } } }" : " } }");
    return true;
}

static struct label add_stand_in(struct excerpt *e, struct value *value)
{
    struct label name;
    int index = 0;

    while (index < e->stand_ins.count && e->stand_ins.items[index] != value)
        index++;
    snprintf(name.text, sizeof name.text, "x%d", index);
    if (index < e->stand_ins.count)
        return name;
    vec_push(&e->stand_ins, value);
    text_addf(e->out, "node { name: \"%s\" op: \"%s\"", name.text,
              value->type.value ? "Const" : "Placeholder");
    write_attr(&TYPE_ATTR("dtype", dtype_of(value)), e->out);
    if (value->type.value) {
        text_add(e->out, "\n  attr { key: \"value\" value {");
        write_tensor(value->type.value, e->out);
        text_add(e->out, " } }");
    } else {
        write_attr(&SHAPE_ATTR("shape", *shape_of(value)), e->out);
    }
    text_add(e->out, " }\n");
    return name;
}

/* Gives the node's position, which is its name. A handle cannot be fed, so its maker comes along.
 */
static int add_node(struct excerpt *e, const struct node *node, int depth)
{
    struct text inputs = {0};
    struct attrs schema = op_schema(node->graph->module, node->op);
    int position = 0;

    while (position < e->nodes.count && e->nodes.items[position] != node)
        position++;
    if (position < e->nodes.count)
        return position;
    vec_push(&e->nodes, (struct node *)node);
    for (int i = 0; i < node->input_count; i++) {
        struct value *value = input(node, i);
        bool is_wanted =
            (depth > 0 && value->def->input_count > 0) || dtype_is_handle(dtype_of(value));

        if (is_wanted && e->nodes.count < MOST_NODES)
            text_addf(&inputs, " input: \"n%d:%d\"", add_node(e, value->def, depth - 1),
                      value->index);
        else
            text_addf(&inputs, " input: \"%s\"", add_stand_in(e, value).text);
    }
    text_addf(e->out, "node { name: \"n%d\" op: \"%s\"%s", position, node->op_name,
              text_string(&inputs));
    for (int i = 0; i < schema.count; i++)
        e->is_whole = write_attr(attr_get(node, schema.items[i].name), e->out) && e->is_whole;
    text_add(e->out, " }\n");
    text_free(&inputs);
    return position;
}

int write_excerpt(const struct node *node, int depth, struct text *out)
{
    struct excerpt e = {.is_whole = true, .out = out};

    add_node(&e, node, depth);

    int count = e.is_whole ? e.nodes.count : 0;

    vec_free(&e.nodes);
    vec_free(&e.stand_ins);
    return count;
}

void write_echo(const char *name, enum dtype dtype, const struct shape *shape, struct text *out)
{
    text_addf(out, "node { name: \"%s\" op: \"Placeholder\"", name);
    write_attr(&TYPE_ATTR("dtype", dtype), out);
    write_attr(&SHAPE_ATTR("shape", *shape), out);
    text_addf(out, " }\nnode { name: \"out\" op: \"Identity\" input: \"%s\" }\n", name);
}
