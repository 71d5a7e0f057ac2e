"""What Ray Data, Serve, Train and Tune run, and the recorded metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from rayscope.state import _rows
from rayscope.state._gets import Get
from rayscope.state._lists import Filter, Iterate, List, filter_query
from rayscope.state._transport import DEFAULT_TIMEOUT, Connection

iter_datasets = Iterate("datasets", _rows.DatasetState)
iter_operators = Iterate("operators", _rows.OperatorState)
iter_applications = Iterate("applications", _rows.ApplicationState)
iter_deployments = Iterate("deployments", _rows.DeploymentState)
iter_replicas = Iterate("replicas", _rows.ReplicaState)
iter_train_runs = Iterate("train_runs", _rows.TrainRunState)
iter_ranks = Iterate("ranks", _rows.RankState)
iter_trials = Iterate("trials", _rows.TrialState)
iter_metrics = Iterate("metrics", _rows.MetricState)

list_datasets = List(iter_datasets)
list_operators = List(iter_operators)
list_applications = List(iter_applications)
list_deployments = List(iter_deployments)
list_replicas = List(iter_replicas)
list_train_runs = List(iter_train_runs)
list_ranks = List(iter_ranks)
list_trials = List(iter_trials)
list_metrics = List(iter_metrics)

get_dataset = Get("datasets", _rows.DatasetState)
get_operator = Get("operators", _rows.OperatorState)
get_application = Get("applications", _rows.ApplicationState)
get_deployment = Get("deployments", _rows.DeploymentState)
get_replica = Get("replicas", _rows.ReplicaState)
get_train_run = Get("train_runs", _rows.TrainRunState)
get_rank = Get("ranks", _rows.RankState)
get_trial = Get("trials", _rows.TrialState)


def summarize(
    resource: str,
    address: str | None = None,
    *,
    by: str | None = None,
    filters: Iterable[Filter] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> dict[str, dict[str, int]]:
    """Counts the rows of any resource, such as "trials", by a column and then by state."""
    query = [*filter_query(filters), ("by", by)]
    path = quote(resource.replace("-", "_"), safe="")
    groups = Connection(address, timeout).ask(f"{path}/summary", query)["summary"]["summary"]
    return {key: group["state_counts"] for key, group in groups.items()}


def get_metric(
    name: str,
    address: str | None = None,
    *,
    last: str | None = None,
    by: Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> list[dict[str, Any]]:
    """A recorded metric: one line for each set of labels, with its totals and its points.

    `by` names the labels to keep apart. An empty one adds up all series.
    """
    query: list[tuple[str, object]] = [("name", name), ("last", last)]
    query += [("filter", f"{label}={value}") for label, value in (labels or {}).items()]
    if by is not None:
        query.append(("by", by if isinstance(by, str) else ",".join(by)))
    return list(Connection(address, timeout).ask("metric_chart", query)["lines"])
