"""Builds random models in Keras, and compares their conversions with it. See ../README.md."""

import argparse
import contextlib
import importlib
import logging
import multiprocessing
import os
import re
import shutil
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from draft import GENERATORS, Draft, Generator
from settings import UNKNOWN
from tables import functions_without_generator, layers_without_generator
from trial import Outcome, Verdict, try_draft, unbuildable

MISSES = (Verdict.WRONG, Verdict.CRASHED)
MOST_STEPS = 4
MODELS_FOR_A_CHILD = 250  # TensorFlow grows slower with every model
SECONDS_FOR_A_MODEL = 300  # more than tf2js is given, so that its own hang is a miss


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keras", type=int, choices=(2, 3), required=True)
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    parser.add_argument("--count", type=int, default=1500)
    parser.add_argument("--only", default="", metavar="REGEX", help="use only these generators")
    parser.add_argument("--verbose", action="store_true", help="show every model that is not right")
    parser.add_argument("--program", type=Path, default=Path("build/tf2js"))
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz/keras"))
    return parser.parse_args()


def add_steps(draft: Draft, generators: list[Generator], seed: int) -> list[str]:
    """Returns the names of those used. The first goes by the seed, so that all get their turn."""
    chosen = [generators[seed % len(generators)]]
    chosen += draft.rng.choices(generators, k=draft.rng.randrange(MOST_STEPS))
    return draft.add_steps(chosen)


def try_seed(
    options: argparse.Namespace, generators: list[Generator], seed: int
) -> tuple[Outcome, list[str]]:
    """Prints a miss and keeps its files. Also returns the names of the generators used."""
    folder = options.folder / f"keras{options.keras}-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    draft = Draft(options.keras, seed)
    # Layers are numbered from 0 again. Keras 3 would collect garbage, which takes half a second.
    draft.keras.backend.clear_session(**({"free_memory": False} if options.keras == 3 else {}))
    try:
        used = add_steps(draft, generators, seed)
    except Exception as error:
        used, outcome = [], unbuildable(error)
    else:
        outcome = try_draft(options.program, draft, folder)
    if outcome.verdict in MISSES or (options.verbose and outcome.verdict != Verdict.RIGHT):
        only = f" --only '{options.only}'" if options.only else ""
        print(f"{outcome.verdict.name}: {outcome.reason}", *draft.log, sep="\n    ")
        print(f"    Repeat with --keras {options.keras} --seed {seed} --count 1{only}", flush=True)
    else:
        shutil.rmtree(folder)
    return outcome, used


def summarize(outcomes: list[Outcome]) -> None:
    for verdict in Verdict:
        reasons = Counter(outcome.reason for outcome in outcomes if outcome.verdict == verdict)
        print(f"{reasons.total():6} {verdict.value}")
        if verdict in (Verdict.RIGHT, Verdict.REFUSED, Verdict.UNDECIDED):
            for reason, count in reasons.most_common():
                print(f"{count:12} {reason}")


def load_generators(options: argparse.Namespace) -> list[Generator]:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    for path in sorted(Path(__file__).parent.glob("generate_*.py")):
        importlib.import_module(path.stem)
    return [g for g in GENERATORS if g.version == options.keras and re.search(options.only, g.name)]


def try_seeds(options: argparse.Namespace, seeds: range, parent: Connection) -> None:
    generators = load_generators(options)
    for seed in seeds:
        parent.send((*try_seed(options, generators, seed), UNKNOWN))


def try_in_child(options: argparse.Namespace, seeds: range) -> Iterator[tuple[Outcome, list[str]]]:
    """Stops after a model on which TensorFlow itself crashes or hangs."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("spawn").Process(
        target=try_seeds, args=(options, seeds, theirs)
    )
    child.start()
    theirs.close()
    with contextlib.suppress(EOFError):
        for _ in seeds:
            if not ours.poll(SECONDS_FOR_A_MODEL):
                break
            outcome, used, unknown = ours.recv()
            UNKNOWN.update(unknown)
            yield outcome, used
        else:
            return child.join()
    child.join(timeout=10)
    if child.exitcode and child.exitcode > 0:
        sys.exit("The fuzzer itself failed")
    child.kill()
    yield Outcome(Verdict.UNBUILDABLE, "TensorFlow crashed or hung"), []


def main() -> int:
    options = parse_options()
    generators = load_generators(options)
    if not generators:
        sys.exit(f"No generator of Keras {options.keras} matches {options.only}")
    outcomes: list[Outcome] = []
    confirmed = set()
    start, clock = os.times(), time.monotonic()
    seeds = range(options.seed, options.seed + options.count)
    while len(outcomes) < len(seeds):
        for outcome, used in try_in_child(options, seeds[len(outcomes) :][:MODELS_FOR_A_CHILD]):
            outcomes.append(outcome)
            confirmed.update(used if outcome.verdict == Verdict.RIGHT else [])
    cpu = sum(os.times()[:4]) - sum(start[:4])
    print(f"Keras {options.keras}: {time.monotonic() - clock:.0f} s, and {cpu:.0f} s of CPU")
    summarize(outcomes)
    unconfirmed = sorted({generator.name for generator in generators} - confirmed)
    if unconfirmed and options.count >= len(generators):
        print("In no model that was right:", *unconfirmed)
    missing = layers_without_generator() + functions_without_generator(options.keras)
    missing = [name for name in missing if re.search(options.only, name)]
    if missing:
        print("Without a generator:", *missing)
    if UNKNOWN:
        print("Settings without choices:", *sorted(UNKNOWN))
    return int(bool(missing or UNKNOWN) or any(outcome.verdict in MISSES for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
