"""Generators for the layers that prepare text and categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from draft import BATCH, NUMBERS, Draft, dtype_of, generates
from settings import construct, draw

WORDS = ("a", "b", "cat", "The", "the", "", "-", "café", "É", "it's", "x,y", "[UNK]", "7")
INTEGERS = (0, 1, 3, 7, -1, -5, 12, 100)
SHAPES: list[list[int]] = [[], [1], [1], [3], [3], [2, 1], [2, 3]]


def sample(d: Draft, items: Sequence[Any], shape: Sequence[int]) -> np.ndarray:
    values = d.rng.choices(items, k=int(np.prod(shape)))
    return np.array(values, object if isinstance(items[0], str) else "int64").reshape(shape)


def categories(d: Draft, items: Sequence[Any], shape: Sequence[int] | None = None) -> Any:
    shape = d.pick(*SHAPES) if shape is None else shape
    value = sample(d, items, [BATCH, *shape])
    return d.feed(value if value.dtype == object else value.astype(d.pick("int32", "int64")))


def sentences(d: Draft, count: int) -> np.ndarray:
    gaps = (" ", " ", " ", "  ", "\t", "\n", ". ")
    texts = [d.pick(*gaps).join(d.rng.choices(WORDS, k=d.rng.randrange(5))) for _ in range(count)]
    return np.array(texts, object)


def encode(d: Draft, layer: Any, x: Any, **kwargs: Any) -> list[Any]:
    """Calls the layer, and at times what would follow it in a model."""
    y = d.call(layer, x, **kwargs)
    if getattr(layer, "output_mode", "int") != "int":
        return [d.call(d.layers.Dense(2), y) if y.shape[-1] and d.chance(0.3) else y]
    if getattr(layer, "invert", False) or len(y.shape) != 2 or d.chance(0.6):
        return [y]
    d.has_mask = True
    vectors = d.call(d.layers.Embedding(64, 2, mask_zero=True), y)
    return [vectors, d.call(d.layers.GlobalAveragePooling1D(), vectors)]


def with_vocabulary(
    d: Draft, name: str, settings: dict[str, Any], tokens: Sequence[Any], corpus: np.ndarray
) -> Any:
    """Returns a layer whose vocabulary is a setting, is set later, or is adapted."""
    special = (settings.get("mask_token"), settings.get("oov_token"), "", "[UNK]", -1)
    given: dict[str, Any] = {"vocabulary": d.rng.sample([t for t in tokens if t not in special], 4)}
    if settings.get("output_mode") == "tf_idf":
        given["idf_weights"] = d.arrays.uniform(0.1, 2, 4).round(2).tolist()
    if d.chance(0.4):
        return construct(d, name, settings | given)
    layer = construct(d, name, settings)
    if d.chance(0.5):
        d.adapt(layer, corpus)
    else:
        d.log.append(f"{layer.name}.set_vocabulary({given})")
        layer.set_vocabulary(**given)
        d.adapted.append(layer)
    return layer


@generates("StringLookup IntegerLookup", turns=3)
def lookup(d: Draft, name: str) -> Any:
    items: Sequence[Any] = WORDS if name == "StringLookup" else INTEGERS
    settings = draw(d, name, [])
    x = categories(d, range(-1, 9) if settings.get("invert") else items)
    return encode(d, with_vocabulary(d, name, settings, items, sample(d, items, [4, 2])), x)


@generates("TextVectorization", turns=4)
def text_vectorization(d: Draft, name: str) -> Any:
    settings = draw(d, name, [])
    x = d.feed(sentences(d, BATCH).reshape(d.pick([BATCH], [BATCH, 1])))
    if settings.get("split", "") is None and d.chance(0.5):
        x = categories(d, WORDS, [3])
    return encode(d, with_vocabulary(d, name, settings, WORDS, sentences(d, 5)), x)


@generates("Hashing", turns=2)
def hashing(d: Draft, name: str) -> Any:
    settings, is_text = draw(d, name, []), d.chance(0.5)
    if is_text and "mask_value" in settings:
        settings["mask_value"] = d.pick("", "a")
    return encode(d, construct(d, name, settings), categories(d, WORDS if is_text else INTEGERS))


@generates("HashedCrossing")
def hashed_crossing(d: Draft, name: str) -> Any:
    shape = [1] * d.pick(0, 1)
    inputs = [categories(d, WORDS if d.chance(0.5) else INTEGERS, shape) for _ in range(2)]
    return encode(d, construct(d, name, draw(d, name, [])), d.pick(list, tuple)(inputs))


@generates("CategoryEncoding", turns=2)
def category_encoding(d: Draft, name: str) -> Any:
    shape = d.pick(*SHAPES)
    x = d.ids(shape, d.pick(0, 0, 0, -1), d.pick(4, 4, 8), d.pick(*NUMBERS))
    layer = construct(d, name, draw(d, name, [], "num_tokens output_mode"))
    is_weighted = layer.output_mode == "count" and d.chance(0.4)
    return encode(d, layer, x, **({"count_weights": d.input(shape)} if is_weighted else {}))


@generates("Discretization", turns=2)
def discretization(d: Draft, name: str) -> Any:
    x, settings = d.input(d.pick(*SHAPES), d.pick(*NUMBERS)), draw(d, name, [])
    if "num_bins" not in settings:
        settings["bin_boundaries"] = sorted(d.rng.sample([-2, -0.5, 0, 0.0, 1, 2.5], d.pick(1, 3)))
    layer = construct(d, name, settings)
    if "num_bins" in settings:
        d.adapt(layer, d.values([20, 1]))
    return encode(d, layer, x)


def feature(d: Draft) -> tuple[Any, np.ndarray]:
    """Returns one feature of a FeatureSpace, and eight values of it."""
    space, mode = d.keras.utils.FeatureSpace, {"output_mode": d.pick("one_hot", "one_hot", "int")}
    floats, words, numbers = d.values([8, 1]), sample(d, WORDS, [8, 1]), sample(d, INTEGERS, [8, 1])
    kind, settings, values = d.pick(
        ("float", {}, floats),
        ("float_normalized", {}, floats),
        ("float_rescaled", {"scale": 0.5, "offset": 1}, floats),
        ("float_discretized", {"num_bins": 3} | mode, floats),
        ("integer_categorical", d.some(max_tokens=[3], num_oov_indices=[2]) | mode, numbers),
        ("string_categorical", d.some(max_tokens=[3], num_oov_indices=[2]) | mode, words),
        ("integer_hashed", {"num_bins": 4} | mode, numbers),
        ("string_hashed", {"num_bins": 4} | mode, words),
    )
    d.log.append(f"FeatureSpace.{kind}({settings})")
    return getattr(space, kind)(**settings), values


@generates("FeatureSpace")
@generates("TFDIdentity TFDConcat", [3])
def feature_space(d: Draft, _: str) -> Any:
    """The last two are layers that a FeatureSpace is made of."""
    drawn = {f"{letter}{len(d.inputs)}": feature(d) for letter in d.rng.sample("abcd", 3)}
    crossable = [key for key, (_, values) in drawn.items() if values.dtype != np.float32]
    settings = {"output_mode": d.pick("concat", "concat", "dict"), "crossing_dim": 4}
    if len(crossable) > 1 and d.chance(0.5):
        settings["crosses"] = [tuple(crossable[:2])]
    space = d.keras.utils.FeatureSpace({key: one for key, (one, _) in drawn.items()}, **settings)
    d.log.append(f"FeatureSpace({settings})")
    data = {key: values for key, (_, values) in drawn.items()}
    space.adapt(tf.data.Dataset.from_tensor_slices(data).batch(8))
    d.adapted.append(space)
    if d.chance(0.3):
        return d.call(space, {key: d.feed(values[:BATCH]) for key, values in data.items()})
    for key, x in space.get_inputs().items():
        d.inputs.append(x)
        d.feeds.append(data[key][:BATCH].astype(dtype_of(x).replace("string", "object")))
    return space.get_encoded_features()
