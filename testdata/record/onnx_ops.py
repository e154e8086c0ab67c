"""Records ONNX's ops from onnxruntime. It needs the packages onnx and onnxruntime."""

from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from onnx_recorder import Graph, main

END = np.iinfo(np.int64).max


def each(g: Graph, ops: str, *operands: Any, **attributes: Any) -> list[Any]:
    return [getattr(g, op)(*operands, **attributes) for op in ops.split()]


def case_unary(g: Graph) -> Any:
    x, share, large = g.x(2, 3), g.feed(np.float32([0.1, 0.7])), g.feed(np.float32([1.5, 2.5]))
    return [
        each(g, "Abs Asinh Atan Ceil Cos Cosh Erf Exp Floor Neg Relu Sigmoid Sign Sin Sinh", x),
        each(g, "Softplus Softsign Tan Tanh HardSwish Mish Identity Selu Elu Gelu", x),
        each(g, "Acos Asin Atanh", share),
        each(g, "Acosh Log Reciprocal Round Sqrt", large),
    ]


def case_activations(g: Graph) -> Any:
    g.opset, x = 24, g.x(2, 3, 2)
    return [
        each(g, "Celu Elu HardSigmoid LeakyRelu Selu Swish ThresholdedRelu", x, alpha=0.4),
        [g.Gelu(x, approximate="tanh"), g.Shrink(x, bias=0.3, lambd=0.9), g.Dropout(x, results=2)],
        [g.Clip(x, -0.5), g.Clip(x, 0.0, 6.0), g.Clip(x, 1.0, 0.5), g.PRelu(x, g.weights(3, 1))],
    ]


def case_binary(g: Graph) -> Any:
    x, y, i, j = g.x(2, 3), g.x(3), g.feed(np.int32([7, -7, 5])), g.feed(np.int32([2, 2, -3]))
    p, q = g.Greater(x, y), g.Less(x, 0.0)
    odd = g.feed(np.float32([np.inf, -np.inf, np.nan, 1]))
    return [
        each(g, "Add Sub Mul Div GreaterOrEqual LessOrEqual", x, y),
        each(g, "Div Mod Equal", i, j) + each(g, "And Or Xor", p, q),
        each(g, "Max Min Sum Mean", x, y, 0.5),
        [g.Mod(x, y, fmod=1), g.Pow(x, 3), g.Not(p), g.Where(p, x, y), g.CastLike(i, x)],
        [g.Cast(x, to=TensorProto.INT32), g.IsNaN(odd), g.IsInf(odd, detect_negative=0)],
    ]


def case_bits(g: Graph) -> Any:
    i, j = g.feed(np.int32([6, 5, 12])), g.feed(np.int32([3, 1, 10]))
    small = g.feed(np.uint8([1, 6, 17]))
    shifts = [g.BitShift(small, np.uint8([1, 2, 3]), direction=way) for way in ("LEFT", "RIGHT")]
    return each(g, "BitwiseAnd BitwiseOr BitwiseXor", i, j) + [g.BitwiseNot(i)] + shifts


def case_generate(g: Graph) -> Any:
    x, k = g.x(3, 4, open_axes=(0,)), g.feed(np.int64(1))
    seven = numpy_helper.from_array(np.int32([7]))
    parts = [numpy_helper.from_array(part) for part in (np.float32([1, 2]), np.int64([1, 3]))]
    return [
        g.Add(x, g.Constant(value_floats=[1.0, 2.0, 3.0, 4.0])),
        g.Add(x, g.Constant(sparse_value=helper.make_sparse_tensor(parts[0], parts[1], [4]))),
        [g.ConstantOfShape(g.Shape(x), value=seven), g.EyeLike(x, k=1), g.Range(k, 7, 2)],
        [g.Trilu(x, k), g.Trilu(x, upper=0), g.Size(x), g.Shape(x, start=-1)],
    ]


