"""Generators for the function table: TensorFlow's functions in Keras 2, keras.ops in Keras 3."""

import functools
import importlib
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from draft import (
    ANY_DTYPE,
    BATCH,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    Draft,
    describe,
    dtype_of,
    generates,
)

# It is given the draft and the function, which it calls through the draft.
FunctionBuilder = TypeVar("FunctionBuilder", bound=Callable[[Draft, Any], Any])

# Those whose name is not that of their class in snake case.
KERAS_OPS = {
    "ExtractPatches": "ops.image.extract_patches",
    "GetItem": "ops.get_item",
    "LayerNorm": "ops.layer_normalization",
    "ReLU": "activations.relu",
    "Resize": "ops.image.resize",
    "RGBToGrayscale": "ops.image.rgb_to_grayscale",
    "RMSNorm": "ops.rms_normalization",
}
OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "truediv": operator.truediv,
    "true_divide": operator.truediv,
    "floordiv": operator.floordiv,
    "floor_divide": operator.floordiv,
    "mod": operator.mod,
    "floor_mod": operator.mod,
    "greater": operator.gt,
    "less_equal": operator.le,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
}
BOOLS = (False, True)


def find_function(d: Draft, name: str) -> Any:
    if d.version == 2:
        return functools.reduce(getattr, name.split("."), tf)
    path = KERAS_OPS.get(name, "ops." + re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower())
    return functools.reduce(getattr, path.split("."), d.keras)


def with_mask_shown(d: Draft, result: Any) -> list[Any]:
    """Adds a pooling, whose result shows whether a mask came through the function."""
    results = tf.nest.flatten(result)
    x = results[0]
    if d.has_mask and len(x.shape) == 3 and dtype_of(x) == "float32" and d.chance(0.7):
        results.append(d.call(d.layers.GlobalAveragePooling1D(), x))
    return list(results)


def function(in_tensorflow: str, in_keras_3: str) -> Callable[[FunctionBuilder], FunctionBuilder]:
    """Registers a generator under names from the first two columns of functions.def."""

    def register(build: FunctionBuilder) -> FunctionBuilder:
        def step(d: Draft, name: str) -> Any:
            return with_mask_shown(d, build(d, find_function(d, name.removesuffix("()"))))

        for version, names in ((2, in_tensorflow), (3, in_keras_3)):
            generates(" ".join(f"{name}()" for name in names.split()), [version])(step)
        return build

    return register


# Arguments


def loose(d: Draft, in_tensorflow: Sequence[str] = FLOATS) -> Sequence[str]:
    """Keras 3 casts operands where TensorFlow rejects them."""
    return ANY_DTYPE if d.version == 3 and d.chance(0.5) else in_tensorflow


def axis(d: Draft, rank: int, first: int = 0) -> int:
    return d.rng.randrange(first, rank) - d.pick(0, rank)


def axes(d: Draft, rank: int) -> Any:
    several = [k - d.pick(0, rank) for k in d.rng.sample(range(rank), d.rng.randint(1, rank))]
    return d.pick(None, axis(d, rank), axis(d, rank), several, tuple(several))


def scalar(d: Draft) -> Any:
    return d.pick(0, 1, 2, 3, -2, 100, 300, 0.0, 2.0, 128.0, -1.0, 0.5, -1.75, True)


def partner(d: Draft, x: Any) -> Any:
    """Returns a scalar, an array or a tensor that broadcasts against x."""
    dtypes = loose(d, [dtype_of(x)])
    if d.chance(0.4):
        return scalar(d)
    if d.chance(0.4):
        array = d.values(x.shape[-1:], d.pick(*dtypes))
        return d.pick(array, tf.constant(array), array.tolist())
    return d.shaped([d.pick(size, size, 1) for size in x.shape[1:]], dtypes)


# Element-wise


