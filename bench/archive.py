"""What it costs to archive a recording, and to open it from there. The store is SeaweedFS."""

import statistics
import time
from collections.abc import Iterator
from subprocess import DEVNULL

from bench.history import TASKS, command_ms, fill
from bench.report import Figure, cpu_seconds
from harness import BIN, Sandbox, wait_for
from harness.native import NativeCluster
from harness.relay import Relay
from harness.s3 import S3

STEADY_SECONDS = 180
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


def steady_run(s3: S3, name: str, work: str) -> Iterator[Figure]:
    with Relay(s3.port) as relay, Sandbox(archiving_to(s3, relay)) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        cluster.run(work)
        time.sleep(STEADY_SECONDS / 6)
        cpu, sent = cpu_seconds([cluster.server]), relay.sent
        time.sleep(STEADY_SECONDS)
        cpu, sent = cpu_seconds([cluster.server]) - cpu, relay.sent - sent
        size = end_recording(cluster)
        yield Figure(
            f"Bytes sent over the recording's size, {name}", "x", relay.sent / size, target=2
        )
        yield Figure(f"Bytes sent, {name}", "kB/s", sent / STEADY_SECONDS / 1000)
        yield Figure(f"The whole server's CPU, {name}", "%", 100 * cpu / STEADY_SECONDS)


def measure() -> Iterator[Figure]:
    with S3("seaweedfs") as s3:
        yield from large_run(s3.under("large"))
        yield from steady_run(s3.under("steady"), "100 tasks/s", STEADY_WORK)
        yield from steady_run(s3.under("idle"), "idle", "None")
