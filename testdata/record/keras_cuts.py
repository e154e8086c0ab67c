"""Keras models with layers that are refused, or with dictionaries, for keras_cuts.test.mjs."""

from typing import Any

import numpy as np
from keras_recorder import FOLDER, Case, Net, deflate, randomize
from case_file import write_case

FIXTURES = FOLDER.parent.parent / "keras"


def save(name: str, model: Any, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
    model.save(FIXTURES / name)
    if name.endswith(".keras"):
        deflate(FIXTURES / name, Case(lambda n: model), model)
    tensors = {key: np.asarray(value) for key, value in outputs.items()}
    write_case(FIXTURES / f"{name}.json", name, inputs, tensors)


def record_custom(version: int, suffix: str) -> None:
    """A custom layer with weights, named as one of Keras's, is called twice in a nested model."""
    n = Net("custom", version)
    nn = n.layers

    class Dense(n.keras.layers.Layer):  # type: ignore[name-defined,misc]
        def build(self, shape: Any) -> None:
            self.gain = self.add_weight(name="gain", shape=(3,))

        def call(self, x: Any) -> Any:
            return x * self.gain

    first, mine, inner = nn.Dense(3, name="first"), Dense(name="mine"), nn.Dense(4, name="inner")
    x = n.keras.Input((3,), name="block_input")
    block = n.keras.Model(x, inner(mine(mine(x))), name="block")
    model = n.keras.Sequential([n.f(2), first, block, nn.Dense(2, name="head")])
    randomize(model, n.rng)
    feed = n.feeds[0]
    outputs = {"first": first(feed), "mine": mine(mine(first(feed))), "head": model(feed)}
    save(f"cut_keras{version}.{suffix}", model, {"in0": feed}, outputs)


def record_text() -> None:
    """Two layers that are refused for their settings, on branches of their own."""
    n = Net("text", 3)
    nn, text = n.layers, n.text(["b a", "a"])

    def shout(x: Any) -> Any:
        return x

    tokens = nn.TextVectorization(standardize=shout, vocabulary=["a", "b"], name="tokens")
    embedded = nn.Embedding(4, 2, mask_zero=True)(tokens(text))
    salted = nn.Hashing(3, salt=1, name="salted")(text)
    model = n.keras.Model(text, [nn.GlobalMaxPooling1D(name="pool")(embedded), salted])
    randomize(model, n.rng)
    feed = n.feeds[0]
    save("cut_text.keras", model, {"in0": feed}, {"tokens": tokens(feed), "pool": model(feed)[0]})


def record_dictionaries(version: int, suffix: str) -> None:
    """The key "left" of an output is also the name of another layer, which keeps it."""
    n = Net("dictionaries", version)
    a, b = n.f(2), n.f(2)
    left, right = n.layers.Dense(1, name="left")(a), n.layers.Dense(2, name="right")(b)
    model = n.keras.Model({"query": b, "item": a}, {"score": left, "left": right})
    randomize(model, n.rng)
    feeds = {"item": n.feeds[0], "query": n.feeds[1]}
    results = model(feeds)
    outputs = {"score": results["score"], "right": results["left"]}
    save(f"dictionaries_keras{version}.{suffix}", model, feeds, outputs)


record_custom(2, "h5")
record_custom(3, "keras")
record_text()
record_dictionaries(2, "h5")
record_dictionaries(3, "keras")
