"""An archive of many runs on SeaweedFS. They are simulated: copies of real runs, under new names."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

from bench.history import JOB, command_ms, fill
from bench.report import Figure, median_ms
from harness import Sandbox, Server, wait_for
from harness.native import NativeCluster
from harness.nightly import SIGNATURE, run_three_nights
from harness.s3 import S3

LISTED_RUNS = 10_000
JOB_NAMES = 200
OPENED_RUNS = 100
TASKS_OF_AN_OPENED_RUN = 1_000_000
HOUR_MS = 3_600_000

# What the pages of a run ask, with the requests that take the most memory.
VISIT = [
    "server",
    "doctor",
    "tasks/summary",
    "throughput",
    "tasks?sort=-duration_ms&limit=50",
    "timeline/lanes",
    f"report?job={JOB}",
]


def put_all(s3: S3, objects: Iterator[tuple[str, bytes]]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pair: s3.put(*pair), objects))


def earlier_summary(stored: bytes, number: int) -> bytes:
    """The summary as if one of many jobs had made it, `number` hours before."""
    summary: Any = json.loads(stored)
    for part in [summary, *summary["jobs"]]:
        for key in ("started_ms", "last_seen_ms", "start_ms", "end_ms"):
            if part.get(key):
                part[key] -= number * HOUR_MS
    for job in summary["jobs"]:
        job["name"] += f" --table {number % JOB_NAMES}"
    return json.dumps(summary).encode()


def listing_figures(store: S3) -> Iterator[Figure]:
    real, many = store.under("real"), store.under("many")
    with Sandbox({**store.env, "RAYSCOPE_ARCHIVE": real.url}) as heads:
        run_three_nights(heads)
    models = [real.get(key) for key in real.keys("runs/")]
    put_all(
        many,
        (
            (f"runs/run-{number}.json", earlier_summary(models[number % 3], number))
            for number in range(LISTED_RUNS)
        ),
    )
    runs = f"{LISTED_RUNS:,} runs"
    with Sandbox({**store.env, "RAYSCOPE_ARCHIVE": many.url}) as sandbox:
        start = time.perf_counter()
        assert len(sandbox.rayscope_json("history", "--timeout", "2m")) == LISTED_RUNS
        yield Figure(f"Index {runs}, the first time", "s", time.perf_counter() - start)
        filtered = command_ms(sandbox, "history", "--outcome", "FAILED", "--exception", "KeyError")
        yield Figure(f"The whole `history` command, filtering {runs}", "ms", filtered, target=1000)
        with Server.of_archive(sandbox) as server:
            yield from question_figures(server, runs)


def question_figures(server: Server, runs: str) -> Iterator[Figure]:
    def ask(route: str, **query: str) -> Any:
        answer = server.get(f"/api/v1/{route}", **query)
        assert answer["rows"] and answer["total"] == LISTED_RUNS and not answer["partial"]
        return answer

    def time_with_listing() -> float:
        """An answer is from a new listing if that began after it was asked for."""
        while True:
            start = time.perf_counter()
            age_ms = ask("runs", outcome="FAILED")["age_ms"]
            took_ms = (time.perf_counter() - start) * 1000
            if age_ms <= took_ms + 1:
                return took_ms
            time.sleep(0.25)

    listed_ms = sorted(time_with_listing() for _ in range(5))[2]
    yield Figure(
        f"The server lists the store again, and filters {runs}", "ms", listed_ms, target=1000
    )
    for name, route, query in [
        ("which failed", "runs", {"outcome": "FAILED"}),
        ("a search of all texts", "runs", {"text": "--table 199"}),
        ("where an exception was seen", "exceptions", {"exception": SIGNATURE}),
        ("all jobs with their durations", "jobs", {}),
    ]:
        ms = median_ms(lambda _, route=route, query=query: ask(route, **query), 7)
        yield Figure(f"From its list of {runs}: {name}", "ms", ms, target=1000)
    rss = psutil.Process(server.process.pid).memory_info().rss / 1e6
    yield Figure(f"The server with {runs} listed, RSS", "MB", rss)


def upload_large_run(archive: S3) -> str:
    with Sandbox({**archive.env, "RAYSCOPE_ARCHIVE": archive.url}) as head:
        cluster = NativeCluster(head, dashboard=False)
        fill(cluster, TASKS_OF_AN_OPENED_RUN)
        cluster.server.terminate()
        (run,) = wait_for(lambda: head.rayscope_json("history", "--state", "ENDED"))
        return str(run["name"])


def peak_rss_mb(pid: int) -> float:
    with open(f"/proc/{pid}/status") as status:
        return (
            next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6
        )


def opening_figures(store: S3) -> Iterator[Figure]:
    real, many = store.under("large"), store.under("copies")
    name = upload_large_run(real)
    objects = {key: real.get(key) for key in real.sizes()}
    copies = [f"copy-{number}" for number in range(OPENED_RUNS)]
    put_all(
        many,
        ((key.replace(name, copy), content) for copy in copies for key, content in objects.items()),
    )
    with Sandbox(store.env) as sandbox, Server.of_archive(sandbox, many.url) as server:

        def visit(number: int) -> None:
            api = f"/runs/{copies[number]}/api/v1"
            with ThreadPoolExecutor(5) as browser:
                answers = list(browser.map(lambda path: server.get(f"{api}/{path}"), VISIT))
            assert answers[2]["matched"] >= TASKS_OF_AN_OPENED_RUN

        ms = median_ms(visit, OPENED_RUNS)
        assert server.metric("rayscope_archive_runs_opened_total") == OPENED_RUNS
        size = f"{TASKS_OF_AN_OPENED_RUN:,} tasks"
        yield Figure(
            f"Fetch a run of {size}, and answer its overview, timeline and report", "ms", ms
        )
        peak = peak_rss_mb(server.process.pid)
        yield Figure(
            f"The server's peak RSS while {OPENED_RUNS} such runs are opened in turn",
            "MB",
            peak,
            target=300,
        )


def measure() -> Iterator[Figure]:
    with S3("seaweedfs") as store:
        yield from listing_figures(store)
        yield from opening_figures(store)
