"""Ops that move, pick, count or fill elements."""

from typing import Any

import numpy as np
import tensorflow as tf
from draws import FLOATS, NUMBERS, PLAIN, Draw, sweeps

raw = tf.raw_ops
ANY = (*PLAIN, *PLAIN, "string")


def some(d: Draw, least_rank: int = 1, kinds: tuple[str, ...] = ANY) -> tuple[tf.Tensor, list[int]]:
    shape = d.shape(least_rank)
    return d.tensor(d.pick(*kinds), shape), shape


@sweeps("Transpose", 50)
def transpose(d: Draw) -> Any:
    x, shape = some(d)
    return tf.transpose(x, d.rng.permutation(len(shape)))


@sweeps("ConcatV2", 30)
def concat(d: Draw) -> Any:
    kind, shape = d.pick(*ANY), d.shape(1)
    axis = d.axis(shape) % len(shape)
    sizes = [d.pick(0, 1, 2, 3, 4) for _ in range(d.pick(2, 3, 8, 15))]
    parts = [d.tensor(kind, [*shape[:axis], size, *shape[axis + 1 :]]) for size in sizes]
    return tf.concat(parts, axis)


@sweeps("Pack", 16)
def pack(d: Draw) -> Any:
    kind, shape = d.pick(*ANY), d.shape(0, 5)
    parts = [d.tensor(kind, shape) for _ in range(d.pick(1, 2, 9))]
    return tf.stack(parts, d.between(0, len(shape)))


@sweeps("Split", 24)
def split(d: Draw) -> Any:
    x, shape = some(d)
    axis = int(np.argmin(shape))
    first = d.between(0, shape[-1])
    return d.pick(tf.unstack(x, axis=axis), tf.split(x, [first, shape[-1] - first], -1))


@sweeps("StridedSlice", 60)
def strided_slice(d: Draw) -> Any:
    x, shape = some(d)
    steps = d.pick((1,), (1, 1, 2, -1, -3))

    def entry(size: int) -> Any:
        bounds = [d.pick(None, d.between(-size, size)) for _ in range(2)]
        return d.pick(slice(None), slice(*bounds, d.pick(*steps)), d.between(-size, size - 1))

    return x[tuple(map(entry, shape))]


@sweeps("Tile", 30)
def tile(d: Draw) -> Any:
    x, shape = some(d, 0)
    small = d.tensor(d.pick(*PLAIN), d.broadcastable(shape))
    if d.flag():
        return tf.broadcast_to(small, tf.constant(shape, tf.int32))
    return tf.tile(x, tf.constant([d.pick(1, 1, 2) for _ in shape], tf.int32))


@sweeps("ReverseV2", 30)
def reverse(d: Draw) -> Any:
    x, shape = some(d, 0)
    return tf.reverse(x, tf.constant(d.axes(shape), tf.int32))


@sweeps("Pad", 50)
def pad(d: Draw) -> Any:
    x, shape = some(d, 1, PLAIN)
    mode = d.pick("CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC") if len(shape) < 6 else "CONSTANT"
    widths = [[d.between(0, min(size - 1, 2)) for _ in range(2)] for size in shape]
    return tf.pad(x, widths, mode, tf.cast(d.pick(0, 1), x.dtype))


@sweeps("blocks", 36)
def blocks(d: Draw) -> Any:
    kind, channels = d.pick(*NUMBERS), d.pick(1, 3, 4)
    if d.pick(True, False, False):
        x = d.tensor(kind, [d.pick(1, 2), 4, 6, 4 * channels])
        return d.pick(tf.nn.depth_to_space, tf.nn.space_to_depth)(x, 2)
    rank = d.between(1, 3)
    x, edges = d.tensor(kind, [2**rank, *[4] * rank, channels]), [d.pick([0, 0], [1, 1])] * rank
    return d.pick(tf.space_to_batch_nd, tf.batch_to_space)(x, [2] * rank, edges)


@sweeps("Fill", 24)
def fill(d: Draw) -> Any:
    x, shape = some(d, 0, PLAIN)
    filled = tf.fill(tf.constant(shape, tf.int32), d.tensor(d.pick(*PLAIN), []))
    counted = tf.range(d.tensor(d.pick("int", "cast"), [], 1, 200))
    ends = [d.tensor(d.pick(*FLOATS), []) for _ in range(2)]
    return d.pick(filled, counted, raw.LinSpace(start=ends[0], stop=ends[1], num=d.pick(1, 2, 70)))


