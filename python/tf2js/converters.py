"""The two functions of `tensorflowjs.converters` that notebooks call, with the same arguments.

    import tf2js as tfjs
    tfjs.converters.save_keras_model(model, "web_model")
"""

import json
import pathlib
import tempfile
from collections.abc import Mapping
from typing import Any, Optional

from ._program import Path, Report, operand, run_words

SHARD_BYTES = 4 * 1024 * 1024


def _convert(
    source: Path,
    out_dir: Path,
    flags: list[str],
    quantization: Optional[Mapping[str, Any]],
    shard_bytes: int,
    metadata: Optional[Mapping[str, Any]],
) -> Report:
    """Goes through the old converter's command line, which tf2js also takes."""
    flags = [*flags, f"--weight_shard_size_bytes={shard_bytes}"]
    for dtype, names in (quantization or {}).items():
        if names:
            globs = "*" if names is True else names if isinstance(names, str) else ",".join(names)
            flags.append(f"--quantize_{dtype}={globs}")
    with tempfile.TemporaryDirectory(prefix="tf2js-") as folder:
        files = {key: pathlib.Path(folder, f"{i}.json") for i, key in enumerate(metadata or {})}
        for key, value in (metadata or {}).items():
            files[key].write_text(json.dumps(value))
        if files:
            flags.append("--metadata=" + ",".join(f"{key}:{file}" for key, file in files.items()))
        return run_words([*flags, operand(source), operand(out_dir)])


def save_keras_model(
    model: Any,
    artifacts_dir: Path,
    quantization_dtype_map: Optional[Mapping[str, Any]] = None,
    weight_shard_size_bytes: int = SHARD_BYTES,
    metadata: Optional[Mapping[str, Any]] = None,
) -> Report:
    """Writes a layers model, for `tf.loadLayersModel`, held to the model's own predictions."""
    from ._live import saved_and_held  # which needs NumPy

    with saved_and_held(model, None, {"to": "layers"}) as saved:
        flags = ["--input_format=keras_keras"]
        size = weight_shard_size_bytes
        return _convert(saved.path, artifacts_dir, flags, quantization_dtype_map, size, metadata)


def convert_tf_saved_model(
    saved_model_dir: Path,
    output_dir: Path,
    signature_def: Optional[str] = "serving_default",
    saved_model_tags: Optional[str] = "serve",
    quantization_dtype_map: Optional[Mapping[str, Any]] = None,
    skip_op_check: bool = False,
    strip_debug_ops: bool = False,
    use_structured_outputs_names: bool = False,
    weight_shard_size_bytes: int = SHARD_BYTES,
    control_flow_v2: bool = False,
    experiments: bool = False,
    metadata: Optional[Mapping[str, Any]] = None,
) -> Report:
    """Writes a graph model. `strip_debug_ops`, `control_flow_v2` and `experiments` do nothing."""
    flags = ["--input_format=tf_saved_model"]
    flags += [f"--signature_name={signature_def}"] * bool(signature_def)
    flags += [f"--saved_model_tags={saved_model_tags}"] * bool(saved_model_tags)
    flags += ["--skip_op_check"] * bool(skip_op_check)
    flags += ["--use_structured_outputs_names=true"] * bool(use_structured_outputs_names)
    size = weight_shard_size_bytes
    return _convert(saved_model_dir, output_dir, flags, quantization_dtype_map, size, metadata)
