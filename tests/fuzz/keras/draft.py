"""A random Keras model under construction, and the registry of generators that add to it."""

import importlib
import inspect
import random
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


def dtype_of(x: Any) -> str:
    return str(getattr(x.dtype, "name", x.dtype))


def describe(value: Any) -> str:
    """Spells an argument or a callee for the report of a miss."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, np.ndarray):
        return f"array({value.tolist()}, {value.dtype})"
    if hasattr(value, "_keras_history"):
        return f"<{value._keras_history[0].name} {dtype_of(value)}{list(value.shape)}>"
    if hasattr(value, "get_config"):
        return f"{type(value).__name__}({value.name})"
    return str(getattr(value, "__name__", repr(value)))


class Draft:
    """All that is random here comes from the seed, so a seed gives the same model again."""

    def __init__(self, version: int, seed: int) -> None:
        self.version = version
        self.keras: Any = importlib.import_module("keras" if version == 3 else "tf_keras")
        self.layers = self.keras.layers
        self.rng = random.Random(seed)
        self.arrays = np.random.default_rng(seed)
        self.inputs: list[Any] = []
        self.feeds: list[np.ndarray] = []
        self.results: list[Any] = []  # of the steps so far; later steps may take them
        self.taken: list[Any] = []
        self.log: list[str] = []
        self.has_mask = False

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
                if parameter.name not in kwargs or parameter.kind == parameter.KEYWORD_ONLY:
                    break
                args += (kwargs.pop(parameter.name),)
        spelled = [*map(describe, args), *(f"{k}={describe(v)}" for k, v in kwargs.items())]
        self.log.append(f"{describe(callee)}({', '.join(spelled)})")
        return callee(*args, **kwargs)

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

    def finish(self) -> Any:
        """Returns the model, with random weights. Every result that no step took is an output."""
        taken = {id(x) for x in self.taken}
        unique = {id(x): x for x in self.results}
        outputs = [x for key, x in unique.items() if key not in taken or self.chance(0.3)]
        model = self.keras.Model(self.inputs, outputs or self.results[-1:])
        for weight in model.weights:
            if "float" in dtype_of(weight):
                low, high = (0.5, 1.5) if "variance" in weight.name else (-0.8, 0.8)
                weight.assign(self.arrays.uniform(low, high, tuple(weight.shape)))
        return model


@dataclass
class Generator:
    """Adds one step to a draft, and returns its tensor or tensors."""

    name: str  # as in layers.def; or as in functions.def, followed by ()
    version: int
    build: Callable[[Draft], Any]


GENERATORS: list[Generator] = []
Builder = Callable[[Draft, str], Any]


def generates(names: str, versions: Sequence[int] = (2, 3)) -> Callable[[Builder], Builder]:
    """Registers a generator under each of the names. It is called with the draft and that name."""

    def register(build: Builder) -> Builder:
        def bound(name: str) -> Callable[[Draft], Any]:
            return lambda draft: build(draft, name)

        GENERATORS.extend(Generator(n, v, bound(n)) for n in names.split() for v in versions)
        return build

    return register
