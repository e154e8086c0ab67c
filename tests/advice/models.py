"""Saves a model for each piece of advice, with an input and what Keras gives for it.

Run as `python models.py 2` or `3`, in the folder to fill. follow.py does that.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

if sys.argv[1] == "2":
    import tf_keras as keras
else:
    import keras

# Advice may rely on the user's own definitions. follow.py puts these before each snippet.
DEFINITIONS = f"""
import {keras.__name__.split(".")[0]} as own_keras

class Doubling(own_keras.layers.Layer):
    def call(self, x):
        return x * 2

class Network(own_keras.Model):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.crop = own_keras.layers.RandomCrop(2, 2, name="window")
        self.dense = own_keras.layers.Dense(2)

    def call(self, x):
        return self.dense(self.crop(x))

def own_loss(truth, guess):
    return (truth - guess) ** 2

def sequence(*layers):
    return own_keras.Sequential([own_keras.Input([4, 4, 1]), *layers, own_keras.layers.Dense(2)])
"""
exec(DEFINITIONS)

X = np.linspace(-1, 1, 32, dtype=np.float32).reshape(2, 4, 4, 1)
L = keras.layers


def scenario(name: str, file: str, build: str, save: Callable[[Any, str], Any]) -> None:
    """`build` is Python. If the advice speaks of `model`, the same is built and given weights."""
    model = eval(build)
    Path(name).mkdir()
    np.save(f"{name}/x.npy", X)
    np.save(f"{name}/y.npy", model(X, training=False))
    np.savez(f"{name}/weights.npz", *model.get_weights())
    save(model, f"{name}/{file}")
    Path(name, "file").write_text(file)
    Path(name, "definitions.py").write_text(DEFINITIONS)
    Path(name, "build.py").write_text(
        f"import tensorflow as tf\nL = own_keras.layers\nmodel = {build}\nmodel(x)\n"
    )


def save_compiled(model: Any, path: str) -> None:
    model.compile("adam", eval("own_loss"))
    model.save(path)


def save_without_signature(model: Any, path: str) -> None:
    root = tf.Module()
    root.kept = [tf.Variable(weight) for weight in model.get_weights()]
    tf.saved_model.save(root, path, {})


def export(model: Any, path: str) -> None:
    model.export(path)


PLAIN = "sequence()"
for suffix in ("keras", "h5"):
    file = f'it\'s "mine".{suffix}'
    scenario(f"custom_{suffix}", file, "sequence(Doubling())", save_compiled)
    with_lambda = "sequence(L.RandomFlip(), L.Lambda(lambda x: tf.nn.relu(x) + 1))"
    scenario(f"lambda_{suffix}", file, with_lambda, save_compiled)
scenario("subclass", "model.keras", "Network()", save_compiled)
scenario("weights", "model.weights.h5", PLAIN, lambda model, path: model.save_weights(path))
scenario("no_signature", "model", PLAIN, save_without_signature)
if sys.argv[1] == "3":  # Keras 2's export holds what RandomCrop does at inference.
    scenario("crop", "model", "sequence(L.RandomCrop(2, 2, name='window'))", export)
    scenario("crop_in_subclass", "model", "Network()", export)
