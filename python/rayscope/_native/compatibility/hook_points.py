"""All of Ray's Python code and conventions that the launch hook and the hosts depend on.

Whoever makes rayscope._native use something more of Ray's adds it here.
"""

from __future__ import annotations

import dataclasses
import importlib
import operator
from collections.abc import Iterator

from rayscope._native import host, launch
from rayscope._native.compatibility.requirements import (
    Requirement,
    accepts,
    calls,
    equals,
    has,
    has_constants,
    has_strings,
    is_async,
    knows_settings,
    reads_only,
    returns,
)

# Maps "module" or "module:attribute" to what is required of it, apart from that it exists.
Points = dict[str, list[Requirement]]

# The native agent reads these from the command that Ray built for its own agent.
_AGENT_FLAGS = [
    *("--node-id", "--node-ip-address", "--gcs-address", "--cluster-id-hex", "--session-name"),
    *("--session-dir", "--temp-dir", "--log-dir"),
    *("--grpc-port", "--listen-port", "--metrics-export-port", "--node-manager-port"),
]
_DASHBOARD_FLAGS = ["--host", "--port", "--port-retries", "--modules-to-load"]
# The raylet aborts unless its agent writes a file for each of these.
_PORT_FILES = {"metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port"}

_LAUNCH: Points = {
    "ray._private.node:Node": [
        has(*launch.START_METHODS, "kill_all_processes"),
        has("_config", "_ray_params", "all_processes", "gcs_address", "node_ip_address"),
    ],
    "ray._private.node:Node.get_logs_dir_path": [accepts("self")],
    "ray._private.node:Node.get_session_dir_path": [accepts("self")],
    "ray._private.node:Node.should_redirect_logs": [accepts("self")],
    "ray._private.parameter:RayParams": [has("include_dashboard", "dashboard_host")],
    "ray._private.services": [
        calls("start_ray_process"),
        has_strings(launch.AGENT_COMMAND_FLAG, "agent.py", "dashboard.py"),
        has_strings(*(f"{flag}=" for flag in _AGENT_FLAGS + _DASHBOARD_FLAGS)),
    ],
    "ray._private.services:start_ray_process": [
        accepts(keywords=["command", "env_updates", "stdout_file", "stderr_file"], partly=True)
    ],
    "ray._private.services:ProcessInfo.process": [],
    "ray._private.services:RAY_PATH": [],
    "ray._private.services:GCS_SERVER_EXECUTABLE": [knows_settings(*launch.SYSTEM_CONFIG_NAMES)],
    "ray._private.services:RAYLET_EXECUTABLE": [knows_settings(*launch.SYSTEM_CONFIG_NAMES)],
    "ray._private.ray_constants:PROCESS_TYPE_GCS_SERVER": [equals("gcs_server")],
    "ray._private.worker:SCRIPT_MODE": [],
    "ray._private.worker:global_worker": [],
    "ray._private.worker:Worker": [has("mode", "node", "current_job_id")],
    "ray._private.worker:disconnect": [],
    "ray._private.worker:shutdown": [calls("disconnect")],
    "ray._raylet:InnerGcsClient.internal_kv_put": [],
}

# What Ray expects of the two processes that the native agent and the server replace.
_REPLACED_PROCESSES: Points = {
    "ray.dashboard.agent": [
        has_strings(*_AGENT_FLAGS, "--head", "--minimal"),
        has_constants("_PORT_NAME", _PORT_FILES),
    ],
    "ray._raylet:get_port_filename": [returns(f"name_{'ab' * 28}", "ab" * 28, "name")],
    "ray.dashboard.dashboard": [has_strings(*_DASHBOARD_FLAGS, "--disable-frontend", "--minimal")],
    "ray._private.ray_constants:DASHBOARD_ADDRESS": [equals("dashboard")],
    "ray._private.ray_constants:KV_NAMESPACE_DASHBOARD": [equals(b"dashboard")],
    "ray._private.ray_constants:KV_NAMESPACE_JOB": [equals(b"job")],
    "ray._private.ray_constants:KV_HEAD_NODE_ID_KEY": [equals(b"head_node_id")],
    **{
        f"ray.dashboard.consts:{name}": [equals(f"{name}:")]
        for name in ("DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX", "DASHBOARD_AGENT_ADDR_IP_PREFIX")
    },
}

_MODULES = "ray.dashboard.modules"
_REPORTER = f"{_MODULES}.reporter"
_FITS_OUR_AGENT = reads_only(
    [field.name for field in dataclasses.fields(host.AgentFacts)],
    of=["dashboard_agent", "self._dashboard_agent"],
)
_PROFILING_METHOD = [
    accepts("self", "request", "context"),
    reads_only([*vars(host.Profilers("", "")), *vars(host.Profilers)], of=["self"]),
]

