import contextlib
import os
import shutil
import sys
import time

import psutil
import pytest

from harness import ROOT, Cluster, Server, wait_for
from harness.native import (
    RAYSCOPE_RUN,
    NativeCluster,
    TwoHosts,
    ray_start,
    unshare,
    use_rays_default_auth,
)

FIXTURES = ROOT / "tests" / "history" / "formats"

TASKS = """
@ray.remote(num_cpus=0.5)
def good(text=None):
    if text:
        print(text, flush=True)

@ray.remote(num_cpus=0.5)
def bad():
    raise ValueError("planted")

def run(function, count):
    for done in range(0, count, 1000):
        refs = [function.remote() for _ in range(min(1000, count - done))]
        ray.wait(refs, num_returns=len(refs))
"""


def history_folder(sandbox):
    return sandbox.home / ".local/state/rayscope"


def counts(sandbox, *words):
    return sandbox.rayscope_json("summary", "tasks", *words)["state_counts"]


def test_a_script_that_fails_and_exits_at_once_leaves_its_traceback(sandbox):
    use_rays_default_auth(sandbox)
    script = (
        "import ray; ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200 << 20)"
    )
    script += TASKS + "ray.get(good.remote('goodbye')); ray.get(bad.remote())"
    assert sandbox.run(*RAYSCOPE_RUN, sys.executable, "-c", script, check=False).returncode == 1
    wait_for(lambda: not sandbox.processes())
    recorded = ["--history", "latest"]

    (task,) = sandbox.rayscope_json("list", "tasks", "--state", "FAILED", "--detail", *recorded)
    assert "ValueError: planted" in task["error_message"]
    assert (
        "ValueError: planted" in sandbox.rayscope("logs", "job", task["job_id"], *recorded).stdout
    )
    assert "goodbye" in sandbox.rayscope("logs", "grep", "^goodbye", *recorded).stdout
    assert sandbox.rayscope_json("get", "job", task["job_id"], *recorded)["status"] != "INTERRUPTED"
    assert len(list(history_folder(sandbox).iterdir())) == 1


def test_a_dead_nodes_logs_and_events_are_still_served(sandbox):
    use_rays_default_auth(sandbox)
    hosts = TwoHosts(sandbox)
    address = f"{hosts.HEAD_IP}:6379"
    sandbox.run(
        *hosts.head,
        *RAYSCOPE_RUN,
        *ray_start("--head", "--include-dashboard=false", f"--node-ip-address={hosts.HEAD_IP}"),
    )
    sandbox.run(
        *hosts.worker,
        *RAYSCOPE_RUN,
        *ray_start(f"--address={address}", f"--node-ip-address={hosts.WORKER_IP}"),
    )
    (logs,) = hosts.worker_temp.glob("session_2*/logs")

    def ask(*words):
        return sandbox.run(*hosts.head, "rayscope", *words, "--node-ip", hosts.WORKER_IP)

    def recorded(text):
        wait_for(
            lambda: ask("logs", "raw", "only-here.log", "--history", "latest").stdout == text,
            timeout=30,
        )

    (logs / "only-here.log").write_text("one\n")
    (logs / "events" / "event_TEST.log").write_text(
        '{"event_id": "e1", "message": "from afar", "timestamp": 1}\n'
    )
    recorded("one\n")
    on_worker = [
        p for p in sandbox.processes() if any(hosts.WORKER_IP in word for word in p.cmdline())
    ]
    next(p for p in on_worker if "supervised" in p.cmdline()).kill()
    with (logs / "only-here.log").open("a") as file:
        file.write("two\n")
    (logs / "only-here.log").rename(logs / "only-here.log.1")
    (logs / "only-here.log").write_text("three\n")
    recorded("one\ntwo\nthree\n")

    for process in sandbox.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            if any(hosts.WORKER_IP in word for word in process.cmdline()):
                process.kill()
    shutil.rmtree(logs)
    served = wait_for(lambda: ask("logs", "raw", "only-here.log"))
    assert (served.stdout, "from the recording" in served.stderr) == ("one\ntwo\nthree\n", True)
    assert "from afar" in sandbox.rayscope("list", "events", "--history", "latest").stdout


def test_an_attached_server_records_with_rays_own_agents(sandbox):
    cluster = Cluster(sandbox, dashboard=False)
    path = sandbox.path / "attached.rayscope"
    cluster.run(TASKS + "run(bad, 2); ray.get(good.remote('pulled'))")
    with Server(cluster, "--history", path):
        wait_for(lambda: sandbox.rayscope("logs", "grep", "^pulled", "--history", path))
        wait_for(lambda: counts(sandbox, "--history", path) == {"FAILED": 2, "FINISHED": 1})
        second = sandbox.rayscope(
            "serve", "--address", cluster.address, "--port", 0, "--history", path, check=False
        )
        assert "another server" in second.stderr

    another = shutil.copy(FIXTURES / "1.rayscope", sandbox.path)
    refused = sandbox.rayscope(
        "serve", "--address", cluster.address, "--history", another, check=False
    )
    assert (refused.returncode, "another cluster" in refused.stderr) == (2, True)


