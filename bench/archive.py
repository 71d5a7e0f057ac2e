"""What it costs to archive a recording, and to open it from there. The store is SeaweedFS."""

import contextlib
import sqlite3
import statistics
import time
from collections.abc import Iterator
from subprocess import DEVNULL

from bench.history import TASKS, command_ms, fill
from bench.report import Figure
from harness import BIN, Sandbox, wait_for
from harness.native import NativeCluster
from harness.relay import Relay
from harness.s3 import S3

WARM_UP_SECONDS = 20
STEADY_SECONDS = 160  # the time between two merges of small segments
STEADY_WORK = """
import threading

@ray.remote(num_cpus=1)
def step(number):
    print("step", number)

def work():
    for first in range(0, 10**9, 10):
        ray.get([step.remote(n) for n in range(first, first + 10)])
        time.sleep(0.1)

threading.Thread(target=work, daemon=True).start()
"""


def archiving_to(s3: S3, relay: Relay) -> dict[str, str]:
    return {**s3.env, "AWS_ENDPOINT_URL_S3": relay.endpoint, "RAYSCOPE_ARCHIVE": s3.url}


def end_recording(cluster: NativeCluster) -> int:
    """Returns the recording's size."""
    sandbox = cluster.sandbox
    cluster.server.terminate()
    wait_for(lambda: sandbox.rayscope_json("history")[0]["state"] == "ENDED")
    sandbox.kill_all()
    return int(sandbox.rayscope_json("history", "--local")[0]["size_bytes"])


def first_answer_ms(s3: S3, url: str) -> float:
    times = []
    for _ in range(5):
        with Sandbox(s3.env) as stranger:
            words = [BIN / "rayscope", "summary", "tasks", "--history", url]
            began = time.perf_counter()
            assert stranger.start(*words, stdout=DEVNULL, stderr=DEVNULL).wait() == 0
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def large_run(s3: S3) -> Iterator[Figure]:
    with Relay(s3.port) as relay, Sandbox(archiving_to(s3, relay)) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        yield Figure("Tasks taken in while they are archived", "tasks/s", fill(cluster, TASKS))
        yield Figure("Server with 1M tasks, PSS", "MB", cluster.server.memory_full_info().pss / 1e6)
        size = end_recording(cluster)
        yield Figure(
            "Bytes sent over the recording's size, 1M tasks", "x", relay.sent / size, target=2
        )
        (run,) = sandbox.rayscope_json("history")
        assert run["tasks"] >= TASKS
        yield Figure("That run in the archive", "MB", run["size_bytes"] / 1e6)
        yield Figure(
            "Its first answer, with an empty cache",
            "ms",
            first_answer_ms(s3, run["url"]),
            target=2000,
        )
        sandbox.env.update(s3.env)
        later = command_ms(sandbox, "summary", "tasks", "--history", run["url"])
        yield Figure("Its later answers", "ms", later)


def bytes_in_use(sandbox: Sandbox) -> int:
    """Of a live recording, without its write-ahead log."""
    (path,) = (sandbox.home / ".local/state/rayscope").glob("*.rayscope")
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as recording:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(recording.execute(size).fetchone()[0])


def steady_run(s3: S3, name: str, work: str) -> Iterator[Figure]:
    with Relay(s3.port) as relay, Sandbox(archiving_to(s3, relay)) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        cluster.run(work)
        time.sleep(WARM_UP_SECONDS)
        size_before, sent_before = bytes_in_use(sandbox), relay.sent
        time.sleep(STEADY_SECONDS)
        growth, sent = bytes_in_use(sandbox) - size_before, relay.sent - sent_before
        size = end_recording(cluster)
        yield Figure(
            f"Bytes sent over the recording's size, {name}", "x", relay.sent / size, target=2
        )
        yield Figure("The same, over its growth once it is steady", "x", sent / growth, target=2)
        yield Figure("Bytes sent", "kB/s", sent / STEADY_SECONDS / 1000)


def measure() -> Iterator[Figure]:
    with S3("seaweedfs") as s3:
        yield from large_run(s3.under("large"))
        yield from steady_run(s3.under("steady"), "100 tasks/s", STEADY_WORK)
        yield from steady_run(s3.under("idle"), "idle", "None")
