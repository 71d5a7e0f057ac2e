"""Real Ray clusters for the tests, the demo and the benchmarks, kept apart from the user's own."""

from harness.cluster import Cluster
from harness.http import Reply, fetch
from harness.interpreter import Interpreter
from harness.sandbox import BIN, RAY_VERSION, ROOT, Sandbox, command_line, free_port, frozen
from harness.server import Server
from harness.waiting import NotYet, may_lag, wait_for, wait_for_count, wait_for_task_states

__all__ = [
    "BIN",
    "RAY_VERSION",
    "ROOT",
    "Cluster",
    "Interpreter",
    "NotYet",
    "Reply",
    "Sandbox",
    "Server",
    "command_line",
    "fetch",
    "free_port",
    "frozen",
    "may_lag",
    "wait_for",
    "wait_for_count",
    "wait_for_task_states",
]
