"""Ray's own dashboard and clients, on a cluster with two native agents and one of Ray's."""

import contextlib
import json
import os
import random
import signal
import subprocess
import uuid

import grpc
import psutil
import pytest
from ray.core.generated import reporter_pb2, reporter_pb2_grpc

from harness import BIN, Sandbox, fetch, may_lag, wait_for
from harness.native import NativeCluster


@pytest.fixture(scope="module")
def cluster():
    with Sandbox({"RAY_DASHBOARD_ENABLE_PROFILING": "1", "RAYSCOPE_HEAD": "stock"}) as sandbox:
        cluster = NativeCluster(sandbox, auth=True)
        cluster.worker = cluster.agent(cluster.add_node(resources={"worker": 1}))
        cluster.stock = cluster.agent(cluster.add_node(native=False, resources={"stock": 1}))
        cluster.head = cluster.agent()
        # Nodes on one machine share this folder, so both kinds of agent read the same files.
        cluster.logs = sandbox.session_dir / "logs"
        for agent in (cluster.head, cluster.worker, cluster.stock):
            wait_for(lambda node=agent.node_id: dashboard(cluster, "/api/v0/logs", node_id=node))
        yield cluster


@may_lag()
def dashboard(cluster, path, timeout=60, **params):
    reply = fetch(cluster.dashboard + path, params, token=cluster.token, timeout=timeout)
    assert reply.status == 200, reply.text
    return reply


def call(agent, stub, method, request, token=None):
    channel = grpc.insecure_channel(agent.grpc_address, [("grpc.enable_http_proxy", 0)])
    metadata = [("authorization", f"Bearer {token or agent.token}")]
    return getattr(stub(channel), method)(request, metadata=metadata, timeout=90)


def list_logs(agent, glob, **options):
    request = reporter_pb2.ListLogsRequest(glob_filter=glob)
    reply = call(agent, reporter_pb2_grpc.LogServiceStub, "ListLogs", request, **options)
    return sorted(reply.log_files)


def stream_log(agent, name, **fields):
    request = reporter_pb2.StreamLogRequest(log_file_name=str(name), **fields)
    return call(agent, reporter_pb2_grpc.LogServiceStub, "StreamLog", request)


def read_log(agent, name, **fields):
    return b"".join(reply.data for reply in stream_log(agent, name, **fields))


def test_both_kinds_of_agent_run_in_one_cluster(cluster):
    assert cluster.head.supervisor and cluster.worker.supervisor
    assert cluster.stock.supervisor is None
    assert cluster.run("[node['Alive'] for node in ray.nodes()]") == [True] * 3


def test_logs_are_the_same_bytes_as_from_rays_agent(cluster):
    noise = random.Random(1)
    contents = [b"", b"\n", b"\n\n\n", b"no end", b"a\r\nb\n\xff\x00c", noise.randbytes(400_000)]
    reads = [
        *({"lines": lines} for lines in (0, -1, 1, 2, 3, 700, 10**6)),
        {"lines": -1, "start_offset": 1},
        {"lines": 2, "start_offset": 0, "end_offset": 0},
    ]
    ranges = [{"lines": n, "start_offset": 70_000, "end_offset": 300_001} for n in (-1, 5, 5000)]
    for number, content in enumerate(contents):
        path = cluster.logs / f"sample-{number}.out"
        path.write_bytes(content)
        assert read_log(cluster.worker, path, lines=-1) == content
        for fields in reads + ranges * (len(content) > 300_001) if content else reads[:-2]:
            ours = read_log(cluster.worker, path.name, **fields)
            assert ours == read_log(cluster.stock, path.name, **fields), (number, fields)


def test_globs_match_as_in_rays_agent(cluster):
    for name in ["tree/a.log", "tree/.hidden", "tree/in/b.log", "tree/in/deep/c d.out"]:
        (cluster.logs / name).parent.mkdir(parents=True, exist_ok=True)
        (cluster.logs / name).touch()
    for glob in [
        "tree",
        "tree/*",
        "tree/**/*",
        "tree/**/*.log",
        "tr?e/*/[!a].log",
        "raylet.*",
        "x",
    ]:
        assert list_logs(cluster.worker, glob) == list_logs(cluster.stock, glob), glob


