"""Random shapes and inputs, on both sides of the sizes at which TF.js picks another kernel."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from recorder import Builder

T = TypeVar("T")

# Vectors of 4, shared memory under 128, tiles of 32, and workgroups of 64.
LAST_SIZES = (1, 2, 3, 4, 5, 8, 12, 33, 64, 130, 132)
MOST_ELEMENTS = 6000
FLOATS = ("float", "float", "cast")  # "cast" is int32 made float32, which webgpu only relabels
NUMBERS = (*FLOATS, "int")
PLAIN = (*NUMBERS, "bool")


class Draw:
    def __init__(self, builder: Builder) -> None:
        self.b, self.rng = builder, builder.rng

    def pick(self, *options: T) -> T:
        return options[self.rng.integers(len(options))]

    def between(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def flag(self) -> bool:
        return self.pick(False, True)

    def shape(self, least_rank: int = 0, most_rank: int = 6) -> list[int]:
        rank = self.between(least_rank, most_rank)
        while True:
            sizes = [self.pick(1, 2, 2, 3, 3, 4, 5, 9, 34) for _ in range(rank - 1)]
            sizes += [self.pick(*LAST_SIZES)][:rank]
            if math.prod(sizes) <= MOST_ELEMENTS:
                return sizes

    def broadcastable(self, shape: Sequence[int]) -> list[int]:
        tail = list(shape[self.pick(0, 0, max(len(shape) - 1, 0), self.between(0, len(shape))) :])
        return tail if self.flag() else [self.pick(size, size, 1) for size in tail]

    def axis(self, shape: Sequence[int]) -> int:
        return self.between(-len(shape), len(shape) - 1)

    def axes(self, shape: Sequence[int]) -> list[int]:
        return [axis for axis in range(len(shape)) if self.flag()]

    def tensor(self, kind: str, shape: Sequence[int], lo: float = -3, hi: float = 3) -> tf.Tensor:
        if kind == "bool":
            return self.b.mask(*shape)
        if kind == "float":
            return self.b.f(*shape, lo=lo, hi=hi)
        if kind == "string":
            return self.b.feed(self.rng.choice(["a", "Bc", "", "é d"], shape).astype(object))
        whole = self.b.i(*shape, lo=math.ceil(lo), hi=math.floor(hi) + 1)
        return whole if kind == "int" else tf.cast(whole, tf.float32)

    def indices(self, shape: Sequence[int], bound: int) -> tf.Tensor:
        return self.b.i(*shape, lo=0, hi=bound)

    def coordinates(self, shape: Sequence[int], most: int) -> np.ndarray:
        """Distinct positions in a tensor of this shape, in order."""
        count = min(most, math.prod(shape))
        flat = np.sort(self.rng.choice(math.prod(shape), count, replace=False))
        return np.stack(np.unravel_index(flat, shape), -1).astype(np.int32)


Generator = Callable[[Draw], Any]
GENERATORS: dict[str, tuple[Generator, int]] = {}


def sweeps(name: str, cases: int) -> Callable[[Generator], Generator]:
    def register(generator: Generator) -> Generator:
        GENERATORS[name] = (generator, cases)
        return generator

    return register
