"""Two clusters share a prefix. Each head is killed at a seeded moment, and its disk is deleted."""

import contextlib
import os
import random
import time
from types import SimpleNamespace

import psutil
import pytest

from harness import Sandbox, wait_for
from harness.native import NativeCluster
from harness.relay import Relay

MAY_LOSE_SECONDS = 15
FINISHED = "SELECT task_id FROM tasks WHERE state = 'FINISHED'"

WORKLOAD = """
import threading

@ray.remote(num_cpus=1, runtime_env={"env_vars": {"API_KEY": "s3cr3t-of-the-job"}})
def step(number):
    if number == 0:
        print("the key is", os.environ["API_KEY"], flush=True)

def work():
    for first in range(0, 10**9, 10):
        ray.get([step.options(name=name).remote(n) for n in range(first, first + 10)])
        time.sleep(0.1)

threading.Thread(target=work, daemon=True).start()
"""


class Head:
    def __init__(self, sandbox, name):
        self.sandbox = sandbox
        self.name = name
        self.cluster = NativeCluster(sandbox, dashboard=False, num_cpus=1)
        self.cluster.run(WORKLOAD, name=name)
        self.session = sandbox.session_dir.name
        self.acknowledged = []  # a time, and the tasks that the server had by then

    def work_for(self, seconds):
        def has_worked():
            rows = self.sandbox.rayscope_json("sql", FINISHED, "--limit", 100_000)
            if rows:
                self.acknowledged.append((time.time(), {row["task_id"] for row in rows}))
            return rows and time.time() > self.acknowledged[0][0] + seconds

        wait_for(has_worked, interval=0.5)

    def lose(self):
        self.lost_at = time.time()
        doomed = self.sandbox.processes()
        for end in ("suspend", "kill"):  # so that none sees another die
            for process in doomed:
                with contextlib.suppress(psutil.NoSuchProcess):
                    getattr(process, end)()
        self.sandbox.close()


@pytest.fixture(scope="module")
def lost(s3_server):
    s3 = s3_server.empty()
    moments = random.Random(os.environ.get("CHAOS_SEED", "1"))
    env = {**s3.env, "RAYSCOPE_ARCHIVE": s3.url}
    with (
        Relay(s3.port) as relay,
        Sandbox(env) as one,
        Sandbox({**env, "AWS_ENDPOINT_URL_S3": relay.endpoint}) as two,
        Sandbox(env) as reader,
    ):
        heads = {"at_rest": Head(one, "at_rest")}
        heads["at_rest"].work_for(0)
        heads["uploading"] = Head(two, "uploading")
        heads["uploading"].work_for(0)
        heads["at_rest"].work_for(MAY_LOSE_SECONDS + moments.uniform(1, 6))
        heads["at_rest"].lose()
        heads["uploading"].work_for(MAY_LOSE_SECONDS + moments.uniform(1, 6))
        relay.stop_inside_a_put("/rows/")
        wait_for(relay.has_stopped.is_set, interval=0.01)
        heads["uploading"].lose()
        for head in heads.values():
            (key,) = s3.keys(f"runs/{head.session}")
            head.run = key.removeprefix("runs/").removesuffix(".json")
        yield SimpleNamespace(s3=s3, reader=reader, **heads)


@pytest.fixture
def folder(lost, tmp_path):
    """The same archive in a folder, ten minutes later."""
    for key in lost.s3.sizes():
        path = tmp_path / key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lost.s3.get(key))
        os.utime(path, (time.time() - 600,) * 2)
    return tmp_path


def segments_of(folder, head):
    return sorted((folder / "rows" / head.run).iterdir())


@pytest.mark.parametrize("name", ["at_rest", "uploading"])
def test_the_archive_has_every_task_but_those_of_the_last_seconds(lost, name):
    head = getattr(lost, name)
    run = ["--history", f"{lost.s3.url}/{head.run}"]
    rows = lost.reader.rayscope_json("sql", FINISHED, "--limit", 100_000, *run)
    due = [tasks for at, tasks in head.acknowledged if at < head.lost_at - MAY_LOSE_SECONDS][-1]
    assert due <= {row["task_id"] for row in rows}
    assert len(rows) == len({row["task_id"] for row in rows})
    names = "SELECT DISTINCT name FROM tasks WHERE type = 'NORMAL_TASK'"
    assert lost.reader.rayscope_json("sql", names, *run) == [{"name": name}]


def test_secrets_are_masked_in_rows_and_logs(lost):
    run = ["--history", lost.at_rest.run]
    (line,) = lost.reader.rayscope_json("logs", "grep", "^the key is", *run)
    assert "s3cr3t" not in line["text"]
    tasks = lost.reader.rayscope("list", "tasks", "--detail", "--limit", 1, *run).stdout
    assert "API_KEY" in tasks
    exported = lost.reader.path / "export.rayscope"
    lost.reader.rayscope("history", "export", lost.at_rest.run, exported)
    assert b"s3cr3t" not in exported.read_bytes()


def test_the_doctor_says_that_the_upload_stopped_and_does_not_guess_why(lost, folder):
    done = lost.reader.rayscope("doctor", "--history", folder / lost.uploading.run, check=False)
    assert "ERROR cluster-killed: The head stopped uploading without warning" in done.stdout
    assert "Cut off with it: 1 job" in done.stdout
    assert "Killed" not in done.stdout
    listed = lost.reader.rayscope_json("history", "--archive", folder)
    assert [run["state"] for run in listed] == ["CUT_OFF"] * 2


def test_a_damaged_run_opens_as_far_as_it_can_and_names_the_damage(lost, folder):
    last = segments_of(folder, lost.at_rest)[-1]
    last.write_bytes(last.read_bytes()[:-1])
    done = lost.reader.rayscope("summary", "tasks", "--history", folder / lost.at_rest.run)
    assert f"{last} is damaged" in done.stderr
    assert "FINISHED" in done.stdout


def test_a_run_that_cannot_be_opened_is_named_and_hides_no_other(lost, folder):
    first = segments_of(folder, lost.at_rest)[0]
    first.write_bytes(b"")
    done = lost.reader.rayscope("list", "jobs", "--history", folder / lost.at_rest.run, check=False)
    assert done.returncode != 0
    assert f"{first} is damaged" in done.stderr
    assert len(lost.reader.rayscope_json("history", "--archive", folder)) == 2
    assert lost.reader.rayscope_json("list", "jobs", "--history", folder / lost.uploading.run)
