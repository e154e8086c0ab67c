#include "verify/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* In a strict comparison the RMS counts for at most 1 + this many times the element's own size. */
static const double NEIGHBOURHOOD = 16;

static int kind_of(enum dtype dtype)
{
    if (dtype_is_integer(dtype) || dtype_is_quantized(dtype))
        return DT_INT32;
    return dtype_is_float(dtype) ? DT_FLOAT : dtype_is_complex(dtype) ? DT_COMPLEX64 : (int)dtype;
}

bool same_dtype_kind(enum dtype a, enum dtype b)
{
    return kind_of(a) == kind_of(b);
}

int64_t number_count(const struct tensor *tensor)
{
    return tensor->count * (dtype_is_complex(tensor->dtype) ? 2 : 1);
}

double number_at(const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_FLOAT || tensor->dtype == DT_COMPLEX64)
        return tensor->f32[index];
    return tensor->dtype == DT_COMPLEX128 ? tensor->f64[index] : tensor_get(tensor, index);
}

static bool strings_equal(struct string a, struct string b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static void compare_strings(const struct tensor *got, const struct tensor *reference,
                            struct comparison *result)
{
    for (int64_t i = reference->count - 1; i >= 0; i--) {
        if (!strings_equal(got->strings[i], reference->strings[i])) {
            result->differing++;
            result->worst = i;
            result->largest = 1;
            result->squares = result->total = (double)result->differing;
        }
    }
}

static void measure(const struct tensor *tensor, double *peak, double *rms)
{
    double squares = 0;
    int64_t finite = 0;

    *peak = 0;
    for (int64_t i = 0; i < number_count(tensor); i++) {
        double number = number_at(tensor, i);

        if (isfinite(number)) {
            *peak = MAX(*peak, fabs(number));
            squares += number * number;
            finite++;
        }
    }
    *rms = sqrt(squares / (double)MAX(finite, 1));
}

static void compare_numbers(const struct tensor *got, const struct tensor *reference,
                            struct leeway leeway, bool is_strict, struct comparison *result)
{
    double furthest = 0, largest = got->dtype == DT_INT32 ? 0x1p31 : DBL_MAX;

    measure(reference, &result->peak, &result->rms);
    for (int64_t i = 0; i < number_count(reference); i++) {
        double a = number_at(got, i), b = number_at(reference, i);

        result->nans += isnan(a) && isnan(b);
        if (a == b || (isnan(a) && isnan(b)) || (leeway.is_inner && !(fabs(b) <= largest)))
            continue;

        bool both_finite = isfinite(a) && isfinite(b);
        double gap = both_finite ? fabs(a - b) : INFINITY;
        double scale = is_strict ? MIN(result->rms, 1 + NEIGHBOURHOOD * fabs(b)) : result->rms;
        double allowed =
            leeway.tolerance * (fabs(b) + scale) + (leeway.noise ? leeway.noise[i] : 0);
        double excess = both_finite ? gap - allowed : INFINITY;

        result->largest = MAX(result->largest, gap);
        result->total += gap;
        result->squares += gap * gap;
        result->differing += excess > 0;
        if (excess > furthest) {
            furthest = excess;
            result->worst = i;
        }
    }
}

static struct comparison compare(const struct tensor *got, const struct tensor *reference,
                                 struct leeway leeway, bool is_strict)
{
    int kind = kind_of(reference->dtype);
    struct comparison result = {.same_form = kind_of(got->dtype) == kind &&
                                             shape_equal(&got->shape, &reference->shape)};

    if (kind != DT_FLOAT && kind != DT_COMPLEX64)
        leeway.tolerance = 0;
    if (!result.same_form)
        result.largest = result.total = result.squares = INFINITY;
    else if (kind == DT_STRING)
        compare_strings(got, reference, &result);
    else if (dtype_is_plain(reference->dtype))
        compare_numbers(got, reference, leeway, is_strict, &result);
    result.max_error = result.largest / (result.peak > 0 ? result.peak : 1);
    return result;
}

struct comparison compare_tensors(const struct tensor *got, const struct tensor *reference,
                                  double tolerance)
{
    return compare(got, reference, (struct leeway){.tolerance = tolerance}, false);
}

struct comparison compare_strictly(const struct tensor *got, const struct tensor *reference,
                                   struct leeway leeway)
{
    return compare(got, reference, leeway, true);
}

bool comparison_agrees(const struct comparison *comparison)
{
    return comparison->same_form && comparison->differing == 0;
}

struct label describe_difference(const struct comparison *comparison, const struct tensor *got,
                                 const struct tensor *reference)
{
    struct label label;
    int64_t at = comparison->worst;

    if (!comparison->same_form) {
        snprintf(label.text, sizeof label.text, "it is %s%.80s instead of %s%.80s",
                 dtype_name(got->dtype), shape_label(&got->shape).text,
                 dtype_name(reference->dtype), shape_label(&reference->shape).text);
        return label;
    }

    size_t used = (size_t)snprintf(label.text, sizeof label.text,
                                   "%" PRId64 " of %" PRId64 " values differ: [%" PRId64 "] is ",
                                   comparison->differing, number_count(reference), at);

    if (reference->dtype == DT_STRING)
        snprintf(label.text + used, sizeof label.text - used, "\"%.40s\" instead of \"%.40s\"",
                 got->strings[at].bytes, reference->strings[at].bytes);
    else
        snprintf(label.text + used, sizeof label.text - used, "%.7g instead of %.7g",
                 number_at(got, at), number_at(reference, at));
    return label;
}

/* A lone string counts unless it is empty. */
static bool strings_are_telling(const struct tensor *tensor)
{
    for (int64_t i = 1; i < tensor->count; i++)
        if (!strings_equal(tensor->strings[i], tensor->strings[0]))
            return true;
    return tensor->count == 1 && tensor->strings[0].size > 0;
}

const char *why_uninformative(const struct tensor *tensor)
{
    double first = NAN;
    bool varies = false;

    if (tensor->count == 0)
        return "empty";
    if (tensor->dtype == DT_STRING)
        return strings_are_telling(tensor) ? NULL : "constant";
    if (!dtype_is_plain(tensor->dtype))
        return "a handle";
    for (int64_t i = 0; i < number_count(tensor) && !varies; i++) {
        double number = number_at(tensor, i);

        varies = !isnan(first) && !isnan(number) && number != first;
        if (isnan(first))
            first = number;
    }
    if (isnan(first))
        return "all NaN";

    /* A lone number has nothing to vary against, so it counts unless it has saturated. */
    bool is_telling = tensor->count == 1 && isfinite(first) && first != 0 &&
                      (first != 1 || !dtype_is_float(tensor->dtype));

    return varies || is_telling ? NULL : "constant";
}

static bool repeats_first_row(const struct tensor *tensor)
{
    size_t row = tensor_bytes(tensor) / (size_t)tensor->shape.dims[0];

    return memcmp(tensor->u8, tensor->u8 + row, tensor_bytes(tensor) - row) == 0;
}

const char *why_batch_uninformative(const struct tensor *tensor, int64_t samples)
{
    const char *why = why_uninformative(tensor);

    if (!why && samples > 1 && shape_dim(&tensor->shape, 0) == samples &&
        dtype_is_plain(tensor->dtype) && repeats_first_row(tensor))
        return "constant";
    return why;
}

bool is_saturated(const struct tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        double size = fabs(tensor_get(tensor, i));

        if (size > SATURATION && fabs(size - 1) > SATURATION)
            return false;
    }
    return true;
}
