/* Reductions and scans. */
#include "gl/core/kernels.h"
#include "ops/core/operands.h"

/* A reduction is a tree of draws, each of which combines this many elements. */
enum { BRANCHING = 256 };

/* Up to this count, the sum of as many remainders fits 32 bits. */
enum { LONGEST_INT_MEAN = 46340 };

static void define_combine(struct shader *shader, enum op op)
{
    shader_formula(shader, "combine", gl_formula(op, shader->dtype),
                   (enum dtype[]){shader->dtype, shader->dtype}, 2);
}

/* Reduces the middle axis of x, seen as [outer, size, inner]. */
static struct tensor *reduce_middle(struct gl_call *call, enum op op, struct tensor *x,
                                    struct shape shape)
{
    while (shape.dims[1] > 1) {
        struct shape smaller = shape;

        smaller.dims[1] = (shape.dims[1] + BRANCHING - 1) / BRANCHING;

        struct shader shader = shader_begin(call, x->dtype, &smaller, true);

        shader_input(&shader, "x", x, &shape);
        define_combine(&shader, op);
        shader_code(&shader,
                    "int first = o1 * %d, end = min(first + %d, %d);\n"
                    "result = x(o0, first, o2);\n"
                    "for (int i = first + 1; i < end; i++) result = combine(result, x(o0, i, o2));",
                    BRANCHING, BRANCHING, (int)shape.dims[1]);
        x = shader_run(&shader);
        shape = smaller;
    }
    return x;
}

struct tensor *gl_reduce_axes(struct gl_call *call, enum op op, struct tensor *x, unsigned axes)
{
    struct shape shape = x->shape;

    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t outer = shape_product(&shape, 0, axis), size = 1;

        for (; axis < shape.rank && axes >> axis & 1; axis++) {
            size *= shape.dims[axis];
            shape.dims[axis] = 1;
        }
        x = reduce_middle(call, op, x, SHAPE(outer, size, shape_product(&shape, axis, shape.rank)));
    }
    return gl_reshape(call, x, &shape);
}

static unsigned chosen_axes(const struct gl_call *call)
{
    unsigned axes = 0;

    for (int64_t i = 0; i < call->in[1]->count; i++)
        axes |= 1U << checked_axis(call->in[1], i, call->in[0]->shape.rank);
    return axes;
}

static struct tensor *sum_chosen(struct gl_call *call, struct tensor *x)
{
    return gl_reduce_axes(call, OP_Sum, x, chosen_axes(call));
}

bool gl_reduce(struct gl_call *call)
{
    return give_output(call, gl_reduce_axes(call, call->node->op, call->in[0], chosen_axes(call)));
}

/* The sum may not fit 32 bits, so quotients and remainders are summed apart. */
static struct tensor *int_mean(struct gl_call *call, struct tensor *x, int64_t count)
{
    struct tensor *n = gl_keep(call, tensor_scalar(DT_INT32, (double)count));
    struct tensor *wholes = sum_chosen(call, gl_apply(call, "quotient(a, b)", OPERANDS(x, n)));
    struct tensor *rests = sum_chosen(call, gl_apply(call, "remainder(a, b)", OPERANDS(x, n)));

    wholes = gl_apply(call, "a + quotient(b, c)", OPERANDS(wholes, rests, n));
    return gl_apply(call, "sign(a) * sign(remainder(b, c)) < 0 ? a - sign(a) : a",
                    OPERANDS(wholes, rests, n));
}

bool gl_mean(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    int64_t count = x->count / shape_elements(output_shape(call));

    if (x->dtype == DT_INT32)
        return count <= LONGEST_INT_MEAN && give_output(call, int_mean(call, x, count));
    return give_output(
        call,
        gl_apply(call, "a / b", OPERANDS(sum_chosen(call, x), gl_number(call, (double)count))));
}

bool gl_euclidean_norm(struct gl_call *call)
{
    struct tensor *sum = sum_chosen(call, gl_apply(call, "a * a", OPERANDS(call->in[0])));

    return give_output(call, gl_apply(call, "sqrt(a)", OPERANDS(sum)));
}

/* Finds the first index of the maximum or minimum. NaN loses to every number. */
bool gl_arg_extreme(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    struct shape shape = around_axis(&x->shape, checked_axis(call->in[1], 0, x->shape.rank));

    if (x->dtype == DT_FLOAT)
        x = gl_apply(call,
                     call->node->op == OP_ArgMax ? "is_nan(a) ? -INF : a" : "is_nan(a) ? INF : a",
                     OPERANDS(x));

    struct tensor *best = reduce_middle(call, call->node->op, x, shape);
    struct shader shader = shader_begin(call, call->out_types[0].dtype, &shape, false);

    shader_input(&shader, "x", x, &shape);
    shader_input(&shader, "best", best, &SHAPE(shape.dims[0], shape.dims[2]));
    shader_code(&shader, "result = x(o0, o1, o2) == best(o0, o2) ? o1 : %d;", (int)shape.dims[1]);
    return give_output(call, reduce_middle(call, OP_Min, shader_run(&shader), shape));
}

/* Sets each element from the one `distance` before it, which is `earlier` if `exists`. */
static struct tensor *scan_step(struct gl_call *call, struct tensor *x, const struct shape *shape,
                                int64_t distance, const char *result)
{
    struct shader shader = shader_begin(call, x->dtype, shape, true);
    struct label offset =
        shader_uniform(&shader, attr_bool(call->node, "reverse") ? distance : -distance);

    shader_input(&shader, "x", x, shape);
    define_combine(&shader, call->node->op);
    shader_code(&shader,
                "int i = o1 + %s;\n"
                "bool exists = i >= 0 && i < %d;\n"
                "V own = x(o0, o1, o2), earlier = x(o0, exists ? i : o1, o2), neutral = V(%d);\n"
                "result = %s;",
                offset.text, (int)shape->dims[1], call->node->op == OP_Cumprod, result);
    return shader_run(&shader);
}

/* A Hillis-Steele scan: each draw doubles the span that an element covers. */
bool gl_scan(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    struct shape shape = around_axis(&x->shape, checked_axis(call->in[1], 0, x->shape.rank));

    if (attr_bool(call->node, "exclusive"))
        x = scan_step(call, x, &shape, 1, "exists ? earlier : neutral");
    for (int64_t distance = 1; distance < shape.dims[1]; distance *= 2)
        x = scan_step(call, x, &shape, distance, "exists ? combine(earlier, own) : own");
    return give_output(call, x);
}
