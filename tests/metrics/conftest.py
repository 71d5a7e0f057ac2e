import subprocess

import pytest

from harness import BIN, free_port, wait_for
from harness.metrics import HEALTH_CHECK, RawRpc, Scrape

NODE_ID = "ab" * 28


class LoneAgent:
    """`rayscope agent` with no raylet and no GCS: their ports are closed."""

    def __init__(self, sandbox, *flags, env=None, prefix=()):
        self.folder = sandbox.path / "session"
        self.folder.mkdir(exist_ok=True)
        self.process = sandbox.start(
            *(*prefix, BIN / "rayscope", "agent", f"--node-id={NODE_ID}"),
            *("--node-ip-address=127.0.0.1", "--listen-port=0", "--ray-version=2.61.0"),
            *(f"--gcs-address=127.0.0.1:{free_port()}", f"--node-manager-port={free_port()}"),
            *(f"--session-dir={self.folder}", f"--log-dir={self.folder}", *flags),
            env={"RAY_AUTH_MODE": "disabled", "REPORTER_UPDATE_INTERVAL_MS": "100", **(env or {})},
            stdin=subprocess.PIPE,
        )

    def port(self, name):
        return int(wait_for((self.folder / f"{name}_{NODE_ID}").read_text, interval=0.01))

    @property
    def log(self):
        return (self.folder / "dashboard_agent.log").read_text()

    @property
    def metrics_url(self):
        return f"http://127.0.0.1:{self.port('metrics_export_port')}/metrics"

    @property
    def http_url(self):
        return f"http://127.0.0.1:{self.port('dashboard_agent_listen_port')}"

    def rpc(self, token=None):
        return RawRpc(f"127.0.0.1:{self.port('metrics_agent_port')}", token)

    def scrape(self):
        return Scrape(self.metrics_url)

    def is_well(self):
        return self.rpc()(HEALTH_CHECK) == b"" and self.scrape().values("ray_node_mem_total")


@pytest.fixture
def lone_agent(sandbox):
    return lambda *flags, **options: LoneAgent(sandbox, *flags, **options)
