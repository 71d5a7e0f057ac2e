"""ray.timeline() where task events go to the dashboard's head, and traces of concurrent work."""

import json
from collections import Counter, defaultdict

import pytest

from harness import RAY_VERSION, Sandbox, fetch, may_lag, wait_for
from harness.native import NativeCluster

HAS_TASK_EVENTS_HEAD = RAY_VERSION >= (2, 58)
MOST_TASKS = 50

WORKLOAD = """
import asyncio, threading
from concurrent.futures import ThreadPoolExecutor

@ray.remote(num_cpus=0)
class Async:
    def __init__(self):
        self.count = 0

    async def meet(self):
        self.count += 1
        while self.count < 4:
            await asyncio.sleep(0.01)

@ray.remote(num_cpus=0, max_concurrency=4)
class Threaded:
    def __init__(self):
        self.barrier = threading.Barrier(4)

    def meet(self):
        self.barrier.wait()

    def hang(self):
        time.sleep(1e6)

@ray.remote
def plain():
    pass

actors = [Async.remote(), Threaded.remote()]
with ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda actor: ray.get(actor.meet.remote()), actors * 4))
hanging = [actors[1].hang.remote() for _ in range(2)]
for _ in range(5):
    ray.get(plain.remote())
"""
CALLS = {"task::Async.meet": 4, "task::Threaded.meet": 4, "task::plain": 5}


@pytest.fixture(scope="module")
def cluster():
    settings = {"RAY_task_events_max_num_task_in_gcs": str(MOST_TASKS)}
    if HAS_TASK_EVENTS_HEAD:
        settings.update(
            RAY_enable_core_worker_task_event_to_gcs="0",
            RAY_enable_ray_task_event_recorder="1",
            RAY_enable_task_events_to_dashboard_head="1",
            RAY_enable_ray_event="1",
        )
    with Sandbox(settings) as sandbox:
        cluster = NativeCluster(sandbox, num_cpus=1)
        cluster.run(WORKLOAD)
        yield cluster


def spans_once_reported(read, counts):
    def whole():
        spans = [event for event in read() if event["ph"] == "X"]
        found = Counter(span["cat"] for span in spans)
        assert [kind for kind in counts if found[kind] > counts[kind]] == [], found
        with may_lag():
            assert {kind: found[kind] for kind in counts} == counts
        return spans

    return wait_for(whole, timeout=60)


def our_trace(cluster):
    return json.loads(cluster.sandbox.rayscope("timeline").stdout)


def test_the_spans_of_a_thread_nest_and_are_one_tasks(cluster):
    counts = {**CALLS, "task::Threaded.hang": 2, "task:execute": 15}
    spans = spans_once_reported(lambda: our_trace(cluster), counts)
    open_spans = defaultdict(list)
    for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
        stack = open_spans[span["pid"], span["tid"]]
        while stack and stack[-1]["ts"] + stack[-1]["dur"] <= span["ts"]:
            stack.pop()
        if stack:
            assert span["ts"] + span["dur"] <= stack[-1]["ts"] + stack[-1]["dur"]
            assert span["args"]["task_id"] == stack[-1]["args"]["task_id"]
        stack.append(span)

    def threads_of(kind):
        return len({span["tid"] for span in spans if span["cat"] == kind})

    assert [threads_of(kind) for kind in CALLS] == [4, 4, 1]
    named = {(e["pid"], e["tid"]) for e in our_trace(cluster) if e["name"] == "thread_name"}
    assert named >= open_spans.keys()


def test_rays_timeline_has_the_spans_of_workers_and_the_driver(cluster):
    spans = spans_once_reported(lambda: cluster.run("ray.timeline()"), CALLS)
    assert {span["tid"].partition(":")[0] for span in spans} == {"worker", "driver"}
    assert {span["pid"] for span in spans} == {"127.0.0.1"}
    ours = sorted(e["ts"] for e in our_trace(cluster) if e.get("cat") == "task::plain")
    assert sorted(s["ts"] for s in spans if s["cat"] == "task::plain") == pytest.approx(ours, abs=2)

    if HAS_TASK_EVENTS_HEAD:
        cluster.run("ray.get([plain.options(name='late').remote() for _ in range(60)]); None")
        newest = {"task::late": MOST_TASKS, "task::plain": 0}
        spans = spans_once_reported(lambda: cluster.run("ray.timeline()"), newest)
        assert any(span["tid"].startswith("driver:") for span in spans)


def test_a_query_with_a_limit_is_refused_and_not_ignored(cluster):
    url = f"{cluster.dashboard}/api/task_events/query"
    reply = fetch(url, token=cluster.token, method="POST", body=b"\x18\x05")
    assert (reply.status, "/api/v0/tasks" in reply.text) == (400, True)
