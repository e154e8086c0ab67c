#include "ops/nn/window.h"

#include <inttypes.h>
#include <strings.h>

#include "ops/core/operands.h"

enum { MOST_OPERANDS = 3 };

static bool extracts_patches(enum op op)
{
    return op == OP_ExtractImagePatches || op == OP_ExtractVolumePatches;
}

static int spatial_rank(const struct node *node)
{
    if (node->op == OP_Conv)
        return MIN(MAX(attr_get(node, "strides")->count - 2, 1), MAX_SPATIAL);
    if (op_among(node->op, OP_Conv3D, OP_Conv3DBackpropInputV2, OP_MaxPool3D, OP_AvgPool3D,
                 OP_MaxPool3DGrad, OP_AvgPool3DGrad, OP_ExtractVolumePatches))
        return 3;
    return node->op == OP_Conv1D ? 1 : 2;
}

static int first_spatial_axis(const struct window *window)
{
    return window->channels_first ? 2 : 1;
}

static int channel_axis(const struct window *window)
{
    return window->channels_first ? 1 : window->rank + 1;
}

int64_t window_extent(const struct window_axis *axis)
{
    return axis->size == UNKNOWN ? UNKNOWN : (axis->size - 1) * axis->dilation + 1;
}

int64_t window_taps(const struct window *window)
{
    return dim_mul(dim_mul(window->axes[0].size, window->axes[1].size), window->axes[2].size);
}

static struct shape side_shape(const struct window *window, bool is_out)
{
    struct shape shape = shape_of_rank(window->rank + 2);

    shape.dims[0] = window->batch;
    shape.dims[channel_axis(window)] = is_out ? window->out_channels : window->in_channels;
    for (int i = 0; i < window->rank; i++)
        shape.dims[first_spatial_axis(window) + i] =
            is_out ? window->axes[i].out : window->axes[i].in;
    return shape;
}

struct shape window_in_shape(const struct window *window)
{
    return side_shape(window, false);
}

struct shape window_out_shape(const struct window *window)
{
    return side_shape(window, true);
}

/* Reads data_format. Case is ignored, since converted models hold it in either. */
static bool read_layout(const struct node *node, struct window *window, struct diagnostic *err)
{
    static const char *const layouts[MAX_SPATIAL][2] = {
        {"NWC", "NCW"}, {"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}};
    static const char *const generic[] = {"CHANNELS_LAST", "CHANNELS_FIRST"};
    const char *const *names = node->op == OP_Conv ? generic : layouts[window->rank - 1];
    const char *layout =
        attr_find(node, "data_format") ? attr_string(node, "data_format") : names[0];

    window->channels_first = strcasecmp(layout, names[1]) == 0;
    if (!window->channels_first && strcasecmp(layout, names[0]) != 0)
        return unsupported(err, "the data format is %s, not %s or %s", layout, names[0], names[1]);
    if (attr_find(node, "filter_format") && !attr_is(node, "filter_format", "HWIO"))
        return unsupported(err, "the filter format is not HWIO");
    return true;
}

static bool read_explicit_padding(const struct attr *amounts, struct window *window,
                                  struct diagnostic *err)
{
    if (amounts->count != 2 * (window->rank + 2))
        return bad_input(err, "explicit_paddings needs two amounts for each axis");
    for (int i = 0; i < amounts->count; i++) {
        bool is_spatial = i / 2 != 0 && i / 2 != channel_axis(window);

        if (amounts->ints[i] < 0 || amounts->ints[i] > (is_spatial ? INT32_MAX : 0))
            return bad_input(err, "axis %d cannot be padded by %" PRId64, i / 2, amounts->ints[i]);
    }
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].before = amounts->ints[2 * (first_spatial_axis(window) + i)];
        window->axes[i].after = amounts->ints[2 * (first_spatial_axis(window) + i) + 1];
    }
    return true;
}

