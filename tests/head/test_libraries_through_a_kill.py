"""Ray Train and Ray Data act on the State API's answers, so a new server must give right ones."""

import shutil

from harness import Interpreter, wait_for
from harness.head import StartedHead
from harness.metrics import Scrape

WORKLOAD = """
import os, threading, time
import ray, ray.data, ray.train
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
ray.init()

def hold(name):
    open(f"{folder}/{name}", "w").close()
    while not os.path.exists(f"{folder}/go"):
        time.sleep(0.1)

def train():
    hold("training")
    ray.train.report({})
    open(f"{folder}/trained", "w").close()

def double(batch):
    hold("mapping")
    return {"id": batch["id"] * 2}

trainer = DataParallelTrainer(
    train,
    scaling_config=ray.train.ScalingConfig(num_workers=1),
    run_config=ray.train.RunConfig(storage_path=f"{folder}/runs"),
)
totals = []
rows = ray.data.range(100, override_num_blocks=2).map_batches(double)
pipeline = threading.Thread(target=lambda: totals.append(sum(r["id"] for r in rows.take_all())))
results = []
training = threading.Thread(target=lambda: results.append(trainer.fit()))
training.start(); pipeline.start()
"""


def test_train_and_data_go_on_through_a_kill_and_a_deleted_store(sandbox):
    history = sandbox.path / "history"
    sandbox.env.update(
        RAYSCOPE_HISTORY_DIR=str(history),
        RAY_TRAIN_ENABLE_STATE_TRACKING="1",
        RAY_TRAIN_STATE_ACTOR_RECONCILIATION_INTERVAL_S="0.2",
    )
    head = StartedHead(sandbox, "--num-cpus=4", auth=True)
    driver = Interpreter(sandbox)
    driver.run(WORKLOAD, folder=str(sandbox.path))
    wait_for(lambda: (sandbox.path / "training").exists() and (sandbox.path / "mapping").exists())

    def asked_ten_times():
        scrape = Scrape(f"{head.dashboard}/metrics", head.token)
        return sum(scrape.values("rayscope_api_requests_total")) >= 10

    for delete in (False, True):
        server = head.server
        server.suspend()
        if delete:
            shutil.rmtree(history)
        server.kill()
        wait_for(lambda old=server: head.server != old)
        # Nothing but Ray's libraries asks the API meanwhile.
        wait_for(asked_ten_times)

    (sandbox.path / "go").touch()
    driver.run("training.join(); pipeline.join()")
    assert driver.run("totals, [result.error for result in results]") == [[9900], [None]]
    assert (sandbox.path / "trained").exists()

    def statuses():
        return [run["status"] for run in head.fetch("/api/train/v2/runs/v1").json()["train_runs"]]

    wait_for(lambda: statuses() == ["FINISHED"])
