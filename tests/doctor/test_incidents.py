"""Many incidents at once on one cluster, under names that the doctor cannot know."""

import json
import time
from types import SimpleNamespace

import pytest

from harness import BIN, Sandbox, wait_for
from harness.doctor import alarms, diagnose, expect, random_name
from harness.native import NativeCluster

ROLES = """typo gpu labelled pinned spread idle starved pool shut_out parent child ring
    loop broken segfault exits env flood rare slow late queue"""
NAMES = SimpleNamespace(**{role: random_name(role) for role in ROLES.split()})

INCIDENTS = """
import ctypes, os, sys, time
from types import SimpleNamespace
from ray.util import placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

n = SimpleNamespace(**names)
held, ids = [], {}

def task(name, body=lambda *_: None, **options):
    def run(*arguments):
        return body(*arguments)

    run.__name__ = run.__qualname__ = name
    return ray.remote(**{"num_cpus": 0, "max_retries": 0, **options})(run)

def actor(name, methods={}, **options):
    return ray.remote(**{"num_cpus": 0, **options})(type(name, (), dict(methods)))

def keep(role, ref):
    held.append(ref)
    ids[role] = ref.task_id().hex()
    return ref

def crash(*_):
    ctypes.string_at(0)

def key_error(number):
    return {}[number]

def value_error(*_):
    raise ValueError("the rare one")

def no_config(self):
    raise FileNotFoundError("no such checkpoint")

def call_next(self, ring):
    time.sleep(1)
    return ray.get(ring[0].ping.remote())

def load_heap(self):
    # Each collection has to follow all of these, as it does a framework's many objects.
    self.heap = [[] for _ in range(5_000_000)]

def last_words(self):
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)

keep("typo", task(n.typo, resources={"acelerator": 1}).remote())
keep("waits", task("waits").remote(held[-1]))
held += [actor(n.gpu, num_gpus=1).options(name=n.gpu).remote(), task(n.labelled, label_selector={"zone": "eats"}).remote()]
held += [task(n.pinned, scheduling_strategy=NodeAffinitySchedulingStrategy("ab" * 28, soft=False)).remote()]
held += [placement_group([{"CPU": 1}] * 3, strategy="STRICT_SPREAD", name=n.spread)]

held += [actor(n.idle, {"__init__": load_heap}, resources={"seats": 1}).remote() for _ in range(2)]
held += [placement_group([{"slots": 2}], name=n.pool)]
ray.get([held[-1].ready(), held[-2].__ray_ready__.remote(), held[-3].__ray_ready__.remote()])
keep("starved", task(n.starved, resources={"seats": 1}).remote())
held += [task(n.shut_out, resources={"slots": 1}).remote()]
child = task(n.child, resources={"accelerator": 1})
held += [task(n.parent, lambda: ray.get(child.remote()), num_cpus=1, resources={"accelerator": 1}).remote()]

ring = [actor(n.ring, {"call": call_next, "ping": lambda self: 0}).options(name=f"{n.ring}{i}").remote() for i in range(3)]
ray.get([member.ping.remote() for member in ring])
held += [member.call.remote([ring[(i + 1) % 3]]) for i, member in enumerate(ring)]
keep("queue", ring[0].ping.options(name=n.queue).remote())

looping = actor(n.loop, {"work": last_words}, max_restarts=3, max_task_retries=-1).remote()
broken = actor(n.broken, {"__init__": no_config, "work": lambda self: 0}).remote()
held += [looping.work.remote(), broken.work.remote(), task(n.segfault, crash).remote(), task(n.exits, lambda: os._exit(3)).remote()]
held += [task(n.env, runtime_env={"pip": ["no-such-package-anywhere"]}).remote()]

flood = task(n.flood, key_error, num_cpus=1)
held += [flood.remote(number) for number in range(300)]
held += [task(n.rare, value_error).remote()]
held += [task("downstream").remote(held[-1])]

slow = task(n.slow, lambda seconds: time.sleep(seconds), num_cpus=1)
ray.get([slow.remote(0.01) for _ in range(12)])
keep("slow", slow.remote(1e6))
late = actor(n.late, {"__init__": lambda self: time.sleep(1e6), "work": lambda self: 0}).options(name=n.late).remote()
keep("behind_constructor", late.work.remote())
held += [ray.put(bytes(30_000_000)) for _ in range(10)]
ids
"""


