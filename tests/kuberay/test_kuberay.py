"""examples/deploy/kuberay.yaml and the job routes, by KubeRay's own code. See `make test-kuberay`."""

import secrets

import pytest
import yaml

from harness import BIN, ROOT, Sandbox, wait_for
from harness.head import StartedHead
from harness.http import fetch
from harness.s3 import S3
from harness.sandbox import free_port

CHECKS = ROOT / "build/kuberay-checks"
DEPLOY = ROOT / "examples/deploy"
EXAMPLE_ARCHIVE = "s3://your-bucket/rayscope"


def passed_go_tests(sandbox, prefix, env):
    ran = sandbox.run(CHECKS, "-test.v", f"-test.run=^{prefix}", env=env, check=False, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout.count("--- PASS")


def example_containers(archive):
    """The head's and the server's."""
    text = (DEPLOY / "kuberay.yaml").read_text().replace(EXAMPLE_ARCHIVE, archive)
    cluster, deployment, _ = yaml.safe_load_all(text)
    pods = cluster["spec"]["headGroupSpec"], deployment["spec"]
    return [pod["template"]["spec"]["containers"][0] for pod in pods]


def environment_of(container, secret=None):
    return {entry["name"]: entry.get("value", secret) for entry in container["env"]}


def test_kuberay_accepts_the_example(sandbox):
    assert passed_go_tests(sandbox, "TestExample", {"EXAMPLES": str(DEPLOY)}) == 2


@pytest.fixture
def s3():
    with S3() as server:
        yield server


def test_kuberays_client_runs_jobs_and_the_server_has_them_after_the_pod_is_gone(s3, sandbox):
    head_container, server_container = example_containers(s3.url)
    token, port = secrets.token_hex(32), str(free_port())
    env = {**s3.env, **environment_of(server_container, token)}
    env["RAYSCOPE_ARCHIVE_CACHE_DIR"] = str(sandbox.path)
    program, *words = server_container["command"] + server_container["args"]
    local = {"8266": port, "0.0.0.0": "127.0.0.1"}
    sandbox.start(BIN / program, *(local.get(word, word) for word in words), env=env)
    runs_url = f"http://127.0.0.1:{port}/api/v1/runs"

    def archived_jobs():
        runs = fetch(runs_url, token=token).require_ok().json()["rows"]
        return {job["submission_id"]: job["status"] for run in runs for job in run["jobs"]}

    with Sandbox({**s3.env, **environment_of(head_container)}) as pod:
        head = StartedHead(pod, auth=False)
        assert passed_go_tests(pod, "TestJob", {"DASHBOARD_URL": head.dashboard}) == 4
        wait_for(lambda: archived_jobs().get("waits") == "STOPPED")

    assert archived_jobs()["fails"] == "FAILED"
    assert fetch(runs_url).status == 401
