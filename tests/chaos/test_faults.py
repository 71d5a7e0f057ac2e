"""One fault after another, in a seeded order, on one real cluster of three nodes with Redis."""

import json
import os
import random
import signal
import socket
import struct
from urllib.parse import urlsplit

import pytest

from chaos.workload import CODE, SEED, Workload, levels, wait_until_back_at
from harness import Sandbox, frozen, wait_for
from harness.cluster import start_redis
from harness.native import NativeCluster, supervisors


class Chaos(NativeCluster):
    def ask(self, *words):
        return json.loads(self.sandbox.rayscope(*words).stdout)

    def observers(self):
        return [self.server, self.agent().process]


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = Chaos(sandbox, dashboard=False, num_cpus=1, **start_redis(sandbox))
        for _ in range(2):
            cluster.add_node()
        cluster.worker_driver = cluster.connect_driver()
        for driver in (cluster.driver, cluster.worker_driver):
            driver.run(CODE)
        Workload(cluster.worker_driver, cluster.ask, "warm_up").check()
        cluster.levels = [levels(process) for process in cluster.observers()]
        yield cluster


def busy_worker(cluster, work):
    """One that has run the workload's latest task."""
    (task,) = cluster.api("tasks", name=work.name, filter="worker_pid>0", limit=1)["rows"]
    return task["worker_pid"]


def kill_the_server(cluster, work):
    cluster.server.kill()


def freeze_the_server(cluster, work):
    with frozen(cluster.server.pid):
        work.wait_for_its_result()


def kill_an_agent(cluster, work):
    cluster.agent().process.kill()


def kill_a_raylet(cluster, work):
    node_id = cluster.node_ids[-1]
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=False)", node_id=node_id)
    wait_for(lambda: cluster.api(f"nodes/{node_id}")["rows"][0]["state"] == "DEAD")
    cluster.add_node()


def freeze_a_raylet(cluster, work):
    node_id = cluster.node_ids[1]
    with frozen(cluster.pid("raylet", node_id)):
        answer = cluster.api("objects", timeout=4)
        assert answer["partial"] and any(node_id in text for text in answer["warnings"])


def kill_a_worker(cluster, work):
    os.kill(busy_worker(cluster, work), signal.SIGKILL)


def freeze_a_worker(cluster, work):
    with frozen(busy_worker(cluster, work)):
        cluster.api("resources")


def kill_a_driver(cluster, work):
    victim = cluster.connect_driver()
    victim.run(CODE + "add_squares('of_victim', 200)")
    victim.run("refs = [square.options(name='of_victim', num_gpus=1).remote(0) for _ in range(7)]")

    def states():
        return cluster.api("tasks/summary", name="of_victim")["summary"]["state_counts"]

    wait_for(lambda: states() == {"FINISHED": 200, "PENDING_NODE_ASSIGNMENT": 7})
    victim.process.kill()
    wait_for(lambda: states() == {"FINISHED": 200, "FAILED": 7})


def freeze_the_driver(cluster, work):
    with frozen(work.driver.process.pid):
        assert cluster.api("tasks/summary")["partial"] is False
        cluster.api("resources")


def restart_the_gcs(cluster, work):
    """The server ends with its GCS, and a head that starts again starts both."""
    cluster.run("cluster.head_node.kill_gcs_server()")
    wait_for(lambda: not supervisors(cluster.sandbox, "serve"))
    cluster.run("""
        from rayscope._native import launch, server
        head = cluster.head_node
        head.start_gcs_server()
        server.start_beside_rays_head(launch._server_command(head), head)
    """)


def drop_clients_mid_reply(cluster, work):
    server = urlsplit(cluster.server_url)
    paths = [
        "tasks?detail=true&limit=10000",
        "timeline",
        "logs/read?file=raylet.out&follow=true",
    ]
    for _ in range(60):
        with socket.create_connection((server.hostname, server.port), timeout=60) as client:
            head = f"Host: {server.netloc}\r\nAuthorization: Bearer {cluster.token}"
            client.sendall(
                f"GET /api/v1/{work.random.choice(paths)} HTTP/1.1\r\n{head}\r\n\r\n".encode()
            )
            assert client.recv(work.random.randrange(12, 2000)).startswith(b"HTTP/1.1 200")
            reset = struct.pack("ii", work.random.randrange(2), 0)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset)


FAULTS = [
    *(kill_the_server, kill_an_agent, kill_a_raylet, kill_a_worker, kill_a_driver),
    *(freeze_the_server, freeze_a_raylet, freeze_a_worker, freeze_the_driver),
    *(restart_the_gcs, drop_clients_mid_reply),
]
random.Random(SEED).shuffle(FAULTS)


@pytest.mark.parametrize("fault", FAULTS)
def test_counts_stay_exact_and_nothing_leaks(cluster, fault):
    work = Workload(cluster.worker_driver, cluster.ask, fault.__name__)
    work.wait_for_a_seeded_moment()
    fault(cluster, work)
    work.check(attempts_may_fail=fault in (kill_a_raylet, kill_a_worker))
    for level, process in zip(cluster.levels, cluster.observers()):
        wait_until_back_at(level, process)
