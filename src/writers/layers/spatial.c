/*
 * Layers with 1, 2 or 3 spatial axes. They are written with their channels last, and where TF.js
 * has only a 2D layer, a 1D input becomes an image of height 1.
 */
#include "keras/bias.h"
#include "writers/layers/translation.h"

static struct shape channels_last(struct translation *t, const struct shape *shape)
{
    struct shape moved = *shape;

    if (setting_channels_first(t->call)) {
        shape_remove(&moved, 1);
        shape_append(&moved, shape->dims[1]);
    }
    return moved;
}

static void begin_spatial(struct translation *t, bool as_image)
{
    struct shape shape = channels_last(t, shape_in(t));

    if (setting_channels_first(t->call))
        append_move(t, 1, shape.rank - 1, shape.rank);
    if (as_image && shape_insert(&shape, 1, 1))
        append_reshape(t, &shape);
}

static void end_spatial(struct translation *t, bool as_image)
{
    struct shape shape = channels_last(t, shape_out(t));

    if (as_image)
        append_reshape(t, &shape);
    if (setting_channels_first(t->call))
        append_move(t, shape.rank - 1, 1, shape.rank);
}

/* Lists the sizes. A 1D layer that is written as an image gets a height of 1. */
static cJSON *sizes_json(const int64_t *sizes, int rank, bool as_image)
{
    return as_image ? ints_json((int64_t[]){1, sizes[0]}, 2) : ints_json(sizes, rank);
}

/* `class` is ZeroPadding2D or Cropping2D. */
static void append_margins(struct translation *t, enum layer_class class, int64_t margins[2][2])
{
    cJSON *pairs = cJSON_AddArrayToObject(append_layer(t, class),
                                          class == LAYER_Cropping2D ? "cropping" : "padding");

    for (int i = 0; i < 2; i++)
        cJSON_AddItemToArray(pairs, ints_json(margins[i], 2));
}

/* Loads a kernel, and makes a larger one of zeros to copy it into. */
static bool load_beside_zeros(struct translation *t, const struct constant *kernel,
                              const struct shape *larger, struct tensor **from, struct tensor **to)
{
    struct network *network = t->call->network;

    *from = constant_load(kernel, network->err);
    *to = *from ? tensor_new_checked(kernel->dtype, larger, network->module->limits, network->err)
                : NULL;
    if (*to) {
        tensor_clear(*to);
        return true;
    }
    tensor_release(*from);
    network->failed = true;
    return false;
}

/* Returns the kernel with its dilation applied, as zeros between the elements, or NULL. */
static struct constant *dilate_kernel(struct translation *t, const struct constant *kernel,
                                      const struct layer_window *window)
{
    struct shape shape = kernel->shape;
    int64_t strides[MAX_RANK], block = shape_product(&shape, window->rank, shape.rank);
    struct tensor *from, *to;

    for (int i = 0; i < window->rank; i++)
        shape.dims[i] = dilated_size(window, i);
    if (!load_beside_zeros(t, kernel, &shape, &from, &to))
        return NULL;
    shape_strides(&shape, strides);
    for (int64_t first = 0; first < from->count; first += block) {
        int64_t rest = first / block, at = 0;

        for (int i = window->rank - 1; i >= 0; rest /= window->size[i--])
            at += rest % window->size[i] * window->dilation[i] * strides[i];
        tensor_copy(to, at, from, first, block);
    }
    tensor_release(from);
    return constant_from_tensor(to);
}

/* Returns a grouped convolution's kernel as a block-diagonal, ungrouped one, or NULL. */
static struct constant *ungroup_kernel(struct translation *t, const struct constant *kernel,
                                       int64_t groups)
{
    struct shape shape = kernel->shape;
    int64_t depth = shape_dim(&shape, -2), filters = shape_dim(&shape, -1),
            width = filters / groups;
    struct tensor *from, *to;

    shape.dims[shape.rank - 2] = dim_mul(depth, groups);
    if (!load_beside_zeros(t, kernel, &shape, &from, &to))
        return NULL;
    for (int64_t row = 0; row < from->count / filters; row++)
        for (int64_t group = 0; group < groups; group++)
            tensor_copy(to,
                        ((row / depth * groups + group) * depth + row % depth) * filters +
                            group * width,
                        from, row * filters + group * width, width);
    tensor_release(from);
    return constant_from_tensor(to);
}

static bool is_dilated(const struct layer_window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->dilation[i] > 1)
            return true;
    return false;
}

/* How a convolution is written. */
struct conv_plan {
    struct layer_window window;
    enum layer_class class;
    int64_t groups;
    bool as_image, dilates_kernel;
    bool from_groups; /* one group for each channel, which is a depthwise convolution */
};