def case_random(g: Graph) -> Any:
    """Only what every draw has in common can be recorded."""
    g.opset, x = 21, g.x(3)
    normal, uniform = {"mean": 9.0, "scale": 0.01}, {"low": 4.6, "high": 5.4}
    draws = [g.RandomNormal(shape=[3], **normal), g.RandomNormalLike(x, **normal)]
    draws += [g.RandomUniform(shape=[3], **uniform), g.RandomUniformLike(x, **uniform)]
    g.keys["unverifiable"] = True
    return [g.Add(g.Round(draw), x) for draw in draws]


def case_layout(g: Graph) -> Any:
    x = g.x(2, 4, 2, 2, open_axes=(0,))
    return [
        [g.Concat(x, x, axis=-3), g.Flatten(x, axis=2), g.Flatten(x, axis=0), g.Transpose(x)],
        [g.DepthToSpace(x, blocksize=2, mode=mode) for mode in ("DCR", "CRD")],
        [g.SpaceToDepth(x, blocksize=2), g.Reshape(x, [0, -1, 2]), g.Tile(g.x(2), [2])],
        [g.Squeeze(g.Unsqueeze(g.x(2), [-1, 0]), [0]), g.Expand(g.x(2, 1), [2, 1, 3])],
        [g.Split(x, axis=1, num_outputs=2, results=2), g.Split(g.x(5), num_outputs=3, results=3)],
        [g.Split(x, [1, 3], axis=1, results=2), g.Slice(x, [1, -1], [END, -END], [1, 3], [2, -1])],
        [g.Slice(g.x(5), g.feed([1]), g.feed([-1])), g.ReverseSequence(g.x(3, 2), [2, 3])],
    ]


def case_pad(g: Graph) -> Any:
    x = g.x(3, 4)
    return [
        [g.Pad(x, [1, 2, 2, 1], mode=mode) for mode in ("constant", "reflect", "edge", "wrap")],
        [g.Pad(x, [2, -1], 0.5, [-1]), g.CenterCropPad(x, [6, 1])],
    ]


def case_computed_operands(g: Graph) -> Any:
    """The fed numbers are negative amounts, a 0 that copies a size, and a start before the axis."""
    x, amounts = g.x(3, 4), g.Concat([1], g.feed([-1]), [0], g.feed([2]), axis=0)
    return [
        [g.Pad(x, amounts, mode=mode) for mode in ("constant", "reflect")],
        [g.Reshape(x, g.feed([0, 2, 2])), g.Slice(x, g.feed([-9]), [-END], [1], [-1])],
    ]


def case_index(g: Graph) -> Any:
    x, places, rows = g.x(3, 4), g.feed([[0, -1], [2, 1]]), g.feed([[-1], [0]])
    return [
        [g.Gather(x, places, axis=1), g.GatherElements(x, places, axis=1), g.GatherND(x, places)],
        g.GatherND(g.x(2, 3, 2), rows, batch_dims=1),
        [g.ScatterElements(x, places, g.x(2, 2), axis=1, reduction=how) for how in ("none", "mul")],
        [g.ScatterND(x, rows, g.x(2, 4), reduction=how) for how in ("none", "add", "max")],
        [g.OneHot(places, 3, [2.0, 5.0], axis=1), g.TopK(x, [2], axis=0, largest=0, results=2)],
        [g.NonZero(g.Relu(x)), g.Compress(x, g.feed([True, False, True]), axis=0)],
    ]


def case_suppression(g: Graph) -> Any:
    boxes = np.float32([[[0, 0, 1, 1], [0, 0.1, 1, 1.1], [2, 2, 3, 3], [5, 5, 6, 6]]] * 2)
    operands = g.feed(boxes), g.feed(abs(g.weights(2, 2, 4))), [2], [0.5], [0.1]
    return [g.NonMaxSuppression(*operands, center_point_box=centred) for centred in (0, 1)]


