from __future__ import annotations

import codecs
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from rayscope.state._errors import InvalidArgument
from rayscope.state._record import Record
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection


@dataclass
class LogMatch(Record):
    node_id: str
    file: str
    line_number: int | None  # None after a gap in a recording
    text: str


def list_logs(
    address: str | None = None,
    node_id: str | None = None,
    node_ip: str | None = None,
    glob_filter: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> dict[str, list[str]]:
    """File names by kind: of one node, or of all if none is named."""
    query = [("node", node_id or node_ip), ("glob", glob_filter)]
    kinds: dict[str, set[str]] = {}
    for node in Connection(address, timeout).ask("logs", query, accept_partial=True)["nodes"]:
        for kind, names in node["files"].items():
            kinds.setdefault(kind, set()).update(names)
    return {kind: sorted(names) for kind, names in kinds.items()}


def get_log(
    address: str | None = None,
    node_id: str | None = None,
    node_ip: str | None = None,
    filename: str | None = None,
    actor_id: str | None = None,
    task_id: str | None = None,
    pid: int | None = None,
    follow: bool = False,
    tail: int = -1,
    timeout: float = DEFAULT_TIMEOUT,
    suffix: str = "out",
    encoding: str | None = "utf-8",
    errors: str | None = "strict",
    submission_id: str | None = None,
    attempt_number: int = 0,
    _interval: float | None = None,
    filter_ansi_code: bool = False,
    *,
    name: str | None = None,
    kind: str | None = None,
    since: str | None = None,
) -> Generator[Any, None, None]:
    """Yields one log in pieces: text, or bytes if `encoding` is None.

    `name` is that of a dataset, deployment, run or the like, and `kind` says which if need be.
    `since` is a duration such as "10m", or a time in the server's zone.
    """
    if suffix not in ("out", "err"):
        raise InvalidArgument(f"suffix takes 'out' or 'err', not {suffix!r}")
    query = {
        "node": node_id or node_ip,
        "file": filename,
        "actor": actor_id,
        "task": task_id,
        "attempt": attempt_number,
        "pid": pid,
        "job": submission_id,
        "name": name,
        "kind": kind,
        "err": suffix == "err",
        "tail": tail,
        "since": since,
        "follow": follow,
        "strip_colors": filter_ansi_code,
    }
    # A piece may end inside a character.
    decoder = codecs.getincrementaldecoder(encoding)(errors or "strict") if encoding else None
    flags = ["--follow"] if follow else []
    with Connection(address, timeout).open("logs/read", list(query.items()), *flags) as body:
        while piece := body.read1(1 << 20):
            yield decoder.decode(piece) if decoder else piece
    if decoder and (rest := decoder.decode(b"", final=True)):
        yield rest


def grep_logs(
    pattern: str,
    address: str | None = None,
    *,
    node_id: str | None = None,
    job_id: str | None = None,
    actor_id: str | None = None,
    glob_filter: str | None = None,
    ignore_case: bool = False,
    literal: bool = False,
    limit: int = 1000,
    timeout: float = DEFAULT_TIMEOUT,
    raise_on_missing_output: bool = True,
) -> list[LogMatch]:
    """The lines that match a regular expression, or with `literal` a text, on every node."""
    query = {
        "pattern": pattern,
        "node": node_id,
        "job": job_id,
        "actor": actor_id,
        "glob": glob_filter,
        "ignore_case": ignore_case,
        "literal": literal,
        "limit": limit,
    }
    answer = Connection(address, timeout).ask(
        "logs/grep", list(query.items()), not raise_on_missing_output
    )
    return [LogMatch.from_json(match) for match in answer["matches"]]
