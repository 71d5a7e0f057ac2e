from __future__ import annotations

from collections.abc import Iterable, KeysView
from dataclasses import dataclass, field
from typing import Any, Generic, Optional, Union

from rayscope.state._lists import Filter, filter_query
from rayscope.state._record import R, Record
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection


@dataclass
class TaskSummaryPerFuncOrClassName(Record):
    func_or_class_name: str
    type: str
    state_counts: dict[str, int]
    count: int
    # runs, total_ms, median_ms, p95_ms and longest_ms, of the attempts that have ended.
    run_time: Optional[dict[str, Optional[int]]] = field(default=None, compare=False)
    waited_ms: Optional[dict[str, int]] = field(default=None, compare=False)  # by cause


@dataclass
class NestedTaskSummary(Record):
    """Sibling tasks or actors with one name. `state_counts` includes all below them."""

    name: str
    key: str
    type: str
    timestamp: Optional[int]
    state_counts: dict[str, int]
    children: list[NestedTaskSummary]
    link: Optional[dict[str, str]]
    instances: int


@dataclass
class TaskSummaries(Record):
    # A list only with by="lineage".
    summary: Union[dict[str, TaskSummaryPerFuncOrClassName], list[NestedTaskSummary]]
    total_tasks: int
    total_actor_tasks: int
    total_actor_scheduled: int
    summary_by: str
    state_counts: dict[str, int]
    # These two are None with by="lineage".
    run_time: Optional[dict[str, Optional[int]]] = field(default=None, compare=False)
    waited_ms: Optional[dict[str, int]] = field(default=None, compare=False)


@dataclass
class ActorSummaryPerClass(Record):
    class_name: str
    state_counts: dict[str, int]
    count: int


@dataclass
class ActorSummaries(Record):
    summary: dict[str, ActorSummaryPerClass]
    total_actors: int
    summary_by: str
    state_counts: dict[str, int]


@dataclass
class ObjectSummaryPerKey(Record):
    total_objects: int
    total_size_mb: float
    total_size_bytes: int
    total_num_workers: int
    total_num_nodes: int
    task_state_counts: dict[str, int]
    task_attempt_number_counts: dict[str, int]
    ref_type_counts: dict[str, int]


@dataclass
class ObjectSummaries(Record):
    summary: dict[str, ObjectSummaryPerKey]
    total_objects: int
    total_size_mb: float
    total_size_bytes: int
    callsite_enabled: bool
    summary_by: str


@dataclass
class StateSummary(Record, Generic[R]):
    """Ray's one key is "cluster", so `.cluster` and `["cluster"]` both give the summary."""

    node_id_to_summary: dict[str, R]

    @property
    def cluster(self) -> R:
        return self.node_id_to_summary["cluster"]

    def keys(self) -> KeysView[str]:
        return self.node_id_to_summary.keys()


def _tree(nodes: list[dict[str, Any]]) -> list[NestedTaskSummary]:
    return [NestedTaskSummary.from_json({**n, "children": _tree(n["children"])}) for n in nodes]


class _Summarize(Generic[R]):
    def __init__(self, resource: str, summaries_class: type[R], group_class: type[Record]) -> None:
        self._resource = resource
        self._summaries_class = summaries_class
        self._group_class = group_class

    def __call__(
        self,
        address: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        raise_on_missing_output: bool = True,
        _explain: bool = False,
        *,
        filters: Iterable[Filter] | None = None,
        by: str | None = None,
    ) -> StateSummary[R]:
        """`by` is a column, or "lineage" for tasks."""
        query = [*filter_query(filters), ("by", by)]
        answer = Connection(address, timeout).ask(
            f"{self._resource}/summary", query, not raise_on_missing_output
        )
        summaries = answer["summary"]
        groups = summaries["summary"]
        if isinstance(groups, list):
            summaries["summary"] = _tree(groups)
        else:
            summaries["summary"] = {k: self._group_class.from_json(v) for k, v in groups.items()}
        return StateSummary({"cluster": self._summaries_class.from_json(summaries)})


summarize_actors = _Summarize("actors", ActorSummaries, ActorSummaryPerClass)
summarize_objects = _Summarize("objects", ObjectSummaries, ObjectSummaryPerKey)
summarize_tasks = _Summarize("tasks", TaskSummaries, TaskSummaryPerFuncOrClassName)
