"""Pools and normalizations."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main
from windows import open_sized, steps, with_channels_first

R = tf.raw_ops


def plain(b: Builder) -> Any:
    x = b.batch(2, 5, 6, 2)
    windows = [(3, 2, "SAME"), ([2, 3], [1, 2], "VALID"), ([5, 6], 1, "VALID"), (2, 4, "SAME")]
    pools = [pool(x, *w) for w in windows for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)]
    return [*pools, R.MaxPoolV2(input=x, ksize=steps(2, 2), strides=steps(2, 2), padding="SAME")]


def single_tap(op: str) -> Build:
    def build(b: Builder) -> Any:
        pool = tf.nn.max_pool2d if op == "MaxPool" else tf.nn.avg_pool2d
        x = b.batch(2, 4, 5, 2)
        return [pool(x, 1, 2, "VALID"), pool(x, 1, [1, 3], "SAME"), pool(x, 1, 1, "SAME")]

    return build


def explicit_padding(b: Builder) -> Any:
    b.trap("MaxPool", throws=ALL)
    return tf.nn.max_pool2d(b.batch(2, 4, 4, 2) - 2, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]])


def across_channels(b: Builder) -> Any:
    b.trap("MaxPool", wrong=ALL)
    block = [1, 1, 1, 3]
    return R.MaxPool(input=b.batch(2, 2, 3, 6), ksize=block, strides=block, padding="VALID")


def integers(b: Builder) -> Any:
    b.trap("MaxPool", throws=["wasm"])
    return [
        tf.nn.max_pool2d(b.i(1, 4, 5, 2), 2, 2, "SAME"),
        tf.nn.max_pool2d(b.i(1, 3, 3, 2, lo=0, hi=256, dtype=np.uint8), 2, 1, "VALID"),
    ]


def first_channels(op: str) -> Build:
    def build(b: Builder) -> Any:
        b.trap(op, wrong=ALL)
        rank = 3 if op.endswith("3D") else 2
        x, size, stride = b.batch(2, 2, *[4] * rank), [3, 2, 2][:rank], [2, 1, 2][:rank]
        pool = tf.nn.max_pool if op.startswith("Max") else tf.nn.avg_pool
        attrs: dict[str, Any] = {
            "ksize": steps(*size),
            "strides": steps(*stride),
            "padding": "SAME",
        }
        return with_channels_first(b, op, [x], lambda t: pool(t, **attrs), **attrs)

    return build


def volume(b: Builder) -> Any:
    b.trap("MaxPool3D", wrong=["wasm"])
    x = open_sized(b, 2, 3, 4, 5, 1) - 2
    windows = [(2, 2, "SAME"), (3, 2, "SAME"), ([1, 2, 3], [1, 2, 1], "VALID")]
    pools = [pool(x, *w) for w in windows for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)]
    return [*pools, tf.nn.max_pool3d(tf.nn.relu(x + 1), 2, 2, "VALID")]


def volume_skipping(b: Builder) -> Any:
    b.trap("AvgPool3D", wrong=ALL)
    return tf.nn.avg_pool3d(b.f(1, 4, 6, 3, 1), [1, 2, 2], [2, 3, 1], "SAME")


def argmax(b: Builder) -> Any:
    b.trap("MaxPoolWithArgmax", wrong=["wasm", "webgpu"])
    x, tied = b.batch(2, 4, 5, 2) - 2, tf.cast(b.i(2, 4, 4, 1, lo=0, hi=2), tf.float32)
    pool = tf.nn.max_pool_with_argmax
    return [
        *pool(x, 3, 2, "SAME"),
        *pool(x, 2, 2, "VALID", include_batch_in_index=True),
        *pool(open_sized(b, 2, 3, 4, 1), [2, 3], 2, "SAME"),
        *pool(tied, 2, 2, "VALID"),
    ]


def empty(b: Builder) -> Any:
    """With an open batch size, the results cannot become constants."""
    image, clip = b.batch(2, 4, 4, 0), b.batch(2, 4, 4, 4, 0)
    return [
        [pool(image, 2, 2, "SAME") for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)],
        [pool(clip, 2, 2, "SAME") for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
        b.f(2) * 2,
    ]


def norm(b: Builder, op: str, x: tf.Tensor, channels: int, **attrs: Any) -> Any:
    operands = {name: b.w(channels) for name in ("scale", "offset", "mean")}
    return getattr(R, op)(x=x, variance=b.w(channels, lo=0.01, hi=0.5), **operands, **attrs)


def batch_norms(b: Builder) -> Any:
    x = b.batch(2, 2, 3, 5)
    versions = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
    volume_attrs = {"is_training": False, "data_format": "NDHWC"}
    return [
        *(norm(b, op, x, 5, is_training=False, epsilon=0.01)[0] for op in versions),
        norm(b, versions[2], b.f(1, 2, 2, 2, 3), 3, **volume_attrs)[0],
    ]


def batch_norm_nchw(b: Builder) -> Any:
    b.trap("FusedBatchNormV3", wrong=ALL)
    x = b.batch(2, 3, 2, 3)
    return norm(b, "FusedBatchNormV3", x, 3, is_training=False, data_format="NCHW")[0]


def batch_norm_statistics(b: Builder) -> Any:
    b.trap("FusedBatchNormV3", throws=ALL)
    return norm(b, "FusedBatchNormV3", b.batch(2, 2, 2, 3), 3, is_training=False)[:3]


def batch_norm_training(b: Builder) -> Any:
    b.trap("FusedBatchNormV3", throws=ALL)
    x, op = open_sized(b, 2, 3, 2, 3), "FusedBatchNormV3"
    return [
        *norm(b, op, x, 3, exponential_avg_factor=0.25)[:5],
        *norm(b, op, b.batch(2, 3, 2, 2), 3, data_format="NCHW")[:3],
        R.FusedBatchNorm(x=x, scale=b.w(3), offset=b.w(3), mean=[], variance=[])[0],
    ]


def older_batch_norms(b: Builder) -> Any:
    x, first = b.batch(2, 3, 2, 3), {"is_training": False, "data_format": "NCHW"}
    return [
        *(norm(b, op, x, 3, **first)[0] for op in ("FusedBatchNorm", "FusedBatchNormV2")),
        *norm(b, "FusedBatchNormV2", x, 3)[:3],
    ]


def global_norm(b: Builder) -> Any:
    x, results = b.batch(2, 2, 2, 3), []
    mean, variance, offset, scale = b.w(3), b.w(3, lo=0.1), b.w(3), b.w(3)
    for scales in (True, False):
        y = tf.nn.batch_norm_with_global_normalization(
            x, mean, variance, offset, scale, 0.01, scales
        )
        inputs = [x, mean, variance, offset, scale]
        attrs = {"variance_epsilon": 0.01, "scale_after_normalization": scales}
        results.append(b.as_op(y, "BatchNormWithGlobalNormalization", inputs, **attrs))
    return results


def lrn(b: Builder) -> Any:
    x = b.batch(2, 1, 3, 7)
    return [tf.nn.lrn(x), tf.nn.lrn(x, 2, 1.5, 0.3, 0.75), tf.nn.lrn(x, 0, 2, 1, 1)]


POOLS: dict[str, Build] = {
    "plain": plain,
    "max-single-tap": single_tap("MaxPool"),
    "average-single-tap": single_tap("AvgPool"),
    "explicit-padding": explicit_padding,
    "across-channels": across_channels,
    "integers": integers,
    "max-nchw": first_channels("MaxPool"),
    "average-nchw": first_channels("AvgPool"),
    "max-ncdhw": first_channels("MaxPool3D"),
    "average-ncdhw": first_channels("AvgPool3D"),
    "volume": volume,
    "volume-skipping": volume_skipping,
    "argmax": argmax,
    "empty": empty,
}
NORMALIZATIONS: dict[str, Build] = {
    "batch-norms": batch_norms,
    "batch-norm-nchw": batch_norm_nchw,
    "batch-norm-statistics": batch_norm_statistics,
    "batch-norm-training": batch_norm_training,
    "batch-norm-older-versions": older_batch_norms,
    "global-norm": global_norm,
    "lrn": lrn,
}

if __name__ == "__main__":
    main("nn", POOLS, prefix="pool-")
    main("nn", NORMALIZATIONS)
