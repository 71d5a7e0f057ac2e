"""The native agent's metrics under real Ray. The last tests take the cluster apart."""

import json
import os
import signal
import time

import psutil
import pytest

from harness import Sandbox, fetch, free_port, may_lag, wait_for
from harness.metrics import Scrape, promtool_parse_errors
from harness.native import NativeCluster

SETTINGS = {"REPORTER_UPDATE_INTERVAL_MS": "500", "RAY_WORKER_TIMEOUT_S": "10"}


@pytest.fixture(scope="module")
def cluster():
    with Sandbox(SETTINGS) as sandbox:
        cluster = NativeCluster(sandbox, _system_config={"metrics_report_interval_ms": 2000})
        cluster.head = cluster.agent()
        cluster.worker = cluster.agent(cluster.add_node(num_cpus=0))
        cluster.run("""
            from ray.util import metrics

            @ray.remote(num_cpus=0.01)
            class Reporter:
                def run(self, program):
                    exec(program, {"metrics": metrics, "self": self})

            def report(program):
                actor = Reporter.remote()
                ray.get(actor.run.remote(program))
                return actor
        """)
        yield cluster


def scrape(agent):
    return Scrape(agent.metrics_url, agent.token)


def test_a_histograms_sum_is_exact(cluster):
    program = (
        "self.h = metrics.Histogram('wait', '', [1, 100])\nfor _ in range(100): self.h.observe(2)"
    )
    cluster.run("observer = report(program)", program=program)
    wait_for(lambda: scrape(cluster.head).values("ray_wait_count") == [100])
    assert scrape(cluster.head).values("ray_wait_sum") == [200]
    assert scrape(cluster.head).values("ray_wait_bucket", le="100.0") == [100]


def test_a_gauge_that_is_set_once_is_seen_by_every_scrape(cluster):
    cluster.run(
        "setter = report(program)", program="self.g = metrics.Gauge('depth'); self.g.set(7)"
    )
    wait_for(lambda: scrape(cluster.head).values("ray_depth"))
    end = time.monotonic() + 12  # past both the age limit of Ray's gauges and the worker timeout
    wait_for(lambda: scrape(cluster.head).values("ray_depth") != [7] or time.monotonic() > end)
    assert scrape(cluster.head).values("ray_depth") == [7]


def test_processes_that_disagree_about_a_name_lose_nothing(cluster):
    programs = [
        "self.m = metrics.Histogram('clash', '', [1, 9], ('a',)); self.m.observe(5, {'a': 'A'})",
        "self.m = metrics.Histogram('clash', '', [4], ('b', 'c'))\n"
        "self.m.observe(3, {'b': 'B', 'c': 'C'})",
    ]
    cluster.run("clashing = [report(program) for program in programs]", programs=programs)
    wait_for(lambda: scrape(cluster.head).values("ray_clash_sum") == [3, 5])
    program = """
self.m = metrics.Gauge('clash', '', ('z',)); self.m.set(8, {'z': 'Z'})
self.n = metrics.Counter('bystander'); self.n.inc(2)"""
    cluster.run("clashing.append(report(program))", program=program)
    wait_for(lambda: scrape(cluster.head).values("ray_clash_gauge", z="Z") == [8])
    wait_for(lambda: scrape(cluster.head).values("ray_bystander_total") == [2])

    def buckets(**labels):
        found = scrape(cluster.head).find("ray_clash_bucket", Component="core_worker", **labels)
        assert all(sample.labels.keys() & {"a", "b", "c"} == labels.keys() for sample in found)
        return {sample.labels["le"]: sample.value for sample in found}

    assert buckets(a="A") == {"1.0": 0, "9.0": 1, "+Inf": 1}
    assert buckets(b="B", c="C") == {"4.0": 1, "+Inf": 1}
    assert promtool_parse_errors(cluster.sandbox, scrape(cluster.head).text) == ""


def test_a_dead_workers_series_expire_and_no_counter_falls(cluster):
    program = "self.c = metrics.Counter('hits'); self.c.inc(3)"
    cluster.run("doomed, survivor = report(program), report(program)", program=program)
    wait_for(lambda: scrape(cluster.head).values("ray_hits_total") == [3, 3])
    cluster.run("ray.kill(doomed)")
    highest, fallen = {}, []

    def one_is_left():
        now = scrape(cluster.head)
        for family in now.families:
            for sample in family.samples if family.type in ("counter", "histogram") else []:
                series = (sample.name, *sorted(sample.labels.items()))
                if sample.value < highest.get(series, 0):
                    fallen.append(series)
                highest[series] = sample.value
        return now.values("ray_hits_total") == [3]

    wait_for(one_is_left, interval=0.5)
    assert fallen == []


