"""A head under `ray start --block`, as on Kubernetes, and a driver that joins it."""

import json

import pytest

from harness import Interpreter, Sandbox, wait_for
from harness.native import (
    RAYSCOPE_RUN,
    Agent,
    ray_start_head,
    supervised,
    supervisors,
    use_rays_default_auth,
)

RUN_A_TASK = "ray.get(ray.remote(lambda: 42).options(name=name).remote())"


@pytest.fixture(scope="module")
def head():
    with Sandbox() as sandbox:
        use_rays_default_auth(sandbox)
        # With task events kept from the GCS, the server knows only what the agent passes on.
        config = json.dumps({"enable_core_worker_task_event_to_gcs": False})
        sandbox.address, start = ray_start_head("--block", f"--system-config={config}")
        log = sandbox.path / "start.log"
        with log.open("w") as out:
            sandbox.blocked = sandbox.start(
                *RAYSCOPE_RUN, *start, stdout=out, stderr=out, env={"PYTHONUNBUFFERED": "1"}
            )
        wait_for(lambda: "--block" in log.read_text())
        # As from another shell, with no RAYSCOPE in its environment.
        sandbox.driver = Interpreter(sandbox)
        sandbox.driver.run("import ray; ray.init(address=at); None", at=sandbox.address)
        yield sandbox


def assert_a_new_task_is_listed(head, name):
    assert head.driver.run(RUN_A_TASK, name=name) == 42
    wait_for(lambda: name in head.rayscope("list", "tasks").stdout)


def test_a_joining_drivers_tasks_reach_the_server(head):
    config = head.driver.run("ray._private.state.state.get_system_config()")
    assert config["enable_core_worker_task_event_to_gcs"] is False
    assert_a_new_task_is_listed(head, "joined")
    assert (head.session_dir / "logs" / "rayscope_server.log").read_text()


@pytest.mark.parametrize("command", ["agent", "serve"])
def test_the_node_outlives_kill_9(head, command):
    node_id = head.driver.run("ray.get_runtime_context().get_node_id()")
    agent = Agent(head, node_id, "127.0.0.1", head.token)
    addresses = (agent.grpc_address, agent.http_url, agent.metrics_url)
    (supervisor,) = supervisors(head, command)
    killed = supervised(supervisor)
    killed.kill()
    wait_for(lambda: supervised(supervisor) != killed)

    wait_for(lambda: agent.fetch("/api/healthz").status == 200)
    assert (agent.grpc_address, agent.http_url, agent.metrics_url) == addresses
    assert_a_new_task_is_listed(head, f"after_{command}")
    assert head.blocked.poll() is None
    assert head.driver.run("[node['Alive'] for node in ray.nodes()]") == [True]


def test_sigterm_ends_everything(head):
    head.driver.exit()
    head.blocked.terminate()
    wait_for(lambda: not head.processes())
