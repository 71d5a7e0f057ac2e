"""Tells the cluster that a driver failed, where Ray sees only an orderly disconnect.

That is so after `sys.exit(1)`, and when an exception passes through `finally: ray.shutdown()`.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

from rayscope._native import driver_errors, program_end

# src/ray/gcs/driver_ends.cc reads the notes.
_NAMESPACE = b"rayscope"
_KEY_PREFIX = "driver-end:"
_TIMEOUT_S = 2


def note_failure_on_disconnect() -> None:
    module: Any = sys.modules["ray._private.worker"]
    disconnect = module.disconnect
    pid = os.getpid()

    @functools.wraps(disconnect)
    def note_and_disconnect(*args: Any, **kwargs: Any) -> Any:
        # Nothing, not even Ctrl-C, may keep the driver connected.
        try:
            with contextlib.suppress(Exception):
                # How a forked child ends says nothing about its parent's job.
                if os.getpid() == pid and driver_errors.is_kept_for(module.global_worker):
                    _leave_note(module.global_worker)
        finally:
            result = disconnect(*args, **kwargs)
        return result

    module.disconnect = note_and_disconnect
    program_end.watch_exit_calls()


def _leave_note(worker: Any) -> None:
    failure = program_end.failure()
    if failure is None:
        return
    if isinstance(failure, BaseException):
        driver_errors.keep(failure)
    key = _KEY_PREFIX + worker.current_job_id.hex()
    note = str(failure) if isinstance(failure, int) else "raised"
    worker.gcs_client.internal_kv_put(
        key.encode(), note.encode(), True, namespace=_NAMESPACE, timeout=_TIMEOUT_S
    )