static bool read_padding(const struct node *node, struct window *window, struct diagnostic *err)
{
    const char *name = attr_string(node, "padding");
    const struct attr *amounts = attr_find(node, "explicit_paddings");

    if (amounts && strcasecmp(name, "EXPLICIT") == 0) {
        window->padding = PADDING_EXPLICIT;
        return read_explicit_padding(amounts, window, err);
    }
    window->padding = strcasecmp(name, "SAME") == 0 ? PADDING_SAME : PADDING_VALID;
    return window->padding == PADDING_SAME || strcasecmp(name, "VALID") == 0 ||
           bad_input(err, "%s has no padding %s", node->op_name, name);
}

/* Strides, dilations or window sizes: a number for each axis of the input. */
struct steps {
    int64_t spatial[MAX_SPATIAL], channel;
};

static bool split_steps(const struct window *window, const char *name, const int64_t *values,
                        int count, struct steps *steps, struct diagnostic *err)
{
    if (count != window->rank + 2)
        return bad_input(err, "%s needs %d numbers", name, window->rank + 2);
    for (int i = 0; i < count; i++)
        if (values[i] < 1 || values[i] > (i == 0 ? 1 : INT32_MAX))
            return bad_input(err, "%s cannot be %" PRId64 " along axis %d", name, values[i], i);
    steps->channel = values[channel_axis(window)];
    for (int i = 0; i < window->rank; i++)
        steps->spatial[i] = values[first_spatial_axis(window) + i];
    return true;
}

/* All ones if the op lacks the attribute. */
static bool read_steps(const struct node *node, const struct window *window, const char *name,
                       struct steps *steps, struct diagnostic *err)
{
    const struct attr *attr = attr_find(node, name);

    *steps = (struct steps){{1, 1, 1}, 1};
    if (node->op == OP_Conv && attr && attr->count == 0 && streq(name, "dilations"))
        return true;
    if (attr && !attr->is_list)
        return split_steps(window, name,
                           (int64_t[]){1, window->channels_first ? 1 : attr->ints[0],
                                       window->channels_first ? attr->ints[0] : 1},
                           3, steps, err);
    return !attr || split_steps(window, name, attr->ints, attr->count, steps, err);
}

static bool read_operand_steps(const struct type *operand, const struct window *window,
                               const char *name, struct steps *steps, struct diagnostic *err)
{
    struct ints known;

    if (type_ints(operand, &known))
        return split_steps(window, name, known.at, known.count, steps, err);
    *steps = (struct steps){{UNKNOWN, UNKNOWN, 1}, UNKNOWN};
    return !operand->value || bad_input(err, "%s needs 4 numbers", name);
}

/* TensorFlow pools across channels only in blocks, and not across space as well. */
static bool check_channel_steps(const struct node *node, const struct window *window,
                                int64_t stride, int64_t dilation, struct diagnostic *err)
{
    bool may_pool = node->op == OP_MaxPool || node->op == OP_MaxPoolV2;

    if (window->channel_size == UNKNOWN || stride == UNKNOWN)
        return true;
    if (dilation == 1 && stride == window->channel_size &&
        (stride == 1 || (may_pool && window_taps(window) == 1 && window->axes[0].stride == 1 &&
                         window->axes[1].stride == 1 && window->padding != PADDING_EXPLICIT)))
        return true;
    return bad_input(err, "the window cannot move across channels in that way");
}

static bool read_movement(const struct node *node, const struct type *in, struct window *window,
                          struct diagnostic *err)
{
    bool is_1d = node->op == OP_Conv1D;
    const char *dilation = is_1d ? "dilation" : attr_find(node, "rates") ? "rates" : "dilations";
    struct steps sizes, strides, dilations;

    if (!read_steps(node, window, extracts_patches(node->op) ? "ksizes" : "ksize", &sizes, err) ||
        !read_steps(node, window, is_1d ? "stride" : "strides", &strides, err) ||
        !read_steps(node, window, dilation, &dilations, err))
        return false;
    if (node->op == OP_MaxPoolV2 && (!read_operand_steps(&in[1], window, "ksize", &sizes, err) ||
                                     !read_operand_steps(&in[2], window, "strides", &strides, err)))
        return false;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        window->axes[i].size = sizes.spatial[i];
        window->axes[i].stride = strides.spatial[i];
        window->axes[i].dilation = dilations.spatial[i];
    }
    window->channel_size = sizes.channel;
    return check_channel_steps(node, window, strides.channel, dilations.channel, err);
}

