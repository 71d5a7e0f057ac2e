"""Clusters whose nodes run the native agent, and the processes of such a node."""

import contextlib
import json
import os
import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlencode

import psutil

from harness.cluster import Cluster
from harness.http import fetch
from harness.metrics import Scrape
from harness.sandbox import BIN, RAY_VERSION, command_line, free_port
from harness.waiting import wait_for

RAYSCOPE_RUN = (BIN / "rayscope", "run", "--")


def supervisors(sandbox, command):
    """The live supervisors of `command`, which is "agent" or "serve"."""
    found = []
    for process in sandbox.processes():
        with contextlib.suppress(psutil.Error):
            words = process.cmdline()
            # Between fork and exec, a supervisor's child looks the same.
            is_child = process.parent() and process.parent().cmdline() == words
            if words[1:2] == ["supervise"] and command in words[2:4] and not is_child:
                found.append(process)
    return found


def supervised(supervisor):
    """The process that does the work at this moment. Waits for one."""

    def running_child():
        with contextlib.suppress(psutil.Error):
            return next((c for c in supervisor.children() if "supervised" in c.cmdline()), None)

    return wait_for(running_child, interval=0.01)


@dataclass
class Agent:
    """A node's agent, of either kind."""

    sandbox: object
    node_id: str
    ip: str
    token: str | None

    def _port(self, name):
        return int(wait_for((self.sandbox.session_dir / f"{name}_{self.node_id}").read_text))

    @property
    def grpc_address(self):
        return f"{self.ip}:{self._port('metrics_agent_port')}"

    @property
    def http_url(self):
        return f"http://{self.ip}:{self._port('dashboard_agent_listen_port')}"

    @property
    def metrics_url(self):
        return f"http://{self.ip}:{self._port('metrics_export_port')}/metrics"

    @property
    def supervisor(self):
        """None for Ray's own agent."""
        flag = f"--node-id={self.node_id}"
        return next(
            (s for s in supervisors(self.sandbox, "agent") if flag in command_line(s)), None
        )

    @property
    def process(self):
        """Only for a native agent."""
        return supervised(self.supervisor)

    def fetch(self, path, params=None, **options):
        return fetch(self.http_url + path, params, **{"token": self.token, **options})


class NativeCluster(Cluster):
    """A Cluster under `rayscope run`. `add_node(native=False)` gives a node Ray's own agent."""

    def __init__(self, sandbox, **options):
        super().__init__(sandbox, prefix=RAYSCOPE_RUN, **options)

    def add_node(self, native=True, **options):
        if native:
            return super().add_node(**options)
        self.run("""
            from ray._private import services
            hooked = services.start_ray_process
            services.start_ray_process = hooked.__wrapped__
        """)
        try:
            return super().add_node(**options)
        finally:
            self.run("services.start_ray_process = hooked")

    def agent(self, node_id=None):
        node_id = node_id or self.node_ids[0]
        ip = self.run("nodes[node_id].node_ip_address", node_id=node_id)
        return Agent(self.sandbox, node_id, ip, self.token)

    def api(self, path, **params):
        """Asks the server, wherever it listens at this moment."""
        return json.loads(self.sandbox.rayscope("api", f"{path}?{urlencode(params)}").stdout)

    @property
    def server_url(self):
        log = self.sandbox.session_dir / "logs" / "rayscope_server.log"
        return wait_for(lambda: re.findall(r"serving on (\S+)", log.read_text()))[-1]

    def server_metric(self, series, **labels):
        return sum(Scrape(f"{self.server_url}/metrics", self.token).values(series, **labels))

    @property
    def server(self):
        """The process of the server on the head."""
        (supervisor,) = supervisors(self.sandbox, "serve")
        return supervised(supervisor)


def use_rays_default_auth(sandbox):
    """For clusters that are started without `Cluster`."""
    if RAY_VERSION >= (2, 59):
        sandbox.env.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))


def ray_start(*words):
    """The words of a `ray start` that is small and takes no fixed port."""
    return [
        *(BIN / "ray", "start", "--num-cpus=1", f"--object-store-memory={200 << 20}"),
        *("--min-worker-port=0", "--max-worker-port=0"),
        f"--dashboard-agent-listen-port={free_port()}",
        *words,
    ]


def ray_start_head(*words):
    """The address and the command of a head with no dashboard."""
    port = free_port()
    words = ray_start("--head", f"--port={port}", "--include-dashboard=false", *words)
    return f"127.0.0.1:{port}", [*words, f"--ray-client-server-port={free_port()}"]


def unshare(*flags):
    return ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags]


# Goes before a command that runs `ray stop`, which ends every Ray process that it can see.
# The shell is there to reap orphans.
OWN_PID_NAMESPACE = [
    *unshare("--pid", "--fork", "--kill-child", "--mount-proc"),
    *("bash", "-c", '"$@"; exit $?', "init"),
]


class TwoHosts:
    """Two network namespaces with a cable between them and no route out.

    `head` and `worker` go before a command. The worker has a Ray temp folder of its own.
    """

    HEAD_IP = "10.213.0.1"
    WORKER_IP = "10.213.0.2"

    def __init__(self, sandbox):
        self.sandbox = sandbox
        # Lets a node join from another address. Ray's look-up of a route finds none in here.
        sandbox.env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
        self.worker_temp = sandbox.path / "worker"
        self.worker_temp.mkdir()
        (sandbox.path / "ray").mkdir()
        _, self.head = self._hold(*unshare("--net", "--mount"))
        pid, self.worker = self._hold(*self.head, "unshare", "--net", "--mount")
        sandbox.run(*self.worker, "mount", "--bind", self.worker_temp, sandbox.path / "ray")
        cable = ["ip", "link", "add", "cable", "type", "veth", "peer", "name", "cable"]
        sandbox.run(*self.head, *cable, "netns", pid)
        for host, ip in [(self.head, self.HEAD_IP), (self.worker, self.WORKER_IP)]:
            script = f"ip link set lo up && ip addr add {ip}/30 dev cable && ip link set cable up"
            sandbox.run(*host, "sh", "-c", script)

    def _hold(self, *command):
        holder = psutil.Process(self.sandbox.start(*command, "sleep", "infinity").pid)
        wait_for(lambda: holder.name() == "sleep", timeout=10)
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        enter = ["nsenter", f"--target={holder.pid}", *user, "--net", "--mount"]
        return holder.pid, [*enter, f"--wd={self.sandbox.path}"]
