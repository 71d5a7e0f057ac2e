"""A head node as people start it: `ray start --head`, with the dashboard's port."""

import contextlib
import secrets
import sys

import psutil

from harness.http import fetch
from harness.native import RAYSCOPE_RUN, ray_start, supervised, supervisors
from harness.sandbox import free_port


class StartedHead:
    def __init__(self, sandbox, *flags, auth, prefix=RAYSCOPE_RUN, host="127.0.0.1"):
        self.sandbox = sandbox
        self.token = secrets.token_hex(32) if auth else None
        sandbox.env["RAY_AUTH_MODE"] = "token" if auth else "disabled"
        if auth:
            sandbox.env["RAY_AUTH_TOKEN"] = self.token
        port, self.dashboard_port, client_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{port}"
        self.dashboard = f"http://127.0.0.1:{self.dashboard_port}"
        self.client_address = f"ray://127.0.0.1:{client_port}"
        words = ray_start(
            "--head",
            f"--port={port}",
            f"--dashboard-host={host}",
            f"--dashboard-port={self.dashboard_port}",
            f"--ray-client-server-port={client_port}",
            *flags,
        )
        self.output = sandbox.run(*prefix, *words).stdout

    def fetch(self, path, params=None, **options):
        return fetch(self.dashboard + path, params, **{"token": self.token, **options})

    def ray(self, *words, **options):
        return self.sandbox.run("ray", *words, **options).stdout

    def python(self, code, **options):
        return self.sandbox.run(sys.executable, "-c", code, **options).stdout

    @property
    def server(self):
        (supervisor,) = supervisors(self.sandbox, "serve")
        return supervised(supervisor)

    def observers(self):
        """The processes of the head and the agents, of either kind, and their descendants."""
        marks = ("dashboard.py", "ray::DashboardAgent", "dashboard/agent.py", "supervise")
        found = set()
        for process in self.sandbox.processes():
            with contextlib.suppress(psutil.Error):
                if any(word.endswith(marks) for word in process.cmdline()[:3]):
                    found |= {process, *process.children(recursive=True)}
        return found

    def python_observers(self):
        found = []
        for process in self.observers():
            with contextlib.suppress(psutil.Error):
                if "python" in process.exe():
                    found.append(process)
        return found
