"""Converts live models under Keras 2 or 3, and saves what Keras predicts in expected.json."""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2js

keras = importlib.import_module("tf_keras" if sys.argv[1] == "2" else "keras")
keras.utils.set_random_seed(1)
L = keras.layers
rng = np.random.default_rng(1)
expected = {}


class Gate(L.Layer):
    def build(self, shape):
        self.gain = self.add_weight(name="gain", shape=(shape[-1],), initializer="random_normal")

    def call(self, x, training=None):
        return x * 100 if training else x * tf.sigmoid(x * self.gain)


class Network(keras.Model):
    def __init__(self):
        super().__init__()
        self.parts = [L.Dense(3), L.Dropout(0.5), L.BatchNormalization(), Gate()]

    def call(self, inputs, training=None):
        x = inputs["left"] - inputs["right"]
        for part in self.parts:
            x = part(x, training=training)
        return {"sum": tf.reduce_sum(x, 1), "each": x}


class TwoFaced(L.Layer):
    def call(self, x):
        return x + (1.0 if tf.executing_eagerly() else 2.0)


def floats(*shape):
    return rng.uniform(-1, 1, (3, *shape)).astype("float32")


def as_json(array):
    array = np.asarray(array)
    dtype = "string" if array.dtype == object else array.dtype.name
    return {"dtype": dtype, "shape": array.shape, "values": array.ravel().tolist()}


def record(name, model, x, report):
    assert report["verified"], report
    results = model.predict(tf.nest.map_structure(tf.constant, x), verbose=0)
    names = [tensor["name"] for tensor in report["inputs"]]
    expected[name] = {
        "inputs": dict(zip(names, map(as_json, tf.nest.flatten(x)))),
        "outputs": list(map(as_json, tf.nest.flatten(results))),
        "layers": report["call"] == "predict",
    }
    return names + [tensor["name"] for tensor in report["outputs"]]


def convert(name, model, x, **options):
    return record(name, model, x, tf2js.convert(model, name, **options))


def refusal(convert_with, model):
    try:
        convert_with(model, "refused")
    except tf2js.Error as error:
        assert not Path("refused").exists()
        return str(error)
    raise AssertionError("it converted")


def sequence(start, *layers):
    return keras.Sequential([start, *layers])


custom = sequence(
    keras.Input((8, 8, 3), name="image"), L.RandomFlip(), L.Conv2D(4, 3), L.Dropout(0.5),
    L.Lambda(lambda x: tf.math.cumsum(x, 1)), Gate(), L.GlobalMaxPooling2D(name="scores"),
)
assert convert("custom", custom, floats(8, 8, 3)) == ["image", "scores"]

zebra, apple = keras.Input((4,), dtype="int32", name="zebra"), keras.Input((2,), name="Apple-1")
state = L.LSTM(2, name="z")(L.Embedding(5, 3, mask_zero=True)(zebra))
ordered = keras.Model([zebra, apple], [state, Gate(name="a")(L.Add()([state, apple]))])
ids = rng.integers(0, 5, (3, 4), "int32")
assert convert("ordered", ordered, [ids, floats(2)]) == ["zebra", "Apple-1", "z", "a"]

pair = {"left": floats(4), "right": floats(4)}
assert "example=" in refusal(tf2js.convert, Network())
assert convert("subclass", Network(), pair, example=pair) == ["left", "right", "each", "sum"]

words = L.TextVectorization(output_sequence_length=3)
words.adapt(["red green", "blue green"])
text = sequence(keras.Input((1,), dtype="string"), words, L.Embedding(5, 2), Gate())
convert("text", text, np.array([["Blue, red"], ["grey"]], object))

plain = sequence(keras.Input((4,)), L.Dense(3, "relu"), L.Dense(2))
record("layers", plain, floats(4), tf2js.converters.save_keras_model(plain, "layers"))
assert tf2js.convert(plain, "small", max_error=0.05)["verified"]
assert "tf2js.convert(model" in refusal(tf2js.converters.save_keras_model, custom)
assert "expected values" in refusal(tf2js.convert, sequence(keras.Input((2,)), TwoFaced()))
Path("expected.json").write_text(json.dumps(expected))
