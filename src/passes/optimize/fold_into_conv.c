/* Folds Pad, and SpaceToBatchND with BatchToSpaceND, into a convolution's own attributes. */
#include "ir/build/window.h"
#include "ops/layout/geometry.h"
#include "passes/passes.h"

/* Reads the window of an NHWC convolution whose padding does not depend on the input's size. */
static bool read_window(const struct node *conv, struct window *window)
{
    return window_of_node(conv, window) && !window->channels_first &&
           window->padding != PADDING_SAME;
}

static bool pads_as_same(const struct window_axis *axis, int64_t size)
{
    int64_t stride = axis->stride;

    if (axis->size == UNKNOWN || (size == UNKNOWN && stride != 1))
        return false;

    int64_t total =
        MAX(window_extent(axis) - (stride == 1 || size % stride == 0 ? stride : size % stride), 0);

    return axis->before == total / 2 && axis->after == total - total / 2;
}

/* Runtimes have their fastest paths for SAME and VALID, so EXPLICIT is the last resort. */
static struct value *emit_conv(struct builder *b, const struct node *conv, struct value *x,
                               struct window *window)
{
    const struct window_axis *axes = window->axes;

    if (axes[0].before + axes[0].after + axes[1].before + axes[1].after == 0)
        window->padding = PADDING_VALID;
    else if (pads_as_same(&axes[0], dim_of(x, 1)) && pads_as_same(&axes[1], dim_of(x, 2)))
        window->padding = PADDING_SAME;
    else
        window->padding = PADDING_EXPLICIT;
    return emit_window_op(b, conv->op, conv, VALUES(x, input(conv, 1)), window);
}

static bool is_unpadded(const struct tensor *paddings, int row)
{
    struct margins margins = margins_of_tensor(paddings, row);

    return margins.before == 0 && margins.after == 0;
}

/* A 1-D convolution is a 2-D one of height 1: gives the [n, w, c] behind an [n, 1, w, c]. */
static struct value *without_unit_height(const struct value *value)
{
    const struct node *node = value->def;
    struct shape shape = *shape_of(value);

    if (node->flaw ||
        (node->op != OP_ExpandDims && !(node->op == OP_Reshape && is_reshape_target(&shape))) ||
        shape.rank != 4 || shape.dims[1] != 1)
        return NULL;
    shape_remove(&shape, 1);
    return shape_equal(&shape, shape_of(input(node, 0))) ? input(node, 0) : NULL;
}

/* conv(pad(x)) => conv(x), for zeros around height and width */
static struct value *pad_into_conv(struct builder *b, struct node *conv)
{
    struct value *flat = without_unit_height(input(conv, 0));
    const struct node *pad = made_by(flat ? flat : input(conv, 0), OP_Pad);
    const struct tensor *paddings = pad ? input(pad, 1)->type.value : NULL;
    int first = flat ? 1 : 0;
    struct window window;

    if (!paddings || paddings->count != 8 - 2 * first || !read_window(conv, &window) ||
        !is_unpadded(paddings, 0) || !is_unpadded(paddings, 3 - first) ||
        shape_elements(shape_of(input(pad, 0))) == 0)
        return NULL;
    for (int i = first; i < 2; i++) {
        struct margins margins = margins_of_tensor(paddings, i + 1 - first);

        window.axes[i].before += margins.before;
        window.axes[i].after += margins.after;
    }
    return emit_conv(b, conv, flat ? emit_expand(b, input(pad, 0), 1) : input(pad, 0), &window);
}

static const struct node *lone_conv(const struct value *value)
{
    const struct node *conv = made_only_by(value, OP_Conv2D);

    return conv ? conv : made_only_by(value, OP_DepthwiseConv2dNative);
}

/* Turns the blocks into dilations, and what the crops leave of the padding into the window's. */
static bool absorb_blocks(const struct node *scatter, const struct node *gather, int first,
                          struct window *window)
{
    const struct tensor *blocks = input(scatter, 1)->type.value,
                        *paddings = input(scatter, 2)->type.value;
    const struct tensor *again = input(gather, 1)->type.value,
                        *crops = input(gather, 2)->type.value;

    if (!blocks || !paddings || !again || !crops || blocks->count != 2 - first ||
        !tensor_equal(blocks, again))
        return false;
    for (int i = 0; i < 2; i++)
        if (window->axes[i].stride != 1 || window->axes[i].dilation != 1 ||
            window->axes[i].before + window->axes[i].after != 0)
            return false;
    for (int i = first; i < 2; i++) {
        struct margins added = margins_of_tensor(paddings, i - first),
                       cut = margins_of_tensor(crops, i - first);

        window->axes[i].dilation = tensor_get_int(blocks, i - first);
        window->axes[i].before = added.before - cut.before;
        window->axes[i].after = added.after - cut.after;
        if (window->axes[i].before < 0 || window->axes[i].after < 0)
            return false;
    }
    return true;
}

/* batch_to_space(conv(space_to_batch(x))) => conv(x) with dilation */
static struct value *blocks_into_dilation(struct builder *b, struct node *gather)
{
    const struct node *squeeze =
        rank_of(input(gather, 0)) == 3 ? made_only_by(input(gather, 0), OP_Squeeze) : NULL;
    const struct node *conv = lone_conv(input(squeeze ? squeeze : gather, 0));
    struct window window;

    if (!conv || !read_window(conv, &window) ||
        (squeeze && (dim_of(output(conv, 0), 1) != 1 ||
                     dim_of(output(conv, 0), 2) != dim_of(output(squeeze, 0), 1))))
        return NULL;

    const struct value *batched = squeeze ? without_unit_height(input(conv, 0)) : input(conv, 0);
    const struct node *scatter = batched ? made_by(batched, OP_SpaceToBatchND) : NULL;

    if (!scatter || !absorb_blocks(scatter, gather, squeeze ? 1 : 0, &window))
        return NULL;
    if (!squeeze)
        return emit_conv(b, conv, input(scatter, 0), &window);
    return emit_squeeze(b, emit_conv(b, conv, emit_expand(b, input(scatter, 0), 1), &window), 1);
}

static const struct rule rules[] = {
    RULE(Conv2D, pad_into_conv),
    RULE(DepthwiseConv2dNative, pad_into_conv),
    RULE(BatchToSpaceND, blocks_into_dilation),
};

const struct rule_set window_rules = RULE_SET(rules);
