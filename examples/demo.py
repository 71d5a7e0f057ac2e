"""Starts a private Ray cluster with a small workload, and shows it with rayscope."""

import contextlib
import shlex
import signal
import sys

from harness import Sandbox, wait_for
from harness.native import NativeCluster

WORKLOAD = """
import time

@ray.remote(num_cpus=0.25)
def parse(shard):
    if shard % 40 == 7:
        raise ValueError(f"shard {shard} is corrupt")
    return shard

@ray.remote(num_cpus=0)
def load(shards):
    return len(ray.wait([parse.remote(s) for s in shards], num_returns=len(shards))[0])

@ray.remote(num_cpus=0.5)
class Trainer:
    def step(self):
        time.sleep(0.01)

    def fit(self):
        time.sleep(3600)

@ray.remote(num_gpus=1)
def evaluate():
    pass

ray.get([load.remote(range(start, start + 100)) for start in (0, 100)])
trainers = [Trainer.options(name=f"trainer-{rank}").remote() for rank in range(2)]
ray.get([trainer.step.remote() for trainer in trainers for _ in range(10)])
ray.kill(trainers[1])
held = [trainers[0].fit.remote(), evaluate.remote(), ray.put(bytes(20_000_000))]
"""

# Every fifth request fails, in a deployment that the client never calls itself.
SERVE_WORKLOAD = """
from ray import serve

@serve.deployment(ray_actor_options={"num_cpus": 0})
class Recommender:
    def __call__(self, user):
        if user % 5 == 0:
            raise KeyError(f"no embedding for user {user}")

@serve.deployment(ray_actor_options={"num_cpus": 0})
class Storefront:
    def __init__(self, recommender):
        self.recommender = recommender

    async def __call__(self, user):
        await self.recommender.remote(user)

serve.start(proxy_location="Disabled")
shop = serve.run(Storefront.bind(Recommender.bind()), name="shop")
held += [shop.remote(user) for user in range(50)]
"""

COMMANDS = [
    "list nodes",
    "summary tasks",
    "summary tasks --by lineage",
    "list tasks --state FAILED --columns id,name,duration,error_type,node",
    "list tasks --limit 4",
    "list actors",
    "list objects -f 'object_size>=10MB'",
    "explain trainer-1",
    "resources --detail",
    "list deployments",
    "doctor",
]


def main() -> None:
    with Sandbox() as sandbox:
        print("Starting a two-node Ray cluster and a workload...", flush=True)
        cluster = NativeCluster(sandbox, dashboard=False)
        cluster.add_node()
        cluster.run(WORKLOAD)
        cluster.run(SERVE_WORKLOAD)
        # Workers report their tasks once a second.
        live = ["list", "tasks", "-f", "live=true", "--columns", "state"]
        expected = ["PENDING_NODE_ASSIGNMENT", "RUNNING"]
        wait_for(lambda: sorted(t["state"] for t in sandbox.rayscope_json(*live)) == expected)
        # Replicas report their metrics every 10 s.
        served = ["list", "deployments", "-f", "requests=50", "-f", "errors=10"]
        wait_for(lambda: len(sandbox.rayscope_json(*served)) == 2, interval=0.5)
        for command in COMMANDS:
            done = sandbox.rayscope(
                *shlex.split(command), env={"COLUMNS": "110"}, check=command != "doctor"
            )
            print(f"\n$ rayscope {command}\n{done.stdout}{done.stderr}", end="", flush=True)
        print(f"\nThe web UI is at {cluster.server_url}/")
        if not sys.stdout.isatty():
            print("It ends with this demo, which waits only at a terminal.")
            return
        if cluster.token:
            print(f"It asks for this cluster's token: {cluster.token}")
        print("Press Ctrl-C to end the cluster.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
