"""What failed, why, and what only seems to have failed: under rayscope, and on Ray as it comes."""

import os
import signal

import pytest

from harness import BIN, Cluster, Sandbox, Server, may_lag, wait_for
from harness.doctor import alarms, diagnose, expect, from_an_ended_recording, random_name
from harness.native import RAYSCOPE_RUN, NativeCluster

TOOLS = """
import os, time

def task(name, body, **options):
    return ray.remote(**{"num_cpus": 0, "max_retries": 0, **options})(body).options(name=name)

def actor(name, methods, **options):
    return ray.remote(**{"num_cpus": 0, **options})(type(name, (), methods))

def settled(*refs):
    ray.wait(list(refs), num_returns=len(refs))

def until_there(flag):
    while not os.path.exists(flag):
        time.sleep(0.05)

def stay(*_):
    time.sleep(1e6)
"""


@pytest.fixture(scope="module", params=["native", "stock"])
def cluster(request):
    config = {
        "health_check_period_ms": 500,
        "health_check_initial_delay_ms": 0,
        # Ray would take 15 s to fail what an ended job has left.
        "gcs_mark_task_failed_on_job_done_delay_ms": 3000,
    }
    with Sandbox() as sandbox:
        kind = NativeCluster if request.param == "native" else Cluster
        cluster = kind(sandbox, dashboard=False, _system_config=config)
        cluster.is_native = request.param == "native"
        cluster.modes = ["served", "direct", *(["recorded"] if cluster.is_native else [])]
        cluster.run(TOOLS)
        if cluster.is_native:
            yield cluster
        else:
            with Server(cluster):
                yield cluster


def in_each_mode(cluster, check, *words):
    """Waits until `check` holds for the command's answer, from the server and from the GCS."""
    for mode in ([], ["--direct"]):

        @may_lag()
        def holds(mode=mode):
            answer = cluster.sandbox.rayscope_json(*words, *mode)
            assert check(answer), (mode, answer)
            return True

        wait_for(holds, timeout=60, interval=0.2)


def expect_tasks(cluster, name, columns, *rows):
    words = ["list", "tasks", "-f", f"name={name}", "--columns", columns]
    in_each_mode(cluster, lambda tasks: [tuple(t.values()) for t in tasks] == list(rows), *words)


def new_job(cluster):
    driver = cluster.connect_driver(namespace="main")
    driver.run(TOOLS)
    return driver, driver.run("ray.get_runtime_context().get_job_id()")


def test_an_exception_is_named_however_long_its_message(cluster):
    wordy, endless = random_name("wordy"), random_name("endless")
    cluster.run(
        """
        def explains(length):
            raise LookupError("no such shard\\n" + "More words. " * length + "\\nTo fix it, ask.")

        settled(task(wordy, explains).remote(100), task(endless, explains).remote(10_000))
        """,
        wordy=wordy,
        endless=endless,
    )
    for name in (wordy, endless):
        texts = ["failed with LookupError at", "in explains", "no such shard"]
        expect(cluster.sandbox, "repeated-exception", name, *texts, modes=cluster.modes)
    in_each_mode(
        cluster,
        lambda tasks: {task["name"] for task in tasks} == {wordy, endless},
        *("list", "tasks", "-f", "exception_type=LookupError", "-f", "exception_site~in explains$"),
    )
    assert "LookupError" in cluster.sandbox.rayscope("summary", "tasks", "--by", "exception").stdout
    (task,) = cluster.sandbox.rayscope_json("list", "tasks", "-f", f"name={wordy}", "--detail")
    assert ("LookupError" in task["error_message"]) == cluster.is_native
    assert (task["whole_traceback"] is None) == cluster.is_native


@pytest.mark.parametrize("cluster", ["native"], indirect=True)
def test_one_long_exception_is_one_finding_while_tasks_keep_raising_it(cluster):
    name, count = random_name("verbose"), 200
    cluster.run(
        """
        import threading

        def rejects():
            time.sleep(0.02)
            raise LookupError("Many words. " * 2000)

        def keep_failing(rejects=task(name, rejects), count=count):
            for _ in range(count):
                ray.wait([rejects.remote()])

        threading.Thread(target=keep_failing).start()
        """,
        name=name,
        count=count,
    )
    # Each look on the way must have one finding at most.
    expect(cluster.sandbox, "repeated-exception", name, f"{count} tasks", modes=cluster.modes)


