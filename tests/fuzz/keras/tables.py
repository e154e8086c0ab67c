"""Finds the rows of the layer table and the function table that no generator covers."""

import re
from pathlib import Path

from draft import GENERATORS

SOURCE = Path(__file__).resolve().parents[3] / "src" / "keras"
STRINGS = r'((?:"[^"]*"\s*)+)'  # adjacent C strings

# The generators of functions make these.
IMPLIED_LAYERS = {"TFOpLambda", "SlicingOpLambda", "Operation"}


def layers_without_generator() -> list[str]:
    """A layer needs a generator in one version, since many exist in only one."""
    names = re.findall(r"^LAYER\((\w+),", (SOURCE / "layers.def").read_text(), re.MULTILINE)
    covered = IMPLIED_LAYERS | {generator.name for generator in GENERATORS}
    return [name for name in names if name not in covered]


def functions_without_generator(version: int) -> list[str]:
    """The names in one row may be spellings from several releases, so one is enough."""
    text = (SOURCE / "functions" / "functions.def").read_text()
    covered = {generator.name for generator in GENERATORS if generator.version == version}
    rows = re.findall(rf"^[A-Z_]+\({STRINGS},\s*{STRINGS}", text, re.MULTILINE)
    spellings = [[f"{name}()" for name in re.findall(r"[\w.]+", row[version - 2])] for row in rows]
    return [names[0] for names in spellings if names and covered.isdisjoint(names)]
