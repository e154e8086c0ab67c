#include "loader/image_inputs.h"

#include <math.h>

#include "tensor/named.h"

enum { SMALLEST_SIDE = 16, MOST_VISITS = 200 };

/* What the graph has made of a pixel so far: scale * pixel + shift. */
struct pixel_map {
    double scale, shift;
};

/* The mean of an operand's elements, or NaN if they are not known. */
static double known_mean(const struct value *value)
{
    const struct tensor *known = value->type.value;
    double sum = 0;

    if (!known || !dtype_is_plain(known->dtype) || dtype_is_complex(known->dtype))
        return NAN;
    for (int64_t i = 0; i < known->count; i++)
        sum += tensor_get(known, i);
    return sum / (double)known->count;
}

static bool keeps_values(const struct node *node)
{
    return op_has(node->op, FORWARDS | RESHAPES | SLICES | JOINS | PADS | GATHERS) ||
           op_among(node->op, OP_Cast, OP_Transpose, OP_ReverseV2, OP_Tile, OP_ResizeBilinear,
                    OP_ResizeNearestNeighbor, OP_ResizeBicubic, OP_ResizeArea, OP_CropAndResize,
                    OP_EnsureShape);
}

/* Returns false unless the node is linear in `pixels`. */
static bool map_through(const struct node *node, const struct value *pixels, struct pixel_map *map)
{
    bool is_first = input(node, 0) == pixels;
    double other = node->input_count == 2 ? known_mean(input(node, is_first)) : NAN;

    if (node->op == OP_Mul)
        *map = (struct pixel_map){map->scale * other, map->shift * other};
    else if (op_among(node->op, OP_RealDiv, OP_Div) && is_first)
        *map = (struct pixel_map){map->scale / other, map->shift / other};
    else if (op_among(node->op, OP_Add, OP_AddV2, OP_BiasAdd))
        map->shift += other;
    else if (node->op == OP_Sub)
        *map = is_first ? (struct pixel_map){map->scale, map->shift - other}
                        : (struct pixel_map){-map->scale, other - map->shift};
    else if (op_has(node->op, FUSED_BATCH_NORM) && is_first)
        map->shift -= known_mean(input(node, 3));
    else
        return keeps_values(node);
    return isfinite(map->scale) && isfinite(map->shift);
}

/* A network wants values of about 1 around 0, so its first steps tell what it was given. */
static bool tells_range(struct pixel_map map, struct image_settings *settings)
{
    double scale = fabs(map.scale), centre = -map.shift / map.scale;

    if ((scale > 1.0 / 300 && scale < 1.0 / 20) || (centre > 20 && centre <= UINT8_MAX))
        *settings = image_settings_of_range(0, UINT8_MAX, RANGE_INFERRED);
    else if ((centre == -1 && scale == 0.5) || scale == 127.5)
        *settings = image_settings_of_range(-1, 1, RANGE_INFERRED);
    else if (scale == UINT8_MAX || (centre > 0.2 && centre < 0.8 && scale >= 1))
        *settings = image_settings_of_range(0, 1, RANGE_INFERRED);
    return settings->origin == RANGE_INFERRED;
}

static bool infer_range(const struct value *pixels, struct pixel_map map, int *visits,
                        struct image_settings *settings)
{
    for_each_use (use, pixels) {
        const struct node *user = use->user;
        struct pixel_map next = map;

        if (++*visits > MOST_VISITS)
            return false;
        if (user->output_count > 0 && map_through(user, pixels, &next) &&
            (tells_range(next, settings) || infer_range(output(user, 0), next, visits, settings)))
            return true;
    }
    return false;
}

static struct image_settings suggested_settings(const struct value *input)
{
    struct image_settings settings = image_settings_of_range(0, 1, RANGE_GUESSED);
    int visits = 0;

    if (dtype_of(input) == DT_INT8)
        return image_settings_of_range(INT8_MIN, INT8_MAX, RANGE_INFERRED);
    if (!dtype_is_float(dtype_of(input)))
        return image_settings_of_range(0, UINT8_MAX, RANGE_INFERRED);
    infer_range(input, (struct pixel_map){1, 0}, &visits, &settings);
    return settings;
}

struct shape one_image_shape(const struct value *input)
{
    struct shape shape = *shape_of(input);

    if (shape.rank > 0 && !image_lacks_batch(&shape))
        shape_remove(&shape, 0);
    return shape;
}

/* A picture fits a series such as [?,10,1] too, and a row of 16 features. */
static bool is_meant_for_pictures(const struct value *input, const struct image_layout *layout)
{
    bool is_tall = layout->height >= SMALLEST_SIDE, is_wide = layout->width >= SMALLEST_SIDE;

    if (rank_of(input) == 4)
        return (is_tall || layout->height == UNKNOWN) && (is_wide || layout->width == UNKNOWN);
    if (layout->height == UNKNOWN && layout->width == UNKNOWN)
        return rank_of(input) != UNKNOWN && layout->channels == 3;
    return is_tall && is_wide &&
           (one_image_shape(input).rank == 3 || dtype_is_float(dtype_of(input)));
}

void find_image_inputs(const struct graph *graph, image_input_vec *images)
{
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *input = output(graph->args.items[i], 0);
        struct image_input image = {.name = graph->arg_names.items[i], .position = i};
        struct shape shape = one_image_shape(input);

        if ((!dtype_is_float(dtype_of(input)) && !dtype_is_integer(dtype_of(input))) ||
            !image_layout_of(&shape, &image.layout))
            continue;
        image.settings = suggested_settings(input);
        image.is_evident = is_meant_for_pictures(input, &image.layout);
        vec_push(images, image);
    }
}

struct image_input *image_input_named(const image_input_vec *images, const char *name)
{
    for (int i = 0; i < images->count; i++)
        if (same_tensor_name(images->items[i].name, name))
            return &images->items[i];
    return NULL;
}
