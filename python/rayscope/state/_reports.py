from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rayscope.state._record import Record
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection


@dataclass
class JobReport(Record):
    job: dict[str, Any]
    cluster: dict[str, Any]
    losses: list[dict[str, Any]]
    wall_time: list[dict[str, Any]]
    critical_path: list[dict[str, Any]]
    after_path_ms: int
    work: list[dict[str, Any]]
    reserved: list[dict[str, Any]]
    bookkeeping_tasks: int
    tick_ms: int


@dataclass
class JobDiff(Record):
    a: dict[str, Any]
    b: dict[str, Any]
    verdict: str
    difference_ms: int
    noise_ms: int
    changes: list[dict[str, Any]]
    differences: list[dict[str, str]]


def report(
    job: str | None = None, address: str | None = None, timeout: float = DEFAULT_TIMEOUT
) -> JobReport:
    """Where a job's wall time went, and its losses, largest first. The latest job by default."""
    return JobReport.from_json(Connection(address, timeout).ask("report", [("job", job)]))


def diff(a: str, b: str, address: str | None = None, timeout: float = DEFAULT_TIMEOUT) -> JobDiff:
    """Why job `b` took longer or less long than job `a`, of the same cluster or recording."""
    return JobDiff.from_json(Connection(address, timeout).ask("diff", [("a", a), ("b", b)]))
