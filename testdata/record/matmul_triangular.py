"""Cholesky factors and triangular systems."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R
from recorder import Builder, main


def cholesky(b: Builder) -> Any:
    """The upper triangle is never read, and the last matrix has no factor, so it is not set."""
    matrices = b.uniform((3, 3, 3), -1, 1) + 3 * np.eye(3, dtype=np.float32)
    matrices[2, 1, 1] = -1
    return [
        tf.linalg.band_part(tf.linalg.cholesky(b.feed(matrices, [None, 3, 3])), -1, 0),
        tf.linalg.lstsq(b.f(5, 2), b.f(5, 1), l2_regularizer=0.1),
    ]


def triangular_solves(b: Builder) -> Any:
    matrix, sides = b.f(2, 1, 3, 3, lo=0.5), b.batch(2, 3, 2)
    return [
        R.MatrixTriangularSolve(matrix=matrix, rhs=sides, lower=lower, adjoint=adjoint)
        for lower in (True, False)
        for adjoint in (False, True)
    ]


def too_large(b: Builder) -> Any:
    b.note(refused="more than 128 rows")
    return tf.linalg.trace(tf.linalg.cholesky(tf.linalg.diag(tf.tile(b.f(1, lo=1), [129]))))


if __name__ == "__main__":
    main("matmul", {"cholesky": cholesky, "triangular-solves": triangular_solves})
    main("matmul", {"cholesky-too-large": too_large})
