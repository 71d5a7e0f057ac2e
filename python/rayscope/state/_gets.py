from __future__ import annotations

from typing import Any, Generic

from rayscope.state import _rows
from rayscope.state._errors import NotFound, warn
from rayscope.state._record import R
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection


def _rows_of(resource: str, row_class: type[R], id: Any, connection: Connection) -> list[R]:
    """`id` is text, or one of Ray's id objects."""
    query = [("name_or_id", id.hex() if hasattr(id, "hex") else id)]
    try:
        answer = connection.ask(f"{resource}/-", query, accept_partial=True)
    except NotFound:
        return []
    if len(answer["rows"]) < answer["matched"]:
        warn(
            f"Only {len(answer['rows']):,} of {answer['matched']:,} rows are given. "
            f"iter_{resource}() with a filter on the id gives them all."
        )
    return [row_class.from_json(row) for row in answer["rows"]]


class Get(Generic[R]):
    def __init__(self, resource: str, row_class: type[R]) -> None:
        self._resource = resource
        self._row_class = row_class

    def __call__(
        self,
        id: str,
        address: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        _explain: bool = False,
    ) -> R | None:
        """Returns None only if the cluster says that there is no such thing."""
        rows = _rows_of(self._resource, self._row_class, id, Connection(address, timeout))
        return rows[0] if rows else None


get_actor = Get("actors", _rows.ActorState)
get_job = Get("jobs", _rows.JobState)
get_node = Get("nodes", _rows.NodeState)
get_placement_group = Get("placement_groups", _rows.PlacementGroupState)
get_worker = Get("workers", _rows.WorkerState)


def get_task(
    id: Any, address: str | None = None, timeout: float = DEFAULT_TIMEOUT, _explain: bool = False
) -> _rows.TaskState | list[_rows.TaskState] | None:
    """As in Ray, a task with several attempts gives a list. `id` may be an ObjectRef."""
    task_id = id.task_id() if hasattr(id, "task_id") else id
    attempts = _rows_of("tasks", _rows.TaskState, task_id, Connection(address, timeout))
    return attempts[0] if len(attempts) == 1 else attempts or None


def get_objects(
    id: Any, address: str | None = None, timeout: float = DEFAULT_TIMEOUT, _explain: bool = False
) -> list[_rows.ObjectState]:
    """One row for each process that refers to the object. `id` may be an ObjectRef."""
    return _rows_of("objects", _rows.ObjectState, id, Connection(address, timeout))
