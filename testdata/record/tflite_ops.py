"""Records TFLite's ops from the interpreter: in models built by hand, and by the converter."""

import tempfile
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from flatbuffers import flexbuffers

from tflite_recorder import Model, filled, main

INT32, INT64 = 2, 4
SAME, VALID = 0, 1
RELU, UNIT, RELU6 = ({"fusedActivationFunction": number} for number in (1, 2, 3))


def each(m: Model, ops: str, *operands: Any, **options: Any) -> list[Any]:
    return [getattr(m, op)(*operands, **options) for op in ops.split()]


def case_unary(m: Model) -> Any:
    x, positive = m.x(2, 3), m.feed([0.3, 1.5, 2.5])
    return [
        each(m, "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6", x),
        each(m, "RELU_0_TO_1 RELU_N1_TO_1 SIGN SIN SQUARE TANH ZEROS_LIKE", x),
        each(m, "LOG ROUND RSQRT SQRT", positive),
        [m.GELU(x, Gelu={"approximate": rough}) for rough in (False, True)],
        [m.LEAKY_RELU(x, LeakyRelu={"alpha": 0.3}), m.SOFTMAX(x, Softmax={"beta": 0.7})],
        [m.L2_NORMALIZATION(x, L2Norm={}), m.CAST(x, gives="i")],
        m.FAKE_QUANT(x, FakeQuant={"min": -1.0, "max": 1.5, "numBits": 4}),
        m.BUCKETIZE(x, gives="i", Bucketize={"boundaries": [-1.0, 0.5]}),
    ]


def case_binary(m: Model) -> Any:
    x, y, i, j = m.x(2, 3), m.x(2, 3), m.feed([7, 20, 5]), m.feed([2, 3, 1])
    p, q = each(m, "GREATER LESS_EQUAL", x, m.x(3), gives="?")
    return [
        [m.ADD(x, y, Add=RELU), m.SUB(x, y, Sub=UNIT), m.MUL(x, y, Mul=RELU6), m.DIV(x, y, Div={})],
        each(m, "ADD_N ATAN2 FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM PRELU SQUARED_DIFFERENCE", x, y),
        each(m, "EQUAL NOT_EQUAL GREATER_EQUAL LESS", i, 7, gives="?"),
        each(m, "BITWISE_XOR RIGHT_SHIFT", i, j, gives="i") + [m.DIV(i, -3, gives="i", Div={})],
        each(m, "LOGICAL_AND LOGICAL_OR", p, q, gives="?") + [m.LOGICAL_NOT(p, gives="?")],
        each(m, "SELECT SELECT_V2", p, x, y) + [m.POW(m.ABS(x), y)],
    ]


def case_reduce(m: Model) -> Any:
    x, ids = m.x(3, 2, 2), m.feed([0, 0, 1])
    segments = " ".join(f"UNSORTED_SEGMENT_{how}" for how in ("MAX", "MIN", "PROD", "SUM"))
    signs, reductions = m.GREATER(x, 0.0, gives="?"), "MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"
    return [
        each(m, reductions, x, [0, -1], Reducer={"keepDims": True}),
        each(m, "REDUCE_ALL REDUCE_ANY", signs, [1], gives="?", Reducer={}),
        m.ARG_MAX(x, [0], gives="i", ArgMax={"outputType": INT32}),
        m.ARG_MIN(x, 1, gives="l", ArgMin={"outputType": INT64}),
        [m.CUMSUM(x, 0, Cumsum={"exclusive": True}), m.SEGMENT_SUM(x, [0, 0, 1])],
        each(m, segments, x, [1, 0, 1], 2) + [m.TOPK_V2(x, 1, gives="fi")],
        m.UNIQUE(ids, gives="ii", Unique={}),
    ]


def case_layout(m: Model) -> Any:
    x, row, pads = m.x(2, 2, 2, 4), m.x(1, 3), [[0, 0], [1, 2]]
    masks = {"beginMask": 1, "endMask": 1, "shrinkAxisMask": 2}
    return [
        [m.RESHAPE(x, [4, -1]), m.RESHAPE(x, Reshape={"newShape": [-1]}), m.EXPAND_DIMS(row, 0)],
        [m.SQUEEZE(row, Squeeze={"squeezeDims": [0]}), m.TRANSPOSE(x, [3, 0, 2, 1])],
        [m.CONCATENATION(row, row, Concatenation={"axis": -1}), m.TILE(row, [2, 1])],
        m.PACK(row, row, Pack={"valuesCount": 2, "axis": 1}),
        m.UNPACK(x, gives="ff", Unpack={"num": 2, "axis": 1}),
        m.SPLIT(3, x, gives="ff", Split={"numSplits": 2}),
        m.SPLIT_V(x, [1, -1], 3, gives="ff", SplitV={"numSplits": 2}),
        m.SLICE(row, [0, 1], [1, -1]),
        m.STRIDED_SLICE(x, [0, 1], [0, 2], [-1, 1], StridedSlice=masks),
        [m.PAD(row, pads), m.PADV2(row, pads, 0.5), m.MIRROR_PAD(row, pads, MirrorPad={"mode": 1})],
        [m.REVERSE_V2(row, [1]), m.REVERSE_SEQUENCE(row, [2], ReverseSequence={"seqDim": 1})],
        m.SPACE_TO_DEPTH(x, SpaceToDepth={"blockSize": 2}),
        m.DEPTH_TO_SPACE(x, DepthToSpace={"blockSize": 2}),
        each(m, "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", x, [2, 1], [[0, 0], [0, 0]]),
        m.BROADCAST_TO(row, m.BROADCAST_ARGS([2, 1], [3], gives="i")),
        [m.FILL(m.SHAPE(row, gives="i", Shape={"outType": INT32}), m.x())],
        m.RANGE(m.RANK(x, gives="i"), m.feed(9), 2, gives="i"),
    ]


