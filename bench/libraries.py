"""Half a million of Ray Data's series, and how soon each incident in a library is named.

The series are those of one real dataset, reported again and again under other ids.
"""

import http.client
import itertools
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from bench.agent import EXPORT, agent_processes
from bench.report import Figure, cpu_seconds, median_ms
from harness import Cluster, Sandbox, wait_for
from harness.libraries import library_stage
from harness.library_incidents import CASES, RESOURCES
from harness.metrics import RawRpc, Scrape, otlp_report
from harness.native import Agent, NativeCluster

SERIES = 500_000
DATASETS_PER_REPORT = 50
LIVE_DATASETS = 20
SECONDS_UNTIL_EVICTED = 135
CASES_AT_ONCE = 3

PIPELINE = """
class Embed:
    def __call__(self, batch):
        return batch

rows = ray.data.range(1000, override_num_blocks=4).map(lambda row: row)
rows = rows.map_batches(Embed, compute=ActorPoolStrategy(size=1), num_cpus=0.5)
named(rows, "model").materialize().count()
"""


def series_of_a_real_dataset(cluster):
    library_stage(cluster).run(PIPELINE)
    wait_for(
        lambda: cluster.sandbox.rayscope_json(
            "list", "datasets", "--state=FINISHED", "-f", "rows=1000"
        )
    )
    samples = Scrape(cluster.agent().metrics_url, cluster.token).samples
    histograms = {one.name.removesuffix("_bucket") for one in samples if "le" in one.labels}
    return [
        one
        for one in samples
        if one.labels.get("dataset", "").startswith("model_")
        and one.name.rsplit("_", 1)[0] not in histograms
    ]


def reports_of(model, numbers, progress=None):
    """The datasets have finished, unless `progress` says how far they are."""
    points = defaultdict(list)
    for number, one in itertools.product(numbers, model):
        value = one.value
        if progress is not None:
            value = 1 if one.name.endswith("_state") else value * progress
        labels = {**one.labels, "dataset": f"nightly_{number:022d}_0"}
        points[one.name.removeprefix("ray_")].append((labels, value))
    return [otlp_report(name, of_name) for name, of_name in points.items()]


def report_all(cluster, model):
    agent = Agent(cluster.sandbox, cluster.node_ids[0], "127.0.0.1", cluster.token)
    rpc, datasets = RawRpc(agent.grpc_address, cluster.token), -(-SERIES // len(model))
    for first in range(0, datasets, DATASETS_PER_REPORT):
        for report in reports_of(model, range(first, min(first + DATASETS_PER_REPORT, datasets))):
            rpc(EXPORT, report)
    return rpc, datasets


def peak_mb(processes):
    statuses = (Path(f"/proc/{one.pid}/status").read_text() for one in processes)
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) * 1024 / 1e6


def under_many_series():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False, num_cpus=4)
        model = series_of_a_real_dataset(cluster)
        rpc, datasets = report_all(cluster, model)
        connection = http.client.HTTPConnection(urlsplit(cluster.server_url).netloc)
        headers = {"Authorization": f"Bearer {cluster.token}"} if cluster.token else {}

        def get(path):
            connection.request("GET", f"/api/v1/{path}", headers=headers)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, body
            return json.loads(body)

        wait_for(
            lambda: get("datasets?limit=1")["matched"] == datasets + 1, timeout=300, interval=1
        )
        # A real cluster takes days to get here, so its older series are free to make room.
        time.sleep(SECONDS_UNTIL_EVICTED)
        times, busy, began = {}, cpu_seconds([cluster.server]), time.monotonic()
        for turn in range(1, 7):
            for report in reports_of(model, range(datasets, datasets + LIVE_DATASETS), turn / 10):
                rpc(EXPORT, report)
            time.sleep(10)
        busy = 100 * (cpu_seconds([cluster.server]) - busy) / (time.monotonic() - began)
        connection.close()  # it has been idle for longer than the server waits
        assert get("datasets?state=RUNNING&rows=600")["matched"] == LIVE_DATASETS
        for name, path in [
            ("A page of datasets", "datasets"),
            ("A page of operators", "operators"),
            ("The running operators", "operators?state=RUNNING"),
            ("The summary of operators", "operators/summary"),
            ("One dataset by its id", f"datasets/nightly_{datasets:022d}_0"),
            ("A page of metrics", "metrics"),
        ]:
            times[name] = median_ms(lambda _, path=path: get(path), 21)
        ours = peak_mb(agent_processes(cluster))
        server = peak_mb([cluster.server])

    with Sandbox() as sandbox:
        cluster = Cluster(sandbox, dashboard=False)
        processes = wait_for(lambda: agent_processes(cluster))
        report_all(cluster, model)
        stock = peak_mb(processes)
    yield Figure(f"Agent's peak RSS with the series of {datasets:,} datasets", "MB", ours, stock)
    yield Figure("Server's peak RSS", "MB", server, target=300)
    yield Figure(f"Server's CPU, with {LIVE_DATASETS} more running", "% of a core", busy)
    for name, milliseconds in times.items():
        yield Figure(name, "ms", milliseconds, target=20)


def seconds_until_named(cases):
    """From the moment at which each workload is submitted, so with the start of its processes."""
    with Sandbox() as sandbox:
        stage = library_stage(
            NativeCluster(sandbox, dashboard=False, num_cpus=16, resources=RESOURCES)
        )
        submitted, named = {}, {}

        def all_are_named():
            # An episode may begin as information, so its start is not when it became an alarm.
            episodes = sandbox.rayscope_json("list", "findings", "-f", "severity!=info")
            for name, case in cases:
                if name in submitted and any(one["code"] == case.code for one in episodes):
                    named.setdefault(name, time.monotonic())
            return len(named) == len(cases)

        with ThreadPoolExecutor() as pool:
            watching = pool.submit(wait_for, all_are_named, timeout=180, interval=1)
            for name, case in cases:
                submitted[name] = time.monotonic()
                stage.run(case.workload)
            watching.result()
        for name, _ in cases:
            yield Figure(f"Until named: {name}", "s", named[name] - submitted[name], target=60)


def measure():
    yield from under_many_series()
    cases = list(CASES.items())
    for first in range(0, len(cases), CASES_AT_ONCE):
        yield from seconds_until_named(cases[first : first + CASES_AT_ONCE])
