"""What only TF.js's webgpu back end gets wrong, and the last faults that the sweep found."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Build, Builder, main

raw = tf.raw_ops


def trapped(op: str, build: Build, on: str = "webgpu") -> Build:
    def case(b: Builder) -> Any:
        b.trap(op, wrong=[on])
        return build(b)

    return case


def relabelled(b: Builder, *shape: int) -> tf.Tensor:
    return tf.cast(b.i(*shape), tf.float32)


def large_integers(b: Builder) -> Any:
    """Going through floats would round these on the back ends that are exact."""
    b.note(skip_on=["webgl", "webgpu"])
    x = b.i(2, 3, 4, lo=2**28, hi=2**29)
    return tf.transpose(x, [2, 0, 1]), tf.reduce_sum(x, 0), tf.cumsum(x, 1)


def relabelled_in_loop(b: Builder) -> Any:
    def step(i: tf.Tensor, x: tf.Tensor) -> Any:
        return i + 1, tf.transpose(x, [1, 2, 0])

    count = b.feed(np.int32(2))
    return tf.while_loop(lambda i, _: i < count, step, [0, relabelled(b, 2, 2, 2)])[1]


def reverse_scans(b: Builder) -> Any:
    return [tf.cumsum(b.f(2, length), 1, reverse=True) for length in (3, 6)]


def tied_rows(b: Builder) -> Any:
    x = np.zeros((2, 40), np.int32)
    x[:, [3, 20]] = 1
    as_floats = tf.cast(b.feed(np.tile(-x.T, (2, 1, 1))), tf.float32)
    return tf.argmax(b.feed(x), 1), tf.argmin(b.feed(-x.T), 0), tf.argmin(as_floats, 1)


def many_rows(b: Builder) -> Any:
    return tf.nn.softmax(tf.tile(b.f(2, 3), [35000, 1]))[-2:]


def long_transposed(b: Builder) -> Any:
    wide = [tf.tile(b.f(rows, 8), [1, 250]) for rows in (11, 12)]
    return tf.matmul(*wide, transpose_b=True)


def sparse_sums(b: Builder) -> Any:
    return tf.sparse.segment_sum(
        relabelled(b, 4, 2), b.i(3, lo=0, hi=4), b.feed(np.int32([0, 0, 1]))
    )


def bool_to_dense(b: Builder) -> Any:
    values = b.feed(np.array([True, True]))
    return tf.compat.v1.sparse_to_dense(b.feed(np.int32([[0, 1], [1, 2]])), [2, 3], values, False)


def bincount(b: Builder, is_binary: bool) -> Any:
    none = tf.zeros([0], tf.float32 if is_binary else tf.int32)
    return raw.DenseBincount(
        input=b.i(2, 6, lo=0, hi=4), size=4, weights=none, binary_output=is_binary
    )


def shifted_far(b: Builder) -> Any:
    b.note(skip_on=["webgl", "webgpu"])
    return raw.RightShift(x=b.i(6, lo=2**29, hi=2**30), y=b.i(6, lo=0, hi=4))


main(
    "webgpu",
    {
        "transpose-integers": trapped("Transpose", lambda b: tf.transpose(b.i(2, 3, 4), [2, 0, 1])),
        "transpose-bools": trapped("Transpose", lambda b: tf.transpose(b.mask(2, 3, 4), [0, 2, 1])),
        "transpose-relabelled": trapped(
            "Transpose", lambda b: tf.transpose(relabelled(b, 2, 3, 4))
        ),
        "sum-integers": trapped("Sum", lambda b: tf.reduce_sum(b.i(2, 3, 4), [1, 0], True)),
        "any-first-axis": trapped("Any", lambda b: tf.reduce_any(b.mask(2, 3, 4), 0)),
        "max-relabelled": trapped("Max", lambda b: tf.reduce_max(relabelled(b, 2, 3, 4), 1)),
        "cumsum-integers": trapped("Cumsum", lambda b: tf.cumsum(b.i(2, 3, 4), 0)),
        "arg-max-integers": trapped("ArgMax", lambda b: tf.argmax(b.i(2, 3, 4), 1)),
        "batch-to-space-integers": trapped(
            "BatchToSpaceND", lambda b: tf.batch_to_space(b.i(4, 3, 2), [2], [[0, 1]])
        ),
        "large-integers": large_integers,
        "relabelled-in-loop": relabelled_in_loop,
        "conv-relabelled": trapped(
            "Conv2D",
            lambda b: tf.nn.conv2d(relabelled(b, 1, 18, 18, 3), b.w(3, 3, 3, 4), 1, "SAME"),
        ),
        "segments-relabelled": trapped("SparseSegmentSum", sparse_sums),
        "bias-at-rank-5": trapped("BiasAdd", lambda b: tf.nn.bias_add(b.f(1, 2, 2, 2, 3), b.f(3))),
        "maximum-at-rank-6": trapped(
            "Maximum", lambda b: tf.maximum(b.f(3), b.f(2, 1, 2, 1, 2, 3))
        ),
        "add-many": trapped("AddN", lambda b: tf.add_n([b.f(3) for _ in range(14)])),
        "reverse-scans": trapped("Cumsum", reverse_scans),
        "tied-rows": trapped("ArgMax", tied_rows),
        "arg-min-vector": trapped("ArgMin", lambda b: tf.argmin(b.f(5))),
        "long-transposed": trapped("MatMul", long_transposed),
        "many-rows": trapped("Softmax", many_rows),
        "count-integers": trapped("DenseBincount", lambda b: bincount(b, False)),
        "count-binary": trapped("DenseBincount", lambda b: bincount(b, True)),
        "bool-to-dense": trapped("SparseToDense", bool_to_dense),
        "five-coordinates": trapped(
            "GatherNd", lambda b: tf.gather_nd(b.f(2, 2, 2, 2, 2), b.i(3, 5, lo=0, hi=2))
        ),
        "one-step": trapped("LinSpace", lambda b: raw.LinSpace(start=b.f(), stop=b.f(), num=1)),
        "reverse-nothing": trapped(
            "ReverseV2", lambda b: tf.reverse(b.f(4), tf.zeros([0], tf.int32)), "webgl"
        ),
        "shifted-far": shifted_far,
    },
)
