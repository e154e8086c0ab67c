/* Decomposes the ops that the gradients of ConcatV2 and MirrorPad are made of. */
#include "ops/layout/geometry.h"
#include "passes/decompose/decompose.h"

/* concat_offset(axis, shapes) => vectors that are 0 but for a running sum along the axis */
struct value *add_up_offsets(struct builder *b, struct node *node)
{
    int64_t rank = dim_of(output(node, 0), 0), axis;
    struct value *offset = emit_int(b, 0), *parts[MAX_RANK];
    value_vec results = {0};

    if (rank == UNKNOWN || !known_int(input(node, 0), &axis))
        return NULL;
    axis = (axis + rank) % rank;
    for (int i = 1; i < node->input_count; i++) {
        for (int k = 0; k < rank; k++)
            parts[k] = k == axis ? offset : emit_int(b, 0);
        vec_push(&results, emit_vector(b, (struct values){parts, (int)rank}));
        offset = emit_add(b, offset, emit_element(b, input(node, i), (int)axis));
    }

    struct value *first = replace_outputs(node, results.items);

    vec_free(&results);
    return first;
}

/* Emits a margin [before, length, after] mirrored, at the place that it was copied from. */
static struct value *emit_mirrored_back(struct builder *b, struct value *margin, bool is_first,
                                        struct value *size, int gap)
{
    struct value *near = emit_int(b, gap), *zeros = emit_ints(b, 0, 0);
    struct value *far = emit_sub(b, emit_sub(b, size, near), emit_dim(b, margin, 1));
    struct value *amounts =
        emit_vector(b, VALUES(zeros, is_first ? near : far, is_first ? far : near, zeros));

    return emit2(b, OP_Pad, emit2(b, OP_ReverseV2, margin, emit_ints(b, 1)),
                 emit_reshape(b, amounts, &SHAPE(3, 2)));
}

/* mirror_pad_grad(x) => along each axis, the middle of x plus its margins, folded back */
struct value *fold_margins_back(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int rank = rank_of(x), gap = mirror_gap(node);

    if (rank == UNKNOWN || !input(node, 1)->type.value)
        return NULL;
    for (int axis = 0; axis < rank; axis++) {
        struct margins margins = margins_of_type(&input(node, 1)->type, axis);

        if (margins.before + margins.after == 0)
            continue;

        struct value *folded = emit_fold(b, x, axis);
        struct value *sum = emit_slice(b, folded, 1, margins.before, -margins.after, 1);
        struct value *size = emit_dim(b, sum, 1);

        if (margins.before > 0)
            sum = emit_add(b, sum,
                           emit_mirrored_back(b, emit_slice(b, folded, 1, 0, margins.before, 1),
                                              true, size, gap));
        if (margins.after > 0)
            sum = emit_add(b, sum,
                           emit_mirrored_back(b, emit_slice(b, folded, 1, -margins.after, 0, 1),
                                              false, size, gap));
        x = emit_unfold(b, sum, x, axis, size);
    }
    return x;
}
