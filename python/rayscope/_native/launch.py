"""The changes to how Ray starts a node: its agent, its settings and the server.

Importing Ray only wraps the two methods that start a node, and watches how a driver ends. The first
call of either method decides whether this process goes native, and only then is more changed.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from rayscope._binary import find_binary
from rayscope._native import compatibility, driver_errors, driver_exit, job_end, server

_TASK_EVENTS = "enable_core_worker_ray_event_to_aggregator"
# A process sends one batch of task events each second and one as it exits, and drops the rest.
# This size empties its whole buffer, where Ray's default takes a tenth of it.
_BATCH_SIZE = {"task_events_send_batch_size": 100_000}
# Ray keeps only the end of a task's error, and by default too little for most tracebacks.
_ERROR_LENGTH = {"RAY_MAX_APPLICATION_ERROR_LENGTH": "16000"}
_DASHBOARD_SCRIPT = os.path.join("dashboard", "dashboard.py")

SYSTEM_CONFIG_NAMES = (_TASK_EVENTS, *_BATCH_SIZE)
START_METHODS = ("start_head_processes", "start_ray_processes")
AGENT_COMMAND_FLAG = "--dashboard_agent_command="

# Holds the head node that is being started, until its server has been started.
_awaiting_server: list[Any] = []


class _StayStock(Exception):
    """The message says why Ray must be left as it is."""


def with_task_events(system_config: dict[str, Any]) -> dict[str, Any]:
    """Uses the system config, since that also reaches drivers that were started elsewhere."""
    # The system config overrides the environment, so a choice made there must be copied.
    wanted = os.environ.get(f"RAY_{_TASK_EVENTS}", "1").lower() in ("1", "true")
    batch_size = {
        name: size for name, size in _BATCH_SIZE.items() if f"RAY_{name}" not in os.environ
    }
    return {_TASK_EVENTS: wanted, **batch_size, **system_config}


def with_whole_errors(env_updates: dict[str, str] | None) -> dict[str, str]:
    """Adds to the environment of the raylet, which its workers inherit."""
    ours = {name: value for name, value in _ERROR_LENGTH.items() if name not in os.environ}
    return {**ours, **(env_updates or {})}


def hook_ray() -> None:
    """Must not raise: it runs inside `import ray`, on versions that may lack any of these names."""
    try:
        node_class = importlib.import_module("ray._private.node").Node
        start_head, start_node = (getattr(node_class, name) for name in START_METHODS)
    except Exception as error:
        # The processes that a raylet starts would each repeat what its own starter has said.
        if "RAY_RAYLET_PID" not in os.environ:
            _say(f"Ray {_ray_version()} starts its nodes in an unknown way ({error})")
        return

    @functools.wraps(start_head)
    def start_head_processes(node: Any, *args: Any, **kwargs: Any) -> Any:
        binary = _go_native()
        if not binary:
            return start_head(node, *args, **kwargs)
        job_end.record_before_shutdown(node, binary)
        node._config = with_task_events(node._config)
        _awaiting_server[:] = [node]
        try:
            result = start_head(node, *args, **kwargs)
            if _awaiting_server:
                server.start_beside_rays_head(_server_command(node), node)
            return result
        finally:
            _awaiting_server.clear()

    @functools.wraps(start_node)
    def start_ray_processes(*args: Any, **kwargs: Any) -> Any:
        _go_native()
        return start_node(*args, **kwargs)

    node_class.start_head_processes = start_head_processes
    node_class.start_ray_processes = start_ray_processes
    driver_errors.start_keeping()
    # Ray knows how its workers and its submitted jobs exit.
    if "RAY_RAYLET_PID" not in os.environ:
        with contextlib.suppress(Exception):
            driver_exit.note_failure_on_disconnect()


@functools.cache
def _go_native() -> str | None:
    """Hooks the start of Ray's processes and returns the binary, or says why not. Acts once."""
    try:
        binary = _usable_binary()
    except _StayStock as reason:
        _say(str(reason))
        driver_errors.stop_keeping()
        return None
    services: Any = sys.modules["ray._private.services"]
    services.start_ray_process = _starting_ours(services.start_ray_process, binary)
    return binary


def _usable_binary() -> str:
    if os.environ.get("RAY_ENABLE_K8S_TOKEN_AUTH", "").lower() in ("1", "true"):
        raise _StayStock(
            "the native agent cannot check Kubernetes tokens (RAY_ENABLE_K8S_TOKEN_AUTH)"
        )
    version = _ray_version()
    try:
        binary = os.path.abspath(find_binary())
        # This also proves that the binary runs. A raylet whose agent cannot start ends too.
        command = [binary, "ray-support", version]
        done = subprocess.run(command, check=True, capture_output=True, timeout=30)
        support = json.loads(done.stdout)
    except Exception as error:
        raise _StayStock(f"the rayscope binary cannot be run ({error})") from error
    if support["is_too_old"]:
        raise _StayStock(f"the native agent needs Ray {support['oldest']} or later, not {version}")
    if not support["is_known"]:
        _check_unknown_ray(binary, f"Ray {version} is newer than {support['newest']}")
    return binary


def _check_unknown_ray(binary: str, preface: str) -> None:
    try:
        mismatches = compatibility.find_mismatches(binary)
    except subprocess.TimeoutExpired as error:
        raise _StayStock(f"{preface}, and checking it took over {error.timeout:.0f} s") from error
    except Exception as error:
        raise _StayStock(f"{preface}, and checking it failed ({error})") from error
    if mismatches:
        others = len(mismatches) - 1
        more = f" (`python -m {compatibility.__name__}` lists {others} more)" if others else ""
        raise _StayStock(f"{preface}, and its {mismatches[0]}{more}")


def _starting_ours(start_process: Callable[..., Any], binary: str) -> Callable[..., Any]:
    """Wraps Ray's start_ray_process, to put our server and agent in the place of Ray's."""

    @functools.wraps(start_process)
    def start_ray_process(command: list[str], *args: Any, **kwargs: Any) -> Any:
        is_dashboard = any(str(word).endswith(_DASHBOARD_SCRIPT) for word in command)
        flags = server.dashboard_flags(command) if is_dashboard and _awaiting_server else None
        if flags is None:
            ours = [_with_native_agent(word, binary) for word in command]
            if ours != list(command):
                kwargs["env_updates"] = with_whole_errors(kwargs.get("env_updates"))
            return start_process(ours, *args, **kwargs)
        node = _awaiting_server.pop()
        with server.server_log(node) as log:
            kwargs.update(stdout_file=log, stderr_file=log)
            return start_process([*_server_command(node), *flags], *args, **kwargs)

    return start_ray_process


def _server_command(node: Any) -> list[str]:
    return server.server_command(str(_go_native()), node, node._config[_TASK_EVENTS])


def _ray_version() -> str:
    return str(getattr(sys.modules["ray"], "__version__", "unknown"))


def _say(reason: str) -> None:
    print(f"rayscope: {reason}; Ray's own agent will run.", file=sys.stderr)


def _with_native_agent(word: str, binary: str) -> str:
    """Rewrites the raylet's flag that names its agent, and leaves any other word as it is."""
    if not (isinstance(word, str) and word.startswith(AGENT_COMMAND_FLAG)):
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
    return AGENT_COMMAND_FLAG + subprocess.list2cmdline(command) + flags