def test_retention_keeps_failures_and_exact_counts(sandbox):
    folder = history_folder(sandbox)
    folder.mkdir(parents=True)
    long_ago = time.time() - 15 * 86400
    for name in ("session_old", "session_recent", "my-export"):
        shutil.copy(FIXTURES / "1.rayscope", folder / f"{name}.rayscope")
        if name != "session_recent":
            os.utime(folder / f"{name}.rayscope", (long_ago, long_ago))
    # Beside the logs, there has to be room for the 1,000 tasks that are live at a time.
    sandbox.env["RAYSCOPE_RECORDING_MAX_SIZE"] = "2.5MB"
    cluster = NativeCluster(sandbox, dashboard=False)
    (sandbox.session_dir / "logs" / "crash.log").write_text("short and precious\n")
    (sandbox.session_dir / "logs" / "flood.log").write_text(os.urandom(3_000_000).hex("\n", 50))
    cluster.run(TASKS + "run(bad, 5); run(good, 8000)")

    wait_for(lambda: cluster.api("tasks")["lost"].get("task_details_retired"))
    wait_for(lambda: counts(sandbox) == {"FAILED": 5, "FINISHED": 8000})
    assert len(sandbox.rayscope_json("list", "tasks", "--state", "FAILED")) == 5
    assert "has a gap" in sandbox.rayscope("logs", "raw", "flood.log", "--history", "latest").stderr
    assert (
        sandbox.rayscope("logs", "raw", "crash.log", "--history", "latest").stdout
        == "short and precious\n"
    )
    assert {path.stem for path in folder.glob("*.rayscope")} == {
        "session_recent",
        "my-export",
        sandbox.session_dir.name,
    }


def test_a_full_disk_stops_the_recording_and_not_the_answers(sandbox):
    small = sandbox.path / "small"
    small.mkdir()
    sandbox.env["RAYSCOPE_HISTORY_DIR"] = str(small)
    mount = [
        *unshare("--mount"),
        "sh",
        "-c",
        f'mount -t tmpfs -o size=3m none {small} && exec "$@"',
        "sh",
    ]
    cluster = Cluster(
        sandbox,
        dashboard=False,
        prefix=[*mount, *RAYSCOPE_RUN],
        _system_config={"task_events_max_num_task_in_gcs": 500},
    )
    cluster.run(TASKS + "run(good, 8000)")
    wait_for(lambda: counts(sandbox) == {"FINISHED": 8000})
    wait_for(lambda: "Recording stopped" in sandbox.rayscope("list", "nodes").stderr)
    cluster.run("run(bad, 3)")
    wait_for(lambda: counts(sandbox) == {"FINISHED": 8000, "FAILED": 3})


def test_a_server_whose_recording_is_damaged_goes_on_beside_it_and_says_so(sandbox):
    cluster = NativeCluster(sandbox, dashboard=False)
    wait_for(lambda: cluster.api("nodes"))
    (path,) = history_folder(sandbox).glob("*.rayscope")
    (sandbox.path / "other").write_text("something else")
    (sandbox.path / "other").replace(path)
    cluster.server.kill()
    (warning,) = wait_for(lambda: cluster.api("tasks")["warnings"])
    assert warning.startswith(f"What came earlier may be missing: {path} is not a rayscope")
    assert path.with_name(f"{path.stem}-continued.rayscope").exists()
    assert path.read_text() == "something else"


@pytest.mark.parametrize("setting", ["RAYSCOPE_HISTORY", "RAYSCOPE_HISTORY_LOGS"])
def test_recording_can_be_turned_off(sandbox, setting):
    sandbox.env[setting] = "0"
    cluster = NativeCluster(sandbox, dashboard=False)
    event = '{"event_id": "e1", "message": "shipped", "timestamp": 1}\n'
    (sandbox.session_dir / "logs" / "events" / "event_TEST.log").write_text(event)
    cluster.run(TASKS + "run(good, 3)")
    wait_for(lambda: counts(sandbox) == {"FINISHED": 3})
    if setting == "RAYSCOPE_HISTORY":
        assert not history_folder(sandbox).exists()
    else:
        wait_for(
            lambda: "shipped" in sandbox.rayscope("list", "events", "--history", "latest").stdout
        )
        assert sandbox.rayscope_json("sql", "SELECT * FROM logs", "--history", "latest") == []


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