static bool with_rank(const struct shape *given, int rank, const char *what, struct shape *shape,
                      struct diagnostic *err)
{
    *shape = shape_of_rank(rank);
    return shape_merge(shape, given) || bad_input(err, "the %s has the shape %s, but needs rank %d",
                                                  what, shape_label(given).text, rank);
}

/* The operand holds the whole shape of a transposed convolution's result, or its spatial part. */
static bool read_result_shape(const struct type *sizes, const struct window *window,
                              struct shape *shape, struct diagnostic *err)
{
    int64_t count = shape_elements(&sizes->shape);
    int first = count == window->rank ? first_spatial_axis(window) : 0;

    *shape = shape_of_rank(window->rank + 2);
    if (count != UNKNOWN && count != window->rank && count != shape->rank)
        return bad_input(err, "input_sizes needs %d numbers", shape->rank);
    for (int i = 0; i < count; i++) {
        int64_t size = type_element(sizes, i);

        if (size != UNKNOWN_INT && (size < 0 || size > MAX_ELEMENTS))
            return bad_input(err, "input_sizes holds the impossible size %" PRId64, size);
        shape->dims[first + i] = dim_from_int(size);
    }
    return true;
}

static bool read_image(const struct node *node, const struct type *in, struct window *window,
                       struct diagnostic *err)
{
    struct shape image;

    if (op_has(node->op, TRANSPOSED_CONV) || op_among(node->op, OP_AvgPoolGrad, OP_AvgPool3DGrad)
            ? !read_result_shape(&in[0], window, &image, err)
            : !with_rank(&in[0].shape, window->rank + 2, "input", &image, err))
        return false;
    window->batch = image.dims[0];
    window->in_channels = image.dims[channel_axis(window)];
    for (int i = 0; i < MAX_SPATIAL; i++)
        window->axes[i].in = i < window->rank ? image.dims[first_spatial_axis(window) + i] : 1;
    return true;
}

static bool count_groups(int64_t group_channels, struct window *window)
{
    if (group_channels == 0 || window->in_channels == 0)
        return false;
    window->groups = UNKNOWN;
    if (group_channels == UNKNOWN || window->in_channels == UNKNOWN)
        return true;
    window->groups = window->in_channels / group_channels;
    return window->in_channels % group_channels == 0 &&
           (window->out_channels == UNKNOWN || window->out_channels % window->groups == 0);
}

static bool read_filter(const struct node *node, const struct type *in, struct window *window,
                        struct diagnostic *err)
{
    bool is_flat = node->op == OP_Dilation2D, suits = true;
    struct shape filter;

    if (!with_rank(&in[1].shape, window->rank + (is_flat ? 1 : 2), "filter", &filter, err))
        return false;
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].size = filter.dims[i];
        suits = suits && filter.dims[i] != 0 && filter.dims[i] <= INT32_MAX;
    }

    int64_t takes = filter.dims[window->rank], gives = is_flat ? 1 : filter.dims[window->rank + 1];

    if (op_has(node->op, TRANSPOSED_CONV) && shape_elements(&in[0].shape) == window->rank)
        window->in_channels = takes;
    if (is_flat || op_has(node->op, DEPTHWISE_CONV)) {
        suits = suits && dim_merge(&window->in_channels, takes);
        window->groups = window->in_channels;
        window->out_channels = dim_mul(window->in_channels, gives);
    } else {
        window->out_channels = gives;
        suits = suits && count_groups(takes, window);
    }
    return suits || bad_input(err, "a filter of the shape %s does not suit an image of %s",
                              shape_label(&filter).text,
                              shape_label((struct shape[]){window_in_shape(window)}).text);
}

