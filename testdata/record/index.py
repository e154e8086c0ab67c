"""Ops that pick, place, count or search by index; segments; sparse and ragged tensors."""

from typing import Any

import numpy as np
import tensorflow as tf
from layout import R, ints, loose, words
from recorder import ALL, Build, Builder, main


def some(b: Builder, values: Any, dtype: type = np.int32) -> tf.Tensor:
    """An input whose length the graph does not know."""
    array: np.ndarray = np.array(values, dtype)
    return b.feed(array, [None, *array.shape[1:]])


def gathers(b: Builder) -> Any:
    x, picks = b.batch(2, 3, 2), b.i(2, 2, lo=0, hi=2)
    return [
        [tf.gather(x, picks, axis=axis) for axis in (0, 1, -1)],
        [R.Gather(params=b.w(4, 2), indices=picks), tf.gather(b.mask(3), ints(b, 1))],
        [
            tf.gather_nd(x, picks),
            tf.gather_nd(b.i(2, 3), picks[0]),
            tf.gather(x, np.array([], np.int32)),
        ],
    ]


def gather_batches(b: Builder) -> Any:
    b.trap("GatherV2", throws=["wasm"])
    x, picks = b.batch(3, 4, 2), some(b, [[1, 0], [0, 0], [1, 1]])
    return [
        [R.GatherV2(params=x, indices=picks, axis=axis, batch_dims=1) for axis in (1, 2)],
        R.GatherV2(params=x, indices=b.i(3, 4, 3, lo=0, hi=2), axis=2, batch_dims=-1),
        R.GatherV2(params=b.i(3, 2), indices=picks[:, 0], axis=1, batch_dims=1),
    ]


def gather_empty(b: Builder) -> Any:
    b.trap("GatherV2", wrong=["wasm"])
    b.trap("GatherNd", throws=ALL)
    b.trap("Transpose", throws=["wasm"])
    x = b.f(0, 3)
    return [
        tf.transpose(b.f(0, 3, 4), [0, 2, 1]),
        tf.gather(x, b.i(0)),
        tf.gather_nd(x, b.i(0, 1)),
        b.f(2) * 2,
    ]


def nothing_found(b: Builder) -> Any:
    """What follows a detector, when it finds nothing."""
    boxes, scores = b.batch(5, 4), b.feed(b.uniform([5], 0, 0.5), [None])
    found = tf.where(scores > 0.5)
    kept, best = tf.gather_nd(boxes, found), tf.gather_nd(scores, found)
    again, count = tf.where(best > 0.7), tf.shape(kept)[0]
    return [
        [tf.gather(kept, again[:, 0]), tf.gather_nd(kept, again), boxes[count + 2 : count + 1]],
        [tf.scatter_nd(found, kept, [5, 4]), tf.broadcast_to(b.f(4), [count, 4]), boxes[3:-3]],
        [tf.transpose(tf.reshape(kept, [-1, 2, 2]), [0, 2, 1]), tf.nn.top_k(best, count)],
        tf.reshape(kept, [count, -1]),
        tf.math.unsorted_segment_sum(kept, found[:, 0], 2),
        tf.math.unsorted_segment_prod(kept, found[:, 0], 2),
        [tf.math.segment_max(best, found[:, 0]), tf.dynamic_partition(kept, tf.range(count), 2)],
        [tf.tensor_scatter_nd_update(boxes, found, kept), tf.ragged.range(again[:, 0]).to_tensor()],
    ]


def unknown_ranks(b: Builder) -> Any:
    x, ids = b.feed(b.uniform((2, 3, 4), -2, 2), "any"), b.feed(np.array([1, 0], np.int32), "any")
    places = b.feed(np.array([[1, 2]], np.int32), [None, None])
    return [
        [x[1, None, ::-2], x[..., ::2, -1], tf.roll(x, 1, -1), tf.reverse_sequence(x, [3, 2], 2)],
        [tf.math.unsorted_segment_sum(x, ids, 3), tf.dynamic_partition(x, ids, 2)],
        [tf.one_hot(ids, 3), tf.tensor_scatter_nd_update(b.f(2, 3), places, b.f(1))],
    ]


