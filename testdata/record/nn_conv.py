"""Convolutions, Dilation2D and patch extraction."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import ALL, Backends, Build, Builder, main
from windows import open_sized, reordered, steps, with_channels_first

R = tf.raw_ops
MARGINS = [0, 0, 1, 2, 3, 0, 0, 0]
ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "Relu": tf.nn.relu,
    "Relu6": tf.nn.relu6,
    "Elu": tf.nn.elu,
    "Sigmoid": tf.sigmoid,
    "Tanh": tf.tanh,
    "LeakyRelu": lambda x: tf.nn.leaky_relu(x, 0.3),
}


def dilated(w: tf.Tensor, rates: Sequence[int]) -> tf.Tensor:
    """The filter with zeros between its taps."""
    for axis, rate in enumerate(rates):
        taps = tf.unstack(w, axis=axis)
        gap = [tf.zeros_like(taps[0])] * (rate - 1)
        w = tf.stack([part for tap in taps for part in (*gap, tap)][rate - 1 :], axis)
    return w


def plain(b: Builder) -> Any:
    x = b.batch(2, 7, 6, 3)
    return [
        R.Conv2D(input=x, filter=b.w(3, 3, 3, 2), strides=steps(1, 1), padding="SAME"),
        R.Conv2D(input=x, filter=b.w(4, 2, 3, 9), strides=steps(3, 2), padding="SAME"),
        R.Conv2D(input=x, filter=b.w(1, 1, 3, 17), strides=steps(3, 3), padding="SAME"),
        R.Conv2D(input=x, filter=b.w(7, 6, 3, 35), strides=steps(1, 1), padding="VALID"),
        R.Conv2D(input=x, filter=b.f(2, 3, 3, 1), strides=steps(2, 1), padding="VALID"),
        tf.nn.conv2d(x, b.w(2, 3, 3, 1), 1, "SAME", dilations=[3, 2]),
        tf.nn.conv2d(x, b.w(3, 3, 3, 2), 2, [[0, 0], [1, 2], [3, 0], [0, 0]]),
        tf.nn.conv2d(x, b.w(1, 1, 3, 1), 1, [[0, 0], [1, 0], [0, 1], [0, 0]]),
        tf.nn.conv2d(x[..., :1], b.w(3, 3, 1, 3), 2, "SAME"),
    ]


def depthwise(b: Builder) -> Any:
    def run(x: tf.Tensor, w: tf.Tensor, stride: int, **attrs: Any) -> tf.Tensor:
        return R.DepthwiseConv2dNative(input=x, filter=w, strides=steps(stride, stride), **attrs)

    x, wide = b.batch(2, 5, 6, 2), b.f(1, 2, 7, 27)
    return [
        run(x, b.w(3, 3, 2, 1), 1, padding="SAME"),
        run(x, b.w(2, 3, 2, 3), 2, padding="SAME"),
        run(x, b.w(4, 5, 2, 9), 1, padding="VALID"),
        run(x, b.w(2, 2, 2, 1), 2, padding="EXPLICIT", explicit_paddings=MARGINS),
        run(wide, b.w(2, 3, 27, 1), 1, padding="VALID"),
    ]


def depthwise_dilated(stride: int) -> Build:
    def build(b: Builder) -> Any:
        x, w = b.batch(2, 7, 8, 2), b.w(3, 2, 2, 2)
        attrs = {"strides": steps(stride, stride), "padding": "SAME"}
        y = R.DepthwiseConv2dNative(input=x, filter=dilated(w, [2, 3]), **attrs)
        if stride > 1:
            b.trap("DepthwiseConv2dNative", throws=["cpu", "webgl"])
        return b.as_op(y, "DepthwiseConv2dNative", [x, w], dilations=steps(2, 3), **attrs)

    return build


def tfjs_spellings(b: Builder) -> Any:
    x, w, line, taps = b.f(1, 4, 4, 2), b.w(3, 3, 2, 2), b.batch(2, 9, 3), b.w(3, 3, 2)
    attrs = {"strides": steps(1, 1), "padding": "SAME"}
    first = tf.transpose(line, [0, 2, 1])
    wide = tf.transpose(tf.nn.conv1d(line, dilated(taps, [2]), 3, "SAME"), [0, 2, 1])
    return [
        b.as_op(tf.nn.depthwise_conv2d(x, w, **attrs), "DepthwiseConv2d", [x, w], **attrs),
        b.as_op(
            tf.nn.conv1d(line, taps, 2, "SAME"), "Conv1D", [line, taps], stride=2, padding="SAME"
        ),
        b.as_op(
            wide, "Conv1D", [first, taps], stride=3, dilation=2, padding="SAME", data_format="NCW"
        ),
    ]


def tfjs_depthwise(b: Builder) -> Any:
    """TF.js's DepthwiseConv2d in the forms that must be rewritten."""
    op, x, w, small = "DepthwiseConv2d", b.batch(2, 7, 8, 2), b.w(3, 2, 2, 2), b.w(2, 2, 2, 1)
    run = tf.nn.depthwise_conv2d
    halving: dict[str, Any] = {"strides": steps(2, 2), "padding": "SAME"}
    skipping: dict[str, Any] = {"strides": steps(4, 4), "padding": "SAME"}
    spaced = run(x, dilated(w, [2, 3]), **halving)
    return [
        with_channels_first(b, op, [b.f(1, 2, 4, 5), w], lambda t: run(t, w, **halving), **halving),
        b.as_op(spaced, op, [x, w], dilations=steps(2, 3), **halving),
        b.as_op(run(x, small, **skipping), op, [x, small], **skipping),
    ]


