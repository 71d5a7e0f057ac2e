"""What another host, and a web page, can read of a head that has no token."""

import contextlib
import json
import sys

import pytest

from harness import BIN, Sandbox, wait_for
from harness.native import RAYSCOPE_RUN, TwoHosts, ray_start

HEAD = TwoHosts.HEAD_IP
BROWSER = {"User-Agent": "Mozilla/5.0"}
AGENT_METRICS_PORT = 8080

GET = """
import http.client, json, sys
address, path, headers = json.loads(sys.argv[1])
try:
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request("GET", path, headers=headers)
    reply = connection.getresponse()
    print(json.dumps([reply.status, reply.read().decode()]))
except ConnectionRefusedError:
    print(json.dumps(["closed", ""]))
"""


class Network(TwoHosts):
    def get(self, host, address, path="/api/v1/nodes", **headers):
        """The status, or "closed", and the body."""
        words = [sys.executable, "-S", "-c", GET, json.dumps([address, path, headers])]
        return json.loads(self.sandbox.run(*host, *words).stdout)

    def list_nodes(self, host):
        words = ["list", "nodes", "--address", f"{HEAD}:6379"]
        return self.sandbox.run(*host, BIN / "rayscope", *words)

    def listening(self, program):
        lines = self.sandbox.run(*self.head, "ss", "-Hltnp").stdout.splitlines()
        found = {line.split()[3] for line in lines if f'"{program}' in line}
        return {address.removeprefix("[::ffff:").replace("]", "") for address in found}


@contextlib.contextmanager
def started(*flags, **settings):
    with Sandbox({"RAY_AUTH_MODE": "disabled", **settings}) as sandbox:
        network = Network(sandbox)
        flags = [f"--node-ip-address={HEAD}", f"--metrics-export-port={AGENT_METRICS_PORT}", *flags]
        sandbox.run(*network.head, *RAYSCOPE_RUN, *ray_start("--head", *flags))
        wait_for(lambda: network.list_nodes(network.head).stderr == "")
        network.metrics_port = sandbox.env["DASHBOARD_METRIC_PORT"]
        yield network


@pytest.fixture(scope="module")
def default():
    with started() as network:
        yield network


@pytest.fixture(scope="module")
def opened():
    settings = {"RAYSCOPE_ALLOW_HOSTS": "ray.example.com", "RAYSCOPE_INTAKE_PORT": "9100"}
    with started("--dashboard-host=0.0.0.0", **settings) as network:
        yield network


def test_by_default_only_metrics_and_the_intake_face_the_network(default):
    assert default.listening("rayscope-serve") == {
        "127.0.0.1:8265",
        "127.0.0.1:8266",
        f"{HEAD}:8267",
        f"0.0.0.0:{default.metrics_port}",
    }
    assert default.get(default.head, "127.0.0.1:8266")[0] == 200
    assert default.get(default.worker, f"{HEAD}:8266")[0] == "closed"
    status, body = default.get(default.worker, f"{HEAD}:{default.metrics_port}")
    assert status == 200 and body.startswith("# HELP")


def test_the_cli_on_another_host_reads_directly_and_says_why(default):
    far = default.list_nodes(default.worker)
    assert HEAD in far.stdout
    assert "directly" in far.stderr and "--dashboard-host" in far.stderr


def test_prometheus_reaches_the_heads_metrics_by_any_interface(default):
    for port in (default.metrics_port, default.sandbox.env["AUTOSCALER_METRIC_PORT"]):
        wait_for(lambda p=port: default.get(default.head, f"127.0.0.1:{p}", "/metrics")[0] == 200)
    _, targets = default.get(default.head, "127.0.0.1:8265", "/api/prometheus/sd")
    assert f"{HEAD}:{default.metrics_port}" in json.loads(targets)[0]["targets"]


def test_a_python_hosts_own_port_refuses_a_foreign_name(default):
    before = default.listening("")
    path = "/api/ray/version"
    assert default.get(default.head, "127.0.0.1:8265", path, Host="localhost:8265")[0] == 200
    (port,) = (default.listening("") - before) & default.listening("python")
    assert default.get(default.head, port, path)[0] == 200
    assert default.get(default.head, port, path, Host="evil.example")[0] == 403


def test_an_open_dashboard_opens_the_server(opened):
    assert opened.list_nodes(opened.worker).stderr == ""
    assert f"{HEAD}:9100" in opened.listening("rayscope-serve")


@pytest.mark.parametrize("port", [8265, 8266, "the head's metrics", AGENT_METRICS_PORT])
def test_only_a_browser_with_an_unknown_name_is_refused(opened, port):
    address = f"{HEAD}:{opened.metrics_port if isinstance(port, str) else port}"

    def ask(name, **headers):
        return opened.get(opened.worker, address, "/api/version", Host=name, **headers)

    for name in (address, "ray.example.com", "a-head-svc", "a-head-svc.ns.svc.cluster.local:8265"):
        assert wait_for(lambda n=name: ask(n, **BROWSER)[0] == 200)
    assert ask("a-head-svc.ns:8265", **{"User-Agent": "Go-http-client/1.1"})[0] == 200
    status, body = ask("evil.example", **BROWSER)
    assert status == 403 and "RAYSCOPE_ALLOW_HOSTS" in body


def test_a_dashboard_that_is_off_opens_nothing():
    with started("--dashboard-host=0.0.0.0", "--include-dashboard=false") as network:
        assert network.get(network.worker, f"{HEAD}:8266")[0] == "closed"
