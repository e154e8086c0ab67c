/*
 * Functions of one float that vectorize, good to a few units in the last place. They use only
 * operations that IEEE 754 defines exactly, so every machine gives the same bits.
 */
#ifndef OPS_ELEMENTWISE_FLOAT_MATH_H
#define OPS_ELEMENTWISE_FLOAT_MATH_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define SELU_SCALE 1.0507009873554805
#define SELU_SCALE_ALPHA 1.7580993408473768

ALWAYS_INLINE uint32_t float_to_bits(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE float float_from_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

/* These two pass NaN on from either side. */
ALWAYS_INLINE float float_max(float x, float y)
{
    return isnan(y) ? y : x < y ? y : x;
}

ALWAYS_INLINE float float_min(float x, float y)
{
    return isnan(y) ? y : x > y ? y : x;
}

/* 2^n * e^r, with |r| <= ln(2) / 2. As in TensorFlow, a subnormal result is 0. */
ALWAYS_INLINE float float_exp(float x)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    float rounded = x * 1.44269504F + rounder, n = rounded - rounder;
    float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    float square = r * r;
    float tail =
        (1 / 2.F + r * (1 / 6.F)) + square * (1 / 24.F + r * (1 / 120.F) + square * (1 / 720.F));
    float power =
        float_from_bits(float_to_bits(1 + (r + square * tail)) + (float_to_bits(rounded) << 23));

    return x < -87.3365F ? 0 : x < 88.72283F ? power : x + INFINITY;
}

/* log((1 + s) / (1 - s)), for |s| <= 1/3. */
ALWAYS_INLINE float log_of_ratio(float s)
{
    float w = s * s;
    float tail =
        2 / 3.F + w * (2 / 5.F + w * (2 / 7.F + w * (2 / 9.F + w * (2 / 11.F + w * (2 / 13.F)))));

    return 2 * s + s * w * tail;
}

/* n ln(2) + log(m), with m between the square roots of 1/2 and 2. */
ALWAYS_INLINE float float_log(float x)
{
    const uint32_t lowest_m = 0x3f3504f3, one = 0x3f800000, fraction = 0x7fffff;
    uint32_t bits = float_to_bits(x < 0x1p-126F ? x * 0x1p23F : x) + (one - lowest_m);
    float n = (float)(int32_t)(bits >> 23) - (x < 0x1p-126F ? 150.F : 127.F);
    float m = float_from_bits((bits & fraction) + lowest_m);
    float finite = n * 0.693359375F + (log_of_ratio((m - 1) / (m + 1)) - n * 2.12194440e-4F);

    return x < 0 ? NAN : x == 0 ? -INFINITY : x < INFINITY ? finite : x;
}

ALWAYS_INLINE float float_softplus(float x)
{
    float power = float_exp(-fabsf(x));

    return (x < 0 ? 0 : x) + log_of_ratio(power / (2 + power));
}

ALWAYS_INLINE float float_sigmoid(float x)
{
    return 1 / (1 + float_exp(-x));
}

ALWAYS_INLINE float float_tanh(float x)
{
    float s = x * x;
    float series = x + x * s * (-1 / 3.F + s * (2 / 15.F + s * (-17 / 315.F + s * (62 / 2835.F))));

    return s < 0.1F ? series : copysignf(1 - 2 / (float_exp(2 * fabsf(x)) + 1), x);
}

/* erfc(|x|) = e^(-x^2) * t * P(t), where P is fitted for the least relative error. */
ALWAYS_INLINE float float_erfc_of_size(float x)
{
    float t = 1 / (1 + 0.375F * fabsf(x));
    float high = 0.283041949F + t * (-0.129570857F + t * (0.387919398F + t * -0.135090711F));

    return float_exp(-x * x) * t *
           (0.211339585F + t * (0.215687542F + t * (0.16667246F + t * high)));
}

ALWAYS_INLINE float float_erfc(float x)
{
    float tail = float_erfc_of_size(x);

    return x < 0 ? 2 - tail : x == 0 ? 1 : tail;
}

ALWAYS_INLINE float float_erf(float x)
{
    float s = x * x;
    float series =
        1 + s * (-1 / 3.F + s * (1 / 10.F + s * (-1 / 42.F + s * (1 / 216.F - s * (1 / 1320.F)))));

    return s < 0.3F ? 1.12837917F * x * series : copysignf(1 - float_erfc_of_size(x), x);
}

#endif