@function(
    """math.sqrt math.rsqrt math.reciprocal math.exp math.expm1 math.log math.log1p math.sin
    math.cos math.tan math.asin math.acos math.atan math.sinh math.cosh math.asinh math.acosh
    math.atanh math.erf math.erfc math.floor math.ceil math.rint math.is_nan math.is_inf
    math.is_finite math.sigmoid math.log_sigmoid math.tanh math.softplus nn.softsign nn.elu
    nn.selu""",
    """Sqrt Rsqrt Reciprocal Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Arcsin Arccos Arctan
    Sinh Cosh Arcsinh Arccosh Arctanh Erf Erfc Floor Ceil Trunc Isnan Isinf Isfinite Sigmoid
    LogSigmoid Tanh Softplus Softsign Selu Silu HardSigmoid HardSilu HardTanh TanhShrink SparsePlus
    SparseSigmoid""",
)
def of_floats(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(loose(d)))


@function(
    """math.abs math.negative math.sign math.square math.round math.logical_not identity
    stop_gradient nn.relu nn.relu6 rank""",
    "Absolute Negative Sign Square LogicalNot Copy StopGradient Relu Relu6 Ravel Size",
)
def of_anything(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(loose(d, ["bool"]) if "logical" in f.__name__ else ANY_DTYPE))


SETTINGS: dict[str, dict[str, Sequence[Any]]] = {
    "nn.leaky_relu": {"alpha": (0, 0.1, 2)},
    "nn.gelu": {"approximate": BOOLS},
    "nn.silu": {"beta": (0, 1.0, 1.7)},
    "LeakyRelu": {"negative_slope": (0, 0.1, 2)},
    "ReLU": {"negative_slope": (0, 0.1), "max_value": (0, 1.5, 6), "threshold": (0, -1.0, 0.5)},
    "Gelu": {"approximate": BOOLS},
    "Elu": {"alpha": (0, 0.5)},
    "Celu": {"alpha": (0.5, 2)},
    "Squareplus": {"b": (0, 2)},
    "SoftShrink": {"threshold": (0, 1.0)},
    "HardShrink": {"threshold": (0, 1.0)},
    "Round": {"decimals": (0, 1, -1)},
    "NanToNum": {"nan": (0.0, 2.0), "posinf": (0, 9.0), "neginf": (0, -9.0)},
}


def register_with_settings(name: str) -> None:
    @function(*((name, "") if "." in name else ("", name)))
    def with_settings(d: Draft, f: Any) -> Any:
        x = d.tensor(d.pick(FLOATS, FLOATS, loose(d, SIGNED)))
        if name == "NanToNum":
            x = x / d.keras.ops.floor(x) - x / d.keras.ops.ceil(x) * d.keras.ops.floor(x + 1)
        return d.call(f, x, **d.some(**SETTINGS[name]))


for _name in SETTINGS:
    register_with_settings(_name)


@function("", "Threshold")
def threshold(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(), d.pick(0, 0.5), d.pick(0.0, -2.0))


@function("", "Glu")
def glu(d: Draft, f: Any) -> Any:
    return d.call(f, d.shaped([4, 2]), **d.some(axis=(1, -1, -2)))


@function(
    """math.add math.subtract math.multiply math.truediv math.divide realdiv math.divide_no_nan
    math.multiply_no_nan math.floordiv math.floormod math.maximum math.minimum math.atan2
    math.squared_difference math.equal math.not_equal math.greater math.greater_equal math.less
    math.less_equal""",
    """Add Subtract Multiply Divide TrueDivide DivideNoNan FloorDivide Mod Maximum Minimum Arctan2
    Logaddexp Equal NotEqual Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr LogicalXor""",
)
def binary(d: Draft, f: Any, dtypes: Sequence[str] = NUMBERS) -> Any:
    x = d.tensor(loose(d, dtypes))
    operands = [x, partner(d, x)]
    d.rng.shuffle(operands)
    # In an eager call only, Keras 3's add would take the batch of this operand for a bias.
    if f.__name__ == "add" and set(getattr(operands[1], "shape", ())) == {None, 1}:
        operands.reverse()
    return d.call(d.pick(f, OPERATORS.get(f.__name__, f)), *operands)


