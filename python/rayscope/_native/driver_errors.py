"""Puts a driver's uncaught exception into Ray's log folder, and so into the recording.

Ray keeps no trace of it: the job of a script that failed reads SUCCEEDED.
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from types import TracebackType
from typing import Any


def keep_uncaught_exceptions() -> None:
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        # Nothing here may keep the exception from being shown.
        with contextlib.suppress(Exception):
            _write("".join(traceback.format_exception(kind, error, stack)))
        previous(kind, error, stack)

    sys.excepthook = hook


def _write(text: str) -> None:
    module: Any = sys.modules["ray._private.worker"]
    worker = module.global_worker
    if worker.mode == module.SCRIPT_MODE:
        name = f"driver-{worker.current_job_id.hex()}.err"
        path = os.path.join(worker.node.get_logs_dir_path(), name)
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
