#include "ops/matmul/einsum.h"

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/gemm/gemm.h"

/* The labels of one operand as they are written. */
struct term {
    struct labels named;
    int ellipsis; /* how many come before it; UNKNOWN if there is none */
};

int labels_find(const struct labels *labels, int label)
{
    for (int i = 0; i < labels->count; i++)
        if (labels->at[i] == label)
            return i;
    return UNKNOWN;
}

enum label_role einsum_role(const struct einsum *einsum, int label)
{
    if (labels_find(&einsum->result, label) == UNKNOWN)
        return LABEL_SUMMED;
    if (labels_find(&einsum->operands[0], label) == UNKNOWN)
        return LABEL_COLUMN;
    return labels_find(&einsum->operands[1], label) == UNKNOWN ? LABEL_ROW : LABEL_BATCH;
}

/* Reads up to `end`, and steps past it. */
static bool parse_term(const char **text, const char *end, struct term *term)
{
    *term = (struct term){.ellipsis = UNKNOWN};
    while (**text && !strchr(",-", **text)) {
        if (starts_with(*text, "...") && term->ellipsis == UNKNOWN) {
            term->ellipsis = term->named.count;
            *text += strlen("...");
        } else if (**text == '.' || term->named.count == MAX_RANK) {
            return false;
        } else {
            term->named.at[term->named.count++] = (unsigned char)*(*text)++;
        }
    }
    if (*end ? !starts_with(*text, end) : **text != '\0')
        return false;
    *text += strlen(end);
    return true;
}

/* The axes of an ellipsis are numbered from its end, which is how they broadcast. */
static bool expand_term(const struct term *term, int64_t covered, struct labels *labels)
{
    if (covered < 0 || covered + term->named.count > MAX_RANK ||
        (covered > 0 && term->ellipsis == UNKNOWN))
        return false;
    for (int i = 0; i <= term->named.count; i++) {
        for (int axis = (int)covered - 1; i == term->ellipsis && axis >= 0; axis--)
            labels->at[labels->count++] = FIRST_ELLIPSIS_LABEL + axis;
        if (i < term->named.count)
            labels->at[labels->count++] = term->named.at[i];
    }
    return true;
}

static bool learn_sizes(struct einsum *einsum, const struct labels *labels,
                        const struct shape *shape)
{
    for (int i = 0; i < labels->count; i++) {
        int64_t *size = &einsum->sizes[labels->at[i]], dim = shape_dim(shape, i);
        struct shape both;

        if (labels->at[i] < FIRST_ELLIPSIS_LABEL) {
            if (!dim_merge(size, dim))
                return false;
        } else {
            if (!shape_broadcast(&SHAPE(*size), &SHAPE(dim), &both))
                return false;
            *size = both.dims[0];
        }
    }
    return true;
}

static bool resolve_terms(const struct term *terms, const struct type *in, struct einsum *einsum)
{
    int widest = 0;

    for (int label = 0; label < LABEL_LIMIT; label++)
        einsum->sizes[label] = label < FIRST_ELLIPSIS_LABEL ? UNKNOWN : 1;
    for (int i = 0; i < einsum->operand_count; i++) {
        int covered = in[i].shape.rank == UNKNOWN ? 0 : in[i].shape.rank - terms[i].named.count;

        if (!expand_term(&terms[i], covered, &einsum->operands[i]) ||
            !learn_sizes(einsum, &einsum->operands[i], &in[i].shape))
            return false;
        widest = MAX(widest, covered);
    }
    if (!expand_term(&terms[einsum->operand_count], widest, &einsum->result))
        return false;
    for (int i = 0; i < einsum->result.count; i++)
        if (labels_find(&einsum->operands[0], einsum->result.at[i]) == UNKNOWN &&
            labels_find(&einsum->operands[1], einsum->result.at[i]) == UNKNOWN)
            return false;
    return true;
}

bool einsum_resolve(const struct node *node, const struct type *in, int count,
                    struct einsum *einsum, struct diagnostic *err)
{
    const char *equation = attr_string(node, "equation"), *text = equation;
    struct term terms[3];

    *einsum = (struct einsum){.is_resolved = true, .operand_count = count};
    if (count > 2)
        return bad_input(err, "Einsum takes one or two inputs");
    for (int i = 0; i <= count; i++) {
        if (!parse_term(&text, i == count ? "" : i + 1 == count ? "->" : ",", &terms[i]))
            return bad_input(err, "the equation %s is not one for %d inputs", equation, count);
        einsum->has_ellipsis = einsum->has_ellipsis || terms[i].ellipsis != UNKNOWN;
        if (i < count && terms[i].ellipsis != UNKNOWN && in[i].shape.rank == UNKNOWN)
            einsum->is_resolved = false;
    }
    return !einsum->is_resolved || resolve_terms(terms, in, einsum) ||
           bad_input(err, "the equation %s does not suit the shapes of its inputs", equation);
}

bool einsum_of_node(const struct node *node, struct einsum *einsum)
{
    struct type in[] = {input(node, 0)->type, input(node, node->input_count - 1)->type};

    return einsum_resolve(node, in, node->input_count, einsum, NULL) && einsum->is_resolved;
}

