"""The ways in which Keras models are put together and saved, old ones too, and function calls."""

from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf
from keras_recorder import FOLDER, Case, Net, edit_config, main

AS_LAYERS = {"layers": True}
EVERY_FORM = "2.h5 2.keras 3.h5 3.keras"


def classifier(n: Net) -> Any:
    """Saved with its optimizer. The fine-tuning test trains it further."""
    nn = n.layers
    base = n.keras.Sequential(
        [nn.Conv2D(3, 2, name="frozen_conv"), nn.BatchNormalization(scale=False), nn.ReLU(6.0)],
        name="base",
    )
    head = nn.Dense(3, "softmax", kernel_regularizer=n.keras.regularizers.L2(1e-4), name="head")
    model = n.keras.Sequential(
        [
            n.f(4, 4, 1),
            base,
            nn.SeparableConv2D(4, 2, activation="hard_sigmoid", name="tuned_conv"),
            nn.BatchNormalization(scale=False, momentum=0.5),
            nn.UpSampling2D(interpolation="bilinear"),
            nn.Flatten(),
            nn.Dropout(0.05),
            head,
        ]
    )
    base.trainable = False
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(n.feeds[0], np.array([0, 2]), verbose=0)
    return model


def nested(n: Net) -> Any:
    """Shared layers and models, with some frozen, which changes the order of the weights."""
    nn, start = n.layers, n.keras.Input((3,))
    shared = nn.Dense(3, "tanh")
    hidden = nn.BatchNormalization()(nn.Dense(3, trainable=False)(start))
    twin = n.keras.Model(start, [shared(hidden), nn.Dense(3)(hidden)], name="twin")
    tower = n.keras.Sequential([n.keras.Input((3,)), nn.BatchNormalization(), shared, nn.Dense(3)])
    again = nn.Dense(3)
    left, right = twin(n.f(3)), twin(again(n.f(3)))
    steps = nn.TimeDistributed(n.keras.Sequential([nn.Dense(2), nn.Softmax()]))(n.f(2, 3))
    outputs = {"z": again(tower(tower(left[0]))), "y": right[1], "x": nn.Add()([left[1], right[0]])}
    return n.keras.Model(n.inputs, outputs | {"w": steps, "v": again(n.inputs[0])})


def unnamed_weights(file: h5py.File, _: Any) -> None:
    """Keras 2.0 could call them param_0, param_1 and so on, and cut long lists in two."""
    for group in file["model_weights"].values():
        names = list(group.attrs.pop("weight_names"))
        for index, name in enumerate(names):
            group.move(name, f"param_{index}")
        plain = [f"param_{index}".encode() for index in range(len(names))]
        group.attrs["weight_names0"], group.attrs["weight_names1"] = plain[:1], plain[1:]


def early_sequential(n: Net) -> Any:
    nn = n.layers
    n.feeds.append(np.array([[1, 2, 0, 4], [3, 3, 1, 2]], np.float32))
    gates = {"recurrent_activation": "hard_sigmoid", "return_sequences": True}
    return n.keras.Sequential(
        [
            nn.Embedding(5, 3, input_length=4),
            nn.GRU(3, reset_after=False, **gates),
            nn.Bidirectional(nn.LSTM(2, **gates)),
            nn.Flatten(),
            nn.Dense(2),
            nn.LeakyReLU(0.25),
        ]
    )


def as_keras_2_0(file: h5py.File, _: Any) -> None:
    """A bare list of layers, with no InputLayer and none of the later settings."""

    def strip(config: Any) -> None:
        for key in ("reset_after", "time_major", "zero_output_for_mask", "data_format"):
            config.pop(key, None)
        if "layer" in config:
            config["layer"] = {key: config["layer"][key] for key in ("class_name", "config")}
            strip(config["layer"]["config"])
        if "alpha" in config:
            config["alpha"] = {"type": "ndarray", "value": config["alpha"]}

    def change(model: Any) -> None:
        model["config"] = model["config"]["layers"][1:]
        for layer in model["config"]:
            strip(layer["config"])

    edit_config(file, change)
    file.attrs["keras_version"] = "2.0.8"


