"""Each loss and regression is planted with a known size. Other tests' load would change the sizes."""

import json

import pytest

from harness import Sandbox, wait_for
from harness.libraries import PRELUDE as LIBRARIES
from harness.native import NativeCluster
from web.api_schema import ApiSchema

CPUS = 4  # on two nodes

SLOW_PLUGIN = """
import asyncio
from ray._private.runtime_env.plugin import RuntimeEnvPlugin

class Slow(RuntimeEnvPlugin):
    name = "slow"

    async def create(self, uri, runtime_env, context, logger):
        await asyncio.sleep(runtime_env["slow"])
        return 0
"""

DEFINITIONS = """
import os, time

def task(name, body=time.sleep, **options):
    def run(*arguments):
        return body(*arguments)
    run.__name__ = run.__qualname__ = name
    return ray.remote(**options)(run) if options else ray.remote(run)

def stage(function, seconds):
    ray.get([function.remote(each) for each in seconds])

load, transform = task("load"), task("transform")
"""
PRELUDE = DEFINITIONS + "stage(load, [0.5] * 8)"


def start_cluster(sandbox, nodes=2, dashboard=False):
    (sandbox.path / "slow_plugin.py").write_text(SLOW_PLUGIN)
    sandbox.env["PYTHONPATH"] = str(sandbox.path)
    sandbox.env["RAY_RUNTIME_ENV_PLUGINS"] = json.dumps([{"class": "slow_plugin.Slow"}])
    cluster = NativeCluster(sandbox, dashboard=dashboard)
    for _ in range(nodes - 1):
        cluster.add_node(num_cpus=2)
    return cluster


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        yield start_cluster(sandbox)


def run_job(cluster, code, prelude=PRELUDE, **init_options):
    """Returns its id, and the value of `code`, once all its events are in."""
    driver = cluster.connect_driver(**init_options)
    driver.run(prelude)
    value = driver.run(code, slow_node=cluster.node_ids[-1], marks=str(cluster.sandbox.path))
    job_id = driver.run("ray.get_runtime_context().get_job_id()")
    driver.run("ray.shutdown()")

    def is_in():
        (job,) = cluster.api(f"jobs/{job_id}")["rows"]
        return not job["live"] and not cluster.api("tasks", job_id=job_id, live="true")["matched"]

    wait_for(is_in, timeout=30)
    return job_id, value


def report_on(cluster, job_id):
    report = cluster.sandbox.rayscope_json("report", job_id)
    parts = sum(part["ms"] for part in report["wall_time"])
    assert parts == pytest.approx(report["job"]["wall_ms"], abs=len(report["wall_time"]))
    steps = report["critical_path"]
    on_path = sum(step["before_ms"] + step["waited_ms"] + step["ran_ms"] for step in steps)
    assert on_path + report["after_path_ms"] == report["job"]["wall_ms"]
    return report


def assert_first_loss(report, code, subject, seconds):
    first = report["losses"][0]
    assert (first["code"], first["subject"]) == (code, subject), report["losses"]
    assert first["lost_ms"] == pytest.approx(seconds * 1000, rel=0.1)
    return first


def test_a_serial_stage(cluster):
    job_id, _ = run_job(cluster, "for _ in range(10): stage(transform, [0.8])")
    report = report_on(cluster, job_id)
    loss = assert_first_loss(report, "serial-stage", "transform", 8 * (1 - 1 / CPUS))
    assert f"1 at a time, where {CPUS} fit" in loss["summary"]
    path = {step["name"]: step for step in report["critical_path"]}
    assert list(path) == ["load", "transform"] and path["transform"]["tasks"] == 10

    text = cluster.sandbox.rayscope("report").stdout
    assert text.startswith(f"Job {job_id} took") and "serial-stage: transform ran" in text
    markdown = cluster.sandbox.rayscope("report", job_id, "--format", "markdown").stdout
    assert "## Critical path\n\n| NAME | TASKS |" in markdown

    # The workers end with the job, and may not have reported their last second.
    summary = cluster.sandbox.rayscope_json("summary", "tasks", "--job", job_id)["summary"]
    ran = summary["transform"]["run_time"]
    assert ran["runs"] >= 8 and 800 <= ran["median_ms"] <= ran["p95_ms"] <= ran["longest_ms"]
    assert ran["total_ms"] == pytest.approx(800 * ran["runs"], rel=0.1)
    assert summary["load"]["waited_ms"]["resources"] > 4 * 450


def test_a_skewed_key(cluster):
    job_id, _ = run_job(cluster, "stage(transform, [0.25] * 12 + [8])")
    loss = assert_first_loss(report_on(cluster, job_id), "skew", "transform", 8 * (1 - 1 / CPUS))
    (longest,) = cluster.sandbox.rayscope_json(*loss["advice"].split("`")[1].split()[1:])
    assert longest["duration_ms"] >= 8000


