"""Converts a benchmark model for LiteRT, with a batch of 1: make_tflite.py FOLDER OUT_FILE"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def main() -> None:
    folder, out = map(Path, sys.argv[1:])
    case = json.loads((folder / "frozen.case.json").read_text())
    shapes = {name: [1, *np.load(folder / file).shape[1:]] for name, file in case["inputs"].items()}
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(folder / "frozen.pb"), list(shapes), list(case["outputs"]), shapes
    )
    out.write_bytes(converter.convert())


if __name__ == "__main__":
    main()
