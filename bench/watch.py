"""What it costs to watch processes and to run the doctor all the time, and how soon it speaks."""

import sqlite3
import time
from contextlib import closing

from bench.agent import agent_processes
from bench.history import TASKS, fill
from bench.report import Figure, cpu_seconds, median_ms
from harness import Cluster, Sandbox, wait_for
from harness.metrics import Scrape
from harness.native import NativeCluster
from harness.staging import Stage

WORKERS = 100
SECONDS = 90

# Half of them wait in ray.get, whose polling makes each look at them need py-spy.
CROWD = """
@actor()
class Member:
    def wait(self, others):
        ray.get(others) if others else time.sleep(1e5)

    def count_rounds(self, seconds):
        end, rounds = time.monotonic() + seconds, 0
        while time.monotonic() < end:
            sum(range(10_000))
            rounds += 1
        return rounds / seconds

members = [one for _ in range(workers // 10) for one in start(Member, 10)]
held.append(members[1].wait.remote([]))
held += [one.wait.remote(held[-1:] if n % 2 else []) for n, one in enumerate(members[2:])]
"""

HANG = """
@actor()
class Rank:
    def step(self, port):
        time.sleep(1e5) if port is None else socket.create_connection(("127.0.0.1", port)).recv(1)

ranks = start(Rank, 4)
began_ms = time.time() * 1000
held += [rank.step.remote(port if n else None) for n, rank in enumerate(ranks)]
began_ms
"""

LEAK = """
@actor()
class Leaker:
    kept = []

    def step(self):
        self.kept.append(b"x" * 20_000_000)

leaker = start(Leaker)
every(0.5, leaker.step.remote)
time.time() * 1000
"""


def percents_of_a_core(clocks, work):
    """Each clock is a function that gives CPU seconds."""
    before, start = [clock() for clock in clocks], time.monotonic()
    outcome = work()
    seconds = time.monotonic() - start
    return [100 * (clock() - was) / seconds for clock, was in zip(clocks, before)], outcome


def agent_clocks(cluster):
    """For the whole agent, and for the part of it that watches. Both include py-spy's runs."""
    processes = agent_processes(cluster)
    url = isinstance(cluster, NativeCluster) and cluster.agent().metrics_url

    def py_spy():
        times = (process.cpu_times() for process in processes)
        return sum(one.children_user + one.children_system for one in times)

    def watching():
        scrape = Scrape(url, cluster.token)
        parts = [
            f"rayscope_{part}_cpu_microseconds_total" for part in ("process_sampling", "stack")
        ]
        return py_spy() + sum(sum(scrape.values(part)) for part in parts) / 1e6

    return [lambda: cpu_seconds(processes) + py_spy(), watching if url else py_spy]


def bytes_per_sample_second(sandbox):
    """For one process, by the pages that the table takes in the file."""
    (recording,) = sandbox.rayscope_json("history")
    with closing(sqlite3.connect(f"file:{recording['path']}?mode=ro", uri=True)) as file:
        (size,) = file.execute(
            "SELECT sum(pgsize) FROM dbstat WHERE name = 'process_series'"
        ).fetchone()
        samples, gap_ms = file.execute(
            """SELECT sum(n), sum(span) / sum(n - 1) FROM (SELECT count(*) AS n,
               max(time_ms) - min(time_ms) AS span FROM process_series GROUP BY process)"""
        ).fetchone()
    return size / samples / (gap_ms / 1000)


def with_a_crowd(kind):
    with Sandbox() as sandbox:
        cluster = kind(sandbox, dashboard=False)
        cluster.run("None", workers=WORKERS)
        stage = Stage(cluster)
        stage.run(CROWD)
        clocks = agent_clocks(cluster)
        at_first, rounds = percents_of_a_core(
            clocks, lambda: stage.run(f"ray.get(members[0].count_rounds.remote({SECONDS}))")
        )
        later, _ = percents_of_a_core(clocks, lambda: time.sleep(SECONDS))

        def take_stacks(_):
            groups = sandbox.rayscope_json("stack", "--class=Member", "--timeout=120")["groups"]
            assert sum(group["count"] for group in groups) == WORKERS

        stacks = median_ms(take_stacks, 3) / 1000
        sample_bytes = kind is NativeCluster and bytes_per_sample_second(sandbox)
        return at_first[1], later[1], later[0], rounds, stacks, sample_bytes


def seconds_until_found():
    with Sandbox() as sandbox:
        stage = Stage(NativeCluster(sandbox, dashboard=False))
        began_ms = {"peers-waiting": stage.run(HANG), "memory-growth": stage.run(LEAK)}
        for code, name in [("peers-waiting", "hang"), ("memory-growth", "leak of 40 MB/s")]:
            words = ["list", "findings", "-f", f"code={code}", "-f", "severity!=info"]
            (episode,) = wait_for(lambda words=words: sandbox.rayscope_json(*words), interval=1)
            seconds = (episode["start_time_ms"] - began_ms[code]) / 1000
            yield Figure(f"From the start of a {name} to its alarm", "s", seconds, target=60)


def doctor_with_many_tasks():
    with Sandbox({"RAYSCOPE_HISTORY_LOGS": "0"}) as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        fill(cluster, TASKS)
        time.sleep(20)  # the store's log is written back
        checks = cluster.server_metric("rayscope_checks_total")
        (checking, whole), _ = percents_of_a_core(
            [
                lambda: cluster.server_metric("rayscope_check_cpu_microseconds_total") / 1e6,
                lambda: cpu_seconds([cluster.server]),
            ],
            lambda: time.sleep(SECONDS),
        )
        checks = cluster.server_metric("rayscope_checks_total") - checks
        yield Figure("The doctor's checks with 1M tasks", "% of a core", checking, target=5)
        yield Figure("The whole server meanwhile", "% of a core", whole)
        yield Figure("Time between its checks", "s", SECONDS / checks)


def measure():
    crowds = map(with_a_crowd, (NativeCluster, Cluster))
    at_first, later, whole, rounds, stacks, sample_bytes = zip(*crowds)
    yield Figure(
        "Watching 100 workers that have just stopped", "% of a core", at_first[0], target=1
    )
    yield Figure("Watching them from then on", "% of a core", later[0], target=1)
    yield Figure("The whole agent meanwhile", "% of a core", *whole)
    yield Figure("A watched computation", "rounds/s", *rounds, target=0.97, higher_is_better=True)
    yield Figure("Stacks of 100 workers", "s", *stacks)
    hour = sample_bytes[0] * WORKERS * 3600 / 1e6
    yield Figure("An hour of samples of 100 processes", "MB", hour, target=2)
    yield from seconds_until_found()
    yield from doctor_with_many_tasks()
