"""Cases aimed at the GL executor: ragged texels, long loops, and values that half floats lose."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Build, Builder, main

LONG = 70_000  # llvmpipe ends a shader's loops after 65,535 iterations.


def long_row(b: Builder, length: int = LONG) -> tf.Tensor:
    """A [1, length] input that takes little room in the case, and grows along its length."""
    ramp = tf.cast(tf.range(length), tf.float32) / length
    return tf.tile(b.f(1, 10, lo=0.5, hi=1.5), [1, length // 10]) * ramp


def long_reductions(b: Builder) -> Any:
    x = long_row(b)
    return [
        tf.reduce_sum(x),
        tf.reduce_mean(tf.transpose(x), axis=0),
        tf.reduce_max(x, axis=1),
        tf.argmax(x, axis=1, output_type=tf.int32),
        tf.nn.softmax(x)[:, -3:],
    ]


def long_products(b: Builder) -> Any:
    x = long_row(b, 4 * LONG + 10)
    columns = tf.transpose(x) * b.f(1, 5)
    return [tf.matmul(x, columns), tf.matmul(x, x, transpose_b=True)]


def long_windows(b: Builder) -> Any:
    image = tf.reshape(long_row(b), [1, 280, 250, 1])
    return [
        tf.nn.max_pool2d(image, [280, 250], 1, "VALID"),
        tf.nn.avg_pool2d(image, [280, 250], 1, "VALID"),
        tf.nn.conv2d(image, tf.reshape(image, [280, 250, 1, 1]), 1, "VALID"),
    ]


def ragged_channels(b: Builder) -> Any:
    """Channel counts on both sides of a texel's four, and reshapes that move the row ends."""
    x = b.batch(2, 4, 3, 3)
    five = tf.nn.relu(tf.nn.conv2d(x, b.w(2, 2, 3, 5), 1, "SAME") + b.w(5))
    six = tf.nn.conv2d(tf.reshape(five, [-1, 2, 3, 10]), b.w(1, 2, 10, 6), 1, "SAME")
    eight = tf.concat([six, tf.nn.conv2d(six, b.w(1, 1, 6, 2), 1, "SAME")], 3)
    results = [
        tf.nn.conv2d(five, b.w(3, 3, 5, 1), 2, "SAME"),
        tf.nn.depthwise_conv2d(six, b.w(2, 2, 6, 1), [1, 1, 1, 1], "VALID"),
        tf.nn.conv2d(six, b.w(2, 2, 3, 8), 1, "VALID"),
        tf.nn.conv2d(eight, b.w(2, 2, 4, 8), 1, "VALID"),
        tf.nn.conv2d(eight, b.w(2, 2, 4, 6), 1, "VALID"),
        tf.matmul(tf.reshape(eight[..., 1:], [-1, 21]), b.w(21, 3)),
    ]
    return tf.concat([tf.reshape(result, [-1]) for result in results], 0)


def padding_stays_out(b: Builder) -> Any:
    """The spare lanes of a texel hold 0 / 0 or log(0) here, which no sum may take in."""
    x = b.f(3, 5, lo=0.5)
    y = tf.math.log(x) / x
    return [tf.matmul(y, b.w(5, 3)), tf.reduce_sum(y, 1), tf.reduce_min(x, 1), tf.nn.softmax(y)]


def small_network(b: Builder) -> Any:
    """A skip connection keeps tensors alive for long enough to be paged out."""
    x = b.batch(1, 8, 8, 3)
    fine = tf.nn.relu6(tf.nn.conv2d(x, b.w(3, 3, 3, 4), 1, "SAME") + b.w(4))
    y = tf.nn.max_pool2d(fine, 2, 2, "VALID")
    for _ in range(3):
        y += tf.nn.relu(tf.nn.depthwise_conv2d(y, b.w(3, 3, 4, 1), [1, 1, 1, 1], "SAME"))
    y = tf.concat([tf.image.resize(y, [8, 8]), fine], 3)
    return tf.nn.softmax(tf.matmul(tf.reduce_mean(y, [1, 2]), b.w(8, 5)))


def three_places(b: Builder) -> Any:
    """A lone float is for GL, the batch size is shape arithmetic, and Unique is for the CPU."""
    x = b.batch(2, 3)
    return [tf.exp(b.f()), tf.reshape(x, [tf.shape(x)[0] * 3]), tf.unique(b.i(6)).y]


def counted_loop(b: Builder) -> Any:
    """A recurrent layer that keeps each step's state."""
    w = b.w(3, 3)

    def step(i: tf.Tensor, x: tf.Tensor, states: tf.TensorArray) -> Any:
        y = tf.tanh(x @ w)
        return i + 1, y, states.write(i, y)

    start = (tf.constant(0), b.f(2, 3), tf.TensorArray(tf.float32, 5))
    return tf.while_loop(lambda i, *_: i < 5, step, start)[2].stack()


def attention_mask(b: Builder) -> Any:
    """A half float makes -1e9 infinite, and zero times that is NaN."""
    hidden = b.feed(np.array([[0, 0, 1], [0, 1, 1]], np.float32))
    return tf.nn.softmax(b.f(2, 3) + hidden * tf.constant(-1e9, name="mask_value"))


def tiny_epsilon(b: Builder) -> Any:
    x = b.f(2, 6)
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + tf.constant(1e-12, name="epsilon"))


def large_activation(b: Builder) -> Any:
    """Every constant fits, and so does the result."""
    squares = tf.square(tf.abs(b.f(2, 4)) * 100 + 300, name="squares")
    return tf.sqrt(squares)


CASES: dict[str, Build] = {
    "long-reductions": long_reductions,
    "long-products": long_products,
    "long-windows": long_windows,
    "ragged-channels": ragged_channels,
    "padding-stays-out": padding_stays_out,
    "small-network": small_network,
    "three-places": three_places,
    "counted-loop": counted_loop,
    "attention-mask": attention_mask,
    "tiny-epsilon": tiny_epsilon,
    "large-activation": large_activation,
}

if __name__ == "__main__":
    main("gl", CASES)
