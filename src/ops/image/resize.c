/* Every resize but the nearest is a weighted sum of rows, then of columns. */
#include "ops/image/resize.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/gemm/microkernels.h"

/* How one axis is resampled. */
struct sampling {
    enum op op;
    int64_t in, out;
    float scale; /* input pixels for each output pixel */
    bool align_corners, half_pixel;
    /* ScaleAndTranslate only. */
    const struct sampling_kernel *kernel;
    float shift, stretch;
};

struct resize_tap {
    int64_t index;
    float weight;
};

typedef VEC(struct resize_tap) tap_vec;

/* The taps of output position i are those from starts[i] up to starts[i + 1]. */
struct tap_table {
    tap_vec taps;
    int *starts;
};

struct resampler {
    const struct gemm_loops *loops;
    const struct tensor *image;
    struct tensor *out;
    struct tap_table down, across;
};

const struct sampling_kernel *sampling_kernel_of(const struct node *node)
{
    static const struct sampling_kernel kernels[] = {
        {"lanczos1", FILTER_LANCZOS, 1}, {"lanczos3", FILTER_LANCZOS, 3},
        {"lanczos5", FILTER_LANCZOS, 5}, {"gaussian", FILTER_GAUSSIAN, 1.5F},
        {"box", FILTER_BOX, 1},          {"triangle", FILTER_TRIANGLE, 1},
        {"keyscubic", FILTER_KEYS, 2},   {"mitchellcubic", FILTER_MITCHELL, 2},
    };

    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (strcasecmp(attr_string(node, "kernel_type"), kernels[i].name) == 0)
            return &kernels[i];
    return NULL;
}

bool resized_shape(struct shape_call *call, int size, struct shape *shape)
{
    if (!require_rank(call, 0, 4) || !require_shape(call, size, &SHAPE(2)))
        return false;
    *shape = input_shape(call, 0, 4);
    for (int i = 0; i < 2; i++) {
        int64_t wanted = type_element(&call->in[size], i);

        if (shape->dims[i + 1] == 0 || shape->dims[i + 1] > INT32_MAX)
            return bad_input(call->err, "an image of the shape %s cannot be resampled",
                             shape_label(&call->in[0].shape).text);
        if ((wanted != UNKNOWN_INT || call->in[size].value) && (wanted < 1 || wanted > INT32_MAX))
            return bad_input(call->err, "an image cannot be resized to %" PRId64, wanted);
        shape->dims[i + 1] = dim_from_int(wanted);
    }
    return true;
}

bool shape_resize(struct shape_call *call)
{
    const struct node *node = call->node;

    if (node->op != OP_ResizeNearestNeighbor)
        call->out[0].dtype = DT_FLOAT;
    if (has_flag(node, "align_corners") && has_flag(node, "half_pixel_centers"))
        return bad_input(call->err, "align_corners and half_pixel_centers exclude each other");
    if (node->op == OP_ScaleAndTranslate && !sampling_kernel_of(node))
        return bad_input(call->err, "there is no sampling kernel %s",
                         attr_string(node, "kernel_type"));
    for (int i = 2; i < call->in_count; i++)
        if (!require_shape(call, i, &SHAPE(2)))
            return false;
    return resized_shape(call, 1, &call->out[0].shape);
}

static struct sampling sampling_between(enum op op, int64_t in, int64_t out, bool align_corners,
                                        bool half_pixel)
{
    int corners = align_corners && out > 1;

    return (struct sampling){.op = op,
                             .in = in,
                             .out = out,
                             .scale = (float)(in - corners) / (float)(out - corners),
                             .align_corners = align_corners,
                             .half_pixel = half_pixel};
}

static struct sampling sampling_of(const struct kernel_call *call, int axis)
{
    return sampling_between(call->node->op, call->in[0]->shape.dims[axis],
                            call->out[0]->shape.dims[axis], has_flag(call->node, "align_corners"),
                            has_flag(call->node, "half_pixel_centers"));
}

static float source_position(const struct sampling *axis, int64_t i)
{
    return axis->half_pixel ? ((float)i + 0.5F) * axis->scale - 0.5F : (float)i * axis->scale;
}

