/*
 * GLSL's own functions are undefined at the edges of their domains, and so is integer division of
 * negative numbers. These give TensorFlow's answers there. NaN is told by its bits, because drivers
 * optimize comparisons as if there were none.
 */
#include "gl/core/shader.h"

/* Each may use those above it. */
static const struct {
    const char *name, *source;
} library[] = {
    {"INF", "#define INF uintBitsToFloat(0x7f800000u)"},
    {"NAN", "#define NAN uintBitsToFloat(0x7fc00000u)"},
    {"magnitude(", "uint magnitude(float a) { return floatBitsToUint(a) & 0x7fffffffu; }\n"
                   "uint magnitude(int a) { return a < 0 ? 0u - uint(a) : uint(a); }"},
    {"is_nan(", "bool is_nan(float a) { return magnitude(a) > 0x7f800000u; }\n"
                "bool is_nan(int a) { return false; }"},
    {"is_finite(", "bool is_finite(float a) { return magnitude(a) < 0x7f800000u; }"},
    {"is_zero(", "bool is_zero(float a) { return magnitude(a) == 0u; }"},
    {"is_negative(", "bool is_negative(float a) { return floatBitsToInt(a) < 0; }"},
    {"ordered(", "#define ordered(a, b) (!is_nan(a) && !is_nan(b))"},
    {"larger(",
     "float larger(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : max(a, b); }\n"
     "int larger(int a, int b) { return max(a, b); }"},
    {"smaller(",
     "float smaller(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : min(a, b); }\n"
     "int smaller(int a, int b) { return min(a, b); }"},
    /* A GPU divides only approximately, and 6 / 3 must not floor to 1. */
    {"quotient(", "float quotient(float a, float b) {\n"
                  "    float q = a / b, whole = roundEven(q);\n"
                  "    return b == floor(b) && abs(a) < 16777216.0 && whole * b == a ? whole : q;\n"
                  "}\n"
                  "int quotient(int a, int b) {\n"
                  "    int q = b == 0 ? 0 : int(magnitude(a) / magnitude(b));\n"
                  "    return (a < 0) != (b < 0) ? -q : q;\n"
                  "}"},
    /* Long division in binary, whose subtractions are exact. */
    {"remainder(",
     "float remainder(float a, float b) {\n"
     "    if (!is_finite(a) || is_nan(b) || magnitude(b) < 0x800000u) return NAN;\n"
     "    float rest = abs(a);\n"
     "    uint fraction = floatBitsToUint(b) & 0x7fffffu;\n"
     "    while (rest >= abs(b)) {\n"
     "        float part = uintBitsToFloat(floatBitsToUint(rest) & 0x7f800000u | fraction);\n"
     "        rest -= part > rest ? 0.5 * part : part;\n"
     "    }\n"
     "    return is_negative(a) ? -rest : rest;\n"
     "}\n"
     "int remainder(int a, int b) { return a - quotient(a, b) * b; }"},
    {"floor_mod(", "float floor_mod(float a, float b) {\n"
                   "    float r = remainder(a, b);\n"
                   "    return r != 0.0 && (r < 0.0) != (b < 0.0) ? r + b : r;\n"
                   "}\n"
                   "int floor_mod(int a, int b) {\n"
                   "    int r = remainder(a, b);\n"
                   "    return r != 0 && (r < 0) != (b < 0) ? r + b : r;\n"
                   "}"},
    {"truncated(", "int truncated(float a) {\n"
                   "    return is_nan(a) || abs(a) >= 2147483648.0 ? 1 << 31 : int(a);\n"
                   "}"},
    {"root(", "float root(float a) { return a < 0.0 ? NAN : sqrt(a); }"},
    {"inverse_root(", "float inverse_root(float a) {\n"
                      "    return a < 0.0 ? NAN : a == 0.0 ? (is_negative(a) ? -INF : INF) :\n"
                      "        1.0 / sqrt(a);\n"
                      "}"},
    {"exponential(", "float exponential(float a) {\n"
                     "    if (a > 88.0) return a > 88.722839 ? INF : exp(a - 1.0) * 2.7182818;\n"
                     "    return is_nan(a) ? a : a < -87.3 ? 0.0 : exp(a);\n"
                     "}"},
    /* Near 1 a GPU's log is right only absolutely, so use the series of 2 atanh(a / (2 + a)). */
    {"small_log1p(", "float small_log1p(float a) {\n"
                     "    float z = a / (2.0 + a), s = z * z;\n"
                     "    return 2.0 * z * (1.0 + s * (1.0 / 3.0 + s *\n"
                     "        (0.2 + s * (1.0 / 7.0 + s / 9.0))));\n"
                     "}"},
    {"logarithm(", "float logarithm(float a) {\n"
                   "    if (a < 0.0) return NAN;\n"
                   "    if (!is_finite(a)) return a;\n"
                   "    return a == 0.0 ? -INF : abs(a - 1.0) < 0.3 ? small_log1p(a - 1.0) :\n"
                   "        log(a);\n"
                   "}"},
    {"log1p(",
     "float log1p(float a) { return abs(a) < 0.3 ? small_log1p(a) : logarithm(1.0 + a); }"},
    {"expm1(", "float expm1(float a) {\n"
               "    if (is_nan(a) || abs(a) > 0.2) return exponential(a) - 1.0;\n"
               "    return a * (1.0 + a / 2.0 * (1.0 + a / 3.0 *\n"
               "        (1.0 + a / 4.0 * (1.0 + a / 5.0 * (1.0 + a / 6.0)))));\n"
               "}"},
    {"hyperbolic_tangent(", "float hyperbolic_tangent(float a) {\n"
                            "    float e = expm1(-2.0 * abs(a));\n"
                            "    return (a < 0.0 ? e : -e) / (e + 2.0);\n"
                            "}"},
    {"power(", "float power(float a, float b) {\n"
               "    if (is_zero(b) || a == 1.0 && !is_nan(a)) return 1.0;\n"
               "    if (!ordered(a, b) || a < 0.0 && is_finite(a) && b != floor(b)) return NAN;\n"
               "    if (b == 1.0 || b == 2.0) return b == 1.0 ? a : a * a;\n"
               "    float size = a == -1.0 ? 1.0 : exponential(b * logarithm(abs(a)));\n"
               "    return is_negative(a) && fract(0.5 * b) == 0.5 ? -size : size;\n"
               "}\n"
               "int power(int a, int b) {\n"
               "    int product = 1;\n"
               "    for (; b > 0; b >>= 1, a *= a) product *= (b & 1) == 1 ? a : 1;\n"
               "    return product;\n"
               "}"},
    /* Halving the angle twice leaves it small enough for a few terms of the series. */
    {"angle(", "float angle(float y, float x) {\n"
               "    if (!ordered(x, y)) return NAN;\n"
               "    float low = min(abs(x), abs(y)), high = max(abs(x), abs(y));\n"
               "    float t = high == 0.0 ? 0.0 : low == high ? 1.0 : low / high;\n"
               "    for (int i = 0; i < 2; i++) t /= 1.0 + sqrt(1.0 + t * t);\n"
               "    float s = t * t;\n"
               "    float r = 4.0 * t * (1.0 - s * (1.0 / 3.0 - s *\n"
               "        (0.2 - s * (1.0 / 7.0 - s / 9.0))));\n"
               "    if (abs(y) > abs(x)) r = 1.57079633 - r;\n"
               "    if (is_negative(x)) r = 3.14159265 - r;\n"
               "    return is_negative(y) ? -r : r;\n"
               "}"},
    /* The series near 0; beyond it, Laplace's continued fraction. */
    {"small_erf(", "float small_erf(float a) {\n"
                   "    float sum = 1.0;\n"
                   "    for (int n = 14; n > 0; n--)\n"
                   "        sum = 1.0 + sum * a * a * (2.0 / float(2 * n + 1));\n"
                   "    return 1.12837917 * a * exp(-a * a) * sum;\n"
                   "}"},
    {"large_erfc(", "float large_erfc(float a) {\n"
                    "    float tail = a;\n"
                    "    for (int n = 20; n > 0; n--) tail = a + 0.5 * float(n) / tail;\n"
                    "    return 0.56418958 * exponential(-a * a) / tail;\n"
                    "}"},
    {"erfc(", "float erfc(float a) {\n"
              "    if (abs(a) < 1.5) return 1.0 - small_erf(a);\n"
              "    float tail = large_erfc(abs(a));\n"
              "    return a < 0.0 ? 2.0 - tail : tail;\n"
              "}"},
    {"erf(", "float erf(float a) {\n"
             "    return abs(a) < 1.5 ? small_erf(a) :\n"
             "        (a < 0.0 ? -1.0 : 1.0) * (1.0 - large_erfc(abs(a)));\n"
             "}"},
    /* To nearest, ties to even, so that the driver's own rounding has nothing left to do. */
    {"to_half(", "float to_half(float a) {\n"
                 "    if (!is_finite(a)) return a;\n"
                 "    if (abs(a) >= 65520.0) return a < 0.0 ? -INF : INF;\n"
                 "    if (abs(a) < 1.0 / 16384.0) return roundEven(a * 16777216.0) / 16777216.0;\n"
                 "    uint bits = floatBitsToUint(a);\n"
                 "    return uintBitsToFloat((bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu);\n"
                 "}"},
};

void write_library(struct text *text, const char *source)
{
    enum { COUNT = COUNT_OF(library) };
    bool is_needed[COUNT];

    for (int i = COUNT - 1; i >= 0; i--) {
        is_needed[i] = strstr(source, library[i].name) != NULL;
        for (int user = i + 1; user < COUNT; user++)
            if (is_needed[user] && strstr(library[user].source, library[i].name))
                is_needed[i] = true;
    }
    for (int i = 0; i < COUNT; i++)
        if (is_needed[i])
            text_addf(text, "%s\n", library[i].source);
}
