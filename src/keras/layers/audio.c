/* Spectrograms. */
#include <math.h>

#include "keras/layers/builders.h"

/* Returns NULL, and fails the call, if the settings ask for more than the limits allow. */
static struct tensor *new_zeros(struct layer_call *call, const struct shape *shape)
{
    struct diagnostic err;
    struct tensor *tensor =
        tensor_new_checked(DT_FLOAT, shape, call->network->module->limits, &err);

    if (tensor)
        tensor_clear(tensor);
    else
        call_error(call, err.cause, "%s", err.message);
    return tensor;
}

/* As in tf.signal, where only a window of even length is periodic. */
static double cosine_window(const char *name, int64_t at, int64_t length)
{
    double level = streq(name, "hann") ? 0.5 : 0.54, period = (double)(length - length % 2);

    return length == 1 ? 1 : level - (1 - level) * cos(2 * M_PI * (double)at / period);
}

/* Emits the window in the middle of a frame, or returns NULL if there is none. */
static struct value *frame_window(struct layer_call *call, int64_t frame)
{
    const cJSON *item = setting(call, "window"), *listed = json_first(item, cJSON_Array);
    int64_t length = setting_size(call, "sequence_length", frame);
    bool is_named = cJSON_IsString(item) && is_one_of(item->valuestring, "hann hamming");

    if (length > frame || (item && !is_named && cJSON_GetArraySize(item) != length))
        call_reject_setting(call, length > frame ? "sequence_length" : "window");

    struct tensor *window = item && call_is_sound(call) ? new_zeros(call, &SHAPE(frame)) : NULL;

    for (int64_t i = 0; window && i < length; i++, listed = listed ? listed->next : NULL)
        window->f32[(frame - length) / 2 + i] =
            (float)(is_named ? cosine_window(item->valuestring, i, length)
                             : read_number(call, listed, "window", 0));
    return window ? emit_tensor(&call->b, window) : NULL;
}

/* Cuts the last axis into frames that are centred on every `stride`th sample. */
static struct value *centred_frames(struct builder *b, struct value *x, int64_t frame,
                                    int64_t stride)
{
    int64_t margins[2 * MAX_RANK] = {0};
    int rank = rank_of(x);

    margins[2 * rank - 2] = margins[2 * rank - 1] = frame / 2;
    x = emit(b, OP_MirrorPad,
             VALUES(x, emit_reshape(b, emit_int_vector(b, margins, 2 * rank), &SHAPE(rank, 2))),
             ATTRS(STRING_ATTR("mode", "REFLECT")));

    struct value *end = emit_add_int(b, emit_dim(b, x, -1), 1 - frame), *zero = emit_int(b, 0);
    struct value *starts = emit_expand(b, emit3(b, OP_Range, zero, end, emit_int(b, stride)), 1);

    return emit_gather(b, x, emit_add(b, starts, emit_count_to(b, emit_int(b, frame))), rank - 1);
}

static double to_mel(double hertz)
{
    return 1127 * log1p(hertz / 700);
}

/* Emits the triangular filters, a column for each band. The constant bin counts for none. */
static struct value *mel_filters(struct layer_call *call, int64_t bins)
{
    int64_t bands = setting_size(call, "num_mel_bins", 0);
    double nyquist = setting_number(call, "sampling_rate", 16000) / 2;
    double low = to_mel(setting_number(call, "min_freq", 20));
    double high = to_mel(setting_number(call, "max_freq", floor(nyquist)));
    double spacing = (high - low) / (double)(bands + 1);
    struct tensor *filters = new_zeros(call, &SHAPE(bins, bands));

    for (int64_t bin = 1; filters && bin < bins; bin++) {
        double place = (to_mel(nyquist * (double)bin / (double)(bins - 1)) - low) / spacing;

        for (int64_t band = 0; band < bands; band++)
            filters->f32[bin * bands + band] = (float)fmax(0, 1 - fabs(place - (double)(band + 1)));
    }
    return filters ? emit_tensor(&call->b, filters) : NULL;
}

/* As in Keras, the floor lies `top_db` below the loudest value of the whole batch. */
static struct value *to_decibels(struct layer_call *call, struct value *power)
{
    struct builder *b = &call->b;
    double least = setting_number(call, "min_power", 1e-10);
    double reference = 10 * log10(fmax(fabs(setting_number(call, "ref_power", 1)), least));
    struct value *logarithm = emit1(b, OP_Log, emit_with_scalar(b, OP_Maximum, power, least));
    struct value *level = emit_shifted(b, emit_scaled(b, logarithm, 10 / M_LN10), -reference);
    struct value *loudest =
        emit_reduce(b, OP_Max, level, emit_axes(b, axes_between(0, rank_of(level))), false);

    return emit2(b, OP_Maximum, level,
                 emit_shifted(b, loudest, -setting_number(call, "top_db", 80)));
}