def grouped(b: Builder) -> Any:
    b.trap("Conv2D", throws=ALL)
    x = b.batch(2, 5, 4, 6)
    return [
        tf.nn.conv2d(x, b.w(3, 3, 2, 6), 1, "SAME"),
        tf.nn.conv2d(x, b.w(1, 1, 3, 4), 2, "VALID"),
        tf.nn.conv2d(x, b.w(3, 2, 1, 12), [2, 1], "SAME"),
    ]


def stride_and_dilation(b: Builder) -> Any:
    b.trap("Conv2D", throws=ALL)
    x = open_sized(b, 1, 9, 10, 2)
    return [
        tf.nn.conv2d(x, b.w(3, 3, 2, 2), 2, "SAME", dilations=2),
        tf.nn.conv2d(x, b.w(2, 3, 2, 2), [3, 2], "SAME", dilations=[2, 4]),
        tf.nn.conv2d(x, b.w(3, 2, 2, 2), [1, 2], "VALID", dilations=[3, 1]),
    ]


def nchw(op: str, stride: int, **kinds: Backends) -> Build:
    def build(b: Builder) -> Any:
        b.trap(op, **kinds)
        x, w = b.batch(2, 3, 5, 6), b.w(3, 2, 3, 2)
        attrs: dict[str, Any] = {
            "strides": steps(stride, stride),
            "padding": "EXPLICIT",
            "explicit_paddings": MARGINS,
        }
        return with_channels_first(
            b, op, [x, w], lambda t: getattr(R, op)(input=t, filter=w, **attrs), **attrs
        )

    return build


def skipping(b: Builder) -> Any:
    b.trap("Conv2D", wrong=["wasm"])
    x, free = b.f(1, 5, 4, 2), open_sized(b, 1, 2, 8, 1)
    return [
        tf.nn.conv2d(x, b.w(1, 2, 2, 3), [3, 2], "SAME"),
        tf.nn.conv2d(free, b.w(4, 1, 1, 2), [1, 3], "SAME"),
        tf.nn.depthwise_conv2d(x, b.w(2, 2, 2, 1), steps(4, 4), "SAME"),
    ]


