"""Recordings of released formats. tests/unit/store/migration_test.cc has the crashes and full disks."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from harness import ROOT, Cluster, Server, wait_for
from harness.native import unshare

FIXTURES = ROOT / "tests" / "history" / "formats"


def counts(sandbox, *words):
    return sandbox.rayscope_json("summary", "tasks", *words)["state_counts"]


def run_sql(path, sql, *values):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql, values).fetchone()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.rayscope")), ids=lambda path: path.stem)
def test_a_recording_of_every_format_opens_whole(sandbox, path):
    """Each was made by tests/history/make_fixture.py."""

    def ask(*words):
        return sandbox.rayscope_json(*words, "--history", path)

    assert counts(sandbox, "--history", path) == {"FINISHED": 4, "FAILED": 1, "INTERRUPTED": 1}
    assert (
        "ValueError: planted"
        in ask("list", "tasks", "--state", "FAILED", "--detail")[0]["error_message"]
    )
    assert [match["text"] for match in ask("logs", "grep", "^hello")] == ["hello from a task"]
    assert ask("resources")["resources"]["CPU"]["total"] == 2
    assert ask("doctor", "--ignore", "repeated-exception,disk-pressure")["findings"] == []
    views = """actors tasks objects nodes workers placement_groups jobs runtime_envs cluster_events
        task_totals task_transitions transitions node_samples resource_samples object_samples logs"""
    for view in views.split():
        assert ask("sql", f"SELECT * FROM {view}"), view


def test_a_killed_servers_recording_opens_from_a_read_only_mount(sandbox):
    live = shutil.copy(FIXTURES / "1.rayscope", sandbox.path)
    folder = sandbox.path / "archive"
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(live, isolation_level=None)) as server:
        server.execute("PRAGMA journal_mode = WAL")
        server.execute("UPDATE actor_rows SET name = 'only in the log'")
        path = shutil.copy(live, folder)
        shutil.copy(f"{live}-wal", folder)
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && ! test -w "$0" && exec "$@"'

    def ask(*words):
        command = ["rayscope", *words, "--history", path, "--format", "json"]
        return json.loads(
            sandbox.run(*unshare("--mount"), "sh", "-c", mount, folder, *command).stdout
        )

    assert ask("summary", "tasks")["state_counts"] == {"FINISHED": 4, "FAILED": 1, "INTERRUPTED": 1}
    assert ask("sql", "SELECT name FROM actors") == [{"name": "only in the log"}]
    assert [match["text"] for match in ask("logs", "grep", "^hello")] == ["hello from a task"]


def test_looking_at_an_old_recording_leaves_it_as_it_is(sandbox):
    folder = sandbox.home / ".local/state/rayscope"
    folder.mkdir(parents=True)
    path = folder / "session_old.rayscope"
    shutil.copy(FIXTURES / "1.rayscope", path)
    written_at = path.stat().st_mtime_ns

    (listed,) = sandbox.rayscope_json("history", "list")
    assert (listed["state"], listed["tasks"], listed["failed_tasks"]) == ("ENDED", 6, 1)
    assert sandbox.rayscope_json("sql", "SELECT count(*) AS n FROM actors", "--history", path) == [
        {"n": 1}
    ]
    sandbox.rayscope("history", "export", "-o", sandbox.path / "export.rayscope")

    assert list(folder.iterdir()) == [path]
    assert path.stat().st_mtime_ns == written_at
    assert path.read_bytes() == (FIXTURES / "1.rayscope").read_bytes()


def test_a_server_upgrades_only_its_own_clusters_recording(sandbox):
    cluster = Cluster(sandbox, dashboard=False)
    path = shutil.copy(FIXTURES / "1.rayscope", sandbox.path)
    refused = sandbox.rayscope(
        "serve", "--address", cluster.address, "--history", path, check=False
    )
    assert "another cluster" in refused.stderr
    assert run_sql(path, "PRAGMA user_version") == (1,)

    run_sql(
        path, "UPDATE facts SET value = ? WHERE name = 'session_name'", sandbox.session_dir.name
    )
    # The GCS does not know the recorded node, which is kept only if it has ended.
    run_sql(path, "UPDATE node_rows SET state = 'DEAD', live = 0")
    # In a second job, because the first job's tasks have the same ids in every cluster.
    cluster.connect_driver().run("ray.get(ray.remote(lambda: None).remote())")
    with Server(cluster, "--history", path):
        wait_for(lambda: counts(sandbox, "--history", path).get("FINISHED") == 5)
    assert run_sql(path, "PRAGMA user_version") == (2,)
    assert (
        "hello from a task" in sandbox.rayscope("logs", "grep", "^hello", "--history", path).stdout
    )