def case_reduce(g: Graph) -> Any:
    x, ties = g.x(2, 3, 4), g.feed(np.float32([[1, 3, 3], [0, 0, 2]]))
    ops = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum"
    return [
        each(g, ops, x, [0, -1], keepdims=0) + [g.ReduceSumSquare(x), g.ReduceLogSum(g.Abs(x))],
        each(g, "ArgMax ArgMin", ties, axis=1, select_last_index=1) + [g.ArgMax(x, keepdims=0)],
        each(g, "Softmax LogSoftmax Hardmax", x, axis=1) + [g.CumSum(x, 1, exclusive=1, reverse=1)],
        g.NegativeLogLikelihoodLoss(
            g.x(3, 4), g.feed([0, 1, 3]), abs(g.weights(4)), ignore_index=1
        ),
        g.SoftmaxCrossEntropyLoss(x, g.feed([[0, 1, 2, 0]] * 2), reduction="none", results=2),
    ]


def case_newest(g: Graph) -> Any:
    g.opset = 26
    return g.CumProd(g.x(2, 3), 1)


def case_opset_9(g: Graph) -> Any:
    g.opset, x = 9, g.x(1, 2, 2, 3)
    return [
        [g.Softmax(x), g.Clip(x, min=-0.5), g.Pad(x, pads=[0, 0, 1, 0] * 2, value=2.0)],
        [g.Slice(x, starts=[1], ends=[3], axes=[3]), g.ReduceSum(x, axes=[1]), g.Squeeze(x)],
        [g.Upsample(x, [1.0, 1.0, 2.0, 2.0], mode=mode) for mode in ("nearest", "linear")],
        [g.TopK(x, k=2, results=2), g.Scatter(g.x(3), g.feed([2]), g.x(1))],
    ]


def case_conv(g: Graph) -> Any:
    x, w = g.x(1, 4, 6, 5, open_axes=(0,)), g.weights
    g.has_external_data = True
    return [
        g.Conv(x, w(3, 4, 3, 3), w(3), pads=[1] * 4, strides=[2, 2]),
        g.Conv(x, w(8, 1, 2, 3), group=4, auto_pad="SAME_LOWER", strides=[1, 2]),
        g.Conv(x, w(2, 2, 2, 2), group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
        g.Conv(g.x(1, 2, 7), w(2, 2, 3), auto_pad="SAME_UPPER"),
        g.Conv(g.x(1, 4, 2, 2, open_axes=(1,)), w(2, 2, 1, 1), group=2),
        g.Conv(g.x(1, 1, 3, 3, 3), w(2, 1, 2, 2, 2)),
        g.ConvTranspose(
            x, w(4, 1, 3, 3), w(1), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]
        ),
        g.ConvTranspose(x, w(4, 1, 2, 2), group=2, strides=[2, 1]),
        g.ConvTranspose(g.x(1, 2, 4), w(2, 1, 3), strides=[2], output_shape=[8]),
    ]


def case_channels_last_within(g: Graph) -> Any:
    """Only the picture that goes in needs a transpose, and here that is a reshape."""
    x, w = g.Conv(g.x(1, 1, 6, 6), g.weights(4, 1, 1, 1)), g.weights
    corners = [g.Slice(x, [i, 1 - i], [END, END], [2, 3], [2, 2]) for i in (0, 1)]
    x = g.BatchNormalization(g.Concat(*corners, axis=1), w(8), w(8), w(8), abs(w(8)))
    x = g.Resize(g.PRelu(x, w(8, 1, 1)), None, [1, 1, 2.0, 2], mode="linear")
    g.keys["without"] = ["Transpose"]
    return g.GlobalAveragePool(g.Conv(g.Softmax(x, axis=1), w(3, 8, 3, 3), w(3)))


def case_pool(g: Graph) -> Any:
    x, window = g.x(1, 2, 6, 7), {"kernel_shape": [3, 3], "strides": [2, 2]}
    ops = "MaxPool AveragePool LpPool"
    return [
        each(g, ops, x, pads=[1] * 4, **window) + each(g, ops, x, ceil_mode=1, **window)[:2],
        g.AveragePool(x, pads=[1] * 4, ceil_mode=1, count_include_pad=1, **window),
        each(g, "MaxPool AveragePool", x, kernel_shape=[2, 2], dilations=[2, 3]),
        g.MaxPool(g.x(1, 1, 7, open_axes=(2,)), kernel_shape=[2], strides=[2], ceil_mode=1),
        each(g, "GlobalAveragePool GlobalMaxPool", x),
    ]


