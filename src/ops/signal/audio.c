#include "ops/signal/audio.h"

#include <math.h>

#include "ops/core/ops.h"
#include "ops/signal/fourier.h"

enum { LONGEST_WINDOW = 1 << 22, MOST_BANDS = 1 << 11, FRAME_GRAIN = 16 };

struct tensor *hann_window(enum dtype dtype, int64_t size)
{
    struct tensor *window = tensor_new(dtype, &SHAPE(size));

    for (int64_t i = 0; i < size; i++)
        tensor_set(window, i, 0.5 - 0.5 * cos(FULL_TURN * (double)i / (double)size));
    return window;
}

int64_t spectrogram_fft_length(int64_t window)
{
    int64_t length = 1;

    while (length < window)
        length *= 2;
    return length;
}

bool shape_spectrogram(struct shape_call *call)
{
    int64_t window = attr_int(call->node, "window_size"), stride = attr_int(call->node, "stride");
    int64_t samples = shape_dim(&call->in[0].shape, 0);

    if (window < 2 || window > LONGEST_WINDOW || stride < 1 || stride > INT32_MAX)
        return bad_input(call->err, "window_size must lie in [2, %d], and stride must be positive",
                         LONGEST_WINDOW);

    int64_t frames = samples == UNKNOWN ? UNKNOWN
                     : samples < window ? 0
                                        : 1 + (samples - window) / stride;

    call->out[0].shape =
        SHAPE(shape_dim(&call->in[0].shape, 1), frames, spectrogram_fft_length(window) / 2 + 1);
    return require_rank(call, 0, 2);
}

static void load_frame(const struct kernel_call *call, const struct tensor *window, int64_t row,
                       struct fourier *fourier, int lane)
{
    int64_t channels = call->out[0]->shape.dims[0], frames = call->out[0]->shape.dims[1];
    const float *samples =
        call->in[0]->f32 + row % frames * attr_int(call->node, "stride") * channels + row / frames;

    for (int64_t i = 0; i < fourier->length; i++) {
        fourier->terms[i].re[lane] = i < window->count ? samples[i * channels] * window->f64[i] : 0;
        fourier->terms[i].im[lane] = 0;
    }
}

static void store_frame(const struct kernel_call *call, int64_t row,
                        const struct fourier_term *terms, int lane)
{
    int64_t bins = call->out[0]->shape.dims[2];
    bool squares = attr_bool(call->node, "magnitude_squared");

    for (int64_t i = 0; i < bins; i++) {
        double power =
            terms[i].re[lane] * terms[i].re[lane] + terms[i].im[lane] * terms[i].im[lane];

        call->out[0]->f32[row * bins + i] = (float)(squares ? power : sqrt(power));
    }
}

static void measure_frames(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    struct tensor *window = hann_window(DT_DOUBLE, attr_int(call->node, "window_size"));
    struct fourier fourier = fourier_new(spectrogram_fft_length(window->count), false);

    for (int64_t row = begin; row < end; row += FOURIER_LANES) {
        int lanes = (int)MIN(end - row, FOURIER_LANES);

        for (int lane = 0; lane < lanes; lane++)
            load_frame(call, window, row + lane, &fourier, lane);
        fourier_run(&fourier);
        for (int lane = 0; lane < lanes; lane++)
            store_frame(call, row + lane, fourier.terms, lane);
    }
    fourier_free(&fourier);
    tensor_release(window);
}

bool cpu_spectrogram(struct kernel_call *call)
{
    parallel_for(call->runtime->pool, shape_product(&call->out[0]->shape, 0, 2), FRAME_GRAIN,
                 measure_frames, call);
    return true;
}

double hertz_to_mel(double hertz)
{
    return MEL_FACTOR * log1p(hertz / MEL_KNEE_HERTZ);
}

