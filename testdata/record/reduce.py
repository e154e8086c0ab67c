"""Reductions, scans, softmax and losses."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main

R = tf.raw_ops
NUMERIC = (R.Sum, R.Prod, R.Max, R.Min)


def floats(b: Builder) -> Any:
    x = b.batch(2, 3, 1, 2)
    forms = [([0], False), ([-1, 1], True), ([0, 1, 2, 3], False), (2, False), ([], False)]
    return [op(input=x, axis=a, keep_dims=k) for op in (*NUMERIC, R.Mean) for a, k in forms]


def long_rows(b: Builder) -> Any:
    x = b.f(3, 37)
    return [op(input=x, axis=axis) for op in (R.Sum, R.Max, R.Min, R.Mean) for axis in (0, 1)]


def integers_and_bools(b: Builder) -> Any:
    x, m = b.i(2, 3), b.mask(4, 2)
    return [
        [op(input=x, axis=axis) for op in NUMERIC for axis in (0, 1)],
        [op(input=m, axis=axis) for op in (R.All, R.Any) for axis in (0, 1)],
    ]


def fed_axes(b: Builder) -> Any:
    x, axis = b.f(2, 3, 2), b.feed(np.int32(-2))
    return [tf.reduce_sum(x, axis), tf.argmax(x, axis), tf.cumsum(x, axis)]


def mean_of_integers(b: Builder) -> Any:
    b.trap("Mean", wrong=ALL)
    x = b.feed(np.array([[1, 2, 4], [-7, -1, 0]], np.int32), [None, 3])
    return [tf.reduce_mean(x, 0), tf.reduce_mean(x, 1, keepdims=True), tf.reduce_mean(x)]


def bounded(x: tf.Tensor) -> tf.Tensor:
    """On webgl, Max and Min start from -1e20 and 1e20 instead of the infinities."""
    return tf.clip_by_value(x, -9, 9)


def empty_axis(b: Builder) -> Any:
    b.trap("Max", throws=["webgl", "webgpu"], wrong=["cpu", "wasm"])
    b.trap("Sum", throws=["webgl", "webgpu"])
    x = b.batch(2, 0)
    return [
        [bounded(op(input=x, axis=1)) for op in NUMERIC],
        [tf.reduce_all(x > 0, 1), tf.reduce_any(x > 0, 1), b.f(2) * 2],
    ]


def nothing_passes(b: Builder) -> Any:
    x = b.f(6)
    none, some = tf.boolean_mask(x, x > 5), tf.boolean_mask(x, x > 0)
    return [
        [bounded(op(input=kept, axis=0)) for op in NUMERIC for kept in (none, some)],
        [tf.reduce_mean(some), tf.where(none > 6, 1.0, none), tf.where(some > 1, 1.0, some)],
    ]


def long_sums(b: Builder) -> Any:
    x = tf.fill([900, 900], b.f(lo=0.1, hi=0.2))
    return [tf.reduce_mean(x), tf.reduce_sum(x)]


def rank_7(b: Builder) -> Any:
    x = b.batch(2, 1, 2, 1, 2, 2, 2)
    return [tf.reduce_sum(x, [2, 3]), tf.reduce_max(x, -1), tf.reduce_mean(x, 0, keepdims=True)]


def rank_7_others(b: Builder) -> Any:
    x = b.batch(2, 1, 2, 1, 2, 2, 2)
    return [
        [tf.reduce_prod(x, [4, 5]), tf.reduce_min(x, [0, 1], keepdims=True)],
        [tf.reduce_all(x > -1, [2, 3]), tf.reduce_any(x > 1, -1)],
    ]


def norms(b: Builder) -> Any:
    b.trap("EuclideanNorm", throws=ALL)
    x = b.f(2, 3, 2)
    return [
        [R.EuclideanNorm(input=x, axis=axis) for axis in (1, [0, 2], [0, 1, 2])],
        [R.EuclideanNorm(input=b.i(2, 3), axis=1, keep_dims=True), tf.nn.l2_loss(x)],
    ]


def arg_extremes(b: Builder) -> Any:
    ties = b.feed(np.array([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]], np.float32))
    operands = (ties, b.f(2, 1, 3, 2, 2), b.i(3, 4), b.mask(3, 4))
    return [op(x, axis) for op in (tf.argmax, tf.argmin) for x in operands for axis in (0, -1)]


def scans(b: Builder) -> Any:
    x, i = b.batch(2, 3), b.i(2, 3)
    forms = [(False, False), (True, False), (False, True), (True, True)]
    ops = (tf.cumsum, tf.math.cumprod)
    return [[op(x, 1, *form) for op in ops for form in forms], [op(i, 0) for op in ops]]


def scan_negative_axis(b: Builder) -> Any:
    b.trap("Cumsum", throws=["wasm", "webgl", "webgpu"], wrong=["cpu"])
    return tf.cumsum(b.f(2, 3), -1)


def scan_rank_5(b: Builder) -> Any:
    b.trap("Cumprod", throws=["webgl", "webgpu"])
    return tf.math.cumprod(b.batch(2, 1, 3, 2, 1), 2, reverse=True)


def scans_rewritten(b: Builder) -> Any:
    return [tf.cumsum(b.batch(2, 1, 3, 2, 1), 2, exclusive=True), tf.math.cumprod(b.f(2, 3), -2)]


def softmax(b: Builder) -> Any:
    x, masked = b.f(2, 2, 19, lo=-9, hi=9), b.f(4) + [0, -1e9, 500, 499]
    return [op(logits=logits) for op in (R.Softmax, R.LogSoftmax) for logits in (x, masked)]


def cross_entropy(b: Builder) -> Any:
    logits, classes = b.batch(3, 4), b.i(3, lo=0, hi=4, dtype=np.int64)
    return [
        R.SoftmaxCrossEntropyWithLogits(features=logits, labels=tf.nn.softmax(b.f(3, 4))),
        R.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=classes),
    ]


def linear_systems(b: Builder) -> Any:
    """The zeros on the diagonal call for pivoting."""
    x = b.batch(2, 3, 3) * (1 - np.eye(3, dtype=np.float32))
    singular = b.feed(np.array([[1, 2], [2, 4]], np.float32))
    return [
        [tf.linalg.inv(x), tf.linalg.det(x), tf.linalg.det(b.f(4, 4)), tf.linalg.det(singular)],
        [tf.linalg.solve(x, b.f(2, 3, 2), adjoint=True), tf.linalg.inv(b.f(1, 1))],
    ]


BUILDS: list[Build] = [
    floats, long_rows, integers_and_bools, fed_axes, mean_of_integers, empty_axis, nothing_passes,
    long_sums, rank_7, norms, arg_extremes, scans, scan_negative_axis, scan_rank_5, softmax,
    cross_entropy, linear_systems, rank_7_others, scans_rewritten,
]  # fmt: skip

if __name__ == "__main__":
    main("reduce", {build.__name__.replace("_", "-"): build for build in BUILDS})
