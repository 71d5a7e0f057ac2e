"""Run by `make test RAY=2.39.0`, on a Ray older than the supported ones."""

import pytest

from harness import RAY_VERSION, Sandbox, command_line, wait_for
from harness.native import NativeCluster

WORKLOAD = """
@ray.remote
class Old:
    def fail(self):
        raise ValueError("planted")

actor = Old.options(name="old").remote()
failed = actor.fail.remote()
ray.wait([failed])
group = ray.util.placement_group([{"CPU": 1}], name="group")
ray.get(group.ready())
failed.task_id().hex()
"""


@pytest.fixture(scope="module")
def cluster():
    assert RAY_VERSION < (2, 54)
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        cluster.task_id = cluster.run(WORKLOAD)
        yield cluster


def test_nodes_actors_jobs_and_placement_groups_work(cluster):
    ask = cluster.sandbox.rayscope_json
    assert [(n["node_id"], n["state"]) for n in ask("list", "nodes")] == [
        (cluster.node_ids[0], "ALIVE")
    ]
    assert ask("get", "actor", "main/old")["class_name"] == "Old"
    assert [job["status"] for job in ask("list", "jobs")] == ["RUNNING"]
    assert ask("get", "placement-group", "group")["state"] == "CREATED"


def test_tasks_work(cluster):
    wait_for(lambda: cluster.sandbox.rayscope_json("list", "tasks", "--state", "FAILED"))
    (task,) = cluster.sandbox.rayscope_json("get", "task", cluster.task_id)
    assert (task["name"], task["error_type"]) == ("Old.fail", "TASK_EXECUTION_EXCEPTION")


def test_objects_and_holders_say_why_they_cannot_be_read(cluster):
    objects = cluster.sandbox.rayscope("list", "objects", check=False)
    assert objects.returncode != 0 and "objects have another format" in objects.stderr
    assert "holders of resources have another" in cluster.sandbox.rayscope("resources").stderr


def test_workers_work(cluster):
    assert len(cluster.sandbox.rayscope_json("list", "workers", "-f", "type=DRIVER")) == 1


def test_rays_own_agent_runs_and_that_is_said_once(cluster):
    assert cluster.driver.log.read_text().count("Ray's own agent will run") == 1
    assert not [p for p in cluster.sandbox.processes() if "supervise" in command_line(p)]
