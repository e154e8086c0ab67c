"""Runs the program that the wheel holds: the native one, or WebAssembly under Node."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Union

Path = Union[str, "os.PathLike[str]"]
Report = dict[str, Any]

HERE = pathlib.Path(__file__).resolve().parent
LEAST_NODE = 20
SYSTEM_FAILED = 4
# These take one list with commas. A list for any other option repeats it.
COMMA_LISTS = {"outputs", "inputs", "tags", "backends", "image_range", "image_mean", "image_std"}


def describe(diagnostic: Mapping[str, str]) -> str:
    problem = ": ".join(diagnostic[key] for key in ("place", "message") if key in diagnostic)
    return "\n  ".join([problem, *diagnostic.get("remedy", "").splitlines()])


class Error(Exception):
    """A command has failed. `report` is what `--json` prints."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
        self.exit_status: int = report["exit_status"]

    def __str__(self) -> str:
        errors = [found for found in self.report["diagnostics"] if found["severity"] == "error"]
        return "\n".join(map(describe, [*errors, self.report["error"]]))


class ConversionWarning(UserWarning):
    """Something to know of a conversion that succeeded, such as that it is NOT VERIFIED."""


def failure(cause: str, exit_status: int, message: str, remedy: str) -> Error:
    error = {"severity": "error", "cause": cause, "message": message, "remedy": remedy}
    return Error({"diagnostics": [], "error": error, "ok": False, "exit_status": exit_status})


def find_node() -> str:
    node = shutil.which("node")
    said = node and subprocess.run([node, "--version"], capture_output=True, text=True).stdout
    version = re.match(r"v(\d+)", said or "")
    if node and version and int(version[1]) >= LEAST_NODE:
        return node
    found = f"the one on PATH is {version[0]}" if version else "there is none on PATH"
    raise failure(
        "system",
        SYSTEM_FAILED,
        f"this wheel runs on Node.js {LEAST_NODE} or later, and {found}",
        "Install it from https://nodejs.org. The wheel for Linux needs no Node.",
    )


def command() -> list[str]:
    native = HERE / "native/bin/tf2js"
    if native.exists():
        return [str(native)]
    return [find_node(), str(HERE / "webassembly/node/cli.mjs")]


def flags_for(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        texts = {key: str(v).lower() if isinstance(v, bool) else v for key, v in value.items()}
        return [f"{flag}={key}={text}" for key, text in texts.items()]
    if not isinstance(value, (list, tuple)):
        return [f"{flag}={value}"]
    items = [",".join(map(str, value))] if name in COMMA_LISTS else value
    return [f"{flag}={item}" for item in items]


def operand(path: Path) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def run_words(words: list[str], warns: bool = True) -> Report:
    done = subprocess.run(
        [*command(), *words, "--json", "--quiet"],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "TF2JS_SPELLING": "python"},
    )
    if not done.stdout:
        message = f"the program ended with status {done.returncode}, and without a report"
        raise failure("system", SYSTEM_FAILED, message, done.stderr)
    report: Report = json.loads(done.stdout)
    if not report["ok"]:
        raise Error(report)
    for found in report["diagnostics"]:
        if warns and found["severity"] == "warning":
            warnings.warn(describe(found), ConversionWarning, stacklevel=4)
    return report


def run(name: str, paths: Iterable[Path], options: Mapping[str, Any], warns: bool = True) -> Report:
    flags = [flag for key, value in options.items() for flag in flags_for(key, value)]
    return run_words([name, *map(operand, paths), *flags], warns)