def case_index(m: Model) -> Any:
    x, ids, places = m.x(3, 3), m.feed([2, 0]), m.feed([[0, 1], [2, 2]])
    return [
        [m.GATHER(x, ids, Gather={"axis": 1}), m.GATHER_ND(x, places), m.EMBEDDING_LOOKUP(ids, x)],
        [m.SCATTER_ND(places, m.x(2), [3, 3]), m.ONE_HOT(ids, 3, 2.0, -1.0, OneHot={"axis": 0})],
        m.SPARSE_TO_DENSE(places, [3, 3], m.x(2), 0.5, SparseToDense={}),
        [m.MATRIX_DIAG(m.x(2)), m.MATRIX_SET_DIAG(x, m.x(3))],
        m.WHERE(m.GREATER(x, 0.0, gives="?"), gives="l"),
        m.DYNAMIC_UPDATE_SLICE(x, m.x(1, 2), ids),
    ]


def case_spectrum(m: Model) -> Any:
    return each(m, "REAL IMAG COMPLEX_ABS", m.RFFT2D(m.x(2, 1, 8), [1, 8], gives="F"))


def case_layers(m: Model) -> Any:
    x, volume, w = m.x(1, 5, 6, 2), m.x(1, 3, 3, 3, 1), m.weights
    strides, cube = {"strideH": 2, "strideW": 1}, {"strideD": 1, "strideH": 2, "strideW": 1}
    pool = {"filterHeight": 3, "filterWidth": 2} | strides
    dilated = {"strideH": 1, "strideW": 1, "dilationHFactor": 2, "depthMultiplier": 2}
    return [
        m.CONV_2D(x, w(3, 3, 2, 2), w(3), Conv2D=strides | RELU),
        m.DEPTHWISE_CONV_2D(x, w(1, 2, 3, 4), w(4), DepthwiseConv2D=dilated | {"padding": VALID}),
        m.TRANSPOSE_CONV([1, 10, 6, 1], w(1, 3, 2, 2), x, w(1), TransposeConv=strides | RELU6),
        each(m, "AVERAGE_POOL_2D MAX_POOL_2D", x, Pool2D=pool),
        m.CONV_3D(volume, w(2, 2, 2, 1, 2), w(2), Conv3D=cube),
        m.CONV_3D_TRANSPOSE([1, 3, 6, 3, 2], w(2, 2, 2, 2, 1), volume, Conv3D=cube),
        m.FULLY_CONNECTED(x, w(3, 30), w(3), FullyConnected=RELU),
        m.FULLY_CONNECTED(x, w(3, 2), w(3), FullyConnected={"keepNumDims": True}),
        m.BATCH_MATMUL(m.x(2, 3, 2), m.x(4, 2), BatchMatMul={"adjY": True}),
        m.RESIZE_BILINEAR(x, [3, 7], ResizeBilinear={"halfPixelCenters": True}),
        m.RESIZE_NEAREST_NEIGHBOR(x, [3, 7], ResizeNearestNeighbor={"alignCorners": True}),
        m.LOCAL_RESPONSE_NORMALIZATION(
            x, LocalResponseNormalization={"radius": 1, "bias": 1.0, "alpha": 0.2, "beta": 0.6}
        ),
    ]


def case_suppression(m: Model) -> Any:
    boxes = m.feed([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [2, 2, 3, 3], [5, 5, 6, 6]])
    operands = boxes, m.feed([0.5, 0.9, 0.3, 0.05]), 3, 0.5, 0.1
    return [
        m.NON_MAX_SUPPRESSION_V4(*operands, gives="ii"),
        m.NON_MAX_SUPPRESSION_V5(*operands, 0.0, gives="ifi"),
    ]