def dtypes(b: Builder) -> Any:
    b.trap("Conv2D", throws=ALL)
    x, w = b.i(1, 4, 4, 2), b.i(2, 2, 2, 3)
    return [
        tf.nn.conv2d(x, w, 1, "SAME"),
        tf.nn.conv2d(tf.cast(x, tf.float64) / 7, tf.cast(w, tf.float64), 2, "VALID"),
        tf.nn.dilation2d(x, w[..., 0], steps(1, 1), "VALID", "NHWC", steps(1, 1)),
    ]


def empty(b: Builder) -> Any:
    x = b.f(1, 4, 4, 2)
    return [tf.nn.conv2d(b.f(0, 4, 4, 2), b.w(3, 3, 2, 2), 1, "SAME"), x + 1]


def no_rows(b: Builder) -> Any:
    """With an open batch size, the empty results cannot become constants."""
    x, clip, w = b.batch(2, 0, 4, 2), b.batch(2, 0, 4, 4, 2), b.w(1, 1, 2, 2)
    attrs: dict[str, Any] = {"strides": steps(1, 1), "padding": "SAME"}
    return [
        tf.nn.conv2d(x, w, **attrs),
        tf.nn.depthwise_conv2d(x, w, **attrs),
        b.as_op(tf.nn.depthwise_conv2d(x, w, **attrs), "DepthwiseConv2d", [x, w], **attrs),
        tf.nn.conv3d(clip, b.w(1, 1, 1, 2, 3), steps(1, 1, 1), "SAME"),
        tf.nn.dilation2d(x, b.w(1, 1, 2), steps(1, 1), "SAME", "NHWC", steps(1, 1)),
        b.f(2) * 2,
    ]


def fused(
    b: Builder, op: str, x: tf.Tensor, names: list[str], operands: list[tf.Tensor], **attrs: Any
) -> tf.Tensor:
    is_depthwise = op == "FusedDepthwiseConv2dNative"
    w = b.w(2, 3, 2, 2 if is_depthwise else 4, lo=-2, hi=2)
    attrs = {"strides": steps(2, 2), "padding": "SAME"} | attrs
    y = (R.DepthwiseConv2dNative if is_depthwise else R.Conv2D)(input=x, filter=w, **attrs)
    rest = list(operands)
    for name in names:
        if name in ("BiasAdd", "Add"):
            y += rest.pop(0)
        elif name == "Prelu":
            y = tf.nn.relu(y) - rest.pop(0) * tf.nn.relu(-y)
        elif name == "FusedBatchNorm":
            y = tf.compat.v1.nn.fused_batch_norm(y, *rest, epsilon=1e-4, is_training=False)[0]
        elif name != "NoOp":
            y = ACTIVATIONS[name](y)
    attrs |= {"fused_ops": names, "num_args": len(operands), "leakyrelu_alpha": 0.3}
    return b.as_op(y, op, [x, w, *operands], **attrs)


def fused_forms(op: str) -> Build:
    def build(b: Builder) -> Any:
        x = b.batch(2, 3, 4, 2)
        return [
            *(
                fused(b, op, x, ["BiasAdd", a], [b.w(4)])
                for a in ("Relu", "Relu6", "Elu", "Sigmoid")
            ),
            fused(b, op, x, ["BiasAdd"], [b.w(4)], padding="EXPLICIT", explicit_paddings=MARGINS),
            fused(b, op, x, ["NoOp", "Relu"], []),
            fused(b, op, x, ["NoOp", "Prelu"], [b.w(4)]),
            fused(b, op, x, ["BiasAdd", "Prelu"], [b.w(4), b.w(2, 2, 4)]),
        ]

    return build


def fused_trap(op: str, names: list[str], shapes: list[list[int]], **kinds: Backends) -> Build:
    def build(b: Builder) -> Any:
        if kinds:
            b.trap(op, **kinds)
        return fused(b, op, b.f(1, 3, 4, 2), names, [b.w(*s, lo=0.1, hi=0.9) for s in shapes])

    return build


