"""Ray's flags for the dashboard, and rayscope's own settings for the head."""

import socket

import psutil
import pytest

from harness import Interpreter, fetch, wait_for
from harness.head import StartedHead
from harness.native import RAYSCOPE_RUN, supervisors

JOIN = """
import ray
ray.init(address=at)
from ray._private.node import Node
from ray._private.parameter import RayParams
options = {"object_store_memory": 200 << 20, "dashboard_agent_listen_port": 0}
second = Node(RayParams(gcs_address=at, num_cpus=1, node_ip_address="127.0.0.2", **options))
"""


def listening(process):
    found = process.net_connections("tcp")
    return {tuple(each.laddr) for each in found if each.status == psutil.CONN_LISTEN}


def test_the_dashboards_host_and_the_hosts_idle_time(sandbox):
    sandbox.env["RAYSCOPE_HOST_IDLE_TIME"] = "1s"
    head = StartedHead(sandbox, auth=False, host="127.0.0.7")
    head.dashboard = f"http://127.0.0.7:{head.dashboard_port}"
    assert ("127.0.0.7", head.dashboard_port) in listening(head.server)
    assert f"127.0.0.7:{head.dashboard_port}" in head.output

    gate = sandbox.path / "gate"
    wait = f"until [ -e {gate} ]; do sleep 0.1; done"
    head.ray("job", "submit", "--no-wait", "--submission-id=held", "--", "sh", "-c", wait)
    (job_host,) = head.python_observers()
    assert head.fetch("/api/serve/applications/").status == 200
    # Serve's host has come and gone, so the job's has been idle for longer.
    wait_for(lambda: head.python_observers() == [job_host])
    gate.touch()
    wait_for(lambda: not head.python_observers())
    assert head.fetch("/api/jobs/held").json()["status"] == "SUCCEEDED"


def test_no_dashboard_and_a_dead_nodes_keys(sandbox):
    head = StartedHead(sandbox, "--include-dashboard=false", auth=False)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", head.dashboard_port))
    assert head.python_observers() == []

    driver = Interpreter(sandbox, RAYSCOPE_RUN)
    driver.run(JOIN, at=head.address)
    keys = "len(ray.experimental.internal_kv._internal_kv_list('DASHBOARD_AGENT_ADDR_NODE_ID', namespace='dashboard'))"
    wait_for(lambda: driver.run(keys) == 2)
    driver.run("second.kill_raylet()")
    wait_for(lambda: driver.run(keys) == 1)


def test_rays_own_head_stays_when_asked_for(sandbox):
    sandbox.env["RAYSCOPE_HEAD"] = "stock"
    head = StartedHead(sandbox, auth=False)
    assert head.python_observers() and supervisors(sandbox, "serve")
    assert head.fetch("/api/version").status == 200
    assert fetch(f"{head.dashboard}/api/v1/nodes").status == 404
    assert len(sandbox.rayscope_json("list", "nodes")) == 1
