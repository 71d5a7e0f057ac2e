"""Questions across the runs of an archive, or of the history folder."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Optional, Union

from rayscope.state._record import Record
from rayscope.state._reports import JobDiff
from rayscope.state._transport import DEFAULT_TIMEOUT, run_rayscope

Place = Union[str, "os.PathLike[str]", None]
Time = Union[str, datetime, None]


@dataclass
class Run(Record):
    """To read more of one, pass address=run.url to any other function."""

    name: str
    url: str
    state: str
    outcome: str
    cause: Optional[str]
    session_name: Optional[str]
    ray_version: Optional[str]
    started_ms: Optional[int]
    last_seen_ms: Optional[int]
    size_bytes: int
    tasks: Optional[int]
    failed_tasks: Optional[int]
    jobs: list[dict[str, Any]]
    findings: list[dict[str, Any]]
    exceptions: list[dict[str, Any]]
    jobs_left_out: int
    findings_left_out: int
    exceptions_left_out: int
    failures_not_read: int


def list_runs(
    archive: Place = None,
    *,
    outcome: str | None = None,
    state: str | None = None,
    since: Time = None,
    until: Time = None,
    job: str | None = None,
    finding: str | None = None,
    exception: str | None = None,
    text: str | None = None,
    limit: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> list[Run]:
    """The runs that match every filter, the one that was last seen first.

    `archive` is s3://BUCKET/PREFIX or a folder. By default it is RAYSCOPE_ARCHIVE, or else the
    history folder.
    """
    options = _options(
        archive=archive,
        outcome=outcome,
        state=state,
        since=since,
        until=until,
        job=job,
        finding=finding,
        exception=exception,
        text=text,
        limit=limit,
        timeout=timeout,
    )
    return [Run.from_json(row) for row in _history("list", options)]


def list_job_runs(
    job: str, archive: Place = None, *, since: Time = None, timeout: float = DEFAULT_TIMEOUT
) -> list[dict[str, Any]]:
    """Each time that a job ran, the latest first, with its duration and its last good run."""
    return _history("jobs", _options(job=job, archive=archive, since=since, timeout=timeout))


def list_exceptions(
    archive: Place = None,
    *,
    exception: str | None = None,
    job: str | None = None,
    since: Time = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> list[dict[str, Any]]:
    """The distinct exceptions of the matching runs, the one in the most runs first."""
    options = _options(archive=archive, exception=exception, job=job, since=since, timeout=timeout)
    return _history("exceptions", options)


def diff_runs(a: str, b: str | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> JobDiff:
    """As `diff`, for two of RUN or RUN:JOB. Alone, `a` is compared with its last good run."""
    runs = [a] if b is None else [a, b]
    answer = run_rayscope("diff", "--format=json", *_options(timeout=timeout), "--", *runs)
    return JobDiff.from_json(json.loads(answer))


def _history(action: str, options: list[str]) -> list[dict[str, Any]]:
    return list(json.loads(run_rayscope("history", action, "--format=json", *options)))


def _options(**values: object) -> list[str]:
    # Two words each, so that an empty value is not taken for a missing one.
    words = []
    for name, value in values.items():
        if value is not None:
            text = round(value.timestamp() * 1000) if isinstance(value, datetime) else value
            words += [f"--{name}", str(text)]
    return words