def fused_nchw(b: Builder) -> Any:
    b.trap("_FusedConv2D", throws=["wasm"])
    x, w, bias, slopes = b.f(1, 2, 3, 4), b.w(2, 2, 2, 3), b.w(3), b.w(3)
    attrs: dict[str, Any] = {"strides": steps(1, 1), "padding": "SAME"}

    def compute(image: tf.Tensor) -> tf.Tensor:
        y = R.Conv2D(input=image, filter=w, **attrs) + bias
        return tf.nn.relu(y) - slopes * tf.nn.relu(-y)

    inputs, names = [x, w, bias, slopes], ["BiasAdd", "Prelu"]
    return with_channels_first(
        b, "_FusedConv2D", inputs, compute, fused_ops=names, num_args=2, **attrs
    )


def mirrored(b: Builder) -> Any:
    """TensorFlow's own kernel disagrees with MirrorPad and Conv2D after a batch's first image."""
    x, w = b.batch(1, 4, 3, 2), b.w(3, 3, 2, 2)
    attrs = {"paddings": [[0, 0], [1, 2], [2, 1], [0, 0]], "filter": w, "strides": steps(2, 2)}
    return [
        R.FusedPadConv2D(input=x, mode="REFLECT", padding="VALID", **attrs),
        R.FusedResizeAndPadConv2D(
            input=x,
            size=[6, 5],
            mode="SYMMETRIC",
            padding="SAME",
            resize_align_corners=True,
            **attrs,
        ),
    ]


def transposed(b: Builder) -> Any:
    x = b.batch(2, 3, 2, 3)
    batch = tf.shape(x)[0]
    return [
        tf.nn.conv2d_transpose(x, b.w(3, 3, 2, 3), [batch, 6, 3, 2], 2),
        tf.nn.conv2d_transpose(x, b.w(2, 2, 9, 3), [batch, 4, 3, 9], 1, "VALID"),
        tf.nn.conv2d_transpose(x, b.w(1, 2, 1, 3), [batch, 9, 5, 1], 3),
        tf.nn.conv2d_transpose(x, b.w(3, 2, 1, 3), [batch, 8, 7, 1], [2, 3], "VALID"),
        tf.nn.conv2d_transpose(
            x, b.w(3, 3, 2, 3), [batch, 5, 3, 2], 2, [[0, 0], [1, 2], [3, 0], [0, 0]]
        ),
    ]


def transposed_two_sizes(b: Builder) -> Any:
    b.trap("Conv2DBackpropInput", throws=ALL)
    return tf.nn.conv2d_transpose(b.batch(2, 2, 3, 3), b.w(3, 3, 2, 3), [4, 5], 2)


def transposed_dilated(b: Builder) -> Any:
    b.trap("Conv2DBackpropInput", wrong=ALL)
    x, w, results = open_sized(b, 2, 3, 3, 2), b.w(2, 3, 3, 2), []
    for stride in (1, 2):
        sizes = tf.shape(x) * steps(stride, stride) + [0, 0, 0, 1]
        attrs = {"strides": steps(stride, stride), "padding": "SAME"}
        y = tf.nn.conv2d_transpose(x, dilated(w, [3, 2]), sizes, **attrs)
        results.append(
            b.as_op(y, "Conv2DBackpropInput", [sizes, w, x], dilations=steps(3, 2), **attrs)
        )
    return results


def transposed_grouped(b: Builder) -> Any:
    b.trap("Conv2DBackpropInput", throws=ALL)
    x, w, attrs = b.f(1, 2, 3, 4), b.w(3, 3, 3, 4), {"strides": steps(2, 2), "padding": "SAME"}
    pairs = zip(tf.split(x, 2, 3), tf.split(w, 2, 3), strict=True)
    y = tf.concat([tf.nn.conv2d_transpose(*pair, [1, 4, 5, 3], **attrs) for pair in pairs], 3)
    return b.as_op(y, "Conv2DBackpropInput", [tf.constant([1, 4, 5, 6]), w, x], **attrs)


