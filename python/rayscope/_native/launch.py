"""The three changes to how Ray starts a node: its agent, its system config and the server."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import subprocess
import sys
import threading
from types import ModuleType
from typing import Any

from rayscope._binary import find_binary
from rayscope._native.driver_errors import keep_uncaught_exceptions

OLDEST_RAY = (2, 54)
NEWEST_RAY = (2, 61)

_TASK_EVENTS = "enable_core_worker_ray_event_to_aggregator"
_AGENT_COMMAND = "--dashboard_agent_command="


def is_supported(ray_version: str) -> bool:
    match = re.match(r"(\d+)\.(\d+)", ray_version)
    return match is not None and OLDEST_RAY <= (int(match[1]), int(match[2])) <= NEWEST_RAY


def with_task_events(system_config: dict[str, Any]) -> dict[str, Any]:
    """Drivers take their config from the cluster, wherever they were started."""
    # The system config outranks the environment, so a choice made there is carried over.
    wanted = os.environ.get(f"RAY_{_TASK_EVENTS}", "1").lower() in ("1", "true")
    return {_TASK_EVENTS: wanted, **system_config}


def hook_ray(node_module: ModuleType) -> None:
    """Must not raise: it runs inside `import ray`, on versions that may lack these names."""
    node_class: Any = getattr(node_module, "Node", None)
    services: Any = sys.modules.get("ray._private.services")
    if not (hasattr(node_class, "start_head_processes") and hasattr(services, "start_ray_process")):
        _say(f"Ray {_ray_version()} starts its nodes in an unknown way")
        return
    start_head = node_class.start_head_processes
    start_process = services.start_ray_process

    @functools.wraps(start_head)
    def start_head_processes(node: Any, *args: Any, **kwargs: Any) -> Any:
        binary = _usable_binary()
        if binary:
            node._config = with_task_events(node._config)
        result = start_head(node, *args, **kwargs)
        if binary:
            _start_server(binary, node)
        return result

    @functools.wraps(start_process)
    def start_ray_process(command: list[str], *args: Any, **kwargs: Any) -> Any:
        return start_process([_with_native_agent(word) for word in command], *args, **kwargs)

    node_class.start_head_processes = start_head_processes
    services.start_ray_process = start_ray_process
    keep_uncaught_exceptions()


def _ray_version() -> str:
    return str(getattr(sys.modules["ray"], "__version__", "unknown"))


def _say(reason: str) -> None:
    print(f"rayscope: {reason}; Ray's own agent will run.", file=sys.stderr)


@functools.cache  # so that it is said once
def _usable_binary() -> str | None:
    if not is_supported(_ray_version()):
        supported = "{}.{} to {}.{}".format(*OLDEST_RAY, *NEWEST_RAY)
        _say(f"the native agent supports Ray {supported}, not {_ray_version()}")
        return None
    if os.environ.get("RAY_ENABLE_K8S_TOKEN_AUTH", "").lower() in ("1", "true"):
        _say("the native agent cannot check Kubernetes tokens (RAY_ENABLE_K8S_TOKEN_AUTH)")
        return None
    try:
        binary = os.path.abspath(find_binary())
        # A raylet whose agent cannot start ends too, so try the binary first.
        subprocess.run([binary, "--version"], check=True, capture_output=True, timeout=30)
    except Exception as error:
        _say(f"the rayscope binary cannot be run ({error})")
        return None
    return binary


def _with_native_agent(word: str) -> str:
    """Rewrites the raylet's flag that names its agent, and leaves any other word as it is."""
    if not (isinstance(word, str) and word.startswith(_AGENT_COMMAND)):
        return word
    binary = _usable_binary()
    if not binary:
        return word
    script = os.path.join(sys.modules["ray._private.services"].RAY_PATH, "dashboard", "agent.py")
    _, found, flags = word.partition(subprocess.list2cmdline([script]))
    if not found:
        _say(f"the raylet's agent is not {script}")
        return word
    command = [
        binary,
        "supervise",
        "agent",
        f"--python={sys.executable}",
        f"--agent-script={script}",
        f"--ray-version={_ray_version()}",
    ]
    return _AGENT_COMMAND + subprocess.list2cmdline(command) + flags


def _start_server(binary: str, node: Any) -> None:
    """The server follows the GCS's life and is not among the node's processes, because
    `ray start --block` ends the whole head when one of those dies."""
    gcs = node.all_processes["gcs_server"][0].process
    session_dir = node.get_session_dir_path()
    command = [binary, "supervise", f"--owner={gcs.pid}", "serve", "--address", node.gcs_address]
    command += ["--native", "--node-ip", node.node_ip_address, "--session-dir", session_dir]
    if not node._config[_TASK_EVENTS]:
        command.append("--tasks-not-pushed")
    log_path = os.path.join(node.get_logs_dir_path(), "rayscope_server.log")
    try:
        with (
            open(log_path, "ab") if node.should_redirect_logs() else contextlib.nullcontext() as log
        ):
            supervisor = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
    except OSError as error:
        print(f"rayscope: the server did not start: {error}", file=sys.stderr)
        return
    threading.Thread(target=supervisor.wait, name="rayscope-reaper", daemon=True).start()