/* Returns the class that a convolution is written as. TF.js has few for one spatial axis. */
static enum layer_class conv_class(const struct layer_type *type, const struct conv_plan *plan)
{
    if (plan->from_groups || type->kind == KIND_DEPTHWISE_CONV)
        return LAYER_DepthwiseConv2D;
    if (type->kind == KIND_SEPARABLE_CONV)
        return LAYER_SeparableConv2D;
    if (type->id == LAYER_Conv1D && streq(plan->window.padding, "causal"))
        return LAYER_Conv2D;
    return type->id == LAYER_Conv1DTranspose ? LAYER_Conv2DTranspose : type->id;
}

static struct conv_plan plan_conv(struct translation *t)
{
    struct conv_plan plan = {.window = setting_window(t->call)};
    const struct layer_type *type = t->call->layer->type;
    int64_t groups = setting_size(t->call, "groups", 1),
            channels = channels_last(t, shape_in(t)).dims[plan.window.rank + 1];
    bool is_transposed = type->kind == KIND_CONV_TRANSPOSE;

    plan.groups = type->kind == KIND_CONV ? groups : 1;
    plan.from_groups = plan.groups > 1 && groups == channels && plan.window.rank < 3;
    if (plan.groups > 1 &&
        (channels == UNKNOWN || setting_size(t->call, "filters", 0) % groups != 0))
        call_reject_setting(t->call, "groups");
    for (int i = 0; is_transposed && i < plan.window.rank; i++)
        if (transposed_excess(t->call, &plan.window, i) != usual_excess(&plan.window, i))
            refuse_layer(t, "output_padding");
    plan.class = conv_class(type, &plan);
    plan.as_image = layer_types[plan.class].rank > plan.window.rank;
    plan.dilates_kernel =
        is_dilated(&plan.window) && tfjs_ignores(&layer_types[plan.class], "dilation_rate");
    if (is_dilated(&plan.window) && !plan.dilates_kernel && !t->call->layer->frozen)
        warn_once(t,
                  "TF.js can run a dilated convolution, but not train it or the layers before it");
    return plan;
}

static struct constant *plain_kernel(struct translation *t, const struct conv_plan *plan,
                                     struct constant *kernel)
{
    if (plan->dilates_kernel)
        return dilate_kernel(t, kernel, &plan->window);
    if (plan->groups > 1 && !plan->from_groups)
        return ungroup_kernel(t, kernel, plan->groups);
    return constant_retain(kernel);
}

static void attach_conv_weights(struct translation *t, const struct conv_plan *plan)
{
    const struct layer *layer = t->call->layer;

    t->x.node->layer->first_weight = layer->weights[0].constant;
    for (int i = 0; i < layer->weight_count && call_is_sound(t->call); i++) {
        struct constant *stored = layer->weights[i].constant;
        struct constant *weight = i == 0 ? plain_kernel(t, plan, stored) : constant_retain(stored);

        if (!weight)
            return;

        struct shape shape = weight->shape;

        if (i == 0 && plan->from_groups) {
            shape.dims[shape.rank - 2] = plan->groups;
            shape.dims[shape.rank - 1] /= shape.dims[shape.rank - 2];
        }
        if (plan->as_image && shape.rank > 1)
            shape_insert(&shape, 0, 1);
        attach_weight(t, i == 0 && plan->from_groups ? "depthwise_kernel" : layer->weights[i].name,
                      shape_equal(&shape, &weight->shape) ? constant_retain(weight)
                                                          : constant_reshape(weight, &shape));
        constant_release(weight);
    }
}

static cJSON *append_conv(struct translation *t, const struct conv_plan *plan)
{
    struct layer_window window = plan->window;
    cJSON *config = append_layer(t, plan->class);

    for (int i = 0; plan->dilates_kernel && i < window.rank; i++) {
        window.size[i] = dilated_size(&window, i);
        window.dilation[i] = 1;
    }
    if (plan->from_groups) {
        int64_t multiplier = setting_size(t->call, "filters", 0) / plan->groups;

        cJSON_AddNumberToObject(config, "depth_multiplier", (double)multiplier);
    }
    copy_settings(config, t->call->layer->config, "filters depth_multiplier use_bias");
    cJSON_AddItemToObject(config, "kernel_size",
                          sizes_json(window.size, window.rank, plan->as_image));
    cJSON_AddItemToObject(config, "strides",
                          sizes_json(window.strides, window.rank, plan->as_image));
    cJSON_AddItemToObject(config, "dilation_rate",
                          sizes_json(window.dilation, window.rank, plan->as_image));
    cJSON_AddStringToObject(config, "padding", streq(window.padding, "same") ? "same" : "valid");
    copy_training(t, config, t->call->layer);
    attach_conv_weights(t, plan);
    return config;
}

