"""Input past each limit in docs/limits.md is refused, by a server that has little memory."""

import resource
import shutil

import grpc
import psutil
import pytest

from harness import ROOT, Sandbox, Server
from harness.metrics import RawRpc
from harness.simulation import SimulatedCluster

PUSH_TASKS = "/rayscope.Intake/PushTasks"


def peak_mb(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


@pytest.fixture(scope="module")
def server():
    with Sandbox() as sandbox:
        recording = shutil.copy(ROOT / "tests/history/formats/1.rayscope", sandbox.path)
        with Server.of_recording(sandbox, recording) as server:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            yield server


@pytest.mark.parametrize(
    ("path", "query", "cause"),
    [
        ("tasks", {"name": "x" * 32769}, "32768 bytes"),
        ("tasks", {"name": ",".join(map(str, range(501)))}, "500 values"),
        ("tasks", {"filter": ["name!=x"] * 65}, "64 filters"),
        ("tasks", {"columns": ",".join(["name"] * 65)}, "64 columns"),
        ("tasks", {"limit": 10_001}, "10"),
        ("tasks", {"filter": "name~" + "(a{1000}){1000}"}, "repetition"),
        ("tasks", {"filter": "name~" + "(" * 5000}, "missing )"),
        ("tasks", {"name": "x" * 66_000}, "limit"),
        ("sql", {"query": "SELECT " + "(" * 5000 + "1" + ")" * 5000}, "overflow"),
        (
            "sql",
            {
                "query": "WITH r(n) AS (SELECT 1 UNION SELECT randomblob(1e6) FROM r) SELECT count(*) FROM r"
            },
            "256 MiB",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_question_past_a_limit_is_refused(server, path, query, cause):
    reply = server.fetch(f"/api/v1/{path}", query)
    assert reply.status in (400, 413) and cause in reply.text
    assert server.get("/api/v1/tasks")["matched"] > 0


def field(number, body):
    size, length = len(body), b""
    while size >= 0x80:
        size, length = size >> 7, length + bytes([size & 0x7F | 0x80])
    return bytes([number << 3 | 2]) + length + bytes([size]) + body


def test_pushed_events_take_bounded_memory(sandbox):
    cluster = SimulatedCluster(sandbox, 100)
    process = cluster.server_process
    http_port = int(cluster.server.url.rsplit(":", 1)[1])
    listening = {c.laddr.port for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    (port,) = listening - {http_port}
    intake = RawRpc(f"127.0.0.1:{port}")
    with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
        intake(PUSH_TASKS, bytes(33 << 20))

    task_id = field(1, bytes(24))
    # Held all at once, these would take 400 MB and 80 MB.
    dropped = field(2, field(2, task_id) * 300_000)
    spans = field(1, field(11, task_id + field(4, field(4, b"") * 1_000_000)))
    too_large = field(1, field(9, task_id + field(10, bytes(5 << 20))))
    intake(PUSH_TASKS, field(1, dropped + spans + too_large))
    assert cluster.server.metric('rayscope_lost_total{kind="oversized_task_events"}') == 1
    assert peak_mb(process.pid) < 200
