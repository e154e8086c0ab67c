"""What the convolution and pooling cases share: forms that TensorFlow's CPU kernels lack."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from recorder import Builder


def steps(*spatial: int) -> list[int]:
    return [1, *spatial, 1]


def open_sized(b: Builder, *shape: int) -> tf.Tensor:
    """An image of which the graph knows only the channels."""
    return b.feed(b.uniform(shape, -2, 2), [*[None] * (len(shape) - 1), shape[-1]])


def channels_last(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [0, *range(2, len(x.shape)), 1])


def channels_first(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [0, len(x.shape) - 1, *range(1, len(x.shape) - 1)])


def reordered(values: Sequence[int], width: int = 1) -> list[int]:
    """Moves the channels' entry of a per-axis attribute to second place."""
    return [*values[:width], *values[-width:], *values[width:-width]]


def with_channels_first(
    b: Builder,
    op: str,
    inputs: Sequence[tf.Tensor],
    compute: Callable[[tf.Tensor], tf.Tensor],
    image: int = 0,
    **attrs: Any,
) -> tf.Tensor:
    """Saves an NCHW or NCDHW node. `compute` and `attrs` describe it with the channels last."""
    for name in attrs.keys() & {"strides", "dilations", "ksize", "explicit_paddings"}:
        attrs[name] = reordered(attrs[name], 2 if name == "explicit_paddings" else 1)
    layout = "NCHW" if len(inputs[image].shape) == 4 else "NCDHW"
    result = channels_first(compute(channels_last(inputs[image])))
    return b.as_op(result, op, inputs, data_format=layout, **attrs)
