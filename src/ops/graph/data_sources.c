/* The types of what iterators, queues, parsers and decoders give. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"

static struct shape listed_shape(const struct attr *shapes, int index)
{
    return index < shapes->count ? shapes->shapes[index] : UNKNOWN_SHAPE;
}

/* Returns the size in an attribute, or UNKNOWN where zero or a negative number leaves it open. */
static int64_t size_if_given(const struct node *node, const char *name)
{
    int64_t size = attr_int(node, name);

    return size > 0 && size <= INT32_MAX ? size : UNKNOWN;
}

bool shape_listed_types(struct shape_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        call->out[i].dtype = dtype_from_number(attr_get(call->node, "output_types")->ints[i]);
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

        call->out[i].dtype = dtype_from_number(attr_get(call->node, "component_types")->ints[i]);
        call->out[i].shape = call->in_count > 1 ? shape_with_rows(element, size) : element;
    }
    return true;
}

/* Types one output for each dtype in the attribute, and returns the output after them. */
static struct type *vectors_of(struct type *out, const struct attr *dtypes)
{
    for (int i = 0; i < dtypes->count; i++)
        *out++ =
            (struct type){.dtype = dtype_from_number(dtypes->ints[i]), .shape = SHAPE(UNKNOWN)};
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

        if (!is_single)
            shape = shape_with_rows(shape, shape_dim(serialized, 0));
        *out++ = (struct type){.dtype = dtype_from_number(dense->ints[i]), .shape = shape};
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
        call->out[0].shape = shape_with_rows(image, UNKNOWN);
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
