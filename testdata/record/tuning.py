"""Graphs for which --optimize-for picks other forms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Build, Builder, main


def tuned(build: Build, *gone: str, goal: str = "wasm") -> Build:
    def case(b: Builder) -> Any:
        b.note(convert_args=[f"--optimize-for={goal}"], without=list(gone))
        return build(b)

    return case


def enlarged(b: Builder, *shape: int, peak: float = 1.0) -> tf.Tensor:
    """A batch whose elements all differ, as the sum of one small input along each axis."""
    total = b.batch(2, *shape[:1], *[1] * (len(shape) - 1))
    for axis in range(1, len(shape)):
        total += b.f(*[size if i == axis else 1 for i, size in enumerate(shape)])
    return total * (peak / len(shape))


def sampled(x: tf.Tensor, steps: Sequence[int]) -> tf.Tensor:
    return x[(slice(None), *[slice(None, None, step) for step in steps])]


def transposed(size: int, stride: int) -> Build:
    def case(b: Builder) -> Any:
        x = enlarged(b, 12, 11, 16)
        sizes = [tf.shape(x)[0], 12 * stride, 11 * stride, 8]
        y = tf.nn.conv2d_transpose(x, b.w(size, size, 8, 16), sizes, stride, "SAME")
        return sampled(y, [1, 1, 8])[:, :, -5:], sampled(y, [7, 5, 1])

    return tuned(case, "Conv2DBackpropInput")


def wide_depthwise(b: Builder) -> Any:
    x = enlarged(b, 24, 21, 16)
    y = tf.nn.depthwise_conv2d(x, b.w(7, 5, 16, 1), [1, 1, 1, 1], "SAME")
    return sampled(y + b.w(16), [1, 4, 5])


def joined(b: Builder) -> Any:
    x = tf.concat([enlarged(b, 40, 40, 3), enlarged(b, 40, 40, 5)], 3)
    return sampled(tf.nn.relu(tf.nn.conv2d(x, b.w(3, 3, 8, 4), 1, "SAME") + b.w(4)), [13, 13, 1])


def pooled(b: Builder) -> Any:
    x = enlarged(b, 30, 20, 24)
    return tf.reduce_mean(x, [1, 2]), tf.reduce_max(x, [-2, -3], keepdims=True)


def attention(b: Builder) -> Any:
    q, k, v = (enlarged(b, 3, 48, 32) for _ in range(3))
    weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8)
    return sampled(tf.raw_ops.BatchMatMul(x=weights, y=v), [1, 11, 7])


def similarities(b: Builder) -> Any:
    x, y = enlarged(b, 64, 48), enlarged(b, 48, 40)
    batched = tf.matmul(x, tf.nn.relu(x), transpose_b=True)
    return sampled(batched, [9, 9]), tf.matmul(y[0], y[1], transpose_a=True)[::7, ::7]


def gathered(b: Builder) -> Any:
    table = tf.nn.relu(b.f(50, 1) * b.f(1, 96))
    x = enlarged(b, 20, 200)
    return (
        sampled(tf.gather(table, b.i(2, 24, lo=0, hi=50)), [1, 31]),
        sampled(tf.gather(x, [[3, 19, 0, 7], [7, 1, 2, 2]], axis=1), [1, 1, 61]),
        sampled(tf.reverse(x, [1]), [1, 61]),
    )


def shuffled(b: Builder) -> Any:
    return sampled(tf.nn.depth_to_space(enlarged(b, 16, 16, 12), 2), [3, 5, 1])


def curves(b: Builder) -> Any:
    """Each curve far from 0, where it bends, and so near that 2 * sigmoid(2x) - 1 has no digits."""
    results = []
    for peak in (30, 3, 0.01, 1e-6):
        x = enlarged(b, 100, 120, peak=peak)
        gelus = [tf.nn.gelu(tf.abs(x) - peak / 4), tf.nn.gelu(x, approximate=True)]
        plain = x * 0.5 * (1 + tf.math.erf(x * np.float32(0.5**0.5)))
        results += [sampled(y, [17, 19]) for y in (tf.tanh(x), *gelus, plain)]
    return results


def leaky(b: Builder) -> Any:
    y = tf.nn.conv2d(enlarged(b, 24, 24, 3), b.w(1, 1, 3, 8), 1, "SAME") + b.w(8)
    return sampled(tf.nn.leaky_relu(y, 0.1), [7, 7, 1])


def normalized(b: Builder) -> Any:
    x = b.batch(2, 5, 8)
    mean, variance = tf.nn.moments(x, [2], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, b.w(8), b.w(8), 1e-3)


def recurrent(b: Builder, step: Any, states: int, steps: int) -> Any:
    """Runs `step(row, is_real, *state)` over a sequence, as Keras does."""

    def unstacked(x: tf.Tensor) -> tf.TensorArray:
        return tf.TensorArray(x.dtype, steps).unstack(tf.transpose(x, [1, 0, 2]))

    x = b.batch(2, steps, 3)
    rows, mask = unstacked(x), unstacked(x[:, :, :1] > -1)
    zeros = [tf.zeros([tf.shape(x)[0], 4])] * states
    return tf.while_loop(
        lambda i, *_: i < steps,
        lambda i, *state: (i + 1, *step(rows.read(i), mask.read(i), *state)),
        [0, *zeros],
    )[1:]


def long_lstm(b: Builder) -> Any:
    kernel, recurrent_kernel, bias = (b.uniform(s, -0.5, 0.5) for s in ([3, 16], [4, 16], [16]))

    def step(x: tf.Tensor, is_real: tf.Tensor, h: tf.Tensor, c: tf.Tensor) -> Any:
        i, f, g, o = tf.split(x @ kernel + h @ recurrent_kernel + bias, 4, 1)
        cell = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.where(is_real, tf.sigmoid(o) * tf.tanh(cell), h), tf.where(is_real, cell, c)

    return recurrent(b, step, 2, 90)


def short_gru(b: Builder) -> Any:
    kernel, recurrent_kernel, bias = (b.uniform(s, -0.5, 0.5) for s in ([3, 12], [4, 12], [12]))

    def step(x: tf.Tensor, _: tf.Tensor, h: tf.Tensor) -> Any:
        fed, kept = tf.split(x @ kernel + bias, 3, 1), tf.split(h @ recurrent_kernel, 3, 1)
        z, r = tf.sigmoid(fed[0] + kept[0]), tf.sigmoid(fed[1] + kept[1])
        return [z * h + (1 - z) * tf.tanh(fed[2] + r * kept[2])]

    return recurrent(b, step, 1, 6)


main(
    "tuning",
    {
        **{f"transposed-{k}-by-{s}": transposed(k, s) for k, s in ((2, 2), (3, 2), (4, 2), (5, 3))},
        "transposed-unstrided": transposed(3, 1),
        "wide-depthwise": tuned(wide_depthwise),
        "joined": tuned(joined, "ConcatV2"),
        "pooled": tuned(pooled, "Mean", "Max"),
        "attention": tuned(attention),
        "similarities": tuned(similarities),
        "gathered": tuned(gathered, "ReverseV2"),
        "shuffled": tuned(shuffled, "DepthToSpace"),
        "curves": tuned(curves, "Tanh", "Erf", "Pow"),
        "leaky": tuned(leaky, "LeakyRelu"),
        "normalized": tuned(normalized),
        "summed": tuned(lambda b: b.f(2, 3) + b.f(2, 3) + b.f(2, 3), "AddV2", goal="gpu"),
        "long-lstm": tuned(long_lstm, "While", "StatelessWhile"),
        "short-gru": tuned(short_gru, "While", "StatelessWhile", goal="gpu"),
    },
)
