from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rayscope.state._record import Record
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection


@dataclass
class Finding(Record):
    code: str
    severity: str
    summary: str
    subjects: list[dict[str, str]]
    evidence: list[str]
    remedy: str
    stacks: list[dict[str, Any]] = field(default_factory=list)
    task_filters: list[str] = field(default_factory=list)
    actor_filters: list[str] = field(default_factory=list)


@dataclass
class Diagnosis(Record):
    findings: list[Finding]
    unchecked: list[dict[str, str]]
    cluster: dict[str, Any] = field(default_factory=dict)
    harmless: list[dict[str, Any]] = field(default_factory=list)
    at_ms: int | None = None

    @property
    def healthy(self) -> bool:
        return all(finding.severity == "info" for finding in self.findings)


@dataclass
class Explanation(Record):
    subject: dict[str, str]
    state: str
    reason: str
    details: list[str]
    findings: list[Finding]


def _with_findings(answer: dict[str, Any]) -> dict[str, Any]:
    return {**answer, "findings": [Finding.from_json(one) for one in answer["findings"]]}


def doctor(
    address: str | None = None,
    job: str | None = None,
    ignore: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    *,
    at: datetime | str | None = None,
) -> Diagnosis:
    """What is wrong with the cluster, worst first. With `at`, what its server found then."""
    codes = ignore if isinstance(ignore, str) else ",".join(ignore)
    time = round(at.timestamp() * 1000) if isinstance(at, datetime) else at
    query = [("job", job), ("ignore", codes), ("at", time)]
    answer = Connection(address, timeout).ask("doctor", query)
    return Diagnosis.from_json(_with_findings(answer))


def explain(
    id: str, address: str | None = None, kind: str | None = None, timeout: float = DEFAULT_TIMEOUT
) -> Explanation:
    """Why a task, actor, placement group, job, node or thing of a library is in its state."""
    answer = Connection(address, timeout).ask("explain/-", [("name_or_id", id), ("kind", kind)])
    return Explanation.from_json(_with_findings(answer))
