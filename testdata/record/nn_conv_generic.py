"""Conv, the op for convolutions of any rank."""

from typing import Any

import tensorflow as tf
from layout import R
from recorder import Builder, main


def ranks(b: Builder) -> Any:
    return [
        R.Conv(input=b.batch(1, 4, 4, 2), filter=b.w(2, 2, 2, 2), strides=[1] * 4, padding="SAME"),
        R.Conv(
            input=b.batch(2, 1, 4, 3, 2),
            filter=b.w(2, 2, 2, 2),
            strides=[1, 2, 1, 1],
            padding="SAME",
            batch_dims=2,
        ),
        R.Conv(
            input=b.f(1, 3, 3, 3, 1), filter=b.w(2, 2, 2, 1, 2), strides=[1] * 5, padding="VALID"
        ),
    ]


def gpu_forms(b: Builder) -> Any:
    """TensorFlow's CPU kernel lacks these, so tf.nn computes what they must give."""
    line, taps = b.f(1, 5, 2), b.w(2, 1, 4)
    image, kernel = b.f(1, 2, 4, 4), b.w(2, 2, 2, 1)
    y = tf.nn.conv2d(tf.transpose(image, [0, 2, 3, 1]), kernel, 1, "VALID", dilations=2)
    first = {"data_format": "CHANNELS_FIRST", "strides": [1] * 4, "dilations": [1, 1, 2, 2]}
    halves = zip(tf.split(line, 2, 2), tf.split(taps, 2, 2), strict=True)
    z = tf.concat([tf.nn.conv1d(part, w, 2, "SAME") for part, w in halves], 2)
    return [
        b.as_op(tf.transpose(y, [0, 3, 1, 2]), "Conv", [image, kernel], padding="VALID", **first),
        b.as_op(z, "Conv", [line, taps], padding="SAME", strides=[1, 2, 1], groups=2),
    ]


if __name__ == "__main__":
    main("nn", {"ranks": ranks, "gpu-forms": gpu_forms}, "conv-generic-")
