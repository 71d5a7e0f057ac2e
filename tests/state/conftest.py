import pytest

from harness import Cluster, Sandbox, Server
from harness.varied import stage_varied_workload


@pytest.fixture(scope="package")
def cluster():
    """Two live nodes and a dead one, with a workload at rest. Tests leave it as it is."""
    with Sandbox(
        {"RAY_record_ref_creation_sites": "1", "RAY_task_events_report_interval_ms": "100"}
    ) as sandbox:
        cluster = Cluster(sandbox, num_cpus=3, resources={"head": 10})
        cluster.add_node(num_cpus=2, resources={"second": 10}, labels={"zone": "b"})
        cluster.facts = stage_varied_workload(cluster)
        yield cluster


@pytest.fixture(scope="package")
def server(cluster):
    with Server(cluster) as server:
        yield server


@pytest.fixture
def cli(cluster):
    return cluster.sandbox.rayscope


@pytest.fixture
def cli_json(cluster):
    return cluster.sandbox.rayscope_json
