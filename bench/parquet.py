"""The export of a recording of 1M simulated tasks to Parquet."""

import contextlib
import time
from subprocess import DEVNULL

import psutil
import pyarrow.parquet as pq

from bench.report import Figure
from harness import BIN, Sandbox
from harness.simulation import SimulatedCluster

TASKS = 1_000_000


def peak_memory(process, running):
    """The most that it and its children had together, in MB."""
    peak = 0
    while running.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children()]))
        time.sleep(0.05)
    return peak / 1e6


def measure():
    with Sandbox() as sandbox:
        SimulatedCluster(sandbox, 100).add_tasks("ended", TASKS)
        sandbox.kill_all()
        folder = sandbox.path / "parquet"
        command = [BIN / "rayscope", "history", "export", "--format", "parquet", "-o", folder]
        start = time.perf_counter()
        running = sandbox.start(*command, stdout=DEVNULL, stderr=DEVNULL)
        memory = peak_memory(psutil.Process(running.pid), running)
        seconds = time.perf_counter() - start
        (tasks,) = folder.glob("tasks/*/*")
        assert running.returncode == 0 and pq.read_metadata(tasks).num_rows == TASKS
        size = sum(file.stat().st_size for file in folder.rglob("*.parquet"))
        yield Figure(f"Export {TASKS:,} tasks to Parquet", "s", seconds)
        yield Figure("Its peak memory, with Python's, RSS", "MB", memory)
        yield Figure("Size of the files, a task", "bytes", size / TASKS)
