/* Other forms of convolutions and pools, of which the cost model picks those that are faster. */
#include "ir/build/window.h"
#include "passes/optimize/affine.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/passes.h"

enum { LARGEST_STRIDE = 4, WIDEST_DEPTHWISE = 9, MOST_CONCATENATED = 4 };

/* Reads the window of a float32 convolution with channels last, a constant filter and no groups. */
static bool read_window(const struct node *conv, struct window *window)
{
    return dtype_of(output(conv, 0)) == DT_FLOAT && is_constant(input(conv, 1)) &&
           window_of_node(conv, window) && !window->channels_first && !has_dilation(window) &&
           (op_has(conv->op, DEPTHWISE_CONV) || window->groups == 1);
}

/* Parts of a filter keep its name, so that the user's globs find them. */
static struct builder builder_for(const struct value *filter)
{
    return (struct builder){filter->def->graph, filter->def->name};
}

static struct value *emit_taps(struct value *filter, int axis, const int64_t *taps, int count)
{
    struct builder named = builder_for(filter);

    return emit_as_constant(
        &named, emit_gather(&named, filter, emit_int_vector(&named, taps, count), axis));
}

/*
 * Along one axis, the outputs `phase`, `phase` + stride, ... of a transposed convolution are a
 * plain convolution by every stride-th tap, in reverse. Makes `axis` that one's, and returns its
 * filter.
 */
static struct value *emit_phase_filter(struct value *filter, int index, struct window_axis *axis,
                                       int64_t phase)
{
    int64_t first = (phase + axis->before) % axis->stride,
            ahead = (phase + axis->before) / axis->stride, taps[MAX_RANK];
    int64_t count = (axis->size - first + axis->stride - 1) / axis->stride;

    if (count <= ahead || count > MAX_RANK)
        return NULL;
    for (int i = 0; i < count; i++)
        taps[i] = first + (count - 1 - i) * axis->stride;
    *axis = (struct window_axis){
        .size = count, .stride = 1, .dilation = 1, .before = count - 1 - ahead, .after = ahead};
    return emit_taps(filter, index, taps, (int)count);
}

static struct value *emit_phase(struct builder *b, const struct node *node, struct window window,
                                const int64_t *phases)
{
    struct value *filter = input(node, 1);
    struct builder named = builder_for(filter);

    for (int i = 0; filter && i < 2; i++)
        filter = emit_phase_filter(filter, i, &window.axes[i], phases[i]);
    if (!filter)
        return NULL;
    filter = emit_as_constant(&named, emit_transpose(&named, filter, (int64_t[]){0, 1, 3, 2}, 4));
    window.padding = window_taps(&window) == 1 ? PADDING_VALID : PADDING_EXPLICIT;
    return emit_window_op(b, OP_Conv2D, node, VALUES(input(node, 2), filter), &window);
}

/* Whether the result is exactly `stride` times as large as the image. Fills in open padding. */
static bool enlarges_evenly(const struct node *node, struct window *window)
{
    for (int i = 0; i < 2; i++) {
        struct window_axis *axis = &window->axes[i];

        if (axis->stride > LARGEST_STRIDE || axis->size < axis->stride || axis->in == UNKNOWN ||
            axis->in != dim_mul(dim_of(input(node, 2), i + 1), axis->stride))
            return false;
    }
    return true;
}

/* conv_transpose(x, w) => a convolution for each position within a stride, interleaved */
static struct value *transpose_by_phases(struct builder *b, struct node *node)
{
    struct value *rows[LARGEST_STRIDE], *columns[LARGEST_STRIDE];
    struct window window;

    if (!read_window(node, &window) || !enlarges_evenly(node, &window))
        return NULL;

    const struct window_axis *down = &window.axes[0], *across = &window.axes[1];

    for (int y = 0; y < down->stride; y++) {
        for (int x = 0; x < across->stride; x++)
            if (!(columns[x] = emit_phase(b, node, window, (int64_t[]){y, x})))
                return NULL;
        rows[y] = emit_concat(b, (struct values){columns, (int)across->stride}, 3);
    }
    return emit_reshape(b, emit_concat(b, (struct values){rows, (int)down->stride}, 2),
                        &SHAPE(UNKNOWN, down->in, across->in, window.in_channels));
}

/* Emits the 3x3 taps that lie `reach` from the centre. Those on its row or column may be zeroed. */
static struct value *emit_ring(struct value *filter, const int64_t *reach)
{
    struct builder named = builder_for(filter);
    struct tensor *mask = tensor_new(DT_FLOAT, &SHAPE(3, 3, 1, 1));

