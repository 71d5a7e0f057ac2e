"""A recording of 1M tasks. They are simulated: the events of real ones, sent again with new ids."""

import os
import time
from subprocess import DEVNULL

from bench.report import Figure, median_ms
from harness import BIN, Sandbox, frozen, wait_for
from harness.metrics import RawRpc
from harness.native import NativeCluster

TASKS = 1_000_000
JOB = "01000000"

WORKLOAD = """
@ray.remote(num_cpus=1)
def task(fails):
    if fails:
        raise ValueError("planted")

kinds = [task.options(name=f"step_{n}") for n in range(20)]
for start in range(0, 20_000, 1000):
    refs = [kinds[n % 20].remote(n % 97 == 0) for n in range(start, start + 1000)]
    ray.wait(refs, num_returns=len(refs))
"""

# The end of the id of every task that the first job's driver submits.
ID_END = b"\xff" * 12 + bytes.fromhex(JOB)


def real_batches(cluster):
    """While the server is frozen, the agent puts them on disk."""
    with frozen(cluster.server.pid):
        cluster.run(WORKLOAD)
        # The agent keeps its latest events in memory, so another job's have to push them out.
        other = cluster.connect_driver()
        other.run(
            "f = ray.remote(lambda: None); ray.get([f.remote() for _ in range(10_000)]); None"
        )
        other.run("ray.shutdown()")
        spilled = sorted(cluster.sandbox.session_dir.glob("rayscope/*/tasks/*-*"))
        return [batch for path in spilled if ID_END in (batch := path.read_bytes())]


def fill(cluster, tasks):
    """Returns the rate at which the server took the tasks in."""
    batches = real_batches(cluster)
    key = "ray.experimental.internal_kv._internal_kv_get('intake', namespace='rayscope').decode()"
    rpc = RawRpc(cluster.run(key), cluster.token)

    def count():
        return cluster.api("tasks/summary", job_id=JOB)["matched"]

    wait_for(lambda: count() == 20_000)
    start = time.perf_counter()
    while count() < tasks:
        new_end = os.urandom(4) + ID_END[4:]
        for batch in batches:
            renamed = batch.replace(ID_END, new_end).replace(
                ID_END.hex().encode(), new_end.hex().encode()
            )
            rpc("/rayscope.Intake/PushTasks", renamed)
    return (count() - 20_000) / (time.perf_counter() - start)


def command_ms(sandbox, *words):
    """Waits without a timeout, because Python would then poll in steps of up to 50 ms."""

    def run(_):
        code = sandbox.start(BIN / "rayscope", *words, stdout=DEVNULL, stderr=DEVNULL).wait()
        assert code == (1 if words[0] == "doctor" else 0)  # it finds the planted failures

    return median_ms(run, 7)


def command_figures(cluster):
    failed = cluster.api("tasks", state="FAILED", limit=1)["rows"][0]["task_id"]
    for name, words, target in [
        ("doctor", ["doctor"], 100),
        ("explain", ["explain", failed], 100),
        ("list tasks --sort", ["list", "tasks", "--sort", "duration:desc"], 100),
        ("report", ["report", JOB], 1000),
        ("diff", ["diff", JOB, JOB], 1000),
    ]:
        ms = command_ms(cluster.sandbox, *words)
        yield Figure(f"The whole `{name}` command with 1M tasks", "ms", ms, target=target)


def measure():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        yield Figure("Tasks taken in by the server", "tasks/s", fill(cluster, TASKS))
        pss = cluster.server.memory_full_info().pss / 1e6
        yield Figure("Server with 1M tasks, PSS", "MB", pss)
        yield from command_figures(cluster)
        second = cluster.add_node()
        with frozen(cluster.pid("raylet", second)):
            doctor = median_ms(lambda _: sandbox.rayscope("doctor", check=False), 3)
        yield Figure("The same, with a frozen node", "ms", doctor, target=6000)
        cluster.server.terminate()
        wait_for(lambda: sandbox.rayscope_json("history")[0]["state"] == "ENDED")
        sandbox.kill_all()

        (recording,) = sandbox.rayscope_json("history")
        summary = command_ms(sandbox, "summary", "tasks", "--history", "latest")
        yield Figure("Open a recording of 1M tasks and summarise it", "ms", summary, target=100)
        yield Figure(
            "Size of that recording, a task",
            "bytes",
            recording["size_bytes"] / recording["tasks"],
            target=100,
        )
