"""Ops whose results depend on single bits."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Builder, main


def as_bytes(x: tf.Tensor) -> tf.Tensor:
    """Small integers, which a case compares exactly."""
    return tf.bitcast(x, tf.uint8)


def from_floats(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    x = b.feed(np.float32([0, 1, -1.5, 3.1415927, -1e-30, 3.4e38, np.inf, -np.inf, np.nan]), [None])
    halves = [tf.cast(b.f(3), dtype) for dtype in (tf.float16, tf.bfloat16)]
    return [
        [tf.bitcast(x, tf.int32), as_bytes(x), as_bytes(x[:3] * -0.0)],
        [tf.bitcast(halves[0], tf.int16), tf.bitcast(halves[1], tf.uint16)],
    ]


def from_integers(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    words = b.feed(np.int32([0, 1065353216, -1069547520, 1078530011, 2139095040, -1]))
    pieces = b.feed(np.uint8([[1, 2, 3, 60], [255, 0, 128, 193]]))
    shorts = b.feed(np.uint16([1, 0x3C00, 0xC248, 0x7C00]))
    return [
        [tf.bitcast(words, dtype) for dtype in (tf.float32, tf.int8, tf.uint16)],
        [tf.bitcast(pieces, dtype) for dtype in (tf.int32, tf.float32)],
        [tf.cast(tf.bitcast(shorts, dtype), tf.float32) for dtype in (tf.float16, tf.bfloat16)],
        [tf.bitcast(b.feed(np.int64([-5, 7])), tf.int32), tf.bitcast(shorts[1:3], tf.int32)],
    ]


def truncating_casts(b: Builder) -> Any:
    """The ratios show the rounding alone."""
    x = b.feed(np.float32([1.0039, -0.65, 0.99999, 2, 1e-6, 65535, 1.3e37, -77.777]))
    cut = [R.Cast(x=x, DstT=dtype, Truncate=True) for dtype in (tf.float16, tf.bfloat16)]
    return [(tf.minimum(tf.cast(y, tf.float32) / x, 1.001) - 1) * 1000 for y in cut]


if __name__ == "__main__":
    main("elementwise", {"from-floats": from_floats, "from-integers": from_integers}, "bitcast-")
    main("elementwise", {"truncating-casts": truncating_casts})