def case_soft_suppression(m: Model) -> Any:
    m.keys |= {"refused": "disagree on soft suppression", "converted_only": True}
    boxes = m.feed([[0, 0, 1, 1], [0, 0.1, 1, 1.1]])
    return m.NON_MAX_SUPPRESSION_V5(boxes, m.feed([0.5, 0.9]), 2, 0.5, 0.1, 0.5, gives="ifi")


def case_detection(m: Model) -> Any:
    """There are more boxes than places, since the interpreter leaves a spare place unset."""
    operands = m.x(1, 12, 4), m.feed(abs(m.weights(1, 12, 3))), abs(m.weights(12, 4)) + 0.1
    options = {"max_detections": 4, "max_classes_per_detection": 1, "num_classes": 2}
    limits = {"nms_score_threshold": 0.2, "nms_iou_threshold": 0.1}
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    return [
        m.TFLite_Detection_PostProcess(*operands, gives="ffff", custom=bytes(custom))
        for by_class in (False, True)
        for custom in [flexbuffers.Dumps(options | limits | scales | {"use_regular_nms": by_class})]
    ]


def case_mediapipe(m: Model) -> Any:
    x, pool = m.x(1, 4, 6, 2), np.int32([1, 2, 2, 2, 2, 0, 0, 0, 0, 0]).tobytes()
    largest, places = m.MaxPoolingWithArgmax2D(x, gives="ff", custom=pool)
    largest, places = m.shaped(largest, 1, 2, 3, 2), m.shaped(places, 1, 2, 3, 2)
    spread = m.Convolution2DTransposeBias(x, m.weights(1, 2, 2, 2), m.weights(1), custom=pool[:12])
    unpooled = m.MaxUnpooling2D(largest, places, custom=pool)
    return [m.shaped(spread, 1, 8, 12, 1), m.shaped(unpooled, 1, 4, 6, 2)]


def case_random(m: Model) -> Any:
    """Only what every draw has in common can be recorded."""
    m.keys["unverifiable"] = True
    seeds, x = {"seed": 3 << 32, "seed2": 5}, m.x(3)
    uniform = m.FLOOR(m.RANDOM_UNIFORM([3], Random=seeds))
    normal = m.ROUND(m.MUL(m.RANDOM_STANDARD_NORMAL([3], Random={}), 0.01, Mul={}))
    certain = m.MULTINOMIAL(m.feed([[0.0, 50.0], [50.0, 0.0]]), 3, gives="l", Random=seeds)
    return [m.ADD(x, uniform, Add={}), m.ADD(x, normal, Add={}), certain]


