"""The tools on an archive in S3, with three nights of one job whose clusters are all gone."""

import json
import shutil

import pytest

from harness import ROOT, Sandbox
from harness.assistant import Assistant
from harness.s3 import S3

NIGHTLY = """
import os, time, ray

@ray.remote(max_retries=0)
def load(night):
    print("loading", night, flush=True)
    time.sleep(8 if night == "slow" else 0)
    return {"good": 1, "slow": 1}[night]

ray.init(num_cpus=1, include_dashboard=False)
ray.get(load.remote(os.environ["NIGHT"]))
"""


@pytest.fixture(scope="module")
def s3():
    with S3() as s3, Sandbox() as heads:
        script = heads.path / "nightly.py"
        script.write_text(NIGHTLY)
        for night in ["good", "slow", "broken"]:
            env = {**s3.env, "RAYSCOPE_ARCHIVE": s3.url, "NIGHT": night}
            heads.rayscope("run", "--", "python", script, env=env, check=night != "broken")
        s3.put("runs/damaged.json", b"{")
        yield s3


@pytest.fixture(scope="module")
def assistant(s3):
    # Its home has none of the recordings.
    with Sandbox() as sandbox, Assistant(sandbox, "--archive", s3.url, env=s3.env) as assistant:
        yield assistant


@pytest.fixture(scope="module")
def nights(assistant):
    names = [run["name"] for run in assistant("runs", job="nightly.py")["rows"]]
    return dict(zip(["broken", "slow", "good"], names, strict=True))


def test_a_failed_run_leads_to_its_task_and_its_log(assistant, nights):
    (run,) = assistant("runs", outcome="FAILED", since="1h")["rows"]
    assert run["name"] == nights["broken"] and "KeyError" in run["cause"]
    (task,) = assistant("list", resource="tasks", filter="state=FAILED", run=run["name"])["rows"]
    assert "KeyError" in json.dumps(assistant("explain", id=task["task_id"], run=run["name"]))
    assert "loading broken" in assistant("logs", task=task["task_id"], run=run["name"])["text"]
    counted = assistant("sql", query="SELECT state FROM tasks WHERE name = 'load'", run="latest")
    assert (counted["run"], counted["rows"]) == (run["name"], [["FAILED"]])


def test_an_exception_names_its_runs(assistant, nights):
    (seen,) = assistant("exceptions", exception="in load")["rows"]
    assert seen["type"] == "KeyError"
    assert [run["run"] for run in seen["latest_runs"]] == [nights["broken"]]
    assert assistant("exceptions", exception="ZeroDivisionError")["rows"] == []


def test_a_slow_night_is_compared_with_the_last_good_one(assistant, nights):
    (job,) = assistant("job_history")["rows"]
    assert (job["name"], job["runs"], job["failed"]) == ("nightly.py", 3, 1)
    _, slow, good = assistant("job_history", job=job["name"])["rows"]
    assert slow["usual_duration_ms"] == good["duration_ms"]

    diff = assistant("diff_runs", b=slow["run"])
    assert diff["a"]["run"] == nights["good"]
    (load,) = [change for change in diff["changes"] if change["name"] == "load"]
    assert load["b_ms"] > 7000 > load["a_ms"]
    assert assistant("diff_runs", a=nights["good"], b="latest")["b"]["run"] == nights["broken"]


def test_a_damaged_run_is_named_and_hides_no_other(assistant):
    everything = assistant("runs")
    assert everything["matched"] == 4
    assert assistant("runs", limit=3, offset=3)["rows"] == everything["rows"][3:]
    (damaged,) = assistant("runs", run="damaged")["rows"]
    assert damaged["state"] == "UNREADABLE" and damaged["error"]
    assert "damaged" in assistant.error("doctor", run="damaged")


def test_a_model_cannot_open_what_is_outside_the_archive(sandbox):
    archive = sandbox.path / "archive"
    archive.mkdir()
    for copy in [archive / "my copy.rayscope", sandbox.path / "outside.rayscope"]:
        shutil.copy(ROOT / "tests/history/formats/1.rayscope", copy)
    with Assistant(sandbox, "--archive", archive) as assistant:
        (run,) = assistant("runs")["rows"]
        assert assistant("list", resource="tasks", run=run["name"])["rows"]
        for name in [str(sandbox.path / "outside.rayscope"), "../outside", "s3://other/run"]:
            assert "no path or URL" in assistant.error("doctor", run=name)
            assert "has no run" in assistant.error("diff_runs", b=name)
        assert "has no run" in assistant.error("doctor", run="outside.rayscope")


def test_wrong_keys_are_named(sandbox, s3):
    env = {**s3.env, "AWS_SECRET_ACCESS_KEY": "not-the-secret"}
    with Assistant(sandbox, "--archive", s3.url, env=env) as assistant:
        error = assistant.error("runs")
    assert s3.bucket in error and "Signature" in error and "not-the-secret" not in error