def test_nothing_outside_the_log_folder_is_served(cluster):
    secret = cluster.sandbox.path / "outside" / "secret.log"
    secret.parent.mkdir()
    secret.write_text("secret")
    (cluster.logs / "link.log").symlink_to(secret)
    (cluster.logs / "linked").symlink_to(secret.parent)
    for name in [secret, os.path.relpath(secret, cluster.logs), "link.log", "linked/secret.log"]:
        stream = stream_log(cluster.worker, name)
        assert "no file" in dict(stream.initial_metadata())["log_grpc_status"]
        assert list(stream) == []
        assert cluster.worker.fetch("/logs/" + str(name).replace("/", "%2F")).status == 404
    assert list_logs(cluster.worker, "link*") == list_logs(cluster.worker, "**/secret.log") == []
    with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
        list_logs(cluster.worker, "../*")


def test_ray_logs_lists_reads_and_follows_across_a_rotation(cluster):
    path = cluster.logs / "followed.log"
    path.write_text("one\ntwo\n")
    logs = ["logs", "cluster", "--address", cluster.address, "--node-id", cluster.worker.node_id]
    assert "followed.log" in cluster.ray(*logs).stdout
    following = cluster.sandbox.start(
        *(BIN / "ray", *logs, path.name, "--tail", 1, "--follow", "--interval", 0.1),
        env={**cluster.ray_env, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    lines = (line.strip() for line in following.stdout if line.strip() and "---" not in line)
    assert next(lines) == "two"
    with path.open("a") as old:
        old.write("three\n")
    path.rename(f"{path}.1")
    path.write_text("four\n")
    assert [next(lines), next(lines)] == ["three", "four"]
    following.kill()


def test_ray_logs_finds_a_tasks_own_lines(cluster):
    task_id = cluster.run("""
        say = ray.remote(resources={"worker": 0.1})(lambda text: print(text))
        refs = [ray.wait([say.remote(text)])[0][0] for text in ("before", "mine", "after")]
        refs[1].task_id().hex()
    """)
    reply = wait_for(lambda: dashboard(cluster, "/api/v0/logs/file", task_id=task_id))
    assert "mine\n" in reply.text
    assert "before" not in reply.text and "after" not in reply.text


def test_logs_over_http(cluster):
    (cluster.logs / "web [1]").mkdir()
    (cluster.logs / "web [1]" / "<b>.log").write_bytes(b"0123456789")
    assert 'href="/logs/web%20%5B1%5D/"' in cluster.worker.fetch("/logs").text
    assert "&lt;b&gt;.log" in cluster.worker.fetch("/logs/web%20%5B1%5D/").text
    path = "/logs/web%20%5B1%5D/%3Cb%3E.log"
    for wanted in [None, "bytes=2-4", "bytes=7-", "bytes=-2", "bytes=8-99", "bytes=10-"]:
        headers = {"Range": wanted} if wanted else {}
        ours, theirs = (a.fetch(path, headers=headers) for a in (cluster.worker, cluster.stock))
        assert ours.status == theirs.status
        assert ours.headers["Content-Range"] == theirs.headers["Content-Range"]
        assert ours.status == 416 or ours.body == theirs.body


@pytest.mark.parametrize("path", ["/logs/raylet.out", "/api/job_agent/jobs/none/logs"])
def test_refusals_are_rays(cluster, path):
    for options, status in [
        ({"token": None}, 401),
        ({"token": "wrong"}, 403),
        ({"headers": {"User-Agent": "Mozilla/5.0"}}, 403),
        ({"headers": {"Origin": "http://localhost"}}, 403),
    ]:
        assert cluster.worker.fetch(path, **options).status == status
        assert cluster.stock.fetch(path, **options).status == status
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        list_logs(cluster.worker, "*", token="wrong")


@contextlib.contextmanager
def busy_actor(cluster):
    pid = cluster.run("""
        @ray.remote(resources={"worker": 0.1})
        class Busy:
            def pid(self):
                return os.getpid()

            def churn_for_ever(self):
                while True:
                    kept = [b"x" * 100_000 for _ in range(100)]
                    time.sleep(0.02)

        busy = Busy.remote()
        pid = ray.get(busy.pid.remote())
        busy.churn_for_ever.remote()
        pid
    """)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)


def profile(cluster, path, pid, **params):
    where = {"node_id": cluster.worker.node_id, "ip": cluster.worker.ip}
    return dashboard(cluster, path, pid=pid, **where, **params).text


def test_stack_dump_and_flame_graph(cluster):
    with busy_actor(cluster) as pid:
        wait_for(lambda: "churn_for_ever" in profile(cluster, "/worker/traceback", pid))
        graph = profile(cluster, "/worker/cpu_profile", pid, duration=2, format="flamegraph")
    assert "<svg" in graph and "churn_for_ever" in graph


def test_memory_profile(cluster):
    # memray attaches through gdb, which now and then deadlocks a process on a busy machine.
    def profile_a_new_actor():
        with busy_actor(cluster) as pid:
            return profile(cluster, "/memory_profile", pid, duration=1, timeout=30)

    assert "churn_for_ever" in wait_for(profile_a_new_actor, timeout=200)


@pytest.mark.parametrize(
    ("method", "fields", "cause"),
    [
        ("GetTraceback", {"pid": 2**22 + 1}, "py-spy dump"),
        ("CpuProfiling", {"format": "../raw"}, "not a profile format"),
        ("GpuProfiling", {"num_iterations": 1}, "GPU"),
    ],
)
def test_a_profile_that_fails_says_why(cluster, method, fields, cause):
    request = getattr(reporter_pb2, f"{method}Request")(**fields)
    reply = call(cluster.worker, reporter_pb2_grpc.ReporterServiceStub, method, request)
    assert not reply.success
    assert cause in reply.output


def job(cluster, command, *words):
    return cluster.ray("job", command, "--address", cluster.dashboard, *words).stdout


def job_status(cluster, name):
    return dashboard(cluster, f"/api/jobs/{name}").json()["status"]


def submit(cluster, entrypoint):
    name = uuid.uuid4().hex
    body = json.dumps({"submission_id": name, "entrypoint": entrypoint})
    reply = fetch(f"{cluster.dashboard}/api/jobs/", token=cluster.token, method="POST", body=body)
    assert reply.status == 200, reply.text
    wait_for(lambda: job_status(cluster, name) == "RUNNING")
    return name


def hosts(agent):
    """Not the process that looks for accelerators when the agent starts."""

    def is_host(child):
        try:
            return "rayscope._native.host" in " ".join(child.cmdline())
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_host, agent.process.children()))


