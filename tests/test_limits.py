"""Input past each limit in docs/limits.md is refused, by a server that has little memory."""

import contextlib
import resource
import shutil
import socket

import grpc
import psutil
import pytest

from harness import BIN, ROOT, Sandbox, Server, wait_for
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


def repeated(count, letter="a"):
    return f"printf('%.*c', {count}, '{letter}')"


MANY_KEYS = """(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000)
                SELECT json_group_object('{}' || i, 1) FROM n)"""

# Each is one step for SQLite, or a run of steps with no check between them, and takes minutes.
SLOW_EXPRESSIONS = {
    "instr": f"instr({repeated(8_000_000)}, {repeated(4_000_000)} || 'b')",
    "replace": f"replace({repeated(8_000_000)}, {repeated(4_000_000)} || 'b', '')",
    "like": f"{repeated(8_000_000)} LIKE '%' || {repeated(40_000)} || 'b'",
    "glob": f"{repeated(8_000_000)} GLOB '*' || {repeated(40_000)} || 'b'",
    "trim": f"trim({repeated(1_000_000)}, {repeated(1_000_000, 'b')} || 'a')",
    "json_patch": f"json_patch({MANY_KEYS.format('a')}, {MANY_KEYS.format('b')})",
    "many calls": f"(WITH t(x) AS MATERIALIZED (SELECT {repeated(100_000)})"
    + f" SELECT {' + '.join(['instr(x, substr(x, 50000) || 0)'] * 300)} FROM t)",
}


@pytest.mark.parametrize("name", SLOW_EXPRESSIONS)
def test_sql_stops_at_its_timeout_whatever_it_is_doing(server, name):
    query = {"query": f"SELECT {SLOW_EXPRESSIONS[name]}", "timeout": 1}
    reply = server.fetch("/api/v1/sql", query, timeout=20)
    assert reply.status == 504 and "timeout" in reply.text
    assert psutil.Process(server.process.pid).children() == []


def test_sql_ends_with_the_command_that_asked(sandbox):
    recording = ROOT / "tests/history/formats/1.rayscope"
    words = ["--history", shutil.copy(recording, sandbox.path), "--timeout", 600]
    command = sandbox.start(BIN / "rayscope", "sql", f"SELECT {SLOW_EXPRESSIONS['trim']}", *words)
    wait_for(psutil.Process(command.pid).children)
    command.kill()
    wait_for(lambda: not sandbox.processes())


def test_an_answer_is_cut_by_its_size_as_json(server):
    control_characters = f"replace({repeated(4_000_000)}, 'a', char(1))"
    answer = server.get(
        "/api/v1/sql", query=f"SELECT {control_characters} FROM (VALUES (1), (2), (3))"
    )
    assert answer["truncated"] and len(answer["rows"]) == 2


def test_clients_that_do_not_read_take_bounded_memory(sandbox):
    cluster = SimulatedCluster(sandbox, 100)
    cluster.add_tasks("ended", 10_000)
    server = cluster.server
    path = "/api/v1/tasks?limit=10000&detail=true&timeout=120"
    assert len(server.fetch(path).body) > 8_000_000
    with contextlib.ExitStack() as stack:
        idlers = []
        for _ in range(40):
            address = ("127.0.0.1", int(server.url.rsplit(":", 1)[1]))
            idlers.append(stack.enter_context(socket.create_connection(address, timeout=120)))
            idlers[-1].sendall(f"GET {path} HTTP/1.1\r\n\r\n".encode())
        assert {idler.recv(12) for idler in idlers} <= {b"HTTP/1.1 200", b"HTTP/1.1 429"}
        assert len(wait_for(lambda: server.get(path))["rows"]) == 10_000
        assert server.metric("rayscope_http_slow_clients_cut_off_total") > 0
    assert peak_mb(cluster.server_process.pid) < 550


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