def bad_indices_ignored(b: Builder) -> Any:
    x, picks, policy = b.f(2, 3), ints(b, [[0, 1], [0, 3], [-1, 0], [1, 2]]), "IGNORE"
    b.trap("GatherNd", throws=["cpu"])
    b.trap("ScatterNd", throws=["cpu"])
    return [
        R.GatherNd(params=x, indices=picks, bad_indices_policy=policy),
        R.ScatterNd(indices=picks, updates=b.f(4), shape=[2, 3], bad_indices_policy=policy),
        R.TensorScatterUpdate(tensor=x, indices=picks, updates=b.f(4), bad_indices_policy=policy),
    ]


def scatters(b: Builder) -> Any:
    x, places, updates = b.batch(3, 2, 2), some(b, [[2, 1], [0, 0], [2, 1]]), b.batch(3, 2)
    kinds = ("Add", "Sub", "Max", "Min")
    return [
        [tf.scatter_nd(places, updates, [3, 2, 2]), tf.scatter_nd([[[1]], [[0]]], b.i(2, 1), [3])],
        [getattr(R, "TensorScatter" + k)(tensor=x, indices=places, updates=updates) for k in kinds],
    ]


def scatter_forms(b: Builder) -> Any:
    b.trap("ScatterNd", throws=["webgl"], wrong=["webgpu"])
    return [
        tf.scatter_nd(ints(b, [[1, 0, 1, 0, 1]]), b.f(1), [2, 1, 2, 1, 2]),
        tf.scatter_nd(b.i(0, 1), b.f(0), [3]),
    ]


def scatter_bools(b: Builder) -> Any:
    b.trap("ScatterNd", wrong=["cpu", "webgl", "webgpu"])
    mask = tf.scatter_nd(ints(b, [[1], [1], [3]]), b.feed([True, True, False]), [4])
    return tf.cast(mask, tf.float32)


def scatter_update_shared(b: Builder) -> Any:
    b.trap("TensorScatterUpdate", wrong=["cpu"])
    x = b.batch(3, 2)
    return tf.tensor_scatter_nd_update(x, ints(b, [[2], [0]]), b.f(2, 2)) - x


def scatter_update_repeats(b: Builder) -> Any:
    b.trap("TensorScatterUpdate", wrong=["webgl"])
    places = some(b, [[1, 0], [0, 2], [1, 0]])
    return [
        tf.tensor_scatter_nd_update(tf.fill([2, 3], -np.inf), places, b.batch(3)),
        tf.tensor_scatter_nd_update(b.mask(2, 3), places, [False, True, True]),
    ]


def one_hot_floats(b: Builder) -> Any:
    b.trap("OneHot", throws=["wasm"], wrong=["webgpu"])
    classes = some(b, [[0, 2], [-1, 5]], np.int64)
    return [
        [
            tf.one_hot(classes, 3),
            tf.one_hot(classes, 3, 0.9, -np.inf),
            tf.one_hot(classes, 3, 4, 1),
        ],
        tf.one_hot(classes, 3, True, False),
    ]


def one_hot_axis(b: Builder) -> Any:
    b.trap("OneHot", wrong=ALL)
    classes, settings = b.i(2, 3, lo=0, hi=4), [tf.constant(n) for n in (4, 1, 0)]
    first, second = (tf.one_hot(classes, 4, 1, 0, axis) for axis in (0, 1))
    return [first, second, b.as_op(second, "OneHot", [classes, *settings], axis=-2)]


def one_hot_depth(b: Builder) -> Any:
    b.trap("OneHot", throws=ALL)
    classes = ints(b, [0, 1, 0])
    return [tf.one_hot(classes, depth, 1, 0) for depth in (1, ints(b, 3))]