def case_pool_indices(g: Graph) -> Any:
    ties, tiles = g.Round(g.x(2, 2, 4, 4)), {"kernel_shape": [2, 2], "strides": [2, 2]}
    codes = g.feed(g.rng.integers(0, 255, (1, 1, 2, 4), np.uint8))
    return [
        g.MaxPool(ties, kernel_shape=[3, 2], pads=[1, 0, 1, 1], results=2),
        [g.MaxUnpool(*g.MaxPool(ties, results=2, **tiles), **tiles), g.MaxPool(codes, **tiles)],
    ]


def case_open_picture(g: Graph) -> Any:
    return g.Conv(g.x(1, 3, 2, 2, open_axes=(2, 3)), g.weights(2, 3, 1, 1))


def case_long_signal(g: Graph) -> Any:
    return g.Slice(g.Neg(g.x(1, 330, open_axes=(0, 1))), [325], [END], [1])


def case_normalize(g: Graph) -> Any:
    x, w = g.x(2, 4, 2, 3), g.weights
    return [
        g.BatchNormalization(x, w(4), w(4), w(4), abs(w(4)), epsilon=0.01),
        [g.GroupNormalization(x, w(4), w(4), num_groups=2), g.InstanceNormalization(x, w(4), w(4))],
        [g.LayerNormalization(x, w(2, 3), w(2, 3), axis=2, results=3), g.RMSNormalization(x, w(3))],
        [g.LRN(x, size=3, alpha=0.3), g.LpNormalization(x, p=1), g.MeanVarianceNormalization(x)],
    ]


def case_matmul(g: Graph) -> Any:
    x, w = g.x(2, 3, 4), g.weights
    return [
        [g.MatMul(x, w(4, 2)), g.MatMul(x, w(4)), g.MatMul(g.x(3), x), g.Det(g.x(2, 2))],
        g.Gemm(g.x(3, 2), w(4, 3), w(4), transA=1, transB=1, alpha=0.5, beta=2.0),
        g.Einsum(x, g.x(4, 2), equation="bij, ja"),
        g.Einsum(x, w(5, 4, 4), x, w(5), equation="...i,oij,...j,o->...o"),
    ]


def case_attention(g: Graph) -> Any:
    query, key, value = g.x(1, 3, 8), g.x(1, 3, 4), g.x(1, 3, 4)
    heads, past = {"q_num_heads": 4, "kv_num_heads": 2}, [g.x(1, 2, 2, 2), g.x(1, 2, 2, 2)]
    turns, places = [g.weights(5, 2), g.weights(5, 2)], g.feed([[4, 0, 2]])
    return [
        g.Attention(query, key, value, is_causal=1, **heads),
        g.Attention(query, key, value, softcap=2.0, **heads),
        g.Attention(query, key, value, g.x(3, 5), *past, scale=0.3, results=3, **heads),
        [g.RotaryEmbedding(query, *turns, places, num_heads=2, interleaved=i) for i in (0, 1)],
    ]


def case_recurrent(g: Graph) -> Any:
    x, lengths = g.x(4, 2, 3, open_axes=(0,)), g.feed(np.int32([4, 2]))
    both = {"direction": "bidirectional"}

    def cell(op: str, gates: int, ways: int, *more: Any, **attributes: Any) -> Any:
        sizes = (gates * 2, 3), (gates * 2, 2), (gates * 4,)
        weights = [g.weights(ways, *shape) for shape in sizes]
        return getattr(g, op)(x, *weights, *more, hidden_size=2, **attributes)

    return [
        cell("LSTM", 4, 2, lengths, g.x(2, 2, 2), None, g.weights(2, 6), results=3, **both),
        cell("LSTM", 4, 1, clip=0.4),
        [cell("GRU", 3, 1, linear_before_reset=late, results=2) for late in (0, 1)],
        cell("RNN", 1, 1, direction="reverse", activations=["Relu"]),
        cell("GRU", 3, 1, g.feed(np.int32([0, 3])), g.x(1, 2, 2), results=2),
    ]


