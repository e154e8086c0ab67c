/* Formulas that ONNX and TFLite both have. */
#include "readers/import/import.h"

struct value *build_twin(struct builder *b, struct imported_op *c)
{
    struct node *node = emit_node(b, c->twin, (struct values){c->in, c->in_count}, NO_ATTRS);

    for (int i = 1; i < MIN(c->out_count, node->output_count); i++)
        c->out[i] = output(node, i);
    return output(node, 0);
}

struct value *build_hard_swish(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];

    return emit_mul(b, x, emit_scaled(b, emit1(b, OP_Relu6, emit_shifted(b, x, 3)), 1.0 / 6));
}

struct value *emit_quotient(struct builder *b, struct value *x, struct value *y)
{
    return emit2(b, dtype_is_integer(dtype_of(x)) ? OP_TruncateDiv : OP_RealDiv, x, y);
}

struct value *emit_times_matrix(struct builder *b, struct value *x, struct value *matrix)
{
    if (rank_of(x) == 1)
        return emit_squeeze(b, emit2(b, OP_MatMul, emit_expand(b, x, 0), matrix), 0);
    return emit2(b, rank_of(x) == 2 ? OP_MatMul : OP_BatchMatMulV2, x, matrix);
}

struct value *emit_zeros(struct builder *b, enum dtype dtype, struct values sizes)
{
    return emit2(b, OP_Fill, emit_vector(b, sizes), emit_zero(b, dtype));
}

bool widen_shape(struct shape *shape, const struct value *next)
{
    struct shape wider = shape_relax(shape, shape_of(next));
    bool has_changed = !shape_equal(shape, &wider);

    *shape = wider;
    return has_changed;
}

void set_arg_shape(struct value *arg, const struct shape *shape)
{
    node_set_attr(arg->def, SHAPE_ATTR("shape", *shape));
    arg->type.shape = *shape;
}
