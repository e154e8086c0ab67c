"""Converts TensorFlow, Keras, ONNX and TFLite models for TensorFlow.js, and verifies the result.

Options are the flags of `tf2js --help` in snake case. Each function returns the `--json` report,
and raises `Error` where the command would fail.
"""

import os
from typing import Any

from . import converters
from ._program import ConversionWarning, Error, Path, Report, run

__all__ = ["ConversionWarning", "Error", "check", "convert", "converters", "inspect", "verify"]


def convert(model_or_path: Any, out_dir: Path, *, example: Any = None, **options: Any) -> Report:
    """Converts a model's file or folder, or a live Keras model.

    A live model may hold any Python code that TensorFlow can trace, and the result is held to its
    own predictions. `example` is an input for those, as `model.predict` takes it. It is needed
    where the model does not declare its inputs, or where random ones would not do.
    """
    if isinstance(model_or_path, (str, os.PathLike)):
        if example is not None:
            raise TypeError("example= is for a live model. With a path, use feed= or data=.")
        return run("convert", [model_or_path, out_dir], options)
    from ._live import convert_live_model  # which needs NumPy

    return convert_live_model(model_or_path, out_dir, example, options)


def check(*paths: Path, **options: Any) -> Report:
    """Validates converted models and their shards."""
    return run("check", paths, options)


def verify(model: Path, converted: Path, **options: Any) -> Report:
    """Compares a converted model with its source."""
    return run("verify", [model, converted], options)


def inspect(model: Path, **options: Any) -> Report:
    """Describes a model, and says whether it converts."""
    return run("inspect", [model], options)
