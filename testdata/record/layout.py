"""Ops that read or change a shape, slice, join, pad or reorder."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Build, Builder, main

R = tf.raw_ops


def loose(b: Builder, *shape: int) -> tf.Tensor:
    """A float input of which the graph knows only the rank."""
    return b.feed(b.uniform(shape, -2, 2), [None] * len(shape))


def ints(b: Builder, values: Any) -> tf.Tensor:
    return b.feed(np.int32(values))


def words(b: Builder, *shape: int, declared: Any = None) -> tf.Tensor:
    texts = [f"Wé{i}" for i in range(int(np.prod(shape)))]
    return b.feed(np.reshape(np.array(texts, str), shape), declared)


def measures(b: Builder) -> Any:
    x, y = loose(b, 2, 3), b.feed(b.uniform((1, 2, 2), -2, 2), "any")
    b.trap("ShapeN", wrong=ALL)
    shapes = R.ShapeN(input=[x, y])
    return [shapes, R.Shape(input=y), R.Size(input=x), R.Rank(input=y), x + 1]


def reshape_no_rows(b: Builder) -> Any:
    x = b.feed(b.uniform((3, 2, 2), -2, 2), [None, None, 2])
    rows = tf.boolean_mask(x, tf.reduce_sum(x, [1, 2]) > 100)
    return tf.reshape(rows, [tf.shape(rows)[0], -1]), x + 1


def reshapes(b: Builder) -> Any:
    x = b.batch(2, 1, 3, 1)
    return [
        tf.reshape(x, [-1, 2]),
        tf.reshape(x, [tf.shape(x)[0], -1]),
        [tf.squeeze(x, [-1]), tf.squeeze(x, [3, 1]), tf.squeeze(b.f(1, 2, 1))],
        [tf.expand_dims(x, -2), tf.expand_dims(b.f(), 0)],
    ]


def reshape_empty(b: Builder) -> Any:
    b.trap("Reshape", throws=ALL)
    return [R.Reshape(tensor=b.f(0, 6), shape=[0, -1, 2]), b.f(2) * 2]


def reshape_open_beside_zero(b: Builder) -> Any:
    return [R.Reshape(tensor=loose(b, 0, 6), shape=[0, -1, 2]), b.f(2) * 2]


def scalar_shapes(b: Builder) -> Any:
    """Old graphs give a scalar for the shape of a vector."""
    size = ints(b, 6)
    return [
        b.as_op(tf.reshape(x := b.f(2, 3), [size]), "Reshape", [x, size]),
        b.as_op(tf.fill([size], k := b.f()), "Fill", [size, k]),
    ]


def zeros_of_seven_axes(b: Builder) -> Any:
    return [R.ZerosLike(x=b.batch(2, 1, 2, 1, 1, 2, 1)), b.f(2) * 2]


def empty_unsimplified(b: Builder) -> Any:
    b.note(convert_args=["--disable-pass=empty_as_constant"])
    return [tf.strings.length(tf.transpose(words(b, 0, 2))), b.f(2) * 2]


def fills(b: Builder) -> Any:
    x = b.batch(2, 3)
    shape = tf.shape(x)
    b.note(unverifiable=True)
    return [
        [tf.fill(shape, b.f()), tf.fill(shape, 7), tf.fill(shape, True), tf.fill(shape, -np.inf)],
        [R.ZerosLike(x=x), R.OnesLike(x=tf.cast(x, tf.int32)), R.ZerosLike(x=x > 0)],
        b.as_op(tf.ones(shape), "Ones", [shape], T=tf.float32),
        b.as_op(tf.zeros(shape, tf.int32), "Zeros", [shape], T=tf.int32),
    ]


def broadcasts(b: Builder) -> Any:
    x, shape = b.batch(2, 1, 3), ints(b, [2, 2, 2, 3])
    return [
        [tf.broadcast_to(x, shape), tf.broadcast_to(b.i(), [2, 2])],
        [tf.broadcast_to(b.mask(3), tf.shape(x)), R.BroadcastArgs(s0=tf.shape(x), s1=[2, 1])],
    ]


def broadcast_to_nothing(b: Builder) -> Any:
    b.trap("BroadcastTo", wrong=ALL)
    return [tf.broadcast_to(b.f(1, 2), [0, 2]), b.f(2) * 2]


def ranges(b: Builder) -> Any:
    start = ints(b, 7)
    return [
        [tf.range(start), tf.range(start, -2, -3), tf.range(start, start)],
        [tf.range(b.feed(np.float32(0.5)), 4.0), tf.range(tf.cast(start, tf.int64), 12, 2)],
        [R.LinSpace(start=b.f(), stop=3.0, num=n) for n in (1, 5)],
    ]


def range_fractional(b: Builder) -> Any:
    b.trap("Range", wrong=ALL)
    return [tf.range(0.0, b.feed(np.float32(0.3)), 0.1), tf.range(b.f(), -3.0, -0.75)]


def lin_space_long(b: Builder) -> Any:
    b.trap("LinSpace", wrong=["cpu"])
    return R.LinSpace(start=b.feed(np.float32(100)), stop=101.0, num=300_000)[::100_000]


def lin_space_ends(b: Builder) -> Any:
    start = b.f()
    return [
        R.LinSpace(start=start, stop=np.inf, num=2001)[::1000],
        R.LinSpace(start=-np.inf, stop=start, num=3),
        [R.LinSpace(start=start, stop=3.0, num=ints(b, count)) for count in (1, 2, 4)],
    ]


def transposes(b: Builder) -> Any:
    return [
        tf.transpose(b.batch(2, 3, 2, 2), [0, 3, 1, 2]),
        [tf.transpose(b.f(9, 11)), tf.transpose(b.mask(2, 3)), tf.transpose(b.i(2, 1, 3))],
        tf.transpose(b.i(2, 3, dtype=np.int64), ints(b, [1, 0])),
    ]


def joins(b: Builder) -> Any:
    x, y = b.batch(2, 3), b.batch(2, 1)
    return [
        [tf.concat([x, y, x], -1), R.Concat(concat_dim=0, values=[x, b.f(0, 3), x])],
        [tf.stack([x, -x, x], axis) for axis in (0, -1)],
        [tf.stack([b.i(), b.i()]), tf.concat([b.mask(2, 1), b.mask(2, 2)], 1)],
    ]


def splits(b: Builder) -> Any:
    x = b.batch(2, 6)
    return [
        [tf.split(x, 3, -1), tf.split(x, [1, -1, 0, 2], 1), tf.split(x, ints(b, [2, 4]), 1, 2)],
        [tf.unstack(b.i(2, 3), axis=-1), tf.unstack(b.mask(2))],
    ]


def split_open_first(b: Builder) -> Any:
    b.trap("SplitV", throws=ALL)
    return [tf.split(b.f(2, 5), [-1, 2], 1), tf.split(loose(b, 2, 5), [-1, 1, 1], -1)]


def slices(b: Builder) -> Any:
    x, i = b.batch(2, 4, 3), ints(b, 1)
    return [
        [tf.slice(x, [0, 1, 1], [-1, 2, -1]), tf.slice(x, [i, 0, 0], [1, i, 3])],
        [x[:, -1], x[..., None, 1:], x[None, 0, -3:9], x[i, i : i + 2, -i], x[:, :-i]],
        [x[:, i + 1 : i], x[::-1, 3:0:-2], x[..., ::2], b.mask(3, 2)[1:, 0]],
    ]


def slice_scalar(b: Builder) -> Any:
    none = np.zeros([0], np.int32)
    b.trap("Slice", throws=ALL)
    return R.Slice(input=b.f(), begin=none, size=none)


def slice_index_and_stride(b: Builder) -> Any:
    x, y, i = b.f(3, 4, 3), loose(b, 3, 5, 2), ints(b, -2)
    b.trap("StridedSlice", throws=["cpu", "webgl"], wrong=["wasm"])
    return [
        [x[1, ::2], x[::-1, None, -1, 1:], x[..., ::-2, 0], x[0, 3:1:2]],
        [y[i, ::-1], y[1:, i::-2, None, 0], y[-1, 9:i:i], y[0, -9:i:-i], y[0, ::i]],
    ]


def slice_strided_ints(b: Builder) -> Any:
    b.trap("StridedSlice", wrong=["wasm"])
    return [b.i(3, 4)[::-1, 1::2], b.mask(2, 5)[:, ::2], tf.shape(loose(b, 1, 2, 3))[::-1]]


def slice_backwards(b: Builder) -> Any:
    b.trap("StridedSlice", throws=ALL)
    return [b.f(2, 4)[:, 2:1], b.batch(2, 4)[:, 3:1], b.f(2) * 2]


def slice_update(b: Builder) -> Any:
    x = b.batch(2, 4, 3)
    update = R.TensorStridedSliceUpdate
    return [
        update(input=x, begin=[0, 3], end=[2, 0], strides=[1, -2], value=b.f(2, 2, 3)),
        update(input=x, begin=[1], end=[2], strides=[1], value=b.f(3), shrink_axis_mask=1),
        R.StridedSliceGrad(
            shape=tf.shape(x), begin=[0, 3], end=[2, 0], strides=[1, -2], dy=x[:, 2:]
        ),
    ]


def tiles(b: Builder) -> Any:
    x = b.batch(2, 3)
    return [tf.tile(x, [2, 1]), tf.tile(b.mask(1, 2), ints(b, [2, 3])), tf.tile(x, [1, 0])]


def reverses(b: Builder) -> Any:
    x = b.batch(2, 3, 2)
    old = R.Reverse(tensor=x, dims=[True, False, True])
    return [
        tf.reverse(x, [-1, 1]),
        tf.reverse(x, np.array([], np.int32)),
        tf.reverse(b.i(5), [0]),
        old,
    ]


def reverse_bools(b: Builder) -> Any:
    b.trap("ReverseV2", wrong=["wasm"])
    return tf.reverse(b.mask(3, 5), [1])


def reverse_sequences(b: Builder) -> Any:
    lengths = b.feed(np.array([2, 0, 4], np.int64), [None])
    return [
        tf.reverse_sequence(b.batch(3, 4, 2), lengths, 1, 0),
        tf.reverse_sequence(loose(b, 4, 3, 2), lengths, 0, 1),
        tf.reverse_sequence(b.i(4, 2, 3), lengths, 0, 2),
    ]


def rolls(b: Builder) -> Any:
    x = b.batch(2, 4, 3)
    return [tf.roll(x, [-1, 7], [1, -1]), tf.roll(x, ints(b, 3), 0), tf.roll(x, [1, 3], [1, 1])]


def pads(b: Builder) -> Any:
    x, margins = b.batch(2, 3), [[1, 0], [2, 1]]
    return [
        [tf.pad(x, margins, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")],
        [tf.pad(x, ints(b, margins), constant_values=b.f()), tf.pad(b.f(0, 1), margins)],
        [tf.pad(b.i(2, 3), margins, constant_values=-4), tf.pad(b.mask(2, 3), margins)],
    ]


def batch_blocks(b: Builder) -> Any:
    margins = [[1, 0], [0, 1]]
    return [
        R.SpaceToBatchND(input=b.batch(2, 3, 2, 1), block_shape=[2, 3], paddings=margins),
        R.BatchToSpaceND(input=b.batch(6, 2, 1, 2), block_shape=[2, 3], crops=margins),
        R.SpaceToBatchND(input=loose(b, 1, 5, 2), block_shape=[3], paddings=ints(b, [[0, 1]])),
        R.SpaceToBatch(input=b.batch(1, 3, 1, 2), paddings=margins, block_size=2),
        R.BatchToSpace(input=b.batch(4, 1, 2, 1), crops=margins, block_size=2),
    ]


def batch_blocks_3d(b: Builder) -> Any:
    margins, block = [[1, 0], [0, 0], [0, 1]], [2, 3, 2]
    b.trap("SpaceToBatchND", throws=["webgl", "webgpu"])
    b.trap("BatchToSpaceND", throws=["webgl", "webgpu"])
    return [
        R.SpaceToBatchND(input=b.batch(2, 3, 3, 1, 2), block_shape=block, paddings=margins),
        R.BatchToSpaceND(input=loose(b, 24, 1, 1, 2, 1), block_shape=block, crops=margins),
        R.SpaceToBatchND(input=b.f(1, 3, 3, 1), block_shape=block, paddings=margins),
    ]


def depth_blocks(b: Builder) -> Any:
    return [
        [tf.nn.space_to_depth(x, 2) for x in (b.batch(2, 2, 4, 2), loose(b, 1, 4, 2, 3))],
        tf.nn.depth_to_space(b.batch(2, 1, 2, 8), 2),
    ]


def depth_to_space_ints(b: Builder) -> Any:
    b.trap("DepthToSpace", throws=ALL)
    return tf.nn.depth_to_space(b.i(2, 2, 1, 18), 3)


def depth_blocks_nchw(b: Builder) -> Any:
    """TensorFlow has these only on a GPU, so it computes them through NHWC."""

    def channels_first(op: str, x: tf.Tensor) -> tf.Tensor:
        y = getattr(R, op)(input=tf.transpose(x, [0, 2, 3, 1]), block_size=2, name="nhwc")
        y = tf.transpose(y, [0, 3, 1, 2])
        return b.as_op(y, op, [x], block_size=2, data_format="NCHW")

    b.trap("DepthToSpace", throws=["cpu"])
    return [
        channels_first("DepthToSpace", b.batch(2, 8, 1, 2)),
        channels_first("SpaceToDepth", b.batch(1, 3, 2, 4)),
    ]


def five_axes(b: Builder) -> Any:
    x, margins = b.batch(2, 2, 1, 3, 2), [[0, 0], [1, 0], [0, 0], [0, 1], [0, 0]]
    for op in ("Pad", "PadV2", "MirrorPad", "ReverseV2", "StridedSlice"):
        b.trap(op, throws=["webgl"], wrong=["webgpu"] * op.startswith("Pad"))
    return [
        [tf.pad(x, margins), tf.pad(x, ints(b, margins), constant_values=3.0)],
        [tf.pad(x, margins, "REFLECT"), tf.reverse(x, [1, -1]), x[:, 1:, :, ::-2]],
        R.Reverse(tensor=x, dims=[True, False, False, True, False]),
    ]


def seven_axes(b: Builder) -> Any:
    x = b.batch(2, 1, 2, 1, 3, 1, 2)
    b.trap("Transpose", throws=["webgl", "webgpu"])
    return [
        [tf.transpose(x, order) for order in ([0, 4, 5, 1, 2, 3, 6], [6, 4, 2, 0, 1, 5, 3])],
        [tf.concat([x, x], 2), tf.stack([x[0], x[1]], 3), tf.unstack(x, axis=-3)],
        [tf.split(x, 2, -1), tf.split(x, [1, 2], 4), tf.tile(x, [1, 2, 1, 1, 1, 1, 1])],
        [tf.slice(x, [0, 0, 1, 0, 1, 0, 0], [-1, 1, 1, 1, -1, 1, 2]), tf.gather(x, [2, 0], axis=4)],
        [tf.broadcast_to(x, [2, 1, 2, 2, 3, 1, 2]), R.OnesLike(x=x), tf.fill(tf.shape(x), b.f())],
    ]


def moves(x: tf.Tensor) -> Any:
    """Every way of moving the elements of a 2 by 3 matrix."""
    return [
        [tf.transpose(x), tf.reverse(x, [1]), tf.tile(x, [2, 1]), tf.pad(x, [[0, 1], [1, 0]])],
        [tf.split(x, [1, 2], 1), tf.unstack(x, 2), tf.stack([x, x], 1), tf.concat([x, x], 1)],
        [x[:, 1:], x[:, ::-2], tf.gather(x, [2, 0], axis=1), tf.gather_nd(x, [[1, 2]])],
        [tf.broadcast_to(x, [2, 2, 3]), tf.reshape(x, [-1]), tf.roll(x, 1, 1)],
    ]


def move_complex(b: Builder) -> Any:
    z = tf.complex(b.batch(2, 3), b.batch(2, 3))
    b.trap("GatherV2", throws=["cpu", "webgl"])
    return [tf.math.real(y) - 2 * tf.math.imag(y) for y in tf.nest.flatten(moves(z))]


def move_strings(b: Builder) -> Any:
    b.trap("Transpose", throws=ALL)
    b.trap("Tile", throws=["wasm"])
    x = words(b, 2, 3)
    return [moves(x), R.ZerosLike(x=x), tf.fill([2], x[0, 0])]


def move_strings_batch(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    x = words(b, 2, 3, declared=[None, 3])
    return [moves(x), tf.gather(x, b.i(2, lo=0, hi=2)), tf.fill(tf.shape(x), "Pad")]


CASES: list[Build] = [
    *(measures, reshapes, reshape_empty, reshape_no_rows),
    *(fills, broadcasts, broadcast_to_nothing, ranges),
    *(range_fractional, lin_space_long, lin_space_ends, transposes, joins, splits),
    *(split_open_first, slices),
    *(slice_scalar, slice_index_and_stride, slice_strided_ints, slice_backwards, slice_update),
    *(tiles, reverses, reverse_bools, reverse_sequences, rolls, pads, batch_blocks),
    *(batch_blocks_3d, depth_blocks, depth_to_space_ints, depth_blocks_nchw, five_axes),
    *(seven_axes, move_complex, move_strings, move_strings_batch),
    *(reshape_open_beside_zero, scalar_shapes, zeros_of_seven_axes, empty_unsimplified),
]

if __name__ == "__main__":
    main("layout", {build.__name__.replace("_", "-"): build for build in CASES})
