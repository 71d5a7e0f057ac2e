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
        keep(error)
        previous(kind, error, stack)

    sys.excepthook = hook


def stop_keeping() -> None:
    """The hook stays in place but does nothing, because later hooks may be chained to it."""
    global _is_keeping
    _is_keeping = False


def is_kept_for(worker: Any) -> bool:
    return _is_keeping and worker.mode == sys.modules["ray._private.worker"].SCRIPT_MODE


def keep(error: BaseException) -> None:
    # A failure to write must not stop the exception from being shown.
    with contextlib.suppress(Exception):
        worker = sys.modules["ray._private.worker"].global_worker
        if is_kept_for(worker):
            name = f"driver-{worker.current_job_id.hex()}.err"
            path = os.path.join(worker.node.get_logs_dir_path(), name)
            with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
                traceback.print_exception(type(error), error, error.__traceback__, file=file)
