"""Saves one model, converts it, runs the result and compares that with Keras."""

import json
import re
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from draft import Draft

TOLERANCE = 2e-4  # of a float's size plus its tensor's RMS, as for the recorded cases
REFUSAL_STATUS = 3
SECONDS = 60


class Verdict(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"
    CRASHED = "crashed"
    UNBUILDABLE = "not buildable by Keras"
    UNDECIDED = "undecided"  # the results differ, but Keras's own are no standard


@dataclass
class Outcome:
    verdict: Verdict
    reason: str = ""


def unbuildable(error: Exception) -> Outcome:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return Outcome(Verdict.UNBUILDABLE, f"{type(error).__name__}: {' '.join(lines)[:300]}")


def predict(model: Any, feeds: list[np.ndarray]) -> list[np.ndarray]:
    """Calls the model eagerly, which is far cheaper than the tracing in Model.predict."""
    tensors = [tf.constant(feed) for feed in feeds]
    results = model(tensors if len(tensors) > 1 else tensors[0], training=False)
    return [np.asarray(result) for result in tf.nest.flatten(results)]


def in_tfjs(value: np.ndarray) -> np.ndarray:
    """Converts to the dtype that stands in for the value's in TF.js."""
    if value.dtype.kind in "OSU":
        texts = [item.decode() if isinstance(item, bytes) else item for item in value.flat]
        return np.array(texts, object).reshape(value.shape)
    return value.astype({"b": "bool", "i": "int32", "u": "int32"}.get(value.dtype.kind, "float32"))


def save_tensor(stem: Path, value: np.ndarray) -> Path:
    value = in_tfjs(value)
    if value.dtype != object:
        np.save(stem, value)
        return stem.with_suffix(".npy")
    path = stem.with_suffix(".json")
    path.write_text(json.dumps({"shape": value.shape, "values": list(value.flat)}))
    return path


def load_tensor(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        return np.asarray(np.load(path))
    saved = json.loads(path.read_text())
    return np.array(saved["values"], object).reshape(saved["shape"])


def differing(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Marks the elements that differ, in two tensors of one shape and TF.js dtype."""
    if want.dtype != np.float32:
        return np.asarray(got != want)
    finite = want[np.isfinite(want)].astype(np.float64)
    rms = np.sqrt(np.mean(finite**2)) if finite.size else 0
    return ~np.isclose(got, want, TOLERANCE, TOLERANCE * rms + 1e-6, equal_nan=True)


def difference(results: list[np.ndarray], expected: list[np.ndarray]) -> str:
    """Describes the first difference. Returns "" if there is none."""
    if len(results) != len(expected):
        return f"{len(results)} outputs, want {len(expected)}"
    for index, (got, want) in enumerate(zip(results, map(in_tfjs, expected))):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"output {index}: {got.dtype}{got.shape}, want {want.dtype}{want.shape}"
        marks = differing(got, want)
        if marks.any():
            return f"output {index}: {got[marks][:4]}, want {want[marks][:4]}"
    return ""


def leaves_range(draft: Draft) -> bool:
    """Whether an integer outgrows int32, or a step is given a NaN or an infinity."""
    taken = {id(x) for x in draft.taken}
    values = predict(draft.keras.Model(draft.inputs, draft.results), draft.feeds)
    return any(
        (value.dtype.kind in "iu" and (value != in_tfjs(value)).any())
        or (value.dtype.kind == "f" and id(x) in taken and not np.isfinite(in_tfjs(value)).all())
        for x, value in zip(draft.results, values)
    )


def is_rounding(draft: Draft, model: Any, results: list[np.ndarray]) -> bool:
    """Whether Keras itself changes every differing element when the inputs move by a few ulps."""
    expected = list(map(in_tfjs, predict(model, draft.feeds)))
    if [(x.dtype, x.shape) for x in results] != [(x.dtype, x.shape) for x in expected]:
        return False
    unexplained = list(map(differing, results, expected))
    for _ in range(8):
        feeds = [
            (x * draft.arrays.uniform(1 - 1e-6, 1 + 1e-6, x.shape)).astype(x.dtype)
            if x.dtype.kind == "f"
            else x
            for x in draft.feeds
        ]
        for index, moved in enumerate(map(in_tfjs, predict(model, feeds))):
            if moved.shape == expected[index].shape:
                unexplained[index] = unexplained[index] & ~differing(moved, expected[index])
    return not any(marks.any() for marks in unexplained)


def is_lost_in_saving(draft: Draft, path: Path, results: list[np.ndarray]) -> bool:
    try:
        reloaded = predict(draft.keras.models.load_model(path, compile=False), draft.feeds)
    except Exception:  # Keras cannot load all that it saves
        return False
    return not difference(results, reloaded)


def tf2js(program: Path, *args: str | Path) -> dict[str, Any] | Outcome:
    """Returns the command's report, or the outcome if it fails."""
    try:
        done = subprocess.run(
            [program, *args, "--json", "--threads=1"], capture_output=True, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        return Outcome(Verdict.CRASHED, f"{args[0]} ran for {SECONDS} seconds")
    if done.returncode < 0 or not done.stdout:
        return Outcome(Verdict.CRASHED, f"{args[0]}: status {done.returncode}: {done.stderr!r}")
    report: dict[str, Any] = json.loads(done.stdout)
    if done.returncode == 0:
        return report
    message = report["error"]["message"].removeprefix(f"{args[1]}: ")
    if args[0] == "convert" and done.returncode == REFUSAL_STATUS:
        return Outcome(Verdict.REFUSED, re.sub(r"_\d+\b", "", message))
    return Outcome(Verdict.CRASHED, f"{args[0]}: status {done.returncode}: {message}")


def convert_and_run(program: Path, draft: Draft, path: Path) -> list[np.ndarray] | Outcome:
    folder = path.parent
    report = tf2js(program, "convert", path, folder / "converted")
    if isinstance(report, Outcome):
        return report
    wanted = {entry["name"] for entry in report["inputs"]}
    options = [
        f"--feed={x.name}={save_tensor(folder / x.name, feed)}"
        for x, feed in zip(draft.inputs, draft.feeds)
        if x.name in wanted
    ]
    files = []
    for index, entry in enumerate(report["outputs"]):
        files.append(folder / f"out{index}.{'json' if entry['dtype'] == 'string' else 'npy'}")
        options.append(f"--fetch={entry['name']}={files[-1]}")
    report = tf2js(program, "run", folder / "converted", *options)
    return report if isinstance(report, Outcome) else list(map(load_tensor, files))


def try_draft(program: Path, draft: Draft, folder: Path) -> Outcome:
    """Leaves the model, its inputs and its conversion in the folder."""
    path = folder / draft.pick("model.keras", "model.h5")
    try:
        model = draft.finish()
        expected = predict(model, draft.feeds)
        model.save(str(path))
    except Exception as error:  # Keras and TensorFlow raise errors of every class
        return unbuildable(error)
    results = convert_and_run(program, draft, path)
    if isinstance(results, Outcome):
        return results
    found = difference(results, expected)
    if not found:
        return Outcome(Verdict.RIGHT)
    if leaves_range(draft):
        return Outcome(Verdict.UNDECIDED, "a value leaves the range of int32 or float32")
    if is_rounding(draft, model, results):
        return Outcome(Verdict.UNDECIDED, "rounding decides the result")
    if is_lost_in_saving(draft, path, results):
        return Outcome(Verdict.UNDECIDED, "Keras loads another model than it saved")
    return Outcome(Verdict.WRONG, found)
