/* Lowers the pools and the batch normalizations. */
#include <float.h>
#include <math.h>

#include "passes/lower/window.h"

enum { SCALE = 1, OFFSET, MEAN, VARIANCE };

/* MaxPoolV2(x, constants) => MaxPool(x) */
static struct value *pool_operands_to_attributes(struct builder *b, struct node *node)
{
    struct ints sizes, strides;

    if (!known_ints(input(node, 1), &sizes) || !known_ints(input(node, 2), &strides))
        return NULL;
    return emit_like(b, OP_MaxPool, node, VALUES(input(node, 0)),
                     ATTRS(LIST_ATTR("ksize", ATTR_INT, sizes.count, sizes.at),
                           LIST_ATTR("strides", ATTR_INT, strides.count, strides.at)));
}

/* max_pool(x, EXPLICIT) => max_pool(pad(x, lowest), VALID) */
static struct value *write_out_pool_padding(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.padding != PADDING_EXPLICIT)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, -FLT_MAX);

    return emit_window_op(b, OP_MaxPool, node, VALUES(x), &window);
}

/* max_pool(x) across channels => the maximum of each block of them */
static struct value *pool_channels_by_reducing(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct window window;

    if (!window_of_node(node, &window) || window.channel_size == 1)
        return NULL;

    struct value *size = emit_int(b, window.channel_size);
    struct value *blocks = emit2(b, OP_FloorDiv, emit_dim(b, x, 3), size);

    return emit_reduce(b, OP_Max,
                       emit_reshape_to(b, x, VALUES(emit_sizes(b, x, 0, 3), blocks, size)),
                       emit_ints(b, 4), false);
}

static struct value *emit_flat_pool(struct builder *b, const struct node *node, struct value *x,
                                    struct window window)
{
    if (window_taps(&window) == 1 && !has_stride(&window))
        return x;
    return emit_window_op(b, node->op == OP_MaxPool3D ? OP_MaxPool : OP_AvgPool, node, VALUES(x),
                          &window);
}

/* A 3-D pool is a 2-D one over each plane, then one over the depth. */
static struct value *pool_3d_by_planes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct window window;

    if (!window_of_node(node, &window))
        return NULL;

    struct value *planes = emit_flat_pool(
        b, node, emit_reshape_to(b, x, VALUES(emit_size(b, x, 0, 2), emit_sizes(b, x, 2, 5))),
        flat_window(&window, 1, 2));
    struct value *stacks = emit_reshape_to(
        b, planes, VALUES(emit_sizes(b, x, 0, 2), emit_size(b, planes, 1, 3), emit_dim(b, x, 4)));
    struct value *y = emit_flat_pool(b, node, stacks, flat_window(&window, 0, UNKNOWN));

    return emit_reshape_to(b, y, VALUES(emit_sizes(b, y, 0, 2), emit_sizes(b, planes, 1, 4)));
}

/* The index in x of each window's first tap, even if that lies in the padding. */
static struct value *window_origins(struct builder *b, const struct node *node, struct value *x,
                                    struct value *maxima, const struct window *window)
{
    struct value *origins = emit_with_scalar(b, OP_Mul, emit_count_to(b, emit_dim(b, x, 0)),
                                             attr_bool(node, "include_batch_in_index"));

    for (int axis = 1; axis < 4; axis++) {
        struct value *size = emit_dim(b, x, axis);
        struct value *starts = emit_count_to(b, emit_dim(b, maxima, axis));

        if (axis < 3)
            starts = emit_sub(b, emit_mul(b, starts, emit_int(b, window->axes[axis - 1].stride)),
                              emit_padding_before(b, window, axis - 1, size));
        origins = emit_add(b, emit_expand(b, emit_mul(b, origins, size), axis), starts);
    }
    return origins;
}

/* How far from there the first tap that equals the maximum lies. */
static struct value *find_maxima(struct builder *b, struct value *x, struct value *maxima,
                                 struct window window)
{
    struct value *padded = emit_padded_image(b, x, &window, -INFINITY), *found = NULL;
    struct value *row_step = emit_size(b, x, 2, 4), *column_step = emit_dim(b, x, 3);

    for (int64_t y = window.axes[0].size - 1; y >= 0; y--) {
        struct value *rows = emit_tap(b, padded, &window, 0, y);

        for (int64_t column = window.axes[1].size - 1; column >= 0; column--) {
            struct value *distance = emit_add(b, emit_mul(b, row_step, emit_int(b, y)),
                                              emit_mul(b, column_step, emit_int(b, column)));
            struct value *is_largest =
                emit2(b, OP_GreaterEqual, emit_tap(b, rows, &window, 1, column), maxima);

            found = found ? emit_select(b, is_largest, distance, found) : distance;
        }
    }
    return found;
}

/* max_pool_with_argmax(x) => max_pool(x), and a search of the taps for it */
static struct value *expand_argmax_pool(struct builder *b, struct node *node)
{
    struct value *x = emit_cast(b, input(node, 0), DT_FLOAT);
    struct window window;

    if (!window_of_node(node, &window) || window_taps(&window) > MOST_PIECES)
        return NULL;

    struct value *maxima = emit_window_op(b, OP_MaxPool, node, VALUES(x), &window);

