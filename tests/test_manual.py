"""The manual's commands for a running cluster, as they are printed but for the ids."""

import re
import shlex
import subprocess

import pytest

from harness import BIN, ROOT, Sandbox, wait_for
from harness.native import NativeCluster

WORKLOAD = """
import sys

@ray.remote(num_cpus=0)
class Trainer:
    def step(self):
        print("out of memory")
        print("on stderr", file=sys.stderr)
        return os.getpid()

actors = [
    Trainer.options(name="trainer-0").remote(),
    Trainer.options(name="trainer", namespace="prod").remote(),
]
task = ray.remote(lambda: print("from a task")).remote()
[ray.get([task, actors[0].step.remote(), actors[1].step.remote()])[1], task.task_id().hex()]
"""
# These start clusters or call AWS, as the tests in native/ and cloudwatch/ do.
ELSEWHERE = ("rayscope run ", "rayscope cloudwatch ")


def printed_commands():
    pages = "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", pages, re.M | re.S)).splitlines()
    return sorted(
        {
            shlex.join(shlex.split(line, comments=True))
            for line in lines
            if line.startswith("rayscope ") and not line.startswith(ELSEWHERE)
        }
    )


@pytest.fixture(scope="module")
def cluster():
    with Sandbox() as sandbox:
        cluster = NativeCluster(sandbox, dashboard=False)
        pid, task_id = cluster.run(WORKLOAD)
        job_id = cluster.run("ray.get_runtime_context().get_job_id()")
        cluster.real_for_printed = {
            "66703da2": task_id[:8],
            "4242": str(pid),
            "02000000": job_id,
            "raysubmit_abc": job_id,
            "NODE": cluster.node_ids[0],
            "HEAD:6379": cluster.address,
        }
        wait_for(lambda: sandbox.rayscope("logs", "task", task_id).stdout)
        wait_for(
            lambda: sandbox.rayscope("logs", "actor", "trainer-0", "--history", "latest").stdout
        )
        yield cluster


@pytest.mark.parametrize("command", printed_commands())
def test_a_printed_command_runs(cluster, command):
    words = [cluster.real_for_printed.get(word, word) for word in shlex.split(command)[1:]]
    if words[0] == "serve":
        # Neither the printed port, nor the place of the cluster's own server.
        words = [word for word in words if word not in ("--port", "8266")] + ["--port", "0"]
        words += [] if "--history" in words else ["--show-env-vars"]
    elif not {"--follow", "--watch"} & set(words):
        ran = cluster.sandbox.rayscope(*words, check=False)
        # The test's job is a driver, which has no log of its own.
        assert ran.returncode == 0 or (words[:2] == ["logs", "job"] and "terminal" in ran.stderr), (
            ran
        )
        return
    process = cluster.sandbox.start(
        BIN / "rayscope", *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    first_line = process.stdout.readline()
    assert first_line and "error" not in first_line.lower() and process.poll() is None
    process.kill()