def test_node_and_component_figures_match_the_machine(cluster):
    @may_lag()
    def check():
        figures = scrape(cluster.head)
        assert figures.values("ray_node_mem_total_host") == [psutil.virtual_memory().total]
        assert figures.values("ray_node_disk_free") == [
            pytest.approx(psutil.disk_usage("/").free, rel=0.05)
        ]
        for name, kind in [("raylet", "raylet"), ("gcs", "gcs_server")]:
            process = psutil.Process(cluster.pid(kind))
            labels = {"Component": name, "pid": str(process.pid)}
            assert figures.values("ray_component_rss_bytes", **labels) == [
                pytest.approx(process.memory_info().rss, rel=0.05)
            ]
            assert figures.values("ray_component_num_fds", **labels) == [process.num_fds()]
        states = ("ray_cluster_active_nodes", "ray_cluster_idle_nodes")
        return sum(sum(figures.values(state)) for state in states) == 2

    wait_for(check)
    assert not scrape(cluster.worker).find("ray_component_rss_mb", Component="gcs")
    lost = scrape(cluster.head).find("rayscope_lost_total")
    assert not [s for s in lost if s.value and "metric" in s.labels["kind"]]


def test_prometheus_finds_and_scrapes_every_agent(cluster):
    sandbox, port = cluster.sandbox, free_port()
    discovery = sandbox.path / "ray" / "prom_metrics_service_discovery.json"
    job = {
        "job_name": "ray",
        "file_sd_configs": [{"files": [str(discovery)], "refresh_interval": "1s"}],
        **({"authorization": {"credentials": cluster.token}} if cluster.token else {}),
    }
    config = sandbox.path / "prometheus.yml"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    with (sandbox.path / "prometheus.log").open("w") as log:
        prometheus = sandbox.start(
            *("prometheus", f"--config.file={config}", f"--web.listen-address=127.0.0.1:{port}"),
            f"--storage.tsdb.path={sandbox.path / 'tsdb'}",
            stderr=log,
        )

    def query(expression):
        reply = fetch(f"http://127.0.0.1:{port}/api/v1/query", {"query": expression})
        return reply.require_ok().json()["data"]["result"]

    def node_types():
        return sorted(row["metric"]["RayNodeType"] for row in query("ray_node_cpu_count"))

    wait_for(lambda: node_types() == ["head", "worker"])
    wait_for(lambda: query('sum(ray_resources{Name="CPU"}) == 2'))
    wait_for(lambda: query("histogram_quantile(0.5, ray_grpc_server_req_process_time_ms_bucket)"))
    for problem in ("duplicate_timestamp", "out_of_order"):
        own = Scrape(f"http://127.0.0.1:{port}/metrics")
        assert own.values(f"prometheus_target_scrapes_sample_{problem}_total") == [0]
    prometheus.kill()


def test_a_killed_agent_comes_back_on_the_same_ports(cluster):
    agent = cluster.worker
    addresses = (agent.grpc_address, agent.http_url, agent.metrics_url)
    killed = agent.process
    killed.kill()
    wait_for(lambda: agent.process != killed)
    wait_for(lambda: scrape(agent).find("ray_resources", Component="raylet"))
    assert (agent.grpc_address, agent.http_url, agent.metrics_url) == addresses
    assert agent.fetch("/api/healthz").text == "raylet: success\ngcs: success (no local gcs)"


def test_an_address_that_the_gcs_has_lost_is_stored_again(cluster):
    agent = cluster.worker
    key = f"DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX:{agent.node_id}"
    cluster.run("from ray.experimental import internal_kv as kv")
    cluster.run("kv._internal_kv_del(key, namespace='dashboard')", key=key)
    read = "(kv._internal_kv_get(key, namespace='dashboard') or b'').decode()"
    ip, http_port, grpc_port = json.loads(wait_for(lambda: cluster.run(read)))
    assert (f"http://{ip}:{http_port}", f"{ip}:{grpc_port}") == (agent.http_url, agent.grpc_address)


def test_while_the_gcs_hangs_only_the_heads_health_fails(cluster):
    gcs = cluster.pid("gcs_server")
    os.kill(gcs, signal.SIGSTOP)
    try:
        assert cluster.head.fetch("/api/healthz").status == 503
        assert cluster.head.fetch("/api/local_raylet_healthz").text == "success"
        assert cluster.worker.fetch("/api/healthz").status == 200
        assert scrape(cluster.head).values("ray_node_mem_total")
    finally:
        os.kill(gcs, signal.SIGCONT)
    wait_for(lambda: cluster.head.fetch("/api/healthz").text == "raylet: success\ngcs: success")


def test_a_killed_raylet_ends_its_agent_and_drivers_are_told(cluster):
    agent = cluster.worker.process
    cluster.run("import sys; sys.stdout.reconfigure(line_buffering=True)")
    os.kill(cluster.pid("raylet", cluster.worker.node_id), signal.SIGKILL)
    wait_for(lambda: not agent.is_running() or agent.status() == psutil.STATUS_ZOMBIE)
    notice = f"The raylet of node {cluster.worker.node_id} at {cluster.worker.ip} died"
    wait_for(lambda: notice in cluster.driver.log.read_text(), timeout=30)