def case_resize(g: Graph) -> Any:
    x, any_size = g.x(1, 1, 3, 4), g.x(1, 2, 2, 3, open_axes=(2, 3))
    crop = [0, 0, 0.2, 0.3, 1, 1, 1.3, 0.8]

    def resize(image: str, mode: str, grid: str, *operands: Any, **attributes: Any) -> Any:
        attributes |= {"mode": mode, "coordinate_transformation_mode": grid}
        return g.Resize(image, *operands, **attributes)

    return [
        resize(any_size, "nearest", "asymmetric", None, [1, 1, 2.0, 2], nearest_mode="floor"),
        resize(any_size, "linear", "pytorch_half_pixel", None, [1, 1, 2.0, 2]),
        resize(x, "linear", "align_corners", None, None, [1, 1, 5, 5]),
        resize(x, "nearest", "half_pixel", None, [1, 1, 1.7, 0.6]),
        resize(x, "cubic", "half_pixel", None, None, [1, 1, 4, 6], exclude_outside=1),
        resize(x, "linear", "half_pixel", None, None, [2, 2], axes=[2, 3], antialias=1),
        resize(x, "linear", "tf_crop_and_resize", crop, None, [1, 1, 4, 3]),
    ]


def case_resize_open(g: Graph) -> Any:
    x, channels_last = g.x(1, 1, 5, 7, open_axes=(2, 3)), g.x(1, 2, 3, 1, open_axes=(1, 2))
    doubled = g.Mul(g.Shape(channels_last), [1, 2, 2, 1])
    return [
        [g.Resize(x, None, [1, 1, 0.5, 1.5], mode=mode) for mode in ("nearest", "linear", "cubic")],
        g.Resize(x, None, None, [1, 1, 2, 3], mode="linear", antialias=1),
        g.Resize(channels_last, None, None, doubled, mode="linear"),
    ]


def case_sampling(g: Graph) -> Any:
    x, grid = g.x(2, 2, 3, 4), g.AffineGrid(g.x(2, 2, 3), [2, 2, 2, 3])
    ways = ("linear", "zeros", 0), ("linear", "border", 1), ("nearest", "reflection", 0)
    return [grid] + [
        g.GridSample(x, grid, mode=mode, padding_mode=padding, align_corners=aligns)
        for mode, padding, aligns in (*ways, ("cubic", "zeros", 1))
    ]


def case_signal(g: Graph) -> Any:
    real = g.x(1, 10, 1)
    return [
        [g.DFT(real, onesided=1), g.DFT(g.x(1, 5, 2), inverse=1), g.DFT(real, 12)],
        g.STFT(real, 3, abs(g.weights(4))),
    ]


def case_quantized(g: Graph) -> Any:
    x, zero, signed = g.x(1, 2, 3, 3), np.uint8(120), np.int8(0)
    codes = g.feed(g.rng.integers(0, 255, (1, 2, 3, 3), np.uint8))
    kernel, matrix = (g.rng.integers(-60, 60, shape, np.int8) for shape in ((2, 2, 2, 2), (3, 2)))
    real = g.DequantizeLinear(g.QuantizeLinear(x, 0.01, zero), 0.01, zero)
    return [
        g.Conv(real, g.DequantizeLinear(kernel, [0.01, 0.03], axis=0)),
        [g.DynamicQuantizeLinear(x, results=3), g.MatMulInteger(codes, matrix, zero)],
        g.ConvInteger(codes, kernel.view(np.uint8), zero, np.uint8(3), pads=[1] * 4),
        g.QLinearConv(codes, 0.02, zero, kernel, 0.01, signed, 0.03, zero, np.int32([99, -40])),
        g.QLinearMatMul(codes, 0.02, zero, matrix, 0.01, signed, 0.03, zero),
    ]


