"""A Ray newer than any that rayscope knows, made by changing a copy of the installed one."""

import ast
import importlib.metadata
import importlib.util
import json
import re
import sys
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from harness import RAY_VERSION, ROOT, Cluster, command_line, wait_for
from harness.native import RAYSCOPE_RUN, NativeCluster, supervisors
from rayscope._native.compatibility.hook_points import POINTS

pytestmark = pytest.mark.skipif(
    RAY_VERSION < (2, 61), reason="only the newest known Ray can pass for a newer one"
)

INSTALLED = Path(importlib.util.find_spec("ray").origin).parent
NEW_VERSION = "2.99.0"
RUN_A_TASK = "ray.get(ray.remote(lambda: ray.__version__).options(name='version').remote())"
# Decides as the start of a node would, and starts none.
DECIDE = "import ray; from rayscope._native import launch; print(bool(launch._go_native()))"


class RayCopy:
    """Symbolic links to the installed Ray, with real files for those that are changed."""

    def __init__(self, sandbox):
        self.path = sandbox.path / "site" / "ray"
        self.path.parent.mkdir()
        self.path.symlink_to(INSTALLED)
        sandbox.env["PYTHONPATH"] = str(self.path.parent)

    def write(self, name, content):
        folder = self.path
        for part in Path(name).parts:
            if folder.is_symlink():
                source = folder.resolve()
                folder.unlink()
                folder.mkdir()
                # With a link to __pycache__, changed modules would be compiled into the original.
                for entry in set(source.iterdir()) - {source / "__pycache__"}:
                    (folder / entry.name).symlink_to(entry)
            folder /= part
        (self.path / name).unlink()
        (self.path / name).write_bytes(content)

    def replace(self, name, old, new):
        content = (self.path / name).read_bytes()
        assert old.encode() in content
        self.write(name, content.replace(old.encode(), new.encode()))

    def change_proto(self, module, change):
        """`change` edits the FileDescriptorProto of a generated module."""
        name = f"core/generated/{module}_pb2.py"
        literal = re.search(r"AddSerializedFile\((b'.*')\)", (self.path / name).read_text())[1]
        file = FileDescriptorProto.FromString(ast.literal_eval(literal))
        change(file)
        self.replace(name, literal, repr(file.SerializeToString()))

    def set_version(self, version):
        self.replace("_version.py", f'"{importlib.metadata.version("ray")}"', f'"{version}"')


@pytest.fixture
def new_ray(sandbox):
    copy = RayCopy(sandbox)
    copy.set_version(NEW_VERSION)
    return copy


def named(declarations, name):
    (found,) = [one for one in declarations if one.name == name]
    return found


def lifecycle_event(file):
    return named(file.message_type, "TaskLifecycleEvent")


def said(text):
    return [line for line in text.splitlines() if line.startswith("rayscope:")]


def test_a_new_ray_that_only_adds_goes_native(sandbox, new_ray):
    def add(file):
        lifecycle_event(file).field.add(name="new", number=99, type=FieldDescriptorProto.TYPE_BOOL)

    new_ray.change_proto("events_task_lifecycle_event", add)
    new_ray.change_proto(
        "common", lambda file: named(file.enum_type, "ErrorType").value.add(name="NEW", number=99)
    )
    cluster = NativeCluster(sandbox, dashboard=False)
    assert said(cluster.driver.log.read_text()) == []
    assert f"--ray-version={NEW_VERSION}" in cluster.agent().supervisor.cmdline()
    assert cluster.run(RUN_A_TASK) == NEW_VERSION
    wait_for(lambda: cluster.api("tasks", name="version", state="FINISHED")["rows"])
    assert cluster.api("health")["ray_version"] == NEW_VERSION
    # The check ran in a process of its own.
    assert cluster.run("import sys; 'ray.dashboard.head' in sys.modules") is False


def rename_a_hook_point(ray):
    for name in ("_private/node.py", "_private/worker.py"):
        ray.replace(name, "should_redirect_logs", "redirects_logs")
    return "ray._private.node.Node.should_redirect_logs is missing"


def renumber_a_field(ray):
    def renumber(file):
        named(lifecycle_event(file).field, "worker_pid").number = 77

    ray.change_proto("events_task_lifecycle_event", renumber)
    return "ray.rpc.events.TaskLifecycleEvent.worker_pid is `int32 = 77` and not `int32 = 7`"


@pytest.mark.parametrize("change", [rename_a_hook_point, renumber_a_field])
def test_a_new_ray_that_differs_stays_stock_and_the_difference_is_named(sandbox, new_ray, change):
    difference = change(new_ray)
    cluster = Cluster(sandbox, dashboard=False, prefix=RAYSCOPE_RUN)
    assert cluster.run(RUN_A_TASK) == NEW_VERSION
    (line,) = said(cluster.driver.log.read_text())
    assert re.fullmatch(
        rf"rayscope: Ray {NEW_VERSION} is newer than \d+\.\d+, and its {re.escape(difference)}; "
        "Ray's own agent will run.",
        line,
    )
    assert supervisors(sandbox, "agent") == supervisors(sandbox, "serve") == []
    wait_for(lambda: any("ray::DashboardAgent" in command_line(p) for p in sandbox.processes()))
    config = cluster.run("ray._private.state.state.get_system_config()")
    assert not [name for name in config if "aggregator" in name or "batch" in name]
    assert not cluster.run("hasattr(ray._private.services.start_ray_process, '__wrapped__')")
    cluster.run("import sys; sys.excepthook(OSError, OSError(), None)")
    assert not list(sandbox.session_dir.glob("logs/driver-*.err"))