    /* The rings of reach 1 count the middle row and column. */
    for (int i = 0; i < mask->count; i++)
        mask->f32[i] = (float)((i / 3 != 1 || reach[0] == 1) && (i % 3 != 1 || reach[1] == 1));
    for (int axis = 0; axis < 2; axis++) {
        int64_t centre = dim_of(filter, axis) / 2;

        filter = emit_taps(filter, axis,
                           (int64_t[]){centre - reach[axis], centre, centre + reach[axis]}, 3);
    }
    return emit_as_constant(&named, emit_mul(&named, filter, emit_tensor(&named, mask)));
}

static bool is_wide_and_centred(const struct window_axis *axis)
{
    return axis->size % 2 == 1 && axis->size >= 3 && axis->size <= WIDEST_DEPTHWISE &&
           axis->stride == 1;
}

/* A 7x7 depthwise convolution => the sum of nine 3x3 ones, dilated by 1, 2 and 3 each way */
static struct value *depthwise_by_rings(struct builder *b, struct node *node)
{
    struct value *sum = NULL;
    struct window window;

    if (!read_window(node, &window) || window.padding != PADDING_SAME ||
        window_taps(&window) == 9 || !is_wide_and_centred(&window.axes[0]) ||
        !is_wide_and_centred(&window.axes[1]))
        return NULL;
    for (int64_t y = 1; y <= window.axes[0].size / 2; y++) {
        for (int64_t x = 1; x <= window.axes[1].size / 2; x++) {
            struct value *part =
                emit_like(b, node->op, node,
                          VALUES(input(node, 0), emit_ring(input(node, 1), (int64_t[]){y, x})),
                          ATTRS(INTS_ATTR("dilations", 1, y, x, 1)));

            sum = sum ? emit_add(b, sum, part) : part;
        }
    }
    return sum;
}

/* conv(concat(x, y), w) => conv(x, w[:n]) + conv(y, w[n:]), along the channels */
static struct value *convolve_parts(struct builder *b, struct node *node)
{
    const struct node *concat = made_only_by(input(node, 0), OP_ConcatV2);
    int count = concat ? concat->input_count - 1 : 0;
    struct builder named = builder_for(input(node, 1));
    struct value *sum = NULL;
    struct window window;
    int64_t begin = 0;

    if (!concat || count > MOST_CONCATENATED || known_axis(input(concat, count), 4) != 3 ||
        !read_window(node, &window))
        return NULL;
    for (int i = 0; i < count; i++) {
        int64_t channels = dim_of(input(concat, i), 3);

        if (channels <= 0)
            return NULL;

        struct value *filter = emit_as_constant(
            &named, emit_slice(&named, input(node, 1), 2, begin, begin + channels, 1));
        struct value *part =
            emit_like(b, node->op, node, VALUES(input(concat, i), filter), NO_ATTRS);

        sum = sum ? emit_add(b, sum, part) : part;
        begin += channels;
    }
    return sum;
}

/* mean(x, [1, 2]) => avg_pool(x) over the whole image, and max likewise */
static struct value *reduce_by_pooling(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct ints axes;

    if (dtype_of(x) != DT_FLOAT || rank_of(x) != 4 || shape_product(shape_of(x), 1, 4) <= 0 ||
        !known_ints(input(node, 1), &axes) || axes.count != 2 ||
        (1 << (axes.at[0] & 3) | 1 << (axes.at[1] & 3)) != (1 << 1 | 1 << 2))
        return NULL;

    struct value *pooled =
        emit(b, node->op == OP_Mean ? OP_AvgPool : OP_MaxPool, VALUES(x),
             ATTRS(INTS_ATTR("ksize", 1, dim_of(x, 1), dim_of(x, 2), 1),
                   INTS_ATTR("strides", 1, 1, 1, 1), STRING_ATTR("padding", "VALID")));

    return attr_bool(node, "keep_dims") ? pooled
                                        : emit_reshape(b, pooled, &SHAPE(UNKNOWN, dim_of(x, 3)));
}

static const struct rule rules[] = {
    COSTED_RULE(Conv2DBackpropInput, transpose_by_phases),
    COSTED_RULE(DepthwiseConv2dNative, depthwise_by_rings),
    COSTED_RULE(Conv2D, convolve_parts),
    COSTED_RULE(Mean, reduce_by_pooling),
    COSTED_RULE(Max, reduce_by_pooling),
};

const struct rule_set tune_nn_rules = RULE_SET(rules);
