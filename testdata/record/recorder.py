"""Builds small TensorFlow graphs and records them, with TensorFlow's own outputs, as cases.

A topic's script ends with `main("topic", cases)` and is run as `python topic.py [REGEX]`.
../README.md describes the files that it writes.
"""

import re
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from case_file import CASES, write_case

ALL = ("cpu", "wasm", "webgl", "webgpu")

Backends = Sequence[str]


class Builder:
    """Hands out seeded placeholders and constants, and remembers what to feed."""

    def __init__(self, name: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.feeds: dict[tf.Tensor, np.ndarray] = {}
        self.switches: dict[tf.Tensor, Any] = {}
        self.keys: dict[str, Any] = {}
        self.edits: list[Callable[[tf.compat.v1.GraphDef], None]] = []

    def feed(self, value: Any, declared: Sequence[int | None] | str | None = None) -> tf.Tensor:
        """An input. `declared` is the shape that the graph knows, or "any" for no rank."""
        value = np.asarray(value)
        dtype = tf.string if value.dtype.kind in "OUS" else value.dtype
        shape = value.shape if declared is None else None if declared == "any" else declared
        tensor = tf.compat.v1.placeholder(dtype, shape, name=f"in{len(self.feeds)}")
        self.feeds[tensor] = value
        return tensor

    def uniform(self, shape: Sequence[int], lo: float, hi: float) -> np.ndarray:
        """Floats of three decimals, which keeps the files short."""
        return np.asarray(np.round(self.rng.uniform(lo, hi, shape), 3), np.float32)

    def f(self, *shape: int, lo: float = -2.0, hi: float = 2.0) -> tf.Tensor:
        """A float input."""
        return self.feed(self.uniform(shape, lo, hi))

    def batch(self, *shape: int) -> tf.Tensor:
        """A float input whose first dimension the graph does not know."""
        return self.feed(self.uniform(shape, -2, 2), [None, *shape[1:]])

    def i(self, *shape: int, lo: int = -9, hi: int = 10, dtype: type = np.int32) -> tf.Tensor:
        """An integer input."""
        return self.feed(np.asarray(self.rng.integers(lo, hi, shape), dtype))

    def mask(self, *shape: int) -> tf.Tensor:
        """A boolean input."""
        return self.feed(np.asarray(self.rng.random(shape) < 0.5))

    def w(self, *shape: int, lo: float = -0.5, hi: float = 0.5) -> tf.Tensor:
        """A float constant."""
        return tf.constant(self.uniform(shape, lo, hi))

    def training_input(self, tensor: tf.Tensor, value: Any) -> tf.Tensor:
        """Marks a placeholder that inference feeds `value` and that convert must remove."""
        self.switches[tensor] = value
        return tensor

    def note(self, **keys: Any) -> None:
        """Adds keys to the case, such as `refused` or `convert_args`."""
        self.keys |= keys

    def trap(self, op: str, *, throws: Backends = (), wrong: Backends = ()) -> None:
        """Says where real TF.js throws on this op, or gives wrong results, unless it is lowered."""
        kinds = {"throws": list(throws), "wrong": list(wrong)}
        self.keys.setdefault("traps", {})[op] = {kind: on for kind, on in kinds.items() if on}

    def as_op(
        self, result: tf.Tensor, op: str, inputs: Sequence[tf.Tensor], **attrs: Any
    ) -> tf.Tensor:
        """Saves `result` as one node of an op that TensorFlow cannot run, such as TF.js's Prelu."""
        tensor = tf.identity(result, name=op.strip("_"))

        def replace(graph: tf.compat.v1.GraphDef) -> None:
            node = next(node for node in graph.node if node.name == tensor.op.name)
            node.op = op
            node.input[:] = [t.name for t in inputs]
            for key, value in attrs.items():
                set_attr(node.attr[key], value)

        self.edits.append(replace)
        return tensor


Build = Callable[[Builder], Any]


def set_attr(attr: Any, value: Any) -> None:
    fields = {bool: "b", int: "i", float: "f", str: "s", tf.DType: "type"}

    def encode(item: Any) -> Any:
        if isinstance(item, tf.DType):
            return item.as_datatype_enum
        return item.encode() if isinstance(item, str) else item

    if not isinstance(value, list):
        setattr(attr, fields[type(value)], encode(value))
        return
    attr.list.SetInParent()
    for item in value:
        getattr(attr.list, fields[type(item)]).append(encode(item))


def record(folder: Path, name: str, build: Build, prefix: str = "") -> None:
    """Writes PREFIXNAME.pb and PREFIXNAME.case.json. `name` alone seeds the numbers."""
    builder = Builder(name)
    name = prefix + name
    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(build(builder))
        outputs = [tf.identity(t, name=f"out{k}") for k, t in enumerate(results)]
        config = tf.compat.v1.ConfigProto()
        # The graph as written is the truth.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.compat.v1.Session(config=config) as session:
            values = session.run(outputs, builder.feeds | builder.switches)
    graph_def = graph.as_graph_def()
    for edit in builder.edits:
        edit(graph_def)
    if builder.switches:
        builder.note(training_inputs={t.op.name: v for t, v in builder.switches.items()})
    write_case(
        folder / f"{name}.case.json",
        f"{name}.pb",
        {t.op.name: v for t, v in builder.feeds.items()},
        {t.op.name: v for t, v in zip(outputs, values, strict=True)},
        **builder.keys,
    )
    (folder / f"{name}.pb").write_bytes(graph_def.SerializeToString(deterministic=True))


def main(topic: str, cases: Mapping[str, Build], prefix: str = "") -> None:
    """Records the cases whose names match the script's argument, and goes on after a failure."""
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    failures = []
    for name, build in cases.items():
        if re.search(pattern, prefix + name):
            try:
                record(CASES / topic, name, build, prefix)
            except (tf.errors.OpError, TypeError, ValueError) as error:
                failures.append(f"{name}: {str(error)[:400]}")
    if failures:
        sys.exit("\n".join(failures))
