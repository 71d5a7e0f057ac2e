from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterable
from typing import Generic, Union

from rayscope.state import _rows
from rayscope.state._errors import InvalidArgument, warn
from rayscope.state._record import R
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection, Query

# ("state", "=", "FAILED"), ("state", "=", ["FAILED", "RUNNING"]) or "duration>30s".
Filter = Union[str, tuple[str, str, object]]

_PAGE_ROWS = 10_000
# A list is held in the caller's memory, and a recording may have millions of tasks.
_DEFAULT_LIMIT = 100_000


def filter_query(filters: Iterable[Filter] | None) -> list[tuple[str, object]]:
    given = [filters] if isinstance(filters, str) else filters or []
    return [("filter", _expression(one)) for one in given]


def _expression(one: Filter) -> str:
    if isinstance(one, str):
        return one
    if len(one) != 3:
        raise InvalidArgument(f"a filter is (column, operator, value) or a string, not {one!r}")
    column, operator, value = one
    if operator not in ("=", "!="):
        return (
            f"{column}{' ' + operator + ' ' if operator.endswith('in') else operator}{_text(value)}"
        )
    # In quotes, a comma is part of the value.
    values = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    if not values:
        raise InvalidArgument(f"the filter on {column} has an empty list of values")
    return column + operator + ",".join('"' + _text(v).replace('"', '""') + '"' for v in values)


def _text(value: object) -> str:
    if isinstance(value, (list, tuple, set, frozenset)):
        return ",".join(map(_text, value))
    return "" if value is None else str(value)


def _page_query(
    filters: Iterable[Filter] | None, detail: bool, sort: str | None, rows: int
) -> Query:
    return [*filter_query(filters), ("detail", detail), ("sort", sort), ("limit", rows)]


class Iterate(Generic[R]):
    def __init__(self, resource: str, row_class: type[R]) -> None:
        self.resource = resource
        self.row_class = row_class

    def __call__(
        self,
        address: str | None = None,
        filters: Iterable[Filter] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        detail: bool = False,
        raise_on_missing_output: bool = True,
        *,
        sort: str | None = None,
        page_size: int = _PAGE_ROWS,
    ) -> Generator[R, None, None]:
        """Every matching row, newest first, read a page at a time."""
        query = _page_query(filters, detail, sort, page_size)
        pages = Connection(address, timeout).pages(
            self.resource, query, not raise_on_missing_output
        )
        with contextlib.closing(pages):
            for page in pages:
                yield from map(self.row_class.from_json, page["rows"])


class List(Generic[R]):
    def __init__(self, iterate: Iterate[R]) -> None:
        self._resource = iterate.resource
        self._row_class = iterate.row_class

    def __call__(
        self,
        address: str | None = None,
        filters: Iterable[Filter] | None = None,
        limit: int = _DEFAULT_LIMIT,
        timeout: float = DEFAULT_TIMEOUT,
        detail: bool = False,
        raise_on_missing_output: bool = True,
        _explain: bool = False,
        *,
        sort: str | None = None,
    ) -> list[R]:
        """The matching rows, newest first, with a StateWarning if `limit` leaves some out.

        Without `detail`, the detail fields are None.
        """
        if limit < 0:
            raise InvalidArgument(f"limit must not be negative, and is {limit}")
        query = _page_query(filters, detail, sort, min(limit, _PAGE_ROWS))
        pages = Connection(address, timeout).pages(
            self._resource, query, not raise_on_missing_output
        )
        rows: list[R] = []
        with contextlib.closing(pages):
            for page in pages:
                rows += map(self._row_class.from_json, page["rows"][: limit - len(rows)])
                if len(rows) < limit:
                    continue
                if page["matched"] > limit:
                    warn(
                        f"Only {limit:,} of {page['matched']:,} {self._resource.replace('_', ' ')} "
                        f"are given. Raise `limit`, or use iter_{self._resource}()."
                    )
                break
        return rows


iter_actors = Iterate("actors", _rows.ActorState)
iter_cluster_events = Iterate("cluster_events", _rows.ClusterEventState)
iter_findings = Iterate("findings", _rows.FindingState)
iter_jobs = Iterate("jobs", _rows.JobState)
iter_nodes = Iterate("nodes", _rows.NodeState)
iter_objects = Iterate("objects", _rows.ObjectState)
iter_placement_groups = Iterate("placement_groups", _rows.PlacementGroupState)
iter_processes = Iterate("processes", _rows.ProcessState)
iter_runtime_envs = Iterate("runtime_envs", _rows.RuntimeEnvState)
iter_tasks = Iterate("tasks", _rows.TaskState)
iter_workers = Iterate("workers", _rows.WorkerState)

list_actors = List(iter_actors)
list_cluster_events = List(iter_cluster_events)
list_findings = List(iter_findings)
list_jobs = List(iter_jobs)
list_nodes = List(iter_nodes)
list_objects = List(iter_objects)
list_placement_groups = List(iter_placement_groups)
list_processes = List(iter_processes)
list_runtime_envs = List(iter_runtime_envs)
list_tasks = List(iter_tasks)
list_workers = List(iter_workers)
