"""Convolutions, pools and image ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from arithmetic import activated
from draws import FLOATS, NUMBERS, Draw, sweeps

CHANNELS = (1, 3, 4, 6, 8, 16)


def image(d: Draw, rank: int = 2, kinds: tuple[str, ...] = FLOATS) -> tf.Tensor:
    sides = [d.pick(5, 6, 9, 20, 21) if rank == 2 else d.pick(3, 4, 5) for _ in range(rank)]
    return d.tensor(d.pick(*kinds), [d.pick(1, 1, 2), *sides, d.pick(*CHANNELS)], -2, 2)


def window(d: Draw, x: tf.Tensor) -> dict[str, Any]:
    rank = len(x.shape) - 2
    sizes = d.pick([1] * rank, [3] * rank, [2, 3, 1][:rank], list(x.shape[1:-1]))
    strides = d.pick([1] * rank, [1] * rank, [2] * rank, [3] * rank, [2, 1, 1][:rank])
    return {"ksize": sizes, "strides": strides, "padding": d.pick("SAME", "VALID")}


def kernel(d: Draw, *shape: int) -> tf.Tensor:
    return d.pick(d.b.w, lambda *sizes: d.tensor(d.pick(*FLOATS), sizes, -1, 1))(*shape)


@sweeps("Conv", 130)
def convolution(d: Draw) -> Any:
    x = image(d, d.pick(2, 2, 2, 2, 3))
    sizes, strides, padding = window(d, x).values()
    dilation = d.pick(1, 1, 2) if strides == [1, 1] and max(sizes) <= 3 else 1
    filters = kernel(d, *sizes, x.shape[-1], d.pick(*CHANNELS, 36))
    return activated(d, tf.nn.convolution(x, filters, strides, padding, dilations=dilation))


@sweeps("Depthwise", 70)
def depthwise(d: Draw) -> Any:
    x = image(d)
    sizes, (stride, _), padding = window(d, x).values()
    rate = d.pick(1, 1, 2) if stride == 1 and max(sizes) <= 3 else 1
    filters = kernel(d, *sizes, x.shape[-1], d.pick(1, 1, 2))
    y = tf.nn.depthwise_conv2d(x, filters, [1, stride, stride, 1], padding, dilations=[rate] * 2)
    return activated(d, y)


@sweeps("Conv2DBackpropInput", 50)
def transposed(d: Draw) -> Any:
    x, size, stride = image(d), d.pick(1, 2, 3, 4), d.pick(1, 2, 3)
    padding, channels = d.pick("SAME", "VALID"), d.pick(*CHANNELS)
    extra = max(size - stride, 0) if padding == "VALID" else 0
    shape = [x.shape[0], *(side * stride + extra for side in x.shape[1:3]), channels]
    filters = kernel(d, size, size, channels, x.shape[-1])
    return tf.nn.conv2d_transpose(x, filters, shape, stride, padding)


@sweeps("pool", 70)
def pool(d: Draw) -> Any:
    x = image(d, d.pick(2, 2, 2, 3))
    return d.pick(tf.nn.max_pool, tf.nn.avg_pool)(x, **window(d, x))


@sweeps("morphology", 16)
def morphology(d: Draw) -> Any:
    x = image(d)
    sizes, strides, padding = window(d, x).values()
    if d.flag():
        return tuple(tf.nn.max_pool_with_argmax(x, 2, strides[0], padding))
    filters = kernel(d, *[min(size, 3) for size in sizes], x.shape[-1])
    return tf.nn.dilation2d(x, filters, [1, *strides, 1], padding, "NHWC", [1, 1, 1, 1])


@sweeps("normalization", 20)
def normalization(d: Draw) -> Any:
    x = image(d)
    if d.flag():
        return tf.nn.local_response_normalization(x, d.pick(1, 5, 20), 2, 0.1, d.pick(0.5, 0.75, 1))
    vectors = [d.tensor(d.pick(*FLOATS), x.shape[-1:], 1, 2) for _ in range(4)]
    return tf.compat.v1.nn.fused_batch_norm(x, *vectors, is_training=False)[0]


@sweeps("resize", 60)
def resize(d: Draw) -> Any:
    op = d.pick(tf.raw_ops.ResizeBilinear, tf.raw_ops.ResizeNearestNeighbor)
    mode = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    return op(images=image(d, 2, NUMBERS), size=[d.pick(1, 3, 10, 18), d.pick(4, 7, 40)], **mode)


@sweeps("CropAndResize", 16)
def crop_and_resize(d: Draw) -> Any:
    x = image(d)
    boxes, owners = d.tensor("float", [3, 4], -0.1, 1.1), d.indices([3], x.shape[0])
    boxes *= 1.00013  # Three decimals would often land exactly between two pixels.
    size, method = [d.pick(1, 4), d.pick(1, 5)], d.pick("bilinear", "nearest")
    return tf.image.crop_and_resize(x, boxes, owners, size, method, d.pick(0.0, 2.0))


@sweeps("transform", 20)
def transform(d: Draw) -> Any:
    x = image(d)
    slight = d.b.uniform([d.pick(1, x.shape[0]), 8], -0.3, 0.3) * [1, 1, 9, 1, 1, 9, 0.01, 0.01]
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=x,
        transforms=d.b.feed((slight + [1.00013, 0, 0, 0, 1.00017, 0, 0, 0]).astype(np.float32)),
        output_shape=[7, 8],
        fill_value=d.pick(0.0, 1.5),
        interpolation=d.pick("NEAREST", "BILINEAR"),
        fill_mode=d.pick("CONSTANT", "NEAREST", "REFLECT", "WRAP"),
    )


@sweeps("suppression", 20)
def suppression(d: Draw) -> Any:
    count = d.pick(1, 6, 140)
    corners = d.tensor("float", [count, 2], 0, 1)
    boxes = tf.concat([corners, corners + d.tensor("float", [count, 2], 0.2, 0.6)], 1)
    scores = d.b.feed(d.rng.permutation(count).astype(np.float32) / count)
    common = {"boxes": boxes, "scores": scores, "max_output_size": d.pick(3, 10)}
    common |= {"iou_threshold": 0.4, "score_threshold": 0.1}
    if d.flag():
        return tuple(tf.raw_ops.NonMaxSuppressionV4(**common, pad_to_max_output_size=d.flag()))
    return tuple(tf.raw_ops.NonMaxSuppressionV5(**common, soft_nms_sigma=d.pick(0.0, 0.3)))