def band_parts(b: Builder) -> Any:
    b.trap("MatrixBandPart", throws=["wasm"], wrong=["cpu", "webgl"])
    x, limits = loose(b, 2, 3, 4), [(-1, 0), (0, -1), (1, 2), (1, 1), (ints(b, -1), 1)]
    band = tf.linalg.band_part
    return [[band(x, *pair) for pair in limits], band(b.mask(3, 3), 0, 1), band(b.i(3, 2), 0, 0)]


def diagonals(b: Builder) -> Any:
    x, v = b.batch(2, 3, 4), b.batch(2, 3)
    return [
        [R.MatrixDiag(diagonal=v), R.MatrixDiagPart(input=x), R.MatrixSetDiag(input=x, diagonal=v)],
        [R.Diag(diagonal=v), R.DiagPart(input=b.i(2, 1, 2, 1)), tf.eye(tf.shape(v)[0])],
        R.MatrixDiagV2(diagonal=v, k=1, num_rows=-1, num_cols=-1, padding_value=9.0),
        R.MatrixDiagPartV2(input=x, k=[-1, 2], padding_value=9.0),
        R.MatrixSetDiagV2(input=x, diagonal=b.batch(2, 2), k=-1),
    ]


def diagonal_bands(b: Builder) -> Any:
    x, packed = b.f(3, 4), b.f(5, 3)
    open_x = loose(b, 2, 4, 3)
    return [
        [
            tf.linalg.diag(packed, k=(-2, 2), num_rows=3, num_cols=4, padding_value=7, align=align),
            tf.linalg.diag_part(open_x, k=(-2, 2), padding_value=7, align=align),
            tf.linalg.set_diag(x, packed, k=(-2, 2), align=align),
        ]
        for align in ("LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")
    ]


def wheres(b: Builder) -> Any:
    b.trap("Where", wrong=["wasm"])
    return [
        tf.where(b.mask(2, 3, 2)),
        tf.where(b.feed(np.array([0, 0.5, 256, -1], np.float32))),
        b.f(2) * 2,
    ]


def rankings(b: Builder) -> Any:
    ties = b.feed(np.array([[1, 3, 3, 0], [2, 2, np.inf, 2], [0, -1, 5, 1]], np.float32), [None, 4])
    targets = some(b, [2, 0, 1])
    old = tf.nn.top_k(ties, 2)
    return [
        [tf.nn.top_k(ties, 3), tf.nn.top_k(b.i(7), ints(b, 2)), tf.argsort(b.f(2, 5))],
        b.as_op(old.values, "TopK", [ties], k=2),
        R.InTopK(predictions=ties, targets=targets, k=1),
        R.InTopKV2(predictions=ties, targets=targets + 2, k=2),
        tf.math.invert_permutation(targets),
        [R.NthElement(input=b.batch(2, 5), n=1, reverse=flag) for flag in (False, True)],
        [tf.unravel_index(p, [2, 3, 4]) for p in (targets * 11, targets[0])],
    ]


def uniques(b: Builder) -> Any:
    x = some(b, [3, 1, 3, 0, 1, 3])
    return [
        [tf.unique(x), tf.unique_with_counts(x), tf.unique(b.feed(["b", "A", "b"]))],
        R.UniqueV2(x=b.feed(np.array([[1, 2, 1], [0, 2, 0]], np.float32)), axis=[1]),
        R.ListDiff(x=x, y=ints(b, [1, 9])),
    ]


def searches(b: Builder) -> Any:
    steps, values = tf.constant([[-1.0, 0, 0, 1]] * 2), tf.round(b.f(2, 5))
    return [tf.searchsorted(steps, values, side) for side in ("left", "right")]


def search_nothing(b: Builder) -> Any:
    b.trap("LowerBound", throws=ALL)
    return [R.LowerBound(sorted_inputs=b.f(1, 0), values=b.f(1, 2)), b.f(2) * 2]


def search_nothing_from_the_right(b: Builder) -> Any:
    return [R.UpperBound(sorted_inputs=b.f(1, 0), values=b.f(1, 2)), b.f(2) * 2]


