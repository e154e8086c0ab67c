"""Finds out what a live Keras model takes, and makes up an input where the user gives none."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Optional

import numpy as np

from ._program import Error, failure

BAD_USAGE = 2
BATCH = 2
OPEN_SIZE = 32
SMALL_ID_BOUND = 4
WORDS = ["the", "quick", "Brown", "fox,", "42"]


def keras_of(model: Any) -> Any:
    """The package that the model comes from: Keras 2 and 3 can be installed side by side."""
    for ancestor in type(model).__mro__:
        package = ancestor.__module__.partition(".")[0]
        if package in ("keras", "tf_keras") and ancestor.__name__ == "Model":
            return importlib.import_module(package)
    raise TypeError(f"tf2js converts a path or a Keras model, not a {type(model).__name__}")


def flatten(structure: Any) -> list[Any]:
    """In Keras's order, which sorts a dictionary by its keys."""
    if isinstance(structure, dict):
        structure = [structure[key] for key in sorted(structure)]
    if isinstance(structure, (list, tuple)):
        return [leaf for item in structure for leaf in flatten(item)]
    return [structure]


def refill(structure: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(structure, dict):
        return {key: refill(structure[key], leaves) for key in sorted(structure)}
    if isinstance(structure, (list, tuple)):
        items = [refill(item, leaves) for item in structure]
        return items if isinstance(structure, list) else tuple(items)
    return next(leaves)


@dataclass
class Spec:
    name: str
    shape: list[Optional[int]]
    dtype: str


@dataclass
class Inputs:
    structure: Any
    specs: list[Spec]
    arrays: list[np.ndarray]

    def arrange(self, leaves: Sequence[Any]) -> Any:
        return refill(self.structure, iter(leaves))

    def predict(self, model: Any) -> Any:
        keras = keras_of(model)
        is_keras_3 = hasattr(keras, "ops")
        tensor = keras.ops.convert_to_tensor if is_keras_3 else sys.modules["tensorflow"].constant
        tensors = [tensor(array, spec.dtype) for array, spec in zip(self.arrays, self.specs)]
        return model(self.arrange(tensors), training=False)


def needs_example(reason: str) -> Error:
    remedy = "Pass one as model.predict takes it: tf2js.convert(model, out_dir, example=x[:2])."
    return failure("usage", BAD_USAGE, reason, remedy)


def declared_inputs(model: Any) -> Any:
    """None for a subclass, and for a Sequential model that has no Input."""
    try:
        structure = getattr(model, "_functional", model).input
    except (AttributeError, ValueError):
        return None
    return structure if getattr(model, "inputs", None) else None


def declared_specs(structure: Any) -> list[Spec]:
    keyed = isinstance(structure, dict) and len(structure) == len(flatten(structure))
    names = sorted(structure) if keyed else [x.name.partition(":")[0] for x in flatten(structure)]
    return [
        Spec(name, list(x.shape), getattr(x.dtype, "name", x.dtype))
        for name, x in zip(names, flatten(structure))
    ]


def inferred_specs(example: Any) -> list[Spec]:
    """The batch is left open, and the other sizes are the example's."""
    arrays = [np.asarray(leaf) for leaf in flatten(example)]
    keyed = isinstance(example, dict) and len(example) == len(arrays)
    numbered = [f"input_{i}" for i in range(len(arrays))] if len(arrays) > 1 else ["input"]
    kinds = {"f": "float32", "O": "string", "S": "string", "U": "string"}
    return [
        Spec(name, [None, *x.shape[1:]][: x.ndim], kinds.get(x.dtype.kind, x.dtype.name))
        for name, x in zip(sorted(example) if keyed else numbered, arrays)
    ]


def synthesize(spec: Spec, layers: list[Any], rng: np.random.Generator) -> np.ndarray:
    """Whole numbers stay within every Embedding, and words come from the model's vocabularies."""
    shape = [size or (OPEN_SIZE if axis else BATCH) for axis, size in enumerate(spec.shape)]
    bounds = [
        layer.input_dim
        for layer in layers
        if "Embedding" in type(layer).__name__ and hasattr(layer, "input_dim")
    ]
    if spec.dtype == "string":
        lookups = [layer for layer in layers if hasattr(layer, "get_vocabulary")]
        known = [word for layer in lookups for word in layer.get_vocabulary()[:100] if word]
        words = [word for word in known if isinstance(word, str)] or WORDS
        return np.array(rng.choice(words, shape), object)
    if spec.dtype == "bool":
        return np.asarray(rng.random(shape) < 0.75)
    # Keras's Input is float32 unless told otherwise, also for the ids of a model with one input.
    if "int" in spec.dtype or (bounds and len(shape) == 2):
        return np.asarray(rng.integers(0, min([*bounds, 100]) if bounds else SMALL_ID_BOUND, shape))
    return np.asarray(rng.random(shape))


def as_dtype(value: Any, spec: Spec) -> np.ndarray:
    numeric = "float32" if spec.dtype == "bfloat16" else spec.dtype
    return np.asarray(value, object if spec.dtype == "string" else numeric)


def find_inputs(model: Any, example: Any) -> Inputs:
    keras_of(model)
    declared = declared_inputs(model)
    if declared is None and example is None:
        raise needs_example("this model does not declare its inputs, so it needs an example")
    specs = inferred_specs(example) if declared is None else declared_specs(declared)
    if example is None:
        layers, rng = list(model._flatten_layers()), np.random.default_rng(0)
        leaves = [synthesize(spec, layers, rng) for spec in specs]
    elif isinstance(example, dict) and set(example) == {spec.name for spec in specs}:
        leaves = [example[spec.name] for spec in specs]
    elif len(specs) == 1 and not isinstance(example, dict):
        leaves = [example]
    else:
        leaves = flatten(example)
    if len(leaves) != len(specs):
        raise needs_example(f"the model takes {len(specs)} inputs, not {len(leaves)}")
    arrays = [as_dtype(leaf, spec) for leaf, spec in zip(leaves, specs)]
    return Inputs(example if declared is None else declared, specs, arrays)
