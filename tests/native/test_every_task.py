import http.server
import json
import os
import signal
import threading

import pytest

from harness import (
    RAY_VERSION,
    Sandbox,
    fetch,
    frozen,
    may_lag,
    wait_for,
    wait_for_count,
    wait_for_task_states,
)
from harness.native import NativeCluster

TASKS = """
import os, time

@ray.remote(num_cpus=0.5)
def work():
    pass

@ray.remote(num_cpus=0, max_retries=0)
def forever():
    time.sleep(1e6)

@ray.remote(num_cpus=0)
class Parent:
    def spawn(self, name, **options):
        self.ref = forever.options(name=name, **options).remote()
        return os.getpid()

def run(name, count):
    for done in range(0, count, 1000):
        ray.get([work.options(name=name).remote() for _ in range(min(1000, count - done))])
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = NativeCluster(
            sandbox,
            dashboard=False,
            num_cpus=1,
            _system_config={"task_events_max_num_task_in_gcs": 1000},
        )
        cluster.add_node(resources={"second": 1})
        cluster.run(TASKS)
        yield cluster


def wait_until_finished(cluster, name, count):
    def states():
        answer = cluster.api("tasks/summary", name=name)
        # After an outage, tasks that the GCS has evicted count as lost until an agent delivers them.
        assert set(answer["lost"]) <= {"tasks_evicted_by_gcs"}
        with may_lag():
            assert answer["lost"] == {}
        return answer["summary"]["state_counts"]

    wait_for_task_states(states, {"FINISHED": count}, timeout=60)


def wait_for_task(cluster, name, state):
    return wait_for(
        lambda: cluster.api("tasks", name=name, state=state, detail=True)["rows"], timeout=60
    )[0]


def gcs_reads(cluster):
    return cluster.server_metric("rayscope_gcs_task_reads_total")


def test_pushed_tasks_read_as_the_gcss_do(cluster):
    cluster.run("""
        @ray.remote(max_retries=1, retry_exceptions=True, runtime_env={"env_vars": {"KEY": "s3cr3t"}})
        def fails():
            print("output")
            raise ValueError("planted")

        parent = Parent.options(name="parent").remote()
        group = ray.util.placement_group([{"CPU": 0.5}])
        ray.wait([fails.remote(), parent.__ray_ready__.remote(), group.ready()], num_returns=3)
        ray.util.remove_placement_group(group)
    """)

    def rows(*mode):
        tasks = cluster.sandbox.rayscope_json(
            "list", "tasks", "--detail", "--sort", "id,attempt", *mode
        )
        for task in tasks:
            del task["age_ms"]
            # Pushed events have no more of it than this.
            task["runtime_env_info"] = task["runtime_env_info"]["serialized_runtime_env"]
            if RAY_VERSION < (2, 55) and task["type"] == "ACTOR_CREATION_TASK":
                del task["node_id"]  # pushed, but unknown to the GCS
        return tasks

    def same():
        pushed = rows()
        assert "s3cr3t" not in json.dumps(pushed)
        with may_lag():
            for ours, theirs in zip(pushed, rows("--direct")):
                differing = [key for key in ours if ours[key] != theirs[key]]
                assert {key: (ours[key], theirs[key]) for key in differing} == {}
        return len(pushed) >= 4 and not any(task["live"] for task in pushed)

    wait_for(same, timeout=20)


def test_8000_are_known_though_the_gcs_keeps_1000(cluster):
    reads = gcs_reads(cluster)
    cluster.run("run('many', 8000)")
    wait_until_finished(cluster, "many", 8000)
    # The GCS is read only for what an older Ray does not push, and an answer says what that missed.
    is_older = RAY_VERSION < (2, 58)
    assert (gcs_reads(cluster) > reads) == is_older
    warnings = str(cluster.api("tasks", name="many", detail=True, limit=1)["warnings"])
    assert ("may lack profile spans" in warnings) == is_older
    assert cluster.sandbox.rayscope_json("summary", "tasks", "--direct")["count"] <= 1000


def test_a_joining_driver_is_heard(cluster):
    driver = cluster.connect_driver()
    driver.run(TASKS + "run('joined', 1500)")
    wait_until_finished(cluster, "joined", 1500)
    driver.exit()


def test_killing_the_server_again_and_again_loses_none(cluster):
    cluster.run(
        "import threading; worker = threading.Thread(target=run, args=('killed', 6000)); worker.start()"
    )

    def known_to_the_server():
        # The CLI would answer from the GCS while the server is down.
        query = {"name": "killed", "limit": 0}
        reply = fetch(f"{cluster.server_url}/api/v1/tasks", query, token=cluster.token)
        return reply.require_ok().json()["matched"]

    killed = set()
    for at_least in (1, 2000, 4000):
        wait_for(lambda n=at_least: cluster.server not in killed and known_to_the_server() >= n)
        killed.add(server := cluster.server)
        server.kill()
    cluster.run("worker.join()")
    wait_until_finished(cluster, "killed", 6000)


def test_an_outage_spills_to_disk_and_loses_none(cluster):
    def spilled():
        return list(cluster.sandbox.session_dir.glob("rayscope/*/tasks/*-*"))

    name = "long-" + "x" * 4000
    with frozen(cluster.server.pid):
        cluster.run("run(name, 3000)", name=name)
        wait_for(spilled)
    wait_until_finished(cluster, name, 3000)
    wait_for(lambda: not spilled())


@pytest.mark.parametrize(("ending", "error_type"), [("exit", "JOB_ENDED"), ("kill", "DRIVER_DIED")])
def test_a_jobs_normal_end_is_told_from_a_crash(cluster, ending, error_type):
    driver = cluster.connect_driver(namespace=ending)
    driver.run(
        TASKS
        + """
