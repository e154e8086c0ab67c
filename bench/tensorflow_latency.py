"""Prints TensorFlow's warm median time in ms for a model: FOLDER THREADS RUNS"""

import json
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
import tensorflow as tf

WARM_UP_RUNS = 3


def main() -> None:
    folder, threads, runs = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    case = json.loads((folder / "frozen.case.json").read_text())
    feeds = {f"{name}:0": np.load(folder / file) for name, file in case["inputs"].items()}
    fetches = [f"{name}:0" for name in case["outputs"]]
    graph = tf.compat.v1.GraphDef.FromString((folder / "frozen.pb").read_bytes())
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads)
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        seconds = timeit.repeat(
            lambda: session.run(fetches, feeds), number=1, repeat=WARM_UP_RUNS + runs
        )
    print(1000 * statistics.median(seconds[WARM_UP_RUNS:]))


if __name__ == "__main__":
    main()
