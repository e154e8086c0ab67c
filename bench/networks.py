"""The benchmark's networks, at full size, with seeded weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

Rng: TypeAlias = np.random.Generator
Arrays = dict[str, np.ndarray]
Tensors = dict[str, tf.Tensor]
Sampler = Callable[[int], Arrays]  # batch size -> inputs by name

CALIBRATION_BATCH = 8


@dataclass
class Recipe:
    """A model, and how to feed and freeze it."""

    net: keras.Model
    sample: Sampler
    serve: Callable[..., Tensors] | None = None  # set when there is code around `net`
    lower_control_flow: bool = True  # freeze loops as Switch and Merge, not While


def images(rng: Rng, size: int, peak: float = 1.0) -> Sampler:
    """Images with structure at several scales; white noise would pool to a constant."""

    def sample(batch: int) -> Arrays:
        total = np.zeros((batch, size, size, 3))
        for cells in (1, 4, 16, size):
            grid = rng.normal(size=(batch, cells, cells, 3))
            index = np.arange(size) * cells // size
            total += grid[:, index][:, :, index] * rng.uniform(0.2, 0.7, (batch, 1, 1, 1))
        unit = np.tanh(total)
        return {"image": (unit if peak == 1.0 else (unit + 1) * peak / 2).astype(np.float32)}

    return sample


def token_ids(rng: Rng, batch: int, length: int, vocab: int) -> np.ndarray:
    """Rows of random ids, each padded with zeros from a random position."""
    used = np.arange(length) < rng.integers(length // 2, length, (batch, 1))
    return (rng.integers(1, vocab, (batch, length)) * used).astype(np.int32)


def random_weight(rng: Rng, layer: layers.Layer, weight: tf.Variable) -> np.ndarray:
    """Values that leave no scale at one and no offset at zero."""
    kind = weight.name.rsplit("/", 1)[-1].split(":")[0]
    shape = tuple(weight.shape)
    noise = rng.standard_normal(shape, dtype=np.float32)
    if kind.endswith("kernel"):
        if kind == "depthwise_kernel":
            fan_in = np.prod(shape[:-2])
        elif isinstance(layer, layers.EinsumDense) and "output" not in layer.name:
            fan_in = shape[0]  # attention projection: (width, heads, depth)
        else:
            fan_in = np.prod(shape[:-1])
        gain = 2.0 if layer.get_config().get("activation") == "relu" else 1.0
        return noise * float(np.sqrt(gain / fan_in))
    if kind == "embeddings":
        return noise
    if kind in ("variance", "moving_variance") or kind.endswith("gamma"):
        return rng.uniform(0.5, 1.2, shape)
    if kind == "alpha":
        return rng.uniform(0.05, 0.4, shape)
    if kind == "beta" and isinstance(layer, layers.BatchNormalization):
        return 0.5 + 0.3 * noise  # mostly active ReLUs keep deep stacks from turning chaotic
    return 0.1 * noise


def randomize(net: keras.Model, rng: Rng) -> None:
    """Redraw every float weight, in an order that depends only on the architecture."""
    owner = {}
    for layer in net.submodules:
        if isinstance(layer, layers.Layer):
            for value in vars(layer).values():
                if isinstance(value, tf.Variable):
                    owner[value.ref()] = layer
    for weight in net.weights:
        if weight.dtype.is_floating:
            value = random_weight(rng, owner[weight.ref()], weight)
            weight.assign(value.astype(np.float32, copy=False))
    for layer in net.submodules:
        if isinstance(layer, layers.Normalization):
            layer.finalize_state()


def calibrate(net: keras.Model, inputs: tf.Tensor | Sequence[np.ndarray]) -> None:
    """Set batch-norm moving statistics to those of one batch, with dropout off."""
    norms = [m for m in net.submodules if isinstance(m, layers.BatchNormalization)]
    if not norms:
        return
    drops = [m for m in net.submodules if isinstance(m, layers.Dropout)]
    knobs = [(m, "momentum", m.momentum) for m in norms] + [(m, "rate", m.rate) for m in drops]
    for layer, name, _ in knobs:
        setattr(layer, name, 0.0)
    net(inputs, training=True)
    for layer, name, value in knobs:
        setattr(layer, name, value)


def prepared(net: keras.Model, sample: Sampler, rng: Rng, **options: Any) -> Recipe:
    """A recipe for a network that takes the sampled inputs directly."""
    randomize(net, rng)
    calibrate(net, list(sample(CALIBRATION_BATCH).values()))
    return Recipe(net, sample, **options)


def application(rng: Rng, name: str, peak: float = 1.0) -> Recipe:
    """A stock ImageNet classifier; `peak` is 255 if it rescales its own input."""
    build = getattr(keras.applications, name)
    net = build(weights=None, classifier_activation=None, input_shape=(224, 224, 3))
    return prepared(net, images(rng, 224, peak), rng)


def unet(rng: Rng) -> Recipe:
    def block(x: tf.Tensor, filters: int, dilation: int = 1) -> tf.Tensor:
        x = layers.Conv2D(filters, 3, padding="same", dilation_rate=dilation)(x)
        return layers.PReLU(shared_axes=[1, 2])(layers.BatchNormalization()(x))

    image = keras.Input((96, 96, 3), name="image")
    fine = block(image, 16)
    coarse = block(layers.MaxPool2D()(fine), 32)
    x = block(block(layers.MaxPool2D()(coarse), 64), 64, dilation=2)
    x = layers.Conv2DTranspose(32, 3, strides=2, padding="same")(x)
    x = layers.ReLU()(layers.BatchNormalization()(x))
    x = block(layers.Concatenate()([x, coarse]), 32)
    x = layers.UpSampling2D(interpolation="bilinear")(x)
    x = block(layers.Concatenate()([x, fine]), 16)
    net = keras.Model(image, layers.Conv2D(4, 1)(x))
    return prepared(net, images(rng, 96), rng)


def bert(rng: Rng, vocab: int, width: int, depth: int, heads: int, length: int) -> Recipe:
    ids, mask, segments = (
        keras.Input((length,), dtype="int32", name=name) for name in ("ids", "mask", "segments")
    )
    positions = tf.cumsum(tf.ones_like(ids), axis=1, exclusive=True)
    tables = ((vocab, ids), (512, positions), (2, segments))
    x = layers.Add()([layers.Embedding(rows, width)(index) for rows, index in tables])
    x = layers.LayerNormalization(epsilon=1e-12)(x)
    visible = layers.Reshape((1, length))(mask)
    for _ in range(depth):
        y = layers.MultiHeadAttention(heads, width // heads)(x, x, attention_mask=visible)
        x = layers.LayerNormalization(epsilon=1e-12)(x + layers.Dropout(0.1)(y))
        y = layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(x))
        x = layers.LayerNormalization(epsilon=1e-12)(x + layers.Dropout(0.1)(y))
    pooled = layers.Dense(width, activation="tanh")(x[:, 0])
    net = keras.Model([ids, mask, segments], layers.Dense(16)(pooled))

    def sample(batch: int) -> Arrays:
        tokens = token_ids(rng, batch, length, vocab)
        second = np.arange(length) >= rng.integers(2, length // 2, (batch, 1))
        return {
            "ids": tokens,
            "mask": (tokens > 0).astype(np.int32),
            "segments": second.astype(np.int32),
        }

    return prepared(net, sample, rng)


def bilstm(rng: Rng) -> Recipe:
    ids = keras.Input((40,), dtype="int32", name="ids")
    x = layers.Embedding(5000, 64, mask_zero=True)(ids)
    x = layers.Bidirectional(layers.LSTM(64, return_sequences=True))(x)
    x = layers.Bidirectional(layers.LSTM(32))(x)
    net = keras.Model(ids, layers.Dense(8)(layers.Dense(32, activation="relu")(x)))
    return prepared(net, lambda batch: {"ids": token_ids(rng, batch, 40, 5000)}, rng)


def gru(rng: Rng) -> Recipe:
    series = keras.Input((30, 12), name="series")
    x = layers.GRU(32)(layers.GRU(64, return_sequences=True)(series))
    net = keras.Model(series, layers.Dense(8)(x))

    def sample(batch: int) -> Arrays:
        return {"series": rng.standard_normal((batch, 30, 12), dtype=np.float32)}

    return prepared(net, sample, rng, lower_control_flow=False)


def ssd(rng: Rng) -> Recipe:
    size, classes, keep, ratios = 128, 6, 10, (0.5, 1.0, 2.0)
    x = image = keras.Input((size, size, 3), name="image")
    heads, anchors = [], []
    for level, filters in enumerate((16, 32, 64, 96, 128)):
        conv = layers.SeparableConv2D if level else layers.Conv2D
        x = conv(filters, 3, strides=2, padding="same", use_bias=False)(x)
        x = layers.ReLU(6.0)(layers.BatchNormalization()(x))
        if level >= 2:
            head = layers.Conv2D(len(ratios) * (4 + classes), 3, padding="same")(x)
            heads.append(layers.Reshape((-1, 4 + classes))(head))
            cells = x.shape[1]
            anchors += [
                np.array([row + 0.5, col + 0.5, 3 * ratio**0.5, 3 / ratio**0.5]) / cells
                for row, col in np.ndindex(cells, cells)
                for ratio in ratios
            ]
    net = keras.Model(image, layers.Concatenate(axis=1)(heads))
    centres, extents = np.split(np.array(anchors, np.float32), 2, axis=1)

    def suppress(item: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        boxes, scores = item
        chosen = tf.image.non_max_suppression(boxes, scores, keep, iou_threshold=0.3)
        return tf.pad(chosen, [[0, keep - tf.size(chosen)]])

    def serve(image: tf.Tensor) -> Tensors:
        shift, scale, logits = tf.split(net(image), [2, 2, classes], axis=-1)
        centre = centres + 0.1 * shift * extents
        half = 0.5 * extents * tf.exp(0.2 * scale)
        boxes = tf.clip_by_value(tf.concat([centre - half, centre + half], -1), 0.0, 1.0)
        scores = tf.reduce_max(logits, -1)
        found = {"boxes": boxes, "classes": tf.argmax(logits, -1, tf.int32), "scores": scores}
        chosen = tf.map_fn(suppress, (boxes, scores), fn_output_signature=tf.int32)
        return {key: tf.gather(value, chosen, batch_dims=1) for key, value in found.items()}

    return prepared(net, images(rng, size), rng, serve=serve)


def audio_stft(rng: Rng) -> Recipe:
    rate, bands = 16000, 40

    def log_mel(wave: tf.Tensor) -> tf.Tensor:
        spectrum = tf.abs(tf.signal.stft(wave, frame_length=400, frame_step=160, fft_length=512))
        mel = tf.signal.linear_to_mel_weight_matrix(bands, 257, rate, 60.0, 7600.0)
        return tf.math.log(tf.tensordot(spectrum, mel, 1) + 1e-3)

    def sample(batch: int) -> Arrays:
        pitch = rng.uniform(100, 6000, (batch, 5, 1))
        tones = np.sin(2 * np.pi * pitch * np.arange(rate) / rate).mean(axis=1)
        return {"wave": (tones + rng.normal(0, 0.02, tones.shape)).astype(np.float32)}

    x = features = keras.Input((98, bands))
    for dilation in (1, 2, 4):
        x = layers.Conv1D(64, 3, padding="causal", dilation_rate=dilation)(x)
        x = layers.ReLU()(layers.BatchNormalization()(x))
    x = layers.GlobalAveragePooling1D()(layers.MaxPool1D()(x))
    net = keras.Model(features, layers.Dense(12)(x))
    randomize(net, rng)
    calibrate(net, log_mel(sample(CALIBRATION_BATCH)["wave"]))
    return Recipe(net, sample, serve=lambda wave: {"logits": net(log_mel(wave))})
