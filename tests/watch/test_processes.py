"""Processes, stacks and profiles, on a native node and on one with Ray's own agent.

The cluster runs as a user who is not root and has no capabilities.
"""

import json
import os
import pty
import select
from xml.etree import ElementTree

import psutil
import pytest

from harness import BIN, Sandbox, may_lag, wait_for
from harness.cluster import Cluster
from harness.doctor import diagnose
from harness.native import RAYSCOPE_RUN, NativeCluster
from harness.staging import Stage

AS_A_PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]

WORKLOAD = """
import subprocess, sys
on = lambda node: ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, False)

def $wait():
    time.sleep(1e5)

def $spin():
    while True:
        sum(range(200_000))
        time.sleep(0.01)

@actor()
class $Member:
    def grow(self, size):
        self.kept = b"x" * size
        self.files = [open(os.devnull) for _ in range(100)]

    def shrink(self):
        del self.kept

    def spawn(self):
        code = "import time; kept = b'x' * 90_000_000; time.sleep(1e5)"
        self.child = subprocess.Popen([sys.executable, "-c", code, "--api-key", "hunter2-secret"])
        return self.child.pid

    def run(self, spins):
        $spin() if spins else $wait()

    def pid(self):
        return os.getpid()

native, stock = nodes
members = {
    name: start($Member, name=name, scheduling_strategy=on(stock if name == "far" else native))
    for name in ("big", "parent", "spinner", "far", "shrunk")
}
pids = {name: ray.get(member.pid.remote()) for name, member in members.items()}
ray.get([members["big"].grow.remote(300_000_000), members["shrunk"].grow.remote(200_000_000)])
pids["child"] = ray.get(members["parent"].spawn.remote())
held += [members[name].run.remote(name == "spinner") for name in ("big", "parent", "spinner", "far")]
pids
"""


class PlainUsersCluster(NativeCluster):
    def __init__(self, sandbox):
        Cluster.__init__(self, sandbox, prefix=[*AS_A_PLAIN_USER, *RAYSCOPE_RUN], dashboard=False)


@pytest.fixture(scope="module")
def stage():
    with Sandbox() as sandbox:
        cluster = PlainUsersCluster(sandbox)
        cluster.add_node(native=False)
        stage = Stage(cluster)
        stage.pids = stage.run(WORKLOAD)
        stage.sandbox = sandbox
        status = cluster.run("open(f'/proc/{pid}/status').read()", pid=cluster.agent().process.pid)
        assert "CapEff:\t0000000000000000" in status
        assert "Uid:\t1000" in status
        wait_for(
            lambda: {*stage.pids.values()} <= {p["pid"] for p in processes(stage) if p["actor_id"]}
        )
        # A driver is found from the raylet's list, which is read less often than the processes.
        wait_for(lambda: cluster.driver.process.pid in {p["pid"] for p in processes(stage)})
        yield stage


def processes(stage, *words):
    return stage.sandbox.rayscope_json("list", "processes", "--state=ALIVE", "--detail", *words)


def process(stage, name):
    return stage.sandbox.rayscope_json("get", "process", stage.pids[name])


def test_each_process_is_listed_once_with_its_role(stage):
    rows = processes(stage)
    native, stock = stage.cluster.node_ids
    assert len({row["pid"] for row in rows}) == len(rows)
    daemons = {(row["name"], row["node_id"]) for row in rows if row["kind"] == "DAEMON"}
    on_the_head = ("raylet", "gcs_server", "log_monitor", "rayscope agent", "rayscope server")
    assert daemons >= {*((name, native) for name in on_the_head), ("raylet", stock)}
    assert [row["pid"] for row in rows if row["kind"] == "DRIVER"] == [
        stage.cluster.driver.process.pid
    ]
    parent, child = process(stage, "parent"), process(stage, "child")
    assert (parent["kind"], parent["name"]) == ("WORKER", stage.fill("$Member.run"))
    assert (child["kind"], child["root_pid"]) == ("CHILD", parent["pid"])
    assert (child["actor_id"], child["job_id"]) == (parent["actor_id"], "01000000")
    assert child["command"].endswith("--api-key <hidden>")


