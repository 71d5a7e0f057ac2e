"""Answers about the cluster as a whole. Nested values are as /api/v1 gives them."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Optional

from rayscope.state._lists import Filter, filter_query
from rayscope.state._record import Record
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection, run_rayscope


@dataclass
class ClusterResources(Record):
    resources: dict[str, dict[str, float]]
    object_store: dict[str, int]
    nodes: list[dict[str, Any]]
    placement_groups: list[dict[str, Any]]
    demand: list[dict[str, Any]]
    pending_placement_groups: list[dict[str, Any]]
    holders: Optional[list[dict[str, Any]]] = None


@dataclass
class ClusterHealth(Record):
    healthy: bool
    ray_version: str
    python_version: str
    checks: list[dict[str, Any]]


def get_resources(
    address: str | None = None,
    detail: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    raise_on_missing_output: bool = True,
) -> ClusterResources:
    """With `detail`, `holders` lists the tasks and actors that hold the resources."""
    answer = Connection(address, timeout).ask(
        "resources", [("detail", detail)], not raise_on_missing_output
    )
    return ClusterResources.from_json(answer)


def health_check(
    address: str | None = None, component: str | None = None, timeout: float = 4.5
) -> ClusterHealth:
    """Raises ServerUnavailable if there is no cluster to probe."""
    return ClusterHealth.from_json(
        Connection(address, timeout).ask("health", [("component", component)])
    )


def sql(
    query: str,
    address: str | None = None,
    limit: int = 10_000,
    timeout: float = DEFAULT_TIMEOUT,
    raise_on_missing_output: bool = True,
) -> list[dict[str, Any]]:
    """The rows of one SELECT, by column name."""
    answer = Connection(address, timeout).ask(
        "sql", [("query", query), ("limit", limit)], not raise_on_missing_output
    )
    names: list[str] = []
    for name in answer["columns"]:
        names.append(
            f"{name}_{answer['columns'][: len(names)].count(name) + 1}" if name in names else name
        )
    return [dict(zip(names, row)) for row in answer["rows"]]


def timeline(
    filename: str | os.PathLike[str] | None = None,
    address: str | None = None,
    job_id: str | None = None,
    filters: Iterable[Filter] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> list[dict[str, Any]] | None:
    """The tasks as Chrome trace events. With `filename` they are written there instead."""
    query = [*filter_query(filters), ("job_id", job_id)]
    with Connection(address, timeout).open("timeline", query) as body:
        if filename is None:
            text = body.read()
        elif body.peek(1):
            with open(filename, "wb") as file:
                shutil.copyfileobj(body, file)
    return json.loads(text) if filename is None else None


def get_stack(
    id: str, address: str | None = None, native: bool = False, timeout: float = DEFAULT_TIMEOUT
) -> str:
    """The Python stack of a running task or an actor, as py-spy prints it."""
    query = {"name_or_id": id, "native": native}
    return str(Connection(address, timeout).ask("stack/-", list(query.items()))["stack"])


def get_stacks(
    address: str | None = None,
    *,
    job: str | None = None,
    class_name: str | None = None,
    node: str | None = None,
    pid: int | None = None,
    name: str | None = None,
    kind: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> list[dict[str, Any]]:
    """The stacks of the processes that match, or of all, in groups of equal ones, largest first.

    `name` is that of a dataset, deployment, run or the like, and `kind` says which if need be.
    """
    query = {"job": job, "class": class_name, "node": node, "pid": pid, "name": name, "kind": kind}
    answer = Connection(address, timeout).ask("stacks", list(query.items()), accept_partial=True)
    return list(answer["groups"])


def list_recordings() -> list[dict[str, Any]]:
    """Newest first. To read one, pass address="file://" + its "path" to any other function."""
    return list(json.loads(run_rayscope("history", "--local", "--format=json")))


def export_recording(destination: str | os.PathLike[str], recording: str = "latest") -> None:
    run_rayscope(
        "history", "export", f"--history={recording}", f"--output={os.fspath(destination)}"
    )
