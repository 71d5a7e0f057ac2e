"""Ray's scalability envelope, and a tenth of it. The cluster is simulated; rayscope is real.

SCALE_DIVISORS picks other sizes, such as `10` for the small one alone, and BENCH_TASKS another
number of tasks for the whole envelope.
"""

import http.client
import itertools
import json
import os
import statistics
import threading
import time
from collections import defaultdict
from urllib.parse import urlsplit

from bench.report import Figure, cpu_seconds, median_ms
from harness import Interpreter, Sandbox
from harness.crowd import crowd
from harness.simulation import SimulatedCluster

TASKS = int(os.environ.get("BENCH_TASKS", 10_000_000))
CROWD_SECONDS = 15

# Its state server without the HTTP in front, asking for what Ray's CLI does.
RAYS_STATE_SERVER = """
import asyncio, concurrent.futures, time
from ray._private.grpc_utils import init_grpc_channel
from ray._raylet import GcsClient
from ray.dashboard.state_aggregator import StateAPIManager
from ray.util.state.common import ListApiOptions, SummaryApiOptions
from ray.util.state.state_manager import StateDataSourceClient

async def connect():
    options = [("grpc.max_receive_message_length", 1 << 29), ("grpc.enable_http_proxy", 0)]
    channel = init_grpc_channel(address, options, asynchronous=True)
    sources = StateDataSourceClient(channel, GcsClient(address, cluster_id="1" * 56))
    return StateAPIManager(sources, concurrent.futures.ThreadPoolExecutor(1))

loop = asyncio.new_event_loop()
manager = loop.run_until_complete(connect())

def ask(method):
    option = ListApiOptions(limit=100) if method.startswith("list") else SummaryApiOptions()
    return loop.run_until_complete(getattr(manager, method)(option=option)).num_after_truncation
"""
BESIDE_RAY = {
    "list_tasks": "a page of tasks",
    "summarize_tasks": "the summary of tasks",
    "list_actors": "a page of actors",
    "summarize_actors": "the summary of actors",
    "list_nodes": "a page of nodes",
}


class Client:
    """Asks each kind of question in turn, about other things each time."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.connection = http.client.HTTPConnection(urlsplit(cluster.server.url).netloc)
        self.times = defaultdict(list)
        self.peak_mb = 0
        self.task_ids = []
        self.actor_ids = [row["actor_id"] for row in self.get("actors?limit=1000")["rows"]]

    def get(self, path, kind=None):
        start = time.perf_counter()
        self.connection.request("GET", f"/api/v1/{path}")
        response = self.connection.getresponse()
        body = response.read()
        self.times[kind].append((time.perf_counter() - start) * 1000)
        assert response.status == 200, body
        return json.loads(body)

    def ask_round(self, number):
        named = self.get(f"tasks?name=step_{number % 20}&state=FINISHED", "tasks by name and state")
        self.task_ids += [row["task_id"] for row in named["rows"][-1:]]
        actor_id = self.actor_ids[number % len(self.actor_ids)]
        self.get("tasks", "a page of tasks")
        self.get(f"tasks?actor_id={actor_id}", "tasks by actor")
        self.get("tasks/summary", "the summary of tasks")
        if self.task_ids:
            self.get(f"tasks/{self.task_ids[len(self.task_ids) // 2]}", "one task")
        self.get("actors", "a page of actors")
        self.get(f"actors/{actor_id}", "one actor")
        self.get("actors/summary", "the summary of actors")
        self.get("nodes", "a page of nodes")
        self.peak_mb = max(self.peak_mb, self.cluster.server_process.memory_info().rss / 1e6)

    def ask_during(self, work, pause=0.5):
        """Returns each kind's times."""
        self.times.clear()
        self.connection.close()  # the server drops one that has been idle for a minute
        done = threading.Event()
        failures = []

        def run():
            try:
                work()
            except Exception as error:
                failures.append(error)
            done.set()

        threading.Thread(target=run, daemon=True).start()
        for number in itertools.count():
            self.ask_round(number)
            if done.wait(pause):
                break
        if failures:
            raise failures[0]
        return dict(self.times)


