/* Non-maximum suppression: hard, soft, and combined over batches and classes. */
#include "ops/image/suppression.h"

#include <float.h>
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

struct scored_box {
    float score;
    int index;    /* of the box */
    int label;    /* its class */
    int compared; /* it has been weighed against this many of the chosen */
};

typedef VEC(struct scored_box) candidate_vec;

struct suppression {
    const float *boxes, *scores;
    int64_t count, box_step, score_step;
    int64_t most;
    float iou_threshold, least_score, sigma;
};

/* TensorFlow counts boxes in an int32. */
static bool require_boxes(struct shape_call *call, const struct shape *boxes,
                          const struct shape *scores)
{
    for (int i = NMS_MOST; i < call->in_count; i++)
        if (!require_count(call, i, 1))
            return false;
    if (shape_elements(&call->in[NMS_SCORES].shape) > INT32_MAX)
        return bad_input(call->err, "there are too many boxes");
    return require_shape(call, NMS_BOXES, boxes) && require_shape(call, NMS_SCORES, scores);
}

bool shape_nms(struct shape_call *call)
{
    int64_t boxes = shape_dim(&call->in[NMS_BOXES].shape, 0), most;
    bool has_scores = call->node->op == OP_NonMaxSuppressionV5;
    bool is_padded = has_flag(call->node, "pad_to_max_output_size");

    call->out[0].dtype = call->out[call->out_count - 1].dtype = DT_INT32;
    if (!require_boxes(call, &SHAPE(UNKNOWN, BOX_SIZE), &SHAPE(boxes)) ||
        !size_from_input(call, NMS_MOST, &most))
        return false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape =
            i == 0 || (i == 1 && has_scores) ? SHAPE(is_padded ? most : UNKNOWN) : SCALAR_SHAPE;
    return true;
}

bool shape_combined_nms(struct shape_call *call)
{
    struct shape boxes = input_shape(call, NMS_BOXES, 4);
    int64_t batch = boxes.dims[0], classes = shape_dim(&call->in[NMS_SCORES].shape, 2);
    int64_t per_class, total;

    call->out[COMBINED_OUT_COUNTS].dtype = DT_INT32;
    if (!require_boxes(call, &SHAPE(UNKNOWN, UNKNOWN, boxes.dims[2] == 1 ? 1 : classes, BOX_SIZE),
                       &SHAPE(batch, boxes.dims[1], UNKNOWN)) ||
        !size_from_input(call, COMBINED_PER_CLASS, &per_class) ||
        !size_from_input(call, COMBINED_TOTAL, &total))
        return false;
    if (per_class == 0 || total == 0)
        return bad_input(call->err, "the limits on the number of boxes must be positive");
    dim_merge(&batch, shape_dim(&call->in[NMS_SCORES].shape, 0));
    if (attr_bool(call->node, "pad_per_class"))
        total = MIN(total, dim_mul(per_class, classes)); /* UNKNOWN is the least of all */
    call->out[COMBINED_OUT_BOXES].shape = SHAPE(batch, total, BOX_SIZE);
    call->out[COMBINED_OUT_SCORES].shape = SHAPE(batch, total);
    call->out[COMBINED_OUT_CLASSES].shape = SHAPE(batch, total);
    call->out[COMBINED_OUT_COUNTS].shape = SHAPE(batch);
    return true;
}

/* Returns the intersection over union of two boxes, each two opposite corners in either order. */
static float overlap(const float *a, const float *b)
{
    float area_a = fabsf(a[2] - a[0]) * fabsf(a[3] - a[1]);
    float area_b = fabsf(b[2] - b[0]) * fabsf(b[3] - b[1]), shared = 1;

    if (area_a <= 0 || area_b <= 0)
        return 0;
    for (int i = 0; i < 2; i++) {
        float low = MAX(MIN(a[i], a[i + 2]), MIN(b[i], b[i + 2]));
        float high = MIN(MAX(a[i], a[i + 2]), MAX(b[i], b[i + 2]));

        shared *= MAX(high - low, 0);
    }
    return shared / (area_a + area_b - shared);
}

/* Best first. No score is NaN. */
static int compare_candidates(const void *first, const void *second)
{
    const struct scored_box *a = first, *b = second;

    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->label != b->label ? a->label - b->label : a->index - b->index;
}

static void sift_down(candidate_vec *heap, int at)
{
    while (at < heap->count / 2) {
        struct scored_box *items = heap->items, moving = items[at];
        int child = 2 * at + 1;

        child +=
            child + 1 < heap->count && compare_candidates(&items[child + 1], &items[child]) < 0;
        if (compare_candidates(&items[child], &moving) >= 0)
            return;
        items[at] = items[child];
        items[child] = moving;
        at = child;
    }
}

/* Compares a box with those chosen since its last turn. Returns false if it is suppressed. */
static bool weigh(const struct suppression *job, struct scored_box *candidate,
                  const struct scored_box *chosen, int chosen_count)
{
    for (int i = chosen_count - 1; i >= candidate->compared; i--) {
        float iou = overlap(job->boxes + candidate->index * job->box_step,
                            job->boxes + chosen[i].index * job->box_step);

        if (job->sigma > 0)
            candidate->score *= expf(-0.5F / job->sigma * iou * iou);
        else if (iou > job->iou_threshold)
            return false;
        if (!(candidate->score > job->least_score))
            return false;
    }
    candidate->compared = chosen_count;
    return true;
}

