"""Each test that takes `node` runs against a native agent and against Ray's own."""

import os
import shutil
import subprocess

import pytest

from harness import BIN, Sandbox, Server, may_lag, wait_for
from harness.native import NativeCluster

WORKLOAD = """
import os, sys, time

@ray.remote(num_cpus=0, max_retries=1, retry_exceptions=True)
def speak(word, flag=None):
    if word:
        print("out", word)
        print("err", word, file=sys.stderr)
    if flag and not os.path.exists(flag):
        open(flag, "w").close()
        print("first attempt")
        raise RuntimeError

@ray.remote(num_cpus=0, max_restarts=2, max_task_retries=2)
class Phoenix:
    def speak(self, word):
        print(word, flush=True)
        return os.getpid()

def wait_until(flag):
    while not os.path.exists(flag):
        time.sleep(0.05)

@ray.remote(num_cpus=0, max_restarts=1)
class SlowStarter:
    def __init__(self, flag):
        print("building", flush=True)
        wait_until(flag)

    def leave(self):
        print("leaving", flush=True)
        os._exit(1)

@ray.remote(num_cpus=0)
def pause(flag):
    print("before the pause", flush=True)
    wait_until(flag)
    print("after the pause", flush=True)

def stage(kind, flag):
    there = {"resources": {kind: 0.1}}
    refs = {word: speak.options(**there).remote(word and f"{word}-{kind}") for word in ("before", "", "after")}
    refs["retried"] = speak.options(**there).remote("", flag)
    ray.get(list(refs.values()))
    actor = actors[kind] = Phoenix.options(name=kind, **there).remote()
    for life in ("first", "second"):
        os.kill(ray.get(actor.speak.remote(f"{life} life of {kind}")), 9)
    pid = ray.get(actor.speak.remote(f"third life of {kind}"))
    return {"pid": pid, **{word: ref.task_id().hex() for word, ref in refs.items()}}

actors = {}
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox({"RAYSCOPE_HEAD": "stock"}) as sandbox:
        cluster = NativeCluster(sandbox, resources={"native": 1})
        cluster.add_node(native=False, resources={"stock": 1})
        cluster.run(WORKLOAD)
        cluster.logs = sandbox.session_dir / "logs"
        yield cluster


class Node:
    def __init__(self, cluster, kind):
        self.kind = kind
        self.id = cluster.node_ids[kind == "stock"]
        self.sandbox = cluster.sandbox
        self.ids = cluster.run(
            "stage(kind, flag)", kind=kind, flag=str(cluster.sandbox.path / kind)
        )
        wait_for(lambda: self.logs("raylet"))

    def logs(self, *words, **options):
        return self.sandbox.rayscope("logs", *words, "--node-id", self.id[:8], **options)


@pytest.fixture(scope="module", params=["native", "stock"])
def node(request, cluster):
    return Node(cluster, request.param)


def shows(expected, read):
    @may_lag()
    def check():
        assert read() == expected
        return True

    wait_for(check, timeout=20)


def said(done):
    """Without the lines by which Ray marks whose output follows."""
    return [line for line in done.stdout.splitlines() if not line.startswith(":")]


def test_files_are_listed_by_node_and_kind(cluster, node):
    (listed,) = cluster.sandbox.rayscope_json("logs", "--node-id", node.id)
    assert listed["files"]["gcs_server"] == ["gcs_server.err", "gcs_server.out"]
    assert any(name.startswith("events/") for name in listed["files"]["internal"])
    assert f"node {node.id[:8]}" in cluster.sandbox.rayscope("logs").stdout


def test_a_task_gives_only_its_own_output(node):
    shows([f"out before-{node.kind}"], lambda: said(node.logs("task", node.ids["before"][:12])))
    shows(
        [f"err after-{node.kind}"],
        lambda: said(node.logs("task", "--id", node.ids["after"], "--err")),
    )
    shows([], lambda: said(node.logs("task", node.ids[""])))
    shows(["first attempt"], lambda: said(node.logs("task", node.ids["retried"], "--attempt", 0)))


def test_an_actors_log_covers_its_earlier_lives(node):
    lives = [f"{life} life of {node.kind}" for life in ("first", "second", "third")]
    shows(lives, lambda: said(node.logs("actor", node.kind)))
    assert said(node.logs("worker", "--pid", node.ids["pid"])) == lives[2:]


def test_warnings_name_no_flags_as_every_client_gets_them(node):
    def warns(said, *words):
        warning = node.logs(*words).stderr
        assert "--" not in warning
        return said in warning

    wait_for(lambda: warns("The number of lines applies to each.", "actor", node.kind))
    wait_for(lambda: warns("This is attempt 1, the latest.", "task", node.ids["retried"]))


def test_system_logs_and_globs(cluster, node):
    assert node.logs("gcs", "--tail", -1).stdout.startswith(
        (cluster.logs / "gcs_server.out").read_text()[:500]
    )
    assert node.logs("raylet", node.id, "--tail", 3).stdout.count("\n") == 3
    assert node.logs("cluster", "gcs_server.o*", "--tail", 1).stdout.count("\n") == 1
    assert "gcs_server.err" in node.logs("gcs_server.*").stdout


def test_bytes_pass_through_whole(cluster, node):
    content = b"\xff\xfe bad \x00\x1b[31m\r\n" + "é".encode() * 1_500_001 + b"\nlast, unfinished"
    (cluster.logs / "odd [1].bin").write_bytes(content)
    assert node.logs("raw", "odd*.bin", "--tail", -1, text=False).stdout == content
    assert node.logs("raw", "odd*.bin", "--tail", 1, text=False).stdout == b"last, unfinished"
    assert node.logs("raw", "odd*.bin", "--tail", 0, text=False).stdout == b""
    code = "from rayscope import state; ''.join(state.get_log(filename='odd [1].bin', node_id=node_id, errors='replace')).count('é')"
    assert cluster.run(code, node_id=node.id) == 1_500_001


def test_follow_gives_each_line_once_across_rotation_and_truncation(cluster, node):
    path = cluster.logs / f"followed-{node.kind}.log"
    path.write_text("old\nline 0\n")
    words = ["logs", "raw", path.name, "--follow", "--tail", 1, "--node-id", node.id]
    follower = cluster.sandbox.start(BIN / "rayscope", *words, stdout=subprocess.PIPE, text=True)

    def append(number):
        with path.open("a") as file:
            file.write(f"line {number}\n")

    def rotate():
        for age in (2, 1, 0):
            if os.path.exists(older := f"{path}.{age}" if age else path):
                os.rename(older, f"{path}.{age + 1}")

    assert follower.stdout.readline() == "line 0\n"
    for number in (1, 2, 3):
        append(number)
        rotate()
    append(4)
    assert [follower.stdout.readline() for _ in range(4)] == [f"line {n}\n" for n in (1, 2, 3, 4)]
    path.write_text("")
    append(55)
    assert follower.stdout.readline() == "line 55\n"
    follower.kill()


def follow(cluster, *words):
    command = [BIN / "rayscope", "logs", *words, "--follow"]
    follower = cluster.sandbox.start(*command, stdout=subprocess.PIPE, text=True)
    return follower, (line.rstrip() for line in follower.stdout if not line.startswith(":"))


def test_an_actor_has_a_log_in_its_constructor_and_is_followed_to_its_end(cluster, node):
    name, flag = f"slow-{node.kind}", cluster.sandbox.path / f"built-{node.kind}"
    cluster.run(
        "slow = SlowStarter.options(name=name, resources={kind: 0.1}).remote(flag)",
        name=name,
        kind=node.kind,
        flag=str(flag),
    )
    shows(["building"], lambda: said(node.logs("actor", name)))
    assert cluster.sandbox.rayscope_json("get", "actor", name)["state"] == "PENDING_CREATION"
    follower, lines = follow(cluster, "actor", name)
    assert next(lines) == "building"
    flag.touch()
    cluster.run("ray.wait([slow.leave.remote()]); None")
    assert [next(lines), next(lines)] == ["leaving", "building"]
    cluster.run("ray.wait([slow.leave.remote()]); None")
    assert (list(lines), follower.wait(60)) == (["leaving"], 0)


@pytest.mark.parametrize("node", ["native"], indirect=True)
def test_following_a_task_ends_with_it_and_shows_no_other(cluster, node):
    flag = cluster.sandbox.path / "resume"
    task_id = cluster.run("(ref := pause.remote(flag)).task_id().hex()", flag=str(flag))
    shows(["before the pause"], lambda: said(node.logs("task", task_id)))
    wait_for(lambda: node.logs("task", task_id).stderr == "")
    follower, lines = follow(cluster, "task", task_id)
    assert next(lines) == "before the pause"
    flag.touch()
    cluster.run("ray.get(ref); ray.get([speak.remote('next') for _ in range(20)])")
    assert (list(lines), follower.wait(60)) == (["after the pause"], 0)


def test_a_read_includes_the_backups_even_while_they_rotate(cluster, node):
    # The first fills the buffers between the agent and this test. The third is recorded end first.
    files = [(str(n) * 999 + "\n") * lines for n, lines in enumerate([8000, 5, 3000, 5])]
    folder = cluster.sandbox.path / f"rotated-{node.kind}"
    folder.mkdir()
    for name, text in zip(["a.log.2", "a.log.1", "a.log"], files, strict=False):
        (folder / name).write_text(text)
    folder = folder.rename(cluster.logs / folder.name)
    words = ["raw", f"{folder.name}/a.log", "--tail"]

    def is_recorded(count):
        return node.logs(*words, -1, "--history", "latest").stdout == "".join(files[:count])

    tail = node.logs(*words, 3002)
    assert (tail.stdout == files[1][:2000] + files[2], tail.stderr) == (True, "")
    warning = node.logs(*words, -1).stderr
    assert "may have deleted" in warning and "--" not in warning
    wait_for(lambda: is_recorded(3), interval=1)

    command = [BIN / "rayscope", "logs", *words, -1, "--node-id", node.id]
    reader = cluster.sandbox.start(*command, stdout=subprocess.PIPE, text=True)
    first = reader.stdout.readline()
    for old, new in [("a.log.2", "a.log.3"), ("a.log.1", "a.log.2"), ("a.log", "a.log.1")]:
        (folder / old).rename(folder / new)
    (folder / "a.log").write_text(files[3])
    is_whole = first + reader.stdout.read() == "".join(files)
    assert is_whole
    wait_for(lambda: is_recorded(4), interval=1)
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    "name", ["../../../home/ray_bootstrap_config.yaml", "/etc/passwd", "../*", "events/../../*"]
)
def test_no_name_or_glob_leaves_the_log_folder(cluster, node, name):
    for words in (["raw", name], ["grep", ".", "--glob", name]):
        done = node.logs(*words, check=False)
        assert (done.returncode, done.stdout) == (2, "")
    assert (
        cluster.sandbox.rayscope(
            "api", f"logs/read?node={node.id}&file={name}", check=False
        ).returncode
        == 2
    )


@pytest.mark.parametrize("node", ["native"], indirect=True)
def test_no_link_leaves_the_log_folder(cluster, node):
    """Ray's own agent follows links, and does not show its clients which files are links."""
    secret = cluster.sandbox.path / "outside.txt"
    secret.write_text("kept outside\n")
    link = cluster.logs / f"link-{node.kind}.log"
    link.symlink_to(secret)
    try:
        assert "kept outside" not in node.logs("raw", link.name, check=False).stdout
        assert node.logs("grep", "kept outside", check=False).returncode == 1
    finally:
        link.unlink()


