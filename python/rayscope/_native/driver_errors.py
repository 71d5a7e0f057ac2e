"""Puts a driver's uncaught exception into Ray's log folder, and so into the recording.

Ray itself keeps no traceback, and shows the job of a script that failed as SUCCEEDED.
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from types import TracebackType
from typing import Any

_is_keeping = False


def start_keeping() -> None:
    global _is_keeping
    _is_keeping = True
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        # A failure to write must not stop the exception from being shown.
        with contextlib.suppress(Exception):
            _write("".join(traceback.format_exception(kind, error, stack)))
        previous(kind, error, stack)

    sys.excepthook = hook


def stop_keeping() -> None:
    """The hook stays in place but does nothing, because later hooks may be chained to it."""
    global _is_keeping
    _is_keeping = False


def _write(text: str) -> None:
    module: Any = sys.modules["ray._private.worker"]
    worker = module.global_worker
    if _is_keeping and worker.mode == module.SCRIPT_MODE:
        name = f"driver-{worker.current_job_id.hex()}.err"
        path = os.path.join(worker.node.get_logs_dir_path(), name)
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
