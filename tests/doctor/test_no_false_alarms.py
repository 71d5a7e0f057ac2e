"""Everything healthy at once, watched until each has gone on for longer than any rule's patience."""

import pytest

from harness import Sandbox, wait_for
from harness.doctor import alarms, diagnose, from_an_ended_recording
from harness.native import NativeCluster

HEALTHY = """
import asyncio, os, threading, time

@ray.remote(num_cpus=0)
def sleep(seconds):
    time.sleep(seconds)

@ray.remote(num_cpus=0, max_retries=1, retry_exceptions=True)
def second_time_lucky(flag, crashes):
    if not os.path.exists(flag):
        open(flag, "w").close()
        os._exit(1) if crashes else 1 / 0

@ray.remote(num_cpus=1, resources={"nested": 1})
def parent():
    ray.get([sleep.options(name="child", resources={"children": 1}).remote(0.3) for _ in range(1000)])

@ray.remote(num_cpus=0)
class Async:
    async def talk(self, other):
        await other[0].listen.remote()

    async def listen(self):
        await asyncio.sleep(1e6)

@ray.remote(num_cpus=0, max_concurrency=2)
class Threaded:
    def talk(self, other):
        ray.get(other[0].listen.remote())

    def listen(self):
        time.sleep(1e6)

@ray.remote(num_cpus=0)
class Busy:
    def work(self, other, fetches):
        self.unanswered = other[0].ping.remote()
        while True:
            ray.get(sleep.options(name="step").remote(0.5)) if fetches else time.sleep(0.5)

    def ping(self):
        pass

@ray.remote(num_cpus=0, resources={"service": 1}, max_restarts=5)
class Service:
    def serve(self, seconds=1e6):
        time.sleep(seconds)

    def ping(self):
        pass

    def leave(self):
        ray.actor.exit_actor()

held = [sleep.options(name="saturating", resources={"lanes": 1}).remote(0.3) for _ in range(1000)]
held += [sleep.options(name="long", resources={"long": 1}).remote(1e6) for _ in range(5)]
held += [parent.remote()]
for kind in (Async, Threaded):
    pair = [kind.remote(), kind.remote()]
    held += [pair, pair[0].talk.remote(pair[1:]), pair[1].talk.remote(pair[:1])]
for fetches in (False, True):
    pair = [Busy.remote(), Busy.remote()]
    held += [pair, pair[0].work.remote(pair[1:], fetches), pair[1].work.remote(pair[:1], fetches)]

service, idle, killed, leaving, bounced = [Service.remote() for _ in range(5)]
ray.get([one.ping.remote() for one in (service, idle, killed, leaving, bounced) for _ in range(8)])
held += [service.serve.remote(), killed.serve.remote(), killed.serve.remote(), leaving.leave.remote()]
ray.kill(killed)
held += [sleep.options(name="after the kill").remote(held[-2])]
for _ in range(2):
    pid = ray.get(bounced.__ray_call__.remote(lambda _: os.getpid()))
    ray.kill(bounced, no_restart=False)
    while ray.get(bounced.__ray_call__.options(max_task_retries=-1).remote(lambda _: os.getpid())) == pid:
        pass

ray.get([second_time_lucky.remote(f"{flag}{crashes}", crashes) for crashes in (False, True)])
doomed = [sleep.options(name="cancelled").remote(1e6) for _ in range(2)]
doomed += [sleep.options(name="cancelled", resources={"long": 1}).remote(0)]
"""

ON_THE_DRAINED_NODE = """
on_drained = Service.options(resources={"drained": 1}, max_restarts=0).remote()
ray.get(on_drained.serve.remote(0))
held += [on_drained.serve.remote()]
"""

LEAVES_WORK_BEHIND = """
import time
forever = ray.remote(num_cpus=0)(lambda: time.sleep(1e6))
Actor = ray.remote(num_cpus=0)(type("Left", (), {"stay": lambda self: time.sleep(1e6)}))
actor = Actor.remote()
held = [forever.options(name="left").remote(), forever.options(resources={"long": 1}).remote()]
held += [actor.stay.remote(), actor.stay.remote()]
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        resources = {"lanes": 1, "long": 2, "nested": 1, "children": 1, "service": 5}
        yield NativeCluster(sandbox, dashboard=False, num_cpus=1, resources=resources)


def test_an_idle_cluster(cluster):
    answer = wait_for(lambda: (found := diagnose(cluster.sandbox))["unchecked"] == [] and found)
    assert answer["findings"] == []
    assert "Nothing was found to be wrong." in cluster.sandbox.rayscope("doctor").stdout


def test_a_busy_cluster_with_much_that_only_looks_like_trouble(cluster):
    def running(name):
        return cluster.api("tasks", name=name, state="RUNNING")["matched"]

    cluster.run(HEALTHY, flag=str(cluster.sandbox.path / "flag"))
    wait_for(lambda: running("Async.listen") == running("Threaded.listen") == 2)
    leaver = cluster.connect_driver()
    leaver.run(LEAVES_WORK_BEHIND)
    wait_for(lambda: (running("cancelled"), running("left"), running("Left.stay")) == (2, 1, 1))
    drained = cluster.add_node(num_cpus=0, resources={"drained": 1})
    cluster.run(ON_THE_DRAINED_NODE)
    leaver.exit()
    cluster.run(
        "[ray.cancel(ref, force=force) for ref, force in zip(doomed, (False, True, False))]"
    )
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=True)", node_id=drained)
    began = diagnose(cluster.sandbox)["cluster"]["time_ms"]

    seen = {}

    def has_gone_on_long_enough():
        for answer in (
            diagnose(cluster.sandbox),
            diagnose(cluster.sandbox, "--direct"),
            from_an_ended_recording(cluster.sandbox),
        ):
            seen.update({finding["summary"]: finding for finding in alarms(answer)})
        return answer["cluster"]["time_ms"] > began + 18_000

    wait_for(has_gone_on_long_enough, interval=0.5)
    assert not seen, "\n".join(seen)
    assert running("Async.listen") == running("Threaded.listen") == running("long") == 2
    assert running("Busy.work") == 4
    assert "deadlock" not in {gap["code"] for gap in diagnose(cluster.sandbox)["unchecked"]}
    assert {finding["code"] for finding in diagnose(cluster.sandbox)["findings"]} - {
        "standing-still"
    } == {
        "worker-crashed",
        "repeated-exception",
    }
