"""Set operations, ragged tensors made sparse, and diagonals that are chosen at run time."""

from typing import Any

import numpy as np
import tensorflow as tf
from index import some
from layout import R, ints, loose
from recorder import Build, Builder, main


def parts(sparse: tf.SparseTensor) -> list[tf.Tensor]:
    return [sparse.indices, sparse.values, sparse.dense_shape]


def sets(b: Builder) -> Any:
    x, y = some(b, [[5, -1, 5, 2], [7, 7, 7, 7], [0, 3, 1, 2]]), some(b, [[2, 9], [7, 7], [4, 4]])
    cube, holes = b.i(2, 2, 3, lo=0, hi=4), tf.sparse.from_dense(b.i(2, 2, 4, lo=0, hi=4))
    return [
        [parts(tf.sets.difference(x, y, a_minus_b)) for a_minus_b in (True, False)],
        [parts(tf.sets.union(x, y)), parts(tf.sets.intersection(x, y + 20))],
        parts(tf.sets.intersection(cube, holes)),
        parts(tf.sets.difference(holes, tf.sparse.from_dense(cube))),
    ]


def sets_of_strings(b: Builder) -> Any:
    b.note(refused="DenseToDenseSetOperation")
    return parts(tf.sets.union(b.feed([["b", "ab", "é"]]), b.feed([["a", "b", ""]])))


def ragged_to_sparse(b: Builder) -> Any:
    def ragged(values: Any, splits: list[int]) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_row_splits(values, some(b, splits, np.int64), validate=False)

    return [
        parts(ragged(ragged(b.batch(5, 2, 2), [0, 3, 3, 5]), [0, 0, 1, 3]).to_sparse()),
        parts(ragged(some(b, [4, 5, 6]), [0, 1, 3, 3]).to_sparse()),
        parts(ragged(some(b, []), [0, 0]).to_sparse()),
    ]


def diagonals_fed(b: Builder) -> Any:
    """Whether the packed form has an axis for the diagonals is known only at run time."""
    x, band, one = loose(b, 2, 3, 4), ints(b, [-1, 2]), ints(b, [1, 1])
    packed = b.feed(b.uniform((2, 4, 3), -2, 2), "any")
    return [
        [R.MatrixDiagPartV3(input=x, k=k, padding_value=9.0) for k in (band, one, ints(b, -2))],
        tf.linalg.diag(packed, k=band, num_rows=ints(b, 3), num_cols=4, align="LEFT_RIGHT"),
        tf.linalg.diag(b.f(2, 3), k=one, padding_value=7.0),
        [tf.linalg.set_diag(x, packed, k=band), tf.linalg.set_diag(x, b.f(2, 3), k=one)],
    ]


CASES: list[Build] = [sets, sets_of_strings, ragged_to_sparse, diagonals_fed]

if __name__ == "__main__":
    main("index", {build.__name__.replace("_", "-"): build for build in CASES})
