"""Element-wise ops, reductions, scans and matrix products."""

from functools import partial
from typing import Any

import tensorflow as tf
from draws import FLOATS, NUMBERS, PLAIN, Draw, sweeps

raw = tf.raw_ops

UNARY = {
    "Abs Neg Sign Square Relu Relu6": (NUMBERS, -8, 8),
    "Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor IsFinite IsInf IsNan LeakyRelu Round Selu "
    "Sigmoid Sin Sinh Softplus Tanh": (FLOATS, -3, 3),
    "Acos Asin Atanh Tan": (("float",), -0.9, 0.9),
    "Acosh Log Log1p Reciprocal Rsqrt Sqrt": (FLOATS, 1, 9),
    "LogicalNot": (("bool",), 0, 1),
}
BINARY = {
    "AddV2 Sub Mul Maximum Minimum SquaredDifference Greater GreaterEqual Less LessEqual": NUMBERS,
    "Equal NotEqual": (*PLAIN, "string"),
    "LogicalAnd LogicalOr": ("bool",),
}
DIVIDING = {"RealDiv DivNoNan Atan2": FLOATS, "Div FloorDiv FloorMod TruncateMod": ("int", "cast")}


def unary(op: str, kinds: tuple[str, ...], lo: float, hi: float, d: Draw) -> Any:
    x = d.tensor(d.pick(*kinds), d.shape(), lo, hi)
    is_activation = op in "Relu Relu6 Elu LeakyRelu Selu Softplus".split()
    return getattr(raw, op)(**{"features" if is_activation else "x": x})


def operand_shapes(d: Draw) -> list[list[int]]:
    shape = d.shape()
    return [shape, d.broadcastable(shape)][:: d.pick(1, -1)]


def binary(op: str, kinds: tuple[str, ...], d: Draw) -> Any:
    kind, (left, right) = d.pick(*kinds), operand_shapes(d)
    return getattr(raw, op)(x=d.tensor(kind, left), y=d.tensor(kind, right))


def dividing(op: str, kinds: tuple[str, ...], d: Draw) -> Any:
    kind, (left, right) = d.pick(*kinds), operand_shapes(d)
    divisor = d.tensor(kind, right, *d.pick((1, 7), (-7, -1)))
    return getattr(raw, op)(x=d.tensor(kind, left, -50, 50), y=divisor)


def reduction(op: str, kinds: tuple[str, ...], d: Draw) -> Any:
    shape = d.pick(d.shape(), d.shape(), d.shape(), [2, 4100])
    x = d.tensor(d.pick(*kinds), shape, *((0.97, 1.03) if op == "Prod" else (-3, 3)))
    return getattr(raw, op)(input=x, axis=tf.constant(d.axes(shape), tf.int32), keep_dims=d.flag())


def extreme(op: str, d: Draw) -> Any:
    shape = d.shape(1)
    x = d.tensor(d.pick(*NUMBERS), shape)
    return getattr(raw, op)(input=x, dimension=d.axis(shape), output_type=tf.int32)


def scan(op: str, d: Draw) -> Any:
    shape = d.shape(1)
    x = d.tensor(d.pick(*NUMBERS), shape, *((-1.1, 1.1) if op == "Cumprod" else (-3, 3)))
    return getattr(raw, op)(x=x, axis=d.axis(shape), exclusive=d.flag(), reverse=d.flag())


for names, (kinds, lo, hi) in UNARY.items():
    for name in names.split():
        sweeps(name, 4)(partial(unary, name, kinds, lo, hi))
for table, function in ((BINARY, binary), (DIVIDING, dividing)):
    for names, kinds in table.items():
        for name in names.split():
            sweeps(name, 14)(partial(function, name, kinds))
for name in "Sum Mean Max Min Prod All Any".split():
    sweeps(name, 24)(partial(reduction, name, ("bool",) if name[0] == "A" else NUMBERS))
for name in ("ArgMax", "ArgMin"):
    sweeps(name, 30)(partial(extreme, name))
for name in ("Cumsum", "Cumprod"):
    sweeps(name, 30)(partial(scan, name))


@sweeps("Pow", 16)
def power(d: Draw) -> Any:
    kind, (left, right) = d.pick(*NUMBERS), operand_shapes(d)
    return tf.pow(d.tensor(kind, left, 0.5 if kind == "float" else -3), d.tensor(kind, right, 0, 3))


