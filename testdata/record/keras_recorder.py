"""Saves small seeded Keras models as cases, with the outputs that Keras itself predicts."""

import io
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras2
from case_file import CASES, write_case

FOLDER = CASES / "keras"


class Net:
    """One library's layers, and inputs that remember what to feed."""

    def __init__(self, name: str, version: int) -> None:
        self.version = version
        self.keras = keras3 if version == 3 else keras2
        self.layers = self.keras.layers
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.inputs: list[Any] = []
        self.feeds: list[np.ndarray] = []

    def feed(self, value: np.ndarray, declared: Sequence[int | None] | None = None) -> Any:
        """An input with a batch of 2. `declared` is the shape that the model knows."""
        shape = value.shape[1:] if declared is None else tuple(declared)
        name = f"in{len(self.inputs)}"
        dtype = "string" if value.dtype == object else value.dtype.name
        self.inputs.append(self.keras.Input(shape, dtype=dtype, name=name))
        self.feeds.append(value)
        return self.inputs[-1]

    def floats(self, *shape: int) -> np.ndarray:
        return np.round(self.rng.uniform(-3, 3, (2, *shape)), 2).astype(np.float32)

    def f(self, *shape: int) -> Any:
        return self.feed(self.floats(*shape))

    def ids(self, rows: Sequence[Any]) -> Any:
        return self.feed(np.array(rows, np.int32))

    def text(self, rows: Sequence[Any]) -> Any:
        return self.feed(np.array(rows, object))

    def padded(self, width: int = 3) -> Any:
        """A masked sequence, with padding at its start, in its middle and at its end."""
        rows = (
            [[0, 3, 0, 2, 1], [4, 1, 2, 0, 0]]
            if self.inputs
            else [[1, 4, 0, 3, 0], [0, 0, 2, 4, 1]]
        )
        return self.layers.Embedding(5, width, mask_zero=True)(self.ids(rows))

    def each(self, x: Any, names: str, *args: Any, **kwargs: Any) -> list[Any]:
        """Applies each of the named layers that this library has."""
        classes = [getattr(self.layers, name, None) for name in names.split()]
        return [layer(*args, **kwargs)(x) for layer in classes if layer]


@dataclass
class Case:
    """`build` returns a model or its outputs. A form such as "2.h5" is a version and a suffix."""

    build: Callable[[Net], Any]
    forms: str = "2.h5 3.keras"
    keys: dict[str, Any] = field(default_factory=dict)
    edit: Callable[[h5py.File, Any], None] | None = None  # changes the saved HDF5 file
    needs_xla: bool = False  # for what TensorFlow's own CPU kernels lack
    finish: Callable[[Any], None] | None = None  # changes the model once it has its weights


def randomize(model: Any, rng: np.random.Generator) -> None:
    for weight in model.weights:
        # What adapt() finds in Keras 2 has no dtype or no fixed shape.
        if "float" in str(getattr(weight, "dtype", "")) and None not in tuple(weight.shape):
            low, high = (0.5, 1.5) if "variance" in weight.name else (-0.8, 0.8)
            weight.assign(np.round(rng.uniform(low, high, tuple(weight.shape)), 2))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()


def output_names(model: Any) -> list[str]:
    """Keras 3 repeats the name of a layer with several outputs, which Keras 2 numbers."""
    if "output_layers" not in model.get_config():
        return [model.layers[-1].name]
    text = json.dumps(model.get_config()["output_layers"], sort_keys=True)
    names = re.findall(r'\["([^"]+)", \d+, \d+\]', text)
    unique: list[str] = []
    for name in names:
        candidates = [name] + [f"{name}_{k}" for k in range(1, len(names) + 1)]
        unique.append(next(c for c in candidates if c not in unique))
    return unique


def deflate(path: Path, case: Case, model: Any) -> None:
    """Keras stores an archive's files as they are, and they are mostly padding."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    if case.edit:
        weights = io.BytesIO(files["model.weights.h5"])
        with h5py.File(weights, "r+") as file:
            case.edit(file, model)
        files["model.weights.h5"] = weights.getvalue()
    metadata = json.loads(files["metadata.json"])
    files["metadata.json"] = json.dumps({"keras_version": metadata["keras_version"]}).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def edit_config(file: h5py.File, change: Callable[[Any], None]) -> None:
    config = json.loads(file.attrs["model_config"])
    change(config)
    file.attrs["model_config"] = json.dumps(config)


def record(name: str, case: Case, form: str) -> None:
    version, suffix = form.split(".")
    net = Net(name, int(version))
    net.keras.backend.clear_session()
    built = case.build(net)
    model = (
        built
        if isinstance(built, net.keras.Model)
        else net.keras.Model(net.inputs, tf.nest.flatten(built))
    )
    randomize(model, net.rng)
    if case.finish:
        case.finish(model)
    path = FOLDER / f"{name}_keras{version}.{suffix}"
    FOLDER.mkdir(exist_ok=True)
    model.save(path)
    if suffix == "keras":
        deflate(path, case, model)
    elif case.edit:
        with h5py.File(path, "r+") as file:
            case.edit(file, model)
    if case.needs_xla:
        model.compile(jit_compile=True)
    feeds = [tf.constant(feed) for feed in net.feeds]
    results = tf.nest.flatten(model.predict(feeds if len(feeds) > 1 else feeds[0], verbose=0))
    input_names = [x.name for x in net.inputs] or [f"{model.layers[0].name}_input"]
    write_case(
        FOLDER / f"{name}_keras{version}_{suffix}.case.json",
        path.name,
        dict(zip(input_names, net.feeds, strict=True)),
        dict(zip(output_names(model), results, strict=True)),
        **({"ordered": True} | case.keys),
    )


def is_wanted(name: str) -> bool:
    return bool(re.search(sys.argv[1] if len(sys.argv) > 1 else "", name))


def main(cases: dict[str, Case]) -> None:
    """Records the cases whose names match the script's argument."""
    failures = []
    for name, case in cases.items():
        for form in case.forms.split():
            try:
                if is_wanted(f"{name}_keras{form}"):
                    record(name, case, form)
            except (tf.errors.OpError, AttributeError, TypeError, ValueError) as error:
                failures.append(f"{name} {form}: {str(error)[-400:]}")
    if failures:
        sys.exit("\n".join(failures))