refs = [forever.options(name=f"{ending}-running").remote(), forever.options(name=f"{ending}-pending", num_gpus=1).remote()]
ray.get(Parent.options(name="kept", lifetime="detached").remote().spawn.remote(f"{ending}-detached"))
""",
        ending=ending,
    )
    wait_for_task(cluster, f"{ending}-running", "RUNNING")
    wait_for_task(cluster, f"{ending}-detached", "RUNNING")
    driver.exit() if ending == "exit" else driver.process.kill()
    for name in ("running", "pending"):
        task = wait_for_task(cluster, f"{ending}-{name}", "FAILED")
        assert task["error_type"] == error_type
        assert cluster.api(f"tasks/{task['task_id']}")["rows"][0]["error_type"] == error_type
    assert cluster.api("tasks", name=f"{ending}-detached")["rows"][0]["state"] == "RUNNING"


def test_tasks_end_with_their_owner(cluster):
    pid = cluster.run(
        "owner = Parent.remote(); owner.spawn.remote('orphan-running'); ray.get(owner.spawn.remote('orphan-pending', num_gpus=1))"
    )
    wait_for_task(cluster, "orphan-running", "RUNNING")
    wait_for_task(cluster, "orphan-pending", "PENDING_NODE_ASSIGNMENT")
    os.kill(pid, signal.SIGKILL)
    assert wait_for_task(cluster, "orphan-running", "FAILED")["error_type"] in (
        "WORKER_DIED",
        "OWNER_DIED",
    )
    assert wait_for_task(cluster, "orphan-pending", "FAILED")["error_type"] == "OWNER_DIED"


def test_tasks_end_with_their_node(cluster):
    cluster.run(
        "lost = Parent.options(resources={'second': 0.5}).remote(); lost.spawn.remote('on-dead-node', resources={'second': 0.5}); None"
    )
    wait_for_task(cluster, "on-dead-node", "RUNNING")
    cluster.run(
        "cluster.remove_node(nodes[node_id], allow_graceful=False)", node_id=cluster.node_ids[1]
    )
    assert wait_for_task(cluster, "on-dead-node", "FAILED")["error_type"] == "NODE_DIED"


def test_a_restarted_agent_is_a_gap_that_the_gcs_fills(cluster):
    reads = gcs_reads(cluster)
    cluster.agent().process.kill()
    cluster.run("run('gap', 100)")
    wait_until_finished(cluster, "gap", 100)
    wait_for(lambda: gcs_reads(cluster) > reads)


def test_the_gcs_is_read_for_a_node_with_rays_own_agent(cluster):
    cluster.add_node(native=False, resources={"stock": 1})
    cluster.run(
        "stock = Parent.options(resources={'stock': 0.5}).remote(); stock.spawn.remote('stock', resources={'stock': 0.5}); None"
    )
    assert wait_for_task(cluster, "stock", "RUNNING")["node_id"] == cluster.node_ids[-1]


def test_the_evicted_entry_of_a_thread_is_no_lost_task(sandbox):
    cluster = NativeCluster(
        sandbox, dashboard=False, _system_config={"task_events_max_num_task_in_gcs": 100}
    )
    cluster.run(
        TASKS
        + """
