"""Tasks, actors, logs and questions for SOAK_MINUTES. `make soak` runs it."""

import os
import statistics
import time

import pytest

from harness import Sandbox, fetch, wait_for
from harness.native import NativeCluster

SECONDS = float(os.environ.get("SOAK_MINUTES", "20")) * 60
TASKS_PER_ROUND = 500
ROUND_SECONDS = 4

ROUND = """
@ray.remote(num_cpus=1)
def task(number):
    print("line", number)
    if number % 100 == 0:
        raise ValueError(f"planted at {time.time()}")

@ray.remote(num_cpus=0)
class Visitor:
    pass

def one_round(count, with_actor):
    refs = [task.options(name="soak").remote(n) for n in range(count)]
    ray.wait(refs, num_returns=count)
    if with_actor:
        ray.get(Visitor.remote().__ray_ready__.remote())
"""
QUESTIONS = [
    "tasks?detail=true",
    "tasks/summary",
    "actors",
    "objects",
    "resources",
    "doctor",
    "logs",
]


def level(process):
    return process.memory_info().rss / 1e6, process.num_fds(), process.num_threads()


@pytest.mark.timeout(SECONDS + 600)
def test_nothing_grows():
    # Small enough that the recording is full, and retention at work, within the first third.
    with Sandbox({"RAYSCOPE_RECORDING_MAX_SIZE": "10MB"}) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False, num_cpus=1)
        cluster.add_node()
        cluster.run(ROUND)
        watched = {"server": cluster.server, "agent": cluster.agent().process}
        samples = {name: [] for name in watched}
        rounds = int(SECONDS / ROUND_SECONDS)
        for number in range(rounds):
            end = time.monotonic() + ROUND_SECONDS
            cluster.run(
                "one_round(count, with_actor)", count=TASKS_PER_ROUND, with_actor=number % 5 == 0
            )
            urls = [f"{cluster.server_url}/api/v1/{question}" for question in QUESTIONS]
            for url in [*urls, f"{cluster.server_url}/metrics", cluster.agent().metrics_url]:
                assert fetch(url, token=cluster.token).status == 200
            time.sleep(max(0, end - time.monotonic()))  # sets the load; nothing is waited for
            for name, process in watched.items():
                samples[name].append(level(process))

        tasks = rounds * TASKS_PER_ROUND
        expected = {"FINISHED": tasks - tasks // 100, "FAILED": tasks // 100}
        wait_for(
            lambda: cluster.api("tasks/summary", name="soak")["summary"]["state_counts"] == expected
        )
        for name, taken in samples.items():
            middle, last = (
                [statistics.median(column) for column in zip(*part)]
                for part in (taken[rounds // 3 : -rounds // 3], taken[-rounds // 3 :])
            )
            print(f"\n{name} (MB, descriptors, threads): middle third {middle}, last third {last}")
            assert last[0] <= middle[0] * 1.05 + 1
            assert last[1] <= middle[1] + 2 and last[2] <= middle[2] + 2