def perceptron(n: Net) -> Any:
    return n.keras.Sequential([n.f(2), *(n.layers.Dense(2, "tanh") for _ in range(3))])


def as_keras_2_13(file: h5py.File, _: Any) -> None:
    """It had another name for the list of layers, and numbered them in twos."""
    file.move("layers/dense_2", "layers/dense_4")
    file.move("layers/dense_1", "layers/dense_2")
    file.move("layers", "_layer_checkpoint_dependencies")


def with_loss(n: Net) -> Any:
    """The layers that only the loss needs cannot be converted, and need not be."""
    x = n.f(3)
    code = n.layers.Dense(2)(x)
    model = n.keras.Model(x, n.layers.Dense(3)(code))
    model.add_loss(tf.reduce_mean(tf.math.lgamma(n.layers.Dense(1)(code))))
    return model


def stateful(n: Net) -> Any:
    n.feeds.append(n.floats(3, 2))
    n.inputs.append(n.keras.Input((3, 2), 2, name="in0"))
    return n.layers.LSTM(2, stateful=True)(n.inputs[0])


def cudnn(n: Net) -> Any:
    x = n.f(4, 3)
    return [n.layers.LSTM(2, name="lstm")(x), n.layers.GRU(2, name="gru")(x)]


def as_cudnn(file: h5py.File, model: Any) -> None:
    """These layers run only on a GPU, so Keras's own loader converts their weights for `model`."""
    rng = np.random.default_rng(0)
    for name, gates in (("lstm", 4), ("gru", 3)):
        group = file["model_weights"][name]
        bias = group.attrs["weight_names"][2]
        del group[bias]
        group[bias] = rng.uniform(-1, 1, 2 * gates * 2).astype(np.float32)

    def change(config: Any) -> None:
        for layer in config["config"]["layers"][1:]:
            layer["class_name"] = "CuDNN" + layer["class_name"]
            layer["config"] = {key: layer["config"][key] for key in ("name", "trainable", "units")}

    edit_config(file, change)
    file.flush()
    model.load_weights(file.filename)


def graph_ops(n: Net) -> Any:
    """Raw ops become TensorFlowOpLayers, as every function did before TensorFlow 2.4."""
    from tf_keras.src.engine.base_layer import TensorFlowOpLayer

    def op(name: str, inputs: list[Any], constants: dict[int, Any], **attrs: Any) -> Any:
        node = {"name": name, "op": name, "attr": {"T": {"type": "DT_FLOAT"}} | attrs}
        node["input"] = [f"x{k}" for k in range(len(inputs) + len(constants))]
        return TensorFlowOpLayer(node, name, constants)(inputs)

    x = n.f(2, 2, 4)
    return [
        op("DepthToSpace", [x], {}, block_size={"i": "2"}, data_format={"s": "TkhXQw=="}),
        op("Sub", [x], {0: np.float32(1)}),
        op("RealDiv", [x], {1: np.array([1, 2, 3, 4], np.float32)}),
        op("Mean", [x], {1: np.array([1, 2], np.int32)}, keep_dims={"b": True}),
        op("ConcatV2", [x, op("Tanh", [x], {})], {2: np.int32(-1)}, N={"i": "2"}),
    ]


def simple_functions(n: Net) -> Any:
    """Those that layers can stand in for."""
    x, y = n.f(2, 3), n.f(2, 3)
    if n.version == 3:
        ops = keras.ops
        named = [ops.concatenate([x, y], 1), ops.mean(x, 1), ops.relu6(x), ops.hard_silu(x)]
        named += [ops.reshape(x, (-1, 6)), ops.transpose(x, (0, 2, 1)), ops.maximum(x, y)]
    else:
        named = [tf.concat([x, y], 1), tf.reduce_mean(x, 1), tf.nn.relu6(x), tf.nn.swish(x)]
        named += [tf.reshape(x, (-1, 6)), tf.transpose(x, (0, 2, 1)), tf.maximum(x, y)]
    return [
        x + y,
        x * y,
        x - y,
        x + 3,
        2 - x,
        x / 4,
        -x,
        x * np.array([1, 2, 3], np.float32),
        named,
    ]


