"""The real server and two real agents, with `bench/simulation` in the place of a large cluster."""

import json
import subprocess
from collections import deque
from types import SimpleNamespace

import psutil

from harness.sandbox import BIN, ROOT
from harness.server import Server
from harness.waiting import NotYet, wait_for

TASKS_PER_WAVE = 2000
# More would make the agents spill to disk, as they should only in an outage.
WAVES_UNDER_WAY = 4


class SimulatedCluster:
    """Ray's scalability envelope, divided by `divisor`."""

    def __init__(self, sandbox, divisor):
        self.sandbox = sandbox
        self.token = None
        sandbox.env["RAY_AUTH_MODE"] = "disabled"
        program = ROOT / "build/release/bench/simulation/simulated_cluster"
        self._process = sandbox.start(
            program, divisor, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.shape = self._reply()
        self.address = self.shape.address
        self.event_bytes = 0
        self.server = Server(self, "--native", "--session-dir", sandbox.path)
        self.server_process = psutil.Process(self.server.process.pid)
        self.agents = [self._start_agent(node_id) for node_id in self.shape.real_agents]
        self.command("greet")

    def _start_agent(self, node_id):
        logs = self.sandbox.path / f"logs-{node_id[:8]}"
        logs.mkdir()
        flags = {
            "node-id": node_id,
            "node-ip-address": "127.0.0.1",
            "gcs-address": self.address,
            "node-manager-port": self.shape.raylet_port,
            "session-name": self.shape.session,
            "session-dir": self.sandbox.path,
            "log-dir": logs,
            "grpc-port": 0,
            "listen-port": 0,
            "metrics-export-port": 0,
        }
        words = [f"--{name}={value}" for name, value in flags.items()]
        agent = self.sandbox.start(BIN / "rayscope", "agent", *words, stderr=subprocess.DEVNULL)
        return psutil.Process(agent.pid)

    def _reply(self):
        reply = json.loads(self._process.stdout.readline())
        if reply.get("error") == "its agent has not registered":
            raise NotYet(reply["error"])
        assert "error" not in reply, reply["error"]
        return SimpleNamespace(**reply)

    def command(self, line):
        print(line, file=self._process.stdin, flush=True)
        return self._reply()

    def add_tasks(self, stage, count):
        """Reports `queued`, `running` or `ended` tasks as fast as the server stores them."""
        wait_for(lambda: self.command(f"{stage} 0"))  # the agents have registered
        waves = deque()
        for done in range(0, count, TASKS_PER_WAVE):
            wave = self.command(f"{stage} {min(TASKS_PER_WAVE, count - done)}")
            self.event_bytes += wave.bytes
            waves.append(wave.last_task_id)
            if len(waves) >= WAVES_UNDER_WAY:
                self._wait_until_stored(waves.popleft(), stage)
        for task_id in waves:
            self._wait_until_stored(task_id, stage)

    def _wait_until_stored(self, task_id, stage):
        # By a range, because a get would go to the GCS.
        query = {"filter": [f"task_id>={task_id}", f"task_id<={task_id}"], "columns": "start_time"}

        def is_stored():
            rows = self.server.get("/api/v1/tasks", **query)["rows"]
            return rows and (stage == "queued" or rows[0]["start_time_ms"])

        wait_for(is_stored, timeout=300, interval=0.04)

    def task_counts(self):
        answer = self.server.get("/api/v1/tasks/summary")
        assert answer["lost"] == {}
        return answer["summary"]["state_counts"]
