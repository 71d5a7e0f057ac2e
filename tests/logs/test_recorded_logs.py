"""What a recording keeps of logs, and what it must not."""

import json
import shlex
import socket
from datetime import datetime, timedelta

import pytest

from harness import BIN, Sandbox, free_port, wait_for
from harness.http import fetch
from harness.interpreter import Interpreter
from harness.native import (
    OWN_PID_NAMESPACE,
    RAYSCOPE_RUN,
    NativeCluster,
    ray_start_head,
    supervised,
    supervisors,
    use_rays_default_auth,
)

RECORDED = ("--history", "latest")

SECRETS = """
import linecache, os

@ray.remote(num_cpus=0)
class Talker:
    def say(self, text):
        print(text, flush=True)

    def count(self):
        for n in range(3000):
            print(f"line {n:05d} " + "." * 40, flush=True)

@ray.remote(num_cpus=0, max_retries=0)
def fail(message):
    raise ValueError(message)

@ray.remote(num_cpus=0, max_retries=0)
def fail_in_a_mapping():
    source = 'dict({"env_vars": {**os.environ}}, x=1 / 0)'
    linecache.cache["job.py"] = (len(source), None, [source + "\\n"], "job.py")
    eval(compile(source, "job.py", "eval"), {"os": os})
"""

FLOOD = """
import sys, ray
ray.init(address=sys.argv[1], log_to_driver=False)

@ray.remote
class Flood:
    def pour(self):
        for n in range(100):
            sys.stdout.write(f"{n:099d}\\n" * 10_000)
        print("the last line", flush=True)

flood = Flood.options(name="flood", lifetime="detached").remote()
ray.get(flood.pour.remote())
"""


@pytest.fixture(scope="module")
def cluster():
    env = {
        "RAY_ROTATION_MAX_BYTES": "20000",
        "RAY_ROTATION_BACKUP_COUNT": "20",
        "RAY_MAX_APPLICATION_ERROR_LENGTH": "500",
        "RUNTIME_ENV_RETRY_TIMES": "1",
    }
    with Sandbox(env) as sandbox:
        cluster = NativeCluster(sandbox, auth=True, dashboard=False)
        cluster.run(SECRETS)
        yield cluster


def said(done):
    return [line for line in done.stdout.splitlines() if not line.startswith(":")]


def test_a_log_that_ray_rotated_reads_as_one(cluster):
    cluster.run("ray.get((counter := Talker.options(name='counter').remote()).count.remote())")
    lines = [f"line {n:05d} " + "." * 40 for n in range(3000)]

    def read(*words):
        return cluster.sandbox.rayscope("logs", "actor", "counter", *words)

    wait_for(lambda: said(read("--tail", -1)) == lines, timeout=20)
    assert read("--tail", -1).stderr == ""
    assert said(read()) == lines[-1000:]
    wait_for(lambda: said(read("--tail", -1, *RECORDED)) == lines, timeout=20)


def test_a_log_by_its_actors_name_from_a_time_on(cluster):
    def read(*words):
        return said(cluster.sandbox.rayscope("logs", "diarist", *words))

    cluster.run("ray.get((diarist := Talker.options(name='diarist').remote()).say.remote('early'))")
    wait_for(lambda: read(*RECORDED) == ["early"], timeout=20)
    since = datetime.now().replace(microsecond=0) + timedelta(seconds=1)
    wait_for(lambda: datetime.now() > since)
    cluster.run("ray.get(diarist.say.remote('late'))")
    assert read("--since", f"{since:%H:%M:%S}") == ["late"]
    assert read("--since", "1h") == read() == ["early", "late"]
    wait_for(lambda: read("--since", f"{since:%H:%M:%S}", *RECORDED) == ["late"], timeout=20)


def test_a_recording_is_found_by_a_clock_time_and_its_advice_reads_it(cluster):
    cluster.run("ray.wait([fail.options(name='coloured').remote('\\x1b[31mred\\x1b[0m alert')])")
    (recording,) = cluster.sandbox.rayscope_json("history")
    started = datetime.fromtimestamp(recording["started_ms"] / 1000)
    assert f"{started:%H:%M}" in cluster.sandbox.rayscope("history").stdout

    def finding():
        words = ["doctor", "--history", f"{started:%H:%M}", "--format", "json"]
        findings = json.loads(cluster.sandbox.rayscope(*words, check=False).stdout)["findings"]
        return next((each for each in findings if "coloured" in each["summary"]), None)

    found = wait_for(finding, timeout=20)
    assert "ValueError: red alert" in found["evidence"]
    command = next(text for text in found["remedy"].split("`") if text.startswith("rayscope "))
    assert command.endswith(f"--history {recording['path']}")
    assert cluster.sandbox.rayscope(*shlex.split(command)[1:]).stdout


def test_masking_leaves_a_traceback_its_exception(cluster):
    task_id = cluster.run("ray.wait([ref := fail_in_a_mapping.remote()]); ref.task_id().hex()")
    (task,) = wait_for(
        lambda: cluster.sandbox.rayscope_json(
            "list", "tasks", "-f", f"task_id={task_id}", "--state", "FAILED", "--detail"
        )
    )
    assert '{"env_vars": {**os.environ}}, x=1 / 0)' in task["error_message"]
    assert task["error_message"].endswith("ZeroDivisionError: division by zero")