static struct value *squared_size(struct builder *b, struct value *real, struct value *imaginary)
{
    struct value *square = emit1(b, OP_Square, real);

    return emit_add(b, square, emit1(b, OP_Square, imaginary));
}

bool keras_mel_spectrogram(struct layer_call *call)
{
    struct builder *b = &call->b;
    int64_t frame = setting_size(call, "fft_length", 0);
    int64_t stride = setting_size(call, "sequence_stride", 0);
    double exponent = setting_number(call, "mag_exp", 2);
    struct value *x = call_float_input(call), *filters = mel_filters(call, frame / 2 + 1);
    struct value *window = frame_window(call, frame);

    if (!call_require_rank(call, x, 1, MAX_RANK - 1))
        return false;
    x = centred_frames(b, x, frame, stride);
    if (window)
        x = emit_mul(b, x, window);

    struct value *spectrum = emit2(b, OP_RFFT, x, emit_ints(b, frame));
    struct value *real = emit1(b, OP_Real, spectrum);
    struct value *power = squared_size(b, real, emit1(b, OP_Imag, spectrum));

    if (exponent != 2)
        power = emit_with_scalar(b, OP_Pow, power, exponent / 2);
    power = apply_dense(b, power, filters, NULL);
    if (setting_bool(call, "power_to_db", true))
        power = to_decibels(call, power);
    return call_return(call, emit_matrix_transpose(b, power, rank_of(power)));
}

/* Doubles the power of all bins but the first and the last, for the negative frequencies. */
static struct value *one_sided(struct layer_call *call, struct value *power)
{
    int64_t bins = dim_of(power, -1);
    struct tensor *factors = new_zeros(call, &SHAPE(MAX(bins, 0)));

    for (int64_t i = 0; factors && i < bins; i++)
        factors->f32[i] = i == 0 || i == bins - 1 ? 1 : 2;
    return factors ? emit_mul(&call->b, power, emit_tensor(&call->b, factors)) : power;
}

static struct value *combine_parts(struct layer_call *call, const char *mode, struct value *real,
                                   struct value *imaginary)
{
    struct builder *b = &call->b;

    if (!real || !imaginary)
        return real ? real : imaginary;
    if (streq(mode, "angle"))
        return emit2(b, OP_Atan2, imaginary, real);
    if (streq(mode, "stft"))
        return emit_concat(b, VALUES(real, imaginary), -1);

    struct value *power = squared_size(b, real, imaginary);

    if (streq(mode, "psd"))
        return one_sided(call, power);

    struct value *magnitude = emit1(b, OP_Sqrt, emit_with_scalar(b, OP_Maximum, power, 1e-7));

    return streq(mode, "log") ? emit1(b, OP_Log, magnitude) : magnitude;
}

/* Returns NULL if the layer lacks the kernel. */
static struct value *convolve_with(struct layer_call *call, const struct layer_window *window,
                                   struct value *x, const char *name)
{
    struct value *kernel = call_weight(call, name, &SHAPE(window->size[0], 1, UNKNOWN));

    return kernel ? apply_window(&call->b, OP_Conv2D, window, x, kernel, NULL) : NULL;
}

/* The stored kernels hold the window, the scaling and the Fourier basis. */
bool keras_stft_spectrogram(struct layer_call *call)
{
    struct builder *b = &call->b;
    const char *mode = setting_text(call, "mode", "log");
    struct layer_window window = {1, {setting_size(call, "frame_length", 0)}, .dilation = {1}};
    bool channels_first = setting_channels_first(call);
    struct value *x = call_float_input(call);

    window.strides[0] = setting_size(call, "frame_step", window.size[0] / 2);
    window.padding = setting_text(call, "padding", "valid");
    if (!is_one_of(mode, "log magnitude psd real imag angle stft"))
        return call_refuse(call, "with the mode %.20s", mode);
    if (!is_one_of(window.padding, "valid same"))
        return call_reject_setting(call, "padding");
    if (!call_require_rank(call, x, 3, 3))
        return false;
    if (!channels_first)
        x = emit_move_axis(b, x, 2, 1);

    struct value *signals = emit_expand(b, emit_merge_axes(b, x, 0, 2), 2);
    struct value *real = convolve_with(call, &window, signals, "real_kernel");
    struct value *y =
        combine_parts(call, mode, real, convolve_with(call, &window, signals, "imag_kernel"));

    y = emit_unmerge_axes(b, y, x, 2); /* [batch, channel, time, frequency] */
    if (setting_bool(call, "expand_dims", false))
        return call_return(call, channels_first ? y : emit_move_axis(b, y, 1, 3));
    return call_return(call, channels_first ? emit_merge_axes(b, emit_move_axis(b, y, 2, 3), 1, 3)
                                            : emit_merge_axes(b, emit_move_axis(b, y, 1, 2), 2, 4));
}