    value_replace(output(node, 1), emit_add(b, window_origins(b, node, x, maxima, &window),
                                            find_maxima(b, x, maxima, window)));
    return emit_cast(b, maxima, dtype_of(input(node, 0)));
}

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

/* Outputs 1 and 2 are the running statistics, and 3 and 4 those that were used. */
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
        emit2(b, OP_RealDiv, samples, emit_at_least(b, emit_add_int(b, samples, -1), 1));
    struct value *used[] = {emit_flatten(b, mean), emit_flatten(b, variance)};
    struct value *running[] = {used[0], emit_mul(b, used[1], correction)};

    for (int i = 0; rate != 1 && i < 2; i++)
        running[i] = emit_add(b, emit_with_scalar(b, OP_Mul, input(node, MEAN + i), 1 - rate),
                              emit_with_scalar(b, OP_Mul, running[i], rate));
    replace_statistics(b, node, running, used);
}

/* batch_norm(x, training) => (x - mean(x)) * rsqrt(variance(x) + epsilon) * scale + offset */
static struct value *expand_batch_statistics(struct builder *b, struct node *node)
{
    int64_t others[MAX_RANK];
    int count = 0;

    if (!attr_bool(node, "is_training"))
        return NULL;
    for (int i = 0; i < batch_norm_rank(node); i++)
        if (i != batch_norm_axis(node))
            others[count++] = i;

    struct value *axes = emit_int_vector(b, others, count);
    struct value *mean = emit_reduce(b, OP_Mean, input(node, 0), axes, true);
    struct value *centred = emit_sub(b, input(node, 0), mean);
    struct value *variance = emit_reduce(b, OP_Mean, emit1(b, OP_Square, centred), axes, true);
    struct value *factor =
        emit1(b, OP_Rsqrt, emit_with_scalar(b, OP_AddV2, variance, attr_float(node, "epsilon")));

    replace_by_batch_statistics(b, node, mean, variance);
    factor = emit_mul(b, factor, along_channels(b, node, input(node, SCALE)));
    return emit_add(b, emit_mul(b, centred, factor), along_channels(b, node, input(node, OFFSET)));
}

/* An inference batch norm with its channels last. Its other outputs come from its inputs. */
static struct value *plain_batch_norm(struct builder *b, struct node *node)
{
    int rank = batch_norm_rank(node);
    int64_t there[MAX_RANK] = {0}, back[MAX_RANK] = {0};
    struct value *statistics[] = {input(node, MEAN), input(node, VARIANCE)};
    bool is_plain = !starts_with(attr_string(node, "data_format"), "NC");

    for (int i = 1; i < node->output_count; i++)
        is_plain = is_plain && !output(node, i)->uses;
    if (is_plain)
        return NULL;
    for (int i = 1; i < rank; i++) {
        there[i] = batch_norm_axis(node) == 1 ? i % (rank - 1) + 1 : i;
        back[there[i]] = i;
    }
    replace_statistics(b, node, statistics, statistics);

    const char *layout = rank == 5 ? "NDHWC" : "NHWC";
    struct value *y =
        emit_like(b, node->op, node,
                  VALUES(emit_transpose(b, input(node, 0), there, rank), input(node, SCALE),
                         input(node, OFFSET), statistics[0], statistics[1]),
                  ATTRS(STRING_ATTR("data_format", layout)));

    return emit_transpose(b, y, back, rank);
}

/* The inputs are x, mean, variance, offset and scale. */
static struct value *global_norm_to_batch_norm(struct builder *b, struct node *node)
{
    struct value *scale = attr_bool(node, "scale_after_normalization")
                              ? input(node, 4)
                              : emit1(b, OP_OnesLike, input(node, 3));

    return emit(b, OP_FusedBatchNormV3,
                VALUES(input(node, 0), scale, input(node, 3), input(node, 1), input(node, 2)),
                ATTRS(FLOAT_ATTR("epsilon", attr_float(node, "variance_epsilon")),
                      BOOL_ATTR("is_training", false)));
}

#define POOL_RULES(op) RULE(op, empty_to_zeros), RULE(op, channels_to_last)
#define BATCH_NORM_RULES(op) RULE(op, expand_batch_statistics), RULE(op, plain_batch_norm)

static const struct rule rules[] = {
    RULE(MaxPoolV2, pool_operands_to_attributes),
    POOL_RULES(MaxPool),
    RULE(MaxPool, pool_channels_by_reducing),
    RULE(MaxPool, window_in_float),
    RULE(MaxPool, write_out_pool_padding),
    POOL_RULES(AvgPool),
    POOL_RULES(MaxPool3D),
    RULE(MaxPool3D, pool_3d_by_planes),
    POOL_RULES(AvgPool3D),
    RULE(AvgPool3D, pool_3d_by_planes),
    RULE(MaxPoolWithArgmax, expand_argmax_pool),
    BATCH_NORM_RULES(FusedBatchNorm),
    BATCH_NORM_RULES(FusedBatchNormV2),
    BATCH_NORM_RULES(FusedBatchNormV3),
    RULE(BatchNormWithGlobalNormalization, global_norm_to_batch_norm),
};

const struct rule_set lower_pool_rules = RULE_SET(rules);