/* Appends the boxes that survive, best first. */
static void suppress(const struct suppression *job, int label, candidate_vec *chosen)
{
    candidate_vec heap = {0};
    int first = chosen->count;

    for (int i = 0; i < job->count; i++)
        if (job->scores[i * job->score_step] > job->least_score)
            vec_push(&heap, (struct scored_box){job->scores[i * job->score_step], i, label, 0});
    for (int i = heap.count / 2 - 1; i >= 0; i--)
        sift_down(&heap, i);
    while (heap.count > 0 && chosen->count - first < job->most) {
        struct scored_box *best = &heap.items[0];
        float before = best->score;
        bool survives = chosen->count == first ||
                        weigh(job, best, chosen->items + first, chosen->count - first);

        if (survives && best->score == before)
            vec_push(chosen, *best);
        if (!survives || best->score == before)
            *best = vec_pop(&heap);
        sift_down(&heap, 0);
    }
    vec_free(&heap);
}

static bool check_thresholds(const struct suppression *job, struct diagnostic *err)
{
    if (!(job->iou_threshold >= 0 && job->iou_threshold <= 1))
        return bad_input(err, "iou_threshold is %g, outside [0, 1]", job->iou_threshold);
    return job->sigma >= 0 || bad_input(err, "soft_nms_sigma cannot be %g", job->sigma);
}

static float scalar_or(const struct kernel_call *call, int index, float otherwise)
{
    return index < call->in_count ? call->in[index]->f32[0] : otherwise;
}

static bool write_chosen(struct kernel_call *call, const candidate_vec *chosen)
{
    bool has_scores = call->node->op == OP_NonMaxSuppressionV5;

    for (int i = 0; i <= has_scores; i++) {
        if (!call->out[i] && !kernel_output(call, i, &SHAPE(chosen->count)))
            return false;
        tensor_clear(call->out[i]);
    }
    for (int i = 0; i < chosen->count; i++) {
        call->out[0]->i32[i] = chosen->items[i].index;
        if (has_scores)
            call->out[1]->f32[i] = chosen->items[i].score;
    }
    if (call->out_count > 1)
        call->out[call->out_count - 1]->i32[0] = chosen->count;
    return true;
}

bool cpu_nms(struct kernel_call *call)
{
    struct suppression job = {.boxes = call->in[NMS_BOXES]->f32,
                              .scores = call->in[NMS_SCORES]->f32,
                              .count = call->in[NMS_SCORES]->count,
                              .box_step = BOX_SIZE,
                              .score_step = 1,
                              .most = tensor_get_int(call->in[NMS_MOST], 0),
                              .iou_threshold = call->in_count > NMS_IOU
                                                   ? call->in[NMS_IOU]->f32[0]
                                                   : attr_float(call->node, "iou_threshold"),
                              .least_score = scalar_or(call, NMS_LEAST_SCORE, -FLT_MAX),
                              .sigma = scalar_or(call, NMS_SIGMA, 0)};
    candidate_vec chosen = {0};

    if (!check_thresholds(&job, call->err))
        return false;
    suppress(&job, 0, &chosen);

    bool ok = write_chosen(call, &chosen);

    vec_free(&chosen);
    return ok;
}

static const float *first_box(const struct tensor *boxes, int64_t image, int label)
{
    const int64_t *dims = boxes->shape.dims;

    return boxes->f32 + (image * dims[1] * dims[2] + label % dims[2]) * BOX_SIZE;
}

static void combine_image(const struct kernel_call *call, struct suppression job, int64_t image)
{
    const struct tensor *boxes = call->in[NMS_BOXES];
    struct tensor *const *out = call->out;
    int64_t total = out[COMBINED_OUT_SCORES]->shape.dims[1];
    bool clips = attr_bool(call->node, "clip_boxes");
    candidate_vec chosen = {0};

    for (int label = 0; label < job.score_step; label++) {
        job.boxes = first_box(boxes, image, label);
        job.scores = call->in[NMS_SCORES]->f32 + image * job.count * job.score_step + label;
        suppress(&job, label, &chosen);
    }
    if (chosen.count > 0)
        qsort(chosen.items, (size_t)chosen.count, sizeof *chosen.items, compare_candidates);
    out[COMBINED_OUT_COUNTS]->i32[image] = (int32_t)MIN(chosen.count, total);
    for (int i = 0; i < MIN(chosen.count, total); i++) {
        const struct scored_box *pick = &chosen.items[i];
        const float *box = first_box(boxes, image, pick->label) + pick->index * job.box_step;

        for (int k = 0; k < BOX_SIZE; k++)
            out[COMBINED_OUT_BOXES]->f32[(image * total + i) * BOX_SIZE + k] =
                clips ? fmaxf(fminf(box[k], 1), 0) : box[k];
        out[COMBINED_OUT_SCORES]->f32[image * total + i] = pick->score;
        out[COMBINED_OUT_CLASSES]->f32[image * total + i] = (float)pick->label;
    }
    vec_free(&chosen);
}

bool cpu_combined_nms(struct kernel_call *call)
{
    const struct tensor *scores = call->in[NMS_SCORES];
    struct suppression job = {.count = scores->shape.dims[1],
                              .box_step = call->in[NMS_BOXES]->shape.dims[2] * BOX_SIZE,
                              .score_step = scores->shape.dims[2],
                              .most = tensor_get_int(call->in[COMBINED_PER_CLASS], 0),
                              .iou_threshold = call->in[COMBINED_IOU]->f32[0],
                              .least_score = call->in[COMBINED_LEAST_SCORE]->f32[0]};

    if (!check_thresholds(&job, call->err))
        return false;
    for (int i = 0; i < call->out_count; i++)
        tensor_clear(call->out[i]);
    for (int64_t image = 0; scores->count > 0 && image < scores->shape.dims[0]; image++)
        combine_image(call, job, image);
    return true;
}
