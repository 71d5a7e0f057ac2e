"""One short run through all that depends on Ray's version. It is meant for every supported Ray."""

import os
import signal

from harness import RAY_VERSION, fetch, may_lag, wait_for
from harness.doctor import random_name
from harness.metrics import Scrape
from harness.native import NativeCluster

RUN_TASKS = """
task = ray.remote(lambda text: print(text, flush=True) or 42)
ray.get(task.options(name="first").remote("from the first"))
ray.get(task.options(name="answer").remote("from the second"))
"""

# Ray's own subscriber, so that the channel and the fields are numbered as this Ray expects.
NEXT_NODE_STATISTICS = """
import asyncio, json
from ray._private.gcs_pubsub import GcsAioResourceUsageSubscriber

async def receive():
    subscriber = GcsAioResourceUsageSubscriber(address=cluster.address)
    await subscriber.subscribe()
    key, statistics = await asyncio.wait_for(subscriber.poll(), 60)
    await subscriber.close()
    return key, json.loads(statistics)

asyncio.run(receive())
"""


def test_a_native_cluster_shows_a_task_and_its_node(sandbox):
    sandbox.env["REPORTER_UPDATE_INTERVAL_MS"] = "500"
    cluster = NativeCluster(sandbox, num_cpus=0)
    node_id = cluster.add_node()
    agent = cluster.agent(node_id)
    assert agent.supervisor
    assert cluster.run(RUN_TASKS) == 42

    # Nothing has asked the server for this task's details, which an older Ray does not push.
    @may_lag()
    def is_recorded_whole():
        copy = sandbox.path / f"{random_name('copy')}.rayscope"
        sandbox.rayscope("history", "export", "-o", copy)
        (task,) = sandbox.rayscope_json(
            "list", "tasks", "-f", "name=first", "--detail", "--history", copy
        ) or [{}]
        assert (task.get("task_log_info") or {}).get("stdout_end")
        spans = {span["event_name"] for span in (task["profiling_data"] or {}).get("events", [])}
        assert spans >= {"task::first", "task:execute", "task:store_outputs"}
        return True

    wait_for(is_recorded_whole, timeout=30, interval=0.5)

    def finished():
        rows = cluster.api("tasks", name="answer", state="FINISHED", detail=True)["rows"]
        # The pid comes with the worker's report, which may arrive after the driver's.
        return [row for row in rows if row["worker_pid"]]

    (task,) = wait_for(finished)
    assert task["node_id"] == node_id
    assert (task["fallback_strategy"] is not None) == (RAY_VERSION >= (2, 55))
    assert '"answer"' in fetch(f"{cluster.dashboard}/api/v0/tasks", token=cluster.token).text

    key, statistics = cluster.run(NEXT_NODE_STATISTICS)
    assert key in [f"RAY_REPORTER:{node}" for node in cluster.node_ids]
    assert statistics["mem"][0] > 0
    assert wait_for(lambda: Scrape(agent.metrics_url, cluster.token).values("ray_node_mem_used"))
    assert wait_for(lambda: Scrape(agent.metrics_url, cluster.token).values("ray_resources"))

    def output():
        lines = sandbox.rayscope("logs", "task", task["task_id"]).stdout.splitlines()
        return [line for line in lines if line.startswith("from the")]

    wait_for(lambda: output() == ["from the second"], timeout=20)

    # The agent tells drivers of its raylet's death through the other channel that it publishes to.
    cluster.run("import sys; sys.stdout.reconfigure(line_buffering=True)")
    os.kill(cluster.pid("raylet", node_id), signal.SIGKILL)
    wait_for(lambda: f"The raylet of node {node_id}" in cluster.driver.log.read_text(), timeout=30)