void translate_conv(struct translation *t)
{
    struct conv_plan plan = plan_conv(t);
    struct activation activation = setting_activation(t->call, "activation", "linear");
    /* Softmax must wait until the axes are back in their order. */
    bool is_built_in = is_tfjs_activation(&activation) &&
                       !(plan.window.channels_first && strstr(activation.name, "softmax"));

    if (plan.window.channels_first && layer_weight(t->call->layer, "bias") &&
        bias_axis(t->call, shape_of(t->call->outputs.items[0]->value), 1) != 1)
        refuse_layer(t, "convolution that adds its bias along the width");
    if (!call_is_sound(t->call))
        return;
    begin_spatial(t, plan.as_image);
    if (streq(plan.window.padding, "causal"))
        append_margins(t, LAYER_ZeroPadding2D,
                       (int64_t[2][2]){{0, 0}, {dilated_size(&plan.window, 0) - 1, 0}});
    cJSON_AddStringToObject(append_conv(t, &plan), "activation",
                            is_built_in ? activation.name : "linear");
    end_spatial(t, plan.as_image);
    if (!is_built_in)
        append_activation(t, &activation);
}

static void append_pool(struct translation *t, enum layer_class class,
                        const struct layer_window *window)
{
    cJSON *config = append_layer(t, class);

    cJSON_AddItemToObject(config, "pool_size", ints_json(window->size, window->rank));
    cJSON_AddItemToObject(config, "strides", ints_json(window->strides, window->rank));
    cJSON_AddStringToObject(config, "padding", window->padding);
}

void translate_pool(struct translation *t)
{
    struct layer_window window = setting_window(t->call);

    begin_spatial(t, false);
    append_pool(t, t->call->layer->type->id, &window);
    end_spatial(t, false);
}

void append_global_pool(struct translation *t, enum op op, const struct shape *in,
                        const struct shape *out)
{
    if (in->rank > 4)
        append_reshape(t, &SHAPE(UNKNOWN, shape_product(in, 1, in->rank - 1), shape_dim(in, -1)));
    if (in->rank == 4)
        append_layer(t, op == OP_Max ? LAYER_GlobalMaxPooling2D : LAYER_GlobalAveragePooling2D);
    else
        append_layer(t, op == OP_Max ? LAYER_GlobalMaxPooling1D : LAYER_GlobalAveragePooling1D);
    if (out->rank > 2)
        append_reshape(t, out);
}

void translate_global_pool(struct translation *t)
{
    struct shape in = channels_last(t, shape_in(t));

    begin_spatial(t, false);
    append_global_pool(t, t->call->layer->type->op, &in, shape_out(t));
}

void translate_margins(struct translation *t)
{
    int rank = t->call->layer->type->rank;
    bool crops = t->call->layer->type->kind == KIND_CROPPING;
    struct shape shape = channels_last(t, shape_in(t));
    int64_t margins[2][2] = {0};

    if (rank == 3 || (crops && shape_product(&shape, 1, rank + 1) == UNKNOWN)) {
        refuse_layer(t, "padding or cropping of volumes, and no cropping of unknown sizes");
        return;
    }
    for (int i = 0; i < rank * 2; i++)
        margins[2 - rank + i / 2][i % 2] =
            setting_margin(t->call, crops ? "cropping" : "padding", i / 2, i % 2);
    begin_spatial(t, rank == 1);
    append_margins(t, crops ? LAYER_Cropping2D : LAYER_ZeroPadding2D, margins);
    end_spatial(t, rank == 1);
}

/*
 * TF.js interpolates between pixels' corners, and Keras between their centres. The latter is the
 * mean, over one old pixel's width, of an image repeated to twice the new resolution.
 */
void translate_up_sampling(struct translation *t)
{
    int rank = t->call->layer->type->rank;
    const char *interpolation = setting_text(t->call, "interpolation", "nearest");
    bool averages = streq(interpolation, "bilinear") && call_dialect(t->call) != TFJS_LAYERS;
    struct layer_window window = {2, .strides = {2, 2}, .padding = "same"};

    if (rank == 3 || !is_one_of(interpolation, "nearest bilinear")) {
        refuse_layer(t, "up-sampling of volumes, or other than nearest and bilinear");
        return;
    }
    setting_sizes(t->call, "size", rank, 2, window.size);
    for (int i = 0; averages && i < rank; i++)
        window.size[i] *= 2;
    begin_spatial(t, rank == 1);

    cJSON *config = append_layer(t, LAYER_UpSampling2D);

    cJSON_AddItemToObject(config, "size", sizes_json(window.size, rank, rank == 1));
    cJSON_AddStringToObject(config, "interpolation", averages ? "nearest" : interpolation);
    if (averages)
        append_pool(t, LAYER_AveragePooling2D, &window);
    end_spatial(t, rank == 1);
}

void translate_resizing(struct translation *t)
{
    if (shape_equal(shape_in(t), shape_out(t)))
        translate_identity(t);
    else
        refuse_layer(t, "%s that picks the pixels that Keras does", t->call->layer->class_name);
}
