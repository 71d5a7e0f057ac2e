import json
import os
import signal

import pytest

from harness import RAY_VERSION, Cluster, Sandbox, frozen, may_lag, wait_for

WORKLOAD = """
import time
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

@ray.remote
def f():
    time.sleep(1e6)

@ray.remote(num_cpus=1, num_gpus=1)
class Trainer:
    pass

group = ray.util.placement_group([{"CPU": 2, "tpu-ish": 1}], name="pool")
ray.get(group.ready())
inside = PlacementGroupSchedulingStrategy(group)
held = [Trainer.remote(), *[f.remote() for _ in range(3)]]
held += [f.options(name="g", num_cpus=0.5, resources={"tpu-ish": 0.25}, scheduling_strategy=inside).remote()]
held += [f.options(num_gpus=9).remote() for _ in range(2)]
held += [ray.util.placement_group([{"GPU": 4}] * 2, strategy="SPREAD", name="huge")]
held += [ray.put(bytes(60_000_000)) for _ in range(5)]
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox(
        {"RAY_prestart_worker_first_driver": "0", "RAY_enable_worker_prestart": "0"}
    ) as sandbox:
        cluster = Cluster(sandbox, dashboard=False, num_cpus=8, num_gpus=4)
        cluster.add_node(num_cpus=8, resources={"tpu-ish": 2})
        cluster.run(WORKLOAD)
        yield cluster


def test_resources_and_who_holds_them(cluster):
    @may_lag()
    def settled():
        lines = cluster.sandbox.rayscope("resources", "--detail").stdout.splitlines()
        assert lines[0].startswith("CPU 4.5/16 (+1.5 reserved and idle), GPU 1/4, memory")
        assert lines[1:3] == ["  Trainer, {CPU: 1, GPU: 1} * 1", "  f, {CPU: 1} * 3"]
        assert lines[3].startswith("  g, {CPU: 0.5, tpu-ish: 0.25} * 1, in placement group")
        assert "  {CPU: 1, GPU: 9} * 2, which no node can fit" in lines
        return "\n".join(lines)

    text = wait_for(settled, timeout=40)
    assert "spilled so far" in text
    assert (
        "(pool): CPU 2 reserved, 0.5 used, 1.5 idle; tpu-ish 1 reserved, 0.25 used, 0.75 idle"
        in text
    )
    assert "(huge): {GPU: 4} * 2, SPREAD" in text


def test_resources_by_node_and_in_the_sdk(cluster):
    nodes = {node["node_id"]: node for node in cluster.sandbox.rayscope_json("resources")["nodes"]}
    assert nodes[cluster.node_ids[1]]["resources"]["tpu-ish"] == {
        "total": 2,
        "used": 0.25,
        "reserved": 1,
        "idle": 0.75,
    }
    assert cluster.sandbox.rayscope("resources", "--per-node").stdout.count("/8") == 2
    assert (
        cluster.run("from rayscope import state; state.get_resources().resources['GPU']['used']")
        == 1
    )


def health(cluster, *words):
    done = cluster.sandbox.rayscope("health-check", "--format", "json", *words, check=False)
    return done.returncode, {
        check["node_id"]: check["status"] for check in json.loads(done.stdout)["checks"]
    }


def test_a_healthy_cluster_and_its_versions(cluster):
    text = cluster.sandbox.rayscope("cluster-health").stdout
    assert text.startswith(f"Healthy: 3 of 3 checks passed. Ray {RAY_VERSION[0]}.{RAY_VERSION[1]}")
    assert "Python 3." in text
    assert cluster.run("from rayscope import state; state.health_check().healthy")
    assert health(cluster, "--component", "ray_client_server")[0] == 1


def test_a_drained_node_is_no_fault(cluster):
    node_id = cluster.add_node()
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=True)", node_id=node_id)
    wait_for(lambda: health(cluster)[1][node_id] == "DRAINED")
    assert health(cluster)[0] == 0


def test_a_frozen_gcs(cluster):
    with frozen(cluster.pid("gcs_server")):
        assert health(cluster, "--timeout", 1) == (3, {})


def test_frozen_is_told_from_killed_before_the_gcs_notices_either(cluster):
    head, second = cluster.node_ids[:2]
    raylet = cluster.pid("raylet", second)
    with frozen(raylet):
        code, statuses = health(cluster)
        assert (code, statuses[head], statuses[second]) == (1, "OK", "TIMED_OUT")
        assert health(cluster, "--component", "gcs") == (0, {None: "OK"})
    os.kill(raylet, signal.SIGKILL)
    wait_for(lambda: health(cluster)[1][second] == "REFUSED", timeout=5)
    assert cluster.sandbox.rayscope_json("get", "node", second)["state"] == "ALIVE"
    assert health(cluster)[0] == 1