bool shape_einsum(struct shape_call *call)
{
    struct einsum einsum;

    if (!einsum_resolve(call->node, call->in, call->in_count, &einsum, call->err))
        return false;
    if (!einsum.is_resolved)
        return true;
    call->out[0].shape = SCALAR_SHAPE;
    for (int i = 0; i < einsum.result.count; i++)
        shape_append(&call->out[0].shape, einsum.sizes[einsum.result.at[i]]);
    return true;
}

/* A tensor seen as a batch of matrices. */
struct matrices {
    struct region region;
    struct shape shape;
};

/* A repeated label walks a diagonal, and one that the tensor lacks repeats it. */
static int64_t label_step(const struct labels *labels, const struct shape *shape, int label)
{
    int64_t strides[MAX_RANK], step = 0;

    shape_strides(shape, strides);
    for (int i = 0; i < labels->count; i++)
        step += labels->at[i] == label && shape->dims[i] > 1 ? strides[i] : 0;
    return step;
}

static struct matrices as_matrices(const struct einsum *einsum, const struct labels *labels,
                                   const struct tensor *tensor, enum label_role down,
                                   enum label_role across)
{
    const enum label_role roles[] = {LABEL_BATCH, down, across};
    struct matrices matrices = {.shape = SHAPE(1, 1, 1)};

    for (int axis = 0; axis < matrices.shape.rank; axis++) {
        for (int side = 0; side < 2; side++) {
            const struct labels *written = &einsum->operands[side];

            for (int i = 0; i < written->count; i++) {
                int label = written->at[i];

                if (labels_find(written, label) < i || einsum_role(einsum, label) != roles[axis] ||
                    (side == 1 && labels_find(&einsum->operands[0], label) != UNKNOWN))
                    continue;
                region_append(&matrices.region, einsum->sizes[label],
                              label_step(labels, &tensor->shape, label));
                matrices.shape.dims[axis] =
                    dim_mul(matrices.shape.dims[axis], einsum->sizes[label]);
            }
        }
    }
    return matrices;
}

static bool is_in_order(const struct matrices *matrices, const struct tensor *tensor)
{
    int64_t step = 1;

    if (shape_elements(&matrices->shape) != tensor->count)
        return false;
    for (int i = matrices->region.rank - 1; i >= 0; step *= matrices->region.sizes[i--])
        if (matrices->region.sizes[i] > 1 && matrices->region.steps[i] != step)
            return false;
    return true;
}

static struct tensor *read_matrices(const struct kernel_call *call, const struct matrices *matrices,
                                    const struct tensor *tensor)
{
    if (is_in_order(matrices, tensor))
        return tensor_view(tensor, 0, &matrices->shape);

    struct tensor *copy =
        tensor_new_checked(tensor->dtype, &matrices->shape, call->runtime->limits, call->err);

    if (copy)
        region_read(call->runtime->pool, copy, tensor, &matrices->region);
    return copy;
}

static void multiply_into_result(const struct kernel_call *call, const struct einsum *einsum,
                                 const struct tensor *left, const struct tensor *right)
{
    struct tensor *out = call->out[0];
    struct matrices matrices = as_matrices(einsum, &einsum->result, out, LABEL_ROW, LABEL_COLUMN);
    bool is_direct = is_in_order(&matrices, out);
    struct tensor *result = is_direct ? out : tensor_new(out->dtype, &matrices.shape);
    int64_t batches = left->shape.dims[0], rows = left->shape.dims[1];
    int64_t depth = right->shape.dims[1], columns = right->shape.dims[2];
    struct gemm gemm = plain_gemm(result, left, right, rows, depth, columns);

    region_append(&gemm.left_batches, batches, rows * depth);
    region_append(&gemm.right_batches, batches, depth * columns);
    gemm.out_batch_step = rows * columns;
    gemm.packed = call->packed;
    gemm_run(call->runtime, &gemm);
    if (!is_direct) {
        tensor_clear(out);
        region_write(call->runtime->pool, out, &matrices.region, result);
        tensor_release(result);
    }
}

/* Every equation is one batched GEMM. A lone operand is multiplied by 1. */
bool cpu_einsum(struct kernel_call *call)
{
    struct tensor *second =
        call->in_count > 1 ? tensor_retain(call->in[1]) : tensor_scalar(call->out[0]->dtype, 1);
    struct type in[] = {type_of_tensor(call->in[0]), type_of_tensor(second)};
    struct tensor *left = NULL, *right = NULL;
    struct einsum einsum;
    bool ok = einsum_resolve(call->node, in, call->in_count, &einsum, call->err);

    if (ok && (call->in[0]->count == 0 || second->count == 0)) {
        tensor_clear(call->out[0]);
    } else if (ok) {
        struct matrices rows =
            as_matrices(&einsum, &einsum.operands[0], call->in[0], LABEL_ROW, LABEL_SUMMED);
        struct matrices columns =
            as_matrices(&einsum, &einsum.operands[1], second, LABEL_SUMMED, LABEL_COLUMN);

        left = read_matrices(call, &rows, call->in[0]);
        right = left ? read_matrices(call, &columns, second) : NULL;
        ok = right != NULL;
        if (ok)
            multiply_into_result(call, &einsum, left, right);
    }
    tensor_release(left);
    tensor_release(right);
    tensor_release(second);
    return ok;
}
