"""A random Keras model under construction, and the registry of generators that add to it."""

import importlib
import inspect
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

T = TypeVar("T")
Shape = Sequence[int | None]

BATCH = 2
FLOATS = ("float32",)
SIGNED = ("float32", "float32", "int32", "int64")
INTEGERS = ("int32", "int32", "int64", "uint8", "int8", "int16")
NUMBERS = ("float32", "float32", "float32", "float64", *INTEGERS)
ANY_DTYPE = (*NUMBERS, "bool")
ATTEMPTS = 4  # at a step, since generators also try what Keras rejects


def dtype_of(x: Any) -> str:
    return str(getattr(x.dtype, "name", x.dtype))


def describe(value: Any) -> str:
    """Spells an argument or a callee for the report of a miss."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {describe(item)}' for key, item in value.items())}}}"
    if isinstance(value, np.ndarray):
        return f"array({value.tolist()}, {value.dtype})"
    if hasattr(value, "_keras_history"):
        return f"<{value._keras_history[0].name} {dtype_of(value)}{list(value.shape)}>"
    if hasattr(value, "get_config"):
        return f"{type(value).__name__}({value.name})"
    return str(getattr(value, "__name__", repr(value)))


class Draft:
    """All that is random here comes from the seed, so a seed gives the same model again."""

    def __init__(self, version: int, seed: int, depth: int = 0) -> None:
        self.version = version
        self.depth = depth  # how many models are around this one
        self.keras: Any = importlib.import_module("keras" if version == 3 else "tf_keras")
        self.layers = self.keras.layers
        self.rng = random.Random(seed)
        self.arrays = np.random.default_rng(seed)
        self.inputs: list[Any] = []
        self.feeds: list[np.ndarray] = []
        self.results: list[Any] = []  # of the steps so far; later steps may take them
        self.outputs: list[Any] = []  # those of the results that the model returns
        self.taken: list[Any] = []
        self.log: list[str] = []
        self.has_mask = False
        self.rounding = 0.0  # the relative error of its coarsest dtype policy below float32
        self.adapted: list[Any] = []  # the layers whose weights come from data
        self.whole: Any = None  # a model to save as it is
        self.input_keys: list[str] = []  # if the model takes a dict

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: T) -> T:
        return self.rng.choice(choices)

    def some(self, **choices: Sequence[Any]) -> dict[str, Any]:
        """Returns about half of the keywords, each with one of its choices."""
        return {key: self.pick(*values) for key, values in choices.items() if self.chance(0.5)}

    def values(self, shape: Shape, dtype: str = "float32") -> np.ndarray:
        """Returns small values, but 8-bit integers over their whole range, so that they wrap."""
        sizes = [BATCH if size is None else size for size in shape]
        if dtype == "bool":
            return np.asarray(self.arrays.random(sizes) < 0.5)
        if "float" in dtype:
            return np.asarray(self.arrays.uniform(-3, 3, sizes), dtype)
        low, high = {"uint8": (0, 256), "int8": (-128, 128)}.get(dtype, (-5, 6))
        return np.asarray(self.arrays.integers(low, high, sizes), dtype)

    def feed(self, value: np.ndarray, shape: Shape | None = None) -> Any:
        """Adds an input. `shape`, without the batch, is what the model knows of it."""
        dtype = "string" if value.dtype.kind in "OSU" else value.dtype.name
        known = value.shape[1:] if shape is None else tuple(shape)
        self.inputs.append(self.keras.Input(known, dtype=dtype, name=f"in{len(self.inputs)}"))
        self.feeds.append(value)
        return self.inputs[-1]

    def input(self, shape: Shape, dtype: str = "float32") -> Any:
        """Adds an input of random values. `shape` leaves out the batch."""
        return self.feed(self.values([BATCH, *shape], dtype), shape)

    def ids(self, shape: Sequence[int], low: int, high: int, dtype: str = "int32") -> Any:
        """Adds an input of integers in [low, high)."""
        return self.feed(self.arrays.integers(low, high, (BATCH, *shape)).astype(dtype))

    def masked(self, steps: int, width: int) -> Any:
        """Returns a sequence with a mask, in which each row has a real step."""
        ids = self.arrays.integers(0, 3, (BATCH, steps)).astype("int32")
        ids[:, self.rng.randrange(steps)] = 3
        self.has_mask = True
        return self.call(self.layers.Embedding(4, width, mask_zero=True), self.feed(ids))

    def reuse(self, fits: Callable[[Any], bool]) -> Any:
        """Mostly returns an earlier tensor that fits, and otherwise None."""
        found = [x for x in self.results if fits(x)] or [x for x in self.inputs if fits(x)]
        if not found or self.chance(0.2):
            return None
        self.taken.append(self.pick(*found))
        return self.taken[-1]

    def tensor(self, dtypes: Sequence[str] = FLOATS, ranks: Sequence[int] = (2, 3, 4)) -> Any:
        """Returns a tensor with the batch first and its other sizes known. Ranks count all."""

        def fits(x: Any) -> bool:
            shape = list(x.shape)
            is_usual = len(shape) in ranks and shape[0] is None and all(shape[1:])
            return is_usual and dtype_of(x) in dtypes

        x = self.reuse(fits)
        if x is not None:
            return x
        shape = [self.pick(1, 2, 3, 3, 4) for _ in range(self.pick(*ranks) - 1)]
        dtype = self.pick(*dtypes)
        if len(shape) == 2 and dtype == "float32" and self.chance(0.3):
            return self.masked(*shape)
        return self.input(shape, dtype)

    def shaped(self, shape: Shape, dtypes: Sequence[str] = FLOATS) -> Any:
        """Returns a tensor of this shape, which leaves out the batch."""
        x = self.reuse(lambda x: list(x.shape) == [None, *shape] and dtype_of(x) in dtypes)
        return self.input(shape, self.pick(*dtypes)) if x is None else x

    def call(self, callee: Any, *args: Any, **kwargs: Any) -> Any:
        """Calls a layer or a function, with some of the keywords passed by position instead."""
        if kwargs and self.chance(0.5):
            signature = inspect.signature(getattr(callee, "call", callee))
            for parameter in list(signature.parameters.values())[len(args) :]:
                # Model.predict of Keras 3 passes `training` again, by keyword.
                if parameter.name == "training" and self.version == 3:
                    break
                if parameter.name not in kwargs or parameter.kind == parameter.KEYWORD_ONLY:
                    break
                args += (kwargs.pop(parameter.name),)
        spelled = [*map(describe, args), *(f"{k}={describe(v)}" for k, v in kwargs.items())]
        self.log.append(f"{describe(callee)}({', '.join(spelled)})")
        return callee(*args, **kwargs)

    def note(self, layer: Any, settings: dict[str, Any]) -> None:
        self.log.append(f"{describe(layer)} = {describe(settings)}")

    def adapt(self, layer: Any, data: np.ndarray) -> None:
        self.log.append(f"{layer.name}.adapt({describe(data) if data.size < 10 else '...'})")
        layer.adapt(tf.constant(data))
        self.adapted.append(layer)

    def add_step(self, generator: "Generator") -> None:
        """If Keras raises an error, the draft is left as it was."""
        lists: list[list[Any]] = [self.inputs, self.feeds, self.taken, self.log]
        lengths = [len(items) for items in lists]
        try:
            self.results += tf.nest.flatten(generator.build(self))
        except Exception:
            for items, length in zip(lists, lengths):
                del items[length:]
            raise

    def add_steps(self, generators: Sequence["Generator"]) -> list[str]:
        """Returns the names of those that Keras accepted. Raises its error for the first."""
        used: list[str] = []
        for generator in generators:
            for attempt in range(0 if self.whole else ATTEMPTS):
                try:
                    self.add_step(generator)
                    used.append(generator.name)
                    break
                except Exception:  # Keras and TensorFlow raise errors of every class
                    if not used and attempt == ATTEMPTS - 1:
                        raise
        return used

    def keys(self, count: int) -> list[str]:
        """Returns keys for a dict, which are not in sorted order."""
        return [f"key{k}" for k in self.rng.sample(range(count + 10), count)]

    def arrange(self, items: list[Any]) -> Any:
        """Puts one item for each input into the structure that the model takes."""
        if self.input_keys:
            return dict(zip(self.input_keys, items))
        return items if len(items) > 1 else items[0]

    def assemble(self) -> Any:
        """Returns the model. Every result that no step took is an output."""
        taken = {id(x) for x in self.taken}
        unique = {id(x): x for x in self.results}
        kept = [x for key, x in unique.items() if key not in taken or self.chance(0.3)]
        outputs: Any = kept or self.results[-1:]
        if self.chance(0.2):
            self.input_keys = self.pick(self.keys(len(self.inputs)), [x.name for x in self.inputs])
        if self.chance(0.2):
            outputs = dict(zip(self.keys(len(outputs)), outputs))
        elif len(outputs) == 1 and self.chance(0.7):
            outputs = outputs[0]
        self.outputs = tf.nest.flatten(outputs)
        inputs = self.arrange(self.inputs)
        model = self.keras.Model(inputs, outputs)
        self.note(model, {"inputs": inputs, "outputs": outputs})
        return model

    def finish(self) -> Any:
        """Returns the model, with random weights except where data gave them."""
        model = self.whole or self.assemble()
        layers = [part for layer in self.adapted for part in layer._flatten_layers()]
        kept = {id(weight) for layer in layers for weight in layer.weights}
        for weight in model.weights:
            if hasattr(weight, "assign") and "float" in dtype_of(weight) and id(weight) not in kept:
                is_positive = re.search("variance|stddev|_scale|amax", weight.name)
                low, high = (0.5, 1.5) if is_positive else (-0.8, 0.8)
                weight.assign(tf.cast(self.arrays.uniform(low, high, weight.shape), weight.dtype))
        return model


@dataclass
class Generator:
    """Adds one step to a draft, and returns its tensor or tensors."""

    name: str  # as in layers.def; or as in functions.def, followed by ()
    version: int
    build: Callable[[Draft], Any]


GENERATORS: list[Generator] = []
Builder = Callable[[Draft, str], Any]


def generates(
    names: str, versions: Sequence[int] = (2, 3), turns: int = 1
) -> Callable[[Builder], Builder]:
    """Registers a generator under each of the names. It is called with the draft and that name.

    One with much to vary takes several turns for each turn of the others.
    """

    def register(build: Builder) -> Builder:
        def bound(name: str) -> Callable[[Draft], Any]:
            return lambda draft: build(draft, name)

        for name in names.split() * turns:
            GENERATORS.extend(Generator(name, version, bound(name)) for version in versions)
        return build

    return register
