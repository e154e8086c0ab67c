/* The types of what iterators, queues, parsers and decoders give. */
#include "ops/ops.h"

static struct shape listed_shape(const struct attr *shapes, int index)
{
    return index < shapes->count ? shapes->shapes[index] : UNKNOWN_SHAPE;
}

/* A size that an attribute leaves open by being zero or negative. */
static int64_t size_if_given(const struct node *node, const char *name)
{
    int64_t size = attr_int(node, name);

    return size > 0 && size <= INT32_MAX ? size : UNKNOWN;
}

/* Unknown if there is no room for another axis. */
static struct shape batch_of(int64_t size, struct shape element)
{
    return element.rank != UNKNOWN && shape_insert(&element, 0, size) ? element : UNKNOWN_SHAPE;
}

bool shape_iterator_next(struct shape_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        call->out[i].dtype = (enum dtype)attr_get(call->node, "output_types")->ints[i];
        call->out[i].shape = listed_shape(attr_get(call->node, "output_shapes"), i);
    }
    return true;
}

bool shape_dequeue(struct shape_call *call)
{
    bool is_exact =
        call->node->op == OP_QueueDequeueMany || call->node->op == OP_QueueDequeueManyV2;
    int64_t size = UNKNOWN;

    if (!is_exact || !type_int(&call->in[1], &size) || size < 0 || size > INT32_MAX)
        size = UNKNOWN;
    for (int i = 0; i < call->out_count; i++) {
        struct shape element = listed_shape(attr_get(call->node, "shapes"), i);

        call->out[i].dtype = (enum dtype)attr_get(call->node, "component_types")->ints[i];
        call->out[i].shape = call->in_count > 1 ? batch_of(size, element) : element;
    }
    return true;
}

/* Types one output for each dtype in the attribute, and returns the output after them. */
static struct type *vectors_of(struct type *out, const struct attr *dtypes)
{
    for (int i = 0; i < dtypes->count; i++)
        *out++ = (struct type){.dtype = (enum dtype)dtypes->ints[i], .shape = SHAPE(UNKNOWN)};
    return out;
}

bool shape_parse_example(struct shape_call *call)
{
    const struct node *node = call->node;
    const struct attr *sparse = attr_get(node, "sparse_types"), *dense = attr_get(node, "Tdense");
    const struct shape *serialized = &call->in[0].shape;
    bool is_single = node->op == OP_ParseSingleExample ||
                     (node->op == OP_ParseExampleV2 && serialized->rank == 0);
    struct type *out = call->out;

    for (int i = 0; i < sparse->count; i++)
        *out++ = (struct type){.dtype = DT_INT64, .shape = SHAPE(UNKNOWN, is_single ? 1 : 2)};
    out = vectors_of(out, sparse);
    for (int i = 0; i < sparse->count; i++)
        *out++ = (struct type){.dtype = DT_INT64, .shape = SHAPE(is_single ? 1 : 2)};
    for (int i = 0; i < dense->count; i++) {
        struct shape shape = listed_shape(attr_get(node, "dense_shapes"), i);

        *out++ =
            (struct type){.dtype = (enum dtype)dense->ints[i],
                          .shape = is_single ? shape : batch_of(shape_dim(serialized, 0), shape)};
    }
    if (node->op == OP_ParseExampleV2)
        vectors_of(vectors_of(out, attr_get(node, "ragged_value_types")),
                   attr_get(node, "ragged_split_types"));
    return true;
}

bool shape_decode_image(struct shape_call *call)
{
    const struct node *node = call->node;
    struct shape image = SHAPE(UNKNOWN, UNKNOWN, size_if_given(node, "channels"));

    call->out[0].dtype = attr_find(node, "dtype") ? attr_dtype(node, "dtype") : DT_UINT8;
    if (node->op == OP_DecodeGif)
        call->out[0].shape = batch_of(UNKNOWN, image);
    else if (node->op != OP_DecodeImage || !attr_bool(node, "expand_animations"))
        call->out[0].shape = image;
    return true;
}

bool shape_decode_wav(struct shape_call *call)
{
    call->out[0].dtype = DT_FLOAT;
    call->out[0].shape = SHAPE(size_if_given(call->node, "desired_samples"),
                               size_if_given(call->node, "desired_channels"));
    call->out[1] = (struct type){.dtype = DT_INT32};
    return true;
}
