"""The backward passes of saliency maps and Grad-CAM. Each op's gradient lands in its family."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Builder, main


def backward(x: tf.Tensor, *layers: Callable[[tf.Tensor], tf.Tensor]) -> Any:
    """The gradient of each layer's result, weighted by position, with respect to x."""
    gradients = []
    for layer in layers:
        y = layer(x)
        weights = tf.reshape(tf.cast(tf.range(tf.size(y)) % 7 - 2, y.dtype), tf.shape(y))
        gradients += tf.gradients(y, x, weights)
    return gradients


def activations(b: Builder) -> Any:
    x = b.feed(np.float32([-2, -0.3, 0, 0.4, 6, 7]))
    layers = [tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign]
    return [
        backward(x, *layers, tf.sigmoid, tf.tanh, lambda x: tf.nn.leaky_relu(x, 0.1)),
        backward(b.f(4, lo=0.2), tf.sqrt, tf.math.rsqrt, tf.math.reciprocal),
        R.SoftplusGrad(gradients=b.f(6), features=x),
        [R.BiasAddGrad(out_backprop=b.f(2, 3, 2), data_format=f) for f in ("NHWC", "NCHW")],
    ]


def broadcasting(b: Builder) -> Any:
    """One open size turns out to be 1 and to broadcast, and another does not."""
    x, y = b.feed(b.uniform((1, 3), -2, 2), [None, 3]), b.batch(2, 1)
    shapes = [b.feed(np.int32(shape)) for shape in ([2, 1, 1], [3, 1], [2, 1, 1])]
    return [
        tf.gradients(tf.square(x * y + b.w(3)), [x, y]),
        backward(b.batch(2, 2, 3), lambda z: z @ b.w(3, 2)),
        backward(b.batch(2, 2, 2, 2), lambda z: tf.repeat(z, 2, 1)),
        [R.BroadcastGradientArgs(s0=shapes[0], s1=other) for other in shapes[1:]],
    ]


def joins_and_pads(b: Builder) -> Any:
    x, y = b.batch(2, 3), b.feed(b.uniform((2, 2), -2, 2), [None, None])
    return [
        tf.gradients(tf.square(tf.concat([y, x * x, y], -1)), [x, y]),
        backward(x, lambda x: tf.pad(x, [[0, 1], [2, 1]], "REFLECT")),
        backward(x, lambda x: tf.pad(x, [[2, 0], [1, 3]], "SYMMETRIC")),
    ]


def pools(b: Builder) -> Any:
    """Small integers make ties."""
    x = b.feed(np.float32(b.rng.integers(0, 3, (1, 5, 4, 2))), [None, None, 4, 2])
    return backward(
        x,
        lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"),
        lambda x: tf.nn.max_pool2d(x, 3, [2, 1], "SAME"),
        lambda x: tf.nn.max_pool2d(x, [3, 2], 3, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        lambda x: tf.nn.avg_pool2d(x, [3, 2], 2, "SAME"),
        lambda x: tf.nn.avg_pool2d(x, 2, [3, 1], "VALID"),
    )


def pools_3d(b: Builder) -> Any:
    x = b.feed(np.float32(b.rng.integers(0, 4, (1, 3, 4, 3, 1))), [None, 3, 4, 3, 1])
    return backward(
        x,
        lambda x: tf.nn.max_pool3d(x, 2, [2, 2, 1], "SAME"),
        lambda x: tf.nn.avg_pool3d(x, 2, [2, 1, 2], "SAME"),
    )


def batch_norms(b: Builder) -> Any:
    x, scale, offset = b.batch(2, 2, 1, 2), b.w(2), b.w(2)
    given = {"scale": scale, "offset": offset, "mean": b.w(2), "variance": b.w(2, lo=0.5, hi=2)}
    forms: list[tuple[Any, dict[str, Any]]] = [
        (R.FusedBatchNorm, {"is_training": False}),
        (R.FusedBatchNormV2, {"is_training": True, "epsilon": 0.1}),
        (R.FusedBatchNormV3, {"is_training": False, "data_format": "NCHW"}),
        (R.FusedBatchNormV3, {"is_training": True}),
    ]
    results = [op(x=x, **given, **options)[0] for op, options in forms]
    return [tf.gradients(y**3, [x, scale, offset]) for y in results]


def grad_cam(b: Builder) -> Any:
    """A block of a mobile network, with squeeze and excitation, and a saliency map through it."""
    x = b.batch(2, 5, 5, 2)
    features = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(x, b.w(3, 3, 2, 3), 2, "SAME"), b.w(3)))
    y = tf.nn.silu(tf.nn.depthwise_conv2d(features, b.w(2, 2, 3, 1), [1, 1, 1, 1], "SAME"))
    y = y * tf.sigmoid(tf.reduce_mean(y, [1, 2], keepdims=True)) + features
    score = tf.nn.softmax(tf.reduce_max(y, [1, 2]) @ b.w(3, 4))[:, 1]
    saliency, slopes = tf.gradients(score, [x, features])
    return [saliency, tf.reduce_sum(features * tf.reduce_mean(slopes, [1, 2], True), -1)]


def resizes(b: Builder) -> Any:
    def resize(op: Any, size: list[int], **options: bool) -> Any:
        return lambda x: op(images=x, size=size, **options)

    layers = []
    for op in (R.ResizeBilinear, R.ResizeNearestNeighbor, R.ResizeBicubic):
        layers.append(resize(op, [7, 3], half_pixel_centers=True))
        layers += [resize(op, [2, 5], align_corners=True), resize(op, [6, 8])]
    return backward(b.batch(2, 3, 4, 1), *layers)


if __name__ == "__main__":
    main("elementwise", {"activations": activations}, "gradient-")
    main("layout", {"broadcasting": broadcasting, "joins-and-pads": joins_and_pads}, "gradient-")
    main("nn", {"pools": pools, "pools-3d": pools_3d, "batch-norms": batch_norms}, "gradient-")
    main("image", {"resizes": resizes}, "gradient-")
    main("recipes", {"grad-cam": grad_cam})
