/* Decomposes CombinedNonMaxSuppression into a loop over plain suppressions. */
#include <float.h>

#include "ops/image/suppression.h"
#include "passes/control/scan.h"
#include "passes/decompose/decompose.h"

/* Appends zeros along an axis of `rank`, up to `size`. */
static struct value *pad_to(struct builder *b, struct value *x, int rank, int axis,
                            struct value *size)
{
    struct value *amounts[2 * MAX_RANK], *missing = emit_sub(b, size, emit_dim(b, x, axis));

    if (element_of(missing, 0) == 0)
        return x;
    for (int i = 0; i < 2 * rank; i++)
        amounts[i] = i == 2 * axis + 1 ? missing : emit_int(b, 0);
    return emit2(
        b, OP_Pad, x,
        emit_reshape(b, emit_vector(b, (struct values){amounts, 2 * rank}), &SHAPE(rank, 2)));
}

/* A CombinedNonMaxSuppression with a row for each class of each image. */
struct classes {
    struct value *boxes;  /* [batch * box_sets, count, 4] */
    struct value *scores; /* [batch * classes, count] */
    struct value *batch, *count, *classes, *box_sets;
    struct value *kept; /* for each class, at most */
};

static struct classes split_classes(struct builder *b, const struct node *node)
{
    struct value *boxes = input(node, NMS_BOXES), *scores = input(node, NMS_SCORES);
    struct classes all = {.batch = emit_dim(b, scores, 0),
                          .count = emit_dim(b, scores, 1),
                          .classes = emit_dim(b, scores, 2),
                          .box_sets = emit_dim(b, boxes, 2)};

    all.kept =
        emit2(b, OP_Minimum, all.count,
              emit2(b, OP_Minimum, input(node, COMBINED_PER_CLASS), input(node, COMBINED_TOTAL)));
    all.boxes = emit_reshape_to(
        b, emit_transpose(b, boxes, (int64_t[]){0, 2, 1, 3}, 4),
        VALUES(emit_mul(b, all.batch, all.box_sets), all.count, emit_int(b, BOX_SIZE)));
    all.scores = emit_reshape_to(b, emit_transpose(b, scores, (int64_t[]){0, 2, 1}, 3),
                                 VALUES(emit_mul(b, all.batch, all.classes), all.count));
    return all;
}

/* Stacks `kept` boxes and their scores for each row. Unused places score -FLT_MAX. */
static void suppress_each_class(struct builder *b, const struct node *node,
                                const struct classes *all, struct value *stacks[2])
{
    struct scan scan;
    struct builder *body = &scan.body;

    scan_begin(&scan, b, emit_mul(b, all->batch, all->classes));

    struct value *sharing = scan_capture(&scan, emit2(b, OP_FloorDiv, all->classes, all->box_sets));
    struct value *boxes = emit_gather(body, scan_capture(&scan, all->boxes),
                                      emit2(body, OP_FloorDiv, scan.step, sharing), 0);
    struct value *scores = scan_slice(&scan, all->scores), *kept = scan_capture(&scan, all->kept);
    struct node *chosen =
        emit_node(body, OP_NonMaxSuppressionV4,
                  VALUES(boxes, scores, kept, scan_capture(&scan, input(node, COMBINED_IOU)),
                         scan_capture(&scan, input(node, COMBINED_LEAST_SCORE))),
                  ATTRS(BOOL_ATTR("pad_to_max_output_size", true)));

    stacks[0] = emit_gather(body, boxes, output(chosen, 0), 0);
    stacks[1] =
        emit_select(body, emit2(body, OP_Less, emit_count_to(body, kept), output(chosen, 1)),
                    emit_gather(body, scores, output(chosen, 0), 0), emit_float(body, -FLT_MAX));
    scan_end(&scan, stacks, 2);
}

static struct value *pick_boxes(struct builder *b, const struct node *node,
                                const struct classes *all, struct value *boxes,
                                struct value *places)
{
    struct value *firsts =
        emit_mul(b, emit_count_to(b, all->batch), emit_mul(b, all->classes, all->kept));

    boxes = emit_gather(b, emit_reshape(b, boxes, &SHAPE(UNKNOWN, BOX_SIZE)),
                        emit_add(b, places, emit_expand(b, firsts, 1)), 0);
    return attr_bool(node, "clip_boxes")
               ? emit3(b, OP_ClipByValue, boxes, emit_float(b, 0), emit_float(b, 1))
               : boxes;
}

/* A loop suppresses each class of each image, and TopK merges what is left. */
struct value *combined_suppression_by_loop(struct builder *b, struct node *node)
{
    struct classes all = split_classes(b, node);
    struct value *stacks[2], *total = input(node, COMBINED_TOTAL), *zero = emit_float(b, 0);
    struct value *candidates = emit_mul(b, all.classes, all.kept);

    suppress_each_class(b, node, &all, stacks);
    if (attr_bool(node, "pad_per_class"))
        total =
            emit2(b, OP_Minimum, total, emit_mul(b, all.classes, input(node, COMBINED_PER_CLASS)));

    struct value *scores =
        emit2(b, OP_TopKV2, emit_reshape_to(b, stacks[1], VALUES(all.batch, candidates)),
              emit2(b, OP_Minimum, total, candidates));
    struct value *places = output(scores->def, 1);
    struct value *is_box = emit_with_scalar(b, OP_Greater, scores, -FLT_MAX);
    struct value *labels = emit_cast(b, emit2(b, OP_FloorDiv, places, all.kept), DT_FLOAT);
    struct value *boxes = pick_boxes(b, node, &all, stacks[0], places);

    value_replace(output(node, COMBINED_OUT_SCORES),
                  pad_to(b, emit_select(b, is_box, scores, zero), 2, 1, total));
    value_replace(output(node, COMBINED_OUT_CLASSES),
                  pad_to(b, emit_select(b, is_box, labels, zero), 2, 1, total));
    value_replace(output(node, COMBINED_OUT_COUNTS),
                  emit_reduce(b, OP_Sum, emit_cast(b, is_box, DT_INT32), emit_ints(b, 1), false));
    return pad_to(b, emit_select(b, emit_expand(b, is_box, 2), boxes, zero), 3, 1, total);
}
