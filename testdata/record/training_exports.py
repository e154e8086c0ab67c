"""Keras models that model.export() traces in training mode, and ones that really sample."""

from typing import Any

import keras
import numpy as np
import tf_keras
from saved import Model, main

L = keras.layers


def export(m: Model, model: Any, x: np.ndarray, **keys: Any) -> None:
    """The case expects what the Keras model gives with training=False."""
    model(x)
    model.set_weights(
        [np.abs(m.floats(*w.shape)) if w.dtype.kind == "f" else w for w in model.get_weights()]
    )
    spec = keras.InputSpec(str(x.dtype), (None, *x.shape[1:]), name="x")
    if isinstance(model, keras.Model):
        model.export(m.name, verbose=False, input_signature=[spec])
    else:
        model.export(m.name)
    m.case({"x": x}, {"output_0": model(x, training=False)}, converted_only=True, **keys)


class Chain(keras.Model):
    """In a subclass, each layer hands training=True on to all that are called after it."""

    def __init__(self, *steps: Any) -> None:
        super().__init__()
        self.steps = list(steps)

    def call(self, x: Any) -> Any:
        for step in self.steps:
            x = step(x, x) if isinstance(step, L.MultiHeadAttention) else step(x)
        return x


class Sampler(keras.layers.Layer):
    """Its results stay within 1e-6 of constants, whatever it draws."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.seeds = keras.random.SeedGenerator(1)

    def call(self, x: Any) -> Any:
        shape, random, ops = keras.ops.shape(x), keras.random, keras.ops
        noise = random.normal(shape, seed=self.seeds) + random.truncated_normal(shape)
        fraction = ops.floor(random.uniform(shape, 3, 3.5, seed=self.seeds))
        halved = random.randint(shape, 4, 6, seed=self.seeds) // 2
        sure = random.categorical(ops.zeros_like(x[:, :1]) + [0.0, 99.0], 1, seed=self.seeds)
        whole = ops.cast(halved, "float32") * ops.cast(sure, "float32")
        return x + noise * 1e-7 + fraction + whole


def keras3_augmentation(m: Model) -> None:
    """With a layer of the user's naming, and batch normalization, which is then in training too."""
    keras.utils.set_random_seed(1)
    layers = [L.RandomCrop(3, 3), L.RandomFlip(), L.RandomBrightness(0.5, name="lighting")]
    layers += [L.Conv2D(2, 2), L.BatchNormalization(), L.GlobalAveragePooling2D()]
    pixels = m.rng.integers(0, 256, (2, 4, 4, 3)).astype(np.uint8)
    export(m, keras.Sequential([keras.Input([4, 4, 3], dtype="uint8"), *layers]), pixels)


def keras3_dropouts(m: Model) -> None:
    keras.utils.set_random_seed(1)
    noise = [L.GaussianNoise(0.5), L.GaussianDropout(0.5), L.AlphaDropout(0.5)]
    sequence = [
        L.SimpleRNN(2, dropout=0.5, recurrent_dropout=0.5, return_sequences=True),
        L.MultiHeadAttention(1, 2, dropout=0.5),
    ]
    images = [L.RandomInvert(0.5), L.SpatialDropout2D(0.5)]
    export(m, Chain(*images, *noise, L.Reshape((2, 2)), *sequence), m.floats(2, 2, 2, 1))


def keras2_augmentation(m: Model) -> None:
    tf_keras.utils.set_random_seed(1)
    layers = tf_keras.layers
    steps = [layers.RandomCrop(3, 2, name="cut"), layers.RandomFlip("horizontal", name="mirror")]
    model = tf_keras.Sequential([tf_keras.Input([4, 4, 1], name="x"), *steps])
    model.add(layers.RandomHeight(0.5))
    export(m, model, m.floats(2, 4, 4, 1))


def crop_before_fixed_size(m: Model) -> None:
    """No case: the layers after the crop were traced for its size, so it must be refused."""
    keras.utils.set_random_seed(1)
    layers = [keras.Input([4, 4, 1]), L.RandomCrop(2, 2), L.Flatten()]
    keras.Sequential(layers).export(m.name, verbose=False)


def draws_after_augmentation(m: Model) -> None:
    """No case: nothing tells whether the last layer draws only in training."""
    keras.utils.set_random_seed(1)
    seeds = keras.random.SeedGenerator(1)
    noise = L.Lambda(lambda x: x + keras.random.normal(keras.ops.shape(x), seed=seeds))
    noise.seeds = seeds
    keras.Sequential([keras.Input([2, 2, 1]), L.RandomInvert(), noise]).export(
        m.name, verbose=False
    )


def keras3_sampling(m: Model) -> None:
    keras.utils.set_random_seed(1)
    keras.Sequential([keras.Input([3], name="x"), Sampler()]).export(m.name, verbose=False)
    inputs = {"x": m.floats(2, 3)}
    m.case(inputs, m.load()(inputs), converted_only=True, unverifiable=True)


main(
    "training",
    keras3_augmentation,
    keras3_dropouts,
    keras2_augmentation,
    crop_before_fixed_size,
    draws_after_augmentation,
    keras3_sampling,
)
