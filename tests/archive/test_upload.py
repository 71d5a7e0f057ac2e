"""A head uploads its recording through trouble with the archive."""

import json
import re

import pytest

from harness import BIN, wait_for
from harness.native import RAYSCOPE_RUN, NativeCluster
from harness.relay import Relay

JOB = """
import ray

ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200 << 20)
ray.get([ray.remote(lambda: print("a line")).remote() for _ in range(3)])
"""
TASKS = "step = ray.remote(lambda: None); ray.get([step.remote() for _ in range(200)]); None"
LOCAL = {"RAYSCOPE_ARCHIVE": ""}
VIEWS = ["tasks", "jobs", "workers", "nodes", "task_transitions", "node_samples", "logs"]


def upload_warnings(cluster):
    return [text for text in cluster.api("nodes")["warnings"] if "archived" in text]


def finished_in(sandbox, run):
    return sandbox.rayscope_json("summary", "tasks", "--history", run)["state_counts"].get(
        "FINISHED"
    )


def ended_runs(sandbox):
    runs = sandbox.rayscope_json("history", "--archive", sandbox.env["RAYSCOPE_ARCHIVE"])
    return [run for run in runs if run["state"] == "ENDED"]


def marks(sandbox):
    return list((sandbox.home / ".local/state/rayscope").glob("*.unarchived"))


def test_a_script_leaves_all_of_its_recording_in_a_folder(sandbox):
    sandbox.env["RAYSCOPE_ARCHIVE"] = "~/the archive"
    (sandbox.home / "the archive").mkdir()
    sandbox.run(*RAYSCOPE_RUN, sandbox.python, "-c", JOB)
    (run,) = wait_for(lambda: ended_runs(sandbox))
    assert (run["outcome"], run["tasks"]) == ("SUCCEEDED", 3)
    (local,) = (sandbox.home / ".local/state/rayscope").glob("*.rayscope")
    for view in VIEWS:
        here, there = (
            sandbox.rayscope("sql", f"SELECT * FROM {view}", "--format", "json", "--history", place)
            for place in (local, run["url"])
        )
        assert (there.stdout, there.stderr) == (here.stdout, here.stderr)
    wait_for(lambda: not marks(sandbox))


def test_a_run_that_is_deleted_just_before_its_end_is_whole_and_has_no_secret(sandbox):
    archive = sandbox.path / "archive"
    sandbox.env["RAYSCOPE_ARCHIVE"] = str(archive)
    cluster = NativeCluster(sandbox)
    runtime_env = json.dumps({"env_vars": {"MY_TOKEN": "hunter2hunter2"}})
    job = ["python", "-c", "import os; raise ValueError('bad ' + os.environ['MY_TOKEN'])"]
    submit = ["job", "submit", "--address", cluster.dashboard, "--runtime-env-json", runtime_env]
    cluster.ray(*submit, "--", *job, check=False)
    (summary,) = archive.glob("runs/*.json")
    wait_for(lambda: "failed with ValueError: bad" in summary.read_text())
    assert "hunter2" not in summary.read_text()

    min(archive.glob("rows/*/*")).unlink()
    cluster.server.terminate()
    (run,) = wait_for(lambda: ended_runs(sandbox))
    sandbox.rayscope("history", "export", run["url"], "export.rayscope")
    exported = (sandbox.path / "export.rayscope").read_bytes()
    assert b"failed with ValueError: bad" in exported
    assert b"hunter2" not in exported


def test_nothing_is_lost_to_wrong_keys_a_missing_bucket_or_an_outage(sandbox, s3):
    s3.bucket = f"late-{s3.prefix}"
    with Relay(s3.port) as relay:
        sandbox.env.update(s3.env, RAYSCOPE_ARCHIVE=s3.url, AWS_SECRET_ACCESS_KEY="wrong")
        first = NativeCluster(sandbox, dashboard=False)
        first.run(TASKS)
        (warning,) = wait_for(lambda: upload_warnings(first))
        assert re.search("The recording goes on.*AWS_SECRET_ACCESS_KEY", warning)
        wait_for(lambda: first.api("tasks", state="FINISHED")["matched"] == 200)
        first.server.terminate()
        wait_for(lambda: sandbox.rayscope_json("history", env=LOCAL)[0]["state"] == "ENDED")
        sandbox.kill_all()

        sandbox.env.update(s3.env, AWS_ENDPOINT_URL_S3=relay.endpoint)
        second = NativeCluster(sandbox, dashboard=False)
        sandbox.env.update(s3.env)
        (warning,) = wait_for(lambda: upload_warnings(second))
        assert f"{s3.bucket}' does not exist" in warning.replace('"', "'")
        s3.client.create_bucket(Bucket=s3.bucket)
        wait_for(lambda: not upload_warnings(second))
        (earlier,) = wait_for(lambda: ended_runs(sandbox))
        assert finished_in(sandbox, earlier["url"]) == 200

        (key,) = s3.keys(f"runs/{sandbox.session_dir.name}")
        run = key.removeprefix("runs/").removesuffix(".json")
        wait_for(lambda: sandbox.rayscope("list", "jobs", "--history", run))
        watched = sandbox.path / "watched.txt"
        with watched.open("w") as out:
            words = ["summary", "tasks", "--watch", "--interval", "200ms", "--history", run]
            sandbox.start(BIN / "rayscope", *words, stdout=out, stderr=out)
        wait_for(watched.read_text)

        with relay.hanging():
            second.run(TASKS)
            wait_for(lambda: second.api("tasks", state="FINISHED")["matched"] == 200)
            wait_for(lambda: upload_warnings(second))
            # As `history prune` might, now that the run looks abandoned.
            for doomed in [key, *s3.keys(f"rows/{run}/")]:
                s3.delete(doomed)
        wait_for(lambda: finished_in(sandbox, f"{s3.url}/{run}") == 200)
        wait_for(lambda: not upload_warnings(second))
        wait_for(lambda: "200 FINISHED" in watched.read_text())


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"RAYSCOPE_ARCHIVE": "gs://bucket"}, "AWS_ENDPOINT_URL_S3"),
        ({"RAYSCOPE_ARCHIVE": "~", "RAYSCOPE_SHOW_ENV_VARS": "1"}, "secrets are not masked"),
    ],
)
def test_a_run_that_is_not_archived_says_why(sandbox, env, reason):
    sandbox.env.update(env)
    cluster = NativeCluster(sandbox, dashboard=False)
    sandbox.env.pop("RAYSCOPE_SHOW_ENV_VARS", None)  # with it, the CLI would not ask the server
    (warning,) = upload_warnings(cluster)
    assert reason in warning
    assert not (sandbox.home / "runs").exists()