def case_branches(g: Graph) -> Any:
    x, then, otherwise = g.x(3), Graph("then", g), Graph("otherwise", g)
    branches = {
        "then_branch": then.finish(then.Mul(x, 2.0)),
        "else_branch": otherwise.finish(otherwise.Sub(g.x(3), x)),
    }
    return g.If(g.Greater(g.ReduceSum(x, keepdims=0), 0.0), **branches)


def case_unsorted(g: Graph) -> Any:
    """onnxruntime's float16 converter leaves the nodes out of order."""
    x, then, otherwise = g.Exp(g.x(3)), Graph("then", g), Graph("otherwise", g)
    chosen = g.If(
        g.feed(True),
        then_branch=then.finish(then.Neg(x)),
        else_branch=otherwise.finish(otherwise.Sqrt(x)),
    )
    result = g.Tanh(chosen)
    g.nodes.reverse()
    return result


def case_loop(g: Graph) -> Any:
    """One state grows, so its shape is not that of the first step."""
    x, body = g.x(2), Graph("body", g)
    step, _, grown = body.feed(np.int64(0)), body.feed(True), body.feed(np.float32([0]), (0,))
    longer = body.Concat(grown, body.Mul(x, body.Cast(step, to=TensorProto.FLOAT)), axis=0)
    goes_on = body.Less(body.Size(longer), 7)
    graph = body.finish(goes_on, longer, body.ReduceMean(longer, keepdims=0))
    return g.Loop(g.feed(np.int64(9)), True, g.x(1), body=graph, results=2)


def case_scan(g: Graph) -> Any:
    body = Graph("body", g)
    total = body.Add(body.x(2), body.x(2))
    ways = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [1]}
    graph = body.finish(total, body.Neg(total))
    return g.Scan(g.x(2), g.x(2, 3), body=graph, num_scan_inputs=1, results=2, **ways)


def case_sequences(g: Graph) -> Any:
    x, y = g.x(2, 5), g.x(2, 5)
    items = g.SequenceInsert(g.SequenceErase(g.SequenceConstruct(x, y, x), -1), g.Neg(y), 0)
    parts = g.SplitToSequence(x, 2, axis=1)
    return [
        g.ConcatFromSequence(items, axis=1, new_axis=1),
        g.ConcatFromSequence(g.SequenceInsert(g.SequenceEmpty(), y), axis=0),
        g.SequenceAt(parts, g.Sub(g.SequenceLength(parts), 1)),
    ]


def case_loop_with_sequence(g: Graph) -> Any:
    x, body = g.x(2), Graph("body", g)
    step, goes_on = body.feed(np.int64(0)), body.feed(True)
    body.inputs.append(helper.make_tensor_sequence_value_info("items", TensorProto.FLOAT, None))
    longer = body.SequenceInsert("items", body.Mul(x, body.Cast(step, to=TensorProto.FLOAT)))
    items = g.Loop(3, None, g.SequenceEmpty(), body=body.finish(body.Identity(goes_on), longer))
    return g.ConcatFromSequence(items, axis=0)


def case_function(g: Graph) -> Any:
    node = helper.make_node("LeakyRelu", ["a"], ["b"])
    node.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    opsets, default = [helper.make_opsetid("", g.opset)], helper.make_attribute("slope", 0.7)
    g.functions.append(helper.make_function("own", "Leak", ["a"], ["b"], [node], opsets))
    g.functions[-1].attribute_proto.append(default)
    x = g.x(6)
    return [g.Leak(x, domain="own", slope=0.1), g.Leak(x, domain="own")]


def case_refused(g: Graph) -> Any:
    g.keys |= {"refused": "(Unique): tf2js has no such op; Cast", "converted_only": True}
    x = g.x(3)
    return [g.Unique(x), g.Cast(g.Cast(x, to=TensorProto.STRING), to=TensorProto.FLOAT)]


if __name__ == "__main__":
    main(globals())
