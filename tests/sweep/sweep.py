"""sweep.py FOLDER SEED: records seeded single-op cases from TensorFlow. See ../README.md."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import movement  # noqa: F401, which registers its generators
import tensorflow as tf
import windows  # noqa: F401
from draws import GENERATORS, Draw, Generator
from recorder import Builder, record


def build(generator: Generator, builder: Builder) -> Any:
    builder.note(swept=True)
    results = tf.nest.flatten(generator(Draw(builder)))
    # A generator may build several candidates, and return one.
    needed, pending = set(), [result.op for result in results]
    while pending:
        needed.add(op := pending.pop())
        pending += [tensor.op for tensor in op.inputs if tensor.op not in needed]
    builder.feeds = {
        tensor: value for tensor, value in builder.feeds.items() if tensor.op in needed
    }
    return results


def main(folder: str, seed: str) -> None:
    recorded = rejected = 0
    for name, (generator, count) in GENERATORS.items():
        for index in range(count):
            try:
                record(Path(folder), f"{name}-{seed}-{index}", partial(build, generator))
                recorded += 1
            except (tf.errors.OpError, TypeError, ValueError):
                rejected += 1
    print(f"{recorded} cases, and {rejected} more that TensorFlow rejects")


main(*sys.argv[1:])