def test_the_exception_of_a_ray_data_function(cluster):
    cluster.run("""
        import contextlib, ray.data
        with contextlib.suppress(Exception):
            ray.data.range(1).map(lambda row: 1 / 0).materialize()
    """)
    texts = ["failed in operator Map(<lambda>) with ZeroDivisionError", "in <lambda>"]
    expect(cluster.sandbox, "dataset-failed", "dataset_", *texts, modes=cluster.modes)


def test_a_generator_whose_error_is_cut_is_said_to_be(cluster):
    name = random_name("streams")
    cluster.run(
        """
        def streams():
            yield 1
            raise OSError("Many words. " * 2000)

        list(task(name, streams).remote())
        None
        """,
        name=name,
    )
    expect(cluster.sandbox, "repeated-exception", name, "name was cut off", modes=cluster.modes)
    expect_tasks(cluster, name, "exception_type", ("(cut)",))


def test_a_dead_owner_is_named_with_how_it_ended(cluster):
    owner, reader = random_name("Stager"), random_name("score")
    object_id = cluster.run(
        """
        stager = actor(owner, {"stage": lambda self: [ray.put(bytes(1_000_000))]}).remote()
        box = ray.get(stager.stage.remote())
        del stager
        box[0].hex()
        """,
        owner=owner,
    )
    is_gone = """
        try:
            gone = not ray.get(box[0])
        except ray.exceptions.OwnerDiedError:
            gone = True
        gone
    """
    wait_for(lambda: cluster.run(is_gone))
    cluster.run(
        "settled(*[task(reader, lambda box: ray.get(box[0])).remote(box) for _ in range(3)])",
        reader=reader,
    )
    texts = ["3 tasks", "OwnerDiedError", owner, "went out of scope", object_id[:8]]
    expect(cluster.sandbox, "owner-died", reader, *texts, modes=cluster.modes)
    expect_tasks(cluster, reader, "exception_type", *[("OwnerDiedError",)] * 3)


def test_an_object_lost_with_a_node_that_was_stopped(cluster):
    name = random_name("late")
    node_id = cluster.add_node(resources={"leaving": 1})
    cluster.run(
        """
        made = task("makes", lambda: bytes(1_000_000), resources={"leaving": 1}).remote()
        ray.wait([made], fetch_local=False)
        cluster.remove_node(nodes[node_id], allow_graceful=True)
        settled(task(name, lambda box: ray.get(box[0])).remote([made]))
        """,
        name=name,
        node_id=node_id,
    )
    texts = ["could not be had", f"made on node {node_id[:8]}", "which was then stopped"]
    expect(cluster.sandbox, "object-lost", name, *texts, modes=cluster.modes)


def test_tasks_end_with_an_owner_that_is_killed(cluster):
    owner, name = random_name("Owner"), random_name("orphan")
    pid = cluster.run(
        """
        def spawn(self):
            self.ref = task(name, stay, num_gpus=1).remote()
            return os.getpid()

        parent = actor(owner, {"spawn": spawn}).remote()
        ray.get(parent.spawn.remote())
        """,
        owner=owner,
        name=name,
    )
    expect_tasks(cluster, name, "state", ("PENDING_NODE_ASSIGNMENT",))
    os.kill(pid, signal.SIGKILL)
    expect_tasks(cluster, name, "state,error_type", ("FAILED", "OWNER_DIED"))
    (task,) = cluster.sandbox.rayscope_json("list", "tasks", "-f", f"name={name}")
    in_each_mode(cluster, lambda got: got[0]["state"] == "FAILED", "get", "task", task["task_id"])
    expect(cluster.sandbox, "owner-died", name, owner, "crashed or was killed", modes=cluster.modes)


