"""Saves one model, converts it, runs the result and compares that with Keras."""

import contextlib
import json
import re
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from draft import Draft, describe

TOLERANCE = 2e-4  # of a float's size plus its tensor's RMS, as for the recorded cases
REFUSAL_STATUS = 3
SECONDS = 60
TRACED_SHARE = 0.1  # of the models that are traced though an eager call agrees
LAYERS_SHARE = 0.5  # of the models that are also converted with --to layers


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


def dense(tensor: Any) -> np.ndarray:
    if isinstance(tensor, tf.SparseTensor):
        return np.asarray(tf.sparse.to_dense(tf.sparse.reorder(tensor)))
    return np.asarray(tensor.to_tensor() if isinstance(tensor, tf.RaggedTensor) else tensor)


def predict(
    draft: Draft, model: Any, feeds: list[np.ndarray], is_traced: bool = False
) -> list[np.ndarray]:
    """Calling the model eagerly is far cheaper than tracing it, as Model.predict does."""
    for layer in model._flatten_layers(include_self=False):
        if getattr(layer, "stateful", False) and hasattr(layer, "cell"):
            layer.reset_states()

    def call(*tensors: Any) -> Any:
        return model(draft.arrange(list(tensors)), training=False)

    tensors = [tf.constant(feed) for feed in feeds]
    specs = [tf.TensorSpec(x.shape, tensor.dtype) for x, tensor in zip(draft.inputs, tensors)]
    results = (tf.function(call, input_signature=specs) if is_traced else call)(*tensors)
    return [dense(result) for result in tf.nest.flatten(results)]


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


