import os
import re
from types import SimpleNamespace

from harness.http import fetch
from harness.sandbox import BIN
from harness.waiting import wait_for


class Server:
    """`rayscope serve`, attached to a cluster, or over a recording or an archive."""

    @classmethod
    def of_recording(cls, sandbox, path):
        return cls(SimpleNamespace(sandbox=sandbox, token=None, address=None), "--history", path)

    @classmethod
    def of_archive(cls, sandbox, *words, token=None):
        env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token} if token else None
        alone = SimpleNamespace(sandbox=sandbox, token=token, address=None)
        return cls(alone, "--archive", *words, env=env)

    def __init__(self, cluster, *words, env=None):
        self.token = cluster.token
        self.log = cluster.sandbox.path / f"server-{os.urandom(4).hex()}.log"
        address = ["--address", cluster.address] if cluster.address else []
        command = [BIN / "rayscope", "serve", *address, "--port", 0, *words]
        with self.log.open("w") as log:
            self.process = cluster.sandbox.start(*command, env=env, stdout=log, stderr=log)
        self.url = wait_for(self._announced_url)

    def _announced_url(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"The server exited: {self.log.read_text()}")
        found = re.search(r"http://\S+:\d+", self.log.read_text())
        return found and found.group()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def fetch(self, path, params=None, **options):
        return fetch(self.url + path, params, **{"token": self.token, **options})

    def get(self, path, **params):
        return self.fetch(path, params).require_ok().json()

    def metric(self, series):
        lines = self.fetch("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(series + " "))