def tensorflow_functions(n: Net) -> Any:
    x, y, ids, image = n.f(2, 3), n.f(2, 3), n.ids([[1, 0], [2, 2]]), n.f(2, 2, 4)
    unit, size = tf.sigmoid(x), tf.shape(x)
    unary = """abs sign square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tan asin acos atan
        sinh cosh erf floor ceil round is_nan is_finite log_sigmoid softplus tanh"""
    binary = """divide_no_nan floordiv floormod pow minimum squared_difference
        equal not_equal greater greater_equal less less_equal"""
    reducing = "sum mean prod max min variance std"
    return [
        [getattr(tf.math, name)(unit) for name in unary.split()],
        [getattr(tf.math, name)(unit, y) for name in binary.split()],
        [
            getattr(tf.math, f"reduce_{name}")(x, axis=-1, keepdims=True)
            for name in reducing.split()
        ],
        [tf.reduce_any(x > 1, 1), tf.reduce_all(tf.logical_or(x > 0, ~(y > 0)) & (x < 2), 2)],
        [tf.norm(x, axis=1), tf.norm(x, 1, 2), tf.math.l2_normalize(x, -1), tf.stop_gradient(x)],
        [
            tf.argmax(x, 2),
            tf.argmin(x, 1, tf.int32),
            tf.cumsum(x, 2, True, True),
            tf.math.cumprod(x, 1),
        ],
        [
            tf.add_n([x, y]),
            tf.clip_by_value(x, -1, 1.5),
            tf.where(x > 0, y, 0.5),
            tf.cast(x, tf.int32),
        ],
        [tf.matmul(x, y, transpose_b=True), tf.nn.softmax(x, 1), tf.nn.log_softmax(x)],
        [
            tf.nn.leaky_relu(x, 0.1),
            tf.nn.gelu(x, True),
            tf.nn.elu(x),
            tf.nn.bias_add(x, [1.0, 2, 3]),
        ],
        [x[:, 0], x[..., ::-1], x[:, None, :, 1 : size[1]], tf.slice(x, [0, 1, 0], [-1, 1, 2])],
        [tf.reshape(x, [size[0], -1]), tf.broadcast_to(x[:, :1], size), tf.tile(x, [1, 2, 1])],
        [tf.squeeze(tf.expand_dims(x, 1), 1), tf.reverse(x, [1]), tf.stack([x, y], -1)],
        [tf.unstack(x, axis=1), tf.split(x, 3, 2), tf.split(x, [1, -1], -1), tf.repeat(x, 2, 1)],
        [tf.pad(x, [[0, 0], [1, 0], [0, 1]], mode) for mode in ("CONSTANT", "REFLECT")],
        [tf.gather(x, [2, 0], axis=2), tf.gather(x, ids, batch_dims=1, axis=2), tf.one_hot(ids, 3)],
        [x + tf.ones_like(x) + tf.zeros_like(x) * tf.ones(size) + tf.zeros(size)],
        [x * tf.cast(tf.range(size[2]), tf.float32), tf.image.resize(image, (3, 1))],
        [tf.nn.depth_to_space(image, 2), tf.nn.space_to_depth(image, 2)],
    ]


