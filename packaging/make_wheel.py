"""make_wheel.py VERSION OUT_DIR native|webassembly TREE: packs python/tf2js with the program."""

import base64
import hashlib
import platform
import re
import sys
import zipfile
from pathlib import Path

METADATA = """Metadata-Version: 2.1
Name: tf2js
Version: {version}
Summary: Converts TensorFlow, Keras, ONNX and TFLite models for TensorFlow.js, and verifies them
License: Apache-2.0
Requires-Python: >=3.9
Description-Content-Type: text/markdown

{description}"""

Contents = dict[str, tuple[bytes, bool]]  # by name: the bytes, and whether it is executable


def files_in(folder: Path, prefix: str) -> Contents:
    return {
        f"{prefix}/{path.relative_to(folder)}": (path.read_bytes(), path.stat().st_mode & 0o100 > 0)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def linux_tag(program: Contents) -> str:
    """Names the newest version of glibc that the program or a library asks for."""
    versions = [re.findall(rb"\0GLIBC_2\.(\d+)", data) for data, _ in program.values()]
    return f"manylinux_2_{max(int(v) for found in versions for v in found)}_{platform.machine()}"


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def main(version: str, out_dir: str, kind: str, tree: str) -> None:
    program = files_in(Path(tree), f"tf2js/{kind}")
    tag = f"py3-none-{linux_tag(program) if kind == 'native' else 'any'}"
    info, is_pure = f"tf2js-{version}.dist-info", str(kind != "native").lower()
    description = Path("docs/tasks/python.md").read_text()
    texts = {
        "METADATA": METADATA.format(version=version, description=description),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: tf2js\nRoot-Is-Purelib: {is_pure}\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\ntf2js = tf2js.__main__:main\n",
        "LICENSE": Path("LICENSE").read_text(),
    }
    contents = files_in(Path("python/tf2js"), "tf2js") | program
    contents |= {f"{info}/{name}": (text.encode(), False) for name, text in texts.items()}
    record = "".join(record_line(name, data) for name, (data, _) in contents.items())
    contents[f"{info}/RECORD"] = (f"{record}{info}/RECORD,,\n".encode(), False)
    Path(out_dir).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(Path(out_dir, f"tf2js-{version}-{tag}.whl"), "w") as wheel:
        for name, (data, is_executable) in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if is_executable else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


main(*sys.argv[1:])
