"""`rayscope run`, the .pth file and the supervisor, with no cluster."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from harness import BIN, wait_for
from harness.native import RAYSCOPE_RUN, supervised
from rayscope._native.launch import with_task_events, with_whole_errors

LOADED = "import sys; print(*sorted(sys.modules))"
IS_HOOKED = "import ray; print(hasattr(ray._private.node.Node.start_ray_processes, '__wrapped__'))"
EVENTS = "enable_core_worker_ray_event_to_aggregator"


@pytest.mark.parametrize("env", [{}, {"RAYSCOPE": "0"}, {"RAYSCOPE": ""}])
def test_the_installed_package_changes_nothing_by_itself(sandbox, env):
    assert "rayscope" not in sandbox.run(sys.executable, "-c", LOADED, env=env).stdout
    assert sandbox.run(sys.executable, "-c", IS_HOOKED, env=env).stdout == "False\n"


def test_run_hooks_ray(sandbox):
    assert sandbox.run(*RAYSCOPE_RUN, sys.executable, "-c", IS_HOOKED).stdout == "True\n"


def test_a_python_that_never_imports_ray_loads_only_the_hook(sandbox):
    plain = sandbox.run(sys.executable, "-c", LOADED).stdout.split()
    hooked = sandbox.run(*RAYSCOPE_RUN, sys.executable, "-c", LOADED).stdout.split()
    assert set(hooked) - set(plain) == {"rayscope", "rayscope._native"}


def test_run_passes_on_words_and_the_exit_code(sandbox):
    script = 'echo "$RAYSCOPE|$1|$2"; exit 7'
    done = sandbox.rayscope("run", "--", "sh", "-c", script, "sh", "a b", "--help", check=False)
    assert (done.returncode, done.stdout) == (7, "1|a b|--help\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run"], "name a command"),
        (["run", "--"], "name a command"),
        (["run", "--head"], "no option '--head'"),
        (["run", "--", "no-such-program"], "cannot run 'no-such-program'"),
        (["supervise", "list"], "usage"),
        (["supervised", "agent"], "children of"),
        (["ray-support"], "usage"),
        (["record-job-end"], "usage"),
    ],
)
def test_a_bad_command_line_names_the_cause(sandbox, words, cause):
    done = sandbox.rayscope(*words, check=False)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("versions", "is_too_old", "is_known"),
    [
        (["2.53.9", "2.6.1"], True, False),
        (["2.54.0", "2.58.1", "2.61.3", "2.60.0rc1"], False, True),
        (["2.62.0", "3.0.0.dev0", "unknown"], False, False),
    ],
)
def test_the_binary_tells_the_hook_which_versions_it_knows(sandbox, versions, is_too_old, is_known):
    for version in versions:
        answer = json.loads(sandbox.rayscope("ray-support", version).stdout)
        assert (answer["is_too_old"], answer["is_known"]) == (is_too_old, is_known)


def test_the_users_choice_of_task_events_wins(monkeypatch):
    config = {"task_events_max_num_task_in_gcs": 5}
    batch = "task_events_send_batch_size"
    assert with_task_events(config) == {EVENTS: True, batch: 100_000, **config}
    assert config == {"task_events_max_num_task_in_gcs": 5}
    assert with_task_events({EVENTS: False, batch: 7}) == {EVENTS: False, batch: 7}
    monkeypatch.setenv(f"RAY_{batch}", "7")
    monkeypatch.setenv(f"RAY_{EVENTS}", "0")
    assert with_task_events({}) == {EVENTS: False}


def test_the_users_choice_of_error_length_wins(monkeypatch):
    length = "RAY_MAX_APPLICATION_ERROR_LENGTH"
    assert with_whole_errors({"OTHER": "1"}) == {length: "16000", "OTHER": "1"}
    monkeypatch.setenv(length, "100")
    assert with_whole_errors(None) == {}


@pytest.fixture
def failing(sandbox):
    """The supervisor of an agent that cannot start, and the process that owns the supervisor."""
    owner = sandbox.start("sleep", "infinity")
    log = sandbox.path / "supervisor.log"
    with log.open("w") as out:
        command = [BIN / "rayscope", "supervise", f"--owner={owner.pid}", "agent", "--grpc-port=x"]
        supervisor = sandbox.start(*command, stderr=out)
    wait_for(lambda: log.read_text().count("starting it again") >= 3)
    return supervisor, owner


def test_a_supervisor_outlives_its_failing_child_until_told_to_stop(failing):
    supervisor, _ = failing
    supervisor.terminate()
    assert supervisor.wait(30) == 0


def test_a_supervisor_ends_with_its_owner(failing):
    supervisor, owner = failing
    owner.kill()
    owner.wait()
    assert supervisor.wait(30) == 0


def test_an_agent_that_cannot_start_gives_way_to_rays(sandbox):
    script = sandbox.path / "agent.py"
    script.write_text("import sys; print(*sys.argv[1:])")
    added = [f"--python={sys.executable}", f"--agent-script={script}", "--ray-version=2.54.0"]
    done = sandbox.rayscope("supervise", "agent", *added, "--grpc-port=x", "--head")
    assert done.stdout == "--grpc-port=x --head\n"
    assert "Ray's own agent will run" in done.stderr


@pytest.fixture
def lone_agent(sandbox):
    """The supervisor of an agent with no cluster, with a pipe on stdin as a raylet would give it."""
    flags = {
        "node-id": "ab" * 28,
        "node-ip-address": "127.0.0.1",
        "gcs-address": "127.0.0.1:1",
        "listen-port": 0,
        **dict.fromkeys(["session-dir", "temp-dir", "log-dir"], sandbox.path),
    }
    supervisor = sandbox.start(
        *(BIN / "rayscope", "supervise", "agent"),
        *(f"--{name}={value}" for name, value in flags.items()),
        env={
            "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
            "RAY_AUTH_MODE": "disabled",
        },
        stdin=subprocess.PIPE,
    )
    wait_for(lambda: list(sandbox.path.glob("metrics_agent_port_*")))
    return supervisor


def test_the_end_of_stdin_ends_the_agent_and_so_the_supervisor(sandbox, lone_agent):
    lone_agent.stdin.close()
    assert lone_agent.wait(30) == 0
    assert not sandbox.processes()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_even_a_frozen_child_ends_with_its_supervisor(sandbox, lone_agent, sent):
    supervised(psutil.Process(lone_agent.pid)).suspend()
    lone_agent.send_signal(sent)
    wait_for(lambda: not sandbox.processes())