@sweeps("bits", 30)
def bits(d: Draw) -> Any:
    shape, op = d.shape(0, 3), d.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor", "RightShift")
    bound = d.pick(2**8, 2**20, 2**31 - 2)
    other = (0, 31) if op == "RightShift" else (-bound, bound)
    return getattr(raw, op)(
        x=d.tensor("int", shape, -bound, bound), y=d.tensor("int", shape, *other)
    )


@sweeps("AddN", 16)
def add_n(d: Draw) -> Any:
    kind, shape = d.pick(*NUMBERS), d.shape(0, 5)
    return tf.add_n([d.tensor(kind, shape) for _ in range(d.pick(2, 3, 7, 8, 9, 20))])


@sweeps("BiasAdd", 16)
def bias_add(d: Draw) -> Any:
    kind, shape = d.pick(*NUMBERS), d.shape(2, 5)
    return tf.nn.bias_add(d.tensor(kind, shape), d.tensor(kind, shape[-1:]))


@sweeps("Prelu", 16)
def prelu(d: Draw) -> Any:
    shape = d.shape(1)
    x = d.tensor(d.pick(*FLOATS), shape)
    return tf.nn.relu(x) - d.b.w(*d.broadcastable(shape)) * tf.nn.relu(-x)


@sweeps("SelectV2", 30)
def select(d: Draw) -> Any:
    kind, shape = d.pick(*PLAIN), d.shape()
    shapes = [d.pick(shape, d.broadcastable(shape)) for _ in range(3)]
    return tf.where(d.b.mask(*shapes[0]), d.tensor(kind, shapes[1]), d.tensor(kind, shapes[2]))


@sweeps("ClipByValue", 12)
def clip(d: Draw) -> Any:
    return raw.ClipByValue(
        t=d.tensor(d.pick(*NUMBERS), d.shape()), clip_value_min=-1, clip_value_max=2
    )


@sweeps("Cast", 24)
def cast(d: Draw) -> Any:
    x = d.tensor(d.pick(*PLAIN), d.shape())
    y = tf.cast(x, d.pick(tf.float32, tf.int32, tf.bool, tf.int8, tf.float16))
    return tf.cast(y, tf.float32) if y.dtype == tf.float16 else y


@sweeps("Softmax", 16)
def softmax(d: Draw) -> Any:
    return d.pick(tf.nn.softmax, tf.nn.log_softmax)(d.tensor(d.pick(*FLOATS), d.shape(1)))


def activated(d: Draw, y: tf.Tensor) -> tf.Tensor:
    """Adds what conversion fuses."""
    channels = y.shape[-1]
    y = tf.nn.bias_add(y, d.b.w(channels)) if d.flag() else y
    slopes = d.b.w(channels)
    activations = [tf.identity, tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.sigmoid, tf.nn.leaky_relu]
    return d.pick(*activations, lambda x: tf.nn.relu(x) - slopes * tf.nn.relu(-x))(y)


@sweeps("MatMul", 110)
def matmul(d: Draw) -> Any:
    rows, depth, columns = d.pick(
        [d.pick(1, 2, 5, 8, 33, 64, 100) for _ in range(3)],
        [d.pick(1, 3, 8), d.pick(4, 7, 40), d.pick(300, 600, 601)],
        [d.pick(300, 320), d.pick(3, 4, 32), d.pick(5, 32)],
        [d.pick(11, 12), d.pick(2000, 2001), d.pick(12, 13)],
    )
    batch = d.pick([], [], [], [1], [3], [2, 2], [2, 1, 2]) if depth < 2000 else []
    kind, flips = d.pick(*NUMBERS), (d.pick(False, False, True), d.pick(False, False, True))
    left = d.tensor(kind, batch + [rows, depth][:: -1 if flips[0] else 1], -1, 1)
    right = d.tensor(kind, d.pick(batch, []) + [depth, columns][:: -1 if flips[1] else 1], -1, 1)
    product = tf.matmul(left, right, *flips)
    return product if kind == "int" else activated(d, product)


@sweeps("complex", 24)
def fourier(d: Draw) -> Any:
    shape = [*d.shape(1, 3)[:-1], d.pick(2, 6, 8, 15, 16)]
    x = d.tensor(d.pick(*FLOATS), shape)
    z = tf.complex(x, d.tensor("float", shape))
    result = d.pick(tf.signal.fft(z), tf.signal.ifft(z), tf.signal.rfft(x), z * z + z)
    return d.pick(result, tf.abs(result), tf.math.imag(result), tf.signal.irfft(z))
