/* Decomposes Einsum into transposes and reshapes around one MatMul. */
#include "ops/matmul/einsum.h"
#include "passes/decompose/decompose.h"

/* A value with a label for each of its axes. */
struct labelled {
    struct value *value;
    struct labels labels;
};

static bool has_label(const struct labels *labels, int label)
{
    return labels_find(labels, label) != UNKNOWN;
}

static void append_labels(struct labels *labels, const struct labels *more)
{
    for (int i = 0; i < more->count; i++)
        labels->at[labels->count++] = more->at[i];
}

/* Emits 0, 1, ... size - 1 along one of `rank` axes. */
static struct value *positions_along(struct builder *b, struct value *size, int axis, int rank)
{
    return emit_with_unit_axes(b, emit_count_to(b, size), rank - 1 - axis);
}

/* Zeros x off the diagonal of two axes. The second may have size 1 so far. */
static struct value *keep_diagonal(struct builder *b, struct value *x, int first, int second,
                                   int rank)
{
    struct value *size = emit_dim(b, x, first);

    return emit_select(b,
                       emit2(b, OP_Equal, positions_along(b, size, first, rank),
                             positions_along(b, size, second, rank)),
                       x, emit_scalar(b, dtype_of(x), 0));
}

/* Takes the diagonals, and sums over the labels that neither `other` nor the result has. */
static struct labelled reduce_alone(struct builder *b, struct labelled x,
                                    const struct labels *other, const struct labels *result)
{
    struct labelled kept = {x.value, {0}};
    int64_t axes[MAX_RANK];
    int count = 0;

    for (int i = 0; i < x.labels.count; i++) {
        int label = x.labels.at[i], first = labels_find(&x.labels, label);

        if (first < i)
            kept.value = keep_diagonal(b, kept.value, first, i, x.labels.count);
        if (first < i || (!has_label(other, label) && !has_label(result, label)))
            axes[count++] = i;
        else
            kept.labels.at[kept.labels.count++] = label;
    }
    if (count > 0)
        kept.value = emit_reduce(b, OP_Sum, kept.value, emit_int_vector(b, axes, count), false);
    return kept;
}

/* Puts the axes in the order in which `order` first names their labels. */
static struct labelled arrange(struct builder *b, struct labelled x, const struct labels *order)
{
    struct labelled arranged = {0};
    int64_t axes[MAX_RANK];

    for (int i = 0; i < order->count; i++) {
        if (labels_find(order, order->at[i]) == i && has_label(&x.labels, order->at[i])) {
            axes[arranged.labels.count] = labels_find(&x.labels, order->at[i]);
            arranged.labels.at[arranged.labels.count++] = order->at[i];
        }
    }
    arranged.value = emit_transpose(b, x.value, axes, arranged.labels.count);
    return arranged;
}

/* Returns those of `labels` that have the role, in their order. */
static struct labels with_role(const struct einsum *einsum, const struct labels *labels,
                               enum label_role role)
{
    struct labels chosen = {0};

    for (int i = 0; i < labels->count; i++)
        if (einsum_role(einsum, labels->at[i]) == role)
            chosen.at[chosen.count++] = labels->at[i];
    return chosen;
}

static struct value *size_of_label(struct builder *b, const struct einsum *einsum,
                                   const struct labelled *x, int label)
{
    if (label < FIRST_ELLIPSIS_LABEL && einsum->sizes[label] != UNKNOWN)
        return emit_int(b, einsum->sizes[label]);
    return emit_dim(b, x->value, labels_find(&x->labels, label));
}

static void list_sizes(struct builder *b, const struct einsum *einsum, const struct labelled *x,
                       const struct labels *labels, value_vec *sizes)
{
    for (int i = 0; i < labels->count; i++)
        vec_push(sizes, size_of_label(b, einsum, x, labels->at[i]));
}

static struct value *merged_size(struct builder *b, const struct einsum *einsum,
                                 const struct labelled *x, const struct labels *labels)
{
    struct value *size = NULL;

    for (int i = 0; i < labels->count; i++) {
        struct value *next = size_of_label(b, einsum, x, labels->at[i]);

        size = size ? emit_mul(b, size, next) : next;
    }
    return size ? size : emit_int(b, 1);
}