@pytest.fixture(scope="module")
def cluster():
    with Sandbox({"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}) as sandbox:
        sandbox.use_a_small_venv()
        resources = {"accelerator": 1, "seats": 2, "slots": 2}
        cluster = NativeCluster(sandbox, num_cpus=3, resources=resources, labels={"zone": "east"})
        cluster.ids = cluster.run(INCIDENTS, names=vars(NAMES))
        yield cluster


CASES = [
    ("infeasible-request", "typo", ["no node has any acelerator", "did you mean 'accelerator'"]),
    ("infeasible-request", "gpu", ["no node has any GPU"]),
    ("infeasible-request", "labelled", ["zone=eats", "did you mean 'east'"]),
    ("infeasible-request", "pinned", ["affinity"]),
    ("infeasible-request", "spread", ["STRICT_SPREAD needs 3 different nodes"]),
    ("resources-held", "starved", ["2 idle actors", NAMES.idle, "{seats: 1}"]),
    ("resources-held", "shut_out", ["unused placement group", NAMES.pool]),
    ("resources-held", "child", ["blocked parent", NAMES.parent]),
    ("deadlock", "ring", ["3 actors", *[f"'{NAMES.ring}{i}'" for i in range(3)]]),
    ("actor-crash-loop", "loop", ["restarted 3 times", "out of cheese"]),
    ("actor-init-failed", "broken", ["FileNotFoundError: no such checkpoint", "in no_config"]),
    ("worker-crashed", "segfault", ["SIGSEGV", "in crash"]),
    ("worker-crashed", "exits", ["os._exit"]),
    ("runtime-env-failed", "env", ["No matching distribution found for no-such-package-anywhere"]),
    ("repeated-exception", "flood", ["300 tasks", "KeyError", "in key_error"]),
    ("repeated-exception", "rare", ["2 tasks", "ValueError: the rare one"]),
    ("straggler", "slow", ["where its peers take", "127.0.0.1"]),
]


@pytest.mark.parametrize(("code", "role", "texts"), CASES, ids=[case[1] for case in CASES])
def test_it_is_found_in_every_mode(cluster, code, role, texts):
    expect(cluster.sandbox, code, getattr(NAMES, role), *texts)


def test_object_store_pressure_names_the_owner(cluster):
    expect(
        cluster.sandbox,
        "object-store-pressure",
        "01000000",
        "spilling",
        "the driver of job 01000000 holds 286",
    )


def test_actors_stay_idle_while_ray_has_them_collect_garbage(cluster):
    """Ray asks for that every 30 s while work cannot be placed."""
    sandbox = cluster.sandbox
    expect(sandbox, "resources-held", NAMES.starved, "2 idle actors", modes=["served"])
    since_ms = time.time() * 1000

    def has_collected_and_settled():
        summaries = [finding["summary"] for finding in diagnose(sandbox)["findings"]]
        assert any("2 idle actors" in summary for summary in summaries), summaries
        one = sandbox.rayscope_json(
            "list", "processes", "-f", f"class_name={NAMES.idle}", "--detail"
        )[0]
        if one["sampled_ms"] > since_ms:
            cpu_percents.append(one["cpu_percent"])
        return cpu_percents and cpu_percents[-1] + 2 < max(cpu_percents)

    cpu_percents = []
    wait_for(has_collected_and_settled, timeout=120, interval=0.5)


def test_each_cause_is_one_finding_and_the_worst_come_first(cluster):
    findings = diagnose(cluster.sandbox)["findings"]
    # The constructor that never ends gets this one too, once it has been watched for long enough.
    late = [f for f in findings if f["code"] == "standing-still" and NAMES.late in f["summary"]]
    assert sorted(f["code"] for f in findings if f not in late[:1]) == sorted(
        [case[0] for case in CASES] + ["object-store-pressure"]
    )
    severities = [finding["severity"] for finding in findings]
    assert severities == sorted(severities, key=["error", "warning", "info"].index)


@pytest.mark.parametrize(
    ("thing", "texts"),
    [
        ("waits", ["waits for its arguments", NAMES.typo]),
        ("typo", ["no node has any acelerator", "infeasible-request"]),
        ("starved", ["which no node has free", f"Held by actor {NAMES.idle}"]),
        ("queue", ["queued behind other calls", "deadlock"]),
        ("behind_constructor", ["constructor is still running"]),
        ("slow", ["It has run for", "straggler"]),
        (NAMES.late, ["PENDING_CREATION", "constructor is still running"]),
        (NAMES.spread, ["STRICT_SPREAD needs 3"]),
        ("01000000", ["RUNNING", "deadlock"]),
        ("127.0.0.1", ["its raylet answers"]),
    ],
    ids=lambda value: value.split("_")[0] if isinstance(value, str) else "",
)
def test_explain(cluster, thing, texts):
    for mode in ([], ["--direct"], ["--history", "latest"]):
        output = cluster.sandbox.rayscope("explain", cluster.ids.get(thing, thing), *mode).stdout
        assert [text for text in texts if text not in output] == [], output


def test_explain_a_wait_for_a_runtime_environment(cluster):
    task_id = cluster.run("""
        import socket
        silent = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/x-1-py3-none-any.whl"
        keep("installing", task("installing", runtime_env={"pip": [url]}).remote()).task_id().hex()
    """)
    wait_for(
        lambda: (
            "runtime environment, which is being set up"
            in cluster.sandbox.rayscope("explain", task_id).stdout
        )
    )


def test_the_report_the_sdk_and_the_metrics(cluster):
    text = cluster.sandbox.rayscope("doctor", check=False).stdout
    for expected in [
        "Nodes     1 alive",
        "01000000 RUNNING",
        "% success",
        f"{NAMES.idle}: 2 ALIVE",
        "ERROR deadlock: 3 actors",
    ]:
        assert expected in text
    markdown = cluster.sandbox.rayscope("doctor", "--format", "markdown", check=False).stdout
    assert (
        "## ERROR deadlock: 3 actors each wait for the next: " + NAMES.ring.replace("_", "\\_")
        in markdown
    )
    assert "deadlock" not in json.dumps(
        diagnose(cluster.sandbox, "--ignore", "DEADLOCK,straggler")["findings"]
    )
    assert (
        "Did you mean 'deadlock'"
        in cluster.sandbox.rayscope("doctor", "--ignore", "dedlock", check=False).stderr
    )
    code = "from rayscope import state; d = state.doctor(); d.healthy, d.findings[0].code, state.explain(name).state"
    assert cluster.run(code, name=NAMES.gpu) == [False, "deadlock", "PENDING_CREATION"]
    wait_for(
        lambda: cluster.server_metric("rayscope_findings", code="deadlock", severity="error") == 1
    )


def test_jobs_that_fail_and_drivers_that_vanish(cluster):
    sandbox, name = cluster.sandbox, random_name("job")
    script = "python -c 'print(\"last line of the log\"); 1 / 0'"
    cluster.ray(
        "job",
        "submit",
        "--address",
        cluster.dashboard,
        "--submission-id",
        name,
        "--no-wait",
        "--",
        "sh",
        "-c",
        script,
    )
    expect(sandbox, "job-failed", name, "ZeroDivisionError", "last line of the log")

    driver = cluster.connect_driver()
    job_id = driver.run("ray.get_runtime_context().get_job_id()")
    driver.process.kill()
    expect(sandbox, "job-failed", job_id, "lost its driver")
    assert {f["code"] for f in alarms(diagnose(sandbox, "--job", job_id))} == {
        "job-failed",
        "object-store-pressure",
    }

    code = f"import ray; ray.init('{cluster.address}'); raise OSError('{name}')"
    sandbox.run(BIN / "python", "-c", code, env={**cluster.ray_env, "RAYSCOPE": "1"}, check=False)
    expect(sandbox, "job-failed", "raise OSError", f"failed with OSError: {name}")