def test_calls_to_a_detached_actor_outlive_the_job_that_made_it(cluster):
    kept, of_a, of_b, left = (random_name(role) for role in ("kept", "of_a", "of_b", "left"))
    flag = cluster.sandbox.path / kept
    maker, _ = new_job(cluster)
    maker.run(
        """
        methods = {"work": lambda self, flag: until_there(flag)}
        service = actor("Kept", methods, max_concurrency=2).options(name=kept, lifetime="detached").remote()
        held = [service.work.options(name=of_a).remote(flag), task(left, stay, num_gpus=1).remote()]
        """,
        kept=kept,
        of_a=of_a,
        left=left,
        flag=str(flag),
    )
    cluster.run(
        "call = ray.get_actor(kept).work.options(name=of_b).remote(flag)",
        kept=kept,
        of_b=of_b,
        flag=str(flag),
    )
    for name in (of_a, of_b):
        expect_tasks(cluster, name, "state", ("RUNNING",))
    maker.exit()
    expect_tasks(cluster, left, "state,error_type", ("FAILED", "JOB_ENDED"))
    failed_by_the_gcs = """
        from ray.core.generated.gcs_pb2 import TaskEvents
        events = map(TaskEvents.FromString, ray._private.state.state._connect_and_get_accessor().get_task_events())
        any(one.task_info.name == name and one.state_updates.HasField("error_info") for one in events)
    """
    wait_for(lambda: cluster.run(failed_by_the_gcs, name=of_b))
    for name in (of_a, of_b):
        expect_tasks(cluster, name, "state", ("RUNNING",))
    flag.touch()
    for name in (of_a, of_b):
        expect_tasks(cluster, name, "state,error_type", ("FINISHED", None))


def test_a_driver_that_is_killed_or_raises_has_failed(cluster):
    def expect_job(job_id, *ending):
        in_each_mode(
            cluster, lambda job: (job["status"], job["error_type"]) == ending, "get", "job", job_id
        )

    killed, job_id = new_job(cluster)
    killed.process.kill()
    expect_job(job_id, "FAILED", "DRIVER_DIED")
    expect(cluster.sandbox, "job-failed", job_id, "lost its driver", modes=cluster.modes)

    code = f"import ray; ray.init('{cluster.address}'); print(ray.get_runtime_context().get_job_id()); 1 / 0"
    raised = cluster.sandbox.run(BIN / "python", "-c", code, env=cluster.ray_env, check=False)
    job_id = raised.stdout.split()[-1]
    expect_job(job_id, "FAILED", "DRIVER_RAISED")
    expect(cluster.sandbox, "job-failed", job_id, "raised an exception", modes=cluster.modes)


@pytest.mark.parametrize(
    ("ending", "error_type", "exit_code", "words"),
    [
        ("sys.exit(3)", "DRIVER_EXITED", 3, "failed with exit code 3"),
        ("try: 1 / 0\nfinally: ray.shutdown()", "DRIVER_RAISED", None, "ZeroDivisionError"),
    ],
    ids=["exits", "raises"],
)
def test_a_driver_that_fails_and_disconnects_in_order_has_failed(
    cluster, ending, error_type, exit_code, words
):
    script = cluster.sandbox.path / f"{random_name('driver')}.py"
    script.write_text(
        f"import sys, ray\nray.init('{cluster.address}')\n"
        f"print(ray.get_runtime_context().get_job_id())\n{ending}"
    )
    done = cluster.sandbox.run(
        *RAYSCOPE_RUN, BIN / "python", script, env=cluster.ray_env, check=False
    )
    job_id = done.stdout.split()[-1]
    wanted = {"status": "FAILED", "error_type": error_type, "driver_exit_code": exit_code}
    in_each_mode(cluster, lambda job: job.items() >= wanted.items(), "get", "job", job_id)
    expect(cluster.sandbox, "job-failed", job_id, words, modes=cluster.modes)