_AGENT_HOST: Points = {
    "ray._raylet:GcsClient": [],
    "ray.core.generated.events_event_aggregator_service_pb2:AddEventsRequest": [],
    "ray.core.generated.reporter_pb2": [],
    "ray.dashboard.http_server_agent:HttpServerAgent": [accepts("ip", "port"), has("http_port")],
    "ray.dashboard.http_server_agent:HttpServerAgent.start": [
        accepts("self", "modules"),
        is_async(),
    ],
    "ray.dashboard.optional_utils:DashboardAgentRouteTable.post": [accepts("path")],
    "ray.dashboard.optional_utils:init_ray_and_catch_exceptions": [accepts()],
    "ray.dashboard.utils:DashboardAgentModule": [_FITS_OUR_AGENT],
    f"{_MODULES}.job.job_agent:JobAgent": [accepts("agent"), _FITS_OUR_AGENT],
    f"{_MODULES}.job.job_agent:JobAgent.get_job_manager": [accepts("self")],
    f"{_MODULES}.aggregator.aggregator_agent:AggregatorAgent": [accepts("agent"), _FITS_OUR_AGENT],
    f"{_MODULES}.aggregator.aggregator_agent:AggregatorAgent.run": [accepts("self", "server")],
    f"{_MODULES}.aggregator.aggregator_agent:AggregatorAgent.AddEvents": [
        accepts("self", "request", "context")
    ],
    f"{_REPORTER}.reporter_agent:ReporterAgent.MemoryProfiling": _PROFILING_METHOD,
    f"{_REPORTER}.reporter_agent:ReporterAgent.GpuProfiling": _PROFILING_METHOD,
    f"{_REPORTER}.reporter_agent:ReporterAgent.JaxProfiling": _PROFILING_METHOD,
    f"{_REPORTER}.gpu_profile_manager:GpuProfilingManager": [
        accepts(keywords=["profile_dir_path", "ip_address"]),
        has("start_monitoring_daemon"),
    ],
    f"{_REPORTER}.jax_profile_manager:JaxProfilingManager": [
        accepts(keywords=["profile_dir_path"])
    ],
}

_ACCELERATOR_HOST: Points = {
    f"{_REPORTER}.gpu_providers:GpuMetricProvider": [accepts(), has("initialize", "get_gpu_usage")],
    f"{_REPORTER}.npu_providers:NpuMetricProvider": [accepts(), has("initialize", "get_npu_usage")],
    f"{_REPORTER}.reporter_agent:ReporterAgent._get_tpu_usage": [accepts()],
    f"{_REPORTER}.reporter_agent:enable_tpu_usage_check": [],
}

_DASHBOARD_HOST: Points = {
    "ray.dashboard.dashboard_metrics:DashboardPrometheusMetrics": [accepts()],
    "ray.dashboard.head:DashboardHead": [
        calls("self._setup_metrics", "self._configure_http_server"),
        has("http_server"),
    ],
    "ray.dashboard.head:DashboardHead._setup_metrics": [is_async()],
    "ray.dashboard.head:DashboardHead._configure_http_server": [
        accepts("self", "modules", partly=True),
        is_async(),
    ],
    "ray.dashboard.http_server_head:HttpServerDashboardHead": [has("get_address")],
    "ray.dashboard.http_server_head:HttpServerDashboardHead.path_clean_middleware": [
        accepts("self", "request", "handler")
    ],
    "ray.dashboard.subprocesses.module:SubprocessModule": [],
    "ray.dashboard.utils:get_all_modules": [accepts("module_type")],
    f"{_MODULES}.serve.serve_head:ServeHead": [],
    f"{_MODULES}.platform_events.platform_event_head:PlatformEventsHead": [],
}

POINTS: Points = {
    **_LAUNCH,
    **_REPLACED_PROCESSES,
    **_AGENT_HOST,
    **_ACCELERATOR_HOST,
    **_DASHBOARD_HOST,
}


def mismatches() -> list[str]:
    """A sentence for each requirement that the installed Ray does not meet."""
    return [
        f"{point.replace(':', '.')} {problem}"
        for point, requirements in POINTS.items()
        for problem in _problems(point, requirements)
    ]


def _problems(point: str, requirements: list[Requirement]) -> Iterator[str]:
    module_name, _, attribute = point.partition(":")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        # If another package is missing, as without ray[default], stock Ray lacks the feature too.
        if (error.name or "ray").partition(".")[0] == "ray":
            yield "is missing"
        return
    except Exception as error:
        yield f"cannot be imported ({error!r})"
        return
    try:
        thing = operator.attrgetter(attribute)(module) if attribute else module
    except AttributeError:
        yield "is missing"
        return
    try:
        for requirement in requirements:
            yield from requirement(thing)
    except Exception as error:
        yield f"cannot be inspected ({error!r})"
