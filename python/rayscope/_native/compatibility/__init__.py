"""Checks whether the installed Ray is as Native mode needs it.

The launch hook runs this on a Ray that is newer than any that rayscope knows.
`python -m rayscope._native.compatibility` prints the result for any Ray, as a JSON list.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys

_TIMEOUT_SECONDS = 120
# Takes this process's module path, so that it finds the same Ray and the same rayscope.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    f"import runpy; runpy.run_module({__name__!r}, run_name='__main__')"
)


def find_mismatches(binary: str) -> list[str]:
    """Returns a sentence for each difference that matters. Raises if the check itself fails.

    The check imports much of Ray's dashboard, so it runs in a process of its own. That keeps
    those modules, and any crash, out of the user's program.
    """
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
        env={**os.environ, "RAYSCOPE": "0", "RAYSCOPE_BINARY": binary},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode != 0:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(last_line or f"its process ended with code {done.returncode}")
    # An import may print something of its own before the result.
    return list(json.loads(done.stdout.splitlines()[-1]))
