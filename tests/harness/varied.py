"""A workload with failed, retried, pending and dead things in it, that then comes to rest."""

from harness.http import fetch
from harness.waiting import may_lag, wait_for

SECRET = "hunter2-s3cr3t"
HOSTILE_NAME = "=cmd|'x'!A1,\"q\"\x1b[31m'); DROP TABLE task_rows;--"
WIDE_NAME = "数据加载器"

_DEFINITIONS = """
import os, time
from ray.util.placement_group import placement_group, remove_placement_group

@ray.remote(num_cpus=0.1)
def good(x):
    return x

@ray.remote(num_cpus=0.1)
def bad():
    raise ValueError("planted fault")

@ray.remote(num_cpus=0.1, max_retries=2, retry_exceptions=True)
def flaky(path):
    if not os.path.exists(path):
        open(path, "w").close()
        raise RuntimeError("the first attempt fails")

@ray.remote(num_cpus=0.1, max_retries=0)
def crash():
    os._exit(3)

@ray.remote(num_cpus=0.1)
def parent():
    return ray.get([good.remote(i) for i in range(3)])

@ray.remote(num_cpus=0.1)
def forever(seconds=1e6):
    time.sleep(seconds)

@ray.remote(num_cpus=0.1)
class Counter:
    def ping(self):
        return os.getpid()

@ray.remote(num_cpus=0.1)
class Labelled:
    def __repr__(self):
        return "Labelled[7]"

    def ping(self):
        pass

@ray.remote(num_cpus=0.1)
class Broken:
    def __init__(self):
        raise KeyError("no config")

    def ping(self):
        pass

def settle(*refs):
    ray.wait(list(refs), num_returns=len(refs))
"""

_WORKLOAD = """
# First, as a worker that crashes takes with it the unsent events of whatever it ran before.
settle(crash.remote())
ray.get([good.remote(i) for i in range(20)] + [parent.remote()])
ray.get([good.options(name=name, resources={"second": 1}).remote(0) for name in odd_names])
retried = flaky.remote(flag)
settle(retried, *[bad.remote() for _ in range(3)])
ray.get(forever.options(name="slow").remote(1.2))
running = forever.remote()
waiting = good.remote(running)
infeasible = good.options(num_gpus=1, label_selector={"zone": "b"}).remote(0)

counter = Counter.options(name="counter", lifetime="detached", runtime_env={"env_vars": {"TOKEN": secret}}).remote()
twin = Counter.options(name="twin").remote()
other_twin = Counter.options(name="twin", namespace="elsewhere").remote()
labelled = Labelled.options(resources={"second": 1}).remote()
killed = Counter.options(name="killed").remote()
restarted = Counter.options(name="restarted", max_restarts=1, max_task_retries=1).remote()
stranded = Counter.options(name="stranded", resources={"doomed": 1}).remote()
unplaced = Counter.options(name="unplaced", num_gpus=1).remote()
broken = Broken.remote()
ray.get([a.ping.remote() for a in (counter, twin, other_twin, labelled, killed, stranded)])
settle(broken.ping.remote())
ray.kill(killed)
os.kill(ray.get(restarted.ping.remote()), 9)
ray.get(restarted.ping.remote())

created = placement_group([{"CPU": 0.5}, {"CPU": 0.5}], strategy="PACK", name="created")
pending = placement_group([{"GPU": 4}], name="pending")
removed = placement_group([{"CPU": 0.1}])
ray.get([created.ready(), removed.ready()])
remove_placement_group(removed)

big = ray.put(bytes(12_000_000))
small = ray.put([ray.put(1)])
{"retried": retried.task_id().hex(), "big": big.hex(), "counter": counter._actor_id.hex()}
"""

_JOBS = """
from ray.job_submission import JobSubmissionClient

jobs = JobSubmissionClient(dashboard)
connect = "python -c 'import ray; ray.init()'"
jobs.submit_job(entrypoint=connect, submission_id="job-ok", metadata={"team": "a"}, runtime_env={"env_vars": {"TOKEN": secret}})
jobs.submit_job(entrypoint="exit 7", submission_id="job-bad")
"""


def stage_varied_workload(cluster):
    """Needs a second node with the resource `second`. Returns ids by name."""
    doomed = cluster.add_node(resources={"doomed": 1}, num_cpus=1)
    cluster.run(_DEFINITIONS)
    cluster.run(_JOBS, dashboard=cluster.dashboard, secret=SECRET)
    all_ended = "all(job.status.is_terminal() for job in jobs.list_jobs() if job.submission_id)"
    wait_for(lambda: cluster.run(all_ended))
    # Ray's own list of events fails with a 500 once it has a raylet's beside the jobs'.
    route = f"{cluster.dashboard}/api/v0/cluster_events?detail=1"
    rays_events = wait_for(
        lambda: fetch(route, token=cluster.token).json()["data"]["result"]["result"]
    )
    facts = cluster.run(
        _WORKLOAD,
        odd_names=[HOSTILE_NAME, WIDE_NAME],
        flag=str(cluster.sandbox.path / "flaky"),
        secret=SECRET,
    )

    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=True)", node_id=doomed)

    @may_lag()
    def at_rest():
        live = cluster.sandbox.rayscope_json(
            "list", "tasks", "-f", "live=true", "-f", "type=NORMAL_TASK"
        )
        states = sorted(task["state"] for task in live)
        assert states == ["PENDING_ARGS_AVAIL", "PENDING_NODE_ASSIGNMENT", "RUNNING"], live
        return cluster.sandbox.rayscope_json("get", "actor", "stranded")["state"] == "DEAD"

    wait_for(at_rest)
    return {**facts, "dead_node": doomed, "rays_events": rays_events}