def test_ray_job_submit_follows_the_output_to_the_end(cluster):
    assert hosts(cluster.head) == []
    output = job(cluster, "submit", "--submission-id=first", "--", "sh", "-c", "echo $((6 * 7))x")
    assert "42x" in output and "succeeded" in output
    assert "42x" in job(cluster, "logs", "first")
    assert "deleted" in job(cluster, "delete", "first")
    assert len(hosts(cluster.head)) == 1


def test_ray_job_stop(cluster):
    name = submit(cluster, "sleep 600")
    job(cluster, "stop", name)
    assert job_status(cluster, name) == "STOPPED"


@pytest.mark.parametrize("victim", ["host", "agent"])
def test_jobs_are_still_watched_after_a_kill(cluster, victim):
    name = submit(cluster, "sleep 600")
    (host,) = hosts(cluster.head)
    (host if victim == "host" else cluster.head.process).kill()
    wait_for(lambda: [new for new in hosts(cluster.head) if new != host])
    assert host not in cluster.sandbox.processes()
    assert job_status(cluster, name) == "RUNNING"
    # Only a job manager notices that a job's supervisor has died, and no request starts one here.
    cluster.run(
        "ray.kill(ray.get_actor(actor, namespace='SUPERVISOR_ACTOR_RAY_NAMESPACE'))",
        actor=f"_ray_internal_job_actor_{name}",
    )
    wait_for(lambda: job_status(cluster, name) == "FAILED")
