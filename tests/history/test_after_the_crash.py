"""A two-node cluster is killed during a workload, and Ray's temp folder is deleted."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import stat
from types import SimpleNamespace

import psutil
import pytest

from harness import Sandbox, Server, wait_for, wait_for_task_states
from harness.native import NativeCluster

WORKLOAD = """
import sys, time

@ray.remote(num_cpus=0.5)
def good():
    pass

@ray.remote(num_cpus=0.5)
def bad(number):
    raise ValueError(f"planted {number}")

@ray.remote(num_cpus=0.5, resources={"second": 0.5})
def stuck():
    print("last words of the second node", flush=True)
    time.sleep(1e6)

@ray.remote(num_cpus=0, runtime_env={"env_vars": {"KEY": "s3cr3t"}})
class Keeper:
    pass

refs = [good.remote() for _ in range(2000)] + [bad.remote(n) for n in range(7)]
ray.wait(refs, num_returns=len(refs))
del refs
held = [stuck.remote(), good.options(num_gpus=1).remote(), Keeper.options(name="keeper").remote(), ray.put(bytes(5_000_000))]
held.append(ray.util.placement_group([{"CPU": 0.5}]))
"""
COUNTS = {"FINISHED": 2001, "FAILED": 7, "INTERRUPTED": 2}


@pytest.fixture(scope="module")
def wreck():
    with Sandbox() as sandbox:
        cluster = NativeCluster(
            sandbox, dashboard=False, _system_config={"task_events_max_num_task_in_gcs": 500}
        )
        second = cluster.add_node(resources={"second": 1})
        cluster.run(WORKLOAD)
        wait_for_task_states(
            lambda: cluster.api("tasks/summary")["summary"]["state_counts"],
            {"FINISHED": 2001, "FAILED": 7, "RUNNING": 1, "PENDING_NODE_ASSIGNMENT": 1},
        )
        for resource in ("objects", "runtime_envs"):
            cluster.api(resource)
        recorded = ["--history", "latest"]
        wait_for(lambda: sandbox.rayscope("logs", "grep", "last words", *recorded))
        wait_for(lambda: sandbox.rayscope_json("resources", *recorded)["placement_groups"])
        wait_for(
            lambda: sandbox.rayscope_json(
                "sql",
                "SELECT * FROM resource_samples WHERE resource = 'second' AND used > 0",
                *recorded,
            )
        )
        wait_for(lambda: cluster.api("actors", state="ALIVE")["matched"])
        (stuck,) = sandbox.rayscope_json(
            "list", "tasks", "--state", "RUNNING", "--detail", *recorded
        )
        wait_for(
            lambda: sandbox.rayscope_json("history")[0]["last_seen_ms"] > stuck["start_time_ms"]
        )

        doomed = sandbox.processes()
        for end in ("suspend", "kill"):  # so that none sees another die
            for process in doomed:
                with contextlib.suppress(psutil.NoSuchProcess):
                    getattr(process, end)()
        sandbox.kill_all()
        shutil.rmtree(sandbox.path / "ray")
        (path,) = (sandbox.home / ".local/state/rayscope").glob("*.rayscope")
        yield SimpleNamespace(
            sandbox=sandbox,
            path=path,
            second=second,
            run=lambda *words, **options: sandbox.rayscope(*words, *recorded, **options),
            json=lambda *words: sandbox.rayscope_json(*words, *recorded),
        )


def test_the_cli_points_to_the_recording(wreck):
    done = wreck.sandbox.rayscope("list", "tasks", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert str(wreck.path) in done.stderr
    (listed,) = wreck.sandbox.rayscope_json("history")
    assert (listed["state"], listed["tasks"], listed["failed_tasks"]) == ("KILLED", 2010, 7)


def test_the_doctor_says_that_it_was_killed(wreck):
    text = wreck.run("doctor", check=False).stdout
    assert "ERROR cluster-killed: The cluster was killed: its recording breaks off" in text
    assert "Cut off with it: 1 job, 1 actor and 2 tasks." in text
    assert "2 interrupted, 0 dead" in text


def test_it_is_for_its_owner_only_and_has_no_secrets(wreck):
    assert stat.S_IMODE(wreck.path.parent.stat().st_mode) == 0o700
    for file in wreck.path.parent.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "s3cr3t" not in json.dumps(wreck.json("list", "actors", "--detail"))


def test_counts_are_exact_and_tracebacks_are_there(wreck):
    assert wreck.json("summary", "tasks")["state_counts"] == COUNTS
    failed = wreck.json("list", "tasks", "--state", "FAILED", "--detail")
    assert sorted(task["error_message"].split()[-1] for task in failed) == list("0123456")
    assert "in bad" in wreck.json("get", "task", failed[0]["task_id"][:10])[0]["error_message"]


def test_what_was_live_shows_as_interrupted(wreck):
    tasks = wreck.json("list", "tasks", "--state", "interrupted", "--detail", "--sort", "name")
    assert [task["last_state"] for task in tasks] == ["PENDING_NODE_ASSIGNMENT", "RUNNING"]
    assert tasks[1]["last_seen_ms"] == tasks[1]["start_time_ms"] + tasks[1]["duration_ms"]
    assert wreck.json("list", "tasks", "--state", "RUNNING") == []
    assert wreck.json("get", "actor", "keeper")["state"] == "INTERRUPTED"
    assert [job["status"] for job in wreck.json("list", "jobs")] == ["INTERRUPTED"]


def test_the_second_nodes_logs_are_there(wreck):
    (task,) = wreck.json("list", "tasks", "-f", "name=stuck")
    assert task["node_id"] == wreck.second
    assert wreck.run("logs", "task", task["task_id"]).stdout.endswith(
        "last words of the second node\n"
    )
    assert wreck.run("logs", "raylet", wreck.second, "--tail", 2).stdout.count("\n") == 2
    assert [match["text"] for match in wreck.json("logs", "grep", "^last words")] == [
        "last words of the second node"
    ]


def test_every_resource_and_series_is_there(wreck):
    for resource in ("nodes", "workers", "placement-groups", "runtime-envs", "objects"):
        assert wreck.json("list", resource), resource
    assert "stuck, {CPU: 0.5, second: 0.5} * 1" in wreck.run("resources", "--detail").stdout
    for view in (
        "node_samples WHERE memory_total > 0",
        "transitions WHERE resource = 'actors' AND state = 'ALIVE'",
        "logs",
    ):
        assert wreck.json("sql", f"SELECT * FROM {view}"), view
    assert (
        len(
            [
                event
                for event in json.loads(wreck.run("timeline").stdout)
                if event.get("cat") == "task::good"
            ]
        )
        == 2000
    )


def test_a_recording_can_be_served(wreck):
    with Server.of_recording(wreck.sandbox, wreck.path) as server:
        assert server.get("/api/v1/tasks/summary")["summary"]["state_counts"] == COUNTS
        assert (
            wreck.sandbox.rayscope_json("summary", "tasks", "--address", server.url)["state_counts"]
            == COUNTS
        )


def test_an_export_stands_alone(wreck, sandbox):
    from rayscope import state

    copy = sandbox.path / "sent to a colleague.rayscope"
    wreck.sandbox.rayscope("history", "export", "latest", copy)
    assert state.summarize_tasks(f"file://{copy}").cluster.state_counts == COUNTS
    assert state.grep_logs("last words", f"file://{copy}")
    assert [path.name for path in sandbox.path.glob("sent*")] == [copy.name]
    assert (
        "exists already"
        in wreck.sandbox.rayscope("history", "export", "-o", copy, check=False).stderr
    )


def cut_short(path):
    path.write_bytes(path.read_bytes()[:20_000])


def scramble(path):
    data = path.read_bytes()
    path.write_bytes(data[:100] + b"\x55" * (len(data) - 100))


def set_pragma(pragma):
    return lambda path: sqlite3.connect(path).execute(f"PRAGMA {pragma}").connection.close()


@pytest.mark.parametrize(
    ("spoil", "hint"),
    [
        (cut_short, "damaged"),
        (scramble, "damaged"),
        (set_pragma("user_version = 99"), "Upgrade rayscope"),
        (set_pragma("application_id = 0"), "not a rayscope recording"),
        (lambda path: path.write_text("notes"), "not a rayscope recording"),
        (lambda path: path.write_text(""), "it is empty"),
    ],
)
def test_a_bad_file_gets_a_clear_message_and_is_left_alone(wreck, sandbox, spoil, hint):
    path = sandbox.path / "spoilt.rayscope"
    wreck.sandbox.rayscope("history", "export", "-o", path)
    spoil(path)
    before = hashlib.sha256(path.read_bytes()).digest()
    for words in (["summary", "tasks"], ["serve", "--port", 0]):
        done = sandbox.rayscope(*words, "--history", path, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert hint in done.stderr
    assert hashlib.sha256(path.read_bytes()).digest() == before
