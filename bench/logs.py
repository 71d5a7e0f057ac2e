"""A 1 GiB log through rayscope's agent and server, and through Ray's; floods into a recording."""

import http.client
import os
import random
import statistics
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from bench.report import Figure
from harness import Cluster, Sandbox, wait_for
from harness.metrics import Scrape
from harness.native import NativeCluster

MIB = 1 << 20
SIZE = 1024 * MIB
RUNS = 3
FLOOD_RATE = 50_000_000
FLOOD_SECONDS = 10


def megabytes_per_second(cluster, url, watched=()):
    """Also returns the most that the watched processes' RSS rose, together."""
    path = cluster.sandbox.session_dir / "logs" / "large.log"
    block = (os.urandom(MIB).hex("\n", 50).encode())[: MIB - 1] + b"\n"
    with path.open("wb") as file:
        for _ in range(SIZE // MIB):
            file.write(block)
        os.fsync(file)  # or the kernel would write it out during the runs

    def rss():
        return sum(process.memory_info().rss for process in watched)

    before = peak = rss()
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    headers = {"Authorization": f"Bearer {cluster.token}"} if cluster.token else {}
    query = f"node_id={cluster.node_ids[0]}&filename=large.log&lines=-1&timeout=600"
    rates = []
    for _ in range(RUNS):
        start = time.perf_counter()
        connection.request("GET", f"/api/v0/logs/file?{query}", headers=headers)
        response, received = connection.getresponse(), 0
        while piece := response.read(4 * MIB):
            received += len(piece)
            peak = max(peak, rss())
        assert received == SIZE
        rates.append(SIZE / 1e6 / (time.perf_counter() - start))
    return statistics.median(rates), (peak - before) / 1e6


def training_lines() -> bytes:
    """1 MB of lines whose numbers do not compress."""
    numbers = random.Random(0)
    lines = (
        f"2026-01-31 08:30:{n % 60:02d},{n % 1000:03d} INFO train.py:88 -- step={n} "
        f"loss={numbers.random():.6f} lr={numbers.random():.6f} rank={numbers.randrange(64)}\n"
        for n in range(20_000)
    )
    return "".join(lines).encode()[:999_999] + b"\n"


def recording_figures(cluster: NativeCluster) -> Iterator[Figure]:
    block = training_lines()
    logs = cluster.sandbox.session_dir / "logs"
    agent = cluster.agent()

    def shipped() -> float:
        scrape = Scrape(agent.metrics_url, cluster.token)
        return float(sum(scrape.values("rayscope_log_bytes_shipped_total")))

    before, start = wait_for(shipped), time.perf_counter()
    with (logs / "steady.log").open("wb", buffering=0) as file:
        for written in range(0, FLOOD_RATE * FLOOD_SECONDS, len(block)):
            time.sleep(max(0, start + written / FLOOD_RATE - time.perf_counter()))
            file.write(block)
    share = min(1, (shipped() - before) / (FLOOD_RATE * FLOOD_SECONDS))
    yield Figure("Recorded of 10 s at 50 MB/s, as they end", "%", 100 * share)
    wait_for(lambda: shipped() >= before + FLOOD_RATE * FLOOD_SECONDS)

    size, before = 500 * len(block), shipped()
    with (cluster.sandbox.path / "backlog.log").open("wb") as file:
        file.writelines([block] * 500)
    (cluster.sandbox.path / "backlog.log").rename(logs / "backlog.log")
    first = wait_for(lambda: (now := shipped()) > before + len(block) and now)
    start = time.perf_counter()
    wait_for(lambda: shipped() >= before + size)
    rate = (before + size - first) / 1e6 / (time.perf_counter() - start)
    yield Figure("Recording a backlog of 500 MB", "MB/s", rate, target=50, higher_is_better=True)


def measure():
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox)
        wait_for(lambda: sandbox.rayscope("logs", "gcs"))
        stock, _ = megabytes_per_second(cluster, cluster.dashboard)
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        ours, growth = megabytes_per_second(
            cluster, cluster.server_url, [cluster.server, cluster.agent().process]
        )
    yield Figure("Streaming a 1 GiB log", "MB/s", ours, stock, target=3, higher_is_better=True)
    yield Figure("Growth of agent and server meanwhile, RSS", "MB", growth)
    with Sandbox() as sandbox:
        yield from recording_figures(NativeCluster(sandbox, dashboard=False))
