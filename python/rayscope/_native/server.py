"""Starts the server with a head node: in the place of Ray's dashboard head, or beside it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import IO, Any

# Flags of Ray's head that are not passed to the dashboard host. It gets its own address and
# modules, and must not write its output into the server's files.
_NOT_FOR_THE_HOST = (
    "--host=",
    "--port",
    "--stdout-filepath",
    "--stderr-filepath",
    "--modules-to-load",
)


def _dashboard_host(node: Any) -> str:
    """Stays on loopback if the dashboard is off, as KubeRay passes 0.0.0.0 even then."""
    settings = node._ray_params
    if settings.include_dashboard is False or not settings.dashboard_host:
        return "127.0.0.1"
    return str(settings.dashboard_host)


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


def _wants_platform_events() -> bool:
    module = os.path.join(sys.modules["ray"].__path__[0], "dashboard", "modules", "platform_events")
    return _is_on("RAY_DASHBOARD_INGEST_PLATFORM_EVENTS") and os.path.isdir(module)


def server_command(binary: str, node: Any, tasks_are_pushed: bool) -> list[str]:
    """Makes the GCS the supervisor's owner, so that the server ends when the GCS does."""
    gcs = node.all_processes["gcs_server"][0].process
    command = [binary, "supervise", f"--owner={gcs.pid}", "serve", "--address", node.gcs_address]
    command += ["--native", "--node-ip", node.node_ip_address]
    command += ["--host", _dashboard_host(node)]
    command += ["--session-dir", node.get_session_dir_path()]
    command += ["--ray-commit", getattr(sys.modules["ray"], "__commit__", "")]
    return command if tasks_are_pushed else [*command, "--tasks-not-pushed"]


def dashboard_flags(rays_command: list[str]) -> list[str] | None:
    """Turns the command of Ray's head into the server's flags. None if Ray's head has to run."""
    flags = [word for word in rays_command if word.startswith("--")]
    values = dict(word.partition("=")[::2] for word in flags)
    elects_leader = _is_on("RAY_ENABLE_GCS_LEADER_ELECTION")
    wants_stock = os.environ.get("RAYSCOPE_HEAD", "").lower() == "stock"
    if wants_stock or elects_leader or values.get("--proxy-server-url"):
        return None
    return [
        f"--dashboard-host={values['--host']}",
        f"--dashboard-port={values['--port']}",
        f"--dashboard-port-retries={values.get('--port-retries', 0)}",
        *(["--dashboard-off"] if values.keys() & {"--disable-frontend", "--minimal"} else []),
        *(["--platform-events"] if _wants_platform_events() else []),
        f"--python={sys.executable}",
        *[f"--dashboard-flag={word}" for word in flags if not word.startswith(_NOT_FOR_THE_HOST)],
    ]


@contextlib.contextmanager
def server_log(node: Any) -> Iterator[IO[bytes] | None]:
    path = os.path.join(node.get_logs_dir_path(), "rayscope_server.log")
    with open(path, "ab") if node.should_redirect_logs() else contextlib.nullcontext() as log:
        yield log


def start_beside_rays_head(command: list[str], node: Any) -> None:
    try:
        with server_log(node) as log:
            supervisor = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
    except OSError as error:
        print(f"rayscope: the server did not start: {error}", file=sys.stderr)
        return
    threading.Thread(target=supervisor.wait, name="rayscope-reaper", daemon=True).start()