def exported(bodies: Any, owner: Any, specs: Any, **settings: Any) -> bytes:
    """Saves a signature for each of the bodies, and converts that SavedModel."""
    signatures = {
        key: tf.function(body).get_concrete_function(*specs) for key, body in bodies.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(owner, folder, signatures)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if "types" in settings:
            converter.target_spec.supported_types = settings.pop("types")
        vars(converter).update(settings)
        return bytes(converter.convert())


def converted(m: Model, function: Any, owner: Any, shape: Any, **settings: Any) -> bytes:
    """The model has a second signature, which must not be taken."""
    m.feeds["x"] = m.weights(*[size or 2 for size in shape])
    bodies = {"other": lambda x: -x, "serving_default": lambda x: {"y": function(x)}}
    return exported(bodies, owner, [tf.TensorSpec(shape, name="x")], **settings)


def network(m: Model, is_pruned: bool = False, **settings: Any) -> bytes:
    keras.utils.set_random_seed(1)
    layers = keras.layers
    model = keras.Sequential([
        layers.Conv2D(8, 3, activation="relu6", input_shape=(6, 6, 3)),
        layers.DepthwiseConv2D(3, padding="same", activation="relu"),
        layers.Flatten(),
        layers.Dense(12),
    ])
    if is_pruned:
        kernel, bias = model.layers[-1].get_weights()
        is_kept = np.repeat(m.rng.random((len(kernel) // 4, 12)) < 0.2, 4, 0)
        model.layers[-1].set_weights([kernel * is_kept, bias])
    return converted(m, model, model, (None, 6, 6, 3), **settings)


OPTIMIZED: dict[str, Any] = {"optimizations": [tf.lite.Optimize.DEFAULT]}


def case_float16(m: Model) -> bytes:
    return network(m, types=[tf.float16], **OPTIMIZED)


def case_sparse(m: Model) -> bytes:
    return network(m, is_pruned=True, optimizations=[tf.lite.Optimize.EXPERIMENTAL_SPARSITY])


def case_densify(m: Model) -> Any:
    """The rows of a 2x4 matrix, in blocks of 1x2, of which two are kept."""
    weights = m.operand(m.weights(4))
    lists = [filled("Uint8Vector", values=values) for values in ([0, 1, 2], [1, 0])]
    blocks = filled("DimensionMetadata", format=1, arraySegments=lists[0], arrayIndices=lists[1])
    blocks.arraySegmentsType = blocks.arrayIndicesType = 3
    dense = filled("DimensionMetadata", denseSize=2)
    layout = {"traversalOrder": [0, 1, 2], "blockMap": [1], "dimMetadata": [dense, blocks, dense]}
    m.graph.tensors[weights].sparsity = filled("SparsityParameters", **layout)
    return m.ADD(m.x(2, 4), m.DENSIFY(m.shaped(weights, 2, 4)), Add={})


def case_quantized_interface(m: Model) -> Any:
    """The result's range stands for an activation. No sum needs rounding."""
    x = m.feed(np.uint8([0, 90, 128, 200, 255]))
    y = m.ADD(x, x, gives="B", Add={})
    for tensor, scale, zero in ((x, 0.5, 128), (y, 1.0, 0)):
        quantization = filled("QuantizationParameters", scale=[scale], zeroPoint=[zero])
        m.graph.tensors[tensor].quantization = quantization
    return y


def case_fake_quantized(m: Model) -> Any:
    """This is what the converter makes of FakeQuant in a float model."""
    codes = m.QUANTIZE(m.x(9), gives="B")
    quantization = filled("QuantizationParameters", scale=[0.3], zeroPoint=[4])
    m.graph.tensors[codes].quantization = quantization
    return m.DEQUANTIZE(codes)


def case_dynamic_range(m: Model) -> bytes:
    m.keys["tolerance"] = 0.03  # The interpreter rounds each layer's input to 8 bits.
    return network(m, **OPTIMIZED)


def case_integer(m: Model) -> bytes:
    m.keys["tolerance"] = 0.05  # The interpreter rounds each layer's result to 8 bits.
    samples = [(key, {"x": m.weights(8, 6, 6, 3)}) for key in ("serving_default", "other")]
    return network(m, representative_dataset=lambda: samples, **OPTIMIZED)


def case_lstm(m: Model) -> bytes:
    keras.utils.set_random_seed(1)
    layer = keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))
    model = keras.Sequential([keras.Input((4, 2), batch_size=1), layer])
    return converted(m, model, model, (1, 4, 2))


def case_control(m: Model) -> bytes:
    def grow(x: Any) -> Any:
        x = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sort(x), lambda: tf.math.cumsum(x))
        return tf.while_loop(
            lambda y: tf.size(y) < 9,
            lambda y: [tf.concat([y, tf.reduce_mean(y)[None] + x], 0)],
            [x],
            [tf.TensorShape([None])],
        )[0]

    return converted(m, grow, tf.Module(), (3,))


def case_tables(m: Model) -> bytes:
    """TensorFlow allows no key twice, so "ZZ" becomes a second "ab" in the finished file."""
    words, ids = ["ab", "é", "", "c d", "ZZ"], np.arange(1, 6)
    owner = tf.Module()
    owner.ids, owner.words = (
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
        for keys, values, default in ((words, ids, -1), (ids[:3], ["x", "ü", ""], "none"))
    )

    def serve(x: Any) -> Any:
        found = owner.ids.lookup(x)
        return {"ids": found, "words": owner.words.lookup(found), "size": owner.ids.size()}

    m.feeds["x"] = np.char.encode([["ab", "", "a"], ["é", "c d", "ZZ"]])
    content = exported({"serving_default": serve}, owner, [tf.TensorSpec([None, 3], "string", "x")])
    return content.replace(b"c dZZ", b"c dab")


def case_variables(m: Model) -> bytes:
    """They stay variables in the file because another signature changes them."""
    owner = tf.Module()
    owner.kernel, owner.steps = tf.Variable(m.weights(3, 3)), tf.Variable(2)

    def serve(x: Any) -> Any:
        for _ in tf.range(owner.steps):
            x = tf.tanh(x @ owner.kernel)
        return {"y": x @ owner.kernel}

    def train(x: Any) -> Any:
        return [owner.kernel.assign_add(tf.matmul(x, x, True)), owner.steps.assign_add(1)]

    m.feeds["x"] = m.weights(2, 3)
    bodies = {"serving_default": serve, "train": train}
    return exported(bodies, owner, [tf.TensorSpec([None, 3], name="x")])


def case_dropout(m: Model) -> bytes:
    def serve(x: Any, keep_prob: Any) -> Any:
        return {"y": tf.nn.dropout(tf.tanh(x), 1 - keep_prob)}

    m.feeds["x"], m.switches["keep_prob"] = m.weights(2, 3), np.float32(1)
    m.keys["without"] = ["RandomUniform"]
    specs = [tf.TensorSpec([None, 3], name="x"), tf.TensorSpec([], name="keep_prob")]
    return exported({"serving_default": serve}, tf.Module(), specs)


if __name__ == "__main__":
    main(globals())
