import json
import os
import signal
import socket

import pytest

from harness import (
    BIN,
    Cluster,
    Interpreter,
    Sandbox,
    Server,
    command_line,
    free_port,
    frozen,
    wait_for,
)
from harness.doctor import alarms, diagnose, expect, random_name
from harness.native import RAYSCOPE_RUN, NativeCluster, unshare, use_rays_default_auth

STAGE = """
import time

@ray.remote(num_cpus=0, max_retries=0)
def forever():
    time.sleep(1e6)

@ray.remote(num_cpus=0)
class Resident:
    def stay(self):
        time.sleep(1e6)

there = {"resources": {resource: 0.1}}
resident = Resident.options(**there).remote()
held = [forever.options(name=name, **there).remote(), *[resident.stay.remote() for _ in range(400)]]
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        config = {
            "health_check_period_ms": 1000,
            "health_check_timeout_ms": 3000,
            "health_check_initial_delay_ms": 0,
        }
        cluster = NativeCluster(sandbox, dashboard=False, _system_config=config)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            cluster.silent = cluster.add_node(metrics_export_port=taken.getsockname()[1])
            yield cluster


def add_busy_node(cluster):
    name = random_name("node")
    node_id = cluster.add_node(resources={name: 1})
    cluster.run(STAGE, resource=name, name=name)
    wait_for(lambda: cluster.api("tasks", state="RUNNING", node=node_id)["matched"] == 2)
    return node_id, name


def codes(cluster, *words):
    return sorted(
        f["code"] for f in alarms(diagnose(cluster.sandbox, "--ignore", "metrics-missing", *words))
    )


def test_a_frozen_node_before_and_after_the_gcs_gives_it_up(cluster):
    node_id, name = add_busy_node(cluster)
    with frozen(cluster.pid("raylet", node_id)):
        expect(
            cluster.sandbox,
            "node-unresponsive",
            node_id,
            "frozen",
            name,
            modes=["served", "recorded"],
        )
        assert "resources-held" in {gap["code"] for gap in diagnose(cluster.sandbox)["unchecked"]}
        expect(cluster.sandbox, "node-dead", node_id, "froze")
        os.kill(cluster.pid("raylet", node_id), signal.SIGKILL)


def test_a_killed_node_is_one_finding_for_all_that_it_took(cluster):
    node_id, name = add_busy_node(cluster)
    os.kill(cluster.pid("raylet", node_id), signal.SIGKILL)
    expect(
        cluster.sandbox,
        "node-dead",
        node_id,
        "was killed",
        "Lost with it",
        "400 of Resident.stay",
        name,
    )
    assert set(codes(cluster)) == set(codes(cluster, "--direct")) == {"node-dead"}


def test_a_preempted_node(cluster):
    node_id, _ = add_busy_node(cluster)
    cluster.run(
        """
        from ray.core.generated.autoscaler_pb2 import DrainNodeReason
        gcs = ray._private.worker.global_worker.gcs_client
        gcs.drain_node(node_id, DrainNodeReason.DRAIN_NODE_REASON_PREEMPTION, "spot", int(time.time() * 1000) - 1)
        cluster.remove_node(nodes[node_id], allow_graceful=True)
        """,
        node_id=node_id,
    )
    expect(cluster.sandbox, "node-dead", node_id, "was preempted", "Lost with it")


def test_a_node_that_exports_no_metrics(cluster):
    expect(
        cluster.sandbox, "metrics-missing", cluster.silent, "another process holds the metrics port"
    )


def test_out_of_memory_and_a_full_disk(sandbox):
    (sandbox.path / "ray").mkdir()
    mount = [
        *unshare("--mount"),
        "sh",
        "-c",
        f'mount -t tmpfs -o size=200m none {sandbox.path}/ray && exec "$@"',
        "sh",
    ]
    config = {"memory_usage_threshold": 0.001, "min_memory_free_bytes": -1}
    cluster = Cluster(
        sandbox, dashboard=False, prefix=[*mount, *RAYSCOPE_RUN], _system_config=config
    )
    name = random_name("hungry")
    cluster.run(
        """
        import time
        held = ray.remote(max_retries=0)(lambda: time.sleep(1e6)).options(name=name).remote()
        with open(path, "wb") as filler:
            filler.write(bytes(192 << 20))
        """,
        name=name,
        path=str(sandbox.path / "ray" / "filler"),
    )
    expect(sandbox, "out-of-memory", name, "ran out of memory", "The node used", "GB held by pid")
    expect(sandbox, "disk-pressure", cluster.node_ids[0], "% full")
    assert {f["code"] for f in alarms(diagnose(sandbox))} == {"out-of-memory", "disk-pressure"}


def test_with_an_autoscaler_its_node_types_count(sandbox):
    use_rays_default_auth(sandbox)
    sandbox.env["RAY_FAKE_CLUSTER"] = "1"  # Ray's provider that starts nodes on this machine
    config = sandbox.path / "cluster.json"
    node_types = {
        "ray.head.default": {"resources": {"CPU": 1}, "node_config": {}, "max_workers": 0},
        "big": {"resources": {"CPU": 1, "accelerator": 4}, "node_config": {}, "max_workers": 2},
    }
    settings = {
        "cluster_name": "test",
        "max_workers": 2,
        "provider": {
            "type": "fake_multinode",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": node_types,
        "idle_timeout_minutes": 5,
        "file_mounts_sync_continuously": False,
        **{name: {} for name in ("auth", "docker", "file_mounts")},
        **{
            f"{kind}_commands": []
            for kind in (
                "initialization",
                "setup",
                "head_setup",
                "worker_setup",
                "head_start_ray",
                "worker_start_ray",
            )
        },
        **{name: [] for name in ("cluster_synced_files", "rsync_exclude", "rsync_filter")},
    }
    config.write_text(json.dumps(settings))
    port = free_port()
    sandbox.run(
        *(
            BIN / "ray",
            "start",
            "--head",
            f"--port={port}",
            "--include-dashboard=false",
            "--num-cpus=1",
            f"--autoscaling-config={config}",
        ),
        *(f"--object-store-memory={200 << 20}", "--min-worker-port=0", "--max-worker-port=0"),
        *(
            f"--dashboard-agent-listen-port={free_port()}",
            f"--ray-client-server-port={free_port()}",
        ),
    )
    (monitor,) = [
        p
        for p in sandbox.processes()
        if any(word.endswith("/monitor.py") for word in command_line(p))
    ]
    # Held still, so that the request that it can meet stays pending.
    with frozen(monitor.pid):
        Interpreter(sandbox).run(
            """
            import ray
            ray.init(address)
            held = [ray.remote(lambda: 0).options(name=f"needs_{n}", resources={"accelerator": n}).remote() for n in (2, 8)]
            """,
            address=f"127.0.0.1:{port}",
        )
        expect(
            sandbox,
            "infeasible-request",
            "needs_8",
            "more than 4 accelerator",
            "node types",
            modes=["direct"],
        )
        (waiting,) = [f for f in diagnose(sandbox)["findings"] if "needs_2" in f["summary"]]
        assert (waiting["severity"], "autoscaler to add a node" in waiting["summary"]) == (
            "info",
            True,
        )


def test_an_attached_server_with_rays_own_agents(sandbox):
    cluster = Cluster(sandbox, dashboard=False)
    cluster.run(
        "import ctypes; held = ray.remote(max_retries=0)(lambda: ctypes.string_at(0)).options(name='crashes').remote()"
    )
    with Server(cluster):
        expect(sandbox, "worker-crashed", "crashes", "SIGSEGV", modes=["served", "direct"])

        def lacks_only_what_that_agent_cannot_give():
            reasons = {gap["reason"] for gap in diagnose(sandbox)["unchecked"]}
            return len(reasons) == 1 and "Ray's own agent" in reasons.pop()

        wait_for(lacks_only_what_that_agent_cannot_give)
