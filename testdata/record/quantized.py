"""Fake quantization, and TensorFlow 1's 8-bit ops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main

R = tf.raw_ops
MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
# Codes with the two ends of their range.
Coded = Sequence[tf.Tensor]


def fake_quant(b: Builder) -> Any:
    b.trap("FakeQuantWithMinMaxVars", wrong=ALL)
    x = b.batch(4, 3)
    return [
        R.FakeQuantWithMinMaxArgs(inputs=x, min=-1, max=1.3, num_bits=5, narrow_range=True),
        R.FakeQuantWithMinMaxArgs(inputs=x, min=0.2, max=1),
        R.FakeQuantWithMinMaxVars(inputs=x, min=-1.0, max=1.3, num_bits=3),
        R.FakeQuantWithMinMaxVars(inputs=x, min=b.f(hi=-1), max=b.f(lo=1), num_bits=4),
        R.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=[-1, 0, -3], max=[1, 0, -1], num_bits=4),
    ]


def round_trip(b: Builder) -> Any:
    x = b.batch(2, 3, 2)
    given = {"input": x, "input_min": -1.0, "input_max": 1.5}
    channels = {"input": x, "input_min": [-1.0, -2, 0], "input_max": [1.0, 1, 2], "axis": 1}
    return [
        R.QuantizeAndDequantizeV2(**given, num_bits=4),
        R.QuantizeAndDequantizeV2(**given, num_bits=3, range_given=True, signed_input=False),
        R.QuantizeAndDequantizeV3(**given, num_bits=5, narrow_range=True),
        R.QuantizeAndDequantizeV3(**channels, num_bits=4),
        R.QuantizeAndDequantizeV4(**channels, num_bits=4, round_mode="HALF_UP"),
    ]


def decode(coded: Coded, mode: str = "MIN_FIRST", **attrs: Any) -> tf.Tensor:
    return R.Dequantize(input=coded[0], min_range=coded[1], max_range=coded[2], mode=mode, **attrs)


def quantize_modes(b: Builder) -> Any:
    x, high, results = b.f(6), b.f(lo=1, hi=1.5), []
    for mode in MODES:
        for dtype in (tf.quint8, tf.qint8, tf.qint16):
            coded = R.QuantizeV2(input=x, min_range=-1.2, max_range=high, T=dtype, mode=mode)
            results += [coded[1], coded[2], decode(coded, mode)]
    return results


def quantize_channels(b: Builder) -> Any:
    attrs: dict[str, Any] = {"mode": "SCALED", "axis": 0, "narrow_range": True}
    coded = R.QuantizeV2(
        input=b.f(2, 3), min_range=[-1, 0.5], max_range=[2, 0.5], T=tf.qint8,
        round_mode="HALF_TO_EVEN", **attrs,
    )  # fmt: skip
    return [coded[1], coded[2], decode(coded, **attrs)]


def encode(x: tf.Tensor) -> Coded:
    """As the quantize_nodes transform writes it."""
    flat = tf.reshape(x, [-1])
    low, high = tf.reduce_min(flat, 0), tf.reduce_max(flat, 0)
    return R.QuantizeV2(input=x, min_range=low, max_range=high, T=tf.quint8, mode="MIN_FIRST")


def weights(b: Builder, *shape: int) -> Coded:
    codes = tf.constant(b.rng.integers(0, 256, shape, np.uint8), tf.quint8)
    return codes, tf.constant(-0.47), tf.constant(0.61)


def shrink(x: Coded, low: Any = None, high: Any = None) -> Coded:
    ranged = {"input": x[0], "input_min": x[1], "input_max": x[2]}
    if low is None:
        low, high = R.RequantizationRange(**ranged)
    return R.Requantize(
        **ranged, requested_output_min=low, requested_output_max=high, out_type=tf.quint8
    )


def eight_bit_results(b: Builder) -> list[Coded]:
    x, rows = encode(b.batch(1, 4, 4, 2) * 4), encode(b.f(2, 5))
    pool = {"input": x[0], "min_input": x[1], "max_input": x[2], "padding": "VALID"}
    pool |= {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1]}
    w, bias, matrix = weights(b, 2, 2, 2, 2), weights(b, 5), weights(b, 3, 5)
    conv = R.QuantizedConv2D(
        input=x[0], filter=w[0], min_input=x[1], max_input=x[2], min_filter=w[1], max_filter=w[2],
        strides=[1, 2, 2, 1], padding="SAME",
    )  # fmt: skip
    product = R.QuantizedMatMul(
        a=rows[0], b=matrix[0], min_a=rows[1], max_a=rows[2], min_b=matrix[1], max_b=matrix[2],
        transpose_b=True,
    )  # fmt: skip
    biased = R.QuantizedBiasAdd(
        input=rows[0], bias=bias[0], min_input=rows[1], max_input=rows[2], min_bias=bias[1],
        max_bias=bias[2], out_type=tf.qint32,
    )  # fmt: skip
    operands = {"x": rows[0], "min_x": rows[1], "max_x": rows[2]}
    operands |= {"y": bias[0], "min_y": bias[1], "max_y": bias[2]}
    small = R.QuantizedMaxPool(**pool)
    shrunk = shrink(conv)
    return [
        conv,
        shrink(conv, -2.0, 3.0),
        R.QuantizeDownAndShrinkRange(
            input=product[0], input_min=product[1], input_max=product[2], out_type=tf.quint8
        ),
        biased,
        R.QuantizedAdd(**operands),
        R.QuantizedMul(**operands),
        R.QuantizedAvgPool(**pool),
        R.QuantizedRelu(features=shrunk[0], min_features=shrunk[1], max_features=shrunk[2]),
        R.QuantizedRelu6(features=small[0], min_features=small[1], max_features=small[2]),
        R.QuantizedReshape(tensor=rows[0], shape=[-1], input_min=rows[1], input_max=rows[2]),
        R.QuantizedResizeBilinear(images=small[0], size=[2, 4], min=small[1], max=small[2]),
        R.QuantizedConcat(
            concat_dim=3, values=[small[0], shrunk[0]], input_mins=[small[1], shrunk[1]],
            input_maxes=[small[2], shrunk[2]],
        ),
    ]  # fmt: skip


def eight_bit_as_float(b: Builder) -> Any:
    """The converted model does not round, so it is off by a step or two of 256."""
    b.note(tolerance=0.02)
    return [decode(coded) for coded in eight_bit_results(b)]


def eight_bit_ranges(b: Builder) -> Any:
    """The same at the usual tolerance, for the kernels. Their ranges have no float meaning."""
    b.note(refused="QuantizedConv2D")
    return [[decode(coded), coded[1], coded[2]] for coded in eight_bit_results(b)]


def quantized_weights(b: Builder) -> Any:
    x = b.f(5)
    return [x * decode(weights(b, 5), mode) for mode in MODES]


BUILDS: list[Build] = [
    fake_quant, round_trip, quantize_modes, quantize_channels, eight_bit_as_float,
    eight_bit_ranges, quantized_weights,
]  # fmt: skip

if __name__ == "__main__":
    main("quantized", {build.__name__.replace("_", "-"): build for build in BUILDS})
