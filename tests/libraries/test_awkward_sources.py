"""Where a library's own report misleads: a queue on offer, a log's zone, a rank that says nothing."""

import statistics
import time

import pytest

from harness import Sandbox, may_lag, wait_for
from harness.doctor import diagnose, expect
from harness.libraries import library_stage
from harness.native import NativeCluster

# Each client sends its next request when it has an answer, so their number never changes.
CLIENTS = 150
CROWD = f"""
@deployment(max_ongoing_requests=4, ray_actor_options={{"num_cpus": 1}})
class $Crowded:
    def __call__(self):
        time.sleep(0.25)

crowded = deploy($Crowded.bind(), "crowded")
# See RACE.
crowded.remote().result()
for _ in range({CLIENTS}):
    every(0, lambda: crowded.remote().result())
"""

# Threads that race for a handle's first call each make a router, and all write to one gauge.
RACE = """
@deployment(max_ongoing_requests=2)
class $Raced:
    def __call__(self):
        time.sleep(0.5)

raced = deploy($Raced.bind(), "raced")
for _ in range(80):
    every(0, lambda: raced.remote().result())
"""

UNPLACED = """
@deployment(ray_actor_options={"num_cpus": 100})
class $Huge:
    pass

deploy($Huge.bind(), "huge", wait=False)
"""

CRASH = """
def train_with_a_crash(name, max_failures):
    def crash_once(attempts=tempfile.mkdtemp()):
        train.report({"loss": 1})
        tempfile.mkstemp(dir=attempts)
        if len(os.listdir(attempts)) == 1:
            ctypes.string_at(0)

    config = train.FailureConfig(max_failures=max_failures)
    trainer(name, crash_once, workers=1, failure_config=config).fit()
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        yield NativeCluster(sandbox, dashboard=False, num_cpus=4)


@pytest.fixture(scope="module")
def stage(cluster):
    """A job whose workers, and so Serve's controller, are not in the agent's zone."""
    return library_stage(cluster.connect_driver(runtime_env={"env_vars": {"TZ": "NPT-5:45"}}))


def test_a_wait_is_timed_from_a_log_in_another_zone(cluster, stage):
    before_ms = time.time() * 1000 - 1000
    stage.run(UNPLACED)
    expect(cluster.sandbox, "infeasible-request", stage.fill("$Huge"), modes=["served"])
    pending = ["list", "replicas", "--state=PENDING", "--detail"]
    (replica,) = wait_for(lambda: cluster.sandbox.rayscope_json(*pending))
    assert before_ms <= replica["requested_ms"] <= time.time() * 1000


def test_a_crashed_rank_is_one_finding_and_no_alarm_once_its_run_has_recovered(cluster, stage):
    def about_crashes():
        findings = diagnose(cluster.sandbox)["findings"]
        codes = ("train-failed", "worker-crashed")
        return [(one["code"], one["severity"]) for one in findings if one["code"] in codes]

    @may_lag()
    def are(*expected):
        assert about_crashes() == list(expected)
        return True

    stage.run(CRASH)
    stage.run('train_with_a_crash("$recovering", max_failures=1)')
    wait_for(lambda: are(("worker-crashed", "info")))

    stage.run('in_background(lambda: train_with_a_crash("$crashing", max_failures=0))')
    expect(cluster.sandbox, "train-failed", stage.fill("$crashing"), "SIGSEGV", "in crash_once")
    assert about_crashes() == [("train-failed", "error")]


def test_a_queue_keeps_its_length_while_it_is_offered_to_a_replica(cluster, stage):
    stage.run(CROWD)
    lengths = {}

    def has_seen_three_reports():
        row = cluster.sandbox.rayscope_json("get", "deployment", stage.fill("$Crowded"), "--detail")
        # The first reports may be from before all the clients had started.
        if (row["requests"] or 0) > 40:
            lengths[row["requests"]] = row["queued"]
        return len(lengths) >= 3

    wait_for(has_seen_three_reports, timeout=120, interval=1)
    # A request that has just been refused may be in both of Serve's gauges, or in neither.
    assert statistics.median(lengths.values()) == pytest.approx(CLIENTS - 4, rel=0.35), lengths


def test_a_queue_that_serve_does_not_count_is_not_called_empty(cluster, stage):
    stage.run('if "crowded" in serve.status().applications: serve.delete("crowded")')
    stage.run(RACE)
    name = stage.fill("$Raced")

    @may_lag()
    def is_seen_or_doubted():
        row = cluster.sandbox.rayscope_json("get", "deployment", name, "--detail")
        # The first reports may have a part of the queue. A race may also leave the gauge right.
        assert (row["requests"] or 0) >= 120, str(row)
        if row["queued"] is None:
            assert f"over 10s for deployment {name}" in str(diagnose(cluster.sandbox))
        else:
            assert row["queued"] > 40, str(row)
        return True

    wait_for(is_seen_or_doubted, timeout=150, interval=1)
