"""Reaching an archive: docs/stores.md. tests/unit/archive/objects has the rarer replies."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Sandbox, wait_for
from harness.sandbox import free_port, frozen

WORKLOAD = """
import ray
ray.init(num_cpus=1, include_dashboard=False)
ray.get([ray.remote(lambda: 1).remote() for _ in range(3)])
"""
COUNT_TASKS = "SELECT count(*) AS n FROM tasks"


@pytest.fixture(scope="module")
def recording():
    with Sandbox() as sandbox:
        sandbox.rayscope("run", "--", sys.executable, "-c", WORKLOAD)
        (run,) = wait_for(lambda: sandbox.rayscope_json("history", "--state", "ENDED"))
        yield run["path"]


def upload(sandbox, recording, url, env=None):
    return sandbox.rayscope(
        "history", "upload", recording, "--archive", url, env=env
    ).stdout.strip()


def listed(sandbox, url, env=None):
    return [run["url"] for run in sandbox.rayscope_json("history", "--archive", url, env=env)]


def prune_all(sandbox, url, env=None):
    sandbox.rayscope("history", "prune", "--archive", url, "--older-than", "0s", env=env)


def complaint(sandbox, *words, env=None):
    ran = sandbox.rayscope("history", *words, env=env, check=False)
    assert ran.returncode > 0 and not ran.stdout and len(ran.stderr.splitlines()) == 1, ran
    return ran.stderr


def test_a_prefix_with_characters_that_need_escaping_holds_a_run(sandbox, recording, s3):
    odd = s3.under(f"{s3.prefix}/a b+c/é&=%41?#<")
    run = upload(sandbox, recording, odd.url, odd.env)
    assert len(odd.keys("runs/")) == 1 and odd.keys("rows/")
    assert listed(sandbox, odd.url + "/", odd.env) == [run]
    assert sandbox.rayscope_json(
        "sql", COUNT_TASKS, "--history", run, env=odd.env
    ) == sandbox.rayscope_json("sql", COUNT_TASKS, "--history", recording)

    # Another archive whose prefix begins alike is a different one.
    assert listed(sandbox, odd.url[:-1], odd.env) == []
    prune_all(sandbox, odd.url, odd.env)
    assert s3.keys() == []


def test_a_run_of_more_objects_than_fit_in_a_page_is_deleted_whole(sandbox, recording, s3):
    name = upload(sandbox, recording, s3.url, s3.env).rpartition("/")[2]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: s3.put(f"rows/{name}/x+{number}", b"x"), range(1005)))
    s3.put("notes.txt", b"not rayscope's")
    prune_all(sandbox, s3.url, s3.env)
    assert s3.keys() == ["notes.txt"]


def test_a_profile_gives_the_keys_and_the_endpoint(sandbox, recording, s3):
    (sandbox.home / ".aws").mkdir()
    (sandbox.home / ".aws/config").write_text(
        f"[profile store]\nendpoint_url = {s3.endpoint}\n"
        f"aws_access_key_id = {s3.env['AWS_ACCESS_KEY_ID']}\n"
        f"aws_secret_access_key = {s3.env['AWS_SECRET_ACCESS_KEY']}\n"
    )
    run = upload(sandbox, recording, s3.url, {"AWS_PROFILE": "store"})
    assert listed(sandbox, s3.url, s3.env) == [run]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"AWS_ACCESS_KEY_ID": "NOBODY"}, "does not know the access key"),
        ({"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "refused the secret key"),
        ({"AWS_ACCESS_KEY_ID": ""}, "no AWS credentials"),
        ({"AWS_ENDPOINT_URL_S3": "ftp://127.0.0.1"}, "AWS_ENDPOINT_URL_S3: "),
    ],
)
def test_a_wrong_setting_is_named(sandbox, recording, s3, mistake, cause):
    env = {**s3.env, **mistake}
    for action in (["list"], ["upload", recording]):
        said = complaint(sandbox, *action, "--archive", s3.url, env=env)
        assert cause in said and s3.url in said
        assert env["AWS_SECRET_ACCESS_KEY"] not in said
    assert s3.keys() == []


def test_a_missing_bucket_is_named_and_is_not_made(sandbox, recording, s3):
    url = "s3://no-such-bucket/archive"
    for action in (["list"], ["upload", recording]):
        said = complaint(sandbox, *action, "--archive", url, env=s3.env)
        assert "the bucket 'no-such-bucket' does not exist" in said
    assert [bucket["Name"] for bucket in s3.client.list_buckets()["Buckets"]] == [s3.bucket]


def test_a_store_that_is_down_or_hangs_is_named(sandbox, s3):
    address = f"127.0.0.1:{free_port()}"
    env = {**s3.env, "AWS_ENDPOINT_URL_S3": f"http://{address}"}
    assert f"no answer from {address}" in complaint(sandbox, "--archive", s3.url, env=env)
    with frozen(s3.process.pid):
        said = complaint(sandbox, "--archive", s3.url, "--timeout", "0.5", env=s3.env)
    assert f"no answer from 127.0.0.1:{s3.port} (timed out)" in said


def test_a_folder_is_the_same_however_it_is_written(sandbox, recording):
    folder = sandbox.home / "archive"
    assert f"there is no folder {folder}" in complaint(sandbox, "--archive", folder)
    run = upload(sandbox, recording, "~/archive")
    assert run.startswith(f"{folder}/")
    for url in (folder, f"file://{folder}/", "home/archive"):
        assert listed(sandbox, url) == [run]
    prune_all(sandbox, folder)
    assert [path for path in folder.rglob("*") if path.is_file()] == []