def transposed_nchw_cube(b: Builder) -> Any:
    """Only where the width equals the number of channels does TF.js not throw."""
    b.trap("Conv2DBackpropInput", wrong=ALL)
    x, w, sizes = b.f(1, 3, 3, 3), b.w(2, 2, 3, 3), tf.constant([1, 3, 3, 3])
    attrs: dict[str, Any] = {"strides": steps(1, 1), "padding": "SAME"}

    def compute(image: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d_transpose(image, w, sizes, **attrs)

    return with_channels_first(b, "Conv2DBackpropInput", [sizes, w, x], compute, image=2, **attrs)


def transposed_nchw(b: Builder) -> Any:
    x, w, sizes = b.f(1, 2, 3, 2), b.w(3, 3, 3, 2), [1, 6, 4, 3]
    attrs: dict[str, Any] = {"strides": steps(2, 2), "padding": "SAME"}
    return with_channels_first(
        b,
        "Conv2DBackpropInput",
        [tf.constant(reordered(sizes)), w, x],
        lambda t: tf.nn.conv2d_transpose(t, w, sizes, **attrs),
        image=2,
        **attrs,
    )


def transposed_depthwise(b: Builder) -> Any:
    x, back = b.batch(2, 3, 2, 4), tf.nn.depthwise_conv2d_backprop_input
    return [
        back([2, 6, 3, 4], b.w(4, 4, 4, 1), x, steps(2, 2), "SAME"),
        back([2, 8, 4, 2], b.w(3, 2, 2, 2), x, steps(2, 2), "VALID"),
    ]


def transposed_from_nothing(b: Builder) -> Any:
    """Without input channels, each result is a sum over nothing."""
    x, clip, w = b.f(1, 2, 2, 0), b.f(1, 2, 2, 2, 0), b.w(2, 2, 3, 0)
    sizes, attrs = tf.constant([1, 2, 2, 3]), {"strides": steps(1, 1), "padding": "SAME"}
    dense = tf.nn.conv2d_transpose(x, w, sizes, **attrs)
    zeros = [
        dense,
        # TensorFlow's own depthwise kernel leaves this result uninitialized.
        b.as_op(dense, "DepthwiseConv2dNativeBackpropInput", [sizes, w, x], **attrs),
        tf.nn.conv3d_transpose(clip, b.w(2, 2, 2, 3, 0), [1, 2, 2, 2, 3], 1),
    ]
    return [y + b.f(3) for y in zeros]


def transposed_integers(b: Builder) -> Any:
    return tf.nn.conv2d_transpose(b.i(1, 2, 3, 2), b.i(2, 2, 3, 2), [1, 4, 6, 3], 2)


def transposed_depthwise_forms(b: Builder) -> Any:
    """With the channels first, and with only the height and width for input_sizes."""
    op, w, sizes = "DepthwiseConv2dNativeBackpropInput", b.w(3, 3, 2, 2), [1, 6, 4, 2]
    attrs: dict[str, Any] = {"strides": steps(2, 2), "padding": "SAME"}
    x, first = b.f(1, 3, 2, 4), b.f(1, 4, 3, 2)

    def compute(image: tf.Tensor) -> tf.Tensor:
        return tf.nn.depthwise_conv2d_backprop_input(sizes, w, image, **attrs)

    inputs = [tf.constant(reordered(sizes)), w, first]
    return [
        with_channels_first(b, op, inputs, compute, image=2, **attrs),
        b.as_op(compute(x), op, [tf.constant(sizes[1:3]), w, x], **attrs),
    ]


def volume(b: Builder) -> Any:
    x, w = b.batch(2, 3, 4, 5, 2), b.w(2, 2, 3, 2, 2)
    attrs = {"strides": steps(1, 1, 1), "padding": "VALID"}
    spaced = tf.nn.conv3d(x, dilated(w, [2, 1, 2]), **attrs)
    return [
        tf.nn.conv3d(x, w, steps(1, 2, 2), "SAME"),
        tf.nn.conv3d(x, b.w(3, 3, 3, 2, 5), steps(2, 1, 2), "VALID"),
        b.as_op(spaced, "Conv3D", [x, w], dilations=steps(2, 1, 2), **attrs),
    ]


def volume_skipping(b: Builder) -> Any:
    b.trap("Conv3D", wrong=ALL)
    return tf.nn.conv3d(b.f(1, 4, 4, 3, 2), b.w(1, 1, 2, 2, 3), steps(2, 2, 2), "SAME")


def volume_grouped_ncdhw(b: Builder) -> Any:
    b.trap("Conv3D", throws=ALL)
    x, w = b.f(1, 4, 3, 5, 4), b.w(2, 2, 2, 2, 4)
    attrs: dict[str, Any] = {"strides": steps(1, 2, 2), "padding": "SAME"}

    def compute(image: tf.Tensor) -> tf.Tensor:
        pairs = zip(tf.split(image, 2, 4), tf.split(dilated(w, [1, 3, 1]), 2, 4), strict=True)
        return tf.concat([tf.nn.conv3d(*pair, **attrs) for pair in pairs], 4)

    return with_channels_first(b, "Conv3D", [x, w], compute, dilations=steps(1, 3, 1), **attrs)


def volume_transposed(b: Builder) -> Any:
    x = b.batch(2, 2, 2, 2, 3)
    batch = tf.shape(x)[0]
    return [
        tf.nn.conv3d_transpose(x, b.w(3, 3, 2, 2, 3), [batch, 4, 3, 4, 2], 2),
        tf.nn.conv3d_transpose(x, b.w(2, 1, 2, 1, 3), [batch, 6, 2, 4, 1], [3, 1, 2], "VALID"),
    ]


def volume_transposed_forms(b: Builder) -> Any:
    """With the channels first, with only the spatial input_sizes, and in two groups."""
    op, w, sizes = "Conv3DBackpropInputV2", b.w(2, 2, 2, 3, 4), [1, 4, 3, 2, 3]
    attrs: dict[str, Any] = {"strides": steps(2, 2, 1), "padding": "SAME"}
    x, first = b.f(1, 2, 2, 2, 4), b.f(1, 4, 2, 2, 2)

    def compute(image: tf.Tensor, taps: tf.Tensor = w) -> tf.Tensor:
        return tf.nn.conv3d_transpose(image, taps, sizes, **attrs)

    inputs = [tf.constant(reordered(sizes)), w, first]
    groups = [compute(*pair) for pair in zip(tf.split(x, 2, 4), tf.split(w, 2, 4), strict=True)]
    return [
        with_channels_first(b, op, inputs, compute, image=2, **attrs),
        b.as_op(compute(x), op, [tf.constant(sizes[1:4]), w, x], **attrs),
        b.as_op(tf.concat(groups, 4), op, [tf.constant([*sizes[:4], 6]), w, x], **attrs),
    ]


def dilation(b: Builder) -> Any:
    b.trap("Dilation2D", wrong=["wasm"])
    x = open_sized(b, 2, 5, 6, 2) - 2
    return [
        tf.nn.dilation2d(x, b.w(2, 3, 2), steps(2, 2), "SAME", "NHWC", steps(1, 1)),
        tf.nn.erosion2d(x, b.w(2, 2, 2), steps(1, 1), "VALID", "NHWC", steps(2, 3)),
    ]


def patches(b: Builder) -> Any:
    x, extract = b.batch(2, 4, 6, 2), tf.image.extract_patches
    counts = b.i(1, 3, 4, 1, dtype=np.int64)
    return [
        extract(x, steps(2, 3), steps(2, 3), steps(1, 1), "VALID"),
        extract(x, steps(3, 3), steps(3, 3), steps(1, 1), "SAME"),
        extract(open_sized(b, 1, 5, 4, 2), steps(3, 2), steps(2, 3), steps(1, 2), "SAME"),
        extract(counts, steps(2, 2), steps(1, 2), steps(1, 1), "SAME"),
        tf.extract_volume_patches(b.f(1, 3, 4, 3, 1), steps(2, 2, 2), steps(2, 2, 1), "SAME"),
    ]


CONV, DEPTHWISE = "_FusedConv2D", "FusedDepthwiseConv2dNative"
CASES: dict[str, Build] = {
    "plain": plain,
    "depthwise": depthwise,
    "depthwise-dilated": depthwise_dilated(1),
    "depthwise-stride-and-dilation": depthwise_dilated(2),
    "depthwise-nchw": nchw("DepthwiseConv2dNative", 1, wrong=ALL[:3]),
    "tfjs-spellings": tfjs_spellings,
    "tfjs-depthwise": tfjs_depthwise,
    "grouped": grouped,
    "stride-and-dilation": stride_and_dilation,
    "nchw": nchw("Conv2D", 1, throws=["wasm"]),
    "nchw-strided": nchw("Conv2D", 2, throws=["wasm"], wrong=["cpu", "webgl"]),
    "skipping": skipping,
    "dtypes": dtypes,
    "empty": empty,
    "no-rows": no_rows,
    "fused": fused_forms(CONV),
    "fused-depthwise": fused_forms(DEPTHWISE),
    "fused-leaky-relu": fused_trap(CONV, ["BiasAdd", "LeakyRelu"], [[4]]),
    "fused-depthwise-leaky-relu": fused_trap(DEPTHWISE, ["BiasAdd", "LeakyRelu"], [[4]], wrong=ALL),
    "fused-tanh": fused_trap(CONV, ["BiasAdd", "Tanh"], [[4]], throws=ALL),
    "fused-lone-activation": fused_trap(CONV, ["Relu"], [], wrong=ALL),
    "fused-three-steps": fused_trap(
        CONV, ["BiasAdd", "Add", "Relu"], [[4], [1, 2, 2, 4]], throws=ALL
    ),
    "fused-batch-norm": fused_trap(CONV, ["FusedBatchNorm", "Relu"], [[4]] * 4, throws=ALL),
    "fused-single-bias": fused_trap(CONV, ["BiasAdd"], [[1]], throws=["wasm"]),
    "fused-slopes-by-row": fused_trap(
        CONV, ["NoOp", "Prelu"], [[2, 1, 4]], wrong=["wasm", "webgpu"]
    ),
    "fused-slopes-of-two-axes": fused_trap(CONV, ["NoOp", "Prelu"], [[2, 4]], throws=ALL),
    "fused-nchw": fused_nchw,
    "mirrored": mirrored,
    "transposed": transposed,
    "transposed-two-sizes": transposed_two_sizes,
    "transposed-dilated": transposed_dilated,
    "transposed-grouped": transposed_grouped,
    "transposed-nchw": transposed_nchw,
    "transposed-nchw-cube": transposed_nchw_cube,
    "transposed-depthwise": transposed_depthwise,
    "transposed-depthwise-forms": transposed_depthwise_forms,
    "transposed-from-nothing": transposed_from_nothing,
    "transposed-integers": transposed_integers,
    "volume": volume,
    "volume-skipping": volume_skipping,
    "volume-grouped-ncdhw": volume_grouped_ncdhw,
    "volume-transposed": volume_transposed,
    "volume-transposed-forms": volume_transposed_forms,
    "dilation": dilation,
    "patches": patches,
}

if __name__ == "__main__":
    main("nn", CASES, prefix="conv-")
