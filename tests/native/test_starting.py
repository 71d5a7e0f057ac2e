"""Each way to start Ray gives it the native agent and server, and each way to stop it ends them."""

import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness import BIN, Interpreter, command_line, wait_for
from harness.native import (
    OWN_PID_NAMESPACE,
    RAYSCOPE_RUN,
    ray_start_head,
    supervised,
    supervisors,
    use_rays_default_auth,
)

EVENTS = "enable_core_worker_ray_event_to_aggregator"
CONFIG = "ray._private.state.state.get_system_config()"
INIT = """
import ray
ray.init(num_cpus=1, object_store_memory=200 << 20, include_dashboard=False, **options); None
"""
RUN_A_TASK = "ray.get(ray.remote(lambda: 42).options(name=name).remote())"


def test_ray_init_then_shutdown(sandbox):
    use_rays_default_auth(sandbox)
    driver = Interpreter(sandbox, env={"RAYSCOPE": "1"})
    driver.run(INIT, options={"_system_config": {"task_events_max_num_task_in_gcs": 1234}})
    config = driver.run(CONFIG)
    assert (config[EVENTS], config["task_events_max_num_task_in_gcs"]) == (True, 1234)
    assert "enable_core_worker_task_event_to_gcs" not in config
    (agent,) = supervisors(sandbox, "agent")
    (server,) = supervisors(sandbox, "serve")
    working = supervised(agent)

    # Ctrl-C in an interactive Python goes to its whole process group.
    driver.run("import signal; signal.signal(signal.SIGINT, lambda *_: None); None")
    os.killpg(driver.process.pid, signal.SIGINT)
    assert driver.run(RUN_A_TASK, name="after_interrupt") == 42
    assert (supervised(agent), supervisors(sandbox, "serve")) == (working, [server])

    driver.run("ray.shutdown()")
    wait_for(lambda: [process.pid for process in sandbox.processes()] == [driver.process.pid])


@pytest.mark.parametrize("wakes", [True, False])
def test_a_driver_gives_a_slow_server_some_time_to_see_its_end(sandbox, wakes):
    use_rays_default_auth(sandbox)
    driver = Interpreter(sandbox, RAYSCOPE_RUN)
    driver.run(INIT, options={})
    log = sandbox.session_dir / "logs" / "rayscope_server.log"
    wait_for(lambda: "serving on" in log.read_text())
    wait_for(lambda: sandbox.rayscope("get", "job", "01000000").stderr == "")
    server = supervised(*supervisors(sandbox, "serve"))
    children = psutil.Process(driver.process.pid).children

    def waits_or_has_left():
        has_left = driver.process.poll() is not None
        return has_left or any("record-job-end" in command_line(child) for child in children())

    server.suspend()
    with ThreadPoolExecutor() as pool:
        exited = pool.submit(driver.exit)
        wait_for(waits_or_has_left if wakes else exited.done, interval=0.01)
        with contextlib.suppress(psutil.NoSuchProcess):
            server.resume()
        exited.result()
    assert driver.process.returncode == 0
    (run,) = wait_for(
        lambda: [run for run in sandbox.rayscope_json("history") if run["state"] != "RECORDING"]
    )
    assert run["jobs"][0]["status"] == ("SUCCEEDED" if wakes else "INTERRUPTED")


def test_a_run_whose_driver_exits_with_an_error_has_failed(sandbox):
    use_rays_default_auth(sandbox)
    driver = Interpreter(sandbox, RAYSCOPE_RUN)
    driver.run(INIT, options={})
    wait_for(lambda: sandbox.rayscope("get", "job", "01000000").stderr == "")
    driver.process.terminate()  # Ray's handler calls sys.exit(15)
    assert driver.process.wait(60) == 15
    (run,) = wait_for(
        lambda: [run for run in sandbox.rayscope_json("history") if run["state"] != "RECORDING"]
    )
    assert run["outcome"] == "FAILED"
    assert "code 15" in run["cause"]


@pytest.mark.parametrize(
    ("env", "before", "reason"),
    [
        ({}, "import ray; ray.__version__ = '2.53.0'", "needs Ray 2.54 or later, not 2.53.0"),
        ({"RAYSCOPE_BINARY": "/bin/false"}, "pass", "binary cannot be run"),
    ],
)
def test_rays_own_agent_runs_where_ours_cannot(sandbox, env, before, reason):
    use_rays_default_auth(sandbox)
    driver = Interpreter(sandbox, RAYSCOPE_RUN, env=env)
    driver.run(before)
    driver.run("""
        from ray.cluster_utils import Cluster
        cluster = Cluster()
        cluster.add_node(include_dashboard=False, dashboard_agent_listen_port=0); None
    """)
    assert EVENTS not in driver.run("cluster.global_state.get_system_config()")
    assert supervisors(sandbox, "agent") == supervisors(sandbox, "serve") == []
    wait_for(lambda: any("ray::DashboardAgent" in command_line(p) for p in sandbox.processes()))
    (said,) = [line for line in driver.log.read_text().splitlines() if "rayscope:" in line]
    assert reason in said


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_ray_stop_ends_everything(sandbox, flags):
    use_rays_default_auth(sandbox)
    shell = Interpreter(sandbox, OWN_PID_NAMESPACE)
    assert shell.run("import os, subprocess; os.getppid()") == 1
    before = sandbox.processes()
    _, start = ray_start_head()
    shell.run("subprocess.check_call(words)", words=[str(w) for w in (*RAYSCOPE_RUN, *start)])
    assert len(supervisors(sandbox, "agent")) == len(supervisors(sandbox, "serve")) == 1
    shell.run("subprocess.check_call(words)", words=[str(BIN / "ray"), "stop", *flags])
    wait_for(lambda: sandbox.processes() == before)
    assert sandbox.rayscope_json("history")[0]["state"] == ("KILLED" if flags else "ENDED")
    report = sandbox.rayscope("doctor", "--history", "latest", check=False).stdout
    assert ("cluster-killed: The cluster was killed: its GCS died" in report) == bool(flags)


def test_a_killed_driver_leaves_no_rayscope_process(sandbox):
    use_rays_default_auth(sandbox)
    driver = Interpreter(sandbox, RAYSCOPE_RUN)
    driver.run(INIT, options={})
    assert supervisors(sandbox, "agent")
    driver.process.kill()
    wait_for(lambda: not [p for p in sandbox.processes() if "rayscope" in p.name()])