/* Gives x the axes [batch..., down, across]. */
static struct value *as_matrices(struct builder *b, const struct einsum *einsum,
                                 const struct labelled *x, const struct labels *batch,
                                 const struct labels *down, const struct labels *across)
{
    struct labels order = *batch;
    value_vec sizes = {0};

    append_labels(&order, down);
    append_labels(&order, across);

    struct value *matrices = arrange(b, *x, &order).value;

    if (down->count == 1 && across->count == 1)
        return matrices;
    list_sizes(b, einsum, x, batch, &sizes);
    vec_push(&sizes, merged_size(b, einsum, x, down));
    vec_push(&sizes, merged_size(b, einsum, x, across));
    matrices = emit_reshape_to(b, matrices, VALUES_OF(sizes));
    vec_free(&sizes);
    return matrices;
}

/* Contracts x and y. Without batch labels this is a plain MatMul, which can be fused. */
static struct labelled contract(struct builder *b, const struct einsum *einsum,
                                const struct labelled *x, const struct labelled *y)
{
    struct labels batch = with_role(einsum, &x->labels, LABEL_BATCH);
    struct labels rows = with_role(einsum, &x->labels, LABEL_ROW);
    struct labels summed = with_role(einsum, &x->labels, LABEL_SUMMED);
    struct labels columns = with_role(einsum, &y->labels, LABEL_COLUMN);
    struct labelled product = {emit2(b, batch.count > 0 ? OP_BatchMatMulV2 : OP_MatMul,
                                     as_matrices(b, einsum, x, &batch, &rows, &summed),
                                     as_matrices(b, einsum, y, &batch, &summed, &columns)),
                               batch};
    value_vec sizes = {0};

    list_sizes(b, einsum, &product, &batch, &sizes);
    list_sizes(b, einsum, x, &rows, &sizes);
    list_sizes(b, einsum, y, &columns, &sizes);
    append_labels(&product.labels, &rows);
    append_labels(&product.labels, &columns);
    if (sizes.count == 0)
        product.value = emit_reshape(b, product.value, &SCALAR_SHAPE);
    else if (rows.count != 1 || columns.count != 1)
        product.value = emit_reshape_to(b, product.value, VALUES_OF(sizes));
    vec_free(&sizes);
    return product;
}

/* Arranges x as `order`, with an axis of size 1 for each label that it lacks. */
static struct value *align(struct builder *b, struct labelled x, const struct labels *order)
{
    struct value *aligned = arrange(b, x, order).value;

    for (int i = 0, placed = 0; i < order->count; i++) {
        if (has_label(&x.labels, order->at[i]))
            placed++;
        else if (placed > 0)
            aligned = emit_expand(b, aligned, placed++);
    }
    return aligned;
}

/* Multiplies x and y element-wise, for an equation that sums over no label. */
static struct labelled multiply(struct builder *b, const struct labels *result, struct labelled x,
                                struct labelled y)
{
    struct labels order = {0};

    for (int i = 0; i < result->count; i++)
        if (!has_label(&order, result->at[i]))
            order.at[order.count++] = result->at[i];
    return (struct labelled){emit_mul(b, align(b, x, &order), align(b, y, &order)), order};
}

struct value *einsum_to_matmul(struct builder *b, struct node *node)
{
    struct labelled operands[2] = {0};
    struct einsum einsum;

    if (!einsum_of_node(node, &einsum))
        return NULL;

    /* A constant operand goes on the right, where fusion and folding expect weights. */
    int swap =
        node->input_count == 2 && is_constant(input(node, 0)) && !is_constant(input(node, 1));
    const struct labels written[] = {einsum.operands[swap], einsum.operands[!swap]};

    for (int i = 0; i < node->input_count; i++) {
        einsum.operands[i] = written[i];
        operands[i] = reduce_alone(b, (struct labelled){input(node, i ^ swap), written[i]},
                                   &written[!i], &einsum.result);
    }
    if (node->input_count == 2)
        operands[0] = with_role(&einsum, &operands[0].labels, LABEL_SUMMED).count > 0
                          ? contract(b, &einsum, &operands[0], &operands[1])
                          : multiply(b, &einsum.result, operands[0], operands[1]);

    struct value *result = arrange(b, operands[0], &einsum.result).value;
    int rank = operands[0].labels.count;

    for (int i = 0; i < einsum.result.count; i++) {
        int first = labels_find(&einsum.result, einsum.result.at[i]);

        if (first < i)
            result = keep_diagonal(b, emit_expand(b, result, i), first, i, ++rank);
    }
    return result;
}