def bincounts(b: Builder) -> Any:
    x, none = b.i(2, 5, lo=0, hi=5), np.array([], np.float32)
    b.trap("Bincount", wrong=["wasm"])
    b.trap("DenseBincount", wrong=["cpu", "webgl", "webgpu"])
    return [
        [
            R.Bincount(arr=x, size=4, weights=weights)
            for weights in (np.array([], np.int32), b.f(2, 5))
        ],
        R.DenseBincount(input=x, size=4, weights=b.f(2, 5)),
        R.DenseBincount(input=x, size=4, weights=none, binary_output=True),
        R.DenseBincount(input=ints(b, [1, 1, 2]), size=4, weights=none, binary_output=True),
    ]


def partitions(b: Builder) -> Any:
    places = [ints(b, 3), some(b, [[0, 2], [1, 3]])]
    rows = [b.f(2), b.batch(2, 2, 2)]
    return [
        tf.dynamic_partition(b.batch(2, 3, 2), some(b, [[0, 2, 0], [2, 2, 0]]), 3),
        R.DynamicStitch(indices=places, data=rows),
        R.ParallelDynamicStitch(indices=[[2, 0], [1]], data=[b.i(2), b.i(1)]),
    ]


def sorted_segments(b: Builder) -> Any:
    ids, kinds = some(b, [0, 0, 0, 2, 3]), ("Sum", "Mean", "Prod", "Max", "Min")
    return [
        getattr(R, "Segment" + kind)(data=data, segment_ids=ids)
        for data in (b.batch(5, 2), b.i(5))
        for kind in kinds
    ]


