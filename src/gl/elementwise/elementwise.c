/* Element-wise ops: a formula for one element, applied to operands that broadcast. */
#include <stdio.h>

#include "gl/core/kernels.h"

enum { MAX_OPERANDS = 5 };

static void write_signature(struct text *text, enum dtype result, const char *name,
                            const enum dtype *dtypes, int count, int lanes)
{
    text_addf(text, "%s %s(", glsl_type(result, lanes), name);
    for (int i = 0; i < count; i++)
        text_addf(text, "%s%s %c", i ? ", " : "", glsl_type(dtypes[i], lanes), 'a' + i);
    text_add(text, ")");
}

void shader_formula(struct shader *shader, const char *name, const char *formula,
                    const enum dtype *dtypes, int count)
{
    struct text *text = &shader->globals;

    write_signature(text, shader->dtype, name, dtypes, count, 1);
    text_addf(text, " { return T(%s); }\n", formula);
    if (shader->lanes == 1)
        return;
    write_signature(text, shader->dtype, name, dtypes, count, shader->lanes);
    text_add(text, " { return V(");
    for (int lane = 0; lane < shader->lanes; lane++) {
        text_addf(text, "%s%s(", lane ? ", " : "", name);
        for (int i = 0; i < count; i++)
            text_addf(text, "%s%c[%d]", i ? ", " : "", 'a' + i, lane);
        text_add(text, ")");
    }
    text_add(text, "); }\n");
}

static struct shape without_last_axes(struct shape shape, int count)
{
    shape.rank = MAX(shape.rank - count, 0);
    return shape;
}

/* Trailing dimensions of size 1 are dropped, so that there is a row to pack. */
static struct tensor *apply(struct gl_call *call, enum dtype dtype, const struct shape *shape,
                            const char *formula, struct operands operands)
{
    enum dtype dtypes[MAX_OPERANDS];
    int dropped = 0;

    while (dropped < shape->rank && shape_dim(shape, -1 - dropped) == 1)
        dropped++;

    struct shape kept = without_last_axes(*shape, dropped);
    struct shader shader = shader_begin(call, dtype, &kept, true);

    if (call->node->op == OP_LeakyRelu)
        shader_float(&shader, "alpha", attr_float(call->node, "alpha"));
    if (call->node->op == OP_ApproximateEqual)
        shader_float(&shader, "tolerance", attr_float(call->node, "tolerance"));
    shader_code(&shader, "result = formula(");
    for (int i = 0; i < operands.count; i++) {
        struct shape own = without_last_axes(operands.items[i]->shape, dropped);
        char name[16];

        snprintf(name, sizeof name, "x%d", i);
        shader_broadcast_input(&shader, name, gl_reshape(call, operands.items[i], &own));
        shader_code(&shader, "%s%s()", i ? ", " : "", name);
        dtypes[i] = operands.items[i]->dtype;
    }
    shader_code(&shader, ");");
    shader_formula(&shader, "formula", formula, dtypes, operands.count);
    return gl_reshape(call, shader_run(&shader), shape);
}

static bool broadcast_all(struct operands operands, struct shape *shape)
{
    *shape = SCALAR_SHAPE;
    for (int i = 0; i < operands.count; i++)
        if (!shape_broadcast(shape, &operands.items[i]->shape, shape))
            return false;
    return true;
}

struct tensor *gl_apply(struct gl_call *call, const char *formula, struct operands operands)
{
    struct shape shape;

    broadcast_all(operands, &shape);
    return apply(call, operands.items[0]->dtype, &shape, formula, operands);
}

struct tensor *gl_number(struct gl_call *call, double value)
{
    struct tensor *number = gl_keep(call, tensor_scalar(DT_FLOAT, value));

    store_adopt(call->engine->store, number)->texture.kind = TEXEL_FLOAT;
    return number;
}

static bool give_formula(struct gl_call *call, const char *formula, struct operands operands)
{
    return give_output(
        call, apply(call, call->out_types[0].dtype, output_shape(call), formula, operands));
}