def test_an_oversized_request(cluster):
    job_id, _ = run_job(cluster, "stage(task('greedy', num_cpus=2), [1] * 24)")
    report = report_on(cluster, job_id)
    loss = assert_first_loss(report, "oversized-request", "greedy", 24 / 2 - 24 / CPUS)
    assert loss["advice"] == "Ask for {CPU: 1}."


def test_a_request_that_its_subprocesses_fill_is_not_oversized(cluster):
    job_id, _ = run_job(
        cluster,
        """
        import subprocess
        def encode(seconds):
            spin = ["timeout", str(seconds), "sha256sum", "/dev/zero"]
            for child in [subprocess.Popen(spin) for _ in range(2)]:
                child.wait()
        stage(task("encode", encode, num_cpus=2, resources={"node:__internal_head__": 0.01}), [1] * 8)
        """,
    )
    (reserved,) = [row for row in report_on(cluster, job_id)["reserved"] if row["name"] == "encode"]
    assert reserved["peak"]["CPU"] > 1.3 and reserved["fitting"] is None


def test_a_slow_environment(cluster):
    job_id, _ = run_job(cluster, "stage(task('pinned', runtime_env={'slow': 10}), [0.5] * 8)")
    loss = assert_first_loss(report_on(cluster, job_id), "slow-environment", "", 10)
    assert "(slow)" in loss["summary"]


def test_a_submitted_job_is_charged_only_for_its_environments_own_time(sandbox):
    cluster = start_cluster(sandbox, nodes=1, dashboard=True)
    program = """import ray
@ray.remote
class Writer:
    def open(self): pass
writers = [Writer.remote() for _ in range(4)]
ray.get([writer.open.remote() for writer in writers])"""
    environment = json.dumps({"slow": 5})
    submit = ["job", "submit", "--submission-id=nightly", "--runtime-env-json", environment]
    cluster.ray(*submit, "--", "python", "-c", program)
    wait_for(lambda: not cluster.api("tasks", live="true")["matched"])
    # Ray sets it up for the actor that starts the driver, and again for the job's workers.
    assert_first_loss(report_on(cluster, "nightly"), "slow-environment", "", 2 * 5)


def test_a_request_that_no_node_fits_beside_one_in_a_placement_group(cluster):
    job_id, _ = run_job(
        cluster,
        """
        group = ray.util.placement_group([{"CPU": 1}])
        inside = ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(group, 0)
        stage(task("grouped", scheduling_strategy=inside), [0.1])
        ray.wait([pending := task("render", num_gpus=1).remote(0)], timeout=8)
        ray.cancel(pending)
        """,
    )
    assert_first_loss(report_on(cluster, job_id), "no-room", "render", 8)


def test_a_request_whose_only_node_has_died(cluster):
    node = cluster.add_node(num_cpus=0, resources={"licence": 1})
    driver = cluster.connect_driver()
    driver.run(DEFINITIONS)
    job_id = driver.run("ray.get_runtime_context().get_job_id()")
    cluster.run("cluster.remove_node(nodes[node])", node=node)
    cluster.node_ids.remove(node)
    wait_for(lambda: cluster.api("nodes", state="DEAD")["rows"])
    driver.run("pending = task('sign', num_cpus=0, resources={'licence': 1}).remote(0)")

    def loss_of_the_task():
        losses = cluster.api("report", job=job_id)["losses"]
        return [loss for loss in losses if loss["summary"].startswith("sign waited for a node")]

    (loss,) = wait_for(loss_of_the_task)
    assert f"None was left when node {node[:8]} ended" in loss["summary"]
    driver.run("ray.shutdown()")


def test_the_time_of_train_and_serve_is_not_lost_to_the_driver(sandbox):
    cluster = start_cluster(sandbox, nodes=1)
    prelude = "import tempfile, time" + LIBRARIES
    for code in (
        "trainer('fit', lambda: time.sleep(5), workers=1).fit().error",
        """
        nap = deploy(deployment()(lambda seconds: time.sleep(seconds)).bind(), "nap")
        nap.remote(5).result()
        """,
    ):
        job_id, _ = run_job(cluster, code, prelude)
        parts = {part["name"]: part["ms"] for part in report_on(cluster, job_id)["wall_time"]}
        assert parts["Train or Serve"] >= 5000

    call = "serve.get_app_handle('nap').remote(2).result()"
    report = report_on(cluster, run_job(cluster, call, prelude)[0])
    parts = {part["name"]: part["ms"] for part in report["wall_time"]}
    assert parts["driver or Serve"] >= 2000 and report["losses"] == []


