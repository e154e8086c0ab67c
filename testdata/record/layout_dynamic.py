"""Slices and comparisons whose places or shapes are known only at run time."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Builder, main
from tensorflow.compiler.tf2xla.python import xla


def xla_slices(b: Builder) -> Any:
    """A KV cache's update, and starts that have to be clamped."""
    cache, at = b.batch(2, 4, 3), b.feed(np.int32(2))
    return [
        xla.dynamic_update_slice(cache, b.batch(2, 1, 3), [0, at, 0]),
        xla.dynamic_update_slice(cache, b.f(1, 3, 2), b.feed(np.int64([-1, 9, 1]))),
        xla.dynamic_update_slice(b.mask(2, 3), b.mask(2, 1), [0, at]),
        xla.dynamic_slice(cache, [at, at, -at], [1, 3, 2]),
    ]


def split_fed_sizes(b: Builder) -> Any:
    x = b.f(2, 5)
    return [tf.split(x, b.feed(np.int32(sizes)), 1) for sizes in ([-1, 2], [1, -1], [0, 5])]


def compare_fed_shapes(b: Builder) -> Any:
    def vector(*values: float) -> tf.Tensor:
        return b.feed(np.float32(values), [None])

    x, y, z = vector(1, 2), vector(1, 2, 3), vector(1, 5)
    forgiving = {"incompatible_shape_error": False}
    return [op(x=x, y=other, **forgiving) for op in (R.Equal, R.NotEqual) for other in (y, z)]


if __name__ == "__main__":
    main("layout", {"xla-slices": xla_slices, "split-fed-sizes": split_fed_sizes})
    main("elementwise", {"compare-fed-shapes": compare_fed_shapes})
