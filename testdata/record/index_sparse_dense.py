"""Arithmetic between sparse and dense tensors, and reductions of sparse ones."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Builder, main


def arithmetic(b: Builder, x: tf.Tensor) -> Any:
    sparse = tf.sparse.from_dense(x)
    parts = {"sp_indices": sparse.indices, "sp_values": sparse.values}
    return [
        [(sparse * b.f(2, 1, 3)).values, (sparse / b.f(3, lo=1)).values],
        R.SparseDenseCwiseAdd(**parts, sp_shape=sparse.dense_shape, dense=b.f()),
        tf.sparse.add(sparse, b.f(2, 2, 3)),
        [tf.sparse.reduce_sum(sparse, axes) for axes in (None, [0, -1])],
        tf.sparse.reduce_max(sparse, 2, keepdims=True),
    ]


def some(b: Builder) -> Any:
    x = np.float32([[[0, -1.5, 0], [0, 0, 0]], [[2, 0, 0.5], [-3, -1, 0]]])
    integers = tf.sparse.from_dense(b.feed(np.int32([[-7, 0], [9, 4]])))
    return [
        arithmetic(b, b.feed(x, [None, 2, 3])),
        [(integers * b.i(2)).values, tf.sparse.reduce_sum(integers, 0)],
    ]


def none(b: Builder) -> Any:
    return arithmetic(b, b.feed(np.zeros((2, 2, 3), np.float32)))


if __name__ == "__main__":
    main("index", {"arithmetic": some, "without-entries": none}, "sparse-dense-")
