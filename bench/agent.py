"""The native agent beside Ray's: one single-node cluster for each, running at the same time."""

import os
import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass

import grpc
import psutil

from bench.report import Figure, cpu_seconds, median_ms
from harness import Cluster, Sandbox, fetch, wait_for
from harness.metrics import EXPORT, HEALTH_CHECK, RawRpc, otlp_report
from harness.native import Agent, NativeCluster

IDLE_SECONDS = 30
STARTS = 3
FAMILIES, SERIES_EACH = 100, 1000
TASK_ROUNDS, TASKS = 7, 4000

RUN_TASKS = """
start = time.perf_counter()
ray.get([nothing.remote() for _ in range(count)])
count / (time.perf_counter() - start)
"""


def agent_processes(cluster):
    """The process that the raylet started as its agent, and its children."""
    raylet = psutil.Process(cluster.pid("raylet"))
    for child in raylet.children():
        words = child.cmdline()
        if words[:1] == ["ray::DashboardAgent"] or words[1:3] == ["supervise", "agent"]:
            return [child, *child.children()]
    return None


def idle_figures(clusters):
    groups = [wait_for(lambda cluster=cluster: agent_processes(cluster)) for cluster in clusters]
    time.sleep(10)  # start-up work ends
    before = [cpu_seconds(group) for group in groups]
    time.sleep(IDLE_SECONDS)
    cpu = [
        100 * (cpu_seconds(group) - start) / IDLE_SECONDS for group, start in zip(groups, before)
    ]
    pss = [sum(process.memory_full_info().pss for process in group) / 1e6 for group in groups]
    yield Figure("Idle PSS, with the supervisor", "MB", *pss, target=4)
    yield Figure("Idle CPU", "% of a core", *cpu, target=5)


def task_throughput(clusters):
    rates = [[] for _ in clusters]
    for cluster in clusters:
        cluster.run("nothing = ray.remote(lambda: None)")
        cluster.run(RUN_TASKS, count=1000)
    for _ in range(TASK_ROUNDS):
        for cluster, own in zip(clusters, rates):
            time.sleep(1.5)  # the other cluster flushes its task events
            own.append(cluster.run(RUN_TASKS, count=TASKS))
    medians = map(statistics.median, rates)
    return Figure("Task throughput", "tasks/s", *medians, target=0.97, higher_is_better=True)


@dataclass
class ExtraAgent:
    """One more agent, by the raylet's own command, to which only this benchmark reports."""

    process: subprocess.Popen
    agent: Agent
    rpc: RawRpc
    ready_ms: float

    @classmethod
    def start(cls, cluster):
        raylet = psutil.Process(cluster.pid("raylet"))
        flags = dict(word.partition("=")[::2] for word in raylet.cmdline())
        node_id = os.urandom(28).hex()
        command = [
            *shlex.split(flags["--dashboard_agent_command"]),
            f"--node-id={node_id}",
            *("--grpc-port=0", "--listen-port=0", "--metrics-export-port=0"),
        ]
        raylet_port = cluster.run("ray.nodes()[0]['NodeManagerPort']")
        command = [
            word.replace("RAY_NODE_MANAGER_PORT_PLACEHOLDER", str(raylet_port)) for word in command
        ]
        env = {
            **cluster.ray_env,
            "RAY_NODE_ID": node_id,
            "RAY_RAYLET_PID": str(raylet.pid),
            "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
        }
        agent = Agent(cluster.sandbox, node_id, "127.0.0.1", cluster.token)
        last_file = cluster.sandbox.session_dir / f"dashboard_agent_listen_port_{node_id}"

        start = time.perf_counter()
        process = cluster.sandbox.start(*command, env=env, stdin=subprocess.PIPE)
        wait_for(last_file.exists, interval=0.001)
        rpc = RawRpc(agent.grpc_address, cluster.token)
        wait_for(lambda: answers(rpc), interval=0.001)
        return cls(process, agent, rpc, (time.perf_counter() - start) * 1000)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def points_per_second(self, reports):
        start = time.perf_counter()
        for report in reports:
            self.rpc(EXPORT, report)
        return FAMILIES * SERIES_EACH / (time.perf_counter() - start)

    def scrape_ms(self, **headers):
        def scrape(_):
            reply = fetch(self.agent.metrics_url, token=self.agent.token, headers=headers)
            assert reply.status == 200
            bodies.append(reply.body)

        bodies = []
        elapsed = median_ms(scrape, 3)
        assert headers or bodies[-1].count(b"\nray_bench_") == FAMILIES * SERIES_EACH
        return elapsed


def answers(rpc):
    try:
        return rpc(HEALTH_CHECK) == b""
    except grpc.RpcError:
        return False


def ready_ms(cluster):
    times = []
    for _ in range(STARTS):
        extra = ExtraAgent.start(cluster)
        extra.stop()
        times.append(extra.ready_ms)
    return statistics.median(times)


def counter_reports():
    """With the labels that Ray puts on every point, and one of the user's."""
    labels = {
        "Component": "core_worker",
        "NodeAddress": "10.0.12.34",
        "SessionName": "session_2026-01-31_08-30-15_123456_7890",
        "Version": "2.61.0",
        "WorkerId": os.urandom(28).hex(),
    }
    points = [({**labels, "route": f"/route/{i}"}, 1) for i in range(SERIES_EACH)]
    return [otlp_report(f"bench_{family}", points, counter=True) for family in range(FAMILIES)]


def load_figures(clusters):
    reports = counter_reports()
    # The same bytes in field 15, which neither agent knows, so that only gRPC works.
    unread = [b"\x7a" + report[1:] for report in reports]
    results = []
    for cluster in clusters:
        extra = ExtraAgent.start(cluster)
        first = extra.points_per_second(reports)
        later = statistics.median(extra.points_per_second(reports) for _ in range(3))
        ceiling = statistics.median(extra.points_per_second(unread) for _ in range(3))
        gzipped = extra.scrape_ms(**{"Accept-Encoding": "gzip"})
        results.append((later, first, ceiling, extra.scrape_ms(), gzipped))
        extra.stop()
    later, first, ceiling, plain, gzipped = zip(*results)
    yield Figure("Metric points taken in", "points/s", *later, target=20, higher_is_better=True)
    yield Figure("The same, each a new series", "points/s", *first, higher_is_better=True)
    yield Figure("The same calls, with points unread", "points/s", *ceiling, higher_is_better=True)
    yield Figure("Scrape of 100,000 series", "ms", *plain, target=20)
    yield Figure("The same, with gzip", "ms", *gzipped)


def measure():
    with Sandbox() as ours, Sandbox() as theirs:
        clusters = [NativeCluster(ours, dashboard=False), Cluster(theirs, dashboard=False)]
        yield from idle_figures(clusters)
        yield task_throughput(clusters)
        yield Figure("Agent ready", "ms", *map(ready_ms, clusters), target=20)
        yield from load_figures(clusters)
