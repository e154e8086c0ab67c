/* Einsum: the operands are arranged as batches of matrices, and multiplied. */
#include "ops/matmul/einsum.h"

#include "gl/core/kernels.h"
#include "ops/core/operands.h"

enum { ROLE_COUNT = LABEL_SUMMED + 1 };

struct contraction {
    struct einsum einsum;
    struct labels labels[ROLE_COUNT];
    int64_t sizes[ROLE_COUNT]; /* the product over those labels */
};

static bool sort_labels(struct contraction *c, const struct labels *written)
{
    for (int i = 0; i < written->count; i++) {
        enum label_role role = einsum_role(&c->einsum, written->at[i]);
        struct labels *labels = &c->labels[role];

        if (labels_find(labels, written->at[i]) != UNKNOWN)
            continue;
        if (labels->count == MAX_RANK)
            return false;
        labels->at[labels->count++] = written->at[i];
        c->sizes[role] = dim_mul(c->sizes[role], c->einsum.sizes[written->at[i]]);
    }
    return true;
}

static struct shape matrices_shape(const struct contraction *c, const enum label_role roles[3])
{
    return SHAPE(c->sizes[roles[0]], c->sizes[roles[1]], c->sizes[roles[2]]);
}

static bool is_arranged(const struct contraction *c, const struct labels *written,
                        const enum label_role roles[3])
{
    int axis = 0;

    for (int i = 0; i < 3; i++)
        for (int j = 0; j < c->labels[roles[i]].count; j++)
            if (axis == written->count || written->at[axis++] != c->labels[roles[i]].at[j])
                return false;
    return axis == written->count;
}

/* Reading by label also takes diagonals, and repeats the operand along labels that it lacks. */
static struct tensor *arrange(struct gl_call *call, const struct contraction *c, struct tensor *x,
                              const struct labels *written, const enum label_role roles[3])
{
    struct shape shape = matrices_shape(c, roles);

    if (is_arranged(c, written, roles) && shape_elements(&shape) == x->count)
        return gl_reshape(call, x, &shape);

    struct shader shader = shader_begin(call, x->dtype, &shape, false);

    shader_input(&shader, "x", x, &x->shape);
    for (int i = 0; i < 3; i++) {
        for (int j = c->labels[roles[i]].count - 1; j >= 0; j--) {
            int label = c->labels[roles[i]].at[j], size = (int)c->einsum.sizes[label];

            shader_code(&shader, "int label%d = o%d %% %d; o%d /= %d;\n", label, i, size, i, size);
        }
    }
    shader_code(&shader, "result = x(");
    for (int axis = 0; axis < written->count; axis++)
        shader_code(&shader, "%slabel%d", axis ? ", " : "", written->at[axis]);
    shader_code(&shader, ");");
    return shader_run(&shader);
}

static struct tensor *in_result_order(struct gl_call *call, const struct contraction *c,
                                      const struct tensor *product)
{
    struct shape shape = SCALAR_SHAPE;
    int order[MAX_RANK] = {0};

    for (int role = LABEL_BATCH; role <= LABEL_COLUMN; role++) {
        for (int i = 0; i < c->labels[role].count; i++) {
            order[labels_find(&c->einsum.result, c->labels[role].at[i])] = shape.rank;
            shape_append(&shape, c->einsum.sizes[c->labels[role].at[i]]);
        }
    }
    return gl_permute(call, gl_reshape(call, product, &shape), order);
}

static bool has_repeats(const struct labels *labels)
{
    for (int i = 0; i < labels->count; i++)
        if (labels_find(labels, labels->at[i]) < i)
            return true;
    return false;
}

/* A lone operand is multiplied by 1. */
bool gl_einsum(struct gl_call *call)
{
    static const enum label_role left[] = {LABEL_BATCH, LABEL_ROW, LABEL_SUMMED};
    static const enum label_role right[] = {LABEL_BATCH, LABEL_SUMMED, LABEL_COLUMN};
    struct tensor *a = call->in[0];
    struct tensor *b = call->in_count > 1 ? call->in[1] : gl_keep(call, tensor_scalar(a->dtype, 1));
    struct type in[] = {type_of_tensor(a), type_of_tensor(b)};
    struct contraction c = {.sizes = {1, 1, 1, 1}};

    if (!einsum_resolve(call->node, in, call->in_count, &c.einsum, call->err) ||
        has_repeats(&c.einsum.result) || !sort_labels(&c, &c.einsum.operands[0]) ||
        !sort_labels(&c, &c.einsum.operands[1]) ||
        !gl_fits(call, (struct shape[]){matrices_shape(&c, left)}) ||
        !gl_fits(call, (struct shape[]){matrices_shape(&c, right)}))
        return false;
    a = arrange(call, &c, a, &c.einsum.operands[0], left);
    b = arrange(call, &c, b, &c.einsum.operands[1], right);
    return give_output(call, in_result_order(call, &c, gl_multiply(call, a, b)));
}