struct tensor *mfcc_cosines(enum dtype dtype, const struct node *node)
{
    int64_t bands = attr_int(node, "filterbank_channel_count"),
            count = attr_int(node, "dct_coefficient_count");
    struct tensor *cosines = tensor_new(dtype, &SHAPE(bands, count));

    for (int64_t band = 0; band < bands; band++)
        for (int64_t k = 0; k < count; k++)
            tensor_set(cosines, band * count + k,
                       sqrt(2 / (double)bands) *
                           cos(FULL_TURN * (double)(k * (2 * band + 1)) / (double)(4 * bands)));
    return cosines;
}

bool shape_mfcc(struct shape_call *call)
{
    int64_t bands = attr_int(call->node, "filterbank_channel_count"),
            count = attr_int(call->node, "dct_coefficient_count");
    float low = attr_float(call->node, "lower_frequency_limit"),
          high = attr_float(call->node, "upper_frequency_limit");
    int64_t bins = shape_dim(&call->in[0].shape, 2), rate;

    if (count < 1 || count > bands || bands > MOST_BANDS)
        return bad_input(call->err,
                         "there must be from 1 to filterbank_channel_count coefficients, and at "
                         "most %d channels",
                         MOST_BANDS);
    if (!(low >= 0 && high > low))
        return bad_input(call->err, "the frequency limits %g and %g enclose nothing", low, high);
    if (!require_rank(call, 0, 3) || !require_rank(call, 1, 0))
        return false;
    if ((bins != UNKNOWN && bins < 2) || (type_int(&call->in[1], &rate) && rate < 1))
        return bad_input(call->err,
                         "it needs two frequency bins or more, and a positive sample rate");
    call->out[0].shape = input_shape(call, 0, 3);
    call->out[0].shape.dims[2] = count;
    return true;
}

/* Each bin is shared between the two bands whose peaks lie on either side of it. */
static void sum_bands(const struct kernel_call *call, const float *powers, double *sums,
                      int64_t bands)
{
    int64_t bins = call->in[0]->shape.dims[2];
    double bin_hertz = tensor_get(call->in[1], 0) / (double)(2 * (bins - 1));
    double low_hertz = attr_float(call->node, "lower_frequency_limit"),
           low = hertz_to_mel(low_hertz);
    double spacing =
        (hertz_to_mel(attr_float(call->node, "upper_frequency_limit")) - low) / (double)(bands + 1);

    memset(sums, 0, (size_t)bands * sizeof *sums);
    for (int64_t bin = 0; bin < bins; bin++) {
        double place = (hertz_to_mel((double)bin * bin_hertz) - low) / spacing;

        if ((double)bin <= 0.5 + low_hertz / bin_hertz ||
            !(place >= 0 && place < (double)bands + 1))
            continue;

        int64_t above = (int64_t)place;
        double share = place - (double)above, size = sqrt((double)powers[bin]);

        if (above > 0)
            sums[above - 1] += (1 - share) * size;
        if (above < bands)
            sums[above] += share * size;
    }
}

bool cpu_mfcc(struct kernel_call *call)
{
    struct tensor *out = call->out[0], *cosines = mfcc_cosines(DT_DOUBLE, call->node);
    int64_t bands = cosines->shape.dims[0], count = cosines->shape.dims[1];
    double *sums = xcalloc((size_t)bands, sizeof *sums);

    for (int64_t row = 0; row < out->count / count; row++) {
        sum_bands(call, call->in[0]->f32 + row * call->in[0]->shape.dims[2], sums, bands);
        for (int64_t band = 0; band < bands; band++)
            sums[band] = log(MAX(MFCC_FLOOR, sums[band]));
        for (int64_t k = 0; k < count; k++) {
            double total = 0;

            for (int64_t band = 0; band < bands; band++)
                total += sums[band] * cosines->f64[band * count + k];
            out->f32[row * count + k] = (float)total;
        }
    }
    free(sums);
    tensor_release(cosines);
    return true;
}
