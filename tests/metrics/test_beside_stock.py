"""One workload on two clusters, one with each agent."""

import contextlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, Sandbox, fetch, may_lag, wait_for
from harness.metrics import Scrape
from harness.native import Agent, NativeCluster

WORKLOAD = """
from ray.util import metrics

@ray.remote(num_cpus=0)
class Reporter:
    def run(self):
        self.counter = metrics.Counter("hits", "Hits.", ("route",))
        self.total = metrics.Counter("sent_total")
        self.gauge = metrics.Gauge("Queue__Depth", "Depth.", ("a.b", "9x"))
        self.histogram = metrics.Histogram("wait", "Wait.", [1e-5, 0.5, 1, 1e5, 2.5e6], ("route",))
        self.counter.inc(2, {"route": '"/"\\\\'})
        self.total.inc()
        self.gauge.set(3, {"a.b": "x", "9x": "y"})
        self.histogram.observe(2, {"route": "/"})

actor = Reporter.remote()
ray.get([actor.run.remote(), ray.remote(lambda: 1).remote()])
kept = ray.put(bytes(1 << 20))
ray.get(ray.util.placement_group([{"CPU": 1}]).ready())
"""

# About the Python process of Ray's agent, and not about the cluster.
PYTHONS_OWN = ("python_", "target_info", "process_max_fds", "otel_")
# These appear or not by chance: a call that timed out, a node that is idle for a moment, a count
# of worker starts that Ray's agent misses on a busy machine.
SPORADIC = (
    *("ray_grpc_server_req_failed", "ray_grpc_client_req_failed", "ray_cluster_idle_nodes"),
    "ray_internal_num_processes_started",
)
# Ray added these after its oldest supported version, or has renamed them since.
OF_OTHER_VERSIONS = (
    *("ray_component_", "ray_node_cgroup_mem_", "ray_node_swap_"),
    *("ray_node_mem_used_host", "ray_node_mem_total_host"),
)


@pytest.fixture(scope="module", params=["otlp", "opencensus"])
def pair(request):
    is_otlp = request.param == "otlp"
    settings = {
        "RAY_enable_open_telemetry": str(int(is_otlp)),
        "RAY_metrics_report_interval_ms": "2000",
        "REPORTER_UPDATE_INTERVAL_MS": "1000",
    }
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:

        def start(kind, sandbox):
            cluster = kind(sandbox, dashboard=is_otlp)
            cluster.head = Agent(sandbox, cluster.node_ids[0], "127.0.0.1", cluster.token)
            cluster.run(WORKLOAD)
            return cluster

        sandboxes = [
            stack.enter_context(Sandbox({**settings, "RAYSCOPE_HEAD": "stock"})) for _ in range(2)
        ]
        yield list(pool.map(start, [Cluster, NativeCluster], sandboxes))


class Seen:
    """Everything that an agent has shown so far: a scrape of Ray's may erase what it shows."""

    def __init__(self, agent):
        self.agent = agent
        self.label_names = defaultdict(set)
        self.bounds = defaultdict(set)
        self.user_series = {}

    def look(self):
        for family in Scrape(self.agent.metrics_url, self.agent.token).families:
            for name, labels, value, *_ in family.samples:
                if name.startswith((*PYTHONS_OWN, *SPORADIC, "rayscope_")):
                    continue
                # To Prometheus, an empty label is no label.
                labels = {k: v for k, v in labels.items() if v and not k.startswith("otel_")}
                self.label_names[name, family.type] |= labels.keys()
                self.bounds[name].add(labels.get("le"))
                if name.lower().startswith(("ray_hits", "ray_sent", "ray_queue", "ray_wait_b")):
                    labels.pop("SessionName")
                    labels.pop("WorkerId", None)
                    self.user_series[(name, *sorted(labels.items()))] = value


def test_families_labels_and_buckets_are_rays(pair):
    stock, native = (Seen(cluster.head) for cluster in pair)

    @may_lag()
    def agree():
        stock.look()
        native.look()
        names = {name for name, _ in stock.label_names}
        assert {"ray_tasks", "ray_wait_sum", "ray_cluster_active_nodes"} <= names
        assert len(names) > 100
        assert native.user_series == stock.user_series
        assert {key: native.label_names.get(key) for key in stock.label_names} == stock.label_names
        assert {name: native.bounds[name] for name in stock.bounds} == stock.bounds
        extra = {name for name, _ in native.label_names} - names
        assert not {name for name in extra if not name.startswith(OF_OTHER_VERSIONS)}
        return True

    wait_for(agree, timeout=60, interval=0.5)


def paths(value, path=""):
    """Where a JSON document has values, and of which type."""
    if isinstance(value, dict):
        names = {key: "PATH" if key.startswith("/") else key for key in value}
        return {p for key, item in value.items() for p in paths(item, f"{path}.{names[key]}")}
    if isinstance(value, list):
        return {p for item in value for p in paths(item, path + "[]")}
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return set() if value is None else {(path, kind)}


@pytest.mark.parametrize("pair", ["otlp"], indirect=True)
def test_rays_dashboard_has_the_same_node_statistics(pair):
    @may_lag()
    def node_page(cluster):
        reply = fetch(f"{cluster.dashboard}/nodes/{cluster.node_ids[0]}", token=cluster.token)
        assert reply.status == 200
        page = reply.json()["data"]["detail"]
        assert any(worker["cmdline"][0] == "ray::Reporter" for worker in page["workers"])
        assert [actor["pid"] for actor in page["actors"].values() if actor.get("processStats")]
        for worker in page["workers"]:
            del worker["coreWorkerStats"]
        return {key: value for key, value in page.items() if key not in ("raylet", "actors")}

    stock, native = (wait_for(lambda cluster=cluster: node_page(cluster)) for cluster in pair)
    assert paths(stock) - paths(native) == set()
    for key in ("hostname", "ip", "cpus", "bootTime"):
        assert native[key] == stock[key]
    assert native["mem"][0] == stock["mem"][0]
    assert native["disk"]["/"]["total"] == stock["disk"]["/"]["total"]
