"""The changes to how Ray starts a node: its agent, its settings and the server."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
from types import ModuleType
from typing import Any

from rayscope._binary import find_binary
from rayscope._native import server
from rayscope._native.driver_errors import keep_uncaught_exceptions

OLDEST_RAY = (2, 54)
NEWEST_RAY = (2, 61)

_TASK_EVENTS = "enable_core_worker_ray_event_to_aggregator"
# A process sends one batch a second and one as it exits, and drops what is left. This is all that
# its buffer holds, where Ray's default is a tenth.
_BATCH_SIZE = {"task_events_send_batch_size": 100_000}
# Ray keeps the end of a task's error, by default too little for most tracebacks.
_ERROR_LENGTH = {"RAY_MAX_APPLICATION_ERROR_LENGTH": "16000"}
_DASHBOARD_SCRIPT = os.path.join("dashboard", "dashboard.py")
_AGENT_COMMAND = "--dashboard_agent_command="


def is_supported(ray_version: str) -> bool:
    match = re.match(r"(\d+)\.(\d+)", ray_version)
    return match is not None and OLDEST_RAY <= (int(match[1]), int(match[2])) <= NEWEST_RAY


def with_task_events(system_config: dict[str, Any]) -> dict[str, Any]:
    """Drivers take their config from the cluster, wherever they were started."""
    # The system config outranks the environment, so a choice made there is carried over.
    wanted = os.environ.get(f"RAY_{_TASK_EVENTS}", "1").lower() in ("1", "true")
    batch_size = {
        name: size for name, size in _BATCH_SIZE.items() if f"RAY_{name}" not in os.environ
    }
    return {_TASK_EVENTS: wanted, **batch_size, **system_config}


def with_whole_errors(env_updates: dict[str, str] | None) -> dict[str, str]:
    """For the raylet, whose workers inherit its environment."""
    ours = {name: value for name, value in _ERROR_LENGTH.items() if name not in os.environ}
    return {**ours, **(env_updates or {})}


def hook_ray(node_module: ModuleType) -> None:
    """Must not raise: it runs inside `import ray`, on versions that may lack these names."""
    node_class: Any = getattr(node_module, "Node", None)
    services: Any = sys.modules.get("ray._private.services")
    if not (hasattr(node_class, "start_head_processes") and hasattr(services, "start_ray_process")):
        _say(f"Ray {_ray_version()} starts its nodes in an unknown way")
        return
    start_head = node_class.start_head_processes
    start_process = services.start_ray_process

    # The head that is being started, until its server has been.
    headless: list[Any] = []

    @functools.wraps(start_head)
    def start_head_processes(node: Any, *args: Any, **kwargs: Any) -> Any:
        if not _usable_binary():
            return start_head(node, *args, **kwargs)
        node._config = with_task_events(node._config)
        headless[:] = [node]
        try:
            result = start_head(node, *args, **kwargs)
            if headless:
                server.start_beside_rays_head(_server_command(node), node)
            return result
        finally:
            headless.clear()

    @functools.wraps(start_process)
    def start_ray_process(command: list[str], *args: Any, **kwargs: Any) -> Any:
        is_dashboard = headless and any(str(word).endswith(_DASHBOARD_SCRIPT) for word in command)
        flags = server.dashboard_flags(command) if is_dashboard else None
        if flags is None:
            ours = [_with_native_agent(word) for word in command]
            if ours != list(command):
                kwargs["env_updates"] = with_whole_errors(kwargs.get("env_updates"))
            return start_process(ours, *args, **kwargs)
        node = headless.pop()
        with server.server_log(node) as log:
            kwargs.update(stdout_file=log, stderr_file=log)
            return start_process([*_server_command(node), *flags], *args, **kwargs)

    node_class.start_head_processes = start_head_processes
    services.start_ray_process = start_ray_process
    keep_uncaught_exceptions()


def _server_command(node: Any) -> list[str]:
    return server.server_command(str(_usable_binary()), node, node._config[_TASK_EVENTS])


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