def test_each_kind_of_difference_is_found(sandbox, new_ray):
    modules = "dashboard/modules"
    for name, old, new in [
        ("_private/node.py", "self._ray_params", "self._parameters"),
        ("_private/services.py", "env_updates", "environment"),
        ("_private/services.py", "--grpc-port=", "--rpc-port="),
        ("core/src/ray/gcs/gcs_server", "events_send_batch_size", "events_push_batch_size"),
        ("dashboard/agent.py", "import argparse", "import argparse; NEW_PORT_NAME = 'new_port'"),
        ("_private/ray_constants.py", 'ADDRESS = "dashboard"', 'ADDRESS = "head"'),
        (f"{modules}/job/job_agent.py", "_agent.log_dir", "_agent.log_folder"),
        (f"{modules}/reporter/reporter_agent.py", "self._log_dir", "self._logs"),
        (f"{modules}/reporter/gpu_profile_manager.py", "ip_address", "node_ip"),
        ("dashboard/head.py", "await self._setup_metrics()", "None"),
        (
            "dashboard/head.py",
            "async def _setup_metrics",
            "_setup_metrics = len\n    async def old",
        ),
        (f"{modules}/serve/serve_head.py", "import asyncio", "1 / 0"),
    ]:
        new_ray.replace(name, old, new)

    def change_reporter(file):
        named(named(file.service, "LogService").method, "ListLogs").server_streaming = True
        named(named(file.service, "ReporterService").method, "HealthCheck").name = "Ping"
        lines = named(named(file.message_type, "StreamLogRequest").field, "lines")
        lines.type = FieldDescriptorProto.TYPE_FLOAT

    def change_common(file):
        named(named(file.enum_type, "TaskStatus").value, "FAILED").number = 99

    new_ray.change_proto("reporter", change_reporter)
    new_ray.change_proto("common", change_common)
    listed = sandbox.run(sys.executable, "-m", "rayscope._native.compatibility")
    found = json.loads(listed.stdout)
    expected = [
        "Node has no attribute _ray_params",
        "start_ray_process has other parameters (got an unexpected keyword argument 'env_updates')",
        "services does not use --grpc-port=",
        "GCS_SERVER_EXECUTABLE has no system config task_events_send_batch_size",
        "agent has a new *_PORT_NAME of 'new_port'",
        "DASHBOARD_ADDRESS is 'head' and not 'dashboard'",
        "JobAgent needs an attribute log_folder",
        "MemoryProfiling needs an attribute _logs",
        "GpuProfilingManager has other parameters",
        "DashboardHead does not call self._setup_metrics",
        "_setup_metrics is not a coroutine function",
        "ServeHead cannot be imported (ZeroDivisionError",
        "LogService.ListLogs is `(ray.rpc.ListLogsRequest) returns (stream ray.rpc.ListLogsReply)`",
        "ReporterService.HealthCheck is missing",
        "StreamLogRequest.lines is `float = 3` and not `int32 = 3`",
        "TaskStatus.FAILED is `99` and not `12`",
    ]
    assert [text for text in expected if not any(text in one for one in found)] == []
    assert len(found) == len(expected), found


def test_a_check_that_crashes_leaves_ray_stock_and_a_known_ray_is_not_checked(sandbox):
    def decide():
        done = sandbox.run(*RAYSCOPE_RUN, sys.executable, "-c", DECIDE)
        return done.stdout.strip(), said(done.stderr)

    ray = RayCopy(sandbox)
    ray.write("dashboard/head.py", b"import os; os._exit(9)")
    ray.set_version("2.61.9")
    assert decide() == ("True", [])
    ray.replace("_version.py", '"2.61.9"', '"3.0.0.dev0"')
    answer, (line,) = decide()
    assert answer == "False"
    assert "checking it failed (its process ended with code 9)" in line


def test_import_ray_survives_the_loss_of_a_method_that_the_hook_wraps(sandbox, new_ray):
    new_ray.replace("_private/node.py", "start_head_processes", "start_head")
    (line,) = said(sandbox.run(*RAYSCOPE_RUN, sys.executable, "-c", "import ray").stderr)
    assert "starts its nodes in an unknown way" in line
    assert "start_head_processes" in line


def test_all_that_the_hosts_import_from_ray_is_checked():
    imported = [
        f"{node.module}.{name.name}"
        for path in (ROOT / "python/rayscope/_native").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ray.")
        for name in node.names
    ]
    checked = [point.replace(":", ".") + "." for point in POINTS]
    assert len(imported) > 10
    assert [name for name in imported if not any(c.startswith(name + ".") for c in checked)] == []