def differing(draft: Draft, got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Marks the elements that differ, in two tensors of one shape and TF.js dtype."""
    if want.dtype != np.float32:
        return np.asarray(got != want)
    finite = want[np.isfinite(want)].astype(np.float64)
    rms = np.sqrt(np.mean(finite**2)) if finite.size else 0
    # Where Keras rounds each step to 16 bits, tf2js still computes in float32.
    tolerance = TOLERANCE + 8 * draft.rounding
    least = tolerance * rms + 1e-6 + draft.rounding
    return ~np.isclose(got, want, tolerance, least, equal_nan=True)


def difference(draft: Draft, results: list[np.ndarray], expected: list[np.ndarray]) -> str:
    """Describes the first difference. Returns "" if there is none."""
    if len(results) != len(expected):
        return f"{len(results)} outputs, want {len(expected)}"
    for index, (got, want) in enumerate(zip(results, map(in_tfjs, expected))):
        where = f"output {index} {describe(draft.outputs[index])}"
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"{where}: {got.dtype}{got.shape}, want {want.dtype}{want.shape}"
        marks = differing(draft, got, want)
        if marks.any():
            return f"{where}: {got[marks][:4]}, want {want[marks][:4]}"
    return ""


def leaves_range(draft: Draft) -> bool:
    """Whether an integer outgrows int32, or a step is given a NaN or an infinity."""
    taken = {id(x) for x in draft.taken}
    steps = draft.keras.Model(draft.arrange(draft.inputs), draft.results)
    values = predict(draft, steps, draft.feeds)
    return any(
        (value.dtype.kind in "iu" and (value != in_tfjs(value)).any())
        or (value.dtype.kind == "f" and id(x) in taken and not np.isfinite(in_tfjs(value)).all())
        for x, value in zip(draft.results, values)
    )


def overflows_alike(draft: Draft, results: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    """Whether they differ only as NaN from an infinity, which the order of a sum decides."""

    def blurred(x: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(x), x, np.float32("nan")) if x.dtype == np.float32 else x

    return not difference(
        draft, list(map(blurred, results)), [blurred(in_tfjs(x)) for x in expected]
    )


def leaves_float16(draft: Draft, results: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    """Whether they differ only where Keras's float16 has lost the number, which float32 keeps."""
    if shapes_of(results) != shapes_of(expected):
        return False
    mended = [
        np.where(np.isfinite(want), want, got) if want.dtype == np.float16 else want
        for got, want in zip(results, expected)
    ]
    return not difference(draft, results, mended)


def is_rounding(draft: Draft, model: Any, results: list[np.ndarray]) -> bool:
    """Whether Keras itself changes every differing element when the inputs move by a few ulps."""
    expected = list(map(in_tfjs, predict(draft, model, draft.feeds)))
    if [(x.dtype, x.shape) for x in results] != [(x.dtype, x.shape) for x in expected]:
        return False
    unexplained = [differing(draft, got, want) for got, want in zip(results, expected)]
    nudge = 1e-6 + 4 * draft.rounding
    for _ in range(8):
        feeds = [
            (x * draft.arrays.uniform(1 - nudge, 1 + nudge, x.shape)).astype(x.dtype)
            if x.dtype.kind == "f"
            else x
            for x in draft.feeds
        ]
        for index, moved in enumerate(map(in_tfjs, predict(draft, model, feeds))):
            if moved.shape == expected[index].shape:
                unexplained[index] = unexplained[index] & ~differing(draft, moved, expected[index])
    return not any(marks.any() for marks in unexplained)


def shapes_of(arrays: list[np.ndarray]) -> list[tuple[int, ...]]:
    return [array.shape for array in arrays]


def shapes_change_in_tracing(draft: Draft, model: Any, eager: list[np.ndarray]) -> bool:
    """Keras 3's TimeDistributed takes the batch size for the length of an open time axis."""
    try:
        return shapes_of(predict(draft, model, draft.feeds, is_traced=True)) != shapes_of(eager)
    except Exception:  # not all that runs can be traced
        return False


def agrees_under_xla(draft: Draft, model: Any, results: list[np.ndarray]) -> bool:
    """The plain kernel of AvgPool3D, for one, shifts a window that is smaller than its stride."""
    call = tf.function(lambda *x: model(draft.arrange(list(x)), training=False), jit_compile=True)
    try:
        compiled = list(map(dense, tf.nest.flatten(call(*map(tf.constant, draft.feeds)))))
    except Exception:  # XLA lacks many ops
        return False
    return not difference(draft, results, compiled)


def is_lost_in_saving(draft: Draft, path: Path, results: list[np.ndarray]) -> bool:
    try:
        reloaded = predict(draft, draft.keras.models.load_model(path, compile=False), draft.feeds)
    except Exception:  # Keras cannot load all that it saves
        return False
    return not difference(draft, results, reloaded)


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


def convert_and_run(
    program: Path, draft: Draft, path: Path, target: str
) -> list[np.ndarray] | Outcome:
    folder = path.parent
    report = tf2js(program, "convert", path, folder / target, f"--to={target}")
    if isinstance(report, Outcome):
        return report
    if any("dropout on with training=True" in found["message"] for found in report["diagnostics"]):
        return Outcome(Verdict.UNDECIDED, "Keras keeps dropout on, which tf2js warns of")
    wanted = [entry["name"] for entry in report["inputs"]]
    names = wanted if draft.whole else [x.name for x in draft.inputs]
    keys = draft.input_keys or names
    options = [
        f"--feed={name if name in wanted else key}={save_tensor(folder / f'in{index}', feed)}"
        for index, (name, key, feed) in enumerate(zip(names, keys, draft.feeds))
        if name in wanted or key in wanted
    ]
    files = []
    for index, entry in enumerate(report["outputs"]):
        files.append(folder / f"out{index}.{'json' if entry['dtype'] == 'string' else 'npy'}")
        options.append(f"--fetch={entry['name']}={files[-1]}")
    report = tf2js(program, "run", folder / target, *options)
    return report if isinstance(report, Outcome) else list(map(load_tensor, files))


def compare(draft: Draft, model: Any, results: list[np.ndarray], eager: list[np.ndarray]) -> str:
    """A few layers act otherwise when traced, as in Model.predict, and that is the standard."""
    found = difference(draft, results, eager)
    if found or draft.chance(TRACED_SHARE):
        with contextlib.suppress(Exception):  # not all that runs can be traced
            found = difference(draft, results, predict(draft, model, draft.feeds, is_traced=True))
    return found


def excuse(draft: Draft, model: Any, path: Path, results: list[np.ndarray]) -> str:
    """Says why Keras's results are no standard for these, which differ. "" if they are one."""
    first, *others = (predict(draft, model, draft.feeds) for _ in range(4))
    if any(difference(draft, list(map(in_tfjs, other)), first) for other in others):
        return "Keras's result changes from call to call"
    if shapes_of(results) == shapes_of(first) and shapes_change_in_tracing(draft, model, first):
        return "Keras gives other shapes when it is traced"
    if leaves_range(draft) or overflows_alike(draft, results, first):
        return "a value leaves the range of int32 or float32"
    if draft.rounding and leaves_float16(draft, results, first):
        return "a value leaves the range of float16"
    if is_rounding(draft, model, results):
        return "rounding decides the result"
    if agrees_under_xla(draft, model, results):
        return "TensorFlow's kernels disagree, and XLA's side with tf2js"
    if is_lost_in_saving(draft, path, results):
        return "Keras loads another model than it saved"
    return ""


def save_model(draft: Draft, model: Any, folder: Path) -> Path:
    if draft.chance(0.5):
        with contextlib.suppress(Exception):  # many layers cannot be saved in the old format
            model.save(str(folder / "model.h5"))
            return folder / "model.h5"
        (folder / "model.h5").unlink(missing_ok=True)
    model.save(str(folder / "model.keras"))
    return folder / "model.keras"


def try_draft(program: Path, draft: Draft, folder: Path) -> Outcome:
    """Leaves the model, its inputs and its conversions in the folder."""
    try:
        model = draft.finish()
        if any(len(x.shape) != feed.ndim for x, feed in zip(draft.inputs, draft.feeds)):
            raise ValueError("an input of another rank than declared, which Keras 2 only warns of")
        expected = predict(draft, model, draft.feeds)
        path = save_model(draft, model, folder)
        draft.log.append(f"Saved as {path.name}")
    except Exception as error:  # Keras and TensorFlow raise errors of every class
        return unbuildable(error)

    def try_target(target: str) -> Outcome:
        results = convert_and_run(program, draft, path, target)
        if isinstance(results, Outcome):
            return results
        found = compare(draft, model, results, expected)
        if not found:
            return Outcome(Verdict.RIGHT)
        reason = excuse(draft, model, path, results)
        return Outcome(Verdict.UNDECIDED, reason) if reason else Outcome(Verdict.WRONG, found)

    outcome = try_target("graph")
    if outcome.verdict != Verdict.RIGHT or not draft.chance(LAYERS_SHARE):
        return Outcome(outcome.verdict, outcome.reason or "as a graph model")
    outcome = try_target("layers")
    if outcome.verdict == Verdict.REFUSED:
        return Outcome(Verdict.RIGHT, "as a graph model, and refused as a layers model")
    if outcome.verdict == Verdict.RIGHT:
        return Outcome(Verdict.RIGHT, "as a graph model and as a layers model")
    return Outcome(outcome.verdict, f"--to layers: {outcome.reason}")