def test_grep(cluster, node):
    def found(*words):
        return sorted(m["text"] for m in cluster.sandbox.rayscope_json("logs", "grep", *words))

    lives = [f"{life} life of {node.kind}" for life in ("first", "second", "third")]
    assert found(f"^\\w+ life of {node.kind}$") == lives
    assert found("LIFE", "-i", "--actor", node.kind, "--node-id", node.id) == lives
    assert found(f"before-{node.kind}", "--job", "01000000") == [
        f"err before-{node.kind}",
        f"out before-{node.kind}",
    ]
    capped = node.logs("grep", ".", "--limit", 5)
    assert (capped.stdout.count("\n"), "more than 5" in capped.stderr) == (5, True)
    assert "not a regular expression" in node.logs("grep", "(", check=False).stderr


def test_a_submitted_jobs_log(cluster):
    cluster.ray(
        "job",
        "submit",
        "--address",
        cluster.dashboard,
        "--submission-id",
        "my-job",
        "--",
        "echo",
        "from the job",
    )
    assert "from the job\n" in cluster.sandbox.rayscope("logs", "job", "my-job").stdout
    assert (
        "from the job"
        in cluster.sandbox.rayscope("logs", "grep", "^from", "--job", "my-job").stdout
    )


def test_following_a_job_ends_with_it(cluster):
    flag = cluster.sandbox.path / "finish"
    script = f"echo started; until [ -e {flag} ]; do sleep 0.1; done; printf finished"
    words = ["--address", cluster.dashboard, "--submission-id", "followed", "--no-wait"]
    cluster.ray("job", "submit", *words, "--", "sh", "-c", script)
    follower, lines = follow(cluster, "job", "followed")
    assert "started" in lines
    flag.touch()
    assert (list(lines)[-1], follower.wait(60)) == ("finished", 0)
    assert cluster.sandbox.rayscope("logs", "job", "followed", "-f").stdout.endswith("finished")


def test_rays_own_client_reads_logs_from_our_server(cluster, node):
    with Server(cluster) as server:
        results = cluster.run(
            """
            from ray.experimental import internal_kv
            from ray.util import state

            def ask():
                stream = state.get_log(pid=pid, node_id=node_id, follow=True)
                return [
                    state.list_logs(node_id=node_id, glob_filter="*.err"),
                    "".join(state.get_log(task_id=task_id)),
                    "".join(state.get_log(pid=pid, node_id=node_id, tail=1)),
                    next(stream),
                ]

            theirs = ask()
            # Ray's log client goes to the address under this key, whatever it is told.
            address = internal_kv._internal_kv_get("dashboard", namespace="dashboard")
            internal_kv._internal_kv_put("dashboard", url[7:], namespace="dashboard")
            try:
                ours = ask()
            finally:
                internal_kv._internal_kv_put("dashboard", address, namespace="dashboard")
            for listed in (theirs, ours):
                listed[0] = {kind: sorted(names) for kind, names in listed[0].items()}
            theirs, ours
            """,
            url=server.url,
            node_id=node.id,
            pid=node.ids["pid"],
            task_id=node.ids["before"],
        )
        assert results[1] == results[0]
        assert server.metric("rayscope_api_requests_total") >= 4