def test_only_real_failures_enter_the_rate(cluster):
    driver, job_id = new_job(cluster)
    driver.run(
        """
        def second_time_lucky():
            if not os.path.exists(flag):
                open(flag, "w").close()
                raise ConnectionError

        settled(task(name, lambda: {}[0]).remote())
        ray.get([task("lucky", second_time_lucky, max_retries=1, retry_exceptions=True).remote()])
        ray.get([task("good", lambda: 0).remote() for _ in range(2)])
        waits = task("waits", stay, num_gpus=1)
        held = [waits.remote() for _ in range(count)]
        for ref in held[:2]:
            ray.cancel(ref)
        settled(*held[:2])
        """,
        flag=str(cluster.sandbox.path / random_name("flag")),
        name=(name := random_name("real")),
        # More than the doctor has room for, where Ray sends them all in time.
        count=(count := 10_100 if cluster.is_native else 100),
    )
    driver.exit()
    tally = {
        "status": "SUCCEEDED",
        "finished_tasks": 3,
        "failed_tasks": 1,
        "retried_tasks": 1,
        "cancelled_tasks": 2,
        "left_behind_tasks": count - 2,
        "live_tasks": 0,
        "success_rate": 0.75,
    }
    for mode in ([], ["--direct"]):

        @may_lag()
        def is_right(mode=mode):
            answer = diagnose(cluster.sandbox, "--job", job_id, *mode)
            (job,) = answer["cluster"]["jobs"]
            assert {key: job[key] for key in tally} == tally
            return answer

        answer = wait_for(is_right, timeout=60)
        assert [name in finding["summary"] for finding in alarms(answer)] == [True]
        assert "examined" not in str(answer["unchecked"])
        assert answer["harmless"] == [
            {"reason": "cancelled", "tasks": 2},
            {"reason": "left behind by a driver that ended", "tasks": count - 2},
        ]
    text = cluster.sandbox.rayscope("doctor", "--job", job_id, check=False).stdout
    assert "3 tasks finished and 1 failed (75% success)" in text
    assert f"{count - 2:,} left behind" in text


def test_an_async_actor_that_awaits_itself_is_in_a_deadlock(cluster):
    name = random_name("Selfish")
    cluster.run(
        """
        async def call(self, box):
            await box[0].ping.remote()

        async def ping(self):
            pass

        selfish = actor(name, {"call": call, "ping": ping}, max_concurrency=1).remote()
        waiting = selfish.call.remote([selfish])
        """,
        name=name,
    )
    texts = ["a call to itself", "its event loop stands still"]
    expect(cluster.sandbox, "deadlock", name, *texts, modes=["served", "direct"])
    if cluster.is_native:
        # A recording has a doubt once the calls are overdue, and is sure once it has their stack.
        def doubts_and_findings():
            answer = from_an_ended_recording(cluster.sandbox)
            said = answer["unchecked"] + answer["findings"]
            return [one for one in said if one["code"] == "deadlock" and name in str(one)]

        wait_for(doubts_and_findings, timeout=30, interval=0.5)
    cluster.run("ray.kill(selfish)")


def test_a_dead_node_takes_its_workers_and_objects(cluster):
    maker, reader = random_name("maker"), random_name("reader")
    node_id = cluster.add_node(resources={"doomed": 1})
    needed, unread = cluster.run(
        """
        made = [task(maker, lambda: bytes(1_000_000), resources={"doomed": 1}).remote() for _ in range(2)]
        ray.wait(made, num_returns=2, fetch_local=False)
        [ref.hex() for ref in made]
        """,
        maker=maker,
    )
    expect_tasks(cluster, maker, "state", *[("FINISHED",)] * 2)
    cluster.run("cluster.remove_node(nodes[node_id], allow_graceful=False)", node_id=node_id)
    cluster.run("settled(task(reader, lambda _: 0).remote(made[0]))", reader=reader)
    in_each_mode(
        cluster,
        lambda workers: (
            {(w["is_alive"], w["exit_type"]) for w in workers} == {(False, "SYSTEM_ERROR")}
        ),
        *("list", "workers", "-f", f"node_id={node_id}"),
    )
    texts = [reader, f"needed by those tasks: object {needed[:8]}", unread[:8], f"from {maker}"]
    expect(cluster.sandbox, "node-dead", node_id, *texts, modes=["served", "direct"])
