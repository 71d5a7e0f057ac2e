"""The State API beside Ray's, on one cluster that has run 150,000 tasks."""

import psutil

from bench.report import Figure, median_ms
from harness import Cluster, Sandbox, Server, fetch, wait_for

TASKS, NAMES, OBJECTS = 150_000, 20, 10_000

WORKLOAD = """
@ray.remote(num_cpus=1)
def task(fails):
    if fails:
        raise ValueError("planted")

kinds = [task.options(name=f"step_{n}") for n in range(names)]
for start in range(0, tasks, 2000):
    refs = [kinds[n % names].remote(n % 97 == 0) for n in range(start, start + 2000)]
    ray.wait(refs, num_returns=len(refs))
del refs
held = [ray.put(n) for n in range(objects)]
"""


def only(key, value, predicate="="):
    return {"filter_keys": key, "filter_predicates": predicate, "filter_values": value}


# Each run asks something else. Both servers get the same /api/v0 requests.
SERVED = [
    ("100 tasks", "tasks", lambda run: {"limit": 100 + run}, 200),
    ("Tasks by name", "tasks", lambda run: only("name", f"step_{run % NAMES}"), 200),
    ("Task summary", "tasks/summarize", lambda run: only("name", f"step_{run % NAMES}", "!="), 200),
    ("10,000 tasks", "tasks", lambda run: {"limit": 10_000 - run}, 30),
    ("10,000 objects", "objects", lambda run: {"limit": 10_000 - run}, 4),
]


def served_ms(cluster, url, route, query, runs):
    def ask(run):
        reply = fetch(f"{url}/api/v0/{route}", query(run), token=cluster.token)
        assert reply.status == 200
        assert len(reply.body) > 1000

    return median_ms(ask, runs)


def commands(cluster, name, words, runs, target):
    ours = median_ms(lambda _: cluster.sandbox.rayscope(*words), runs)
    return Figure(name, "ms", ours, median_ms(lambda _: cluster.ray(*words), 3), target)


def measure():
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox)
        cluster.run(WORKLOAD, tasks=TASKS, names=NAMES, objects=OBJECTS)
        wait_for(lambda: not sandbox.rayscope_json("list", "tasks", "-f", "live=true"))
        yield commands(cluster, "`list nodes`, whole process, no server", ["list", "nodes"], 21, 30)
        name = "`summary tasks`, no server: all 100,000, against Ray's 10,000"
        yield commands(cluster, name, ["summary", "tasks"], 3, 1)

        with Server(cluster) as server:
            server.get("/api/v1/tasks")
            for name, route, query, target in SERVED:
                ours = served_ms(cluster, server.url, route, query, 11)
                stock = served_ms(cluster, cluster.dashboard, route, query, 3)
                yield Figure(f"Served: {name}", "ms", ours, stock, target)
            reads = server.metric("rayscope_gcs_task_reads_total")
            wait_for(lambda: server.metric("rayscope_gcs_task_reads_total") > reads, timeout=300)
            wait_for(lambda: server.get("/api/v1/tasks", limit=0)["age_ms"] > 8000)
            pss = psutil.Process(server.process.pid).memory_full_info().pss / 1e6
            yield Figure("Attached server between refreshes, PSS", "MB", pss, target=100)
