"""Ray notes a dataset's start only when its stats actor gets to it."""

from harness import frozen, wait_for
from harness.doctor import alarms, diagnose
from harness.libraries import library_stage
from harness.native import NativeCluster

WORKLOAD = """
def fail_slowly(row):
    time.sleep(2)
    raise KeyError("shard 7")

in_background(named(ray.data.range(1).map(fail_slowly), "late").materialize)
"""


def test_a_task_that_failed_before_then_is_still_its_datasets(sandbox):
    stage = library_stage(NativeCluster(sandbox, dashboard=False))
    stage.run("ray.data.range(1).take_all()")
    (stats,) = sandbox.rayscope_json("list", "actors", "-f", "class_name=_StatsActor")
    with frozen(stats["pid"]):
        stage.run(WORKLOAD)
        failed = ["list", "tasks", "--state=FAILED", "-f", "func_or_class_name=_map_task"]
        (task,) = wait_for(lambda: sandbox.rayscope_json(*failed, "--detail"))

    # Its job comes with its metrics, as Ray's note of its start does.
    reported = ["--state=FAILED", "-f", "name=late", "-f", f"job_id={task['job_id']}", "--detail"]
    (dataset,) = wait_for(lambda: sandbox.rayscope_json("list", "datasets", *reported))
    assert dataset["start_time_ms"] <= task["start_time_ms"]
    assert [one["code"] for one in alarms(diagnose(sandbox))] == ["dataset-failed"]


def test_an_operator_that_has_not_reported_is_not_called_pending(sandbox):
    cluster = NativeCluster(sandbox, dashboard=False)
    stage = library_stage(cluster)
    stage.run("ray.data.range(1).take_all()")
    (stats,) = sandbox.rayscope_json("list", "actors", "-f", "class_name=_StatsActor")
    with frozen(stats["pid"]):
        stage.run("in_background(ray.data.range(1).map(lambda row: time.sleep(3600)).materialize)")
        (operator,) = wait_for(
            lambda: cluster.api("operators", filter="name~Map", live="true")["rows"]
        )
        assert operator["state"] == "UNKNOWN"
    wait_for(lambda: cluster.api("operators", filter="name~Map", state="RUNNING")["rows"])
