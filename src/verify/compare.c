#include "verify/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Narrowing changes a dtype's width, and turns quantized numbers into others, but not its kind. */
static int kind_of(enum dtype dtype)
{
    if (dtype_is_integer(dtype) || dtype_is_quantized(dtype))
        return DT_INT32;
    return dtype_is_float(dtype) ? DT_FLOAT : dtype_is_complex(dtype) ? DT_COMPLEX64 : (int)dtype;
}

/* A complex number counts as two. */
static int64_t number_count(const struct tensor *tensor)
{
    return tensor->count * (dtype_is_complex(tensor->dtype) ? 2 : 1);
}

static double number_at(const struct tensor *tensor, int64_t index)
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
                            double tolerance, struct comparison *result)
{
    double rms, furthest = 0;

    measure(reference, &result->peak, &rms);
    for (int64_t i = 0; i < number_count(reference); i++) {
        double a = number_at(got, i), b = number_at(reference, i);

        result->nans += isnan(a) && isnan(b);
        if (a == b || (isnan(a) && isnan(b)))
            continue;

        bool both_finite = isfinite(a) && isfinite(b);
        double gap = both_finite ? fabs(a - b) : INFINITY;
        double excess = both_finite ? gap - tolerance * (fabs(b) + rms) : INFINITY;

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

struct comparison compare_tensors(const struct tensor *got, const struct tensor *reference,
                                  double tolerance)
{
    int kind = kind_of(reference->dtype);
    struct comparison result = {.same_form = kind_of(got->dtype) == kind &&
                                             shape_equal(&got->shape, &reference->shape)};

    if (!result.same_form)
        result.largest = result.total = result.squares = INFINITY;
    else if (kind == DT_STRING)
        compare_strings(got, reference, &result);
    else if (dtype_is_plain(reference->dtype))
        compare_numbers(got, reference, kind == DT_FLOAT || kind == DT_COMPLEX64 ? tolerance : 0,
                        &result);
    result.max_error = result.largest / (result.peak > 0 ? result.peak : 1);
    return result;
}

bool comparison_agrees(const struct comparison *comparison)
{
    return comparison->same_form && comparison->differing == 0;
}

bool all_agree(const named_tensors *got, const named_tensors *reference, double tolerance)
{
    for (int i = 0; i < reference->count; i++) {
        const struct tensor *tensor = named_find(got, reference->items[i].name);

        if (!tensor)
            return false;
        struct comparison comparison =
            compare_tensors(tensor, reference->items[i].tensor, tolerance);

        if (!comparison_agrees(&comparison))
            return false;
    }
    return true;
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
