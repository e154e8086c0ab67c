/* Arithmetic between a sparse tensor and a dense one, and reductions of a sparse one. */
#include <inttypes.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

enum { INDICES, ENTRIES, DENSE_SHAPE, OPERAND };

static bool read_dense_shape(struct shape_call *call, struct shape *shape)
{
    return require_rank(call, ENTRIES, 1) && require_rank(call, DENSE_SHAPE, 1) &&
           shape_from_input(call, DENSE_SHAPE, shape) &&
           require_shape(call, INDICES,
                         &SHAPE(shape_dim(&call->in[ENTRIES].shape, 0), shape->rank));
}

/* Finds an entry's place in a tensor that has, for each axis, the sparse one's size or 1. */
static bool locate_entry(const struct kernel_call *call, int64_t entry, const struct shape *shape,
                         int64_t *place)
{
    int rank = (int)call->in[DENSE_SHAPE]->count;

    *place = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t index = tensor_get_int(call->in[INDICES], entry * rank + axis);
        int64_t size = axis < rank - shape->rank ? 1 : shape_dim(shape, axis - rank);

        if (index < 0 || index >= tensor_get_int(call->in[DENSE_SHAPE], axis))
            return bad_input(call->err, "entry %" PRId64 " lies outside the dense shape", entry);
        *place = *place * size + index % size;
    }
    return true;
}

/* out[at] = op(x[i], y[k]) */
static bool combine_elements(const struct kernel_call *call, enum op op, int64_t at,
                             const struct tensor *x, int64_t i, const struct tensor *y, int64_t k)
{
    struct tensor *out = call->out[0];

    if (dtype_is_float(out->dtype)) {
        double left = tensor_get(x, i), right = tensor_get(y, k);

        tensor_set(out, at,
                   op == OP_AddV2 ? left + right
                   : op == OP_Mul ? left * right
                   : op == OP_Div ? left / right
                                  : fmax(left, right));
        return true;
    }

    int64_t left = tensor_get_int(x, i), right = tensor_get_int(y, k), result = MAX(left, right);

    if (op == OP_Div && (right == 0 || (right == -1 && left == INT64_MIN)))
        return bad_input(call->err, "an integer division is by 0, or overflows");
    if (op == OP_Div)
        result = left / right;
    else if (op != OP_Maximum)
        result = (int64_t)(op == OP_Mul ? (uint64_t)left * (uint64_t)right
                                        : (uint64_t)left + (uint64_t)right);
    tensor_set_int(out, at, result);
    return true;
}

/* Gives the new values of the sparse tensor. The dense one broadcasts to its shape. */
bool shape_sparse_dense_cwise(struct shape_call *call)
{
    const struct shape *dense = &call->in[OPERAND].shape;
    struct shape sparse, both;

    call->out[0].shape = input_shape(call, ENTRIES, 1);
    if (!read_dense_shape(call, &sparse))
        return false;
    return (shape_broadcast(dense, &sparse, &both) && shape_compatible(&both, &sparse)) ||
           bad_input(call->err, "the shape %s cannot be broadcast to the sparse tensor's, %s",
                     shape_label(dense).text, shape_label(&sparse).text);
}

bool cpu_sparse_dense_cwise(struct kernel_call *call)
{
    enum op op = call->node->op == OP_SparseDenseCwiseMul   ? OP_Mul
                 : call->node->op == OP_SparseDenseCwiseDiv ? OP_Div
                                                            : OP_AddV2;
    int64_t place;

    for (int64_t i = 0; i < call->out[0]->count; i++)
        if (!locate_entry(call, i, &call->in[OPERAND]->shape, &place) ||
            !combine_elements(call, op, i, call->in[ENTRIES], i, call->in[OPERAND], place))
            return false;
    return true;
}

bool shape_sparse_dense_add(struct shape_call *call)
{
    struct shape sparse;

    call->out[0].shape = call->in[OPERAND].shape;
    return read_dense_shape(call, &sparse) && require_shape(call, OPERAND, &sparse);
}

bool cpu_sparse_dense_add(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    int64_t place;

    tensor_copy(out, 0, call->in[OPERAND], 0, out->count);
    for (int64_t i = 0; i < call->in[ENTRIES]->count; i++)
        if (!locate_entry(call, i, &out->shape, &place) ||
            !combine_elements(call, OP_AddV2, place, out, place, call->in[ENTRIES], i))
            return false;
    return true;
}

bool shape_sparse_reduce(struct shape_call *call)
{
    bool is_reduced[MAX_RANK] = {0};
    struct shape sparse;
    struct ints axes;
    int axis;

    if (!read_dense_shape(call, &sparse))
        return false;
    if (sparse.rank == UNKNOWN || !type_ints(&call->in[OPERAND], &axes))
        return !call->in[OPERAND].value || sparse.rank == UNKNOWN ||
               bad_input(call->err, "there are too many axes");
    for (int i = 0; i < axes.count; i++) {
        if (!resolve_axis(axes.at[i], sparse.rank, &axis, call->err))
            return false;
        is_reduced[axis] = true;
    }
    call->out[0].shape = SCALAR_SHAPE;
    for (axis = 0; axis < sparse.rank; axis++)
        if (!is_reduced[axis] || attr_bool(call->node, "keep_dims"))
            shape_append(&call->out[0].shape, is_reduced[axis] ? 1 : sparse.dims[axis]);
    return true;
}

/* The implicit zeros take no part in a maximum, but where there is no entry it is 0. */
bool cpu_sparse_reduce(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    struct shape kept = shape_of_rank((int)call->in[DENSE_SHAPE]->count);
    enum op op = call->node->op == OP_SparseReduceSum ? OP_AddV2 : OP_Maximum;
    bool *has_entry = xcalloc((size_t)out->count, sizeof *has_entry), ok = true;
    int64_t place;

    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = tensor_get_int(call->in[DENSE_SHAPE], axis);
    for (int64_t i = 0; i < call->in[OPERAND]->count; i++)
        kept.dims[checked_axis(call->in[OPERAND], i, kept.rank)] = 1;
    tensor_clear(out);
    for (int64_t i = 0; ok && i < call->in[ENTRIES]->count; i++) {
        ok = locate_entry(call, i, &kept, &place);
        if (ok && has_entry[place]) {
            ok = combine_elements(call, op, place, out, place, call->in[ENTRIES], i);
        } else if (ok) {
            tensor_copy(out, place, call->in[ENTRIES], i, 1);
            has_entry[place] = true;
        }
    }
    free(has_entry);
    return ok;
}
