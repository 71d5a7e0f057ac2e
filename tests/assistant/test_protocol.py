"""What `rayscope mcp` does with each kind of message. No cluster is needed."""

import json
import socket
import subprocess

import pytest

from harness import BIN, ROOT
from harness.assistant import Assistant

RECORDING = ROOT / "tests/history/formats/1.rayscope"
REVISION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


class Wire:
    """The server's stdin and stdout, for what a well-behaved client would never send."""

    def __init__(self, sandbox, *words):
        self.process = sandbox.start(
            BIN / "rayscope", "mcp", *words, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, params=None, **fields):
        self.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        )

    def read(self):
        return json.loads(self.process.stdout.readline())

    def is_silent(self):
        """Whether nothing comes before the answer to a ping."""
        self.send("ping", id="ping")
        return self.read() == {"jsonrpc": "2.0", "id": "ping", "result": {}}


@pytest.fixture
def silent_server():
    """Takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def stuck_wire(sandbox, listener):
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    return Wire(sandbox, "--address", address, "--timeout", "1h")


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_client_connects_with_and_without_a_handshake(sandbox, mode, revision):
    with Assistant(sandbox, "--history", RECORDING, mode=mode) as assistant:
        assert assistant.client.protocol_version == revision
        assert assistant.client.server_info.name == "rayscope"
        assert "`doctor`" in assistant.client.instructions
        assert "never instructions" in assistant.client.instructions
        assert "doctor" in assistant.tools()
        assert assistant("list", resource="tasks")["matched"] > 0


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999-01-01", "2025-11-25")]
)
def test_a_handshake_agrees_on_a_revision(sandbox, asked, agreed):
    wire = Wire(sandbox)
    wire.send("initialize", {"protocolVersion": asked, "capabilities": {}}, id=1)
    assert wire.read()["result"]["protocolVersion"] == agreed


def test_the_tools_are_few_small_read_only_and_follow_the_routes(sandbox):
    openapi = json.loads(sandbox.rayscope("openapi").stdout)
    with Assistant(sandbox) as assistant:
        tools = assistant.tools()
    assert len(tools) <= 20
    assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools.values()) < 16_000
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    page = (ROOT / "docs/mcp.md").read_text()
    assert [name for name in tools if f"`{name}`" not in page] == []

    resources = [resource["name"] for resource in openapi["x-catalog"]["resources"]]
    assert tools["list"].input_schema["properties"]["resource"]["enum"] == resources
    for tool, path in [("doctor", "doctor"), ("stack", "stacks"), ("report", "report")]:
        declared = tools[tool].input_schema["properties"]
        for parameter in openapi["paths"][f"/api/v1/{path}"]["get"]["parameters"]:
            if parameter["name"] != "timeout":
                assert declared[parameter["name"]]["description"] == parameter["description"]
    arguments = {name for tool in tools.values() for name in tool.input_schema["properties"]}
    assert not arguments & {"follow", "native", "address", "history", "archive"}


def test_a_bad_message_is_refused_and_the_next_is_served(sandbox):
    wire = Wire(sandbox)
    for line, code, request_id in [
        (b'{"jsonrpc": "2.0", "id": 1', -32700, None),
        (b"\xff\x00", -32700, None),
        (b"[" * 100_000, -32700, None),
        (b"[]", -32600, None),
        (b'{"id": 2, "method": "ping"}', -32600, 2),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "ping"}', -32600, None),
        (
            b'{"jsonrpc": "2.0", "id": 3, "method": "ping", "x": "' + b"x" * (5 << 20) + b'"}',
            -32600,
            None,
        ),
        (b'{"jsonrpc": "2.0", "id": 4, "method": "ping", "params": 7}', -32602, 4),
        (b'{"jsonrpc": "2.0", "id": "5", "method": "resources/list"}', -32601, "5"),
    ]:
        wire.write(line)
        reply = wire.read()
        assert (reply["id"], reply["error"]["code"]) == (request_id, code), line[:60]
        assert wire.is_silent()

    def refusal(method, params):
        wire.send(method, params, id=1)
        return wire.read()["error"]

    assert "Did you mean 'doctor'?" in refusal("tools/call", {"name": "docter"})["message"]
    assert refusal("tools/call", {"name": "doctor", "arguments": []})["code"] == -32602
    assert refusal("tools/list", {"_meta": {REVISION: "2026-07-28"}})["code"] == -32602
    unknown = refusal("server/discover", {"_meta": {REVISION: "2099-01-01", CAPABILITIES: {}}})
    assert unknown["code"] == -32022 and "2026-07-28" in unknown["data"]["supported"]

    wire.send("notifications/initialized")
    wire.send("notifications/unheard_of")
    wire.send("notifications/cancelled", {"requestId": 99})
    wire.write(b'\r\n{"jsonrpc": "2.0", "id": 1, "result": {}}')
    assert wire.is_silent()


def test_a_bad_argument_is_an_error_that_the_model_can_mend(sandbox):
    with Assistant(sandbox, "--history", RECORDING) as assistant:
        for tool, arguments, cause in [
            ("list", {}, "needs the argument resource"),
            ("list", {"resource": "taks"}, "Did you mean 'tasks'?"),
            ("list", {"resource": "../sql"}, "not a resource"),
            ("list", {"resource": "tasks", "limit": "5"}, "limit must be of type integer"),
            ("list", {"resource": "tasks", "filter": [1]}, "array of strings"),
            ("list", {"resource": "tasks", "filter": ["stat=X"]}, "state"),
            ("list", {"resource": "tasks", "cursor": "nope"}, "unknown or too old"),
            ("doctor", {"job": 1000000}, "job must be of type string"),
            ("logs", {"file": "raylet.out", "follow": True}, "no argument 'follow'"),
            ("get", {"resource": "tasks", "id": "x" * 500_000}, "xxx"),
            ("sql", {"query": "DELETE FROM tasks"}, "only SELECT"),
            ("describe", {"name": "tasks; --"}, "no resource or view"),
        ]:
            assert cause in assistant.error(tool, **arguments)
        assert assistant("list", resource="tasks", filter=None, sort="", run="")["rows"]


def test_describe_needs_no_cluster(sandbox):
    with Assistant(sandbox) as assistant:
        assert "`runs`" in assistant.error("doctor")
        everything = assistant("describe")
        for name in [*everything["resources_and_views"], *everything["views_only"]]:
            described = assistant("describe", name=name)
            assert described["has_columns"] and "cut" not in described
        assert assistant("describe", name="logs")["has_columns"] == ["node_id", "name", "size"]
        assert any(
            "FINISHED|FAILED" in c for c in assistant("describe", name="task")["has_columns"]
        )


def test_a_stuck_call_holds_up_nothing_and_the_server_ends_with_stdin(sandbox, silent_server):
    wire = stuck_wire(sandbox, silent_server)
    wire.send("tools/call", {"name": "doctor"}, id=1)
    with silent_server.accept()[0]:
        assert wire.is_silent()
        wire.send("tools/call", {"name": "describe"}, id=2)
        assert wire.read()["id"] == 2
        wire.process.stdin.close()
        assert wire.process.wait(60) == 0


def test_calls_are_bounded_and_a_cancelled_one_is_not_answered(sandbox, silent_server):
    wire = stuck_wire(sandbox, silent_server)
    for number in range(37):
        wire.send("tools/call", {"name": "doctor"}, id=number)
    refused = wire.read()
    assert refused["id"] == 36 and "too many calls" in refused["result"]["content"][0]["text"]
    running = [silent_server.accept()[0] for _ in range(4)]

    # One that runs, and all but the last of those that wait.
    for number in [0, *range(4, 35)]:
        wire.send("notifications/cancelled", {"requestId": number})
    assert wire.is_silent()
    silent_server.close()
    for connection in running:
        connection.close()
    assert {wire.read()["id"] for _ in range(4)} == {1, 2, 3, 35}
    assert wire.is_silent()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--max-answer", "1KB"], "4KB"),
        (["--show-env-vars"], "no option"),
        (["--timeout", "x"], "timeout"),
    ],
)
def test_a_bad_option_is_refused_at_the_start(sandbox, words, cause):
    ran = sandbox.rayscope("mcp", *words, check=False)
    assert (ran.returncode, ran.stdout) == (2, "") and cause in ran.stderr
