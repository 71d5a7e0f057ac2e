"""Ray Data reports nothing about a dataset while its first operator shuffles."""

from harness import wait_for
from harness.libraries import library_stage
from harness.native import NativeCluster

WORKLOAD = """
def hang(row):
    time.sleep(3600)

in_background(ray.data.range(1).map(hang).random_shuffle().materialize)
"""


def test_an_operator_that_has_not_reported_is_not_called_pending(sandbox):
    cluster = NativeCluster(sandbox, dashboard=False)
    library_stage(cluster).run(WORKLOAD)
    wait_for(lambda: cluster.api("tasks", type="NORMAL_TASK", state="RUNNING")["rows"])
    shuffle = {"filter": "name~Shuffle", "live": "true"}
    wait_for(lambda: cluster.api("operators", **shuffle, state="UNKNOWN")["rows"])
    assert cluster.api("datasets")["rows"][0]["state"] == "RUNNING"