@function("math.logical_and math.logical_or math.logical_xor", "")
def logical(d: Draft, f: Any) -> Any:
    return binary(d, f, ["bool"])


@function("math.pow", "Power")
def power(d: Draft, f: Any) -> Any:
    x = d.tensor(loose(d, SIGNED))
    if d.chance(0.2):
        return d.call(f, d.pick(2, 2.0, 0.5), d.tensor())
    return d.call(d.pick(f, operator.pow), x, d.pick(0, 1, 2, 3, 2.0, 0.5, -1.0))


@function("nn.bias_add", "")
def bias_add(d: Draft, f: Any) -> Any:
    x, layout = d.tensor(SIGNED), d.pick(None, "NHWC", "NCHW", "N...C", "NC...")
    size = x.shape[1 if layout and layout.startswith("NC") else -1]
    return d.call(f, x, d.values([size], dtype_of(x)), data_format=layout)


@function("math.add_n", "")
def add_n(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED)
    return d.call(f, [x] + [d.shaped(x.shape[1:], [dtype_of(x)]) for _ in range(d.pick(0, 1, 2))])


@function("clip_by_value", "Clip")
def clip(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(loose(d, NUMBERS)), d.pick(0, -1, 0.0, -0.5, 2), d.pick(0, 1, 6.0))


@function("where", "Where")
def where(d: Draft, f: Any) -> Any:
    x = d.tensor(NUMBERS)
    choices = [d.pick(x, x, scalar(d)), partner(d, x)]
    d.rng.shuffle(choices)
    return [x + 0, d.call(f, d.shaped(x.shape[1:], loose(d, ["bool"])), *choices)]


@function("compat.v1.where", "")
def where_by_row(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED)
    return d.call(f, d.shaped(d.pick([], x.shape[1:]), ["bool"]), x, -x)