bool gl_map(struct gl_call *call)
{
    struct operands operands = {call->in, call->in_count};
    struct shape shape;

    /* Equal may be told to accept shapes that do not match. */
    return broadcast_all(operands, &shape) &&
           give_formula(call, gl_formula(call->node->op, call->in[0]->dtype), operands);
}

bool gl_cast(struct gl_call *call)
{
    enum dtype to = call->out_types[0].dtype;
    bool from_float = call->in[0]->dtype == DT_FLOAT;
    int spare_bits = 32 - 8 * (int)MIN(dtype_size(to), 4);
    char formula[64];

    if (from_float && to == DT_INT64)
        return false;
    if (to == DT_FLOAT)
        return give_formula(call, "a", OPERANDS(call->in[0]));
    if (to == DT_BOOL)
        return give_formula(call, from_float ? "!is_zero(a)" : "a != 0", OPERANDS(call->in[0]));
    snprintf(formula, sizeof formula, "%s(%s << %d) >> %d", dtype_is_unsigned(to) ? "uint" : "int",
             from_float ? "truncated(a)" : "a", spare_bits, spare_bits);
    return give_formula(call, formula, OPERANDS(call->in[0]));
}

bool gl_add_n(struct gl_call *call)
{
    struct tensor *sum = call->in[0];

    for (int i = 1; i < call->in_count; i++)
        sum = gl_apply(call, "a + b", OPERANDS(sum, call->in[i]));
    return give_output(call, sum);
}

struct tensor *gl_along_axis(struct gl_call *call, const struct tensor *vector, int axis)
{
    struct shape shape = SHAPE(vector->count);

    while (shape.rank < output_shape(call)->rank - axis)
        shape_append(&shape, 1);
    return gl_reshape(call, vector, &shape);
}

bool gl_bias_add(struct gl_call *call)
{
    int axis = attr_is(call->node, "data_format", "NCHW") ? 1 : call->in[0]->shape.rank - 1;

    return give_formula(call, "a + b",
                        OPERANDS(call->in[0], gl_along_axis(call, call->in[1], axis)));
}

/* Unlike SelectV2's, a condition that is a vector picks rows. */
bool gl_select(struct gl_call *call)
{
    struct tensor *condition = call->in[0];

    if (condition->shape.rank == 1)
        condition = gl_along_axis(call, condition, 0);
    return give_formula(call, gl_formula(OP_SelectV2, DT_BOOL),
                        OPERANDS(condition, call->in[1], call->in[2]));
}

bool gl_bucketize(struct gl_call *call)
{
    const struct attr *attr = attr_get(call->node, "boundaries");
    struct tensor *bounds = gl_keep(call, tensor_from(DT_FLOAT, &SHAPE(attr->count), attr->floats));

    if (attr->count == 0 || !store_takes(call->engine->store, bounds))
        return false;

    struct shader shader = shader_begin(call, DT_INT32, &SHAPE(call->in[0]->count), false);

    shader_input(&shader, "x", call->in[0], &shader.shape);
    shader_input(&shader, "bound", bounds, &bounds->shape);
    shader_code(&shader, "float value = float(x(o0));\nresult = 0;");
    shader_loop(&shader, attr->count, 0);
    shader_code(&shader, "result += int(is_nan(value) || value >= bound(step));");
    return give_output(call, shader_run(&shader));
}

bool gl_fill(struct gl_call *call)
{
    return give_formula(call, "a", OPERANDS(gl_reshape(call, call->in[1], &SCALAR_SHAPE)));
}

bool gl_range(struct gl_call *call)
{
    enum dtype dtype = call->out_types[0].dtype;

    if ((dtype != DT_FLOAT && dtype != DT_INT32) || call->in[0]->dtype != dtype ||
        call->in[2]->dtype != dtype)
        return false;

    struct shader shader = shader_begin(call, dtype, output_shape(call), false);

    shader_input(&shader, "start", call->in[0], &SCALAR_SHAPE);
    shader_input(&shader, "delta", call->in[2], &SCALAR_SHAPE);
    shader_code(&shader, "result = start() + T(o0) * delta();");
    return give_output(call, shader_run(&shader));
}
