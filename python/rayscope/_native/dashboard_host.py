"""Runs Ray's own dashboard on a loopback port, for the routes that need Python.

Usage: `serve` or `dashboard`, and then the flags that Ray would have started it with.
"""

from __future__ import annotations

import asyncio
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

from rayscope._native.hosting import become_host


def _keep_it_private(head_class: Any, announce: Callable[[int], None]) -> None:
    """Ray's head would advertise its own addresses, which are the server's to give."""
    from ray.dashboard.dashboard_metrics import DashboardPrometheusMetrics

    configure = head_class._configure_http_server

    async def metrics_without_a_port(*_: object) -> object:
        return DashboardPrometheusMetrics()

    async def serve_and_go_no_further(head: Any, *args: object) -> None:
        await configure(head, *args)
        announce(head.http_server.get_address()[1])
        await asyncio.Event().wait()

    head_class._setup_metrics = metrics_without_a_port
    head_class._configure_http_server = serve_and_go_no_further


def _module_names(kind: str) -> list[str]:
    """Never UsageStatsHead, which is not among these and asks cloud metadata addresses."""
    from ray.dashboard.subprocesses.module import SubprocessModule
    from ray.dashboard.utils import get_all_modules

    if kind == "serve":
        return ["ServeHead"]
    return sorted({module.__name__ for module in get_all_modules(SubprocessModule)} - {"ServeHead"})


def main() -> None:
    announce = become_host()
    from ray.dashboard import head

    _keep_it_private(head.DashboardHead, announce)
    script = os.path.join(os.path.dirname(head.__file__), "dashboard.py")
    kind, *flags = sys.argv[1:]
    modules = ",".join(_module_names(kind))
    sys.argv = [script, *flags, "--host=127.0.0.1", "--port=0", f"--modules-to-load={modules}"]
    runpy.run_path(script, run_name="__main__")