import threading
thread = threading.Thread(target=run, args=("threaded", 1))
thread.start()
thread.join()
"""
    )
    wait_until_finished(cluster, "threaded", 1)
    # The GCS evicts what has not finished last of all, and so the thread's entry.
    cluster.run("refs = [forever.options(name='waits', num_gpus=1).remote() for _ in range(300)]")
    wait_for_count(lambda: cluster.api("tasks", name="waits", limit=0)["matched"], 300)
    wait_for(lambda: sandbox.rayscope_json("summary", "tasks", "--direct")["count"] == 100)
    first = cluster.server
    first.kill()
    wait_for(lambda: cluster.server != first and gcs_reads(cluster) > 0)
    wait_until_finished(cluster, "threaded", 1)


def test_rays_export_to_an_http_address_keeps_working(sandbox):
    events = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            events.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        sandbox.env["RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR"] = (
            f"http://127.0.0.1:{receiver.server_port}"
        )
        cluster = NativeCluster(sandbox, dashboard=False, _system_config={"enable_ray_event": True})
        cluster.run(TASKS + "run('exported', 5)")
        wait_for(
            lambda: (
                [e.get("taskDefinitionEvent", {}).get("taskName") for e in events].count("exported")
                == 5
            )
        )
        wait_for(lambda: "DRIVER_JOB_DEFINITION_EVENT" in {event["eventType"] for event in events})
        wait_until_finished(cluster, "exported", 5)
        receiver.shutdown()


@pytest.mark.parametrize("head", ["native", "stock"])
def test_task_events_may_bypass_the_gcs(sandbox, head):
    sandbox.env["RAYSCOPE_HEAD"] = head
    sandbox.env["RAY_enable_core_worker_task_event_to_gcs"] = "0"
    to_dashboard = RAY_VERSION >= (2, 58)
    if to_dashboard:
        sandbox.env.update(
            RAY_enable_ray_task_event_recorder="1",
            RAY_enable_task_events_to_dashboard_head="1",
            RAY_enable_ray_event="1",
        )
    cluster = NativeCluster(sandbox, dashboard=to_dashboard)
    task_id = cluster.run(TASKS + "run('bypassing', 5); work.remote().task_id().hex()")
    wait_until_finished(cluster, "bypassing", 5)
    wait_for(lambda: cluster.api(f"tasks/{task_id}"))
    wait_for(
        lambda: "rayscope run" in sandbox.rayscope("list", "tasks", "--direct", check=False).stderr,
        timeout=20,
    )
    if to_dashboard:
        spans = "[event['cat'] for event in ray.timeline()].count('task::bypassing')"
        wait_for_count(lambda: cluster.run(spans), 5)
        wait_for(
            lambda: (
                fetch(f"{cluster.dashboard}/api/v0/tasks", token=cluster.token).text.count(
                    '"bypassing"'
                )
                == 5
            )
        )
