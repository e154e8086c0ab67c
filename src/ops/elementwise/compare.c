/* Comparisons, and choosing elements by their outcome. */
#include <complex.h>
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"

enum relation { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* Without branches, which activations would mispredict half of the time. */
#define RELATION(x, y) (UNORDERED >> (3 * ((x) < (y)) + 2 * ((x) == (y)) + ((x) > (y))))

static unsigned accepted_relations(enum op op)
{
    switch (op) {
    case OP_Less:
        return LESS;
    case OP_LessEqual:
        return LESS | EQUAL;
    case OP_Greater:
        return GREATER;
    case OP_GreaterEqual:
        return GREATER | EQUAL;
    case OP_NotEqual:
        return LESS | GREATER | UNORDERED;
    default:
        return EQUAL;
    }
}

static enum relation relate(const struct tensor *x, int64_t i, const struct tensor *y, int64_t j)
{
    if (x->dtype == DT_FLOAT)
        return RELATION(x->f32[i], y->f32[j]);
    if (x->dtype == DT_INT32)
        return RELATION(x->i32[i], y->i32[j]);
    if (x->dtype == DT_STRING)
        return string_equal(x->strings[i], y->strings[j]) ? EQUAL : UNORDERED;

    union number a = number_load(x, i), b = number_load(y, j);

    if (dtype_is_complex(x->dtype))
        return a.pair == b.pair ? EQUAL : UNORDERED;
    if (dtype_is_float(x->dtype))
        return RELATION(a.real, b.real);
    if (x->dtype == DT_UINT64)
        return RELATION((uint64_t)a.integer, (uint64_t)b.integer);
    return RELATION(a.integer, b.integer);
}

/* Equal and NotEqual may be told to answer with a scalar where the shapes do not broadcast. */
static bool forgives_shapes(const struct node *node, const struct shape *x, const struct shape *y)
{
    struct shape both;

    return (node->op == OP_Equal || node->op == OP_NotEqual) &&
           !attr_bool(node, "incompatible_shape_error") && !shape_broadcast(x, y, &both);
}

bool shape_compare(struct shape_call *call)
{
    call->out[0].dtype = DT_BOOL;
    if (dtype_is_handle(call->in[0].dtype))
        return bad_input(call->err, "handles cannot be compared");
    if (!forgives_shapes(call->node, &call->in[0].shape, &call->in[1].shape))
        return shape_elementwise(call);
    call->out[0].shape = SCALAR_SHAPE;
    return true;
}

static void compare(void *context, const struct broadcast_stretch *at)
{
    const struct kernel_call *call = context;
    unsigned accepted = accepted_relations(call->node->op);

    for (int64_t i = 0; i < at->count; i++)
        call->out[0]->u8[at->out + i] =
            (accepted & relate(call->in[0], stretch_index(at, 0, i), call->in[1],
                               stretch_index(at, 1, i))) != 0;
}

bool cpu_compare(struct kernel_call *call)
{
    if (forgives_shapes(call->node, &call->in[0]->shape, &call->in[1]->shape))
        call->out[0]->u8[0] = call->node->op == OP_NotEqual;
    else
        for_each_stretch_of(call, compare);
    return true;
}

static void compare_roughly(void *context, const struct broadcast_stretch *at)
{
    const struct kernel_call *call = context;
    float tolerance = attr_float(call->node, "tolerance");

    for (int64_t i = 0; i < at->count; i++)
        call->out[0]->u8[at->out + i] =
            fabs(tensor_get(call->in[0], stretch_index(at, 0, i)) -
                 tensor_get(call->in[1], stretch_index(at, 1, i))) < tolerance;
}

bool cpu_approximate_equal(struct kernel_call *call)
{
    for_each_stretch_of(call, compare_roughly);
    return true;
}

/* The condition is a scalar, a vector that chooses rows, or shaped like the values. */
bool shape_select(struct shape_call *call)
{
    const struct shape *condition = &call->in[0].shape;
    struct shape *shape = &call->out[0].shape;

    *shape = call->in[1].shape;
    if (!shape_merge(shape, &call->in[2].shape))
        return bad_input(call->err, "the choices have the shapes %s and %s",
                         shape_label(&call->in[1].shape).text,
                         shape_label(&call->in[2].shape).text);
    if (condition->rank <= 0 || (condition->rank == 1 && shape->rank == UNKNOWN))
        return true;
    if (condition->rank == 1 && shape->rank > 0 ? dim_merge(&shape->dims[0], condition->dims[0])
                                                : shape_merge(shape, condition))
        return true;
    return bad_input(call->err, "a condition of shape %s cannot choose from %s",
                     shape_label(condition).text, shape_label(&call->in[1].shape).text);
}

static void choose(void *context, const struct broadcast_stretch *at)
{
    const struct kernel_call *call = context;
    struct tensor *out = call->out[0];
    bool is_word = dtype_size(out->dtype) == sizeof(int32_t);

    for (int64_t i = 0; i < at->count; i++) {
        int side = call->in[0]->u8[stretch_index(at, 0, i)] ? 1 : 2;

        if (is_word)
            out->i32[at->out + i] = call->in[side]->i32[stretch_index(at, side, i)];
        else
            tensor_copy(out, at->out + i, call->in[side], stretch_index(at, side, i), 1);
    }
}

bool cpu_select(struct kernel_call *call)
{
    struct shape shapes[] = {call->in[0]->shape, call->in[1]->shape, call->in[2]->shape};

    while (call->node->op == OP_Select && shapes[0].rank < shapes[1].rank)
        shape_append(&shapes[0], 1);
    for_each_stretch(call->out[0]->dtype == DT_STRING ? NULL : call->runtime->pool,
                     &call->out[0]->shape, shapes, 3, choose, call);
    return true;
}