def test_tiny_tasks(cluster):
    job_id, seconds = run_job(
        cluster,
        """
        square, start = task("square", lambda number: number * number), time.monotonic()
        while time.monotonic() < start + 5:
            stage(square, range(3000))
        time.monotonic() - start
        """,
    )
    assert_first_loss(report_on(cluster, job_id), "tiny-tasks", "square", seconds)


def test_work_in_the_driver_and_a_parent_that_only_waits(cluster):
    job_id, _ = run_job(
        cluster,
        """
        time.sleep(8)
        stage(task("parent", lambda each: stage(transform, [each] * 8), num_cpus=0), [0.75])
        """,
    )
    report = report_on(cluster, job_id)
    assert_first_loss(report, "driver-only", "", 8)
    (parent,) = [work for work in report["work"] if work["name"] == "parent"]
    assert parent["ran_ms"] < 500 < 1500 <= parent["longest_ms"]


ACTORS = """
import time

@ray.remote(max_restarts=1)
class Peer:
    def __init__(self, restart_seconds=0):
        if ray.get_runtime_context().was_current_actor_reconstructed:
            time.sleep(restart_seconds)
    def ping(self): pass
    def nap(self, seconds): time.sleep(seconds)
    def ask(self, peer): ray.get(peer.ping.remote())
"""


def ms_of_part(report, name):
    return sum(part["ms"] for part in report["wall_time"] if part["name"] == name)


@pytest.mark.parametrize(
    "blocker, part, code",
    [("ask.remote(peer)", "actor", "actor-wait"), ("nap.remote(600)", "Peer.nap", "serial-stage")],
    ids=["a deadlock", "a long call"],
)
def test_calls_that_queue_behind_another(cluster, blocker, part, code):
    driver = cluster.connect_driver()
    driver.run(ACTORS)
    job_id = driver.run(f"""
        peer = Peer.remote()
        ray.get(peer.ping.remote())
        calls = [peer.{blocker}] + [peer.ping.remote() for _ in range(3)]
        ray.get_runtime_context().get_job_id()
    """)

    def assert_blamed():
        report = report_on(cluster, job_id)
        assert ms_of_part(report, part) >= 4000 and ms_of_part(report, "scheduling") < 1000
        assert report["losses"][0]["code"] == code, report["losses"]

    wait_for(lambda: ms_of_part(cluster.api("report", job=job_id), part) >= 5000, timeout=30)
    assert_blamed()
    driver.run("ray.kill(peer); ray.wait(calls, num_returns=len(calls)); ray.shutdown()")
    wait_for(lambda: not cluster.api("tasks", job_id=job_id, live="true")["matched"], timeout=30)
    assert_blamed()


def test_calls_that_wait_for_a_restart(cluster):
    job_id, seconds = run_job(
        cluster,
        """
        peer = Peer.options(max_task_retries=-1).remote(restart_seconds=5)
        ray.get(peer.ping.remote())
        ray.wait([call := peer.nap.remote(0.5)], timeout=0.1)
        ray.kill(peer, no_restart=False)
        start = time.monotonic()
        ray.get(call)
        time.monotonic() - start - 0.5
        """,
        ACTORS,
    )
    assert_first_loss(report_on(cluster, job_id), "actor-wait", "Peer.nap", seconds)


USUAL = "stage(transform, [0.5] * 16)"
FAILS_ONCE = """
def fail_once(number):
    mark = f"{marks}/tried-{number}"
    was_tried = os.path.exists(mark)
    open(mark, "w").close()
    time.sleep(0.5 if was_tried else 1)
    assert was_tried
stage(task("transform", fail_once, retry_exceptions=True), range(16))
"""
ON_A_SLOW_NODE = """
def nap(seconds):
    time.sleep(seconds * (5 if ray.get_runtime_context().get_node_id() == slow_node else 1))
stage(task("transform", nap), [0.5] * 48)
"""
# The code of A and B, the kind and name of the change, its size in seconds, and part of its reason.
REGRESSIONS = {
    "slower tasks": (USUAL, "stage(transform, [1.75] * 16)", "function", "transform", 5, "median"),
    "more tasks": (USUAL, "stage(transform, [0.5] * 56)", "function", "transform", 5, "16 → 56"),
    "driver": (USUAL, f"time.sleep(5); {USUAL}", "no task", "driver only", 5, ""),
    "retries": (USUAL, FAILS_ONCE, "retries", "transform", 4, "16 attempts"),
    "node": ("stage(transform, [0.5] * 48)", ON_A_SLOW_NODE, "node", "127.0.0.2", 4, "elsewhere"),
}


