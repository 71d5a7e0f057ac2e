"""A hundredth of what `make bench BENCH=scale` plays, checked for exactness."""

import pytest

from harness import Sandbox
from harness.crowd import crowd
from harness.simulation import SimulatedCluster


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = SimulatedCluster(sandbox, 100)
        for stage, count in [("running", 100), ("queued", 10_000), ("ended", 20_000)]:
            cluster.add_tasks(stage, count)
        yield cluster


def test_every_count_is_exact(cluster):
    assert cluster.task_counts() == {
        "RUNNING": 100,
        "PENDING_NODE_ASSIGNMENT": 10_000,
        "FINISHED": 19_800,
        "FAILED": 200,
    }
    for resource, count in {"actors": 400, "workers": 500, "placement_groups": 10}.items():
        assert cluster.server.get(f"/api/v1/{resource}", limit=0)["matched"] == count


def test_objects_are_partial_and_name_the_frozen_node(cluster):
    answer = cluster.server.get("/api/v1/objects", timeout=8, limit=0)
    (frozen,) = cluster.shape.frozen
    assert (answer["partial"], answer["matched"]) == (True, 19 * cluster.shape.objects_per_node)
    assert [frozen in warning for warning in answer["warnings"]] == [True]


def test_500_clients_are_each_answered_or_told_to_wait(cluster):
    outcomes = crowd(cluster.server.url, 500, seconds=1)
    assert outcomes.keys() <= {200, 429} and outcomes[200] > 0
    assert outcomes.total() >= 500
