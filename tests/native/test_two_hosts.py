"""A head and a worker on separate networks, where a wrong bind address shows. With mutual TLS."""

import json

import pytest

from harness import BIN, Interpreter, Sandbox, wait_for
from harness.native import RAYSCOPE_RUN, TwoHosts, ray_start, use_rays_default_auth

ADDRESS = f"{TwoHosts.HEAD_IP}:6379"


def use_tls(sandbox):
    key, certificate = sandbox.path / "key.pem", sandbox.path / "certificate.pem"
    names = f"DNS:localhost,IP:127.0.0.1,IP:{TwoHosts.HEAD_IP},IP:{TwoHosts.WORKER_IP}"
    sandbox.run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=ray"),
        *("-addext", f"subjectAltName={names}", "-keyout", key, "-out", certificate),
    )
    sandbox.env.update(
        RAY_USE_TLS="1",
        RAY_TLS_SERVER_KEY=str(key),
        RAY_TLS_SERVER_CERT=str(certificate),
        RAY_TLS_CA_CERT=str(certificate),
    )


@pytest.fixture(scope="module")
def hosts():
    with Sandbox({"RAYSCOPE_HEAD": "stock"}) as sandbox:
        use_rays_default_auth(sandbox)
        use_tls(sandbox)
        hosts = TwoHosts(sandbox)
        # With task events kept from the GCS, the server knows only what the agents pass on.
        config = json.dumps({"enable_core_worker_task_event_to_gcs": False})
        head = ["--head", f"--node-ip-address={hosts.HEAD_IP}", f"--system-config={config}"]
        sandbox.run(*hosts.head, *RAYSCOPE_RUN, *ray_start(*head))
        worker = [f"--address={ADDRESS}", f"--node-ip-address={hosts.WORKER_IP}"]
        sandbox.run(*hosts.worker, *RAYSCOPE_RUN, *ray_start(*worker, '--resources={"far": 1}'))
        (hosts.worker_logs,) = hosts.worker_temp.glob("session_2*/logs")
        yield hosts


def ray_on_head(hosts, *words):
    return hosts.sandbox.run(*hosts.head, BIN / "ray", *words, "--address", ADDRESS).stdout


def test_the_workers_tasks_reach_the_server(hosts):
    driver = Interpreter(hosts.sandbox, hosts.worker)
    node_id = driver.run(
        """
        import ray
        ray.init(address=address, _node_ip_address=ip)
        where = ray.remote(lambda: ray.get_runtime_context().get_node_id())
        ray.get(where.options(name="far_away", resources={"far": 1}).remote())
        """,
        address=ADDRESS,
        ip=hosts.WORKER_IP,
    )

    def listed_from(host):
        words = ["list", "tasks", "--address", ADDRESS, "--format", "json"]
        output = hosts.sandbox.run(*host, BIN / "rayscope", *words).stdout
        return all(text in output for text in ("far_away", node_id, "FINISHED"))

    wait_for(lambda: listed_from(hosts.head))
    wait_for(lambda: listed_from(hosts.worker))


def test_ray_logs_reads_the_workers_files(hosts):
    (hosts.worker_logs / "far.log").write_text("only on the worker\n")
    words = ["logs", "cluster", "far.log", "--node-ip", hosts.WORKER_IP]
    assert "only on the worker\n" in wait_for(lambda: ray_on_head(hosts, *words))


def test_the_workers_cluster_events_reach_a_dashboard_on_the_heads_loopback(hosts):
    event = {
        "event_id": "a1" * 18,
        "source_type": "RAYLET",
        "severity": "WARNING",
        "message": "seen far away",
        "timestamp": 1_700_000_000,
        "custom_fields": {},
    }
    with (hosts.worker_logs / "events" / "event_RAYLET.log").open("a") as events:
        print(json.dumps(event), file=events)
    wait_for(lambda: "seen far away" in ray_on_head(hosts, "list", "cluster-events"))
