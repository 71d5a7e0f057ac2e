"""Healthy work of the libraries that looks like trouble, watched for longer than any rule waits."""

import pytest

from harness import Sandbox, may_lag, wait_for
from harness.doctor import alarms, diagnose
from harness.libraries import library_stage
from harness.native import NativeCluster

pytestmark = pytest.mark.timeout(900)

DATA = """
class $Caption:
    def __call__(self, batch):
        time.sleep(4)
        return {"n": [1]}

def enlarge(batch):
    return {"pixels": [bytes(1_000_000)]}

def call_slowly(row):
    time.sleep(0.5)
    return row

rows = ray.data.range(200, override_num_blocks=200).map_batches(enlarge, batch_size=1)
rows = rows.map_batches($Caption, compute=ActorPoolStrategy(size=1), num_cpus=0.5, batch_size=1)
in_background(named(rows, "$pressed").materialize)
in_background(named(ray.data.range(2000, override_num_blocks=1).map(call_slowly), "$long").materialize)

def $mix(batch):
    while True:
        time.sleep(0.5)

rows = ray.data.range(10, override_num_blocks=1).map(call_slowly, num_cpus=0.5)
in_background(named(rows.map_batches($mix).random_shuffle(), "$mixed").materialize)
"""

TRAIN_AND_TUNE = """
def save_slowly():
    for step in range(1000):
        time.sleep(0.3)
        checkpoint = None
        if own_rank() == 0 and step % 5 == 4:
            time.sleep(50)
            checkpoint = train.Checkpoint.from_directory(tempfile.mkdtemp())
        train.report({"loss": 1}, checkpoint=checkpoint)

in_background(trainer("$saving", save_slowly).fit)

def improve(config):
    for step in range(8):
        time.sleep(0.2)
        tune.report({"score": config["rate"] * (step + 1)})

scheduler = tune.schedulers.ASHAScheduler(max_t=8, grace_period=1, reduction_factor=2)
tuner("$pruned", improve, {"rate": tune.grid_search([3, 2, 1])}, scheduler=scheduler,
      metric="score", mode="max", max_concurrent_trials=1).fit()
"""

SERVE = """
@deployment(max_ongoing_requests=1)
class $Busy:
    def __call__(self):
        time.sleep(0.2)

@deployment()
class $Thinking:
    def __call__(self):
        while True:
            sum(range(200_000))
            time.sleep(0.1)

@deployment(max_ongoing_requests=1, autoscaling_config={
    "min_replicas": 0, "max_replicas": 2, "target_ongoing_requests": 1, "upscale_delay_s": 2,
    "downscale_delay_s": 2, "metrics_interval_s": 1, "look_back_period_s": 3})
class $Elastic:
    async def __call__(self):
        await asyncio.sleep(0.5)

@deployment()
class $Updated:
    def __init__(self, version):
        self.version = version

    def __call__(self):
        return self.version

busy = deploy($Busy.bind(), "busy")
for _ in range(4):
    every(0, lambda: busy.remote().result())
held.append(deploy($Thinking.bind(), "thinking").remote())
elastic = deploy($Elastic.bind(), "elastic")
held += [elastic.remote() for _ in range(60)]
updated = deploy($Updated.bind(1), "updated")
every(0.5, lambda: updated.remote().result())
deploy($Updated.bind(2), "updated")
"""


@pytest.fixture(scope="module")
def stage():
    with Sandbox() as sandbox:
        stage = library_stage(NativeCluster(sandbox, dashboard=False, num_cpus=8))
        for workload in (DATA, SERVE, TRAIN_AND_TUNE):
            stage.run(workload)

        def all_have_run_their_course():
            assert alarms(diagnose(sandbox)) == []
            elastic = sandbox.rayscope_json("get", "deployment", stage.names["Elastic"], "--detail")
            runs = sandbox.rayscope_json("list", "train-runs", "--detail")
            with may_lag():
                assert (elastic["requests"], elastic["replicas"]) == (60, 0)
                assert runs[0]["checkpoint"]
            return True

        wait_for(all_have_run_their_course, timeout=240, interval=3)
        yield stage


def test_no_check_of_the_server_raised_an_alarm(stage):
    episodes = stage.cluster.sandbox.rayscope_json("list", "findings")
    assert alarms({"findings": episodes}) == []
    assert {"dataset-bottleneck", "peers-waiting"} <= {one["code"] for one in episodes}


def test_each_did_what_it_was_staged_for(stage):
    def rows(*words):
        return stage.cluster.sandbox.rayscope_json("list", *map(stage.fill, words))

    assert len(rows("replicas", "-f", "deployment_id=$Elastic")) == 2
    updated = rows("replicas", "-f", "deployment_id=$Updated")
    assert [replica["state"] for replica in updated] == ["RUNNING", "STOPPED"]
    trials = rows("trials")
    assert {trial["state"] for trial in trials} == {"TERMINATED"}
    assert min(trial["iterations"] for trial in trials) < 8


def test_the_bottleneck_is_named_with_what_would_widen_it(stage):
    sandbox = stage.cluster.sandbox
    (finding,) = sandbox.rayscope_json("explain", stage.names["pressed"])["findings"]
    assert finding["severity"] == "info"
    assert stage.fill("is operator MapBatches($Caption)") in finding["summary"]
    assert "pool's size from 1" in finding["remedy"]
    dataset = sandbox.rayscope_json("get", "dataset", stage.names["pressed"])
    assert dataset["total_rows"] == 200
    assert 0 < dataset["rows"] < 200
    assert dataset["time_left_ms"] == pytest.approx((200 - dataset["rows"]) * 4000, rel=0.5)


def test_a_dataset_whose_executor_is_silent_in_a_shuffle_still_runs(stage):
    dataset = stage.cluster.sandbox.rayscope_json("get", "dataset", stage.names["mixed"])
    assert (dataset["state"], dataset["rows"]) == ("RUNNING", None)
    assert dataset["bottleneck"].endswith("RandomShuffle")