def unsorted_segments(b: Builder) -> Any:
    ids, kinds = some(b, [[2, 0, -1], [2, 2, 0]]), ("Sum", "Prod", "Max", "Min")
    return [
        getattr(R, "UnsortedSegment" + kind)(data=data, segment_ids=groups, num_segments=count)
        for data, groups, count in ((b.batch(2, 3, 2), ids, 4), (b.i(2, 3), ids // 2, 2))
        for kind in kinds
    ]


def sparse_segments(b: Builder) -> Any:
    picks = {"data": b.f(4, 2), "indices": some(b, [3, 0, 3, 1])}
    kinds = ("Sum", "Mean", "SqrtN")
    picks["segment_ids"] = some(b, [0, 0, 0, 2])
    return [
        [getattr(R, "SparseSegment" + kind)(**picks) for kind in kinds],
        [getattr(R, f"SparseSegment{k}WithNumSegments")(**picks, num_segments=4) for k in kinds],
    ]


def sparse(b: Builder, values: tf.Tensor) -> tf.SparseTensor:
    return tf.SparseTensor(some(b, [[0, 1], [2, 0], [2, 2]], np.int64), values, [4, 3])


def sparse_tensors(b: Builder) -> Any:
    x = sparse(b, b.batch(3))
    filled = R.SparseFillEmptyRows(
        indices=x.indices, values=x.values, dense_shape=x.dense_shape, default_value=0.5
    )
    return [
        [tf.sparse.to_dense(x, 9.0), filled, tf.sparse.reshape(x, [2, -1, 2]).indices],
        R.SparseReorder(
            input_indices=x.indices[:, ::-1], input_values=x.values, input_shape=[3, 4]
        ),
        R.SparseToDense(
            sparse_indices=[1, 3], output_shape=[5], sparse_values=b.i(), default_value=0
        ),
    ]


def sparse_algebra(b: Builder) -> Any:
    x, product = sparse(b, b.batch(3)), tf.sparse.sparse_dense_matmul
    part = tf.sparse.slice(x, [1, 1], [9, 2])
    entries = {
        "indices": x.indices,
        "values": b.feed(np.array([1, 7, 0], np.int64)),
        "size": np.int64(3),
    }
    return [
        [product(x, b.f(3, 2)), product(x, b.f(2, 4), True, True)],
        [part.indices, part.values, part.dense_shape],
        R.SparseBincount(**entries, dense_shape=x.dense_shape, weights=x.values),
    ]


def ragged_rows(b: Builder) -> Any:
    splits, values = some(b, [0, 3, 3, 5], np.int64), some(b, [1, 1, 9, 0, 2])
    counted = {"splits": splits, "values": values, "size": 3}

    def gather(levels: list[Any], rows: Any) -> Any:
        return R.RaggedGather(
            params_nested_splits=levels,
            params_dense_values=b.f(5, 2),
            indices=ints(b, rows),
            OUTPUT_RAGGED_RANK=len(levels) + np.ndim(rows) - 1,
        )

    return [
        [
            gather([splits], [2, 1, 0, 2]),
            gather([np.array([0, 1, 3], np.int64), splits], [[1], [0]]),
        ],
        gather([splits], 2),
        R.RaggedBincount(**counted, weights=b.f(5)),
        R.RaggedBincount(**counted, weights=np.array([], np.float32), binary_output=True),
    ]


def sparse_traps(b: Builder) -> Any:
    b.trap("SparseToDense", wrong=["webgl"])
    b.trap("SparseFillEmptyRows", wrong=["wasm"])
    filled, _ = tf.sparse.fill_empty_rows(sparse(b, b.mask(3)), True)
    return [tf.sparse.to_dense(sparse(b, b.f(3)), -np.inf), filled.values]


def sparse_strings(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    b.trap("SparseFillEmptyRows", throws=["cpu", "webgl"])
    filled, _ = tf.sparse.fill_empty_rows(sparse(b, words(b, 3)), "None")
    return tf.sparse.to_dense(filled, "")


def ragged_ranges(b: Builder) -> Any:
    return [
        R.RaggedRange(starts=some(b, [1, 5, 0]), limits=some(b, [6, 2, 1]), deltas=2),
        R.RaggedRange(starts=1.0, limits=b.feed(np.array([2, 0], np.float32)), deltas=[0.4, -0.5]),
    ]


def ragged_to_dense(b: Builder) -> Any:
    values, ids = b.batch(5, 2), some(b, [0, 0, 2, 2, 2], np.int64)
    by_ids = tf.RaggedTensor.from_value_rowids(values, ids, 4, validate=False)
    by_splits = tf.RaggedTensor.from_row_splits(values, some(b, [0, 3, 3, 5]), validate=False)
    nested = tf.RaggedTensor.from_row_splits(by_splits, some(b, [0, 1, 3]), validate=False)
    return [
        [by_ids.to_tensor(), by_ids.to_tensor([7.0, 8.0], shape=[5, 2, 2]), nested.to_tensor(-1.0)],
        by_splits.to_tensor(shape=[2, None, 2]),
    ]


def embedding_bag(b: Builder) -> Any:
    ids = sparse(b, some(b, [4, -1, 2], np.int64))
    table = b.w(5, 2)
    return [tf.nn.safe_embedding_lookup_sparse(table, ids, None, k) for k in ("mean", "sqrtn")]


CASES: list[Build] = [
    *(gathers, gather_batches, gather_empty, nothing_found, bad_indices_ignored, scatters),
    *(scatter_forms, scatter_bools, scatter_update_shared, scatter_update_repeats),
    *(one_hot_floats, one_hot_axis, one_hot_depth, band_parts, diagonals, diagonal_bands),
    *(wheres, rankings, uniques, searches, search_nothing, bincounts, partitions),
    *(sorted_segments, unsorted_segments, sparse_segments, sparse_tensors, sparse_traps),
    *(
        sparse_strings,
        ragged_ranges,
        ragged_to_dense,
        embedding_bag,
        sparse_algebra,
        ragged_rows,
        unknown_ranks,
    ),
    search_nothing_from_the_right,
]

if __name__ == "__main__":
    main("index", {build.__name__.replace("_", "-"): build for build in CASES})