def keras_functions(n: Net) -> Any:
    ops, x, y, ids, image = keras.ops, n.f(2, 3), n.f(2, 3), n.ids([[1, 0], [2, -1]]), n.f(2, 2, 1)
    unit = ops.sigmoid(x)
    unary = """abs sign square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tan arcsin arccos
        arctan sinh cosh erf floor ceil round isnan isfinite copy stop_gradient relu elu celu selu
        silu hard_sigmoid log_sigmoid tanh hard_tanh softplus softsign log_softmax"""
    binary = """divide_no_nan floor_divide mod power minimum
        equal not_equal greater greater_equal less less_equal"""
    return [
        [getattr(ops, name)(unit) for name in unary.split()],
        [getattr(ops, name)(unit, y) for name in binary.split()],
        [
            getattr(ops, name)(x, -1, keepdims=True)
            for name in "sum mean prod max min var std".split()
        ],
        [
            ops.any(x > 1, 1),
            ops.all(ops.logical_and(ops.logical_or(x > 0, ops.logical_not(y > 0)), x), 2),
        ],
        [ops.norm(x, axis=1), ops.normalize(x), ops.argmax(x, 2), ops.argmin(x, 1, keepdims=True)],
        [ops.cumsum(x, 2), ops.cumprod(x, 1), ops.clip(x, -1, 1.5), ops.where(x > 0, y, 0.5)],
        [
            ops.cast(x, "int32"),
            ids / 2,
            ids * 0.5,
            ops.mean(ids, 1),
            ops.matmul(x, ops.swapaxes(y, 1, 2)),
        ],
        [ops.einsum("bij,bkj->bik", x, y), ops.softmax(x, 1), ops.leaky_relu(x, 0.1)],
        [ops.gelu(x), ops.gelu(x, False), keras.activations.relu(x, 0.1, 2.0)],
        [x[:, 0], x[..., ::-1], x[:, None, :, 1:], ops.tile(x, (1, 2, 1)), ops.flip(x, 1)],
        [ops.squeeze(ops.expand_dims(x, 1), 1), ops.stack([x, y], -1), ops.unstack(x, axis=1)],
        [ops.split(x, 3, 2), ops.split(x, [1], -1), ops.repeat(x, 2, 1), ops.take(x, [2, -3], 2)],
        [ops.pad(x, [[0, 0], [1, 0], [0, 1]], mode) for mode in ("constant", "reflect")],
        [
            ops.one_hot(ids, 3),
            ops.broadcast_to(x[:, :1], (2, 2, 3)),
            x + ops.ones_like(x) + ops.zeros_like(x),
            ops.image.resize(image, (3, 1)),
        ],
    ]


def record_refused() -> None:
    """Files that are refused, for tests/cli/keras.test.mjs."""
    folder = FOLDER.parent.parent / "keras"
    folder.mkdir(exist_ok=True)

    class Attention(keras.layers.Layer):
        """A custom layer with the name of one of Keras's."""

        def call(self, x: Any) -> Any:
            return x * 2

    layers = [keras.layers.Lambda(abs, (2,), name="magnitude"), Attention(name="mine")]
    keras.Sequential([keras.Input((2,)), *layers]).save(folder / "custom.h5")
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, name="dense")])
    model.save_weights(folder / "only.weights.h5")
    for name in ("external_link", "external_storage"):
        model.save(folder / f"{name}.h5")
        with h5py.File(folder / f"{name}.h5", "r+") as file:
            group = file["model_weights/dense"]
            kernel = group.attrs["weight_names"][0]
            del group[kernel]
            if name == "external_link":
                group[kernel] = h5py.ExternalLink("only.weights.h5", "layers/dense/vars/0")
            else:
                group.create_dataset(kernel, (2, 1), "f4", external=[("only.weights.h5", 0, 8)])


record_refused()
main(
    {
        "classifier": Case(classifier, EVERY_FORM, AS_LAYERS),
        "nested": Case(nested, EVERY_FORM, AS_LAYERS),
        "unnamed_weights": Case(nested, "2.h5", edit=unnamed_weights),
        "early_sequential": Case(early_sequential, "2.h5", AS_LAYERS, as_keras_2_0),
        "early_archive": Case(perceptron, "2.keras", edit=as_keras_2_13),
        "with_loss": Case(with_loss, "2.h5", AS_LAYERS),
        "stateful": Case(stateful, "2.h5 3.h5 3.keras"),
        "cudnn": Case(cudnn, "2.h5", edit=as_cudnn),
        "graph_ops": Case(graph_ops, "2.h5", AS_LAYERS),
        "simple_functions": Case(simple_functions, "2.h5 3.keras", AS_LAYERS),
        "functions": Case(tensorflow_functions, "2.h5"),
        "ops": Case(keras_functions, "3.keras"),
    }
)
