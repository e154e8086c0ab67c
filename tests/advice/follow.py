"""Follows the Python snippets that tf2js prints, word for word, under one version of Keras.

Each model of models.py must be refused with a snippet. Running that must give a file which converts
to Keras's own numbers.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESTORE_WEIGHTS = "model.set_weights(list(np.load('weights.npz').values()))\n"


class Failure(Exception):
    pass


def run(folder: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def snippet_in(message: str) -> str:
    """The lines that are indented further than the sentences of a remedy."""
    return textwrap.dedent("\n".join(re.findall(r"^ {6}.*", message, re.MULTILINE))) + "\n"


def script_for(folder: Path, snippet: str) -> str:
    """Adds only what the advice asks the user to have: their classes, an input x, maybe a model."""
    script = (folder / "definitions.py").read_text() + "import numpy as np\nx = np.load('x.npy')\n"
    if not re.search(r"^model = ", snippet, re.MULTILINE):
        script += (folder / "build.py").read_text()
        if "load_weights" not in snippet:
            script += RESTORE_WEIGHTS
    # A snippet's own imports and settings come first, as they would at the top of a file.
    head = re.match(r"((import |os\.environ).*\n)*", snippet)
    assert head
    return head[0] + script + snippet[head.end():]


def follow(program: Path, folder: Path) -> None:
    refusal = run(folder, program, "convert", (folder / "file").read_text(), "out")
    snippet = snippet_in(refusal.stderr)
    if refusal.returncode != 3 or not snippet.strip():
        raise Failure(f"exit {refusal.returncode}, but no refusal with a snippet\n{refusal.stderr}")
    # The one thing that a snippet cannot know, and says so.
    script = script_for(folder, snippet.replace("INPUT_SHAPE", "[None, 4, 4, 1]"))
    before = set(folder.iterdir())
    result = run(folder, sys.executable, "-B", "-c", script)
    made = set(folder.iterdir()) - before
    if result.returncode != 0 or len(made) != 1:
        raise Failure(f"{snippet}made {len(made)} files\n{result.stderr[-1500:]}")
    convert_rightly(program, folder, made.pop())


def convert_rightly(program: Path, folder: Path, model: Path) -> None:
    result = run(folder, program, "convert", model, "out")
    if result.returncode == 0:
        signature = json.loads((folder / "out/model.json").read_text())["signature"]
        [fed], [expected] = signature["inputs"], signature["outputs"]
        tensors = [f"--feed={fed}=x.npy", f"--expect={expected}=y.npy"]
        result = run(folder, program, "verify", model, "out", *tensors)
    if result.returncode != 0:
        raise Failure(f"the advice gave {model.name}, which fails\n{result.stdout}{result.stderr}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keras", choices=["2", "3"], required=True)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--match", default="", help="only the models whose names match")
    options = parser.parse_args()
    passed = failed = 0
    with tempfile.TemporaryDirectory() as name:
        saving = run(Path(name), sys.executable, "-B", HERE / "models.py", options.keras)
        if saving.returncode != 0:
            sys.exit(saving.stderr)
        for folder in sorted(Path(name).iterdir()):
            if not re.search(options.match, folder.name):
                continue
            try:
                follow(options.program.resolve(), folder)
                passed += 1
            except Failure as failure:
                print(f"failed\t{folder.name}\t{failure}", flush=True)
                failed += 1
    print(f"Keras {options.keras}: {passed} passed, {failed} failed")
    return failed > 0 or passed == 0


sys.exit(main())