@pytest.fixture(scope="module")
def usual_job(cluster):
    return run_job(cluster, USUAL)[0]


def assert_first_change(diff, kind, name, seconds):
    assert diff["verdict"] == "slower"
    first = diff["changes"][0]
    assert (first["kind"], first["name"]) == (kind, name), diff["changes"]
    assert first["difference_ms"] == pytest.approx(seconds * 1000, rel=0.1)
    return first


@pytest.mark.parametrize("case", REGRESSIONS)
def test_a_regression(cluster, usual_job, case):
    before, after, kind, name, seconds, reason = REGRESSIONS[case]
    a = usual_job if before == USUAL else run_job(cluster, before)[0]
    diff = cluster.sandbox.rayscope_json("diff", a, run_job(cluster, after)[0])
    assert reason in assert_first_change(diff, kind, name, seconds)["reason"]


def differences_in(diff):
    # The command line of each test's driver has its own file descriptors.
    return [each["what"] for each in diff["differences"] if each["what"] != "entrypoint"]


def test_two_like_runs_have_no_real_difference(cluster, usual_job):
    again, _ = run_job(cluster, USUAL)
    assert "no real difference" in cluster.sandbox.rayscope("diff", usual_job, again).stdout
    diff = cluster.api("diff", a=usual_job, b=again)
    assert (diff["verdict"], differences_in(diff)) == ("no real difference", [])


def test_a_new_environment_is_named_without_its_secret(cluster, usual_job):
    environment = {"slow": 8, "env_vars": {"HF_TOKEN": "hf_do_not_show_this"}}
    slower, _ = run_job(cluster, USUAL, runtime_env=environment)
    diff = cluster.sandbox.rayscope_json("diff", usual_job, slower)
    # The set-up begins as the driver connects, a moment before its first task.
    assert_first_change(diff, "wait", "runtime environment", 8)
    differences = {each["what"]: each["b"] for each in diff["differences"]}
    assert (
        differences["runtime_env slow"] == "8" and "HF_TOKEN" in differences["runtime_env env_vars"]
    )
    assert "do_not_show" not in json.dumps(diff)


def test_a_competing_job(cluster):
    program = {"code": "stage(transform, [0.5] * 48)", "prelude": DEFINITIONS}
    alone, _ = run_job(cluster, **program)
    rival = cluster.connect_driver()
    rival_id = rival.run("""
        @ray.remote(num_cpus=1)
        class Hog:
            def ready(self): pass
        hogs = [Hog.remote() for _ in range(2)]
        ray.get([hog.ready.remote() for hog in hogs])
        ray.get_runtime_context().get_job_id()
    """)
    crowded, _ = run_job(cluster, **program)
    rival.run("ray.shutdown()")
    diff = cluster.sandbox.rayscope_json("diff", alone, crowded)
    change = assert_first_change(diff, "wait", "resources", 24 / 2 - 24 / CPUS)
    assert f"job {rival_id} held 50%" in change["reason"]
    assert differences_in(diff) == ["competing jobs"]
    schema = ApiSchema(cluster.api("openapi.json"))
    schema.check("diff", cluster.api("diff", a=alone, b=crowded))
    schema.check("report", cluster.api("report", job=crowded))


def test_a_slower_operator(cluster):
    pipeline = """
        def embed(batch):
            time.sleep({})
            return batch
        ray.data.range(16, override_num_blocks=16).materialize().map_batches(embed).materialize(); None
    """
    a, b = (run_job(cluster, pipeline.format(seconds))[0] for seconds in (0.5, 3.5))
    wait_for(lambda: cluster.api("operators", job_id=b, name="MapBatches(embed)")["rows"])
    assert_first_change(
        cluster.sandbox.rayscope_json("diff", a, b), "operator", "MapBatches(embed)", 12
    )


def test_recordings_of_two_clusters(cluster, sandbox):
    program = "stage(transform, [1] * 16)"
    job_id, _ = run_job(cluster, program)
    larger, smaller = sandbox.path / "larger.rayscope", sandbox.path / "smaller.rayscope"
    cluster.sandbox.rayscope("history", "export", "latest", larger)
    run_job(start_cluster(sandbox, nodes=1), program)
    sandbox.rayscope("history", "export", "latest", smaller)
    sandbox.kill_all()
    diff = sandbox.rayscope_json("diff", f"{larger}:{job_id}", smaller)
    assert (
        "at a time"
        in assert_first_change(diff, "function", "transform", 16 / 2 - 16 / CPUS)["reason"]
    )
    assert {"what": "cluster CPU", "a": "4", "b": "2"} in diff["differences"]