def test_no_secret_is_in_an_answer_or_an_export_and_live_logs_are_exact(cluster):
    sandbox = cluster.sandbox
    host = f"127.0.0.1:{free_port()}"
    cluster.run(
        """
        talker = Talker.options(name="talker", runtime_env={"env_vars": env}).remote()
        ray.get(talker.say.remote(f"{token} {env['COLOUR']} {env['HF_TOKEN']}"))
        unbuilt = Talker.options(runtime_env={"working_dir": url}).remote()
        refs = [
            fail.options(runtime_env={"py_modules": [url]}).remote(""),
            fail.remote(f"https://me:{'ZqZ' * 200}@host/a"),
            fail.remote(str({"env_vars": {"A": "ZqZ" * 200, "B": "ZqZ"}})),
            unbuilt.say.remote(""),
        ]
        ray.wait(refs, num_returns=len(refs)); None
        """,
        env={"HF_TOKEN": "hf_ZqZ_ZqZ_ZqZ_ZqZ", "COLOUR": "turquoise"},
        url=f"https://me:ZqZ-password@{host}/a.zip",
        token=cluster.token,
    )
    cluster.connect_driver(runtime_env={"env_vars": {"INDEX": f"https://me:ZqZ@{host}"}}).exit()

    def talk(*words):
        return said(sandbox.rayscope("logs", "actor", "talker", *words))

    masked = f"{'*' * len(cluster.token)} turquoise {'*' * 18}"
    wait_for(lambda: talk(*RECORDED) == [masked], timeout=30)
    assert talk() == [f"{cluster.token} turquoise hf_ZqZ_ZqZ_ZqZ_ZqZ"]
    # These halves travel apart.
    for half, recorded in [("hf_ZqZ_Zq", "hf_ZqZ_Zq"), ("Z_ZqZ_ZqZ\n", "*" * 18 + "\n")]:
        with (sandbox.session_dir / "logs" / "slow.log").open("a") as file:
            file.write(half)
        wait_for(
            lambda text=recorded: (
                sandbox.rayscope("logs", "raw", "slow.log", *RECORDED).stdout == text
            ),
            timeout=30,
        )
    wait_for(lambda: sandbox.rayscope("logs", "grep", rf"me:\*{{12}}@{host}", *RECORDED))
    wait_for(lambda: len(cluster.api("tasks", filter="name=fail", state="FAILED")["rows"]) == 3)

    for resource in ("tasks", "actors", "runtime-envs", "jobs"):
        for way in ([], ["--direct"], RECORDED):
            answer = sandbox.rayscope("list", resource, "--detail", "--format", "json", *way).stdout
            assert "ZqZ" not in answer and "qZq" not in answer, (resource, way)
            assert resource not in ("tasks", "actors") or f"me:<hidden>@{host}" in answer
    for resource in ("tasks", "actors", "runtime_envs", "jobs"):
        reply = fetch(f"{cluster.server_url}/api/v0/{resource}?detail=1", token=cluster.token)
        assert (reply.status, "ZqZ" in reply.text) == (200, False)
    shown = sandbox.rayscope("list", "actors", "--detail", "--format", "json", "--show-env-vars")
    assert "ZqZ-password" in shown.stdout

    export = sandbox.path / "export.rayscope"
    assert "are masked" in sandbox.rayscope("history", "export", "-o", export).stderr
    assert b"ZqZ" not in export.read_bytes()
    found = sandbox.rayscope(
        "logs", "grep", f"ZqZ|{cluster.token}", "--history", export, check=False
    )
    assert (found.returncode, found.stdout) == (1, "")


def test_the_end_of_a_flood_is_recorded_when_ray_stops(sandbox):
    use_rays_default_auth(sandbox)
    shell = Interpreter(sandbox, OWN_PID_NAMESPACE)
    shell.run("import subprocess")
    before = sandbox.processes()
    address, start = ray_start_head()
    for words in (
        [*RAYSCOPE_RUN, *start],
        [sandbox.python, "-c", FLOOD, address],
        [BIN / "ray", "stop"],
    ):
        shell.run("subprocess.check_call(words)", words=[str(word) for word in words])
    wait_for(lambda: sandbox.processes() == before)

    done = sandbox.rayscope("logs", "actor", "flood", "--tail", -1, *RECORDED)
    lines = said(done)
    assert lines.pop() == "the last line"
    assert {len(line) for line in lines} == {99}
    assert (len(lines) < 1_000_000) == ("has a gap" in done.stderr)


def test_a_head_whose_raylet_aborts_at_start_leaves_its_logs(sandbox):
    use_rays_default_auth(sandbox)
    port = free_port()
    _, start = ray_start_head(f"--node-manager-port={port}")
    with socket.create_server(("127.0.0.1", port)):
        starting = sandbox.start(*RAYSCOPE_RUN, *start)
        wait_for(lambda: str(port) in sandbox.rayscope("logs", "raylet", "--err", *RECORDED).stdout)
    server = supervised(supervisors(sandbox, "serve")[0])
    starting.kill()  # it would wait 30 s for the raylet
    (logs,) = sandbox.path.glob("ray/session_2*/logs")
    assert not (logs / "dashboard_agent.log").exists()
    (gcs,) = [process for process in sandbox.processes() if process.name() == "gcs_server"]
    with (logs / "raylet.out").open("a") as file:
        file.write("just before the server stops\n")
    gcs.kill()
    wait_for(lambda: server not in sandbox.processes())

    for words, name in [(["raylet", "head"], "raylet.out"), (["gcs"], "gcs_server.out")]:
        recorded = sandbox.rayscope("logs", *words, "--tail", -1, *RECORDED).stdout
        assert recorded == (logs / name).read_text()
    assert [node["node_id"] for node in sandbox.rayscope_json("logs", *RECORDED)] == ["head"]
    (finding,) = json.loads(
        sandbox.rayscope("doctor", "--format", "json", *RECORDED, check=False).stdout
    )["findings"]
    assert finding["code"] == "head-failed"
    assert str(port) in "\n".join(finding["evidence"])