def test_the_figures_are_the_kernels(stage):
    def agree(name):
        row, real = process(stage, name), psutil.Process(stage.pids[name])
        with may_lag():
            resident = row["memory"] + (row["shared_memory"] or 0)
            assert resident == pytest.approx(real.memory_info().rss, rel=0.05)
            assert row["open_files"] == pytest.approx(real.num_fds(), abs=3)
        assert row["start_time_ms"] == pytest.approx(real.create_time() * 1000, abs=2000)
        return row, real

    row, real = wait_for(lambda: agree("big"))
    assert row["threads"] == pytest.approx(real.num_threads(), abs=3)
    assert row["open_files_limit"] == real.rlimit(psutil.RLIMIT_NOFILE)[0]
    assert row["shared_memory"] == pytest.approx(real.memory_info().shared, rel=0.05)
    assert row["gpu_memory"] is None
    far, _ = wait_for(lambda: agree("far"))
    assert (far["threads"], far["class_name"]) == (None, stage.names["Member"])


@pytest.mark.parametrize("mode", [[], ["--direct"]])
def test_actors_and_tasks_sort_by_the_memory_of_their_processes(stage, mode):
    def names():
        actors = stage.sandbox.rayscope_json("list", "actors", "--sort", "memory:desc", *mode)
        by_name = {actor["name"]: actor["memory"] for actor in actors}
        with may_lag():
            assert by_name["parent"] > by_name["spinner"] + 80e6, "a child counts for its actor"
            assert by_name["far"]
        return [actor["name"] for actor in actors]

    assert wait_for(names)[0] == "big"
    tasks = stage.sandbox.rayscope_json("list", "tasks", "-f", "memory>250MB", *mode)
    assert [task["worker_pid"] for task in tasks] == [stage.pids["big"]]


def test_peaks_and_samples_are_recorded(stage):
    query = f"SELECT max(memory) AS most FROM process_samples WHERE pid = {stage.pids['shrunk']}"
    wait_for(
        lambda: (stage.sandbox.rayscope_json("sql", query)[0]["most"] or 0) > 200e6, interval=1
    )
    stage.run("ray.get(members['shrunk'].shrink.remote())")
    wait_for(lambda: process(stage, "shrunk")["memory"] < 150e6, interval=1)
    stage.run("ray.kill(members['shrunk'])")
    wait_for(lambda: process(stage, "shrunk")["state"] == "DEAD", interval=1)
    actor = stage.sandbox.rayscope_json("get", "actor", "shrunk", "--history", "latest")
    assert actor["peak_memory"] > 200e6
    assert actor["memory"] is None


def test_top_adds_up_by_group(stage):
    def top(by):
        return stage.sandbox.rayscope_json("top", "--by", by, "--sort", "memory")

    first = top("actor")[0]
    assert (first["name"], first["pid"]) == (stage.fill("$Member 'big'"), stage.pids["big"])
    assert next(one for one in top("actor") if "'parent'" in one["name"])["processes"] == 2
    assert top("class")[0]["name"] == stage.names["Member"]
    assert top("class")[0]["memory"] > first["memory"] + 200e6
    assert {one["node_id"] for one in top("node")} == set(stage.cluster.node_ids)
    assert {one["job_id"] for one in top("job")} == {"01000000", None}
    assert "Did you mean 'class'" in stage.sandbox.rayscope("top", "--by=clas", check=False).stderr


def test_top_keeps_refreshing_at_a_terminal(stage):
    ours, its = pty.openpty()
    top = stage.sandbox.start(BIN / "rayscope", "top", "--interval=0.1", stdout=its, stderr=its)
    screens = []

    def has_redrawn():
        if select.select([ours], [], [], 1)[0]:
            screens.append(os.read(ours, 1 << 16))
        return b"".join(screens).count(b"CPU%") > 1

    wait_for(has_redrawn, interval=0)
    top.kill()
    os.close(ours)
    os.close(its)


def test_the_stacks_of_a_job_are_folded_across_nodes(stage):
    answer = stage.sandbox.rayscope_json("stack", "--job", "01000000")
    assert answer["warnings"] == []
    assert answer["summary"].startswith(stage.fill("3 $Member in $wait, "))
    assert stage.fill("1 $Member in $spin") in answer["summary"]
    largest = answer["groups"][0]
    assert {one["actor_name"] for one in largest["processes"]} == {"big", "parent", "far"}
    assert largest["threads"][0]["report"][0].startswith(stage.fill("$wait (<workload>:"))
    pids = [one["pid"] for group in answer["groups"] for one in group["processes"]]
    assert {stage.pids["child"], stage.cluster.driver.process.pid} <= set(pids)


