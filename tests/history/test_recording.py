import contextlib
import json
import os
import shutil
import sys
import time

import psutil
import pytest

from harness import ROOT, Cluster, Server, command_line, wait_for, wait_for_task_states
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

submitted = 0

def run(function, count):
    global submitted
    submitted += count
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
        p for p in sandbox.processes() if any(hosts.WORKER_IP in word for word in command_line(p))
    ]
    next(p for p in on_worker if "supervised" in command_line(p)).kill()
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
        wait_for_task_states(
            lambda: counts(sandbox, "--history", path), {"FAILED": 2, "FINISHED": 1}
        )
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
    # Beside the logs, there has to be room for the tasks that are live at a time.
    sandbox.env["RAYSCOPE_RECORDING_MAX_SIZE"] = "2.5MB"
    cluster = NativeCluster(sandbox, dashboard=False)
    (sandbox.session_dir / "logs" / "crash.log").write_text("short and precious\n")
    (sandbox.session_dir / "logs" / "flood.log").write_text(os.urandom(3_000_000).hex("\n", 50))
    cluster.run(
        TASKS
        + """
run(bad, 5)
for done in range(0, 8000, 500):
    ray.get([good.options(name=f"t{done + i}").remote() for i in range(500)])
"""
    )

    wait_for_task_states(lambda: counts(sandbox), {"FAILED": 5, "FINISHED": 8000})
    assert cluster.api("tasks")["lost"]["task_details_retired"] > 0
    assert cluster.api("tasks/summary", name="t0")["lost"]["task_names_retired"] > 0
    assert cluster.api("tasks/summary", func_or_class_name="good")["lost"] == {}
    wait_for(lambda: sandbox.rayscope_json("summary", "tasks")["run_time"]["runs"] == 8005)
    assert sum(point["finished"] for point in cluster.api("throughput")["points"]) == 8000
    own = f"{sandbox.session_dir.name}.rayscope*"
    wait_for(lambda: sum(file.stat().st_size for file in folder.glob(own)) <= 2_500_000)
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


def test_a_full_disk_pauses_the_recording_and_not_the_answers(sandbox):
    small = sandbox.path / "small"
    small.mkdir()
    sandbox.env["RAYSCOPE_HISTORY_DIR"] = str(small)
    fill = f"head -c 100M /dev/zero > {small}/filler"
    mount = f'mount -t tmpfs -o size=40m none {small} && {{ {fill}; exec "$@"; }}'
    cluster = Cluster(
        sandbox,
        dashboard=False,
        prefix=[*unshare("--mount"), "sh", "-c", mount, "sh", *RAYSCOPE_RUN],
        _system_config={"task_events_max_num_task_in_gcs": 500},
    )
    cluster.run(TASKS + "import json, subprocess")

    def beside_the_disk(*words):
        """Only the driver's mount namespace has it."""
        code = "subprocess.run(words, capture_output=True, text=True).stdout"
        return json.loads(cluster.run(code, words=["rayscope", *words, "--format", "json"]) or "[]")

    def states():
        return [recording["state"] for recording in beside_the_disk("history")]

    def has_stopped():
        return "Recording stopped" in sandbox.rayscope("list", "nodes").stderr

    def make_room():
        cluster.run("os.remove(path)", path=f"{small}/filler")
        wait_for(lambda: states() == ["RECORDING"] and not has_stopped())

    # It was full from the start.
    cluster.run("run(good, 10)")
    wait_for(has_stopped)
    make_room()

    cluster.run("os.system(fill)", fill=fill)
    wait_for(lambda: cluster.run("run(good, 1000)") or has_stopped())
    total = cluster.run("run(bad, 3); ray.get(good.remote('in the dark')); submitted + 1")
    expected = {"FINISHED": total - 3, "FAILED": 3}
    wait_for_task_states(lambda: counts(sandbox), expected)
    assert states() == ["PAUSED"]

    make_room()
    recorded = ["--history", "latest"]
    assert beside_the_disk("summary", "tasks", *recorded)["state_counts"] == expected
    answer = json.loads(sandbox.rayscope("api", "tasks?state=FAILED").stdout)
    assert (answer["matched"], answer["warnings"], answer["lost"]) == (3, [], {})
    wait_for(lambda: beside_the_disk("logs", "grep", "^in the dark", *recorded))


def test_a_folder_that_other_hosts_share_gets_only_whole_files(sandbox):
    """The setting does for a local folder what a network disk brings about by itself."""
    shared = history_folder(sandbox)
    other_host = dict(sandbox.env)
    live = sandbox.path / "live"
    sandbox.env["RAYSCOPE_HISTORY_LIVE_DIR"] = str(live)
    other_host["RAYSCOPE_HISTORY_LIVE_DIR"] = str(sandbox.path / "elsewhere")
    cluster = NativeCluster(sandbox, dashboard=False)
    cluster.run(TASKS + "run(bad, 2)")
    wait_for_task_states(lambda: counts(sandbox, "--history", "latest"), {"FAILED": 2})
    assert sandbox.rayscope_json("history")[0]["state"] == "RECORDING"

    def seen_from_afar():
        (listed,) = sandbox.rayscope_json("history", env=other_host)
        return listed["state"], listed["failed_tasks"]

    (copy,) = wait_for(lambda: list(shared.glob("*.rayscope")))
    wait_for(lambda: seen_from_afar() == ("COPY", 2))
    assert "while the cluster ran" in sandbox.rayscope("list", "nodes", "--history", copy).stderr
    copy.unlink()  # as another host's sweep may
    cluster.run("run(bad, 1)")
    wait_for_task_states(lambda: counts(sandbox), {"FAILED": 3})
    cluster.run("ray.shutdown(); cluster.shutdown()")
    wait_for(lambda: not list(live.glob("*/*")))
    assert list(shared.iterdir()) == [copy]
    state, failed = seen_from_afar()
    assert (state != "COPY", failed) == (True, 3)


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
    wait_for_task_states(lambda: counts(sandbox), {"FINISHED": 3})
    if setting == "RAYSCOPE_HISTORY":
        assert not history_folder(sandbox).exists()
    else:
        wait_for(
            lambda: "shipped" in sandbox.rayscope("list", "events", "--history", "latest").stdout
        )
        assert sandbox.rayscope_json("sql", "SELECT * FROM logs", "--history", "latest") == []
