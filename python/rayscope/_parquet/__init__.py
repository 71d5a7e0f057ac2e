"""Writes the files of `rayscope history export --format parquet`, which runs `main`.

Each request on stdin is a line of JSON. So is each reply on stdout, the first of which says that
the folder is ready. After a failure, the last line of stderr says why.

    {"run": NAME, "version": TEXT}            replies {"scratch": FOLDER}; null if it is there already
    {"table": NAME, "columns": {NAME: TYPE}}
    {"bytes": N}                              is followed by N bytes of rows, as lines of JSON
    {"commit": true}                          replies {}
"""

import json
import os
import sys
from pathlib import Path
from typing import BinaryIO, Optional

OLDEST_PYARROW = 19  # the first with a type for JSON


def main(path: str) -> None:
    _require_pyarrow()
    try:
        _serve(Path(path), sys.stdin.buffer)
    except BrokenPipeError:
        os._exit(1)  # the command has ended, and a flush at exit would only fail again
    except OSError as error:
        sys.exit(f"{path}: {os.strerror(error.errno) if error.errno else error}")


def _require_pyarrow() -> None:
    remedy = f"Run `{sys.executable} -m pip install 'pyarrow>={OLDEST_PYARROW}'`"
    try:
        import pyarrow
    except ImportError as error:
        sys.exit(f"it needs pyarrow, which cannot be imported ({error}). {remedy}")
    if int(pyarrow.__version__.split(".")[0]) < OLDEST_PYARROW:
        sys.exit(f"pyarrow {pyarrow.__version__} is too old. {remedy}")


def _serve(path: Path, requests: BinaryIO) -> None:
    from .folder import Folder

    with Folder(path) as folder:
        _reply()
        # The command can end at any byte. What it has not committed is then discarded.
        while (line := requests.readline()).endswith(b"\n"):
            request = json.loads(line)
            if "run" in request:
                scratch = folder.begin_run(request["run"], request["version"])
                _reply(scratch=str(scratch) if scratch else None)
            elif "table" in request:
                folder.begin_table(request["table"], request["columns"])
            elif "bytes" in request:
                rows = requests.read(request["bytes"])
                if len(rows) == request["bytes"]:
                    folder.add_rows(rows)
            else:
                folder.commit_run()
                _reply()


def _reply(**fields: Optional[str]) -> None:
    # On a line of its own, whatever a library has printed.
    print("\n" + json.dumps(fields), flush=True)