def test_stacks_are_chosen_by_class_pid_worker_or_driver(stage):
    def pids(*words):
        groups = stage.sandbox.rayscope_json("stack", *words)["groups"]
        return {one["pid"] for group in groups for one in group["processes"]}

    big = stage.pids["big"]
    assert (
        pids("--pid", big)
        == pids(big)
        == pids("--worker", process(stage, "big")["worker_id"])
        == {big}
    )
    assert pids("--driver", "01000000") == {stage.cluster.driver.process.pid}
    of_the_class = pids("--class", stage.names["Member"])
    assert pids(stage.names["Member"]) == of_the_class < pids("--all")
    assert pids("--all", "--node", stage.cluster.node_ids[1]) & of_the_class == {stage.pids["far"]}
    missing = stage.sandbox.rayscope("stack", "--class", "NoSuch", check=False)
    assert (missing.returncode, "no live process matches" in missing.stderr) == (2, True)


def test_one_profile_covers_the_job(stage):
    def profile(name, *words):
        path = stage.sandbox.path / name
        stage.sandbox.rayscope("profile", "--job", "01000000", "--duration=2s", "-o", path, *words)
        return path.read_text()

    document = json.loads(profile("job.json", "--idle"))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    (sampled,) = document["profiles"]
    waited = sum(
        weight
        for stack, weight in zip(sampled["samples"], sampled["weights"], strict=True)
        if names[stack[-1]].startswith(stage.names["wait"])
    )
    assert waited > 4400, "three workers on two nodes wait for 2 s each"
    texts = "".join(
        ElementTree.fromstring(profile("job.svg", "--node", stage.cluster.node_ids[0])).itertext()
    )
    assert stage.fill("$spin (<workload>:") in texts
    assert stage.names["wait"] not in texts


def test_the_doctor_says_what_rays_own_agent_cannot_show(stage):
    unchecked = {gap["code"]: gap["reason"] for gap in diagnose(stage.sandbox)["unchecked"]}
    for code in ("peers-waiting", "lock-cycle", "threads-running-out"):
        assert "Ray's own agent" in unchecked[code]
    reason = stage.sandbox.rayscope_json("explain", "far")["reason"]
    assert stage.fill("It is in $wait (<workload>:") in reason


def test_a_process_that_may_not_be_read_gets_a_note_and_spoils_nothing(stage):
    stage.run("""
        @actor()
        class $Private:
            def hide(self):
                ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE

        private = start($Private, scheduling_strategy=on(native))
        ray.get(private.hide.remote())
    """)
    try:
        done = stage.sandbox.rayscope("stack", "--all")
        assert stage.fill("3 $Member in $wait") in done.stdout
        assert stage.names["Private"] in done.stderr
        assert "py-spy may not read the process" in done.stderr
        (row,) = wait_for(lambda: processes(stage, "-f", stage.fill("class=$Private")))
        assert row["memory"] > 0
    finally:
        stage.run("ray.kill(private)")


@pytest.mark.parametrize("node", ["native", "stock"])
def test_a_process_that_ends_during_a_profile_gets_a_note(stage, node):
    stage.run(f"""
        @actor()
        class $brief_{node}:
            def end_when_profiled(self):
                import psutil
                def is_profiled(process):
                    return set(process.info["cmdline"] or ()) >= set(["record", str(os.getpid())])
                while not any(map(is_profiled, psutil.process_iter(["cmdline"]))):
                    time.sleep(0.05)
                time.sleep(1)  # so that py-spy has attached
                os._exit(0)

        brief = start($brief_{node}, scheduling_strategy=on({node}))
        held.append(brief.end_when_profiled.remote())
    """)
    wait_for(lambda: processes(stage, "-f", stage.fill(f"name=$brief_{node}.end_when_profiled")))
    done = stage.sandbox.rayscope(
        "profile", "--all", "--idle", "--duration=8s", "--format=speedscope"
    )
    assert stage.names["wait"] in done.stdout
    assert stage.names[f"brief_{node}"] in done.stderr
    assert "the process has ended" in done.stderr