def p99(times):
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def intake_figures(cluster, client, tasks):
    shape = cluster.shape
    cluster.add_tasks("running", shape.running)
    cluster.add_tasks("queued", shape.queued)
    first = tasks // 100
    client.ask_during(lambda: cluster.add_tasks("ended", first))
    early_mb = client.peak_mb

    rest = tasks - shape.running - shape.queued - first
    cpu, sent = cpu_seconds([cluster.server_process]), cluster.event_bytes
    start = time.perf_counter()
    times = client.ask_during(lambda: cluster.add_tasks("ended", rest))
    seconds, cpu = time.perf_counter() - start, cpu_seconds([cluster.server_process]) - cpu
    missing = tasks - sum(cluster.task_counts().values())
    rate = {"higher_is_better": True}
    yield Figure("Events of a task", "bytes", (cluster.event_bytes - sent) / rest)
    yield Figure("Tasks taken in, while queries run", "tasks/s", rest / seconds, None, 15e3, **rate)
    yield Figure("The same, per CPU-second of the server", "tasks", rest / cpu, None, 40e3, **rate)
    yield Figure("Tasks missing", "tasks", missing, target=0)
    yield Figure("Server's peak RSS", "MB", client.peak_mb, target=250)
    yield Figure("That, over its peak early on", "x", client.peak_mb / early_mb, None, 1.5)
    for kind, taken in times.items():
        yield Figure(f"p99 during intake: {kind}", "ms", p99(taken), target=20)


def object_figures(cluster):
    shape = cluster.shape
    start = time.perf_counter()
    answer = cluster.server.get("/api/v1/objects")
    yield Figure("Objects, with 5% of raylets frozen", "s", time.perf_counter() - start, target=30)
    named = [node for node in shape.frozen if any(node in text for text in answer["warnings"])]
    expected = (shape.nodes - len(shape.frozen)) * shape.objects_per_node
    yield Figure("Frozen nodes not named", "nodes", len(shape.frozen) - len(named), target=0)
    yield Figure("Objects of other nodes missing", "rows", expected - answer["matched"], target=0)


def crowd_figures(cluster):
    rates = []
    for clients in (1, 500):
        before, start = cluster.command("calls").calls, time.perf_counter()
        outcomes = crowd(cluster.server.url, clients, CROWD_SECONDS)
        rates.append((cluster.command("calls").calls - before) / (time.perf_counter() - start))
    failed = outcomes.total() - outcomes[200] - outcomes[429]
    yield Figure("500 clients: answered", "requests", outcomes[200])
    yield Figure("500 clients: given 429", "requests", outcomes[429])
    yield Figure("500 clients: neither", "requests", failed, target=0)
    yield Figure("GCS calls with one client", "a second", rates[0])
    yield Figure("GCS calls with 500, over that", "x", rates[1] / rates[0], target=1)


def report_figures(cluster, tasks):
    report = cluster.server.get("/api/v1/report")
    held = sum(work["tasks"] for work in report["work"])
    yield Figure("Tasks that the recording holds", "tasks", held, None, tasks, True)
    job = report["job"]["job_id"]
    for name, query in [("report", {}), ("diff", {"a": job, "b": job})]:
        ms = median_ms(lambda _, n=name, q=query: cluster.server.get(f"/api/v1/{n}", **q), 3)
        yield Figure(f"`{name}`", "ms", ms, target=1000 if tasks <= 1_000_000 else 12_000)


def figures_beside_ray(cluster, ours):
    for process in (*cluster.agents, cluster.server_process):
        process.kill()
    cluster.command("hold 100000")
    rays = Interpreter(cluster.sandbox, env={"RAY_AUTH_MODE": "disabled"})
    rays.run(RAYS_STATE_SERVER, address=cluster.address)
    for method, kind in BESIDE_RAY.items():
        assert rays.run("ask(method)", method=method) > 0
        stock = median_ms(lambda _, method=method: rays.run("ask(method)", method=method), 3)
        yield Figure(f"Median at rest: {kind}", "ms", statistics.median(ours[kind]), stock)


def figures(divisor):
    with Sandbox() as box:
        cluster = SimulatedCluster(box, divisor)
        client = Client(cluster)
        yield from intake_figures(cluster, client, TASKS // divisor)
        at_rest = client.ask_during(lambda: time.sleep(15), pause=0.02)
        yield Figure(
            "p99 at rest, of the slowest kind", "ms", max(map(p99, at_rest.values())), None, 20
        )
        yield from object_figures(cluster)
        yield from crowd_figures(cluster)
        status = box.run("grep", "VmHWM", f"/proc/{cluster.server_process.pid}/status").stdout
        yield Figure(
            "Server's peak RSS after all that", "MB", int(status.split()[1]) / 976.6, None, 250
        )
        yield Figure("`doctor`", "ms", median_ms(lambda _: cluster.server.get("/api/v1/doctor"), 1))
        yield from report_figures(cluster, TASKS // divisor)
        yield from figures_beside_ray(cluster, at_rest)


def measure():
    for divisor in map(int, os.environ.get("SCALE_DIVISORS", "10 1").split()):
        for figure in figures(divisor):
            figure.name = f"Simulated, 1/{divisor}: {figure.name}"
            yield figure
