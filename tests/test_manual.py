"""The manual's commands run as they are printed, apart from the ids, and its links lead somewhere."""

import itertools
import re
import shlex
import signal
import subprocess

import pytest

from harness import BIN, ROOT, Sandbox, wait_for
from harness.native import NativeCluster

WORKLOAD = """
import sys
from ray.util.metrics import Counter

(rows := Counter("rows_loaded", tag_keys=("shard",))).inc(5, {"shard": "a"})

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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These commands start clusters or call AWS. The tests in native/ and cloudwatch/ cover them.
ELSEWHERE = ("rayscope run ", "rayscope cloudwatch ")


def help_of(*command):
    return subprocess.check_output([BIN / "rayscope", *command, "--help"], text=True)


def help_examples():
    """By command."""
    commands = re.findall(r"^  ([a-z-]+)  ", help_of(), re.M)
    return {
        name: re.findall(r"^  (rayscope .*)", help_of(name).partition("Examples:")[2], re.M)
        for name in commands
    }


def printed_commands():
    pages = "\n".join(path.read_text() for path in PAGES)
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", pages, re.M | re.S)).splitlines()
    lines += itertools.chain(*help_examples().values())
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
            "03000000": job_id,
            "raysubmit_abc": job_id,
            "monday.rayscope": str(ROOT / "tests/history/formats/1.rayscope"),
            "tuesday.rayscope": "latest",
            "NODE": cluster.node_ids[0],
            "HEAD:6379": cluster.address,
        }
        wait_for(lambda: sandbox.rayscope("logs", "task", task_id).stdout)
        wait_for(
            lambda: sandbox.rayscope("logs", "actor", "trainer-0", "--history", "latest").stdout
        )
        wait_for(lambda: sandbox.rayscope("metrics", "rows_loaded"))
        add_an_archive(cluster)
        yield cluster


def add_an_archive(cluster):
    """A folder stands for the bucket. Its one run has a job that ran twice."""
    sandbox = cluster.sandbox
    job = f"import ray; ray.init({cluster.address!r}); ray.get(ray.remote(lambda: 1).remote())"
    for _ in range(2):
        sandbox.run(sandbox.python, "-c", job)
    ended = ["list", "jobs", "-f", "status=SUCCEEDED", "--history", "latest"]
    wait_for(lambda: len(sandbox.rayscope_json(*ended)) == 2)
    again = sandbox.rayscope_json(*ended)[0]["job_id"]
    wait_for(lambda: sandbox.rayscope_json("list", "tasks", "--job", again, "--history", "latest"))
    cluster.archive = sandbox.path / "archive"
    cluster.archive.mkdir()
    sandbox.rayscope("history", "export", "latest", "wednesday.rayscope")
    upload = sandbox.rayscope("history", "upload", "wednesday.rayscope", "--archive", "archive")
    run = upload.stdout.strip()
    cluster.real_for_printed |= {
        "04000000": again,
        f"{cluster.archive}/RUN": run,
        f"{cluster.archive}/RUN:JOB": f"{run}:{again}",
    }


@pytest.mark.parametrize("command", printed_commands())
def test_a_printed_command_runs(cluster, command):
    command = re.sub(r"s3://[^/ ]+/[^/ ]+", str(cluster.archive), command)
    words = [cluster.real_for_printed.get(word, word) for word in shlex.split(command)[1:]]
    if words[0] == "serve":
        # Takes a free port. With --show-env-vars, it does not replace the cluster's server in the GCS.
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


def test_each_help_has_examples_and_that_of_sql_its_views():
    examples = help_examples()
    assert len(examples) > 15
    assert all(f"rayscope {name} " in help_of(name) for name in examples if not examples[name])
    assert {"tasks", "task_totals", "actors"} < set(help_of("sql").partition("Views:")[2].split())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


# For each command of the walk-through, a text that is both on the page and in the real output.
WHILE_IT_HANGS = {
    "summary tasks": "6 tasks: 2 PENDING_NODE_ASSIGNMENT, 4 FINISHED",
    "list tasks -f live=true": "save  PENDING_NODE_ASSIGNMENT",
    "explain e0dc174c": "Held by actor Model, {CPU: 1} * 2",
    "resources --detail": "Pending demand\n  {CPU: 1} * 2",
    "stack model-0": "main_loop (ray/_private/worker.py",
    "doctor": "resources-held: 2 tasks of save cannot start: the resources are held by 2 idle actors",
}
AFTER_IT_ENDED = {
    "history": "ENDED",
    "doctor --history latest": "2 left behind by a driver that ended",
}


def test_the_walkthrough_leads_to_the_cause(sandbox):
    page = (ROOT / "docs/walkthrough.md").read_text()
    printed = dict(re.findall(r"^```console\n\$ rayscope (.*?)\n(.*?)^```", page, re.M | re.S))
    assert printed.keys() == WHILE_IT_HANGS.keys() | AFTER_IT_ENDED.keys()

    def follow(steps):
        for command, text in steps.items():
            assert text in printed[command]
            words = command.replace("e0dc174c", task_id[:8]).split()
            assert text in sandbox.rayscope(*words, check=False).stdout

    command = [BIN / "rayscope", "run", "--", "python", ROOT / "examples/hung_job.py"]
    # A shell's background job would otherwise pass on that it ignores Ctrl-C.
    job = sandbox.start("env", "--default-signal=INT", *command, stdout=subprocess.PIPE, text=True)
    assert job.stdout.readline() == "Predicted. Saving the results...\n"
    wait_for(lambda: WHILE_IT_HANGS["doctor"] in sandbox.rayscope("doctor", check=False).stdout)
    task_id = sandbox.rayscope_json("list", "tasks", "-f", "live=true")[0]["task_id"]
    follow(WHILE_IT_HANGS)

    job.send_signal(signal.SIGINT)
    job.wait(60)
    wait_for(lambda: "RECORDING" not in {row["state"] for row in sandbox.rayscope_json("history")})
    follow(AFTER_IT_ENDED)
