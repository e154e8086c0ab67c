"""Element-wise ops: every op on ordinary numbers, then each way in which TF.js differs."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main

R = tf.raw_ops
INF, NAN = float("inf"), float("nan")


def floats(b: Builder, *values: float) -> tf.Tensor:
    return b.feed(np.array(values, np.float32))


def ints(b: Builder, *values: int) -> tf.Tensor:
    return b.feed(np.array(values, np.int32))


def each(names: str, *operands: tf.Tensor) -> list[tf.Tensor]:
    """Applies raw ops, whatever they call their inputs."""
    graph = operands[0].graph
    attrs = {"T": tf.compat.v1.AttrValue(type=operands[0].dtype.as_datatype_enum)}
    return [graph.create_op(name, list(operands), attrs=attrs).outputs[0] for name in names.split()]


def unary(b: Builder) -> Any:
    anywhere = (
        "Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Neg Relu Relu6 Selu Sigmoid "
        "Sign Sin Sinh Softplus Softsign Square Tanh"
    )
    x, unit, positive = b.f(2, 3, lo=-7, hi=7), b.f(5, lo=-0.9, hi=0.9), b.f(5, lo=1.1, hi=9)
    return [
        each(anywhere, x),
        each("Acos Asin Atanh Log1p Tan", unit),
        each("Acosh Inv Log Reciprocal Rsqrt Sqrt", positive),
        each("Rint Round", floats(b, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.6)),
        each("IsFinite IsInf IsNan", floats(b, 1, INF, -INF, NAN)),
        each("Abs Invert Neg Relu Relu6 Sign Square", b.i(7)),
        tf.nn.leaky_relu(x, 0.3),
        tf.logical_not(b.mask(4)),
    ]


def saturation(b: Builder) -> Any:
    """Long enough for the vector loops, and far enough out for their clamps."""
    x = b.feed(np.linspace(-110, 110, 23, dtype=np.float32))
    return [each("Elu Erf Erfc Selu Sigmoid Softplus Tanh", x), tf.exp(-tf.abs(x))]


def small_numbers(b: Builder) -> Any:
    x = floats(b, 1e-9, -3e-8, 2e-6, 0, -1e-6)
    return [each("Log1p Expm1 Sign", x), tf.asinh(floats(b, -3e3, -2e4, 50))]


def erfc_tail(b: Builder) -> Any:
    x = floats(b, -3, -0.2, 0, 1, 3, 5, 8)
    return [tf.math.log(tf.math.erfc(x)), tf.nn.gelu(x)]


def gamma(b: Builder) -> Any:
    near, far = floats(b, -3.3, -0.5, 0.05, 1, 2.5, 9), floats(b, 150, 4000)
    return [each("Lgamma Digamma", x) for x in (near, far)]


def binary(b: Builder) -> Any:
    x, y = b.batch(2, 1, 3), b.f(2, 3, lo=0.5)
    i, j = b.i(2, 3), b.i(3, lo=1)
    both = "Add AddV2 Sub Mul Maximum Minimum SquaredDifference FloorMod "
    both += "Equal NotEqual Greater GreaterEqual Less LessEqual"
    p, q = b.mask(2, 1), b.mask(3)
    return [
        each(both + " Div RealDiv Atan2", x, y),
        each(both + " FloorDiv", i, j),
        [y**x, x**2, x**3, tf.add_n([y, y * y, y]), tf.add_n([i, i * i])],
        [p & q, p | q, tf.equal(p, q)],
        [tf.nn.bias_add(x, b.w(3)), R.BiasAddV1(value=x, bias=b.w(3))],
        [tf.linalg.cross(y, b.f(2, 3)), R.ApproximateEqual(x=y, y=b.w(2, 3), tolerance=1.3)],
    ]


def guarded(b: Builder) -> Any:
    x, y = floats(b, 0, 0, 2, -3, 0), floats(b, 0, INF, 4, 0.5, -1)
    return [each("Xdivy Xlogy Xlog1py", x, y), each("MulNoNan DivNoNan", y, x)]


def signed_operands(b: Builder) -> tuple[tf.Tensor, tf.Tensor]:
    return ints(b, 7, -7, 7, -7, 6, -6, 0), ints(b, 2, 2, -2, -2, -3, 3, -5)


def integer_division(b: Builder) -> Any:
    b.trap("Div", wrong=ALL)
    b.trap("Mod", wrong=ALL)
    return each("Div Mod TruncateDiv TruncateMod FloorDiv FloorMod", *signed_operands(b))


def integer_real_div(b: Builder) -> Any:
    """RealDiv is declared for integers, but TensorFlow's CPU kernel for them is Div's alone."""
    x, y = signed_operands(b)
    return b.as_op(R.Div(x=x, y=y), "RealDiv", [x, y])


def float_division(b: Builder) -> Any:
    b.trap("FloorDiv", wrong=["cpu", "webgl", "webgpu"])
    b.trap("Mod", wrong=ALL)
    x, y = floats(b, 7.3, -7.3, 7.3, -7.3, 0.2), floats(b, 0.6, 2.2, -0.6, -2.2, 3)
    return each("FloorDiv FloorMod Mod TruncateDiv TruncateMod", x, y)


def large_integers(b: Builder) -> Any:
    """Only the low bits are fetched, which float32 would lose. webgl has none to begin with."""
    b.note(skip_on=["webgl", "webgpu"])
    x = ints(b, 2**30 + 1, -(2**30) - 3, 123456789, 2**31 - 1)
    y = ints(b, 3, 7, -10, 1)
    return [
        each("Abs Neg", x),
        each("FloorDiv Div Mod", x, y),
        each("BitwiseAnd BitwiseOr BitwiseXor", x, ints(b, -5, 2**29 + 77, 987654321, -(2**31))),
        each("LeftShift RightShift", x, ints(b, 1, 31, 5, 40)),
    ]


def integer_pow(b: Builder) -> Any:
    b.trap("Pow", wrong=["webgl", "webgpu"])
    x = ints(b, 3, -3, 7, 0, 11, -1, 2, 5, 13)
    return [x ** ints(b, 13, 5, 8, 0, 6, 45, 20, 10, 6), x**3, x**0]


def integer_pow_wraps(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    x, y = ints(b, 3, -7, 2, 6, 40503, -1, 0), ints(b, 40, 70001, 31, 32, 16384, 99999, 16385)
    return [x**y, x**65536, x**7, 2**y, 10 ** (y % 9)]


def bitwise(b: Builder) -> Any:
    b.trap("BitwiseAnd", throws=ALL)
    x, y = b.i(2, 4, lo=-300, hi=300), b.i(4, lo=-300, hi=300)
    return [
        each("BitwiseAnd BitwiseOr BitwiseXor", x, y),
        each("BitwiseAnd BitwiseXor LeftShift RightShift", x, tf.constant(7)),
        each("LeftShift RightShift", x, ints(b, 0, 3, -2, 9)),
        tf.bitwise.right_shift(x, 33),
    ]


def cast(b: Builder) -> Any:
    b.trap("Cast", wrong=["wasm"])
    x, i, m = floats(b, 0, 0.5, -2.7, 256, 3.9), ints(b, 0, 256, -1, 2), b.mask(5)
    return [
        [tf.cast(x, tf.bool), tf.cast(x, tf.int32), tf.cast(i, tf.float32)],
        [tf.cast(tf.cast(i, tf.bool), tf.int32), tf.cast(m, tf.float32), tf.cast(m, tf.int32)],
        [tf.bitcast(x, tf.float32), R.Bucketize(input=x, boundaries=[-1, 0.5, 3])],
        R.Bucketize(input=i, boundaries=[0, 2]),
    ]


def clip(b: Builder) -> Any:
    x = b.f(2, 3)
    return [
        R.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=INF),
        R.ClipByValue(t=x, clip_value_min=b.f(hi=0), clip_value_max=b.f(lo=0)),
    ]


def clip_by_tensor(b: Builder) -> Any:
    b.trap("ClipByValue", wrong=ALL)
    return R.ClipByValue(t=b.f(9), clip_value_min=b.f(9, hi=0), clip_value_max=b.w(9, lo=0))


def clip_integers(b: Builder) -> Any:
    b.trap("ClipByValue", wrong=["wasm"])
    return R.ClipByValue(t=b.i(9), clip_value_min=-2, clip_value_max=4)


def select_rows(b: Builder) -> Any:
    rows, x, y = b.feed([True, False, True]), b.batch(3, 3), b.f(3, 3)
    unranked = b.feed(b.uniform([3, 2, 2], -2, 2), "any")
    return [
        R.Select(condition=rows, x=x, y=y),
        R.Select(condition=x > 0, x=x, y=y),
        R.Select(condition=rows[0], x=x, y=y),
        R.Select(condition=rows, x=unranked, y=-unranked),
        tf.where(rows, b.i(2, 1), 5),
        tf.where(rows[1], b.f(), b.f()),
    ]


def select_rows_of_a_square(b: Builder) -> Any:
    """Only where rows and columns are as many does TF.js not throw."""
    b.trap("Select", wrong=ALL)
    return R.Select(condition=b.feed([True, False, False]), x=b.f(3, 3), y=b.f(3, 3))


def select_bools(b: Builder) -> Any:
    b.trap("SelectV2", wrong=["wasm"])
    return tf.where(b.mask(3, 8), b.mask(8), b.mask(3, 1))


def select_rank_5(b: Builder) -> Any:
    b.trap("SelectV2", throws=["webgl", "webgpu"])
    b.trap("DivNoNan", throws=["webgl", "webgpu"])
    x = b.batch(2, 1, 2, 2, 2)
    return [
        tf.where(x > 0, x, 1.0),
        tf.where(b.mask(2, 1, 2, 1), x, b.f(2)),
        tf.math.divide_no_nan(x, tf.nn.relu(x)),
    ]


def rank_7(b: Builder) -> Any:
    b.trap("AddV2", throws=["webgl", "webgpu"], wrong=["wasm"])
    x = b.batch(2, 1, 2, 1, 2, 2, 2)
    return [tf.tanh(x), x + b.f(2, 2), x * x]


def bias_nchw(b: Builder) -> Any:
    b.trap("BiasAdd", wrong=ALL)
    unranked = b.feed(b.uniform([1, 2, 2], -2, 2), "any")
    return [
        R.BiasAdd(value=x, bias=b.w(2), data_format="NCHW") for x in (b.batch(1, 2, 2, 2), unranked)
    ]


def bias_v1_unsimplified(b: Builder) -> Any:
    b.note(convert_args=["--disable-pass=bias_add_as_add_v2"])
    return R.BiasAddV1(value=b.batch(2, 2, 3), bias=b.w(3))


def prelu(b: Builder) -> Any:
    b.trap("Prelu", wrong=["wasm"])
    x = b.batch(2, 3, 2)
    shapes: list[list[int]] = [[], [2], [1, 1, 2], [3, 1], [2, 1, 1]]
    slopes = [b.w(*shape) for shape in shapes]
    return [b.as_op(tf.where(x < 0, x * a, x), "Prelu", [x, a]) for a in slopes]


def unlike_shapes(b: Builder) -> Any:
    b.trap("Equal", throws=ALL)
    x, y = b.i(2), b.i(3)
    return [op(x=x, y=y, incompatible_shape_error=False) for op in (R.Equal, R.NotEqual)] + [x + 1]


def compare_strings(b: Builder) -> Any:
    b.note(fails_on=["wasm"], unverifiable=True)
    b.trap("Equal", wrong=["wasm"])
    words = b.feed(["a", "B", "", "b"])
    return [tf.equal(words, "b"), tf.not_equal(words, "")]


def join_strings(b: Builder) -> Any:
    b.note(refused="cannot join strings")
    return R.Add(x=b.feed(["a", "bc"]), y="!")


def select_strings(b: Builder) -> Any:
    b.note(fails_on=["wasm"], unverifiable=True)
    b.trap("SelectV2", throws=["cpu", "webgl"])
    return tf.where(b.feed([True, False]), b.feed(["a", "bc"]), "none")


def empty(b: Builder) -> Any:
    x = b.batch(0, 3)
    return [tf.tanh(x), x + b.w(3), x > 0, b.f(2) * 2]


def narrow_integers(b: Builder) -> Any:
    byte, short = b.i(6, lo=100, hi=256, dtype=np.uint8), b.i(6, lo=-300, hi=300, dtype=np.int16)
    x = ints(b, 3, 255, 256, 300, -1, -200)
    return [
        [tf.cast(x, dtype) for dtype in (tf.uint8, tf.int8, tf.uint16)],
        [byte + byte, byte * byte, byte // 7, tf.reduce_sum(byte), tf.bitwise.invert(byte)],
        tf.bitwise.right_shift(byte, 9),
        [tf.bitcast(byte, tf.int8), tf.bitwise.left_shift(byte, 3), short * short],
    ]


def narrow_floats(b: Builder) -> Any:
    """The differences show the rounding alone."""
    x = floats(b, 1.0003, -77.777, 1e-6, 2049, 0.1)
    rounded = [tf.cast(tf.cast(x, dtype), tf.float32) for dtype in (tf.float16, tf.bfloat16)]
    wide = tf.cast(x, tf.float64)
    return [[(r - x) / x for r in rounded], tf.tanh(wide) * np.float64(0.3)]


def narrow_int64(b: Builder) -> Any:
    x = b.i(5, dtype=np.int64)
    return [tf.minimum(x, 2**40), x < 2**62, x * 3 - 1, x[1 : 2**40], tf.argmax(x)]


def wide_constant(b: Builder) -> Any:
    b.note(refused="does not fit int32")
    return b.i(3, dtype=np.int64) + 2**40


def wide_product(b: Builder) -> Any:
    b.note(refused="results beyond int32")
    return b.i(3, dtype=np.int64) * 1103515245


def float_bits(b: Builder) -> Any:
    b.note(refused="reinterpret the bits")
    x = b.f(3)
    return tf.bitcast(x, tf.uint32)


BUILDS: list[Build] = [
    unary, saturation, small_numbers, erfc_tail, binary, guarded, integer_division, float_division,
    large_integers, integer_pow, integer_pow_wraps, bitwise, cast, clip, clip_by_tensor,
    clip_integers, select_rows, select_bools, select_rank_5, rank_7, bias_nchw, prelu,
    unlike_shapes, compare_strings, join_strings, select_strings, empty, narrow_integers,
    narrow_floats, narrow_int64, wide_constant, wide_product, float_bits, gamma, integer_real_div,
    bias_v1_unsimplified, select_rows_of_a_square,
]  # fmt: skip

if __name__ == "__main__":
    main("elementwise", {build.__name__.replace("_", "-"): build for build in BUILDS})
