"""The tf2js command."""

import os
import subprocess
import sys

from ._program import Error, command


def main() -> int:
    try:
        words = command() + sys.argv[1:]
    except Error as error:
        print(f"tf2js: {error}", file=sys.stderr)
        return error.exit_status
    if os.name == "posix":
        os.execv(words[0], words)
    return subprocess.call(words)  # Windows has no exec that keeps the exit status


if __name__ == "__main__":
    sys.exit(main())
