#include "keras/bias.h"

int bias_axis(const struct layer_call *call, const struct shape *shape, int axis)
{
    const char *backend = call->network->model->backend;
    int64_t size = shape->dims[axis];

    if (call_dialect(call) != KERAS_3 || size < 2 || (backend[0] && !streq(backend, "tensorflow")))
        return axis;
    return shape->dims[shape->rank - 1] == size ? shape->rank - 1
           : shape->dims[1] == size             ? 1
                                                : axis;
}

/* Returns the one axis of x along which the bias varies, or UNKNOWN if it is no such vector. */
static int vector_axis(const struct value *x, const struct value *bias)
{
    for (int k = 1; k <= rank_of(bias) && k < rank_of(x); k++)
        if (dim_of(bias, -k) == shape_elements(shape_of(bias)) && dim_of(x, -k) == dim_of(bias, -k))
            return rank_of(x) - k;
    return UNKNOWN;
}

struct value *add_broadcast_bias(struct layer_call *call, struct value *x, struct value *bias)
{
    int own = vector_axis(x, bias), axis = own == UNKNOWN ? own : bias_axis(call, shape_of(x), own);

    if (axis == own)
        return emit_add(&call->b, x, bias);
    if (!call->network->model->backend[0])
        call_warn(call,
                  "two axes of its output have the size of its bias, so Keras on TensorFlow adds "
                  "that along the wrong one, and so does the converted model",
                  "If the model was trained on PyTorch or JAX, save it there as an .h5 file, "
                  "which names the back end.");
    return emit_add(&call->b, x, emit_spread(&call->b, bias, x, axes_between(axis, axis + 1)));
}