static void add_tap(tap_vec *taps, const struct sampling *axis, int64_t index, float weight)
{
    vec_push(taps, (struct resize_tap){MIN(MAX(index, 0), axis->in - 1), weight});
}

static void normalize_taps(tap_vec *taps, int first)
{
    float total = 0;

    for (int i = first; i < taps->count; i++)
        total += taps->items[i].weight;
    for (int i = first; i < taps->count; i++)
        taps->items[i].weight = fabsf(total) < 1000 * FLT_MIN ? 0 : taps->items[i].weight / total;
}

static void add_linear_taps(tap_vec *taps, const struct sampling *axis, int64_t i)
{
    float position = source_position(axis, i), below = floorf(position);

    add_tap(taps, axis, (int64_t)below, 1 - (position - below));
    if (position > below)
        add_tap(taps, axis, (int64_t)below + 1, position - below);
}

static float cubic(float x, float a)
{
    if (x >= 2)
        return 0;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

/* With half-pixel centres, taps beyond the edge are dropped. Otherwise they repeat the edge. */
static void add_cubic_taps(tap_vec *taps, const struct sampling *axis, int64_t i)
{
    float position = source_position(axis, i), below = floorf(position);
    float fraction = rintf((position - below) * BICUBIC_STEPS) / BICUBIC_STEPS;
    int first = taps->count;

    for (int offset = -1; offset <= 2; offset++) {
        int64_t index = (int64_t)below + offset;

        if (!axis->half_pixel || (index >= 0 && index < axis->in))
            add_tap(taps, axis, index,
                    cubic(fabsf((float)offset - fraction), axis->half_pixel ? -0.5F : -0.75F));
    }
    if (axis->half_pixel)
        normalize_taps(taps, first);
}

static void add_area_taps(tap_vec *taps, const struct sampling *axis, int64_t i)
{
    float begin = (float)i * axis->scale, end = (float)(i + 1) * axis->scale;

    for (int64_t index = (int64_t)begin; index < (int64_t)ceilf(end); index++)
        add_tap(taps, axis, index,
                (fminf((float)(index + 1), end) - fmaxf((float)index, begin)) / axis->scale);
}

static float kernel_weight(const struct sampling_kernel *kernel, float x)
{
    float radius = kernel->radius, turn = (float)M_PI * x;

    switch (kernel->filter) {
    case FILTER_LANCZOS:
        if (x <= 1e-3F)
            return 1;
        return x > radius ? 0 : radius * sinf(turn) * sinf(turn / radius) / (turn * turn);
    case FILTER_GAUSSIAN:
        return x >= radius ? 0 : expf(-2 * x * x);
    case FILTER_BOX:
        return x < 0.5F ? 1 : x == 0.5F ? 0.5F : 0;
    case FILTER_TRIANGLE:
        return fmaxf(1 - x, 0);
    case FILTER_KEYS:
        return cubic(x, -0.5F);
    default:
        if (x >= 1)
            return x >= 2 ? 0 : ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9;
        return (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
    }
}

static void add_kernel_taps(tap_vec *taps, const struct sampling *axis, int64_t i)
{
    float centre = ((float)i + 0.5F) * axis->scale + axis->shift;
    float reach = axis->kernel->radius * axis->stretch, limit = (float)(axis->in - 1);
    int first = taps->count;

    if (!(centre >= 0 && centre <= (float)axis->in))
        return;

    int64_t last = (int64_t)fminf(floorf(centre + reach - 0.5F), limit);

    for (int64_t index = (int64_t)fmaxf(ceilf(centre - reach - 0.5F), 0); index <= last; index++)
        add_tap(taps, axis, index,
                kernel_weight(axis->kernel,
                              fabsf(((float)index + 0.5F - centre) * (1 / axis->stretch))));
    normalize_taps(taps, first);
}

static int64_t nearest_index(const struct sampling *axis, int64_t i)
{
    float position = ((float)i + (axis->half_pixel ? 0.5F : 0)) * axis->scale;

    return MIN((int64_t)(axis->align_corners ? roundf(position) : position), axis->in - 1);
}

static struct tap_table tap_table_new(const struct sampling *axis)
{
    struct tap_table table = {.starts = xcalloc((size_t)axis->out + 1, sizeof(int))};

    for (int64_t i = 0; i < axis->out; i++) {
        if (axis->op == OP_ResizeBilinear)
            add_linear_taps(&table.taps, axis, i);
        else if (axis->op == OP_ResizeBicubic)
            add_cubic_taps(&table.taps, axis, i);
        else if (axis->op == OP_ResizeNearestNeighbor)
            add_tap(&table.taps, axis, nearest_index(axis, i), 1);
        else if (axis->op == OP_ResizeArea)
            add_area_taps(&table.taps, axis, i);
        else
            add_kernel_taps(&table.taps, axis, i);
        table.starts[i + 1] = table.taps.count;
    }
    return table;
}

static void tap_table_free(struct tap_table *table)
{
    vec_free(&table->taps);
    free(table->starts);
}

/* Sums the rows of `count` floats that the taps of position i name. */
static void blend(const struct resampler *job, const struct tap_table *table, int64_t i, float *sum,
                  const float *rows, int64_t count)
{
    memset(sum, 0, (size_t)count * sizeof *sum);
    for (int t = table->starts[i]; t < table->starts[i + 1]; t++) {
        const struct resize_tap *tap = &table->taps.items[t];

        job->loops->add_scaled_rows(sum, count, &tap->weight, rows + tap->index * count, 0, 1);
    }
}

static void resample_rows(void *context, int64_t begin, int64_t end)
{
    const struct resampler *job = context;
    const int64_t *from = job->image->shape.dims, *to = job->out->shape.dims;
    int64_t channels = from[3], row_size = from[2] * channels;
    float *row = xcalloc((size_t)row_size, sizeof *row);

    for (int64_t y = begin; y < end; y++) {
        blend(job, &job->down, y % to[1], row, job->image->f32 + y / to[1] * from[1] * row_size,
              row_size);
        for (int64_t x = 0; x < to[2]; x++)
            blend(job, &job->across, x, job->out->f32 + (y * to[2] + x) * channels, row, channels);
    }
    free(row);
}

static int64_t row_grain(const struct tensor *out)
{
    return ELEMENTWISE_GRAIN / (out->shape.dims[2] * out->shape.dims[3]) + 1;
}

static void resample(const struct runtime *runtime, struct tensor *out, const struct tensor *image,
                     const struct sampling axes[2])
{
    struct resampler job = {gemm_loops(runtime->fast_simd), image, out, tap_table_new(&axes[0]),
                            tap_table_new(&axes[1])};

    parallel_for(runtime->pool, out->shape.dims[0] * out->shape.dims[1], row_grain(out),
                 resample_rows, &job);
    tap_table_free(&job.down);
    tap_table_free(&job.across);
}

void resize_bilinear(const struct runtime *runtime, struct tensor *out, const struct tensor *image,
                     bool align_corners)
{
    struct sampling axes[2];

    for (int i = 0; i < 2; i++)
        axes[i] = sampling_between(OP_ResizeBilinear, image->shape.dims[i + 1],
                                   out->shape.dims[i + 1], align_corners, false);
    resample(runtime, out, image, axes);
}

static bool read_scale_and_shift(const struct kernel_call *call, int index, struct sampling *axis)
{
    float scale = call->in[2]->f32[index];

    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return bad_input(call->err, "an image cannot be scaled by %g", scale);
    axis->kernel = sampling_kernel_of(call->node);
    axis->scale = 1 / scale;
    axis->shift = -axis->scale * call->in[3]->f32[index];
    axis->stretch = attr_bool(call->node, "antialias") ? fmaxf(axis->scale, 1) : 1;
    return true;
}

bool cpu_resize(struct kernel_call *call)
{
    struct sampling axes[] = {sampling_of(call, 1), sampling_of(call, 2)};

    for (int i = 0; call->node->op == OP_ScaleAndTranslate && i < 2; i++)
        if (!read_scale_and_shift(call, i, &axes[i]))
            return false;

    struct tensor *image = tensor_cast(call->in[0], DT_FLOAT);

    resample(call->runtime, call->out[0], image, axes);
    tensor_release(image);
    return true;
}

int64_t nearest_source(const struct node *node, int64_t in, int64_t out, int64_t i)
{
    struct sampling axis = sampling_between(node->op, in, out, has_flag(node, "align_corners"),
                                            has_flag(node, "half_pixel_centers"));

    return nearest_index(&axis, i);
}

static void copy_nearest_rows(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    struct sampling down = sampling_of(call, 1), across = sampling_of(call, 2);
    int64_t channels = call->out[0]->shape.dims[3];

    for (int64_t y = begin; y < end; y++) {
        int64_t row = (y / down.out * down.in + nearest_index(&down, y % down.out)) * across.in;

        for (int64_t x = 0; x < across.out; x++)
            tensor_copy(call->out[0], (y * across.out + x) * channels, call->in[0],
                        (row + nearest_index(&across, x)) * channels, channels);
    }
}

bool cpu_resize_nearest(struct kernel_call *call)
{
    const struct tensor *out = call->out[0];

    parallel_for(call->runtime->pool, out->shape.dims[0] * out->shape.dims[1], row_grain(out),
                 copy_nearest_rows, call);
    return true;
}

enum op differentiated_resize(enum op gradient)
{
    if (gradient == OP_ResizeNearestNeighborGrad)
        return OP_ResizeNearestNeighbor;
    return gradient == OP_ResizeBilinearGrad ? OP_ResizeBilinear : OP_ResizeBicubic;
}

/* Input 1 is the original image, or for the nearest neighbour its height and width. */
bool shape_resize_grad(struct shape_call *call)
{
    struct shape from = input_shape(call, 0, 4), *out = &call->out[0].shape;

    if (call->node->op == OP_ResizeNearestNeighborGrad)
        return resized_shape(call, 1, out);
    call->out[0].dtype = call->in[1].dtype;
    *out = SHAPE(from.dims[0], UNKNOWN, UNKNOWN, from.dims[3]);
    return require_rank(call, 0, 4) && require_shape(call, 1, out) &&
           shape_merge(out, &call->in[1].shape);
}

/* Adds each of the `count` rows of `gradient` to the rows of `out` that its taps name. */
static void scatter_rows(const struct tap_table *table, int64_t count, const float *gradient,
                         float *out, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        for (int t = table->starts[i]; t < table->starts[i + 1]; t++)
            for (int64_t k = 0; k < size; k++)
                out[table->taps.items[t].index * size + k] +=
                    table->taps.items[t].weight * gradient[i * size + k];
}

bool cpu_resize_grad(struct kernel_call *call)
{
    const int64_t *from = call->in[0]->shape.dims, *to = call->out[0]->shape.dims;
    int64_t row_size = to[2] * to[3];
    struct tensor *rows =
        tensor_new_checked(DT_FLOAT, &SHAPE(from[1], row_size), call->runtime->limits, call->err);
    struct tap_table tables[2];

    if (!rows)
        return false;
    for (int i = 0; i < 2; i++)
        tables[i] = tap_table_new((struct sampling[]){sampling_between(
            differentiated_resize(call->node->op), to[i + 1], from[i + 1],
            attr_bool(call->node, "align_corners"), attr_bool(call->node, "half_pixel_centers"))});
    tensor_clear(call->out[0]);
    for (int64_t image = 0; image < to[0]; image++) {
        tensor_clear(rows);
        for (int64_t y = 0; y < from[1]; y++)
            scatter_rows(&tables[1], from[2],
                         call->in[0]->f32 + (image * from[1] + y) * from[2] * to[3],
                         rows->f32 + y * row_size, to[3]);
        scatter_rows(&tables[0], from[1], rows->f32, call->out[0]->f32 + image * to[1] * row_size,
                     row_size);
    }
    tap_table_free(&tables[0]);
    tap_table_free(&tables[1]);
    tensor_release(rows);
    return true;
}
