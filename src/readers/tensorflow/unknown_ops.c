/* Types for the outputs of ops that the table lacks, so that the user can cut the graph there. */
#include <ctype.h>

#include "readers/tensorflow/graph_def.h"

/* The item that describes this output, if the attribute has one. */
static const struct attr *describing(const struct value *value, const char *name,
                                     enum attr_kind kind)
{
    const struct attr *attr = attrs_find(value->def->attrs, name);

    return attr && attr->kind == kind && value->index < attr->count ? attr : NULL;
}

void guess_output_type(struct value *value)
{
    static const char *const dtype_attrs[] = {"output_types", "Tout",         "dtypes", "out_type",
                                              "output_type",  "output_dtype", "dtype",  "T"};
    const struct attr *attr = NULL;
    struct type type = {.shape.rank = UNKNOWN};

    for (size_t i = 0; !attr && i < COUNT_OF(dtype_attrs); i++)
        attr = describing(value, dtype_attrs[i], ATTR_TYPE);
    if (attr)
        type.dtype = dtype_from_number(attr->ints[value->index]);
    attr = describing(value, "_output_shapes", ATTR_SHAPE);
    if (attr)
        type.shape = attr->shapes[value->index];
    value_set_type(value, &type);
}

static enum dtype dtype_wanted(const struct node *user, int index, enum dtype declared)
{
    int letter = (unsigned char)op_input_letter(user->op, user->input_count, index);

    switch (tolower(letter)) {
    case 'b':
        return DT_BOOL;
    case 's':
        return DT_STRING;
    case 'h':
        return dtype_of(input(user, index)) == DT_VARIANT ? DT_VARIANT : DT_RESOURCE;
    case 'i':
        return isupper(letter) ? declared : DT_UNKNOWN;
    default:
        return isupper(letter) || index == 0 ? declared : DT_UNKNOWN;
    }
}

void guess_input_dtype(const struct node *user, int index, enum dtype declared)
{
    struct value *value = input(user, index);

    if (value->def->op != OP_Unknown || user->op == OP_Unknown)
        return;

    struct type type = value->type;

    type.dtype = dtype_wanted(user, index, declared);
    if (type.dtype != DT_UNKNOWN)
        value_set_type(value, &type);
}

void copy_queue_shapes(struct node *node)
{
    if (node->op == OP_Unknown || !starts_with(node->op_name, "QueueDequeue"))
        return;

    const struct attr *shapes = attrs_find(input(node, 0)->def->attrs, "shapes");

    if (shapes && shapes->kind == ATTR_SHAPE && shapes->is_list)
        node_set_attr(node, *shapes);
}
