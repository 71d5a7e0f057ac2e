"""A head node with rayscope's server and agent, and one with Ray's dashboard head and agent."""

import contextlib
import statistics
import time

import psutil

from bench.report import Figure
from harness import Sandbox, wait_for
from harness.head import StartedHead
from harness.native import RAYSCOPE_RUN

STARTS = 3
SETTLING_SECONDS = 15


def pss_mb(head):
    total = 0
    for process in head.observers():
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def figures(prefix):
    """Seconds to start; PSS when idle, after a job, and once our Python hosts have left."""
    seconds = []
    for run in range(STARTS):
        with Sandbox({"RAYSCOPE_HOST_IDLE_TIME": "10s"}) as sandbox:
            start = time.perf_counter()
            head = StartedHead(sandbox, auth=True, prefix=prefix)
            seconds.append(time.perf_counter() - start)
            if run < STARTS - 1:
                continue
            time.sleep(SETTLING_SECONDS)
            idle = pss_mb(head)
            head.ray("job", "submit", "--", "true")
            after_job = pss_mb(head)
            if prefix:
                wait_for(lambda h=head: not h.python_observers())
            return statistics.median(seconds), idle, after_job, pss_mb(head)


def measure():
    ours, stock = figures(RAYSCOPE_RUN), figures(())
    yield Figure("`ray start --head`", "s", ours[0], stock[0])
    yield Figure("Head and agent when idle, PSS", "MB", ours[1], stock[1], target=10)
    yield Figure("The same after a job", "MB", ours[2], stock[2])
    yield Figure("The same once the Python host has left", "MB", ours[3], stock[3])
