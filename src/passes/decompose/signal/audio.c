/* Decomposes AudioSpectrogram and Mfcc. */
#include "ops/signal/audio.h"
#include "passes/decompose/decompose.h"

/* Emits the index of each sample of each frame, as [frames, window]. */
static struct value *emit_frame_positions(struct builder *b, struct value *samples, int64_t window,
                                          int64_t stride)
{
    struct value *end =
        emit_at_least(b, emit_with_scalar(b, OP_Sub, samples, (double)window - 1), 0);
    struct value *starts = emit3(b, OP_Range, emit_int(b, 0), end, emit_int(b, stride));

    return emit_add(b, emit_expand(b, starts, -1), emit_count_to(b, emit_int(b, window)));
}

struct value *lower_spectrogram(struct builder *b, struct node *node)
{
    int64_t window = attr_int(node, "window_size");
    struct value *audio = input(node, 0),
                 *channels = emit_transpose(b, audio, (int64_t[]){1, 0}, 2);
    struct value *positions =
        emit_frame_positions(b, emit_dim(b, audio, 0), window, attr_int(node, "stride"));
    struct value *frames = emit_gather(b, channels, positions, 1);
    struct value *faded = emit_mul(b, frames, emit_tensor(b, hann_window(DT_FLOAT, window)));
    struct value *sizes = emit1(
        b, OP_ComplexAbs, emit2(b, OP_RFFT, faded, emit_ints(b, spectrogram_fft_length(window))));

    return attr_bool(node, "magnitude_squared") ? emit1(b, OP_Square, sizes) : sizes;
}

/* Emits triangular mel filters as [bins, bands]. The sample rate may be known only at run time. */
static struct value *emit_filterbank(struct builder *b, const struct node *node)
{
    double low_hertz = attr_float(node, "lower_frequency_limit"), low = hertz_to_mel(low_hertz),
           high = hertz_to_mel(attr_float(node, "upper_frequency_limit"));
    int64_t bands = attr_int(node, "filterbank_channel_count");
    struct value *bins = emit_dim(b, input(node, 0), 2),
                 *index = emit_expand(b, emit_float_count_to(b, bins), -1);
    struct value *length = emit_scaled(b, emit_with_scalar(b, OP_Sub, bins, 1), 2);
    struct value *bin_hertz =
        emit_div(b, emit_cast(b, input(node, 1), DT_FLOAT), emit_cast(b, length, DT_FLOAT));
    struct value *ratio =
        emit_with_scalar(b, OP_RealDiv, emit_mul(b, index, bin_hertz), MEL_KNEE_HERTZ);
    struct value *mels = emit_scaled(b, emit1(b, OP_Log, emit_shifted(b, ratio, 1)), MEL_FACTOR);
    struct value *place =
        emit_scaled(b, emit_with_scalar(b, OP_Sub, mels, low), (double)(bands + 1) / (high - low));
    struct value *peaks = emit_shifted(b, emit_float_count_to(b, emit_int(b, bands)), 1);
    struct value *heights = emit1(
        b, OP_Relu, emit_from_scalar(b, OP_Sub, 1, emit1(b, OP_Abs, emit_sub(b, place, peaks))));
    struct value *lowest =
        emit_shifted(b, emit_from_scalar(b, OP_RealDiv, low_hertz, bin_hertz), 0.5);

    return emit_mul(b, heights, emit_cast(b, emit2(b, OP_Greater, index, lowest), DT_FLOAT));
}

struct value *lower_mfcc(struct builder *b, struct node *node)
{
    struct value *sizes = emit1(b, OP_Sqrt, input(node, 0));
    struct value *bands = emit2(b, OP_BatchMatMulV2, sizes, emit_filterbank(b, node));
    struct value *logs = emit1(b, OP_Log, emit_with_scalar(b, OP_Maximum, bands, MFCC_FLOOR));

    return emit2(b, OP_BatchMatMulV2, logs, emit_tensor(b, mfcc_cosines(DT_FLOAT, node)));
}