static bool count_channels(const struct node *node, const struct type *in, struct window *window,
                           struct diagnostic *err)
{
    if (extracts_patches(node->op)) {
        window->out_channels = dim_mul(window->in_channels, window_taps(window));
        return true;
    }
    if (node->op != OP_MaxPoolV2 && !attr_find(node, "ksize"))
        return read_filter(node, in, window, err);
    window->out_channels = UNKNOWN;
    if (window->in_channels == UNKNOWN || window->channel_size == UNKNOWN)
        return true;
    window->out_channels = window->in_channels / window->channel_size;
    return window->in_channels % window->channel_size == 0 ||
           bad_input(err, "the window does not divide the %" PRId64 " channels",
                     window->in_channels);
}

/* Computes SAME padding, which is never negative, though TensorFlow's 3-D CPU kernels may crop. */
static void place_same(struct window_axis *axis)
{
    int64_t extent = window_extent(axis), total = UNKNOWN;

    if (axis->in != UNKNOWN && axis->stride != UNKNOWN)
        axis->out = (axis->in + axis->stride - 1) / axis->stride;
    if (extent == 1 || (extent != UNKNOWN && axis->stride == 1))
        total = extent - 1;
    else if (extent != UNKNOWN && axis->out != UNKNOWN)
        total = MAX((axis->out - 1) * axis->stride + extent - axis->in, 0);
    axis->before = total == UNKNOWN ? UNKNOWN : total / 2;
    axis->after = total == UNKNOWN ? UNKNOWN : total - total / 2;
}

static bool place(struct window_axis *axis, enum padding padding, struct diagnostic *err)
{
    int64_t extent = window_extent(axis);

    axis->out = UNKNOWN;
    if (padding == PADDING_SAME) {
        place_same(axis);
    } else if (axis->in != UNKNOWN && extent != UNKNOWN && axis->stride != UNKNOWN) {
        axis->out = (axis->in + axis->before + axis->after - extent + axis->stride) / axis->stride;
        if (axis->out < 0)
            return bad_input(err, "a window of %" PRId64 " does not fit an axis of %" PRId64,
                             extent, axis->in);
    }
    return true;
}

/* A transposed convolution's operand must be what the convolution would give. */
static bool match_operand(const struct shape *operand, struct window *window,
                          struct diagnostic *err)
{
    struct shape expected = window_out_shape(window), merged = expected;

    if (!shape_merge(&merged, operand))
        return bad_input(err, "the input has the shape %s, where input_sizes calls for %s",
                         shape_label(operand).text, shape_label(&expected).text);
    window->batch = merged.dims[0];
    window->out_channels = merged.dims[channel_axis(window)];
    for (int i = 0; i < window->rank; i++)
        window->axes[i].out = merged.dims[first_spatial_axis(window) + i];
    return true;
}

bool window_resolve(const struct node *node, const struct type *in, struct window *window,
                    struct diagnostic *err)
{
    *window = (struct window){.rank = spatial_rank(node), .groups = 1};
    if (!read_layout(node, window, err) || !read_padding(node, window, err) ||
        !read_movement(node, in, window, err) || !read_image(node, in, window, err) ||
        !count_channels(node, in, window, err))
        return false;
    for (int i = 0; i < MAX_SPATIAL; i++)
        if (!place(&window->axes[i], window->padding, err))
            return false;
    return !op_has(node->op, TRANSPOSED_CONV) || match_operand(&in[2].shape, window, err);
}

/* A removed node has lost its inputs, so this goes by the op. */
static int operand_count(enum op op)
{
    if (op == OP_MaxPoolV2 || op_has(op, TRANSPOSED_CONV))
        return 3;
    return op_takes(op, 1) ? 1 : 2;
}

bool window_of_node(const struct node *node, struct window *window)
{
    struct type in[MOST_OPERANDS] = {0};

    for (int i = 0; i < operand_count(node->op); i++)
        in[i] = input(node, i)->type;
    return window_resolve(node, in, window, NULL);
}

bool window_of_tensors(const struct node *node, struct tensor *const *in, struct window *window,
                       struct diagnostic *err)
{
    struct type types[MOST_OPERANDS] = {0};

    for (int i = 0; i < operand_count(node->op); i++)
        types[i] = type_of_tensor(in[i]);
    return window_resolve(node, types, window, err);
}