@function("cast", "Cast")
def cast(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    # A negative float has no defined value as an unsigned integer.
    dtypes = [t for t in ANY_DTYPE if "float" not in dtype_of(x) or t != "uint8"]
    return d.call(f, x, dtype=d.pick(dtype_of(x), d.pick(*dtypes)))


@function("convert_to_tensor", "ConvertToTensor Array")
def convert(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    return d.call(f, x, **d.some(dtype=(dtype_of(x), "float32")))


@function("", "SaturateCast")
def saturate_cast(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED) * 90
    # From int32 to float32, the bounds that Keras computes overflow.
    return d.call(f, x, d.pick("uint8", "int8", "int32", dtype_of(x)))


# Reductions


@function(
    """math.reduce_sum math.reduce_mean math.reduce_prod math.reduce_max math.reduce_min""",
    "Sum Mean Amax Amin Any All Var Std",
)
def reduce(d: Draft, f: Any, dtypes: Sequence[str] = NUMBERS, **more: Sequence[Any]) -> Any:
    x = d.tensor(loose(d, dtypes))
    return d.call(f, x, **d.some(axis=[axes(d, len(x.shape))], keepdims=BOOLS, **more))


@function("math.reduce_variance math.reduce_std math.reduce_logsumexp", "Logsumexp")
def reduce_floats(d: Draft, f: Any) -> Any:
    return reduce(d, f, FLOATS)


@function("math.reduce_any math.reduce_all", "")
def reduce_bools(d: Draft, f: Any) -> Any:
    return reduce(d, f, ["bool"])


@function("", "Max Min")
def extreme(d: Draft, f: Any) -> Any:
    return reduce(d, f, initial=(0, 1, -1.5))


@function("", "Prod")
def product(d: Draft, f: Any) -> Any:
    return reduce(d, f, dtype=(None, "float32", "int32"))


@function("math.count_nonzero", "CountNonzero")
def count_nonzero(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    more = d.some(keepdims=BOOLS, dtype=("int32", "float32")) if d.version == 2 else {}
    return d.call(f, x, axis=axes(d, len(x.shape)), **more)


@function("", "Average")
def average(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    along = axis(d, len(x.shape), 1)
    weights = d.pick(None, abs(d.values([x.shape[along]])) + 1, d.keras.ops.abs(x) + 1)
    return d.call(f, x, axis=d.pick(along, along, None), weights=weights)


@function("nn.moments", "Moments")
def moments(d: Draft, f: Any) -> Any:
    x = d.tensor()
    return d.call(f, x, axes=[axis(d, len(x.shape))], **d.some(keepdims=BOOLS))


@function("norm", "Norm")
def norm(d: Draft, f: Any) -> Any:
    orders = (0, 1, 2, 3, 0.5, math.inf, -math.inf, "fro", "euclidean")
    return reduce(d, f, FLOATS, ord=orders)


@function("math.l2_normalize", "Normalize")
def normalize(d: Draft, f: Any) -> Any:
    x = d.tensor()
    more = d.some(order=(1, 2, 3)) if d.version == 3 else {}
    return d.call(f, x, **d.some(axis=[axes(d, len(x.shape))], epsilon=(1e-3, 9.0)), **more)


@function("", "RMSNorm LayerNorm")
def layer_norm(d: Draft, f: Any) -> Any:
    x = d.tensor()
    names = ["scale"] if "rms" in f.__name__ else ["gamma", "beta"]
    along = d.pick(-1, -1, axis(d, len(x.shape), 1))
    factors = d.some(**{name: [d.values([x.shape[along]])] for name in names})
    # With no variance and the default epsilon, Keras's result is mostly rounding error.
    epsilon = d.pick(1e-3, 0.5, None if x.shape[along] > 1 else 0.1)
    return d.call(f, x, axis=along, **factors, epsilon=epsilon)


@function("math.argmax math.argmin", "Argmax Argmin")
def arg_extreme(d: Draft, f: Any) -> Any:
    x = d.tensor(NUMBERS)
    more = d.some(keepdims=BOOLS) if d.version == 3 else d.some(output_type=(tf.int32, tf.int64))
    return d.call(f, x, **d.some(axis=[axis(d, len(x.shape))]), **more)


@function("math.cumsum math.cumprod", "Cumsum Cumprod")
def scan(d: Draft, f: Any) -> Any:
    x = d.tensor(loose(d, NUMBERS))
    more = d.some(dtype=SIGNED) if d.version == 3 else d.some(exclusive=BOOLS, reverse=BOOLS)
    return d.call(f, x, **d.some(axis=[axis(d, len(x.shape))]), **more)


@function("nn.softmax nn.log_softmax", "Softmax LogSoftmax")
def softmax(d: Draft, f: Any) -> Any:
    x = d.tensor()
    return d.call(f, x, **d.some(axis=(None, axis(d, len(x.shape)), axis(d, len(x.shape)))))


@function("math.top_k", "TopK")
def top_k(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED)
    return list(d.call(f, x, k=d.rng.randint(1, x.shape[-1])))


@function("sort argsort", "Sort Argsort")
def sort(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED)
    more = d.some(direction=("ASCENDING", "DESCENDING")) if d.version == 2 else {}
    return d.call(f, x, **d.some(axis=(None, axis(d, len(x.shape)))), **more)


# Products


@function("linalg.matmul", "Matmul Dot")
def matmul(d: Draft, f: Any) -> Any:
    x = d.tensor(loose(d, SIGNED), (3, 4))
    dtypes = loose(d, [dtype_of(x)])
    if d.version == 2 and d.chance(0.5):
        flag = d.pick("transpose_a", "transpose_b", "adjoint_a", "adjoint_b")
        return d.call(f, x, d.shaped(x.shape[1:], dtypes), **{flag: True})
    if d.chance(0.5):
        return d.call(f, x, d.shaped([*x.shape[1:-2], x.shape[-1], 2], dtypes))
    return d.call(f, x, d.values([x.shape[-1], 2][: d.pick(1, 2, 2)], d.pick(*dtypes)))


@function("tensordot", "Tensordot")
def tensordot(d: Draft, f: Any) -> Any:
    x = d.tensor(ranks=(3, 4))
    a, b = x.shape[-2:]
    shape, pairs = d.pick(
        ([b, 2], 1), ([a, b, 2], 2), ([2], 0), ([b, 2, a], [[-1, -2], [0, 2]]), ([2, a], [-2, 1])
    )
    return d.call(f, x, d.values(shape), axes=pairs)


@function("", "Outer")
def outer(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(SIGNED), d.tensor(SIGNED, [2]))


@function("", "Einsum")
def einsum(d: Draft, f: Any) -> Any:
    equation = d.pick(
        *"bij,bkj->bik bij,bkj bij->bji bji bij->b ...ij,...jk ...j,...j->... bii->bi".split(),
        *("bij, bjk -> bik", "bij,bjk,bkl->bil", "bij,bjk,Bkl", "bIj,bjk->bkI"),
    )
    dtypes = d.pick(FLOATS, FLOATS, SIGNED)
    return d.call(f, equation, *(d.shaped([3, 3], dtypes) for _ in equation.split(",")))


@function("", "DotProductAttention")
def attention(d: Draft, f: Any) -> Any:
    heads = d.pick(2, 4)
    query, key, value = d.shaped([2, 4, 2]), d.shaped([3, heads, 2]), d.shaped([3, heads, 2])
    more = d.some(bias=[d.values([1, 4, 2, 3])], scale=(0.0, 0.3), is_causal=BOOLS)
    if d.chance(0.5):
        more["mask"] = d.input([1, 2, 3], "bool")
    return d.call(f, query, key, value, **more)


# Indexing


@function("__operators__.getitem", "GetItem")
def subscript(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    slices = np.s_[:, :, 1:, :-1, ::-1, ::2, :1, -2:, 0:, :0:-1, 1:9]
    key: list[Any] = [d.pick(0, -1, *slices) for _ in range(d.rng.randint(1, len(x.shape)))]
    for extra in (None, None, ...):
        if d.chance(0.25):
            key.insert(d.rng.randint(0, len(key)), extra)
    return d.call(operator.getitem, x, key[0] if len(key) == 1 else tuple(key))


@function("slice", "Slice")
def slice_(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    begin = [0] + [d.rng.randrange(size) for size in x.shape[1:]]
    return d.call(f, x, begin, [d.pick(1, -1) for _ in begin])


@function("strided_slice", "")
def strided_slice(d: Draft, f: Any) -> Any:
    masks = d.some(begin_mask=(0, 1, 2), end_mask=(0, 1, 3), shrink_axis_mask=(0, 2))
    return d.call(f, d.tensor(), [1, 0], [2, 1], **d.some(strides=[[1, 1], [2, 1]]), **masks)


@function("gather", "Take")
def gather(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    along = axis(d, len(x.shape), 1)
    size = x.shape[along]
    low = -size if d.version == 3 else 0
    if d.chance(0.5):
        indices = d.pick(d.rng.randrange(low, size), [size - 1, low])
        return d.call(f, x, indices, axis=along)
    more = d.some(batch_dims=(0, 1)) if d.version == 2 else {}
    return d.call(f, x, d.ids([2], low, size, d.pick("int32", "int64")), axis=along, **more)


@function("nn.embedding_lookup", "")
def embedding_lookup(d: Draft, f: Any) -> Any:
    return d.call(f, d.values([4, 2]), d.ids([3], 0, 4), **d.some(max_norm=(None, 1.0)))


@function("gather_nd", "")
def gather_nd(d: Draft, f: Any) -> Any:
    return d.call(f, d.shaped([3, 2]), d.ids([3, d.pick(1, 2)], 0, 2), **d.some(batch_dims=(0, 1)))


@function("", "TakeAlongAxis")
def take_along_axis(d: Draft, f: Any) -> Any:
    x = d.tensor(SIGNED)
    along = axis(d, len(x.shape), 1)
    shape = [None] + [d.pick(size, size, 1) for size in x.shape[1:]]
    shape[along] = 2
    return d.call(f, x, d.ids(shape[1:], -x.shape[along], x.shape[along]), axis=along)


@function("one_hot", "OneHot")
def one_hot(d: Draft, f: Any) -> Any:
    more = d.some(on_value=(0, 5, 0.9), off_value=(0, -1, 0.1)) if d.version == 2 else {}
    ids = d.ids([3], -1, 4, d.pick("int32", "int64"))
    return d.call(f, ids, 3, **d.some(axis=(0, 1, -1), dtype=("int32", "float32")), **more)


@function("linalg.band_part", "")
def band_part(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(SIGNED, (3, 4)), d.pick(-1, 0, 1), d.pick(-1, 0, 1))


@function("", "Tril Triu")
def triangle(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(ANY_DTYPE, (3, 4)), **d.some(k=(-1, 0, 1)))


@function("", "Diff")
def diff(d: Draft, f: Any) -> Any:
    return d.call(f, d.shaped([4, 3], ANY_DTYPE), **d.some(n=(0, 1, 2), axis=(1, -1)))


# Layout


def sizes_of(d: Draft, x: Any) -> list[Any]:
    """Keras 2 can compute the batch size. Keras 3 must be told it."""
    return [tf.shape(x)[0] if d.version == 2 else BATCH, *x.shape[1:]]


@function("reshape", "Reshape")
def reshape(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    return d.call(f, x, d.pick([-1], (-1, *reversed(x.shape[1:])), [sizes_of(d, x)[0], 1, -1]))


@function("broadcast_to", "BroadcastTo")
def broadcast_to(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    batch, *sizes = sizes_of(d, x)
    return d.call(f, x, [2] * d.pick(0, 1) + [batch] + [3 if n == 1 else n for n in sizes])


@function("ensure_shape", "")
def ensure_shape(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    return d.call(f, x, [d.pick(size, None) for size in x.shape])


@function("expand_dims", "ExpandDims")
def expand_dims(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    return d.call(f, x, axis=d.pick(axis(d, len(x.shape) + 1), [1], (-1, 1)))


@function("squeeze", "Squeeze")
def squeeze(d: Draft, f: Any) -> Any:
    # Without an axis, Keras 2 no longer knows the rank.
    along = d.pick(1, -1, [1, 3], (-1,), None if d.version == 3 else 3)
    return d.call(f, d.shaped([1, 3, 1], ANY_DTYPE), axis=along)


@function("tile", "Tile")
def tile(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    count = len(x.shape) + (d.pick(-1, 0, 1) if d.version == 3 else 0)
    return d.call(f, x, [d.pick(1, 1, 2) for _ in range(count)])


@function("repeat", "Repeat")
def repeat(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    along = axis(d, len(x.shape), 1)
    each = [d.pick(0, 1, 2) for _ in range(x.shape[along] - 1)] + [1]
    return d.call(f, x, repeats=d.pick(2, [3], each), axis=d.pick(along, along, None))


@function("reverse", "Flip")
def reverse(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    return d.call(f, x, axis=axes(d, len(x.shape)))


@function("roll", "Roll")
def roll(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE, (3, 4))
    shift, along = d.pick((1, axis(d, len(x.shape))), (-2, None), ((1, -1), (1, -1)))
    return d.call(f, x, shift=shift, axis=along)


@function("transpose", "Transpose")
def transpose(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    order = d.rng.sample(range(len(x.shape)), len(x.shape))
    # Negative axes can abort TensorFlow.
    from_end = [k - len(order) for k in order] if d.version == 3 else order
    return d.call(f, x, d.pick(None, order, from_end))


@function("", "Swapaxes Moveaxis")
def move_axes(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE, (3, 4))
    if f.__name__ == "moveaxis" and d.chance(0.3):
        return d.call(f, x, (1, -1), (-1, 0))
    return d.call(f, x, axis(d, len(x.shape)), axis(d, len(x.shape)))


@function("linalg.matrix_transpose image.transpose image.flip_left_right image.flip_up_down", "")
def turn(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(NUMBERS, (3, 4)))


@function("concat stack", "Concatenate Stack Hstack Vstack Append")
def join(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    parts = [x] + [d.shaped(x.shape[1:], loose(d, [dtype_of(x)])) for _ in range(d.pick(0, 1, 2))]
    if f.__name__ in ("hstack", "vstack"):
        return d.call(f, parts)
    along = axis(d, len(x.shape))
    if f.__name__ == "append":
        return d.call(f, x, parts[-1], axis=d.pick(along, None)), *(p * 1 for p in parts[1:-1])
    if d.chance(0.3):
        parts.insert(d.pick(0, 1), d.values(x.shape, dtype_of(x)))
    return d.call(f, parts, axis=along)


@function("unstack", "Unstack")
def unstack(d: Draft, f: Any) -> Any:
    x = d.tensor(ANY_DTYPE)
    along = axis(d, len(x.shape), 1)
    return d.call(f, x, **d.some(num=[x.shape[along]]), axis=along)


@function("split", "Split")
def split(d: Draft, f: Any) -> Any:
    places = d.pick(1, 2, [1, 3], [3, -1] if d.version == 2 else [1], [0, 4])
    return d.call(f, d.shaped([4, 4], ANY_DTYPE), places, axis=d.pick(1, -1))


@function("pad", "Pad")
def pad(d: Draft, f: Any) -> Any:
    x = d.tensor(NUMBERS)
    mode = d.pick("constant", "constant", "reflect", "symmetric")
    widths = [[0, 0]] + [[d.rng.randrange(size), d.rng.randrange(size)] for size in x.shape[1:]]
    more = d.some(constant_values=(0, 2, -1.5)) if mode == "constant" else {}
    return d.call(f, x, widths, mode=mode.upper() if d.version == 2 else mode, **more)


# New tensors


@function("shape size", "")
def shape(d: Draft, f: Any) -> Any:
    return d.call(f, d.tensor(ANY_DTYPE), **d.some(out_type=(tf.int32, tf.int64)))


@function("ones_like zeros_like", "OnesLike ZerosLike FullLike")
def like(d: Draft, f: Any) -> Any:
    filler = [scalar(d)] if f.__name__ == "full_like" else []
    return d.call(f, d.tensor(ANY_DTYPE), *filler, **d.some(dtype=(*SIGNED, "bool")))


@function("ones zeros fill", "")
def fill(d: Draft, f: Any) -> Any:
    sizes = d.pick(tf.shape, lambda x: sizes_of(d, x))(d.tensor())
    if f.__name__ == "fill":
        return d.call(f, sizes, scalar(d))
    return d.call(f, sizes, **d.some(dtype=(*SIGNED, "bool")))


@function("range", "")
def range_(d: Draft, f: Any) -> Any:
    size = tf.shape(d.tensor())[-1]
    bounds = d.pick([size], [size, 0, -1], [0, size], [1, size + 3, 2], [0.0, size], [0, size, 0.5])
    return d.call(f, *bounds, **d.some(dtype=("float32", "int64")))


@function("sequence_mask", "")
def sequence_mask(d: Draft, f: Any) -> Any:
    lengths = d.ids(d.pick([], [2]), 0, 4)
    return d.call(f, lengths, **d.some(maxlen=(2, 5), dtype=("float32", "int32")))


# Images


@function("nn.depth_to_space nn.space_to_depth", "DepthToSpace SpaceToDepth")
def blocks(d: Draft, f: Any) -> Any:
    more = d.some(data_format=("channels_first", "channels_last")) if d.version == 3 else {}
    return d.call(f, d.shaped([4, 2, 4], SIGNED), 2, **more)


@function("image.resize", "Resize")
def resize(d: Draft, f: Any) -> Any:
    x = d.tensor(d.pick(FLOATS, INTEGERS), (3, 4, 4))
    methods = ("bilinear", "nearest", "bicubic")
    if d.version == 2:
        more = d.some(method=methods, antialias=(False, False, True))
    else:
        more = d.some(interpolation=methods, data_format=("channels_first", "channels_last"))
        switch = d.pick("antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio")
        more |= d.some(**{switch: BOOLS})
    return d.call(f, x, (d.pick(2, 5), d.pick(1, 3)), **more)


@function("image.rgb_to_grayscale", "RGBToGrayscale")
def to_grayscale(d: Draft, f: Any) -> Any:
    more = d.some(data_format=("channels_first", "channels_last")) if d.version == 3 else {}
    return d.call(f, d.shaped([3, 2, 3]), **more)


@function("image.grayscale_to_rgb", "")
def to_rgb(d: Draft, f: Any) -> Any:
    return d.call(f, d.shaped([3, 2, 1], NUMBERS))


@function("image.extract_patches", "")
def extract_patches(d: Draft, f: Any) -> Any:
    strides, rates = ([1, d.pick(1, 2), d.pick(1, 2), 1] for _ in range(2))
    return d.call(f, d.shaped([4, 5, 2]), [1, 2, 2, 1], strides, rates, d.pick("VALID", "SAME"))


@function("", "ExtractPatches")
def keras_patches(d: Draft, f: Any) -> Any:
    more = d.pick(d.some(strides=(1, (2, 1))), {"strides": 1, "dilation_rate": 2})
    more |= d.some(padding=("valid", "same"), data_format=("channels_first", "channels_last"))
    return d.call(f, d.shaped(d.pick([4, 5, 3], [4, 5, 3], [4, 3])), d.pick(2, (1, 2)), **more)


@function("nn.max_pool nn.avg_pool nn.max_pool2d nn.avg_pool2d", "MaxPool AveragePool")
def pool(d: Draft, f: Any) -> Any:
    sizes = [4, 5, 3] if "2d" in f.__name__ else d.pick([5, 3], [4, 5, 3], [3, 4, 3, 3])
    size, padding = d.pick(2, [2] * (len(sizes) - 1)), d.pick("valid", "same")
    if d.version == 2:
        strides = d.pick(1, [2], [1, *[2] * (len(sizes) - 1), 1])
        return d.call(f, d.shaped(sizes), size, strides, padding.upper())
    more = d.some(strides=(1, 2), data_format=("channels_first", "channels_last"))
    return d.call(f, d.shaped(sizes), size, padding=padding, **more)


@generates("preprocess_input()")
def preprocess_input(d: Draft, _: str) -> Any:
    """Every family of keras.applications uses one of these modes, or leaves its input as it is."""
    utils = importlib.import_module(f"{d.keras.__name__}.src.applications.imagenet_utils")
    x = d.shaped([3, 2, 3], d.pick(FLOATS, FLOATS, ["uint8"]))
    settings = {"mode": d.pick("tf", "caffe", "torch")}
    settings |= d.some(data_format=("channels_first", "channels_last"))
    d.log.append(f"preprocess_input({describe(x)}, {settings})")
    return utils.preprocess_input(x, **settings)


@generates("TensorFlowOpLayer", [2])
def graph_op(d: Draft, _: str) -> Any:
    """Before TensorFlow 2.4, each node of a graph became such a layer."""
    layer_class = importlib.import_module("tf_keras.src.engine.base_layer").TensorFlowOpLayer
    x = d.tensor(SIGNED)
    own = {"type": "DT_FLOAT" if dtype_of(x) == "float32" else f"DT_{dtype_of(x).upper()}"}
    choices: list[tuple[str, dict[int, Any], dict[str, Any]]] = [
        ("Sub", {d.pick(0, 1): d.values([], dtype_of(x))}, {}),
        ("Maximum", {1: d.values(x.shape[-1:], dtype_of(x))}, {}),
        ("Sum", {1: np.int32(-1)}, {"keep_dims": {"b": d.pick(*BOOLS)}}),
        ("ArgMax", {1: np.int32(1)}, {"output_type": {"type": "DT_INT32"}}),
        ("ExpandDims", {1: np.int32(1)}, {}),
    ]
    op, constants, attrs = d.pick(*choices)
    node = {"name": op, "op": op, "input": ["a", "b"], "attr": {"T": own} | attrs}
    return d.call(layer_class(node, f"{op}_{len(d.results)}", constants), [x])
