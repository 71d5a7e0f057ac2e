"""A 1 GiB log: through rayscope's agent and server, and through Ray's agent and dashboard."""

import http.client
import os
import statistics
import time
from urllib.parse import urlsplit

from bench.report import Figure
from harness import Cluster, Sandbox, wait_for
from harness.native import NativeCluster

MIB = 1 << 20
SIZE = 1024 * MIB
RUNS = 3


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


def measure():
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox)
        wait_for(lambda: sandbox.rayscope("logs", "gcs"))
        stock, _ = megabytes_per_second(cluster, cluster.dashboard)
    with Sandbox({"RAYSCOPE_HISTORY_LOGS": "0"}) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        ours, growth = megabytes_per_second(
            cluster, cluster.server_url, [cluster.server, cluster.agent().process]
        )
    yield Figure("Streaming a 1 GiB log", "MB/s", ours, stock, target=3, higher_is_better=True)
    yield Figure("Growth of agent and server meanwhile, RSS", "MB", growth)
