"""Writes a .case.json. It needs no TensorFlow."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

CASES = Path(__file__).resolve().parent.parent / "cases"


def number(value: np.floating) -> float | str:
    """The shortest decimal that reads back the same. JSON has no NaN or infinity."""
    if math.isfinite(value):
        return float(str(value))
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def tensor_json(value: Any) -> dict[str, Any]:
    array = np.asarray(value)
    if array.dtype.names:  # A quantized dtype wraps plain integers.
        array = array[array.dtype.names[0]]
    flat, dtype = array.ravel(), array.dtype.name
    values: list[Any]
    if array.dtype.kind in "OUS":
        dtype = "string"
        values = [v.decode() if isinstance(v, bytes) else str(v) for v in flat.tolist()]
    elif array.dtype.kind == "c":
        values = [number(part) for v in flat for part in (v.real, v.imag)]
    elif array.dtype.kind == "f":
        values = [number(v) for v in flat]
    else:
        values = [int(v) for v in flat]
    return {"dtype": dtype, "shape": list(array.shape), "values": values}


def write_case(
    path: Path, model: str, inputs: Mapping[str, Any], outputs: Mapping[str, Any], **keys: Any
) -> None:
    """Writes a .case.json, one tensor to a line, for a model that lies beside it."""

    def compact(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    def tensors(named: Mapping[str, Any]) -> str:
        lines = [f"\n  {compact(name)}: {compact(tensor_json(v))}" for name, v in named.items()]
        return "{" + ",".join(lines) + "\n }"

    fields = {key: compact(value) for key, value in ({"model": model} | keys).items()}
    fields |= {"inputs": tensors(inputs), "outputs": tensors(outputs)}
    body = ",\n".join(f' "{key}": {text}' for key, text in fields.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + body + "\n}\n", encoding="utf-8")
