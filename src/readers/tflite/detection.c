/* TFLite's non-maximum suppression, and the custom op that ends the Object Detection API's SSD
 * models. */
#include <math.h>

#include "readers/tflite/reader.h"

enum { MOST_DETECTIONS = 1 << 16 };

struct detection_options {
    double most, classes, classes_per_box, most_per_class, is_by_class, least_score, most_overlap,
        scales[4];
};

struct value *tflite_suppress(struct builder *b, struct imported_op *c)
{
    if (c->twin == OP_NonMaxSuppressionV5 && !is_uniformly(c->in[5], 0) &&
        !is_uniformly(c->in[3], 1))
        return refuse_op(
            c, "the interpreter and TensorFlow disagree on soft suppression with an iou_threshold");

    struct node *node = emit_node(b, c->twin, (struct values){c->in, c->in_count},
                                  ATTRS(BOOL_ATTR("pad_to_max_output_size", true)));

    for (int i = 1; i < MIN(c->out_count, node->output_count); i++)
        c->out[i] = output(node, i);
    return output(node, 0);
}

static bool is_count(double number)
{
    return number >= 1 && number <= MOST_DETECTIONS;
}

static struct detection_options read_detection_options(struct imported_op *c)
{
    struct detection_options o = {.most_per_class = 100};
    double ignored;
    const struct {
        const char *key;
        double *value;
    } known[] = {{"max_detections", &o.most},
                 {"num_classes", &o.classes},
                 {"max_classes_per_detection", &o.classes_per_box},
                 {"detections_per_class", &o.most_per_class},
                 {"use_regular_nms", &o.is_by_class},
                 {"nms_score_threshold", &o.least_score},
                 {"nms_iou_threshold", &o.most_overlap},
                 {"y_scale", &o.scales[0]},
                 {"x_scale", &o.scales[1]},
                 {"h_scale", &o.scales[2]},
                 {"w_scale", &o.scales[3]},
                 {"_output_quantized", &ignored},
                 {"_support_output_type_float_in_quantized_op", &ignored}};
    flex_entry_vec entries = {0};

    if (!flex_read_numbers(call_of(c)->custom_options, &entries))
        refuse_op(c, "its options cannot be read");
    for (int i = 0; i < entries.count; i++) {
        size_t at = 0;

        while (at < COUNT_OF(known) && !streq(known[at].key, entries.items[i].key))
            at++;
        if (at < COUNT_OF(known))
            *known[at].value = entries.items[i].value;
        else
            refuse_op(c, "its option %.60s is not understood", entries.items[i].key);
    }
    vec_free(&entries);
    if (!is_count(o.most) || !is_count(o.classes) || !is_count(o.most_per_class) ||
        o.classes_per_box != 1)
        refuse_op(c, "it needs max_detections, num_classes, and a max_classes_per_detection of 1");
    return o;
}

/* Encodings and anchors are y, x, height and width. Gives top, left, bottom and right. */
static struct value *emit_decoded(struct builder *b, struct value *encodings, struct value *anchors,
                                  const double *scales)
{
    float divisors[] = {(float)scales[0], (float)scales[1], (float)scales[2], (float)scales[3]};
    struct node *own =
        emit_split(b,
                   emit_div(b, emit_slice(b, encodings, 1, 0, 4, 1),
                            emit_tensor(b, tensor_from(DT_FLOAT, &SHAPE(4), divisors))),
                   1, 2);
    struct node *anchor = emit_split(b, anchors, 1, 2);
    struct value *centres =
        emit_add(b, emit_mul(b, output(own, 0), output(anchor, 1)), output(anchor, 0));
    struct value *halves =
        emit_mul(b, emit1(b, OP_Exp, output(own, 1)), emit_scaled(b, output(anchor, 1), 0.5));

    return emit_concat(b, VALUES(emit_sub(b, centres, halves), emit_add(b, centres, halves)), 1);
}

/* Each box competes with its best class. The results are boxes, classes, scores and their count. */
static void emit_fast_suppression(struct builder *b, struct value *boxes, struct value *scores,
                                  struct values limits, struct value **results)
{
    struct value *best = emit_reduce(b, OP_Max, scores, emit_int(b, 1), false),
                 *most = limits.items[0];
    struct value *kept =
        emit(b, OP_NonMaxSuppressionV4, VALUES(boxes, best, most, limits.items[1], limits.items[2]),
             ATTRS(BOOL_ATTR("pad_to_max_output_size", true)));
    struct value *count = output(kept->def, 1),
                 *is_real = emit2(b, OP_Less, emit_count_to(b, most), count);
    struct value *parts[] = {
        boxes, emit_cast(b, emit2(b, OP_ArgMax, scores, emit_int(b, 1)), DT_FLOAT), best};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        results[i] = emit_expand(
            b, emit_masked(b, is_real, emit_gather(b, parts[i], kept, 0), emit_float(b, 0)), 0);
    results[3] = emit_expand(b, count, 0);
}

/* The interpreter keeps a score that equals the threshold, and TensorFlow does not. */
struct value *tflite_detect(struct builder *b, struct imported_op *c)
{
    struct detection_options o = read_detection_options(c);
    int64_t background = c->refusal ? 0 : fixed_size(c, c->in[1], 2) - (int64_t)o.classes;

    if (c->refusal || background < 0 || background > 1 || c->out_count != 4)
        return refuse_op(c, "its scores do not fit num_classes, or it lacks its four outputs");

    struct value *boxes = emit_decoded(b, emit_squeeze(b, c->in[0], 0), c->in[2], o.scales),
                 *scores = emit_slice(b, c->in[1], 2, background, 0, 1);
    struct value *most = emit_int(b, (int64_t)o.most), *overlap = emit_float(b, o.most_overlap),
                 *least = emit_float(b, nextafterf((float)o.least_score, -INFINITY));

    if (o.is_by_class == 0) {
        emit_fast_suppression(b, boxes, emit_squeeze(b, scores, 0), VALUES(most, overlap, least),
                              c->out);
    } else {
        struct node *node =
            emit_node(b, OP_CombinedNonMaxSuppression,
                      VALUES(emit_expand(b, emit_expand(b, boxes, 1), 0), scores,
                             emit_int(b, (int64_t)o.most_per_class), most, overlap, least),
                      ATTRS(BOOL_ATTR("clip_boxes", false)));

        for (int i = 0; i < 4; i++)
            c->out[i] = output(node, i % 3 == 0 ? i : 3 - i);
    }
    c->out[3] = emit_cast(b, c->out[3], DT_FLOAT);
    return c->out[0];
}
