"""Converts a Keras model that is in memory, and holds the result to its own predictions."""

import contextlib
import io
import json
import pathlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._examples import Inputs, find_inputs, flatten, keras_of
from ._program import Error, Path, Report, failure, run

BAD_INPUT = 3
# The options that decide how the model is read and rewritten.
SHAPING = ("to", "state", "allow_op", "allow_unknown_ops", "allow_setting", "disable_pass", "limit")


@dataclass
class Saved:
    path: pathlib.Path
    order: dict[str, list[str]]  # options that restore the order which a signature loses


def to_numpy(tensor: Any) -> np.ndarray:
    if hasattr(tensor, "detach"):  # PyTorch's
        tensor = tensor.detach().cpu()
    array = np.asarray(tensor)
    return array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array


def save_tensor(stem: pathlib.Path, array: np.ndarray) -> pathlib.Path:
    if array.dtype.kind not in "OSU":
        np.save(stem.with_suffix(".npy"), array)
        return stem.with_suffix(".npy")
    texts = [item.decode() if isinstance(item, bytes) else str(item) for item in array.flat]
    stem.with_suffix(".json").write_text(json.dumps({"shape": array.shape, "values": texts}))
    return stem.with_suffix(".json")


def save_tensors(folder: pathlib.Path, names: list[str], arrays: list[Any]) -> dict[str, Path]:
    folder.mkdir()
    return {
        name: save_tensor(folder / str(index), to_numpy(array))
        for index, (name, array) in enumerate(zip(names, arrays))
    }


def output_names(model: Any, results: Any, taken: list[str]) -> list[str]:
    """A dictionary's keys, or else the layers' names. No two are alike, nor like an input's."""
    count = len(flatten(results))
    layers = getattr(model, "output_names", None) or [model.layers[-1].name] * hasattr(model, "add")
    if isinstance(results, dict) and len(results) == count:
        wanted = [str(key) for key in sorted(results)]
    else:
        wanted = list(layers) if len(layers) == count else [f"output_{i}" for i in range(count)]
    names: list[str] = []
    for name in wanted:
        while name in names or name in taken:
            name += "_1"
        names.append(name)
    return names


def export(model: Any, inputs: Inputs, outputs: list[str], path: pathlib.Path) -> Saved:
    tf = sys.modules["tensorflow"]

    def serve(*tensors: Any) -> dict[str, Any]:
        return dict(zip(outputs, flatten(model(inputs.arrange(tensors), training=False))))

    specs = [tf.TensorSpec(spec.shape, spec.dtype, spec.name) for spec in inputs.specs]
    archive = keras_of(model).export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", serve, specs)
    with contextlib.redirect_stdout(io.StringIO()):  # Keras lists the endpoints
        archive.write_out(str(path))
    return Saved(path, {"inputs": [spec.name for spec in inputs.specs], "outputs": outputs})


def runs_on_tensorflow(model: Any) -> bool:
    return bool(keras_of(model).backend.backend() == "tensorflow")


def save(model: Any, inputs: Inputs, results: Any, folder: pathlib.Path, as_layers: bool) -> Saved:
    """Only an export holds Python code, and only a .keras file holds layers."""
    if runs_on_tensorflow(model) and not as_layers:
        names = output_names(model, results, [spec.name for spec in inputs.specs])
        return export(model, inputs, names, folder / "model")
    model.save(str(folder / "model.keras"))
    return Saved(folder / "model.keras", {})


def hold_to(saved: Saved, inputs: Inputs, results: Any, options: dict[str, Any]) -> None:
    """Converts once without quantizing, and fails unless that gives what Keras did."""
    folder = saved.path.parent
    options = {**saved.order, **{key: options[key] for key in SHAPING if key in options}}
    names = saved.order or {
        side: [tensor["name"] for tensor in tensors]
        for side, tensors in run("inspect", [saved.path], {}, warns=False).items()
        if side in ("inputs", "outputs")
    }
    options["feed"] = save_tensors(folder / "fed", names["inputs"], inputs.arrays)
    options["expect"] = save_tensors(folder / "expected", names["outputs"], flatten(results))
    run("convert", [saved.path, folder / "trial"], options, warns=False)


def point_to_graph(error: Error, model: Any) -> None:
    """The usual advice is to load the file and export it, but this file is about to go."""
    if "load_model" in error.report["error"].get("remedy", ""):
        error.report["error"]["remedy"] = (
            "Write a graph model, which can hold such code: tf2js.convert(model, out_dir)."
            if runs_on_tensorflow(model)
            else 'Set os.environ["KERAS_BACKEND"] = "tensorflow" before importing Keras.'
        )


@contextlib.contextmanager
def saved_and_held(model: Any, example: Any, options: dict[str, Any]) -> Iterator[Saved]:
    inputs = find_inputs(model, example)
    results = inputs.predict(model)
    as_layers = options.get("to") == "layers"
    with tempfile.TemporaryDirectory(prefix="tf2js-") as folder:
        try:
            saved = save(model, inputs, results, pathlib.Path(folder), as_layers)
        except Exception as error:  # the model's own code may raise anything
            remedy = "Its code must run inside tf.function: no NumPy, and no .numpy() on tensors."
            raise failure("input", BAD_INPUT, f"Keras cannot save it: {error}", remedy) from error
        try:
            hold_to(saved, inputs, results, options)
        except Error as error:
            point_to_graph(error, model)
            raise
        yield saved


def convert_live_model(model: Any, out_dir: Path, example: Any, options: dict[str, Any]) -> Report:
    with saved_and_held(model, example, options) as saved:
        return run("convert", [saved.path, out_dir], {**saved.order, **options})
