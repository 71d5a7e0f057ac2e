"""Lets the server record the end of a job whose driver takes its own cluster down.

Ray kills the GCS moments after such a job ends. A server that had not read the GCS in between would
record a job that was interrupted.
"""

from __future__ import annotations

import contextlib
import functools
import subprocess
import sys
from typing import Any


def record_before_shutdown(head: Any, binary: str) -> None:
    kill_all_processes = head.kill_all_processes

    @functools.wraps(kill_all_processes)
    def record_and_kill(*args: Any, **kwargs: Any) -> Any:
        # Nothing, not even Ctrl-C, may leave the cluster's processes running.
        try:
            with contextlib.suppress(Exception):
                _record(head, binary)
        finally:
            result = kill_all_processes(*args, **kwargs)
        return result

    head.kill_all_processes = record_and_kill


def _record(head: Any, binary: str) -> None:
    module: Any = sys.modules["ray._private.worker"]
    worker = module.global_worker
    # Only inside ray.shutdown() is a driver without its core worker.
    if worker.mode == module.SCRIPT_MODE and not hasattr(worker, "core_worker"):
        command = [binary, "record-job-end", head.gcs_address, worker.current_job_id.hex()]
        subprocess.run(command, capture_output=True, timeout=5, check=False)
