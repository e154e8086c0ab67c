/* An operator's options, and the ops whose options are their twins' attributes. */
#include "readers/tflite/reader.h"

enum { MOST_OPTIONS = 8 };
enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_UNIT, ACTIVATION_RELU6, ACTIVATION_TANH };

struct tflite_option {
    int slot; /* the number of options, if the row lacks this one */
    char kind;
    int otherwise;
};

static struct tflite_option find_option(struct imported_op *c, const char *name)
{
    struct tflite_option found = {0};

    for (const char *word = call_of(c)->row->options; *word; found.slot++) {
        size_t length = strcspn(word, ":");

        if (strlen(name) == length && strncmp(word, name, length) == 0)
            return (struct tflite_option){found.slot, word[length + 1],
                                          word[length + 2] == '=' ? word[length + 3] - '0' : 0};
        word += strcspn(word, " ");
        word += *word == ' ';
    }
    return found;
}

void check_options(struct tflite_call *call, int type)
{
    if (type != 0 && call->row->options_type != 0 && type != call->row->options_type)
        refuse_op(&call->op, "its options are of the wrong type");
    for (int slot = find_option(&call->op, "").slot; slot < call->options.slot_count; slot++)
        if (flat_int(call->options, slot, 1, 0) != 0)
            refuse_op(&call->op, "its option number %d is not understood", slot);
}

int64_t int_option(struct imported_op *c, const char *name)
{
    struct tflite_option option = find_option(c, name);
    size_t size = option.kind == 'l' ? 8 : option.kind == 'i' ? 4 : 1;

    return option.kind ? flat_int(call_of(c)->options, option.slot, size, option.otherwise) : 0;
}

int count_option(struct imported_op *c, const char *name)
{
    int64_t count = int_option(c, name);

    if (count < 1)
        refuse_op(c, "its %s must be at least 1", name);
    return (int)MAX(count, 1);
}

double float_option(struct imported_op *c, const char *name)
{
    return flat_float(call_of(c)->options, find_option(c, name).slot);
}

const char *string_option(struct imported_op *c, const char *name)
{
    return flat_string(call_of(c)->options, find_option(c, name).slot, &call_of(c)->reader->arena);
}

struct flat_vector list_option(struct imported_op *c, const char *name)
{
    return flat_list(call_of(c)->options, find_option(c, name).slot, 4);
}

struct value *emit_fused_activation(struct builder *b, struct imported_op *c, struct value *x)
{
    switch (int_option(c, "activation")) {
    case ACTIVATION_NONE:
        return x;
    case ACTIVATION_RELU:
        return emit1(b, OP_Relu, x);
    case ACTIVATION_UNIT:
        return emit_bounded(b, x, -1, 1);
    case ACTIVATION_RELU6:
        return emit1(b, OP_Relu6, x);
    case ACTIVATION_TANH:
        /* Only the recurrent ops apply it. The interpreter's other kernels leave it out, or refuse
         * it. */
        if (call_of(c)->row->build == tflite_lstm)
            return emit1(b, OP_Tanh, x);
        break;
    default:
        break;
    }
    refuse_op(c, "its fused activation is not supported");
    return x;
}

/* The items live as long as the reader. */
static struct attr attr_from_option(struct imported_op *c, struct attr attr, char kind)
{
    struct flat_vector list =
        attr.is_list ? list_option(c, attr.name) : (struct flat_vector){.count = 1};
    int64_t *ints = arena_alloc(&call_of(c)->reader->arena, (size_t)list.count, sizeof *ints);
    float *floats = arena_alloc(&call_of(c)->reader->arena, (size_t)list.count, sizeof *floats);

    for (int i = 0; i < list.count; i++)
        if (attr.kind == ATTR_FLOAT)
            floats[i] = attr.is_list ? flat_float_at(list, i) : (float)float_option(c, attr.name);
        else
            ints[i] = attr.is_list ? flat_int_at(list, i) : int_option(c, attr.name);
    if (attr.kind == ATTR_BOOL)
        *ints = *ints != 0;
    if (kind == 't')
        *ints = dtype_from_tflite(*ints) == DT_INT64 ? DT_INT64 : DT_INT32;
    attr.count = list.count;
    attr.items = attr.kind == ATTR_FLOAT ? (void *)floats : ints;
    return attr;
}

/* The interpreter takes a vector of one element where TensorFlow wants a scalar. */
static void make_scalars(struct builder *b, struct imported_op *c)
{
    int index = c->twin == OP_Split ? 0 : c->in_count - 1;

    if (op_among(c->twin, OP_ArgMax, OP_ArgMin, OP_Split, OP_SplitV, OP_TopKV2, OP_Cumsum, OP_PadV2,
                 OP_UnsortedSegmentSum, OP_UnsortedSegmentProd, OP_UnsortedSegmentMax,
                 OP_UnsortedSegmentMin) &&
        rank_of(c->in[index]) != 0)
        c->in[index] = emit_reshape(b, c->in[index], &SCALAR_SHAPE);
}

struct value *tflite_twin(struct builder *b, struct imported_op *c)
{
    struct attrs schema = op_schema(c->module, c->twin);
    struct attr items[MOST_OPTIONS];
    struct attrs attrs = {items, 0};
    struct diagnostic err;

    for (int i = 0; i < schema.count; i++)
        if (find_option(c, schema.items[i].name).kind)
            items[attrs.count++] =
                attr_from_option(c, schema.items[i], find_option(c, schema.items[i].name).kind);
    if (!node_check_form(c->module, c->twin, c->in_count, attrs, &err))
        return refuse_op(c, "%s", err.message);
    make_scalars(b, c);

    struct node *node = emit_node(b, c->twin, (struct values){c->in, c->in_count}, attrs);

    if (node->output_count != c->out_count || c->out_count == 0)
        return refuse_op(c, "it has the wrong number of outputs");
    for (int i = 1; i < c->out_count; i++)
        c->out[i] = output(node, i);
    return emit_fused_activation(b, c, output(node, 0));
}
