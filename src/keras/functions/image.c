/* Functions of images. Most take one image, or a batch of them. */
#include <strings.h>

#include "keras/functions/functions.h"

/* Emits operand 0 as a batch, with the channels last. */
static struct value *images_in(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    call_require_rank(f->call, x, 3, 4);
    x = rank_of(x) == 3 ? emit_expand(f->b, x, 0) : x;
    return function_channels_first(f) ? emit_move_axis(f->b, x, 1, -1) : x;
}

/* Returns a batch in the layout that operand 0 has. */
static bool return_images(struct function_call *f, struct value *y)
{
    y = function_channels_first(f) ? emit_move_axis(f->b, y, -1, 1) : y;
    return call_return(f->call,
                       rank_of(function_operand(f, 0)) == 3 ? emit_squeeze(f->b, y, 0) : y);
}

/* Keras 3's operation has the settings of its layer, but rounds back to an integer dtype. */
static struct value *resize_in_keras_3(struct function_call *f, struct value *x)
{
    struct layer_window window = {.rank = 2};

    setting_sizes(f->call, "size", 2, 0, window.size);
    /* These matter only for padding, where apply_resizing reads them. */
    function_ignore(f, "fill_mode");
    function_ignore(f, "fill_value");

    struct value *y = apply_resizing(f->call, emit_cast(f->b, x, DT_FLOAT), &window);

    if (dtype_is_integer(dtype_of(x)))
        return saturate_cast(f->b, emit1(f->b, OP_Round, y), dtype_of(x));
    return emit_cast(f->b, y, dtype_of(x));
}

bool function_resize(struct function_call *f)
{
    struct value *x = images_in(f);

    if (f->in_keras_3)
        return return_images(f, resize_in_keras_3(f, x));

    const char *method = function_text(f, "method", "bilinear");
    struct value *size = function_ints(f, function_item(f, 1));

    function_forbid(f, "preserve_aspect_ratio");
    x = streq(method, "nearest") ? x : emit_cast(f->b, x, DT_FLOAT);
    return return_images(f, resize_images(f->call, x, size, method, function_flag(f, "antialias")));
}

bool function_transpose_image(struct function_call *f)
{
    return return_images(f, emit_move_axis(f->b, images_in(f), 1, 2));
}

bool function_flip_image(struct function_call *f)
{
    struct value *x = images_in(f);

    return return_images(
        f, emit2(f->b, OP_ReverseV2, x, emit_ints(f->b, streq(f->name, "flip_up_down") ? 1 : 2)));
}

bool function_to_grayscale(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = images_in(f);

    if (f->in_keras_3 && dim_of(x, -1) == 1)
        return return_images(f, x);
    /* Integers are truncated, so the last bit of the sum would decide the result. */
    if (!dtype_is_float(dtype_of(x)))
        return call_refuse(f->call, "of integers");

    struct tensor *weights = tensor_new(dtype_of(x), &SHAPE(3));

    tensor_set(weights, 0, 0.2989);
    tensor_set(weights, 1, 0.587);
    tensor_set(weights, 2, 0.114);
    x = emit_mul(b, x, emit_tensor(b, weights));
    return return_images(f, emit_reduce(b, OP_Sum, x, emit_ints(b, 3), true));
}

bool function_to_rgb(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    return call_return(f->call, emit_concat(f->b, VALUES(x, x, x), -1));
}

/* The sizes, strides and rates of ExtractImagePatches, each for all four axes. */
struct patch_lists {
    int64_t of[3][4];
};

static bool return_patches(struct function_call *f, const struct patch_lists *lists)
{
    const char *padding = function_text(f, "padding", "valid");
    const char *spelled = strcasecmp(padding, "same") == 0 ? "SAME" : "VALID";

    if (strcasecmp(padding, spelled) != 0)
        return call_refuse(f->call, "with this padding");
    return return_images(f, emit(f->b, OP_ExtractImagePatches, VALUES(images_in(f)),
                                 ATTRS(LIST_ATTR("ksizes", ATTR_INT, 4, lists->of[0]),
                                       LIST_ATTR("strides", ATTR_INT, 4, lists->of[1]),
                                       LIST_ATTR("rates", ATTR_INT, 4, lists->of[2]),
                                       STRING_ATTR("padding", spelled))));
}

bool function_patches(struct function_call *f)
{
    static const char *const names[] = {"sizes", "strides", "rates"};
    struct patch_lists lists;

    for (int k = 0; k < 3; k++)
        for (int i = 0; i < 4; i++)
            lists.of[k][i] =
                read_int(f->call, cJSON_GetArrayItem(function_option(f, names[k]), i), names[k], 1);
    return return_patches(f, &lists);
}

bool function_keras_patches(struct function_call *f)
{
    const char *names[] = {"size", function_flag(f, "strides") ? "strides" : "size",
                           "dilation_rate"};
    struct patch_lists lists = {{{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}}};

    if (cJSON_GetArraySize(function_option(f, "size")) > 2)
        return call_refuse(f->call, "of volumes");
    for (int k = 0; k < 3; k++)
        setting_sizes(f->call, names[k], 2, k == 2, &lists.of[k][1]);
    return return_patches(f, &lists);
}

bool function_blocks(struct function_call *f)
{
    int64_t block = function_int(f, "block_size", 0);

    return return_images(
        f, emit(f->b, f->function->op, VALUES(images_in(f)), ATTRS(INT_ATTR("block_size", block))));
}
