/* Decomposes batch normalizations into arithmetic, or into the inference form with channels last.
 */
#include "ops/nn/gradient.h"
#include "passes/decompose/decompose.h"

enum { SCALE = 1, OFFSET, MEAN, VARIANCE };

static int batch_norm_rank(const struct node *node)
{
    return rank_of(output(node, 0));
}

static int batch_norm_axis(const struct node *node)
{
    return starts_with(attr_string(node, "data_format"), "NC") ? 1 : batch_norm_rank(node) - 1;
}

static struct value *along_channels(struct builder *b, const struct node *node,
                                    struct value *vector)
{
    int later_axes = batch_norm_rank(node) - 1 - batch_norm_axis(node);

    return later_axes > 0 ? emit_with_unit_axes(b, vector, later_axes) : vector;
}

/* Replaces outputs 1 and 2 by the running statistics, and 3 and 4 by those that were used. */
static void replace_statistics(struct builder *b, struct node *node, struct value *const running[2],
                               struct value *const used[2])
{
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), i > VARIANCE ? emit_float(b, 0)
                                       : i < MEAN   ? running[i - 1]
                                                    : used[i - MEAN]);
}

/* running = (1 - rate) * running + rate * seen, with Bessel's correction of the variance */
static void replace_by_batch_statistics(struct builder *b, struct node *node, struct value *mean,
                                        struct value *variance)
{
    float rate = attr_float(node, "exponential_avg_factor");
    struct value *samples = emit_cast(
        b, emit2(b, OP_FloorDiv, emit1(b, OP_Size, input(node, 0)), emit1(b, OP_Size, mean)),
        DT_FLOAT);
    struct value *correction =
        emit_div(b, samples, emit_at_least(b, emit_add_int(b, samples, -1), 1));
    struct value *used[] = {emit_flatten(b, mean), emit_flatten(b, variance)};
    struct value *running[] = {used[0], emit_mul(b, used[1], correction)};

    for (int i = 0; rate != 1 && i < 2; i++)
        running[i] = emit_add(b, emit_scaled(b, input(node, MEAN + i), 1 - rate),
                              emit_scaled(b, running[i], rate));
    replace_statistics(b, node, running, used);
}

/* batch_norm(x, training) => (x - mean(x)) * rsqrt(variance(x) + epsilon) * scale + offset */
struct value *expand_batch_statistics(struct builder *b, struct node *node)
{
    if (!attr_bool(node, "is_training"))
        return NULL;

    struct axes channels = axes_between(batch_norm_axis(node), batch_norm_axis(node) + 1);
    struct value *axes = emit_axes(b, axes_except(channels, batch_norm_rank(node)));
    struct value *mean = emit_reduce(b, OP_Mean, input(node, 0), axes, true);
    struct value *centred = emit_sub(b, input(node, 0), mean);
    struct value *variance = emit_reduce(b, OP_Mean, emit1(b, OP_Square, centred), axes, true);
    struct value *factor =
        emit1(b, OP_Rsqrt, emit_shifted(b, variance, attr_float(node, "epsilon")));

    replace_by_batch_statistics(b, node, mean, variance);
    factor = emit_mul(b, factor, along_channels(b, node, input(node, SCALE)));
    return emit_add(b, emit_mul(b, centred, factor), along_channels(b, node, input(node, OFFSET)));
}

/* An inference batch norm => one with channels last, whose other outputs come from its inputs */
struct value *plain_batch_norm(struct builder *b, struct node *node)
{
    int rank = batch_norm_rank(node);
    int64_t there[MAX_RANK] = {0}, back[MAX_RANK] = {0};
    struct value *statistics[] = {input(node, MEAN), input(node, VARIANCE)};
    bool is_plain = !starts_with(attr_string(node, "data_format"), "NC");

    for (int i = 1; i < node->output_count; i++)
        is_plain = is_plain && !output(node, i)->uses;
    if (is_plain)
        return NULL;
    order_moving(batch_norm_axis(node), rank - 1, rank, there);
    order_moving(rank - 1, batch_norm_axis(node), rank, back);
    replace_statistics(b, node, statistics, statistics);

    const char *layout = rank == 5 ? "NDHWC" : "NHWC";
    struct value *y =
        emit_like(b, node->op, node,
                  VALUES(emit_transpose(b, input(node, 0), there, rank), input(node, SCALE),
                         input(node, OFFSET), statistics[0], statistics[1]),
                  ATTRS(STRING_ATTR("data_format", layout)));

    return emit_transpose(b, y, back, rank);
}

/* batch_norm_with_global_normalization(x, mean, variance, offset, scale) => fused_batch_norm */
struct value *global_norm_to_batch_norm(struct builder *b, struct node *node)
{
    struct value *scale = attr_bool(node, "scale_after_normalization")
                              ? input(node, 4)
                              : emit1(b, OP_OnesLike, input(node, 3));

    return emit(b, OP_FusedBatchNormV3,
                VALUES(input(node, 0), scale, input(node, 3), input(node, 1), input(node, 2)),
                ATTRS(FLOAT_ATTR("epsilon", attr_float(node, "variance_epsilon")),
                      BOOL_ATTR("is_training", false)));
}

/* In training, x also acts through the batch's statistics, which takes two means off the gradient.
 */
struct value *expand_batch_norm_gradient(struct builder *b, struct node *node)
{
    struct axes channels = axes_between(batch_norm_axis(node), batch_norm_axis(node) + 1);
    struct value *axes = emit_axes(b, axes_except(channels, batch_norm_rank(node)));
    struct value *gradient = input(node, NORM_GRADIENT),
                 *none = emit_tensor(b, tensor_new(DT_FLOAT, &SHAPE(0)));
    struct value *factor = along_channels(
        b, node,
        emit1(b, OP_Rsqrt,
              emit_shifted(b, input(node, NORM_VARIANCE), attr_float(node, "epsilon"))));
    struct value *normal = emit_mul(
        b, emit_sub(b, input(node, NORM_X), along_channels(b, node, input(node, NORM_MEAN))),
        factor);
    struct value *weighted = emit_mul(b, gradient, normal), *direct = gradient;

    if (attr_bool(node, "is_training"))
        direct = emit_sub(b, emit_sub(b, gradient, emit_reduce(b, OP_Mean, gradient, axes, true)),
                          emit_mul(b, normal, emit_reduce(b, OP_Mean, weighted, axes, true)));
    factor = emit_mul(b, factor, along_channels(b, node, input(node, NORM_SCALE)));
    return replace_outputs(node, (struct value *[]){emit_mul(b, direct, factor),
                                                    emit_reduce(b, OP_Sum, weighted, axes, false),
                                                    emit_reduce(b, OP_Sum, gradient, axes, false),
                                                    none, none});
}
