"""Runs the parts of Ray's agent that need Python, for the native agent that started this process."""

from __future__ import annotations

import argparse
import asyncio
import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import Any

from rayscope._native.hosting import become_host


@dataclasses.dataclass
class AgentFacts:
    """Stands in for Ray's DashboardAgent, with the attributes that the hosted modules read."""

    gcs_address: str
    gcs_client: Any
    log_dir: str
    session_name: str
    ip: str
    events_export_addr: str | None = None


class Profilers:
    """Stands in for Ray's ReporterAgent in that class's profiling methods.

    A real one would register ports and export metrics, which the native agent does.
    """

    METHODS = ("MemoryProfiling", "GpuProfiling", "JaxProfiling")

    def __init__(self, log_dir: str, node_ip: str) -> None:
        self._log_dir = log_dir
        self._node_ip = node_ip

    @functools.cached_property
    def _gpu_profiling_manager(self) -> Any:
        from ray.dashboard.modules.reporter.gpu_profile_manager import GpuProfilingManager

        return GpuProfilingManager(profile_dir_path=self._log_dir, ip_address=self._node_ip)

    @functools.cached_property
    def _jax_profiling_manager(self) -> Any:
        from ray.dashboard.modules.reporter.jax_profile_manager import JaxProfilingManager

        return JaxProfilingManager(profile_dir_path=self._log_dir)

    def run_dynolog(self) -> None:
        self._gpu_profiling_manager.start_monitoring_daemon()

    async def call(self, method: str, request: bytes) -> bytes | None:
        """Returns None if this version of Ray has no such method."""
        from ray.core.generated import reporter_pb2
        from ray.dashboard.modules.reporter.reporter_agent import ReporterAgent

        request_type = getattr(reporter_pb2, f"{method}Request", None)
        if method not in self.METHODS or request_type is None:
            return None
        reply = await getattr(ReporterAgent, method)(self, request_type.FromString(request), None)
        return bytes(reply.SerializeToString())


def _profile_route(profilers: Profilers) -> object:
    from aiohttp import web
    from ray.dashboard.optional_utils import DashboardAgentRouteTable

    async def profile(_: object, request: web.Request) -> web.Response:
        reply = await profilers.call(request.match_info["method"], await request.read())
        if reply is None:
            return web.Response(status=404, text="this version of Ray has no such call")
        return web.Response(body=reply)

    route = DashboardAgentRouteTable.post("/profile/{method}")(profile)
    return type("ProfileRoute", (), {"profile": route})()


def _export_route(agent: AgentFacts) -> object:
    from aiohttp import web
    from ray.dashboard.optional_utils import DashboardAgentRouteTable

    running: list[Any] = []

    async def export(_: object, request: web.Request) -> web.Response:
        from ray.core.generated.events_event_aggregator_service_pb2 import AddEventsRequest
        from ray.dashboard.modules.aggregator.aggregator_agent import AggregatorAgent

        if not running:
            aggregator = AggregatorAgent(agent)
            running.extend([aggregator, asyncio.create_task(aggregator.run(None))])
        # Unlike request.read(), this takes a body of any size.
        await running[0].AddEvents(AddEventsRequest.FromString(await request.content.read()), None)
        return web.Response()

    return type("ExportRoute", (), {"export": DashboardAgentRouteTable.post("/events")(export)})()


async def _resume_jobs(job_agent: Any) -> None:
    """Creates the job manager, which then resumes watching the unfinished jobs."""
    from ray.dashboard.optional_utils import init_ray_and_catch_exceptions

    async def make_manager(agent: Any) -> None:
        agent.get_job_manager()

    await init_ray_and_catch_exceptions()(make_manager)(job_agent)


async def _serve(options: argparse.Namespace, announce: Callable[[int], None]) -> None:
    from ray._raylet import GcsClient  # type: ignore[attr-defined]
    from ray.dashboard.http_server_agent import HttpServerAgent
    from ray.dashboard.modules.job.job_agent import JobAgent

    agent = AgentFacts(
        gcs_address=options.gcs_address,
        gcs_client=GcsClient(address=options.gcs_address, cluster_id=options.cluster_id),
        log_dir=options.log_dir,
        session_name=options.session_name,
        ip=options.node_ip,
    )
    job_agent = JobAgent(agent)
    profilers = Profilers(options.log_dir, options.node_ip)
    if options.run_dynolog:
        profilers.run_dynolog()
    # This is Ray's own server class, so Ray's token check guards this port too.
    server = HttpServerAgent("127.0.0.1", 0)
    await server.start([job_agent, _profile_route(profilers), _export_route(agent)])
    announce(server.http_port)
    if options.resume_jobs:
        await _resume_jobs(job_agent)
    await asyncio.Event().wait()


def main() -> None:
    announce = become_host()
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")

    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--gcs-address", "--cluster-id", "--session-name", "--node-ip", "--log-dir"):
        parser.add_argument(name, required=True)
    parser.add_argument("--resume-jobs", action="store_true")
    parser.add_argument("--run-dynolog", action="store_true")
    asyncio.run(_serve(parser.parse_args(), announce))