@sweeps("GatherV2", 40)
def gather(d: Draw) -> Any:
    shape = d.shape(1, 5)
    axis = d.axis(shape) % len(shape)
    batch = d.pick(0, 0, d.between(0, axis))
    indices = d.indices(shape[:batch] + d.pick([], [3], [2, 2]), shape[axis])
    return tf.gather(d.tensor(d.pick(*ANY), shape), indices, axis=axis, batch_dims=batch)


@sweeps("GatherNd", 24)
def gather_nd(d: Draw) -> Any:
    x, shape = some(d)
    return tf.gather_nd(x, d.b.feed(d.coordinates(shape[: d.between(1, len(shape))], 5)))


@sweeps("scatter", 50)
def scatter(d: Draw) -> Any:
    kind, shape = d.pick(*NUMBERS), d.shape(1)
    depth = d.between(1, len(shape))
    places = d.coordinates(shape[:depth], d.pick(1, 5, 70))
    indices, updates = d.b.feed(places), d.tensor(kind, [len(places), *shape[depth:]])
    if d.flag():
        return tf.scatter_nd(indices, updates, shape)
    op = d.pick(tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add)
    return op(d.tensor(kind, shape), indices, updates)


@sweeps("SparseToDense", 24)
def sparse_to_dense(d: Draw) -> Any:
    kind, shape = d.pick(*ANY), d.shape(1, 5)
    places = d.coordinates(shape, d.pick(1, 2, 70))
    values, background = d.tensor(kind, d.pick([len(places)], [])), d.tensor(kind, [])
    return tf.compat.v1.sparse_to_dense(d.b.feed(places), shape, values, background)


@sweeps("segments", 36)
def segments(d: Draw) -> Any:
    shape, count = d.shape(1, 4), d.pick(1, 6, 70)
    x = d.tensor(d.pick(*FLOATS), shape)
    if d.pick(True, False, False):
        op = d.pick(tf.math.unsorted_segment_sum, tf.math.unsorted_segment_max)
        return op(x, d.indices(shape[:1], 3), 3)
    ids = d.b.feed(np.sort(d.rng.integers(0, 5, count)).astype(np.int32))
    return d.pick(tf.sparse.segment_sum, tf.sparse.segment_mean)(
        x, d.indices([count], shape[0]), ids
    )


@sweeps("OneHot", 20)
def one_hot(d: Draw) -> Any:
    shape, depth = d.shape(0, 4)[:3], d.pick(1, 2, 5, 70)
    values: tuple[Any, Any] = d.pick((1.0, 0.0), (2.5, -1.0), (1, 0), (7, -2), (True, False))
    return tf.one_hot(d.tensor("int", shape, -1, depth), depth, *values, d.pick(-1, 0))


@sweeps("TopKV2", 30)
def top_k(d: Draw) -> Any:
    x, shape = some(d, 1, NUMBERS)
    return tuple(tf.math.top_k(x, d.pick(0, 1, shape[-1], d.between(1, shape[-1]))))


@sweeps("bincount", 30)
def bincount(d: Draw) -> Any:
    shape, is_binary = d.shape(1, 2), d.pick(False, False, True)
    weights = d.tensor(d.pick(*NUMBERS), [0] if is_binary or d.flag() else shape)
    values = d.indices(shape, 9)
    if d.flag() and not is_binary:
        return raw.Bincount(arr=values, size=7, weights=weights)
    return raw.DenseBincount(input=values, size=7, weights=weights, binary_output=is_binary)


@sweeps("search", 36)
def search(d: Draw) -> Any:
    kind, length = d.pick(*NUMBERS), d.pick(1, 4, 130)
    ordered = tf.cumsum(d.tensor("int", [2, length], 0, 2), 1)
    ordered = ordered if kind == "int" else tf.cast(ordered, tf.float32)
    found = tf.searchsorted(ordered, d.tensor(kind, [2, 5], -1, length), d.pick("left", "right"))
    vector = d.tensor(d.pick(*ANY), [length])
    missing = raw.ListDiff(x=d.tensor("int", [length]), y=d.tensor("int", [2]))
    return d.pick(found, tf.where(some(d, 1, PLAIN)[0]), tuple(tf.unique(vector)), tuple(missing))


@sweeps("MatrixBandPart", 12)
def band_part(d: Draw) -> Any:
    width = d.pick(-1, 0, 1)
    return tf.linalg.band_part(some(d, 2, PLAIN)[0], width, d.pick(width, -1, 0))
