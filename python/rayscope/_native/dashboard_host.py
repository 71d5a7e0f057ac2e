"""Runs Ray's own dashboard on a loopback port, for the routes that need Python.

Usage: `serve`, `platform` or `dashboard`, and then the flags that Ray would have started it with.
"""

from __future__ import annotations

import asyncio
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

from rayscope._native.hosting import become_host


def _stop_address_registration(head_class: Any, announce: Callable[[int], None]) -> None:
    """Otherwise Ray's head would overwrite the server's addresses in the GCS with its own."""
    from ray.dashboard.dashboard_metrics import DashboardPrometheusMetrics

    configure = head_class._configure_http_server

    async def metrics_without_a_port(*_: object) -> object:
        return DashboardPrometheusMetrics()

    async def serve_without_registering(head: Any, modules: list[Any], *args: object) -> None:
        await configure(head, modules, *args)
        announce(head.http_server.get_address()[1])
        # This never returns, because the caller's next step is to register the address.
        await asyncio.gather(asyncio.Event().wait(), *(module.run() for module in modules))

    head_class._setup_metrics = metrics_without_a_port
    head_class._configure_http_server = serve_without_registering


def _refuse_foreign_hosts() -> None:
    """Otherwise a web page could read this port by DNS rebinding, past the server's own check."""
    from aiohttp import web
    from ray.dashboard.http_server_head import HttpServerDashboardHead

    server_class: Any = HttpServerDashboardHead
    rays_middleware = server_class.path_clean_middleware

    async def check_host(server: Any, request: web.Request, handler: Any) -> Any:
        if request.headers.get("Host", "127.0.0.1").partition(":")[0] != "127.0.0.1":
            raise web.HTTPForbidden(text="Use the dashboard's port.")
        return await rays_middleware(server, request, handler)

    server_class.path_clean_middleware = web.middleware(check_host)


def _module_names(kind: str) -> list[str]:
    """Must never include UsageStatsHead, which sends requests to cloud metadata addresses."""
    from ray.dashboard.subprocesses.module import SubprocessModule
    from ray.dashboard.utils import get_all_modules

    if kind == "serve":
        return ["ServeHead"]
    if kind == "platform":
        return ["PlatformEventsHead"]
    return sorted({module.__name__ for module in get_all_modules(SubprocessModule)} - {"ServeHead"})


def main() -> None:
    announce = become_host()
    from ray.dashboard import head

    _stop_address_registration(head.DashboardHead, announce)
    _refuse_foreign_hosts()
    script = os.path.join(os.path.dirname(head.__file__), "dashboard.py")
    kind, *flags = sys.argv[1:]
    modules = ",".join(_module_names(kind))
    sys.argv = [script, *flags, "--host=127.0.0.1", "--port=0", f"--modules-to-load={modules}"]
    runpy.run_path(script, run_name="__main__")
